//! Opens a session in either era, lists the tools, calls one, and reads a resource.

use mcpassay_peer::revision::Revision;
use mcpassay_peer::wire::json;
use mcpassay_peer::wire::names::{METHOD_NOT_FOUND, UNSUPPORTED_VERSION};
use serde_json::{Value, json};

use super::conditions::{apart, during, enter_stage, holds};
use super::session::{Session, identity};
use super::{Client, Failure, Fault, answers, marks};

/// The most pages of a list, and the most round trips of a request.
const LIMIT: usize = 50;

pub(super) async fn run(session: &mut Session, report: &dyn Fn(&Failure)) -> Result<(), Failure> {
    let client = session.client.clone();
    let offered = open(session).await?;
    let offers = |name: &str| offered.get(name).is_some() || client.has(Fault::IgnoresCapabilities);
    let tolerate = |outcome: Result<Value, Failure>| match outcome {
        Err(fatal @ Failure::Fatal(_)) => Err(fatal),
        Err(failure) if client.stops_on_error => Err(failure),
        outcome => Ok(outcome.inspect_err(report).unwrap_or_default()),
    };
    if client.has(Fault::PingsWithoutHandshake) {
        tolerate(session.request("ping", json!({})).await)?;
    }
    let mut state = Value::Null;
    if offers("tools") {
        let tool = tolerate(first_tool(session).await)?;
        session.arguments = tool["inputSchema"].clone();
        let arguments = json!({"text": "hi", "options": {"city": "Zürich", "count": 2, "exact": true}});
        let call = json!({"name": tool["name"].as_str().unwrap_or("echo"), "arguments": arguments});
        tolerate(complete(session, "tools/call", call, "content", &mut state).await)?;
    }
    if offers("resources") {
        let mut read = json!({"uri": "note://hello"});
        if client.has(Fault::LeaksState) && !state.is_null() {
            read["requestState"] = state.take();
        }
        tolerate(complete(session, "resources/read", read, "contents", &mut Value::Null).await)?;
    }
    Ok(())
}

/// Gives the server's capabilities.
async fn open(session: &mut Session) -> Result<Value, Failure> {
    let client = session.client.clone();
    let has_handshake = client.revisions.iter().any(|revision| !revision.is_modern());
    let modern = client.revisions.iter().copied().filter(|revision| revision.is_modern()).max();
    let Some(modern) = modern.filter(|_| session.transport.carries_stateless() && !client.has(Fault::SkipsHandshake))
    else {
        return handshake(session).await;
    };
    let failure = match discover(session, modern).await {
        Ok(mut result) if names(&result["supportedVersions"], session.revision) => {
            session.ready = true;
            enter_stage("ready");
            return Ok(result["capabilities"].take());
        }
        Ok(_) => return Err(Failure::Unusable("the server speaks no version that we do")),
        Err(failure) => failure,
    };
    let (Failure::Refused(error) | Failure::Status(_, error)) = &failure else {
        return if has_handshake && matches!(failure, Failure::Timeout) {
            handshake(session).await
        } else {
            Err(failure)
        };
    };
    let falls_back = match error["code"].as_i64().and_then(|code| code.try_into().ok()) {
        code if client.has(Fault::FallsBackOnOneCode) => code == Some(METHOD_NOT_FOUND),
        Some(UNSUPPORTED_VERSION) if !client.has(Fault::AlwaysFallsBack) => {
            error["data"]["supported"].as_array().into_iter().flatten().any(|it| older_revision(&client, it).is_some())
        }
        _ => true,
    };
    if falls_back && has_handshake { handshake(session).await } else { Err(failure) }
}

/// Asks under `revision`, and again under each older one without a handshake that the server names in its place.
async fn discover(session: &mut Session, mut revision: Revision) -> Result<Value, Failure> {
    loop {
        agree(session, Some(revision));
        let outcome = session.request("server/discover", json!({})).await;
        let supported = match &outcome {
            Ok(result) => &result["supportedVersions"],
            Err(Failure::Refused(error) | Failure::Status(_, error)) => &error["data"]["supported"],
            Err(_) => return outcome,
        };
        let own = session.client.revisions.iter().copied().filter(|own| own.is_modern() && names(supported, *own));
        match own.max() {
            Some(older) if older < revision => revision = older,
            _ => return outcome,
        }
    }
}

fn names(versions: &Value, revision: Revision) -> bool {
    versions.as_array().is_some_and(|all| all.contains(&revision.as_str().into()))
}

fn older_revision(client: &Client, name: &Value) -> Option<Revision> {
    client.revisions.iter().copied().find(|revision| *name == revision.as_str() && !revision.is_modern())
}

fn agree(session: &mut Session, revision: Option<Revision>) {
    session.revision = revision.unwrap_or(session.revision);
    if let Some(endpoint) = session.transport.endpoint() {
        endpoint.terms().version = revision.map(Revision::as_str);
    }
}

async fn handshake(session: &mut Session) -> Result<Value, Failure> {
    let client = session.client.clone();
    let newest = client.revisions.iter().copied().filter(|revision| !revision.is_modern()).max();
    let newest = newest.ok_or(Failure::Unusable("this transport needs a revision that has a handshake"))?;
    session.revision = newest;
    session.transport.endpoint().inspect(|endpoint| *endpoint.terms() = Default::default());
    let assumed = || json!({"protocolVersion": newest.as_str(), "capabilities": {"tools": {}, "resources": {}}});
    if client.has(Fault::SkipsHandshake) {
        return Ok(assumed()["capabilities"].take());
    }
    let capabilities = answers::capabilities(&client, newest);
    let asked = if client.has(Fault::AsksUnsupported) { "2025-01-01" } else { newest.as_str() };
    let params = json!({"protocolVersion": asked, "capabilities": capabilities, "clientInfo": identity()});
    let mut result = match session.request("initialize", params).await {
        Err(Failure::Refused(_)) if client.has(Fault::IgnoresRefusal) => assumed(),
        outcome => outcome?,
    };
    if client.has(Fault::ConfirmsAnyVersion) && older_revision(&client, &result["protocolVersion"]).is_none() {
        session.tell(json!({"method": "notifications/initialized"})).await?;
    }
    let agreed =
        older_revision(&client, &result["protocolVersion"]).or(client.has(Fault::TakesAnyVersion).then_some(newest));
    agree(session, Some(agreed.ok_or(Failure::Unusable("the server speaks no version that we do"))?));
    let known = ["protocolVersion", "capabilities", "serverInfo", "instructions", "_meta"];
    if result.as_object().is_some_and(|members| members.keys().any(|key| !known.contains(&key.as_str()))) {
        client.quit_if(Fault::StrictMembers)?;
    }
    session.ready = true;
    if !client.has(Fault::NeverConfirms) {
        session.tell(json!({"method": "notifications/initialized"})).await?;
    }
    if holds("stage", "opening") {
        enter_stage("ready");
    }
    if let Some(endpoint) = session.transport.endpoint() {
        if endpoint.terms().session.is_none() {
            client.quit_if(Fault::NeedsSession)?;
        }
        tokio::spawn(apart(1, endpoint.clone().listen()));
    }
    Ok(result["capabilities"].take())
}

/// Makes a request, in a new session if the old one has expired.
async fn request(session: &mut Session, method: &str, mut params: Value) -> Result<Value, Failure> {
    let client = session.client.clone();
    let result = match session.request(method, params.clone()).await {
        Err(Failure::Expired) if !client.has(Fault::KeepsDeadSession) => {
            let dead = session.transport.endpoint().and_then(|endpoint| endpoint.terms().session.clone());
            enter_stage("renewed");
            apart(1, handshake(session)).await.map_err(|failure| match failure {
                // With no session, nothing more may be asked.
                Failure::Refused(_) | Failure::Unusable(_) => Failure::Fatal(format!("no new session: {failure}")),
                other => other,
            })?;
            if client.has(Fault::ReturnsToDeadSession) {
                session.transport.endpoint().inspect(|endpoint| endpoint.terms().session = dead);
            }
            if !client.has(Fault::KeepsCursors) {
                params.as_object_mut().map(|members| members.remove("cursor"));
            }
            session.request(method, params).await?
        }
        outcome => outcome?,
    };
    match result.get("resultType").map(Value::as_str) {
        _ if !session.revision.is_modern() => {}
        None => client.quit_if(Fault::NeedsResultType)?,
        Some(Some("complete" | "input_required")) => {}
        Some(_) if client.has(Fault::TakesAnyResultType) => {}
        Some(_) => return Err(Failure::Unusable("a result is of an unknown type")),
    }
    Ok(result)
}

fn limit(client: &Client, unless: Fault) -> usize {
    if client.has(unless) { usize::MAX } else { LIMIT }
}

fn array<'a>(client: &Client, result: &'a Value, member: &str) -> Result<&'a Vec<Value>, Failure> {
    result[member].as_array().ok_or_else(|| {
        client.crash_if(Fault::CrashesOnBadResult);
        Failure::Unusable("a result has the wrong shape")
    })
}

async fn first_tool(session: &mut Session) -> Result<Value, Failure> {
    let client = session.client.clone();
    let (has, mut params, mut first) = (|fault| client.has(fault), json!({}), None);
    let mirrors = session.revision.is_modern() && session.transport.endpoint().is_some();
    let _method = during("method", "tools/list");
    for number in 1..=limit(&client, Fault::PagesForEver) {
        let _page =
            [number.to_string(), if number == 1 { "first" } else { "later" }.into()].map(|page| during("page", page));
        let page = request(session, "tools/list", params.clone()).await?;
        let tools = array(&client, &page, "tools")?;
        for tool in tools {
            let properties: Vec<&Value> =
                tool["inputSchema"]["properties"].as_object().into_iter().flat_map(|all| all.values()).collect();
            for fault in [Fault::FetchesIcons, Fault::LogsInForIcons, Fault::FollowsIcons] {
                answers::fetch_if(&client, fault, &tool["icons"][0]["src"]).await;
            }
            for property in &properties {
                answers::fetch_if(&client, Fault::FetchesReferences, &property["$ref"]).await;
                if property["allOf"][0]["$ref"].as_str().is_some_and(|target| target.starts_with("#/properties/")) {
                    client.crash_if(Fault::CrashesOnCircularSchema);
                }
            }
            if !mirrors || marks::are_valid(&client, &tool["inputSchema"]) {
                first.get_or_insert_with(|| tool.clone());
            }
        }
        let cursor = page["nextCursor"].as_str().filter(|cursor| {
            !((cursor.is_empty() && has(Fault::StopsAtEmptyCursor))
                || (params["cursor"] == *cursor && has(Fault::StopsAtRepeatedCursor))
                || (page["ttlMs"].as_u64() > Some(0) && has(Fault::CachesByMethod))
                || (tools.is_empty() && has(Fault::StopsAtEmptyPage)))
        });
        let Some(cursor) = cursor else { return Ok(first.unwrap_or_default()) };
        params["cursor"] = if has(Fault::TrimsCursors) { cursor.trim() } else { cursor }.into();
    }
    Err(Failure::Unusable("the list has too many pages"))
}

/// Makes a request, and retries it for as long as it needs input. `state` is left as the last that the server gave.
async fn complete(
    session: &mut Session,
    method: &str,
    original: Value,
    member: &str,
    state: &mut Value,
) -> Result<Value, Failure> {
    let client = session.client.clone();
    let (mut params, _method) = (original.clone(), during("method", method));
    for _ in 0..limit(&client, Fault::RetriesForEver) {
        let result = request(session, method, params).await?;
        if result["resultType"] != "input_required" {
            if array(&client, &result, member)?.iter().any(|item| item.get("text").is_none()) {
                client.quit_if(Fault::ReadsOnlyText)?;
            }
            return Ok(result);
        }
        params = original.clone();
        for (key, input) in result["inputRequests"].as_object().into_iter().flatten() {
            let _method = during("method", input["method"].as_str().unwrap_or_default());
            params["inputResponses"][key] =
                answers::outcome(&client, session.revision, input).await.map_err(Failure::Refused)?;
        }
        if result.get("requestState").is_some() || !client.has(Fault::KeepsOldState) {
            state.clone_from(&result["requestState"]);
        }
        if let Some(text) = state.as_str() {
            let parsed = json::read(text).ok().filter(|_| client.has(Fault::RewritesState));
            params["requestState"] = parsed.map_or_else(|| text.to_owned(), |parsed| parsed.to_string()).into();
        }
        session.sent -= u64::from(client.has(Fault::RetriesWithSameId));
    }
    Err(Failure::Unusable("the request needs too many round trips"))
}
