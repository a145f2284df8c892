//! The client's side of Streamable HTTP, in both eras.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Response, StatusCode};
use mcpassay_attest::Profile;
use mcpassay_peer::http_client::HttpClient;
use mcpassay_peer::wire::headers::{JSON, header, is_media_type};
use mcpassay_peer::wire::http as wire;
use mcpassay_peer::wire::names::{SESSION_HEADER, VERSION_HEADER};
use mcpassay_peer::wire::sse::Events;
use mcpassay_peer::wire::{MAX_MESSAGE, mirror, sse};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::task::{AbortHandle, JoinSet, spawn_local};
use tokio::time::{sleep, timeout};
use url::Url;

use super::connection::{Event, Loss, Outgoing, TransportSide};
use super::mirrors::Mirrors;
use crate::budget::Budget;
use crate::flaw::without_unfit;
use crate::outline::{self, Head};
use crate::spelling::Spelling;
use crate::text::Text;
use crate::{Error, note, rpc};

const SMALL_BODY: usize = 8 << 10;
/// How long a message without an answer may hold up those behind it.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);
const MIN_RETRY: Duration = Duration::from_millis(50);

struct Endpoint {
    client: HttpClient,
    /// Those that the user gave, and then the session and revision of a handshake.
    headers: RefCell<HeaderMap>,
    mirrors: RefCell<Mirrors>,
    budget: Budget,
    session_ended: Notify,
    report: Box<dyn Fn(Event)>,
}

/// A request on its way.
struct Awaited {
    id: Value,
    method: String,
    modern: bool,
    spelling: Spelling,
}

pub fn start(url: &Url, headers: &HeaderMap, side: TransportSide) -> Result<(), Error> {
    let TransportSide { mut queue, dropped, time_limit, report } = side;
    let endpoint = Rc::new(Endpoint {
        client: HttpClient::new(url),
        headers: RefCell::new(headers.clone()),
        mirrors: RefCell::default(),
        budget: Budget::new(),
        session_ended: Notify::new(),
        report,
    });
    spawn_local(async move {
        let sending = async {
            let mut exchanges = Exchanges::default();
            while let Some(outgoing) = queue.recv().await {
                exchanges.send(&endpoint, outgoing).await;
            }
            let _ = timeout(time_limit, async { while exchanges.requests.join_next().await.is_some() {} }).await;
        };
        tokio::select! {
            () = sending => {}
            _ = dropped => {}
            () = endpoint.session_ended.notified() => {}
        }
        if endpoint.has_session() {
            let _ = timeout(time_limit / 4, endpoint.send(Method::DELETE, Vec::new(), Bytes::new())).await;
        }
        (endpoint.report)(Event::Closed("the session has ended".to_owned()));
    });
    Ok(())
}

#[derive(Default)]
struct Exchanges {
    requests: JoinSet<()>,
    by_id: HashMap<rpc::Key, AbortHandle>,
    listener: JoinSet<()>,
}

impl Exchanges {
    async fn send(&mut self, endpoint: &Rc<Endpoint>, Outgoing { message, spelling, credit }: Outgoing) {
        while self.requests.try_join_next().is_some() {}
        self.by_id.retain(|_, task| !task.is_finished());
        // The credit returns when the body has been written, however long the answer takes.
        let (method, body) = (rpc::method(&message), Bytes::from_owner(Text::new(spelling.write(&message), credit)));
        let mirrored = endpoint.mirrors.borrow().of(&message).into_iter();
        let mirrored: Vec<_> = mirrored.map(|(name, text)| (name, mirror::encode(&text))).collect();
        if let Some(id) = message.get("id").filter(|_| message.get("method").is_some()) {
            if self.requests.len() >= rpc::MAX_IN_FLIGHT {
                return (endpoint.report)(Event::Lost(id.clone(), rpc::TOO_MANY.to_owned().into()));
            }
            let awaited = Awaited {
                id: id.clone(),
                method: method.chars().take(32).collect(),
                modern: !mirrored.is_empty(),
                spelling,
            };
            let endpoint = endpoint.clone();
            let task = self.requests.spawn_local(async move {
                if let Err(why) = endpoint.request(&awaited, mirrored, body).await {
                    (endpoint.report)(Event::Lost(awaited.id, why));
                }
            });
            self.by_id.insert(rpc::key(id), task);
            return;
        }
        // Waiting keeps these in order with what follows: `notifications/initialized` must not be overtaken.
        let _ = timeout(ACCEPT_TIMEOUT, endpoint.send(Method::POST, mirrored, body)).await;
        if method == rpc::CANCELLED {
            self.by_id.remove(&rpc::key(&message["params"]["requestId"])).inspect(|task| task.abort());
        } else if method == "notifications/initialized" && self.listener.is_empty() {
            self.listener.spawn_local(endpoint.clone().listen());
        }
    }
}

impl Endpoint {
    fn has_session(&self) -> bool {
        self.headers.borrow().contains_key(SESSION_HEADER)
    }

    async fn send(
        &self,
        verb: Method,
        extra: Vec<(String, String)>,
        body: Bytes,
    ) -> Result<Response<Incoming>, String> {
        let mut request = self
            .client
            .request(verb.clone())
            .header(ACCEPT, "application/json, text/event-stream")
            .header(ACCEPT_ENCODING, "identity");
        if verb == Method::POST {
            request = request.header(CONTENT_TYPE, JSON);
        }
        let mut request = request.body(Full::new(body)).map_err(|error| error.to_string())?;
        request.headers_mut().extend(self.headers.borrow().clone());
        for (name, value) in extra {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_bytes())) {
                request.headers_mut().insert(name, value);
            }
        }
        self.client.send(request).await
    }

    async fn request(&self, awaited: &Awaited, mirrored: Vec<(String, String)>, body: Bytes) -> Result<(), Loss> {
        let in_session = self.has_session() && !awaited.modern;
        let mut response = self.send(Method::POST, mirrored, body).await?;
        if in_session && response.status() == StatusCode::NOT_FOUND {
            self.session_ended.notify_one();
            return Err("the session has ended".to_owned().into());
        }
        if let Some(session) = response.headers().get(SESSION_HEADER).filter(|_| awaited.method == rpc::INITIALIZE) {
            self.headers.borrow_mut().insert(SESSION_HEADER, session.clone());
        }
        let mut events = Events::default();
        loop {
            let (status, streamed) = (response.status(), is_event_stream(&response));
            if self.read(response, &mut events, Some(awaited)).await {
                return Ok(());
            }
            if !streamed || awaited.modern || events.last_id.is_none() {
                let code = if status == StatusCode::BAD_REQUEST { rpc::INVALID_REQUEST } else { rpc::INTERNAL_ERROR };
                return Err(Loss { code, why: format!("the server's HTTP response ({status}) held no answer") });
            }
            response = self.resume(&mut events).await?;
        }
    }

    /// The stream on which a server of the handshake era speaks unasked.
    async fn listen(self: Rc<Self>) {
        let mut events = Events::default();
        let mut opened = self.send(Method::GET, Vec::new(), Bytes::new()).await;
        loop {
            match opened {
                Ok(response) if !is_event_stream(&response) => return,
                Ok(response) => drop(self.read(response, &mut events, None).await),
                Err(_) => {}
            }
            opened = self.resume(&mut events).await;
        }
    }

    async fn resume(&self, events: &mut Events) -> Result<Response<Incoming>, String> {
        sleep(events.retry.unwrap_or(RETRY).max(MIN_RETRY)).await;
        events.reconnect();
        let from = events.last_id.clone().map(|id| ("last-event-id".to_owned(), id));
        self.send(Method::GET, from.into_iter().collect(), Bytes::new()).await
    }

    /// Reports each message of a body, and says whether the awaited answer was among them.
    async fn read(&self, response: Response<Incoming>, events: &mut Events, awaited: Option<&Awaited>) -> bool {
        if !is_event_stream(&response) {
            let succeeded = response.status().is_success();
            let text = self.read_whole(response.into_body()).await;
            let answers = self.observe(&text.bytes, awaited);
            if answers || (succeeded && !text.bytes.is_empty()) {
                (self.report)(Event::Text(text));
            }
            return answers;
        }
        let (mut body, mut answered) = (response.into_body(), false);
        // The stream should end with the answer. One that does not is given up, with its connection.
        while let Ok(Some(Ok(frame))) = timeout(if answered { RETRY } else { Duration::MAX }, body.frame()).await {
            let Some(complete) = events.feed(frame.data_ref().map_or(&[], |data| data)) else {
                note("the server sent a message of more than 32 MiB");
                events.last_id = None;
                break;
            };
            let messages =
                complete.into_iter().filter(|event| event.is_message() && !event.data.trim_ascii().is_empty());
            for bytes in messages.map(|event| event.data) {
                let credit = self.budget.take(bytes.len()).await;
                answered |= self.observe(&bytes, awaited);
                (self.report)(Event::Text(Text::new(bytes, credit)));
            }
        }
        answered
    }

    /// Room is reserved only once a body proves large, since others would wait while a slow one held it.
    async fn read_whole(&self, mut body: Incoming) -> Text {
        let length = body.size_hint().exact().and_then(|length| usize::try_from(length).ok());
        let mut bytes = Vec::new();
        while bytes.len() <= SMALL_BODY {
            let Some(Ok(frame)) = body.frame().await else {
                let credit = self.budget.take(bytes.len()).await;
                return Text::new(bytes, credit);
            };
            bytes.extend(frame.data_ref().map_or(&[][..], |data| data));
        }
        let credit = self.budget.take(length.unwrap_or(MAX_MESSAGE)).await;
        let rest = wire::read_body(body).await.filter(|rest| bytes.len() + rest.len() <= MAX_MESSAGE);
        if rest.is_none() {
            note("the server's HTTP response was cut short, or has more than 32 MiB");
        }
        Text::new(rest.map(|rest| [&bytes[..], &rest].concat()).unwrap_or_default(), credit)
    }

    /// Whether `text` answers the request. Notes what later headers need from it.
    fn observe(&self, text: &[u8], awaited: Option<&Awaited>) -> bool {
        let Some(awaited) = awaited else { return false };
        let is_answer = |text| match Head::of(text, awaited.spelling) {
            Head::Response(id) => rpc::key(&id) == rpc::key(&awaited.id) || rpc::is_rounded(&id, &awaited.id),
            _ => false,
        };
        let answers = is_answer(text) || outline::parts(text, b'[').any(is_answer);
        let whole = || {
            let fit = || awaited.spelling.read(&without_unfit(text, Profile::Hardened, drop)?).ok();
            awaited.spelling.read(text).ok().or_else(fit).unwrap_or_default()
        };
        if answers && awaited.method == "tools/list" && awaited.modern {
            self.mirrors.borrow_mut().learn(&whole());
        } else if answers
            && awaited.method == rpc::INITIALIZE
            && let Some(Ok(version)) = whole()["result"]["protocolVersion"].as_str().map(HeaderValue::try_from)
        {
            self.headers.borrow_mut().insert(VERSION_HEADER, version);
        }
        answers
    }
}

fn is_event_stream(response: &Response<Incoming>) -> bool {
    let media_type = header(response.headers(), "content-type").unwrap_or_default();
    response.status().is_success() && is_media_type(media_type, sse::MEDIA_TYPE)
}
