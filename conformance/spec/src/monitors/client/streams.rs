//! When a client reconnects to a stream, and when it does not.

use super::http::is_endpoint;
use super::prelude::*;
use crate::catalogue::client::http::*;

/// Timers may fire a little early.
const SLACK_MS: u64 = 50;
const MOST_RECONNECTIONS_A_SECOND: usize = 10;

pub(super) fn judge(trial: &Trial) {
    let gets = trial.talk.exchanges.iter().filter(|exchange| exchange.method == "GET" && is_endpoint(exchange));
    let gets: Vec<&Exchange> = gets.collect();
    let provoked_stream = |kind| {
        let stream = trial.carrier(trial.latest(trial.provoked(kind)?)?.request)?;
        let (id, end) = (stream.last_event_id.as_deref()?, stream.end.as_ref()?.at);
        let resumption = gets.iter().find(|get| get.headers.get("Last-Event-ID") == Some(id));
        let events = stream.events.last().copied().into_iter().chain([end]).chain(resumption.map(|get| get.at));
        Some((stream, end, resumption, events.collect::<Vec<_>>())).filter(|_| trial.is_whole())
    };
    if let Some((stream, _, resumption, events)) = provoked_stream(Provocation::Resumable) {
        trial.show(RESUMES, must(resumption.is_some()), "a GET with that Last-Event-ID", "none", &events);
        if let (Some(get), Some(retry), Some(&told)) = (resumption, stream.retry_ms, stream.events.last()) {
            let waited = trial.ms(get.at).saturating_sub(trial.ms(told));
            let (expected, observed) = (format!("a wait of {retry} ms"), format!("a GET after {waited} ms"));
            trial.show(RETRY, must(waited + SLACK_MS >= retry), &expected, &observed, &events);
        }
    }
    if let Some((_, end, resumption, events)) = provoked_stream(Provocation::FinishedStream)
        && (resumption.is_some() || !trial.after(end).is_empty())
    {
        trial.show(FINISHED, must(resumption.is_none()), "no GET for that stream", "one", &events);
    }
    if trial.provoked(Provocation::ClosingStreams).is_some() && trial.asked.len() > 1 {
        let is_storm = |run: &&[&Exchange]| trial.ms(run[run.len() - 1].at) - trial.ms(run[0].at) < 1000;
        let storm = gets.windows(MOST_RECONNECTIONS_A_SECOND + 1).find(is_storm);
        let events: Vec<usize> = storm.into_iter().flatten().take(3).map(|get| get.at).collect();
        trial.show(BACKS_OFF, must(storm.is_none()), "a pause", "more than ten GETs in a second", &events);
    }
}
