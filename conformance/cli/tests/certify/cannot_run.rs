//! What is not a server ends with exit code 2 and the cause.

use super::support::*;

#[test]
fn a_missing_command() {
    Certify::new(&["--", "no-such-program"]).run().could_not_run(&["no-such-program", "not found"]);
}

#[test]
fn a_command_that_is_given_wrongly_gets_a_hint() {
    Certify::new(&["my-server"]).run().could_not_run(&["after two dashes: -- my-server"]);
    Certify::new(&["--", "my-server --flag"]).run().could_not_run(&["several words"]);
}

#[test]
fn a_program_that_ends_shows_the_end_of_its_standard_error() {
    let run = Certify::new(&["--", "sh", "-c", "printf 'set API_%s\\033[2J' TOKEN >&2; exit 7"]).run();
    run.could_not_run(&["exit status: 7", "set API_TOKEN"]);
    assert!(!run.stderr.contains('\u{1b}'));
}

#[test]
fn programs_that_are_not_servers() {
    for (command, cause) in [
        ("true", "not an MCP server"),
        ("cat", "no revision"),
        ("yes", "not an MCP server"),
        ("sleep 600", "no answer"),
    ] {
        let mut certify = Certify::new(&["--timeout", "1", "--", "sh", "-c", command]);
        certify.run().could_not_run(&[cause]);
        certify.folder.assert_nothing_is_left();
    }
}

#[test]
fn a_refused_connection() {
    // A socket that is bound and does not listen refuses, and keeps its port from anyone else.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    Certify::new(&["--url", &url]).run().could_not_run(&["cannot connect", "refused"]);
}

#[test]
fn a_web_server_that_is_not_an_endpoint() {
    let (url, _) = canned("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 3\r\n\r\n<p>".into());
    Certify::new(&["--url", &url]).run().could_not_run(&["not an MCP endpoint"]);
}

#[test]
fn a_server_that_demands_credentials() {
    let (url, _) = canned("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n".into());
    Certify::new(&["--url", &url]).run().could_not_run(&["credentials", "--header"]);
}

#[test]
fn a_server_that_never_listens() {
    let run = Certify::new(&["--url", "http://127.0.0.1:{port}/", "--", "sh", "-c", "echo no port >&2"]).run();
    run.could_not_run(&["before it listened", "no port"]);
}

#[test]
fn bad_arguments() {
    Certify::new(&[]).run().could_not_run(&["name a server"]);
    Certify::reference(&["--only", "tool.*"], &[]).run().could_not_run(&["tool.*", "matches no"]);
    Certify::reference(&["--tools", "ecko"], &[]).run().could_not_run(&["ecko", "no such tool"]);
    Certify::reference(&["--scenario", "nothing"], &[]).run().could_not_run(&["no scenario"]);
    Certify::reference(&["--revision", "2025"], &[]).run().could_not_run(&["2025-11-25"]);
    Certify::reference(&["--timeout", "0"], &[]).run().could_not_run(&["--timeout"]);
}
