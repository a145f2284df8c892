//! Applies the lock file and the screen: what the host may see of a server, and what it may send to its tools.

use mcpassay_attest::json::exact::{self, Loss};
use mcpassay_tools::lock::{Pinned, Standing};
use mcpassay_tools::{Definition, Kind, Screen, diff};
use serde_json::{Value, json};

use super::integrity::{CHANGED, FLAGGED, Judgement, NOT_PINNED, RESULT_FLAGGED, refusal};
use super::remote::Remote;
use super::state::Proxy;
use crate::rpc;

const TOO_DEEP: &str = "It is nested too deep to be checked";

/// A value as the lock and the screen read it, unless a part of it lies too deep for them.
fn plain(value: &Value) -> Option<Value> {
    let mut plain = value.clone();
    (exact::to_plain(&mut plain) < Loss::Folded).then_some(plain)
}

impl Proxy {
    pub fn judge(&self, remote: &Remote, screen: &Screen, kind: Kind, value: &Value) -> Judgement {
        let integrity = &self.options.integrity;
        if !integrity.is_on() {
            return Judgement::Unopposed;
        }
        let Some(value) = &plain(value) else { return Judgement::Withheld(FLAGGED, TOO_DEEP.into()) };
        let place = self.options.servers.iter().position(|server| server.name == remote.name);
        let (definition, none) = (Definition::new(kind, value.clone()), Pinned::covering(Kind::ALL.iter().copied()));
        let pinned = integrity.lock.as_ref().map(|(all, _)| place.and_then(|place| all.get(place)).unwrap_or(&none));
        let standing = match pinned.map(|pinned| pinned.standing(&definition)) {
            // Nobody has reviewed a kind that the lock's saved list lacked.
            Some(Standing::Uncovered) if kind.is_pinned() => Standing::Added,
            standing => standing.unwrap_or(Standing::Uncovered),
        };
        let excused = integrity.approvals && standing == Standing::Same { approved: true };
        let findings = if integrity.screen && !excused { screen.definition(&definition) } else { Vec::new() };
        let flagged =
            findings.iter().find(|finding| finding.fails).map(|finding| format!("It looks poisoned: {finding}"));
        let with_flag =
            |evidence: String| flagged.iter().fold(evidence, |evidence, flag| format!("{evidence}. {flag}"));
        match standing {
            Standing::Changed(old) => Judgement::Withheld(CHANGED, with_flag(diff(old, value).join("; "))),
            Standing::Added => Judgement::Withheld(NOT_PINNED, with_flag("It is not in the lock".into())),
            _ if flagged.is_some() => Judgement::Withheld(FLAGGED, flagged.unwrap_or_default()),
            Standing::Same { .. } => Judgement::Pinned,
            Standing::Uncovered => Judgement::Unopposed,
        }
    }

    /// Takes out of a response all that the host may not see, but for tools, which the user can approve.
    pub fn screen_response(&self, remote: &Remote, method: &str, response: &mut Value) {
        let integrity = &self.options.integrity;
        if !integrity.is_on() {
            return;
        }
        let screen = remote.tools.screen();
        let is_definition =
            method.ends_with("/list") && method != "tasks/list" || matches!(method, rpc::INITIALIZE | rpc::DISCOVER);
        let mut rest = None;
        if let Some(result) = response.get_mut("result").and_then(Value::as_object_mut).filter(|_| is_definition) {
            let admits = |kind, value: &Value| match self.judge(remote, &screen, kind, value) {
                Judgement::Withheld(reason, _) => {
                    remote.note(&format!("{kind} withheld from the host ({reason}); `tools check` shows why"));
                    false
                }
                _ => true,
            };
            for kind in Kind::ALL.iter().copied().filter(|kind| *kind != Kind::Tool) {
                match result.get_mut(kind.member()) {
                    Some(Value::Array(items)) if kind.is_listed() => items.retain(|item| admits(kind, item)),
                    Some(value) if value.is_null() || admits(kind, value) => {}
                    Some(value) if kind == Kind::ServerInfo => *value = json!({"name": remote.name, "version": "0"}),
                    _ => drop(result.remove(kind.member())),
                }
            }
            let is_judged = |key: &str, value: &Value| match Kind::ALL.iter().copied().find(|kind| kind.member() == key)
            {
                Some(Kind::Tool) => method == "tools/list" && value.is_array(),
                kind => kind.is_some(),
            };
            let others = result.iter().filter(|(key, value)| !is_judged(key, value));
            rest = Some(others.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>());
        }
        let answer = rest.as_ref().or(response.get("result")).or(response.get("error")).filter(|_| integrity.screen);
        let objection = answer.and_then(|answer| match plain(answer) {
            Some(answer) => Some(screen.answer(&answer, &Value::Null).iter().find(|finding| finding.fails)?.rule.id),
            None => Some(TOO_DEEP),
        });
        if let Some(objection) = objection {
            // An answer may hold a credential, so the log gets no text of it.
            remote.note(&format!("an answer to {method} was withheld: {objection} (result-flagged)"));
            *response = refusal(&response["id"], RESULT_FLAGGED);
        }
    }

    /// Holds the arguments of a call to the schema that was pinned or approved. The error is a response.
    pub fn check_arguments(&self, remote: &Remote, request: &Value) -> Result<(), Value> {
        let Some((_, misfit)) = &self.options.integrity.lock else { return Ok(()) };
        let (params, nothing) = (&request["params"], json!({}));
        let schema = remote.tools.schema(&params["name"]).filter(|schema| !schema.is_null());
        let arguments = params.get("arguments").filter(|arguments| !arguments.is_null()).unwrap_or(&nothing);
        let why = match schema.map_or(Some(None), |schema| misfit(&plain(&schema)?, &plain(arguments)?)) {
            Some(None) => return Ok(()),
            Some(Some(why)) => format!("the arguments do not fit the pinned schema: {why}"),
            None => "the arguments cannot be checked: the pinned schema is invalid, remote, too costly or of an unknown dialect".into(),
        };
        let mut response = rpc::error(&request["id"], rpc::INVALID_PARAMS, &format!("mcpassay: {why}"));
        response["error"]["data"] = json!({"reason": "arguments-invalid"});
        Err(response)
    }
}
