//! Server-sent events.

/// The media type of an event stream.
pub const MEDIA_TYPE: &str = "text/event-stream";

/// One event as it goes on the wire. Each line of `data` becomes a field of its own.
pub fn event(name: Option<&str>, id: Option<&str>, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(data.len() + 48);
    let labels =
        [("event", name), ("id", id)].into_iter().filter_map(|(field, value)| Some((field, value?.as_bytes())));
    for (field, value) in labels.chain(data.split(|byte| *byte == b'\n').map(|line| ("data", line))) {
        for part in [field.as_bytes(), b": ", value, b"\n"] {
            bytes.extend_from_slice(part);
        }
    }
    bytes.push(b'\n');
    bytes
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_line_of_data_gets_a_field() {
        assert_eq!(super::event(Some("message"), Some("1"), b"a\nb"), b"event: message\nid: 1\ndata: a\ndata: b\n\n");
        assert_eq!(super::event(None, Some("1"), b""), b"id: 1\ndata: \n\n");
    }
}
