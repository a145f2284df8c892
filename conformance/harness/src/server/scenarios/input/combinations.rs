//! Scenarios that give a server each kind of request in each form, and with each flaw, by a covering array.
//!
//! A covering array chooses the cases, so that every two values of different dimensions come together at least once.

use crate::mcp::message::{Variation, path};
use crate::run::covering::pairwise;
use crate::server::scenario::Step;
use crate::server::scenarios::prelude::*;
use crate::server::scenarios::{features, http};

const LABEL: &str = "usual";
const SHORT_LIST: usize = 100;
const UNUSUAL_AIMS: [&str; 7] = [
    "jsonrpc.id.{string,numeric-string,zero-or-empty,negative,large,reusable}",
    "accepts.*",
    "stdio.accepts.*",
    "http.accepts.{chunked,charset,header-case,accept-list,accept-wildcard}",
    "http.{version.absent,mirror.decoded}",
    "stateless.client-info-optional",
    "survives.unusual-input",
];
const FLAWED_AIMS: [&str; 7] = [
    "jsonrpc.{invalid-request.*,id.null-refused}",
    "survives.{bad-envelope,bad-headers}",
    "stateless.{meta-required,version.*}",
    "http.{origin.validated,origin.status,host.*,content-type.*,version.invalid,malformed.*,status.missing-meta}",
    "http.session.{missing,unknown}",
    "http.mirror.{version,method,name,error}",
    "stateless.error.defined-meanings",
];

/// One value of the first dimension: a method, with the outcome or the page that it is to have.
struct Request {
    name: String,
    /// Messages of which the first that succeeds is used.
    candidates: Vec<Message>,
    is_later_page: bool,
    is_meant_to_fail: bool,
}

impl Request {
    fn method(&self) -> &str {
        &self.candidates[0].method
    }

    /// Whether `Mcp-Name` mirrors one of its parameters.
    fn is_named(&self) -> bool {
        matches!(self.method(), "tools/call" | "resources/read" | "prompts/get")
    }

    fn control(&self) -> impl Iterator<Item = Step> {
        let later = self.is_later_page.then(|| NextPage(LABEL.into()));
        [Control(LABEL.into(), self.candidates.clone())].into_iter().chain(later).chain([Healthy])
    }
}

/// One value of another dimension, and the requests that can have it. `None` is the usual form.
type Level = (Option<Variation>, fn(&Request) -> bool);

fn any(edit: Edit) -> Level {
    (Some(Variation::Edit(edit)), |_| true)
}

fn named(edit: Edit) -> Level {
    (Some(Variation::Edit(edit)), Request::is_named)
}

fn id(id: Id) -> Level {
    (Some(Variation::Id(id)), |_| true)
}

fn header(name: &str, value: Option<&str>) -> Edit {
    Edit::Header(name.into(), value.map(Into::into))
}

fn meta(key: &str, value: impl Into<Value>) -> Edit {
    Edit::Set(path(&["params", "_meta", key]), value.into())
}

/// The usual form, and then those of `others` whose condition holds.
fn dimension<const N: usize>(others: [(bool, Level); N]) -> Vec<Level> {
    let others = others.into_iter().filter(|(applies, _)| *applies).map(|(_, level)| level);
    [(None, (|_| true) as fn(&Request) -> bool)].into_iter().chain(others).collect()
}

pub(crate) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let requests = requests(plan);
    let mut scenarios = unusual(plan, &requests);
    scenarios.extend(flawed(plan, &requests));
    scenarios.extend(listings(plan));
    scenarios
}

/// The rules on a whole list need every page under one kind of id. A long list is not read so often.
fn listings(plan: &Plan) -> Option<Scenario> {
    let ids = [Id::Fresh, Id::After("request-".into()), Id::Above(-10_000_000), Id::Above(1 << 40)];
    let steps = plan.lists().flat_map(|list| {
        let label = list.method.clone();
        [Control(label.clone(), vec![list])].into_iter().chain(ids.clone().map(|id| PagesUnder(label.clone(), id)))
    });
    let aims = ["*.list.same-for-all", "tools.list.order", "*.name.unique"];
    let is_short = plan.peer.tools.len() + plan.resources.len() <= SHORT_LIST;
    is_short.then(|| Scenario::new("forms/whole-lists", &aims, steps).start(Start::Last))
}

fn requests(plan: &Plan) -> Vec<Request> {
    let request = |name: String, candidates, is_later_page, is_meant_to_fail| Request {
        name,
        candidates,
        is_later_page,
        is_meant_to_fail,
    };
    let mut requests = vec![request(plan.peer.health_method().into(), vec![plan.probe()], false, false)];
    for candidates in plan.ordinary() {
        let method = candidates[0].method.clone();
        if method.ends_with("/list") {
            requests.push(request(format!("{method}/later-page"), candidates.clone(), true, false));
        }
        requests.push(request(method, candidates, false, false));
    }
    let invalid = plan.tools.iter().find_map(|tool| Some(call(tool, plan.arguments(tool).invalid().pop()?)));
    let cursor = json!({"cursor": format!("{ABSENT}-cursor")});
    // Empty parameters are a form of their own.
    let failing = [
        ("bad-arguments", invalid),
        ("bad-params", super::malformed::bad_params(plan).into_iter().find(|it| it.params != Some(json!({})))),
        ("unknown-method", Some(Message::request("mcpassay/no-such-method"))),
        ("unknown-tool", plan.peer.declares("tools").then(crate::server::scenarios::tools::unknown)),
        ("missing-resource", plan.peer.declares("resources").then(features::missing_resource)),
        ("unknown-prompt", plan.peer.declares("prompts").then(features::unknown_prompt)),
        ("bad-cursor", plan.lists().next().map(|list| list.params(cursor))),
    ];
    requests.extend(failing.into_iter().filter_map(|(name, it)| Some(request(name.into(), vec![it?], false, true))));
    requests
}

fn unusual(plan: &Plan, requests: &[Request]) -> Vec<Scenario> {
    let (stdio, streamable, stateless) =
        (plan.over(Transport::Stdio), plan.over(Transport::Http), plan.peer.stateless());
    let ids = [
        Id::After("request-".into()),
        Id::After("é世😀 ".into()),
        Id::After(String::new()),
        Id::Once(json!(0)),
        Id::Once(json!("")),
        Id::Above(-10_000_000),
        Id::Above(1 << 40),
    ];
    let has_no_params = |request: &Request| request.candidates[0].params.is_none() && !request.is_later_page;
    let dimensions = [
        dimension(ids.map(|kind| (true, id(kind)))),
        dimension([
            (true, any(meta("com.example/trace", json!({"deep": [1, null]})))),
            (true, any(meta("com.example/text", "naïve 世界 😀 \u{2028}"))),
            (true, any(meta("com.example/text", "x".repeat(110_000)))),
            (true, any(Edit::Set(path(&["params", UNKNOWN_MEMBER]), true.into()))),
            (true, any(Edit::Progress { text: false })),
            (!stateless, (Some(Variation::Edit(Edit::Set(path(&["params"]), json!({})))), has_no_params)),
            (stateless, any(Edit::Remove(path(&["params", "_meta", META_CLIENT])))),
        ]),
        dimension([
            (true, any(Edit::Spaced)),
            (true, any(Edit::Replace("\"method\"".into(), br#""\u006dethod""#.to_vec().into()))),
            (true, any(Edit::Split)),
            (stdio, any(Edit::Append(b"\r".to_vec().into()))),
        ]),
        dimension([
            (!stdio, any(header("Content-Type", Some("application/json; charset=utf-8")))),
            (!stdio, any(Edit::LowerCaseHeaders)),
            (streamable, any(header("Accept", Some("text/event-stream;q=0.8, application/json")))),
            (streamable, any(header("Accept", Some("*/*")))),
            (
                streamable && !stateless && plan.peer.revision.has(Feature::VersionHeader),
                any(header(VERSION_HEADER, None)),
            ),
            (streamable && stateless, named(Edit::WrapHeader(NAME_HEADER.into()))),
        ]),
    ];
    // The last dimension is the stage of the session: before it has opened its stream, and after.
    let stages = if streamable && !stateless { 2 } else { 1 };
    let [ids, params, texts, headers] = dimensions.each_ref().map(Vec::len);
    let levels = |row: [usize; 6]| dimensions.iter().zip(row.into_iter().skip(1)).map(|(levels, at)| &levels[at]);
    let mut rows = pairwise([requests.len(), ids, params, texts, headers, stages], |row| {
        levels(row).all(|(_, fits)| fits(&requests[row[0]]))
    });
    rows.sort_by_key(|row| row[5]);
    let steps = |row: &[usize; 6]| {
        let parts: Vec<Variation> = levels(*row).filter_map(|(part, _)| part.clone()).collect();
        (row[5] > 0).then_some(Listen).into_iter().chain([Vary(LABEL.into(), parts)])
    };
    let scenario = |(index, request): (usize, &Request)| {
        let varied = rows.iter().filter(|row| row[0] == index).flat_map(steps);
        // Only without a session may an id be used again.
        let reused = [Drain(LABEL.into()), Vary(LABEL.into(), vec![Variation::Id(Id::Of(LABEL.into()))])];
        let steps = request.control().chain(reused.into_iter().filter(|_| stateless)).chain(varied);
        Scenario::new(format!("forms/{}", request.name), &UNUSUAL_AIMS, steps.chain([Outstanding]))
    };
    requests.iter().enumerate().map(scenario).collect()
}

fn flawed(plan: &Plan, requests: &[Request]) -> Vec<Scenario> {
    let (web, streamable, stateless) =
        (plan.peer.transport.is_http(), plan.over(Transport::Http), plan.peer.stateless());
    let (sessions, mirrors) = (streamable && !stateless, streamable && stateless);
    let set = |key: &str, value: Value| any(Edit::Set(path(&[key]), value));
    let flaws = &dimension([
        (true, any(Edit::Remove(path(&["jsonrpc"])))),
        (true, set("jsonrpc", json!("1.0"))),
        (true, set("id", Value::Null)),
        (true, set("id", json!(true))),
        (true, set("params", json!("text"))),
        (stateless, any(Edit::Remove(path(&["params", "_meta", META_CAPABILITIES])))),
        (stateless, any(meta(META_VERSION, "2099-01-01"))),
        (web, any(header("Origin", Some(http::FOREIGN_ORIGINS[0])))),
        (web && plan.peer.loopback, any(header("Host", Some(http::FOREIGN_HOST)))),
        (streamable, any(header("Content-Type", Some("text/plain")))),
        (sessions, any(header(SESSION_HEADER, None))),
        (sessions, any(header(SESSION_HEADER, Some(http::UNKNOWN_SESSION)))),
        (streamable && plan.peer.revision.has(Feature::VersionHeader), any(header(VERSION_HEADER, Some("1999-01-01")))),
        (mirrors, any(header(VERSION_HEADER, None))),
        (mirrors, any(header(METHOD_HEADER, None))),
        (mirrors, any(header(METHOD_HEADER, Some("ping")))),
        (mirrors, named(header(NAME_HEADER, None))),
        (mirrors, named(header(NAME_HEADER, Some("another")))),
    ])[1..];
    // The health check gets every flaw in scenarios of their own.
    let requests: Vec<&Request> = requests[1..].iter().filter(|request| !request.is_meant_to_fail).collect();
    let ids = [Id::Fresh, Id::After("request-".into()), Id::Once(json!(0)), Id::Above(-10_000_000), Id::Above(1 << 40)]
        .map(Variation::Id);
    let rows =
        pairwise([requests.len(), flaws.len(), ids.len()], |[request, flaw, _]| flaws[flaw].1(requests[request]));
    let step = |&[_, flaw, id]: &[usize; 3]| {
        Flawed(LABEL.into(), [ids[id].clone()].into_iter().chain(flaws[flaw].0.clone()).collect())
    };
    let scenario = |(index, request): (usize, &&Request)| {
        let flawed = rows.iter().filter(|row| row[0] == index).map(step);
        // A refusal is for the flaw only if the same id is served without it.
        let controls = ids[1..].iter().map(|id| Vary(LABEL.into(), vec![id.clone()]));
        let steps = request.control().chain(controls).chain(flawed).chain([Outstanding]);
        Scenario::new(format!("flaws/{}", request.name), &FLAWED_AIMS, steps)
    };
    requests.iter().enumerate().map(scenario).collect()
}
