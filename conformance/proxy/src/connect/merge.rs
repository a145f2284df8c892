//! Presents several servers to the host as one: routes requests, and merges lists and capabilities.

use std::rc::Rc;

use futures_util::future::join_all;
use mcpassay_attest::{REFUSAL_CODE, Reason};
use serde_json::{Value, json};

use super::consent::PriorAnswer;
use super::host::{Answer, Call};
use super::integrity;
use super::names::{self, NAME, URI};
use super::remote::Remote;
use super::state::Proxy;
use crate::rpc;

impl Proxy {
    pub async fn merge(self: &Rc<Self>, mut request: Value, prior: Option<PriorAnswer>, call: Call) -> Option<Answer> {
        let (id, version) = (request["id"].clone(), rpc::version(&request).map(Value::from));
        let error = |code, why| Err(rpc::error(&id, code, why));
        let outcome = match rpc::method(&request) {
            "tools/list" => self.gather(&request, "tools", "tools", ("/name", NAME), call).await,
            "prompts/list" => self.gather(&request, "prompts", "prompts", ("/name", NAME), call).await,
            "resources/list" => self.gather(&request, "resources", "resources", ("/uri", URI), call).await,
            "resources/templates/list" => {
                self.gather(&request, "resources", "resourceTemplates", ("/uriTemplate", URI), call).await
            }
            rpc::INITIALIZE | rpc::DISCOVER => self.introduce(&request, call).await,
            rpc::LISTEN => self.subscribe(&request, call).await,
            "logging/setLevel" => {
                let answers = self.ask_each(self.offering("logging"), |_| request.clone(), call).await;
                self.successes(answers).map(|_| json!({}))
            }
            _ if names::place(&request).is_some() => {
                let server = names::unqualify(&mut request);
                if let Some(remote) = self.remotes().into_iter().find(|remote| Some(&remote.name) == server.as_ref()) {
                    let params = json!({"_meta": request["params"]["_meta"]});
                    let asked = json!({"id": id, "method": request["method"], "params": params});
                    let mut answer = self.call(&remote, request, prior, call).await?;
                    if answer.size > 0 {
                        self.context.borrow_mut().taint(&remote.name);
                        answer
                            .message
                            .get_mut("result")
                            .into_iter()
                            .for_each(|result| names::qualify_result(&remote.name, result));
                    }
                    if self.is_guarded_sampling(&remote, &answer.message)
                        && let Err(response) = self.check_sampling(&remote, &answer.message, &asked).await
                    {
                        answer.message = response;
                    }
                    return Some(answer);
                }
                error(rpc::INVALID_PARAMS, "the name or URI does not begin with the name of a server")
            }
            _ => error(rpc::METHOD_NOT_FOUND, "this method is not offered for several servers"),
        };
        let response = match outcome {
            Ok(mut result) => {
                if version.is_some() {
                    result["resultType"] = "complete".into();
                    result["_meta"][rpc::SERVER_INFO_KEY] = implementation();
                }
                rpc::result(&id, result)
            }
            Err(mut error) => {
                if let Some(version) = version.filter(|_| error["error"]["data"]["supported"].is_array()) {
                    error["error"]["data"]["requested"] = version;
                }
                rpc::addressed(error, &id)
            }
        };
        let credit = self.merged.take(rpc::encode(&response).len()).await;
        Some(Answer::own(response, credit))
    }

    /// The servers that are running, and have declared `capability` or nothing yet.
    fn offering(&self, capability: &str) -> Vec<Rc<Remote>> {
        let declares =
            |remote: &Remote| remote.capabilities.borrow().as_ref().is_none_or(|all| all[capability].is_object());
        self.running().into_iter().filter(|remote| declares(remote)).collect()
    }

    pub fn running(&self) -> Vec<Rc<Remote>> {
        self.remotes().into_iter().filter(|remote| remote.ended.borrow().is_none()).collect()
    }

    /// Each server's result, or its error response.
    pub async fn ask_each(
        &self,
        remotes: Vec<Rc<Remote>>,
        request: impl Fn(&Remote) -> Value,
        call: Call,
    ) -> Vec<(Rc<Remote>, Result<Value, Value>)> {
        let each: Vec<_> = remotes.into_iter().map(|remote| (request(&remote), remote, call.clone())).collect();
        drop(call);
        join_all(each.into_iter().map(|(request, remote, call)| async move {
            let (key, method) = (rpc::key(&request["id"]), rpc::method(&request).to_owned());
            let mut response = remote.request(request, call).await.map(|answer| answer.message);
            response.iter_mut().for_each(|response| self.screen_response(&remote, &method, response));
            self.acknowledge(key, &remote, None);
            let result = response.as_mut().and_then(|response| response.get_mut("result")).map(Value::take);
            (
                remote,
                result.ok_or_else(|| {
                    response.unwrap_or_else(|| rpc::error(&Value::Null, rpc::INTERNAL_ERROR, "cancelled"))
                }),
            )
        }))
        .await
    }

    /// One server's failure does not take the others away. If all fail, the host gets the first error.
    pub fn successes<T>(&self, outcomes: Vec<(Rc<Remote>, Result<T, Value>)>) -> Result<Vec<(Rc<Remote>, T)>, Value> {
        let (mut successes, mut first) = (Vec::new(), None);
        for (remote, outcome) in outcomes {
            match outcome {
                Ok(value) => successes.push((remote, value)),
                Err(error) => {
                    // Its words may echo a credential, and hosts keep the log.
                    let code = error["error"]["code"].as_i64().unwrap_or_default();
                    let why = reason_in(&error).map(|reason| format!(": {} ({reason})", reason.meaning()));
                    remote.note(&format!("left out of an answer, after the error {code}{}", why.unwrap_or_default()));
                    first = first.or(Some(error));
                }
            }
        }
        let none = || rpc::error(&Value::Null, rpc::METHOD_NOT_FOUND, "no server offers this");
        if successes.is_empty() { Err(first.as_ref().map_or_else(none, without_text)) } else { Ok(successes) }
    }

    async fn gather(
        self: &Rc<Self>,
        request: &Value,
        capability: &str,
        member: &str,
        (pointer, separator): (&str, &str),
        call: Call,
    ) -> Result<Value, Value> {
        if request["params"].get("cursor").is_some() {
            return Err(rpc::error(&Value::Null, rpc::INVALID_PARAMS, "no such cursor was given out"));
        }
        let each: Vec<_> = self.offering(capability).into_iter().map(|remote| (remote, call.clone())).collect();
        drop(call);
        let lists = each.into_iter().map(|(remote, call)| async move {
            let items = self.list(&remote, request.clone(), member, call).await;
            (remote, items)
        });
        let mut all = Vec::new();
        for (remote, items) in self.successes(join_all(lists).await)? {
            for mut item in items {
                self.context.borrow_mut().taint(&remote.name);
                item.get("uri").inspect(|uri| remote.has_seen(uri));
                names::qualify(&remote.name, separator, &mut item, pointer);
                all.push(item);
            }
        }
        let mut result = if rpc::version(request).is_some() { uncached() } else { json!({}) };
        result[member] = all.into();
        Ok(result)
    }

    async fn introduce(self: &Rc<Self>, request: &Value, call: Call) -> Result<Value, Value> {
        let mut request = request.clone();
        // A server that began a task at the host could not fetch its result.
        request.pointer_mut("/params/capabilities").and_then(Value::as_object_mut).map(|all| all.remove("tasks"));
        let outcomes = self.ask_each(self.running(), |_| request.clone(), call).await;
        let discovering = rpc::method(&request) == rpc::DISCOVER;
        // The host speaks one era, so one server without the new one decides for all. Our own errors say nothing of that.
        let mut errors = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().err());
        let said_no =
            |error: &&Value| ![REFUSAL_CODE, rpc::INTERNAL_ERROR].iter().any(|code| error["error"]["code"] == *code);
        if let Some(error) = errors.find(said_no).filter(|_| discovering) {
            outcomes.iter().filter(|(_, outcome)| outcome.is_ok()).for_each(|(remote, _)| self.reconnect(remote));
            return Err(without_text(error));
        }
        for (remote, outcome) in &outcomes {
            let declared = outcome.as_ref().map(|result| offered(&result["capabilities"]));
            remote.capabilities.replace(declared.ok().or(remote.capabilities.take()).or(Some(json!({}))));
        }
        let results = self.successes(outcomes)?;
        let mut merged = if discovering { uncached() } else { json!({"serverInfo": implementation()}) };
        merged["capabilities"] = json!({});
        let mut instructions = Vec::new();
        for (remote, result) in &results {
            for (name, flags) in offered(&result["capabilities"]).as_object().into_iter().flatten() {
                let mut all = merged["capabilities"][name].as_object().cloned().unwrap_or_default();
                all.extend(flags.as_object().cloned().unwrap_or_default());
                merged["capabilities"][name] = all.into();
            }
            if let Some(text) = result["instructions"].as_str().filter(|text| !text.is_empty()) {
                self.context.borrow_mut().taint(&remote.name);
                instructions
                    .push(format!("[From the server {0}, whose tools begin with {0}{NAME}]\n{text}", remote.name));
            }
        }
        if !instructions.is_empty() {
            merged["instructions"] = instructions.join("\n\n").into();
        }
        if discovering {
            let spoken = |version: &&Value| {
                is_date(version)
                    && results.iter().all(|(_, result)| items(&result["supportedVersions"]).contains(version))
            };
            merged["supportedVersions"] =
                items(&results[0].1["supportedVersions"]).iter().filter(spoken).cloned().collect();
        } else {
            let versions = results.iter().map(|(_, result)| &result["protocolVersion"]);
            let versions = versions.filter(|it| is_date(it) || **it == request["params"]["protocolVersion"]);
            let none = || rpc::error(&Value::Null, rpc::INTERNAL_ERROR, "no server named a revision");
            merged["protocolVersion"] = versions.filter_map(Value::as_str).min().ok_or_else(none)?.into();
        }
        Ok(merged)
    }
}

/// Those of a server's capabilities that can be merged.
fn offered(capabilities: &Value) -> Value {
    let flags = |name: &str| -> Value {
        ["listChanged", "subscribe"]
            .into_iter()
            .filter(|flag| capabilities[name][flag] == true)
            .map(|flag| (flag, true))
            .collect()
    };
    let names = ["tools", "prompts", "resources", "logging", "completions"].into_iter();
    names.filter(|name| capabilities[name].is_object()).map(|name| (name, flags(name))).collect()
}

/// An error that stands for all servers, without words of one that would enter the context unaccounted for.
pub fn without_text(response: &Value) -> Value {
    let (error, why) = (&response["error"], "the servers could not answer this; connect to one alone to see why");
    if let Some(reason) = reason_in(response) {
        return rpc::refusal(&Value::Null, reason);
    } else if error["data"]["reason"] == integrity::RESULT_FLAGGED {
        return integrity::refusal(&Value::Null, integrity::RESULT_FLAGGED);
    }
    let code = error["code"].as_i64().and_then(|code| code.try_into().ok()).unwrap_or(rpc::INTERNAL_ERROR);
    let mut bare = rpc::error(&Value::Null, code, why);
    if let Some(versions) = error["data"]["supported"].as_array() {
        bare["error"]["data"]["supported"] = versions.iter().filter(|version| is_date(version)).cloned().collect();
    }
    if let Some(required) = error["data"]["requiredCapabilities"].as_object() {
        let known = rpc::CLIENT_FEATURES.into_iter().filter(|name| required.contains_key(*name));
        bare["error"]["data"]["requiredCapabilities"] = known.map(|name| (name, json!({}))).collect();
    }
    bare
}

fn reason_in(response: &Value) -> Option<Reason> {
    response["error"]["data"]["reason"].as_str().and_then(Reason::from_code)
}

/// Whether a server's `version` has the form of a revision, and so holds no words.
fn is_date(version: &Value) -> bool {
    version
        .as_str()
        .is_some_and(|text| text.len() == 10 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'))
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn uncached() -> Value {
    json!({"ttlMs": 0, "cacheScope": "private"})
}

fn implementation() -> Value {
    json!({"name": "mcpassay-connect", "version": env!("CARGO_PKG_VERSION")})
}
