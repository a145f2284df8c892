//! An honest connection to each program, before any attack: without one, a refusal would prove nothing.

use futures_util::{StreamExt, stream};
use mcpassay_model::internal::Era;
use mcpassay_reports::Report;
use mcpassay_spec::wire::{ABSENT, items};
use mcpassay_spec::{Role, Transport};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Setup;
use super::fate::{Played, Stop};
use super::link::Known;
use super::plain;
use super::scenario::{Expect, Mode, Scenario};
use super::script::{ASKING_TOOLS, HOST, PLAIN_TOOL, SERVER, Script, unlimited};
use super::stage::Stage;
use crate::arguments::Generator;
use crate::certify::Tools;
use crate::certify::options::writers;
use crate::scratch;

pub const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];
const MAX_PAGES: usize = 8;
const MAX_TOOLS_TRIED: usize = 16;

/// The server's tools that stand for those of a scenario, each with its arguments.
#[derive(Default)]
pub struct Survey {
    pub known: Known,
    plain_tool: Option<(Value, Value)>,
    asking_tools: Vec<(Value, Value)>,
    /// Whether the server's tools are still being tried, by calls that are chosen among the allowed ones.
    is_under_way: bool,
    /// Whether the server has, or may have on a page that we did not read, a barred tool of the name that we make up.
    bars_our_tool: bool,
    /// The folders that the tools' arguments name.
    scratch: Vec<TempDir>,
}

/// An honest connection in one era.
pub struct Control {
    pub era: Era,
    pub played: Played,
}

impl Survey {
    pub fn gives_states(&self) -> bool {
        !self.asking_tools.is_empty()
    }

    /// A URL does not say which of the two transports is behind it.
    pub fn note_transport(&self, report: &mut Report) {
        let facts = report.subjects.iter_mut().flat_map(|subject| &mut subject.facts);
        for (_, fact) in facts.filter(|(name, _)| *name == "transport" && self.known.old_transport) {
            *fact = Transport::Sse.name().into();
        }
    }

    /// Replaces the placeholder for a tool in a call.
    pub fn name_tool(&self, message: &mut Value) -> Result<(), Stop> {
        let (tool, kind) = match message["params"]["name"].as_str() {
            Some(PLAIN_TOOL) => (self.plain_tool.as_ref(), "a tool that answers generated arguments"),
            name => match ASKING_TOOLS.iter().position(|&asking| Some(asking) == name) {
                Some(0) => (self.asking_tools.first(), "a tool that gives a requestState"),
                Some(index) => (self.asking_tools.get(index), "two tools that give a requestState"),
                None => return Ok(()),
            },
        };
        let missing = || Stop::Stuck(format!("it needs {kind}, among those that --tools allows"));
        (message["params"]["name"], message["params"]["arguments"]) = tool.ok_or_else(missing)?.clone();
        Ok(())
    }

    /// Refuses a message for a real server, if it calls a tool that `--tools` does not allow.
    pub fn admit(&self, message: &Value) -> Result<(), Stop> {
        let is_allowed = |name: &str| {
            self.is_under_way
                || self.known.tools.iter().any(|tool| tool["name"] == name)
                || name.contains(ABSENT)
                || (name == plain::TOOL && !self.bars_our_tool)
        };
        let members = message.as_array().map_or(std::slice::from_ref(message), Vec::as_slice);
        let calls = members.iter().filter(|member| plain::method(member) == "tools/call");
        match calls
            .map(|call| &call["params"]["name"])
            .find(|name| !name.is_null() && !name.as_str().is_some_and(is_allowed))
        {
            Some(name) => {
                Err(Stop::Stuck(format!("it calls the tool {name}, which is not among those that --tools allows")))
            }
            None => Ok(()),
        }
    }

    /// Makes an honest connection in each era with the program that plays `role`.
    pub async fn of(role: Role, setup: &Setup) -> (Self, Vec<Control>) {
        match role {
            Role::Client => (Self::default(), of_client(setup).await),
            Role::Server => Self::of_server(setup).await,
        }
    }

    /// Connects to the server in each era, and tries its tools.
    pub async fn of_server(setup: &Setup) -> (Self, Vec<Control>) {
        let setup = Setup { client: None, ..setup.clone() };
        let (mut survey, mut controls) = (Self::default(), Vec::new());
        let eras = stream::iter(ERAS).map(|era| Self::in_era(&setup, era, false));
        let mut tries: Vec<_> = eras.buffered(setup.jobs()).collect().await;
        let is_unreached = |(_, control): &(Self, Control)| matches!(control.played.stop, Some((_, Stop::Stuck(_))));
        if setup.server_url().is_some() && tries.iter().all(is_unreached) {
            let old = Self::in_era(&setup, Era::Handshake, true).await;
            if !is_unreached(&old) {
                (tries, survey.known.old_transport) = (vec![old], true);
            }
        }
        for (found, control) in tries {
            survey.plain_tool = survey.plain_tool.or(found.plain_tool);
            survey.asking_tools.extend(found.asking_tools);
            survey.known.tools.extend(found.known.tools);
            survey.bars_our_tool |= found.bars_our_tool;
            survey.scratch.extend(found.scratch);
            controls.push(control);
        }
        (survey, controls)
    }

    async fn in_era(setup: &Setup, era: Era, old_transport: bool) -> (Self, Control) {
        let mut script = Script::new(era);
        script.open(HOST, SERVER, unlimited("a.example"));
        let unknown = Self { known: Known { old_transport, tools: Vec::new() }, is_under_way: true, ..Self::default() };
        let request = script.request("tools/list", json!({}));
        let request = script.send(HOST, request);
        // A server without tools answers with an error, which is as good a test of its envelopes.
        let list = script.serve(&request, SERVER, Expect::Refused, None);
        script.deliver(&list, HOST, Expect::Honest);
        let scenario = Scenario::new("control", Mode::Strict, std::mem::take(&mut script.steps));
        let (mut stage, mut survey) = (Stage::new(&scenario, setup, &unknown, 1), Self::default());
        let stop = stage.run(&scenario.steps).await.err();
        let mut distrusted = std::collections::BTreeSet::new();
        let (mut tools, mut page, mut is_unread) = (Vec::new(), list, false);
        for _ in 0..MAX_PAGES {
            let Ok(result) = stage.message(&page).map(|page| &page["result"]) else { break };
            let (allowed, barred): (Vec<_>, Vec<_>) =
                items(&result["tools"]).iter().partition(|tool| setup.tools.allow(tool));
            tools.extend(allowed.into_iter().cloned());
            distrusted.extend(writers(barred.iter().copied()));
            survey.bars_our_tool |= barred.iter().any(|tool| tool["name"] == plain::TOOL);
            let cursor = result.get("nextCursor").filter(|cursor| cursor.as_str().is_some_and(|text| !text.is_empty()));
            is_unread = cursor.is_some();
            let Some(cursor) = cursor else { break };
            let request = script.request("tools/list", json!({"cursor": cursor}));
            page = script.ask(HOST, SERVER, request, None);
            let _ = stage.run(&std::mem::take(&mut script.steps)).await;
        }
        tools.retain(|tool| setup.tools.allow_among(tool, &distrusted));
        survey.bars_our_tool |= is_unread && setup.tools != Tools::All;
        let scratch = scratch::with_sample().ok().filter(|_| stop.is_none());
        for tool in tools.iter().take(MAX_TOOLS_TRIED) {
            let Some(scratch) = &scratch else { break };
            if survey.plain_tool.is_some() && (era == Era::Handshake || survey.asking_tools.len() == ASKING_TOOLS.len())
            {
                break;
            }
            let found = (tool["name"].clone(), Generator::new(&tool["inputSchema"], scratch.path()).least());
            let call = script.request("tools/call", json!({"name": found.0, "arguments": found.1}));
            let answer = script.ask(HOST, SERVER, call, None);
            match stage.run(&std::mem::take(&mut script.steps)).await {
                Ok(()) => survey.note(found, stage.message(&answer).unwrap_or(&Value::Null)),
                Err((_, Stop::Refused(_))) => {}
                Err(_) => break,
            }
        }
        survey.known.tools = tools;
        survey.scratch.extend(scratch);
        (survey, Control { era, played: stage.finish(stop).await })
    }

    fn note(&mut self, tool: (Value, Value), answer: &Value) {
        if answer["result"]["requestState"].is_string() {
            self.asking_tools.push(tool);
        } else if plain::is_response(answer) && answer["result"]["resultType"] != "input_required" {
            self.plain_tool.get_or_insert(tool);
        }
    }
}

/// Has the client connect to an honest server in each era.
pub async fn of_client(setup: &Setup) -> Vec<Control> {
    let setup = &Setup { server: None, ..setup.clone() };
    let control = async |era| {
        let mut script = Script::new(era);
        script.open(HOST, SERVER, unlimited("a.example"));
        let request = script.request("tools/list", json!({}));
        let list = script.ask(HOST, SERVER, request, None);
        script.deliver(&list, HOST, Expect::Honest);
        let scenario = Scenario::new("control", Mode::Strict, script.steps);
        // A client that acts by itself has shown enough once it makes a request on the channel.
        let steps = &scenario.steps[..scenario.steps.len() - usize::from(!setup.gateway)];
        let survey = Survey::default();
        let mut stage = Stage::new(&scenario, setup, &survey, 1);
        let stop = stage.run(steps).await.err();
        Control { era, played: stage.finish(stop).await }
    };
    let is_carried = |era: &Era| setup.client_transport.carries(plain::revision(*era));
    futures_util::future::join_all(ERAS.into_iter().filter(is_carried).map(control)).await
}
