use super::*;
use crate::transcript::Endpoint;

/// Lines that start with `>` are ours, and those that start with `<` are the server's.
fn conversation_of(lines: &[&str]) -> Conversation {
    let mut conversation = Conversation::new(Role::Client, Transport::Stdio);
    for line in lines {
        let from = if line.starts_with('>') { Role::Client } else { Role::Server };
        let bytes = line[1..].replace('@', r#""jsonrpc":"2.0""#).into_bytes().into();
        conversation.push(Event {
            ms: 0,
            endpoint: Endpoint::MCP,
            client: 0,
            kind: EventKind::Line { from, bytes, pieces: 1 },
        });
    }
    conversation
}

fn answers(lines: &[&str]) -> Vec<Option<usize>> {
    conversation_of(lines).received.iter().map(|message| message.answers).collect()
}

const PING: &str = r#">{@,"id":100,"method":"ping"}"#;
const PONG: &str = r#"<{@,"id":100,"result":{}}"#;
const NULL_ERROR: &str = r#"<{@,"id":null,"error":{"code":-32700,"message":""}}"#;

#[test]
fn an_error_without_an_id_goes_to_the_malformed_line_even_when_it_is_late() {
    assert_eq!(answers(&[">{", PING, NULL_ERROR, PONG]), [Some(0), Some(1)]);
    assert_eq!(answers(&[">{", PING, PONG, r#">{@,"id":101,"method":"ping"}"#, NULL_ERROR]), [Some(1), Some(0)]);
}

#[test]
fn an_old_notification_is_not_blamed_for_a_later_error() {
    let lines =
        [r#">{@,"method":"notifications/initialized"}"#, PING, PONG, r#">{@,"id":101,"method":"ping"}"#, NULL_ERROR];
    assert_eq!(answers(&lines), [Some(1), Some(2)]);
}

#[test]
fn a_converted_or_repeated_id_still_finds_its_request() {
    assert_eq!(answers(&[PING, r#"<{@,"id":"100","result":{}}"#]), [Some(0)]);
    assert_eq!(answers(&[PING, PONG, r#">{@,"id":101,"method":"ping"}"#, PONG]), [Some(0), Some(0)]);
}

#[test]
fn a_pretty_printed_message_is_one_frame() {
    let conversation =
        conversation_of(&[PING, "<{", "<  @,", r#"<  "id": 100, "result": {"a": ["#, "<  1", "<  ]}", "<}"]);
    assert!(matches!(&conversation.frames[..], [frame] if frame.spans_lines));
    assert_eq!(conversation.received.len(), 1);
    assert!(conversation.reply(&conversation.calls[0]).result().is_some());
}

#[test]
fn a_request_that_nobody_waited_for_is_not_silence() {
    let mut conversation = conversation_of(&[PING]);
    assert_eq!(conversation.reply(&conversation.calls[0]), Reply::Unknown);
    conversation.push(Event {
        ms: 9,
        endpoint: Endpoint::MCP,
        client: 0,
        kind: EventKind::GaveUp { call: Some(0), waited_ms: 9 },
    });
    assert_eq!(conversation.reply(&conversation.calls[0]), Reply::Silence);
}

#[test]
fn the_refusal_of_a_batch_is_not_taken_for_that_of_an_earlier_line() {
    assert_eq!(answers(&[">", PING, PONG, r#">[{@,"id":101,"method":"ping"}]"#, NULL_ERROR]), [Some(1), Some(2)]);
}
