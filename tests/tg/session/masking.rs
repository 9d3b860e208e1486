//! Masks hide the secrets that turn up, only their values, and nothing else.

use serde_json::json;

use crate::harness::Act::{Mcp, Read, Shell};
use crate::harness::Harness;
use crate::sandbox::Sandbox;

/// In each, `@@` is a secret.
const HIDDEN: &[&str] = &[
    "SESSION_SECRET=@@",
    "+ export NPM_TOKEN=@@",
    "  db_password: @@",
    "PGPASSWORD=@@ psql -h db",
    "SECRET_KEY_BASE=@@",
    "STRIPE_KEY='@@'",
    "aws_secret_access_key = @@",
    "//registry.example/:_authToken=@@",
    "Server=db;User Id=app;Password=@@;Encrypt=true",
    r#"{"db_password": "@@", "port": 5432}"#,
    r#"{"accessToken":"@@","ttl":60}"#,
    r#"{"body": "{\"client_secret\": \"@@\"}"}"#,
    "{ apiKey: '@@' }",
    "<password>@@</password>",
    "- name: API_TOKEN\n  value: @@",
    "deploy --token @@ --force",
    "curl -u admin:@@ localhost",
    "> Authorization: Bearer @@",
    "proxy-authorization: basic @@",
    r#"headers = {"Authorization": "token @@"}"#,
    "AUTHORIZATION: BEARER @@.",
    "X-Api-Key: @@",
    "PRIVATE-TOKEN: @@",
    "Cookie: theme=dark; session=@@; lang=en",
    "mysql://app:@@@db/x",
    "cannot reach redis://:@@@cache:6379",
    "mongodb+srv://app:@@@cluster.example/x?w=1",
    "https://@@@git.example/app.git",
    "GET /v1/items?access_token=@@&page=2",
    "user=app&password=@@&remember=1",
];

/// In each, `@@` looks generated and is no secret.
const SHOWN: &[&str] = &[
    "MAX_TOKENS=512 PWD=/srv KEY_FILE=/run/key TOKEN=${TOKEN} SECRET=$VAULT_SECRET_2031",
    "PWD=/tmp/tmp.@@",
    "TOKEN_FILE=/run/@@ SECRET_ID=@@ CACHE_KEY=@@ PUBLIC_KEY=@@",
    "token = fetchOAuth2TokenFor(user)",
    "token=generate_token_v2_for_user(user)",
    "password: hashedPassword2, secret: Uint8Array, token: settings.auth0.refreshToken",
    "password: z.string().min(12), password: user?.password, password=args.password",
    "password: Option<String>, password: r.Password,",
    "--- PASS: TestFetchV2HTTPError/with_TLS13 (0.01s)",
    r#"{"nextPageToken": "@@", "next_token": "@@", "NextContinuationToken": "@@"}"#,
    "page_token=@@ x-ms-continuation-token: @@ --starting-token @@",
    "GET /v1/items?pageToken=@@&cursor=@@",
    "+  password: 'required|min:12',",
    r#"+  'password' => "required|string|confirmed","#,
    r"+  password: '^(?=.*\d)[a-z]{8,}$',",
    r#"password = "[A-Za-z0-9]{12,64}""#,
    "Authorization: Bearer $TOKEN, Bearer ${token}, Bearer <your-token>, Bearer authentication",
    "commit @@ sha256:@@ password_hash=@@ integrity sha512-@@",
    "http://localhost:8080/invite?to=kim@example.com http://host:8080,kim@example.com",
    "postgres://postgres:postgres@localhost/app postgres://app:${PASSWORD}@db/app",
    "private_key: testP256PrivateKey, token: OAuthTokenResponse, secret: ZeroizeOnDrop,",
    "private_key: ed25519.Ed25519PrivateKey, token = SyntaxKind.AtToken, Bearer token123",
    "https://proxy.example/git.example/pjbgf/sha1cd2x9/@v/list",
    "ssh://git@forge.example:22/app.git",
];

fn generated(random: &mut fastrand::Rng) -> String {
    let length = random.usize(18..48);
    if random.u8(..4) == 0 {
        return (0..length + 14).map(|_| random.digit(16)).collect();
    }
    (0..length).map(|_| random.alphanumeric()).collect()
}

/// `text` with each mask as `@@`.
fn marked(text: &str) -> String {
    let mut pieces = text.split("[REDACTED:");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + "@@" + piece.split_once(']').unwrap().1)
}

#[test]
fn a_credential_s_value_is_masked_and_the_rest_of_its_line_stays() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    for harness in Harness::REPLACING {
        for act in [Shell("./deploy.sh"), Mcp("status"), Read("settings.conf")] {
            let lines = Vec::from_iter(
                HIDDEN.iter().map(|it| it.replacen("@@", &generated(&mut random), 1)),
            );
            let masked = marked(&harness.replacement(&sandbox, act, &lines.join("\n")).unwrap());
            for (masked, expected) in masked.lines().zip(HIDDEN.join("\n").lines()) {
                assert_eq!(masked, expected, "{harness:?} {act:?}");
            }
        }
    }
}

#[test]
fn passwords_that_people_choose_are_masked_too() {
    let sandbox = Sandbox::new();
    for (line, value) in [
        ("DB_PASSWORD=@@", "Tr0ub4dor&3xkcd"),
        ("password: @@", "Summer2031!"),
        ("amqp://guest:@@@queue/", "hunter2"),
        ("amqp://guest:@@@queue/", "p%40ss9word"),
        ("Authorization: Basic @@", "YWxpOm9wZW4="),
    ] {
        let masked =
            Harness::Claude.replacement(&sandbox, Shell("./x"), &line.replacen("@@", value, 1));
        assert_eq!(masked.as_deref().map(marked).as_deref(), Some(line));
    }
}

#[test]
fn code_hashes_and_cursors_are_left_alone() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(2));
    for line in SHOWN {
        let text =
            Vec::from_iter((0..20).map(|_| line.replace("@@", &generated(&mut random)))).join("\n");
        for act in [Shell("./report.sh"), Mcp("list")] {
            assert_eq!(Harness::Claude.replacement(&sandbox, act, &text), None);
        }
    }
}

#[test]
fn a_cursor_may_go_back_in_a_call() {
    let (sandbox, cursor) = (Sandbox::new(), generated(&mut fastrand::Rng::with_seed(3)));
    let body = json!({ "pageToken": cursor, "next_token": cursor });
    assert_eq!(
        sandbox.tool("mcp__drive__list_files", json!({ "query": body.to_string() })).verdict(),
        "pass"
    );
    assert_eq!(sandbox.shell(&format!("echo '{body}' > cursor.json")).verdict(), "pass");
}

#[test]
fn the_project_s_own_values_are_masked_wherever_they_appear() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(4));
    let values = [(); 7].map(|()| generated(&mut random));
    let [bare, quoted, nested, in_url, hook, wide, sample] = &values;
    let plain = "production 8080 https://api.example.com/v2 claude-sonnet-4-5 --max-old-space-size=4096 kim@example.com";
    let settings: String = plain.split(' ').map(|value| format!("SETTING={value}\n")).collect();
    let utf16: Vec<u8> =
        format!("\u{FEFF}SEED={wide}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox
        .write(
            ".env",
            format!("\u{FEFF}SALT={bare} # rotated\r\nexport X=\"{quoted}#9\"\r\n{settings}"),
        )
        .write(
            ".env.local",
            format!("DB=mysql://app:{in_url}@db/x\nNOTIFY=https://chat.example/hooks/{hook}"),
        )
        .write(".env.production", utf16)
        .write("apps/api/.env", format!("OTHER = '{nested}'"))
        .write(".env.example", format!("SALT={sample}"));
    let text =
        format!("bad salt {bare}. id_{quoted}#9_x /{nested}/ {in_url} {hook} {wide}\n{plain}");
    for harness in Harness::REPLACING {
        let masked = harness
            .replacement(&sandbox, Shell("node app.js"), &format!("{text} {sample}"))
            .unwrap();
        assert_eq!(
            marked(&masked),
            format!("bad salt @@. id_@@_x /@@/ @@ @@ @@\n{plain} {sample}")
        );
    }
    let in_a_test =
        Harness::Claude.replacement(&sandbox, Read("tests/a.py"), &format!("x = '{bare}'"));
    assert_eq!(in_a_test.unwrap(), "x = '[REDACTED:env-value]'");

    sandbox
        .write("crash.log", format!("error: bad salt {bare}\n"))
        .write("a.py", format!("def f():\n    return '{bare}'\n"));
    for arguments in [
        &["distill", "crash.log"][..],
        &["prune", "a.py", "f"],
        &["run", "--", "cat crash.log; exit 1"],
    ] {
        let shown = sandbox.tg(arguments).stdout;
        assert!(shown.contains("[REDACTED:") && !shown.contains(bare), "{arguments:?}: {shown}");
    }
}

#[test]
fn a_looser_signature_stops_nothing_and_spares_only_what_is_read_from_tests() {
    let (sandbox, value) = (Sandbox::new(), generated(&mut fastrand::Rng::with_seed(5)));
    let line = format!("SESSION_SECRET={value}");
    sandbox.write("compose.yml", &line).write("tests/setup.sh", &line);
    assert_eq!(sandbox.before_read("compose.yml").verdict(), "pass");
    assert_eq!(Harness::Claude.replacement(&sandbox, Shell("cat tests/setup.sh"), &line), None);
    assert!(
        Harness::Claude
            .replacement(&sandbox, Shell("cat tests/setup.sh; ./start"), &line)
            .is_some()
    );
}

#[test]
fn a_read_that_codex_would_cut_for_its_mask_is_refused_and_its_ranges_are_not() {
    let (sandbox, value) = (Sandbox::new(), generated(&mut fastrand::Rng::with_seed(6)));
    sandbox.write("plain.yml", super::lines(400));
    sandbox.write("compose.yml", format!("db_password: {value}\n{}", super::lines(400)));
    let refusal = |harness: Harness, line| {
        let payload = harness.payload(&sandbox, Shell(line)).unwrap();
        harness.refusal(&sandbox.hook(&harness.name(), &payload))
    };
    assert!(refusal(Harness::Codex, "cat compose.yml").unwrap().contains("read-too-long-to-mask"));
    for line in ["sed -n 1,100p compose.yml", "sed -n 2,400p compose.yml", "cat plain.yml"] {
        assert_eq!(refusal(Harness::Codex, line), None, "{line}");
    }
    assert_eq!(refusal(Harness::Claude, "cat compose.yml"), None);
}

#[test]
fn a_user_s_signature_may_leave_its_context_in_place() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("[secrets.pin]\nprefix = 'pin '\nregex = '\\d{6}'\nsuffix = ';'\nunless_after = 'old pin $'");
    let masked = Harness::Claude.replacement(
        &sandbox,
        Shell("./x"),
        "pin 271828; old pin 314159; pin 161803",
    );
    assert_eq!(masked.unwrap(), "pin [REDACTED:pin]; old pin 314159; pin 161803");
    sandbox.policy("[secrets.code]\nlike = 'pn'");
    let lint = sandbox.tg(&["policy", "lint"]);
    assert!(lint.code == 1 && lint.stdout.contains("no secret is called `pn`"), "{lint:?}");
}
