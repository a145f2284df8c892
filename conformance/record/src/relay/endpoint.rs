//! On HTTP+SSE the first event says where to post. A client refuses an address there that has another origin than its
//! stream, so the server's origin has to become ours.

/// Rewrites the first `data` field of a stream, if that is a URL of the server's. A message never is.
pub struct EndpointRewriter {
    /// The two spellings of such a field's start, and what takes their place.
    starts: [String; 2],
    ours: String,
    /// The start of the current line, while it may yet be one of `starts`.
    held: Option<Vec<u8>>,
    is_done: bool,
}

impl EndpointRewriter {
    pub fn new(theirs: &str, ours: &str) -> Self {
        let starts = [format!("data: {theirs}/"), format!("data:{theirs}/")];
        Self { starts, ours: format!("data: {ours}/"), held: Some(Vec::new()), is_done: false }
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// What to pass on for the next `chunk` of the stream.
    pub fn pass(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut passed = Vec::with_capacity(chunk.len());
        for &byte in chunk {
            match &mut self.held {
                None => passed.push(byte),
                Some(held) => {
                    held.push(byte);
                    if self.starts.iter().any(|start| start.as_bytes() == held) {
                        passed.extend(self.ours.bytes());
                        (self.held, self.is_done) = (None, true);
                    } else if !self.starts.iter().any(|start| start.as_bytes().starts_with(held)) {
                        self.is_done = held.starts_with(b"data:");
                        passed.extend(self.held.take().unwrap_or_default());
                    }
                }
            }
            if matches!(byte, b'\r' | b'\n') && !self.is_done {
                self.held = Some(Vec::new());
            }
        }
        passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_address_of_the_servers_changes_however_the_stream_is_cut() {
        let cases = [
            (": hi\r\n\r\nevent: endpoint\ndata:http://s:1/m?a\n\ndata: http://s:1/\n", true),
            ("event: endpoint\ndata: http://s:12/m\n\n", false),
            ("data: {}\n\ndata:http://s:1/m\n\n", false),
        ];
        for (stream, changes) in cases {
            let expected =
                if changes { stream.replacen("data:http://s:1", "data: http://us", 1) } else { stream.into() };
            for size in 1..=stream.len() {
                let mut rewriter = EndpointRewriter::new("http://s:1", "http://us");
                let passed: Vec<u8> = stream.as_bytes().chunks(size).flat_map(|chunk| rewriter.pass(chunk)).collect();
                assert_eq!(String::from_utf8_lossy(&passed), expected);
            }
        }
    }
}
