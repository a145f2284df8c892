//! Reads the pieces that passed as the events of a transcript.

use std::collections::HashMap;

use mcpassay_harness::Target;
use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Bytes, Endpoint, Event, EventKind, Headers, path_of};
use mcpassay_spec::wire::STREAM_TYPE;
use serde_json::Value;
use url::Url;

use super::framing::{Body, Lines, gap};
use super::redaction::Redactor;
use super::{Http, Piece};

const BEHIND: &str = "the traffic came faster than it could be written";

pub struct Transcriber {
    redactor: Redactor,
    /// The path of the MCP endpoint.
    path: String,
    from_client: Lines,
    from_server: Lines,
    exchanges: HashMap<u64, Exchange>,
    requests: usize,
    /// The events that are ready, each with its client.
    ready: Vec<(u32, EventKind)>,
    is_in_gap: bool,
}

enum Exchange {
    /// It is not MCP, or was refused before its request was whole. One of OAuth has tokens in its bodies.
    Unrecorded,
    Asking {
        method: String,
        url: String,
        headers: Headers,
        client: u32,
        body: Body,
    },
    Asked(Asked),
}

struct Asked {
    number: usize,
    client: u32,
    url: String,
    /// Where the client of this stream of HTTP+SSE was told to post.
    posts_to: Option<String>,
    body: Option<Body>,
    /// Whether its path or its body has shown it to be MCP.
    is_mcp: bool,
}

fn is_json_rpc(body: &Bytes) -> bool {
    let is_message = |value: &Value| value.get("jsonrpc").is_some();
    let json = mcpassay_spec::conversation::read(body.text().as_bytes());
    json.is_some_and(|json| is_message(&json) || is_message(&json[0]))
}

impl Transcriber {
    pub fn new(target: &Target) -> Self {
        let path = target.address(0).ok().flatten().map(|url| url.path().trim_end_matches('/').to_owned());
        Self {
            redactor: Redactor::new(target),
            path: path.unwrap_or_default(),
            from_client: Lines::new(Role::Client),
            from_server: Lines::new(Role::Server),
            exchanges: HashMap::new(),
            requests: 0,
            ready: Vec::new(),
            is_in_gap: false,
        }
    }

    /// The events that `piece` completes, each with whether a secret was hidden in it.
    pub fn read(&mut self, ms: u64, piece: Piece) -> impl Iterator<Item = (Event, bool)> {
        let kinds = match piece {
            Piece::Stdio(from, bytes) => self.lines(from).feed(&bytes),
            Piece::Closed(by) => self.lines(by).end().into_iter().chain([EventKind::Closed { by }]).collect(),
            Piece::Exit(status) => vec![EventKind::Exit { status }],
            Piece::Http(id, part) => self.http(id, part).map(gap).into_iter().collect(),
            Piece::Lost => vec![self.skip()],
        };
        self.ready.extend(kinds.into_iter().map(|kind| (0, kind)));
        std::mem::take(&mut self.ready).into_iter().filter_map(move |(client, kind)| {
            let (kind, redacted) = self.redactor.redact(kind);
            let was_in_gap = std::mem::replace(&mut self.is_in_gap, matches!(kind, EventKind::Gap { .. }));
            (!(was_in_gap && self.is_in_gap)).then_some((Event { ms, endpoint: Endpoint::MCP, client, kind }, redacted))
        })
    }

    fn lines(&mut self, from: Role) -> &mut Lines {
        if from == Role::Client { &mut self.from_client } else { &mut self.from_server }
    }

    /// Only streams can be picked up again.
    fn skip(&mut self) -> EventKind {
        self.from_client.skip();
        self.from_server.skip();
        self.exchanges.retain(|_, exchange| match exchange {
            Exchange::Asked(Asked { body: Some(body), .. }) if body.is_stream() => {
                body.skip();
                true
            }
            _ => false,
        });
        gap(BEHIND)
    }

    /// Gives the cause of a gap, if `part` cannot be recorded.
    fn http(&mut self, id: u64, part: Http) -> Option<&'static str> {
        let is_last = matches!(part, Http::End { from: Role::Server, .. });
        let mut cause = None;
        let next = match (self.exchanges.remove(&id), part) {
            (_, Http::Request { method, url, headers }) => self.begin(method, url, headers),
            // The body of a request may outlast a refusal.
            (None, Http::Data(Role::Client, _) | Http::End { from: Role::Client, .. }) => return None,
            (None, _) => return Some(BEHIND),
            (Some(Exchange::Asking { method, url, headers, client, mut body }), part) => match part {
                Http::Data(Role::Client, bytes) => {
                    body.feed(&bytes, 0);
                    Exchange::Asking { method, url, headers, client, body }
                }
                Http::End { from: Role::Client, by: Role::Client, error: None } => {
                    self.ask(method, url, headers, client, body)
                }
                Http::Status { status: 300.., .. } => Exchange::Unrecorded,
                _ => {
                    cause = Some("a request was broken off, or was answered before its end");
                    Exchange::Unrecorded
                }
            },
            (Some(Exchange::Asked(mut asked)), part) => {
                self.answer(&mut asked, part);
                Exchange::Asked(asked)
            }
            (Some(Exchange::Unrecorded), _) => Exchange::Unrecorded,
        };
        self.exchanges.extend((!is_last).then_some((id, next)));
        cause
    }

    fn begin(&mut self, method: String, url: String, headers: Headers) -> Exchange {
        self.redactor.learn(Role::Client, &headers);
        self.redactor.learn_url(&url);
        let path = path_of(&url);
        let stream = self.exchanges.values().find_map(|exchange| match exchange {
            Exchange::Asked(stream) if stream.posts_to.as_deref() == Some(path) => Some(stream.client),
            _ => None,
        });
        let may_be_mcp = stream.is_some()
            || self.is_endpoint(&url)
            || headers.get("Accept").is_some_and(|accept| accept.contains(STREAM_TYPE));
        if !may_be_mcp || !["GET", "POST", "DELETE"].contains(&method.as_str()) {
            return Exchange::Unrecorded;
        }
        let body = Body::new(&headers, false);
        Exchange::Asking { method, url, headers, client: stream.unwrap_or_default(), body }
    }

    fn is_endpoint(&self, url: &str) -> bool {
        path_of(url).split('?').next().is_some_and(|path| path.trim_end_matches('/') == self.path)
    }

    fn ask(&mut self, method: String, url: String, headers: Headers, client: u32, mut body: Body) -> Exchange {
        let bytes = match body.finish() {
            Ok(bytes) => bytes,
            Err(gap) => {
                self.ready.push((0, gap));
                return Exchange::Unrecorded;
            }
        };
        let is_mcp = client > 0 || self.is_endpoint(&url) || is_json_rpc(&bytes);
        if !is_mcp && (method == "POST" || !bytes.is_empty()) {
            return Exchange::Unrecorded;
        }
        let exchange = self.requests;
        self.requests += 1;
        // Any GET may turn out to be the stream of a client of HTTP+SSE, whose POSTs then get the same number.
        let client = if method == "GET" { self.requests as u32 } else { client };
        let credentials = Headers::default();
        self.ready.push((
            client,
            EventKind::Request { exchange, method, url: url.clone(), headers, credentials, bytes, pieces: 1 },
        ));
        Exchange::Asked(Asked { number: exchange, client, url, posts_to: None, body: None, is_mcp })
    }

    fn answer(&mut self, asked: &mut Asked, part: Http) {
        let (exchange, is_mcp) = (asked.number, asked.is_mcp);
        let kinds = match (part, &mut asked.body) {
            (Http::Status { status, headers }, body) => {
                self.redactor.learn(Role::Server, &headers);
                *body = Some(Body::new(&headers, status < 300 && headers.has_type(STREAM_TYPE)));
                vec![EventKind::Status { exchange, status, headers }]
            }
            (Http::Data(_, bytes), Some(body)) => body.feed(&bytes, exchange),
            (Http::End { by, error, .. }, body) => {
                let is_whole = by == Role::Server && error.is_none();
                let body = body.as_mut().filter(|body| !body.is_stream()).and_then(|body| match body.finish() {
                    // A client may hang up as soon as it has read the message.
                    Ok(bytes) if !is_whole && mcpassay_spec::conversation::read(&bytes).is_none() => None,
                    Ok(bytes) if !is_mcp && !is_json_rpc(&bytes) => None,
                    Ok(bytes) => Some(EventKind::Body { exchange, bytes }),
                    Err(gap) => Some(gap),
                });
                body.into_iter().chain([EventKind::End { exchange, by, error }]).collect()
            }
            _ => Vec::new(),
        };
        for kind in kinds {
            if let EventKind::Sse { name: Some(name), bytes, .. } = &kind
                && name == "endpoint"
                && let Ok(address) = Url::parse(&asked.url).and_then(|stream| stream.join(&bytes.text()))
            {
                self.redactor.learn_url(address.as_str());
                asked.posts_to = Some(path_of(address.as_str()).to_owned());
            }
            self.ready.push((asked.client, kind));
        }
    }
}
