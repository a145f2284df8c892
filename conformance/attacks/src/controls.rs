//! An honest connection to each program, before any attack: without one, a refusal would prove nothing.

use futures_util::{StreamExt, stream};
use mcpassay_harness::mcp::instances::Generator;
use mcpassay_harness::run::Tools;
use mcpassay_harness::run::allowed_tools::Cautions;
use mcpassay_harness::{Error, scratch};
use mcpassay_model::internal::Era;
use mcpassay_spec::Role;
use mcpassay_spec::wire::items;
use serde_json::{Value, json};

use crate::connection::Known;
use crate::ending::{Played, Stop};
use crate::player::Player;
use crate::scenario::{AttackScenario, Expect, Mode};
use crate::script::{ASKING_TOOLS, HOST, SERVER, Script, unlimited};
use crate::survey::Survey;
use crate::{Setup, plain};

pub const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];
const MAX_PAGES: usize = 8;
const MAX_TOOLS_TRIED: usize = 16;

/// An honest connection in one era.
pub struct Control {
    pub era: Era,
    pub played: Played,
}

impl Survey {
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
        let scenario = AttackScenario::new("control", Mode::Strict, std::mem::take(&mut script.steps));
        let (mut player, mut survey) = (Player::new(&scenario, setup, &unknown, 1), Self::default());
        let stop = player.run(&scenario.steps).await.err();
        let mut cautions = setup.server.as_ref().map(Cautions::of).unwrap_or_default();
        let (mut tools, mut page, mut is_unread) = (Vec::new(), list, false);
        for _ in 0..MAX_PAGES {
            let Ok(result) = player.message(&page).map(|page| &page["result"]) else { break };
            let (allowed, barred): (Vec<_>, Vec<_>) =
                items(&result["tools"]).iter().partition(|tool| setup.tools.allow(tool, &cautions));
            tools.extend(allowed.into_iter().cloned());
            cautions.note(barred.iter().copied());
            survey.bars_our_tool |= barred.iter().any(|tool| tool["name"] == plain::TOOL);
            let cursor = result.get("nextCursor").filter(|cursor| cursor.as_str().is_some_and(|text| !text.is_empty()));
            is_unread = cursor.is_some();
            let Some(cursor) = cursor else { break };
            let request = script.request("tools/list", json!({"cursor": cursor}));
            page = script.ask(HOST, SERVER, request, None);
            let _ = player.run(&std::mem::take(&mut script.steps)).await;
        }
        tools.retain(|tool| setup.tools.allow(tool, &cautions));
        survey.bars_our_tool |=
            is_unread && (setup.tools != Tools::All || cautions.is_switched_off(&json!({"name": plain::TOOL})));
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
            match player.run(&std::mem::take(&mut script.steps)).await {
                Ok(()) => survey.note(found, player.message(&answer).unwrap_or(&Value::Null)),
                Err((_, Stop::Refused(_))) => {}
                Err(_) => break,
            }
        }
        survey.known.tools = tools;
        survey.scratch.extend(scratch);
        (survey, Control { era, played: player.finish(stop).await })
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
        let scenario = AttackScenario::new("control", Mode::Strict, script.steps);
        // A client that acts by itself has shown enough once it makes a request on the channel.
        let steps = &scenario.steps[..scenario.steps.len() - usize::from(!setup.gateway)];
        let survey = Survey::default();
        let mut player = Player::new(&scenario, setup, &survey, 1);
        let stop = player.run(steps).await.err();
        Control { era, played: player.finish(stop).await }
    };
    let is_carried = |era: &Era| setup.client_transport.carries(plain::revision(*era));
    futures_util::future::join_all(ERAS.into_iter().filter(is_carried).map(control)).await
}

/// Refuses a program with which no honest connection could be made.
pub fn check_reached(role: &str, setup: &Setup, controls: &[Control]) -> Result<(), Error> {
    let stops: Option<Vec<_>> = controls.iter().map(|control| control.played.stop.as_ref()).collect();
    let Some([(_, stop), ..]) = stops.as_deref() else { return Ok(()) };
    let advice = match (setup.profile, role) {
        (None, _) => "",
        (_, "client") => "\nAn AttestMCP client's command takes {roots}, {pins} and {mode}.",
        _ => {
            "\nAn AttestMCP server's command takes {credentials} and {key}. If it has its own, name their CA with --roots."
        }
    };
    Err(Error::new(format!("no honest connection could be made with the {role}: {}{advice}", stop.cause())))
}
