//! Judges when a client reconnects to an event stream, and when it does not.

use super::headers::is_endpoint;
use crate::catalogue::client::http::*;
use crate::echo::Echo;
use crate::monitors::client::prelude::*;

const LAST_EVENT_ID: &str = "Last-Event-ID";
/// Timers may fire a little early.
const SLACK_MS: u64 = 50;
const MOST_RECONNECTIONS_A_SECOND: usize = 10;

/// `client.stream.finished`: A stream that has delivered its response is not resumed.
/// `client.stream.backs-off`: The client does not reopen a stream that keeps closing more than ten times a second.
pub fn judge(traffic: &ClientTraffic) {
    let gets = traffic.exchanges().iter().filter(|exchange| exchange.method == "GET" && is_endpoint(exchange));
    let gets: Vec<&Exchange> = gets.collect();
    let provoked_streams =
        |kind| traffic.marks(kind).filter_map(|at| ended(traffic, at, &gets)).filter(|_| traffic.ran_to_end());
    provoked_streams(Provocation::Resumable).for_each(|stream| judge_resumption(traffic, &stream, &gets));
    for Ended { at, resumption, events, .. } in provoked_streams(Provocation::FinishedStream) {
        if resumption.is_some() || !traffic.after(at).is_empty() {
            traffic.show(FINISHED, must(resumption.is_none()), "no GET for that stream", "one", &events);
        }
    }
    if traffic.provoked(Provocation::ClosingStreams).is_some() && traffic.asked.len() > 1 {
        let is_burst = |run: &&[&Exchange]| traffic.ms(run[run.len() - 1].at) - traffic.ms(run[0].at) < 1000;
        let burst = gets.windows(MOST_RECONNECTIONS_A_SECOND + 1).find(is_burst);
        let events: Vec<usize> = burst.into_iter().flatten().take(3).map(|get| get.at).collect();
        traffic.show(BACKS_OFF, must(burst.is_none()), "a pause", "more than ten GETs in a second", &events);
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

fn ended<'a>(traffic: &ClientTraffic<'a>, provoked_at: usize, gets: &[&'a Exchange]) -> Option<Ended<'a>> {
    let stream = traffic.carrier(traffic.subject(provoked_at)?.request)?;
    let (id, at) = (stream.last_event_id.as_deref()?, stream.end.as_ref()?.at);
    let resumption = gets.iter().copied().find(|get| get.headers.get(LAST_EVENT_ID) == Some(id));
    let events = stream.events.last().copied().into_iter().chain([at]).chain(resumption.map(|get| get.at));
    Some(Ended { stream, id, at, resumption, events: events.collect() })
}

/// `client.stream.resumed`: A stream that closes after an event id, with its response still to come, is resumed from
/// that id.
/// `client.stream.retry`: The client waits for the time in `retry` before it reconnects.
fn judge_resumption(traffic: &ClientTraffic, ended: &Ended, gets: &[&Exchange]) {
    let Ended { stream, events, .. } = ended;
    let Some(get) = ended.resumption else {
        let other = gets.iter().filter(|get| get.at > ended.at).find_map(|get| get.headers.get(LAST_EVENT_ID));
        let observed = other.map_or_else(|| "none".into(), |other| format!("one with {}", brief(&other.into())));
        let expected = format!("a GET with the {LAST_EVENT_ID} {}", brief(&ended.id.into()));
        return traffic.show(RESUMES, Finding::Broke, &expected, &observed, events);
    };
    // To reconnect is not yet to take the answer that comes there.
    let is_lost = |echo: &&Echo| echo.back.is_none() && traffic.exchange(echo.call).is_some_and(|it| it.at == get.at);
    let (expected, routine) = ("the client takes the answer on the resumed stream", &traffic.peer.routine);
    match (traffic.echoes.iter().find(is_lost), traffic.silence) {
        (Some(echo), _) => traffic.show_loss(RESUMES, Finding::Broke, expected, echo),
        (None, Some((_, at))) if routine.exit.is_some() && traffic.after(get.at).is_empty() => {
            traffic.show(RESUMES, Finding::Doubt, expected, "it went on waiting", &[get.at, at]);
        }
        _ => traffic.show(RESUMES, Finding::Held, "", "", events),
    }
    if let (Some(retry), Some(&told)) = (stream.retry_ms, stream.events.last()) {
        let waited = traffic.ms(get.at).saturating_sub(traffic.ms(told));
        let (expected, observed) = (format!("a wait of {retry} ms"), format!("a GET after {waited} ms"));
        traffic.show(RETRY, must(waited + SLACK_MS >= retry), &expected, &observed, events);
    }
}
