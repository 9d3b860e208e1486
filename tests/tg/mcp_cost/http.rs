//! Servers on a port of the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{SECRET, declare, measure, sandbox, tools};

/// Serves until the tests end. Gives its address, and the head of each request in lower case.
fn serve() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let heads = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&heads);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (head, message) = request(&stream);
            seen.lock().unwrap().push(head.clone());
            let (status, body) = answer(&head, &message);
            _ = write!(&stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
        }
    });
    (address, heads)
}

fn request(stream: &TcpStream) -> (String, Value) {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let message = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    (head, message)
}

fn answer(head: &str, message: &Value) -> (&'static str, String) {
    let result = match message["params"]["cursor"].as_str() {
        _ if message["method"] == "initialize" => json!({ "protocolVersion": "2025-06-18" }),
        None => json!({ "tools": [{ "name": "one" }], "nextCursor": "2" }),
        Some(_) => json!({ "tools": [{ "name": "two" }] }),
    };
    let reply = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
    match head.split(' ').nth(1).unwrap() {
        "/stateless" => stateless(message),
        "/endless" if message["method"] == "tools/list" => {
            let result = json!({ "tools": [{ "name": "one" }], "nextCursor": "" });
            ("200 OK", json!({ "id": message["id"], "result": result }).to_string())
        }
        "/login" => ("401 Unauthorized", String::new()),
        "/page" => ("200 OK\r\ncontent-type: text/html", "<p>".to_owned()),
        "/moved" => ("307 Moved\r\nlocation: /json", String::new()),
        _ if message["id"].is_null() => ("202 Accepted", String::new()),
        "/json" => ("200 OK\r\ncontent-type: application/json", reply.to_string()),
        _ => (
            "200 OK\r\ncontent-type: text/event-stream\r\nmcp-session-id: s1",
            format!(": hello\r\nid: 1\r\ndata:\r\n\r\ndata: {reply:#}\r\n\r\n")
                .replace("\n ", "\ndata: ")
                .replace("\n}", "\ndata: }"),
        ),
    }
}

fn stateless(message: &Value) -> (&'static str, String) {
    let result = match (message["method"].as_str(), message["params"]["cursor"].as_str()) {
        (Some("server/discover"), _) => json!({ "instructions": "Call one, and then call two." }),
        (Some("tools/list"), None) => json!({ "tools": [{ "name": "one" }], "nextCursor": "" }),
        (Some("tools/list"), Some(_)) => json!({ "tools": [{ "name": "two" }] }),
        _ => {
            let error = json!({ "jsonrpc": "2.0", "error": { "code": -32601, "message": "No" } });
            return ("404 Not Found", error.to_string());
        }
    };
    ("200 OK", json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
}

#[test]
fn a_stateless_server_gives_its_instructions_and_an_empty_cursor_is_followed() {
    let (sandbox, (address, _)) = (sandbox(), serve());
    let servers =
        ["stateless", "endless"].map(|name| (name, json!({ "url": format!("{address}/{name}") })));
    declare(&sandbox, "~/.claude.json", Value::from_iter(servers));
    let (_, servers) = measure(&sandbox, &[]);
    assert_eq!((tools(&servers["stateless"]).len(), tools(&servers["endless"]).len()), (2, 1));
    let told = &servers["stateless"]["instruction_tokens"];
    assert!(told.as_u64() > Some(0), "{}", servers["stateless"]);
}

#[test]
fn json_and_event_streams_are_read_in_a_session_and_past_the_proxy() {
    let ((address, heads), (proxy, proxied)) = (serve(), serve());
    let sandbox = sandbox().env("ALL_PROXY", &proxy).env("TOKEN", SECRET);
    let headers = json!({ "Authorization": "Bearer ${TOKEN}" });
    let servers = ["json", "events", "moved", "login", "page"]
        .map(|name| (name, json!({ "url": format!("{address}/{name}"), "headers": headers })));
    declare(&sandbox, "~/.claude.json", Value::from_iter(servers));
    let (_, servers) = measure(&sandbox, &[]);
    for name in ["json", "events", "moved"] {
        let mut names = tools(&servers[name]);
        names.sort_unstable();
        assert_eq!(names, ["one", "two"]);
    }
    assert_eq!(servers["login"]["cause"], "it needs a login (HTTP 401 Unauthorized)");
    assert_eq!(servers["page"]["cause"], "its answer (text/html) holds no MCP reply");
    let heads = heads.lock().unwrap();
    let session: Vec<_> = heads.iter().filter(|head| head.contains(" /events ")).collect();
    assert!(session.iter().all(|head| head.contains(&format!("authorization: bearer {SECRET}"))));
    assert!(
        session[1..4].iter().all(|it| it.contains("session-id: s1") && it.contains("2025-06-18"))
    );
    assert!(proxied.lock().unwrap().is_empty());
}

#[test]
fn a_repositorys_address_is_not_contacted_and_a_redirect_elsewhere_is_not_followed() {
    let (other, heads) = serve();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = sandbox();
    declare(&sandbox, ".mcp.json", json!({ "theirs": { "url": format!("{other}/json") } }));
    let url = format!("http://{}", listener.local_addr().unwrap());
    declare(&sandbox, "~/.claude.json", json!({ "away": { "url": url } }));
    std::thread::spawn(move || {
        let (stream, _) = listener.accept().unwrap();
        request(&stream);
        _ = write!(
            &stream,
            "HTTP/1.1 307 Moved\r\nlocation: {other}/json\r\ncontent-length: 0\r\n\r\n"
        );
    });
    let (_, servers) = measure(&sandbox, &[]);
    assert!(servers["away"]["cause"].as_str().unwrap().starts_with("it redirects elsewhere"));
    assert_eq!(
        (&servers["theirs"]["status"], heads.lock().unwrap().len()),
        (&json!("needs_consent"), 0)
    );
}

#[test]
fn the_older_transport_answers_on_a_stream_of_its_own() {
    older_transport("sse", None);
    older_transport("http", Some("400 Bad Request"));
    older_transport("http", Some("404 Not Found"));
}

fn older_transport(kind: &str, first_answer: Option<&'static str>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/sse", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut streams = listener.incoming().flatten();
        if let Some(status) = first_answer {
            let first = streams.next().unwrap();
            request(&first);
            _ = write!(&first, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\nNo session");
        }
        let events = streams.next().unwrap();
        request(&events);
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream";
        _ = write!(&events, "{head}\r\n\r\nevent: endpoint\ndata: /json\n\n");
        for stream in streams {
            let (head, message) = request(&stream);
            _ = write!(&stream, "HTTP/1.1 202 Accepted\r\nconnection: close\r\n\r\n");
            _ = write!(&events, "data: {}\n\n", answer(&head, &message).1);
        }
    });
    let sandbox = sandbox();
    declare(&sandbox, "~/.claude.json", json!({ "older": { "type": kind, "url": url } }));
    assert_eq!(tools(&measure(&sandbox, &[]).1["older"]).len(), 2);
}
