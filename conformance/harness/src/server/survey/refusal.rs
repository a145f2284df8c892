//! Says why a program that agreed to no revision cannot be tested, and what would fix that.

use mcpassay_spec::conversation::Reply;
use mcpassay_spec::transcript::EventKind;

use super::Attempt;
use crate::server::runner::ServerUnderTest;

pub(super) fn why_not(server: &ServerUnderTest, first: &Attempt) -> String {
    let conversation = &first.ending.conversation;
    let shown = |text: &str| mcpassay_reports::text::shortened(text, 200);
    let found =
        |pick: fn(&EventKind) -> Option<&String>| conversation.events.iter().find_map(|event| pick(&event.kind));
    let exit = found(|what| if let EventKind::Exit { status } = what { Some(status) } else { None });
    let limit = found(|what| if let EventKind::Overflow { limit } = what { Some(limit) } else { None });
    let failure = conversation.exchanges.first().and_then(|exchange| exchange.end.as_ref()?.error.as_ref());
    let noise = conversation.frames.first().filter(|_| !first.first_reply().is_response());
    let noise = noise.map(|frame| format!("; it wrote: {}", shown(&frame.bytes.text()))).unwrap_or_default();
    let url = server.target.url.as_deref().unwrap_or_default();
    match (first.status(), first.first_reply()) {
        (Some(status @ (401 | 403)), _) => {
            format!(
                "the server demands credentials (status {status}): pass them with --header 'Authorization: Bearer TOKEN'"
            )
        }
        _ if let Some(why) = server.turned_away(conversation) => why,
        (Some(status @ 300..=399), _) => {
            format!("{url} redirects elsewhere (status {status}), and we do not follow: give the final address")
        }
        (_, Reply::Error(error)) => format!(
            "the program agreed to no revision of MCP; it answered `initialize` with the error {}",
            shown(&error.to_string())
        ),
        (_, Reply::Result(result)) => format!(
            "the program agreed to no revision of MCP; it answered `initialize` with {}",
            shown(&result.to_string())
        ),
        (Some(status), Reply::Status(_)) => {
            let hint = if status == 404 { ". The path of most is /mcp, or /sse" } else { "" };
            format!("{url} is not an MCP endpoint: it answered `initialize` with the status {status}{hint}")
        }
        _ => match (limit, exit, failure) {
            (Some(limit), ..) => format!("the program is not an MCP server: it sent {limit} and no response{noise}"),
            (_, Some(status), _) => format!(
                "the program ended ({status}) without answering, so it is not an MCP server or could not start{noise}"
            ),
            (.., Some(failure)) => format!("cannot connect to {url}: {failure}"),
            _ => format!(
                "the program gave no answer, so it is not an MCP server, or it needs a longer --timeout to start{noise}"
            ),
        },
    }
}
