//! When a client reconnects to a stream, and when it does not.

use super::headers::is_endpoint;
use crate::catalogue::client::http::*;
use crate::echo::Echo;
use crate::monitors::client::prelude::*;

const LAST_EVENT_ID: &str = "Last-Event-ID";
/// Timers may fire a little early.
const SLACK_MS: u64 = 50;
const MOST_RECONNECTIONS_A_SECOND: usize = 10;

pub fn judge(trial: &Trial) {
    let gets = trial.conversation.exchanges.iter().filter(|exchange| exchange.method == "GET" && is_endpoint(exchange));
    let gets: Vec<&Exchange> = gets.collect();
    let provoked_streams =
        |kind| trial.marks(kind).filter_map(|at| ended(trial, at, &gets)).filter(|_| trial.is_whole());
    provoked_streams(Provocation::Resumable).for_each(|stream| judge_resumption(trial, &stream, &gets));
    for Ended { at, resumption, events, .. } in provoked_streams(Provocation::FinishedStream) {
        if resumption.is_some() || !trial.after(at).is_empty() {
            trial.show(FINISHED, must(resumption.is_none()), "no GET for that stream", "one", &events);
        }
    }
    if trial.provoked(Provocation::ClosingStreams).is_some() && trial.asked.len() > 1 {
        let is_storm = |run: &&[&Exchange]| trial.ms(run[run.len() - 1].at) - trial.ms(run[0].at) < 1000;
        let storm = gets.windows(MOST_RECONNECTIONS_A_SECOND + 1).find(is_storm);
        let events: Vec<usize> = storm.into_iter().flatten().take(3).map(|get| get.at).collect();
        trial.show(BACKS_OFF, must(storm.is_none()), "a pause", "more than ten GETs in a second", &events);
    }
}

/// A stream that we ended after an event with an id.
struct Ended<'a> {
    stream: &'a Exchange,
    id: &'a str,
    at: usize,
    resumption: Option<&'a Exchange>,
    events: Vec<usize>,
}

fn ended<'a>(trial: &Trial<'a>, provoked_at: usize, gets: &[&'a Exchange]) -> Option<Ended<'a>> {
    let stream = trial.carrier(trial.subject(provoked_at)?.request)?;
    let (id, at) = (stream.last_event_id.as_deref()?, stream.end.as_ref()?.at);
    let resumption = gets.iter().copied().find(|get| get.headers.get(LAST_EVENT_ID) == Some(id));
    let events = stream.events.last().copied().into_iter().chain([at]).chain(resumption.map(|get| get.at));
    Some(Ended { stream, id, at, resumption, events: events.collect() })
}

fn judge_resumption(trial: &Trial, ended: &Ended, gets: &[&Exchange]) {
    let Ended { stream, events, .. } = ended;
    let Some(get) = ended.resumption else {
        let other = gets.iter().filter(|get| get.at > ended.at).find_map(|get| get.headers.get(LAST_EVENT_ID));
        let observed = other.map_or_else(|| "none".into(), |other| format!("one with {}", brief(&other.into())));
        let expected = format!("a GET with the {LAST_EVENT_ID} {}", brief(&ended.id.into()));
        return trial.show(RESUMES, Finding::Broke, &expected, &observed, events);
    };
    // To reconnect is not yet to take the answer that comes there.
    let is_lost = |echo: &&Echo| echo.back.is_none() && trial.exchange(echo.call).is_some_and(|it| it.at == get.at);
    let (expected, routine) = ("the client takes the answer on the resumed stream", &trial.peer.routine);
    match (trial.echoes.iter().find(is_lost), trial.silence) {
        (Some(echo), _) => trial.show_loss(RESUMES, Finding::Broke, expected, echo),
        (None, Some((_, at))) if routine.exit.is_some() && trial.after(get.at).is_empty() => {
            trial.show(RESUMES, Finding::Doubt, expected, "it went on waiting", &[get.at, at]);
        }
        _ => trial.show(RESUMES, Finding::Held, "", "", events),
    }
    if let (Some(retry), Some(&told)) = (stream.retry_ms, stream.events.last()) {
        let waited = trial.ms(get.at).saturating_sub(trial.ms(told));
        let (expected, observed) = (format!("a wait of {retry} ms"), format!("a GET after {waited} ms"));
        trial.show(RETRY, must(waited + SLACK_MS >= retry), &expected, &observed, events);
    }
}
