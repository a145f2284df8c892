//! Tests that no credential reaches a recording.

use super::*;

#[test]
fn a_secret_of_the_environment_is_hidden_and_causes_no_finding() {
    let opened = r#"{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}"#;
    let image =
        r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"image","mimeType":"image/png","data":"%s"}]}}"#;
    let script = format!("read _; echo '{opened}'; read _; read _; printf '{image}\\n' $API_TOKEN");
    let recording = Recording::new();
    fs::write(recording.0.path().join("server.sh"), script).unwrap();
    let mut child =
        start(recording.record(&["--", "sh", "server.sh"]).env("API_TOKEN", TOKEN).current_dir(recording.0.path()));
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let params =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})).unwrap();
    output.next();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "t"}})).unwrap();
    assert!(output.next().unwrap().unwrap().contains(TOKEN) && child.wait().unwrap().success());
    assert!(recording.text().contains("image/png") && !recording.text().contains(TOKEN));
    assert_eq!(recording.findings(), [""; 0]);
}

#[test]
fn a_stream_passes_at_once_with_our_address_and_its_credentials_are_hidden() {
    let (server, recording) = (TcpListener::bind("127.0.0.1:0").unwrap(), Recording::new());
    let theirs = server.local_addr().unwrap().to_string();
    let (recorder, url) = recording.listen(&format!("http://{theirs}/sse"));
    let ours = url.trim_start_matches("http://").trim_end_matches("/sse");
    let secrets = [TOKEN, "Hb3xT9cQ7wKe5ZaV", "p4Rn8YdL2mXs6GjC", "9f8e7d6c5b4a39281706f5e4"];
    let [token, key, query, session] = secrets;
    let mut client = TcpStream::connect(ours).unwrap();
    let head = format!("Host: {ours}\r\nOrigin: http://{ours}\r\nAuthorization: Bearer {token}\r\nX-Api-Key: {key}");
    write!(client, "GET /sse?key={query} HTTP/1.1\r\n{head}\r\n\r\n").unwrap();

    let mut upstream = server.accept().unwrap().0;
    let came: Vec<String> =
        BufReader::new(&upstream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_eq!(came.join("\r\n"), format!("GET /sse?key={query} HTTP/1.1\r\n{}", head.replace(ours, &theirs)));
    let events = format!(
        "event: endpoint\ndata: http://{theirs}/post?session={session}\n\ndata: echo {token} {key} {query}\n\n"
    );
    write!(upstream, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n{events}").unwrap();
    let data: Vec<String> =
        BufReader::new(&client).lines().map(Result::unwrap).filter(|line| line.starts_with("data")).take(2).collect();
    assert_eq!(
        data,
        [format!("data: http://{ours}/post?session={session}"), format!("data: echo {token} {key} {query}")]
    );

    drop(recorder);
    let text = recording.text();
    assert!(
        text.contains("Bearer #1") && text.contains("echo ") && !secrets.iter().any(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn the_bodies_of_oauth_are_left_out_whatever_it_accepts() {
    let granted = || json_response("", format!(r#"{{"access_token":"{TOKEN}"}}"#).into());
    let text = Recording::exchanged([
        ("POST /token".into(), format!("refresh_token={TOKEN}").into(), granted()),
        ("GET /token".into(), "".into(), granted()),
        ("POST /other".into(), call(1).1, json_response("", answer(1).1)),
    ])
    .text();
    assert!(!text.contains(TOKEN) && text.contains("tools/call"), "{text}");
}

#[test]
fn urls_and_plain_cookies_push_no_credential_out() {
    let step =
        |head: String, text: &str| (head, call(1).1, json_response("", json!({"id": 1, "result": {"echo": text}})));
    let first = step(format!("POST /mcp\nAuthorization: Bearer {TOKEN}"), "");
    let others = (0..520).map(|n| step(format!("POST /mcp?n={n}\nCookie: n={n}"), ""));
    let text = Recording::exchanged([first].into_iter().chain(others).chain([step("POST /mcp".into(), TOKEN)])).text();
    assert!(!text.contains(TOKEN) && text.contains(r#"echo\":\"[redacted]"#));
}
