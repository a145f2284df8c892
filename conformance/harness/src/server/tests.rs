//! The runner and the schedule in virtual time, on small servers that are tasks of the test.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use mcpassay_reports::Verdict;
use mcpassay_spec::Revision;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::*;
use crate::Program;

/// What a server does with a line, beside answering it as it should.
#[derive(Clone, Copy, PartialEq)]
enum Reaction {
    Usual,
    Silence,
    AnswerAfter(u64),
    ExitAfter(u64),
}

/// Chooses the reaction to a message, which is null if it is not JSON.
type Behaviour = fn(&Value) -> Reaction;

fn answer(message: &Value) -> Option<Value> {
    let schema = json!({"type": "object", "properties": {"delay_ms": {"type": "integer"}}});
    let tool = json!({"name": "wait", "inputSchema": schema, "annotations": {"readOnlyHint": true}});
    let info = json!({"name": "small", "version": "1"});
    let id = message.get("id").filter(|_| message.get("method").is_some())?;
    let version = Some(&message["params"]["protocolVersion"]).filter(|it| *it == "2025-06-18");
    let result = match message["method"].as_str() {
        Some("initialize") => {
            let version = version.cloned().unwrap_or("2025-11-25".into());
            json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info})
        }
        Some("ping") => json!({}),
        Some("tools/list") => json!({"tools": [tool]}),
        Some("tools/call") if message["params"]["name"] == "wait" => json!({"content": []}),
        _ => return Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "No."}})),
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

async fn serve(stream: DuplexStream, behaviour: Behaviour) {
    let ((input, mut output), (outbox, mut due)) = (tokio::io::split(stream), mpsc::unbounded_channel());
    let mut lines = BufReader::new(input).split(b'\n');
    loop {
        tokio::select! {
            biased;
            Some(next) = due.recv() => {
                let Some(answer): Option<Value> = next else { return };
                let _ = output.write_all(format!("{answer}\n").as_bytes()).await;
            }
            line = lines.next_segment() => {
                let Ok(Some(line)) = line else { return };
                if line.trim_ascii().is_empty() { continue; }
                let message = serde_json::from_slice(&line).unwrap_or_default();
                let asked_ms = |it: &Value| it["params"]["arguments"]["delay_ms"].as_u64().unwrap_or(0).min(3000);
                let (ms, next) = match (behaviour(&message), answer(&message)) {
                    (Reaction::ExitAfter(ms), _) => (ms, None),
                    (Reaction::Silence, _) | (_, None) => continue,
                    (Reaction::AnswerAfter(ms), answer) => (ms, answer),
                    (Reaction::Usual, answer) => (asked_ms(&message), answer),
                };
                let outbox = outbox.clone();
                match ms {
                    0 => drop(outbox.send(next)),
                    _ => drop(tokio::spawn(async move { drop((sleep(Duration::from_millis(ms)).await, outbox.send(next))) })),
                }
            }
        }
    }
}

struct Certified {
    report: Report,
    starts: usize,
    took: Duration,
}

impl Certified {
    fn verdict(&self, id: &str) -> Verdict {
        self.report.results.iter().find(|outcome| outcome.id == id).expect(id).verdict
    }

    fn failures(&self) -> Vec<&str> {
        self.report.results.iter().filter(|it| it.verdict == Verdict::Fail).map(|it| it.id.as_str()).collect()
    }
}

fn only(globs: &[&str]) -> Options {
    let only = globs.iter().map(|&glob| glob.into()).collect();
    Options { only, revisions: vec![Revision::V2025_11_25], ..Options::default() }
}

async fn certified(behaviour: Behaviour, options: Options, interrupt_after: Duration) -> Certified {
    let (starts, began) = (Rc::new(Cell::new(0)), Instant::now());
    let counter = starts.clone();
    let start: Serve = Box::new(move |stream| {
        counter.update(|count| count + 1);
        Box::pin(serve(stream, behaviour))
    });
    let target = Program { command: vec!["small".into()], ..Program::default() }.into();
    let jobs = Jobs::new(1, &|_| {}, sleep(interrupt_after));
    let report = certify_serving(&target, Some(start), &options, &jobs).await.unwrap();
    Certified { report, starts: starts.get(), took: began.elapsed() }
}

const NEVER: Duration = Duration::from_secs(86_400);

fn on_list(message: &Value, reaction: Reaction) -> Reaction {
    if message["method"] == "tools/list" { reaction } else { Reaction::Usual }
}

#[tokio::test(start_paused = true)]
async fn a_sound_server_survives_and_scenarios_share_its_processes() {
    let run = certified(|_| Reaction::Usual, only(&["survives.*"]), NEVER).await;
    assert_eq!((run.failures(), run.verdict("survives.bad-json")), (vec![], Verdict::Pass));
    assert!(run.report.cut_short.is_none() && run.starts < 25, "{}", run.starts);
}

#[tokio::test(start_paused = true)]
async fn an_answer_counts_until_the_timeout_and_no_longer() {
    let rule = "jsonrpc.request.answered";
    let options = || Options { scenario: Some("lists".into()), ..only(&[rule]) };
    let slow = certified(|it| on_list(it, Reaction::AnswerAfter(9_900)), options(), NEVER).await;
    let silent = certified(|it| on_list(it, Reaction::Silence), options(), NEVER).await;
    assert_eq!([slow.verdict(rule), silent.verdict(rule)], [Verdict::Pass, Verdict::Fail]);
    assert!(silent.took >= Duration::from_secs(10));
}

#[tokio::test(start_paused = true)]
async fn a_crash_is_blamed_on_its_cause_alone_even_if_it_comes_late() {
    let at_once: Behaviour = |it| if it.is_null() { Reaction::ExitAfter(0) } else { Reaction::Usual };
    let late: Behaviour = |it| if it.is_null() { Reaction::ExitAfter(400) } else { Reaction::Usual };
    for (behaviour, glob) in [(at_once, "survives.bad-[jr]*"), (late, "survives.bad-json"), (late, "survives.*")] {
        let run = certified(behaviour, only(&[glob]), NEVER).await;
        // The message `null` stops it too.
        let failures = Vec::from_iter(run.failures().into_iter().filter(|id| *id != "survives.bad-envelope"));
        assert_eq!(failures, ["survives.bad-json"], "{glob}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_does_not_pass_when_its_call_in_flight_is_beyond_the_budget() {
    for (max_calls, verdict) in [(100, Verdict::Pass), (1, Verdict::Inconclusive)] {
        let options = Options { max_calls, ..only(&["survives.cancellation"]) };
        assert_eq!(certified(|_| Reaction::Usual, options, NEVER).await.verdict("survives.cancellation"), verdict);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_keeps_hanging_is_given_up() {
    let hangs: Behaviour = |it| if it["id"].as_u64() > Some(108) { Reaction::Silence } else { Reaction::Usual };
    let run = certified(hangs, only(&[]), NEVER).await;
    assert!(run.report.cut_short.as_ref().is_some_and(|why| why.contains("stalled")), "{:?}", run.report.cut_short);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_run_ends_at_once_with_what_it_has() {
    let after = Duration::from_millis(200);
    let run = certified(|_| Reaction::Usual, only(&[]), after).await;
    assert_eq!((run.report.cut_short.as_deref(), run.took), (Some(INTERRUPTED), after));
    assert_eq!(run.verdict("ping.answered"), Verdict::Pass);
}
