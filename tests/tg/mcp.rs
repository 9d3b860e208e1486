//! `tg mcp` over real stdio.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a fixture should fail its test")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TG};

struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn new(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, &[])
    }

    fn with(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = sandbox.command(TG);
        let mut server = command
            .arg("mcp")
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()), server };
        let hello = json!({
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        assert_eq!(client.ask("initialize", hello)["result"]["serverInfo"]["name"], "token-guard");
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The tool's answer, or its error.
    fn text(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let reply = self.ask("tools/call", json!({ "name": name, "arguments": arguments }));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap();
        if reply["result"]["isError"] == true {
            return Err(text.to_owned());
        }
        Ok(text.to_owned())
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        self.text(name, arguments).map(|text| serde_json::from_str(&text).unwrap())
    }

    fn read(&mut self, uri: &str) -> String {
        let reply = self.ask("resources/read", json!({ "uri": uri }));
        reply["result"]["contents"][0]["text"].as_str().unwrap().to_owned()
    }

    fn check(&mut self, tool: &str, input: Value) -> Value {
        self.call("token_guard_check", json!({ "tool": tool, "input": input })).unwrap()
    }
}

#[test]
fn it_lists_the_chosen_groups_and_ends_with_its_input() {
    let sandbox = Sandbox::new();
    let mut client = Client::with(&sandbox, &["--tools", "trim,guard,trim"]);
    let tools = client.ask("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(
        [&tools[0]["name"], &tools[5]["name"]],
        ["token_guard_check", "sentinel_prune_file"]
    );
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["tool", "input"]));
    assert_eq!(
        tools[3]["inputSchema"]["properties"]["tokenBudget"],
        json!({ "type": "integer", "minimum": 40, "maximum": 2000 })
    );
    assert!(tools[6].is_null());
    assert!(client.ask("tools/call", json!({ "name": "token_audit" }))["error"].is_object());
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn the_docs_state_every_tool_and_what_its_group_costs() {
    let listing = Sandbox::new().tg(&["mcp", "--list", "--json"]).json();
    let page = std::fs::read_to_string("docs/reference/mcp.md").unwrap();
    for group in listing["groups"].as_array().unwrap() {
        let row = format!("| `{}` | ", group["group"].as_str().unwrap());
        let stated = page.lines().find_map(|line| line.strip_prefix(&row)?.split(' ').next());
        let stated: f64 = stated.unwrap().parse().unwrap();
        assert!((stated / group["tokens"].as_f64().unwrap() - 1.0).abs() < 0.05, "{listing}");
        for tool in group["tools"].as_array().unwrap() {
            assert!(page.contains(&format!("`{}(", tool.as_str().unwrap())), "{tool}");
        }
    }
}

#[test]
fn a_check_gives_the_hooks_verdict_in_any_harnesses_words() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write(".env", "A=1\n"));
    for (tool, input) in [
        ("Bash", json!({ "command": "cat .env" })),
        ("run_in_terminal", json!({ "command": "cat .env" })),
        ("Read", json!({ "file_path": ".env" })),
        ("view", json!({ "path": ".env" })),
    ] {
        let answer = client.check(tool, input);
        assert_eq!([&answer["decision"], &answer["rule"]], ["ask", "read-env-file"], "{tool}");
    }
    let touch = json!({ "command": "touch made" });
    assert_eq!(client.check("Bash", touch.clone()), json!({ "decision": "allow" }));
    assert!(!sandbox.path("made").exists());

    let rule = "[rules.no-touch]\non = 'run'\nwhen.program = 'touch'\ndecision = 'deny'\n\
                reason = 'No.'\ninstead = 'Ask.'\n";
    sandbox.write("part/.token-guard/policy.toml", format!("{rule}[packs.economy]\nmode = 'warn'"));
    let arguments = json!({ "tool": "Bash", "input": touch, "path": "part" });
    assert_eq!(client.call("token_guard_check", arguments).unwrap()["rule"], "no-touch");
    let status = client.call("token_guard_status", json!({ "path": "part" })).unwrap();
    assert_eq!(status["files"], json!([sandbox.path("part/.token-guard/policy.toml")]));
    assert_eq!(client.call("token_guard_status", json!({})).unwrap()["files"], json!([]));
}

#[test]
fn bad_arguments_are_tool_errors_and_paths_stay_inside() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write("file", ""));
    for (arguments, cause) in [
        (json!({ "input": {} }), "missing field `tool`"),
        (json!({ "tool": "Bash", "input": 7 }), "input: invalid type"),
        (json!({ "tool": "Bash", "input": {} }), "lacks its arguments"),
        (
            json!({ "tool": "Bash", "input": { "command": "ls" }, "path": ".." }),
            "not in the project",
        ),
    ] {
        let error = client.call("token_guard_check", arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(&sandbox.home, sandbox.path("out")).unwrap();
    for path in ["..", "../missing", "out", "file", "a\0b", sandbox.home.to_str().unwrap()] {
        assert!(client.call("token_guard_status", json!({ "path": path })).is_err(), "{path}");
    }
    assert!(client.ask("tools/call", json!({ "name": "nothing" }))["error"].is_object());
    assert_eq!(client.call("token_guard_status", json!({})).unwrap()["mode"], "block");
}

#[test]
fn asking_about_a_call_is_not_making_it() {
    let input = json!({ "tool": "Bash", "input": { "command": "cat ~/.ssh/id_rsa" } });
    let run = Sandbox::new().tool("mcp__token-guard__token_guard_check", input);
    assert_eq!(run.verdict(), "pass");
}

#[test]
fn the_hook_does_not_take_a_report_for_the_deed() {
    let sandbox = Sandbox::new();
    for (tool, input) in [
        (
            "token_guard_explain",
            json!({ "tool": "Bash", "input": { "command": "cat ~/.ssh/id_rsa" } }),
        ),
        (
            "sentinel_record_run",
            json!({ "command": "git push --force origin main", "exitCode": 1 }),
        ),
        ("sentinel_guard_edit", json!({ "file": ".token-guard/policy.toml" })),
        ("sentinel_record_edit", json!({ "file": ".token-guard/policy.toml" })),
    ] {
        assert_eq!(
            sandbox.tool(&format!("mcp__token-guard__{tool}"), input).verdict(),
            "pass",
            "{tool}"
        );
    }
}

#[test]
fn an_explanation_has_each_action_with_its_rules() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write(".env", "A=1\n"));
    let arguments = json!({ "tool": "Bash", "input": { "command": "sudo cat .env" } });
    let answer = client.call("token_guard_explain", arguments).unwrap();
    let read =
        answer["actions"].as_array().unwrap().iter().find(|it| it["action"] == "read").unwrap();
    let rule = &read["rules"][0];
    assert_eq!(
        [&answer["decision"], &rule["rule"], &rule["outcome"]],
        ["ask", "read-env-file", "matched"]
    );
    assert!(rule["tests"][0].as_str().unwrap().starts_with("file.name = "), "{answer}");
}

const CODE: &str = "function total() {\n  return 0;\n}\n\nfunction other() {}\n";
const FAILURE: &str = "TypeError: cart is undefined\n    at total (cart.js:2:3)\n";

/// The JSON that ends a tool's answer.
fn data(text: &str) -> Value {
    serde_json::from_str(text.rsplit("\n\n").next().unwrap()).unwrap()
}

#[test]
fn a_loop_opens_the_circuit_and_a_hypothesis_closes_it() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write("cart.js", CODE).commit());
    assert_eq!(client.read("sentinel://dead-ends"), "No dead ends recorded.");
    let taken = client.text("sentinel_checkpoint", json!({ "label": "start" })).unwrap();
    assert_eq!(sandbox.git(&["rev-parse", "HEAD"]).trim(), data(&taken)["commit"]);

    let file = json!({ "file": "cart.js" });
    let run = json!({ "command": "npm test", "exitCode": 1, "log": FAILURE });
    let mut round = |number: &str| {
        assert_eq!(
            data(&client.text("sentinel_guard_edit", file.clone()).unwrap())["allowed"],
            true
        );
        sandbox.write("cart.js", CODE.replace('0', number));
        let recorded = client.text("sentinel_record_edit", file.clone()).unwrap();
        assert!(recorded.starts_with("Recorded cart.js (+1/-1)"), "{recorded}");
        client.text("sentinel_record_run", run.clone())
    };
    let first = round("1").unwrap();
    assert!(
        first.contains("Run failed") && first.contains("sentinel_expand_log run=run-1"),
        "{first}"
    );
    round("2").unwrap();
    assert!(round("3").unwrap_err().contains("CIRCUIT OPEN"));

    let blocked = client.text("sentinel_guard_edit", file.clone()).unwrap_err();
    assert!(blocked.starts_with("BLOCK") && data(&blocked)["circuit"] == "OPEN", "{blocked}");
    let write = json!({ "file_path": "cart.js", "content": "" });
    assert_eq!(client.check("Write", write)["decision"], "deny");
    assert_eq!(data(&client.text("sentinel_check_circuit", json!({})).unwrap())["tripCount"], 1);
    assert!(client.read("sentinel://dead-ends").contains("cart.js"));
    assert!(client.read("sentinel://history").contains("TypeError"));
    assert!(client.text("sentinel_compact_history", json!({})).unwrap().contains("freed"));
    let lines =
        client.text("sentinel_expand_log", json!({ "grep": "total", "context": 0 })).unwrap();
    assert!(lines.contains("cart.js:2:3") && !lines.contains("TypeError"), "{lines}");

    assert!(client.text("sentinel_reset_circuit", json!({ "hypothesis": "no idea" })).is_err());
    let reset = json!({ "hypothesis": "The caller passes no cart." });
    assert!(client.text("sentinel_reset_circuit", reset).unwrap().starts_with("Circuit reset"));
    assert_eq!(data(&client.read("sentinel://state"))["status"], "CLOSED");
    let passed =
        client.text("sentinel_record_run", json!({ "command": "npm test", "exitCode": 0.0 }));
    assert!(passed.unwrap().starts_with("Run passed"));
}

#[test]
fn logs_files_and_the_tree_are_shown_small() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write("cart.js", CODE));
    let log = "building\n".repeat(900) + FAILURE;
    let distilled =
        client.text("sentinel_distill_log", json!({ "log": log, "tokenBudget": 90.0 })).unwrap();
    assert!(
        distilled.contains("return 0;") && data(&distilled)["distilledTokens"].as_u64() <= Some(90),
        "{distilled}"
    );

    let arguments =
        json!({ "file": "cart.js", "targets": ["other", "totl"], "lineNumbers": false });
    let pruned = client.text("sentinel_prune_file", arguments).unwrap();
    assert!(
        pruned.contains("NOT FOUND: totl") && pruned.ends_with("logic]\nfunction other() {}"),
        "{pruned}"
    );

    assert_eq!(
        client.call("token_audit", json!({ "format": "json" })).unwrap()["source"]["files"],
        1
    );
    let audit = client.text("token_audit", json!({})).unwrap();
    assert!(audit.contains("cart.js") && !audit.contains('\u{1B}'), "{audit}");
}

#[test]
fn the_four_reports_on_context_only_read() {
    let sandbox = Sandbox::new();
    sandbox
        .write("CLAUDE.md", "See `src/gone.rs`.\n")
        .write("src/here.rs", "")
        .write(".env", "A=1\n");
    let mut client = Client::new(sandbox.write("~/.claude/CLAUDE.md", "Be brief.\n"));
    let mut report = |arguments| client.text("token_context", arguments);
    for (name, word) in [
        ("baseline", "tokens"),
        ("doctor", "CLAUDE.md"),
        ("capabilities", "src/gone.rs"),
        ("memory-audit", "No memory"),
    ] {
        let text = report(json!({ "report": name })).unwrap();
        assert!(text.contains(word) && !text.contains('\u{1B}'), "{text}");
    }
    assert!(report(json!({ "report": "memory-archive" })).is_err());
    for (doc, cause) in [("../x.md", "not in the project"), (".env", "read-env-file")] {
        assert!(
            report(json!({ "report": "capabilities", "doc": doc })).unwrap_err().contains(cause)
        );
    }
}

#[test]
fn no_tool_reads_outside_the_project_or_against_the_policy() {
    let sandbox = Sandbox::new();
    sandbox.write("~/other.js", CODE).write("private/cart.js", CODE).write(".env", "A=1\n");
    sandbox.policy("[rules.private]\non = 'read'\nwhen.path = 'private/**'\ndecision = 'deny'\nreason = 'No.'\ninstead = 'Ask.'");
    let mut client = Client::new(&sandbox);
    let mut outside =
        vec![sandbox.path("~/other.js").to_str().unwrap().to_owned(), "../x.js".to_owned()];
    #[cfg(unix)]
    outside.extend(
        std::os::unix::fs::symlink(&outside[0], sandbox.path("link.js"))
            .map(|()| "link.js".to_owned()),
    );
    for tool in ["sentinel_prune_file", "sentinel_guard_edit", "sentinel_record_edit"] {
        for file in &outside {
            let error = client.text(tool, json!({ "file": file })).unwrap_err();
            assert!(error.contains("not in the project"), "{tool}: {error}");
        }
    }
    for (file, rule) in [(".env", "[read-env-file]"), ("private/cart.js", "[private]")] {
        assert!(
            client.text("sentinel_prune_file", json!({ "file": file })).unwrap_err().contains(rule)
        );
    }
    let log = FAILURE.replace("cart.js", "private/cart.js");
    assert!(
        !client.text("sentinel_distill_log", json!({ "log": log })).unwrap().contains("return 0")
    );

    let mut inner = Client::with(&sandbox, &["--root", "private"]);
    let error = inner.text("sentinel_prune_file", json!({ "file": "../.env" })).unwrap_err();
    assert!(error.contains("not in the project"), "{error}");
}

#[test]
fn an_argument_out_of_bounds_is_named() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    for (tool, arguments, cause) in [
        ("sentinel_distill_log", json!({ "log": "", "tokenBudget": 39 }), "tokenBudget: 39 is not"),
        ("sentinel_expand_log", json!({ "from": 0 }), "from: 0 is not a whole number of 1 or more"),
        ("sentinel_expand_log", json!({ "context": 1.5 }), "context: 1.5 is not"),
        ("sentinel_expand_log", json!({ "run": "../x" }), "no run"),
        (
            "sentinel_checkpoint",
            json!({ "label": "x".repeat(201) }),
            "label: it has 201 characters",
        ),
        ("sentinel_record_run", json!({ "command": "make", "exit_code": 1 }), "exitCode"),
        ("sentinel_prune_file", json!({ "file": "a.js", "targets": "a" }), "targets: invalid type"),
        ("token_audit", json!({ "format": "pdf" }), "format: unknown variant"),
    ] {
        let error = client.text(tool, arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(
        client.ask("resources/read", json!({ "uri": "sentinel://nothing" }))["error"].is_object()
    );
}

#[test]
fn a_run_that_was_killed_is_shown_and_not_counted() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let run = json!({ "command": "npm test", "exitCode": 137, "log": FAILURE });
    let told = client.text("sentinel_record_run", run).unwrap();
    assert!(told.contains("run=run-1") && told.contains("Run not counted"), "{told}");
    assert_eq!(sandbox.tg(&["breaker", "status", "--json"]).json()["consecutiveFailures"], 0);
}
