//! Waits as a rate limit asks, and sends a request again after a gateway's error, within a bound for the whole run.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use mcpassay_spec::conversation::Excuse;
use mcpassay_spec::transcript::Headers;
use tokio::time::Instant;

/// The longest single wait for a rate limit, and all of them together, in timeouts.
const LONGEST: u32 = 3;
const IN_ALL: u32 = 6;
/// How often one request is sent again. A server that says when to come back is believed more often.
const RETRIES: u32 = 4;
const INVITED_RETRIES: u32 = 10;
/// The first wait where none is named. Each is three times the last.
const FIRST_WAIT: Duration = Duration::from_millis(50);
/// Once this many requests have failed on every try, the error is no hiccup.
const MAX_LOST: usize = 8;

pub struct Backoff {
    timeout: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Until when no request is sent.
    closed_until: Option<Instant>,
    waited: Duration,
    /// How many requests were sent again, by the status that they got.
    retried: BTreeMap<u16, usize>,
    lost: usize,
    /// The limit that we could not wait for.
    exceeded: Option<String>,
}

/// A number of seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    value.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}

impl Backoff {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// When a request may be sent, if that is not now.
    pub fn closed_until(&self) -> Option<Instant> {
        self.state().closed_until.filter(|until| *until > Instant::now())
    }

    /// When to send again a request that has got this head, after so many `retries`. `None` lets the response stand.
    pub fn retry_at(&self, status: u16, headers: &Headers, retries: u32) -> Option<Instant> {
        let excuse = Excuse::of_head(status, headers).filter(|it| matches!(it, Excuse::RateLimit | Excuse::Gateway))?;
        let asked = headers.get("Retry-After").and_then(retry_after).filter(|_| excuse == Excuse::RateLimit);
        let (mut state, now) = (self.state(), Instant::now());
        if retries >= asked.map_or(RETRIES, |_| INVITED_RETRIES) || state.lost >= MAX_LOST {
            state.lost += 1;
            return None;
        }
        let wait = asked.map_or(FIRST_WAIT * 3u32.pow(retries), |asked| asked.max(FIRST_WAIT));
        if excuse == Excuse::RateLimit {
            // Requests that wait side by side spend the time once.
            let closed_for = state.closed_until.map_or(Duration::ZERO, |until| until.saturating_duration_since(now));
            let longer = wait.saturating_sub(closed_for);
            if wait > LONGEST * self.timeout || state.waited + longer > IN_ALL * self.timeout {
                let (wait, waited) = (wait.as_secs_f64().ceil(), state.waited.as_secs());
                state.exceeded.get_or_insert(format!(
                    "the server has a rate limit (status {status}, Retry-After {wait} s), and we stopped after waiting \
                     {waited} s in all. Lift the limit for this run, or raise --timeout to wait longer"
                ));
                return None;
            }
            (state.waited, state.closed_until) = (state.waited + longer, Some(now + closed_for + longer));
        }
        *state.retried.entry(status).or_default() += usize::from(retries == 0);
        Some(now + wait)
    }

    /// The rate limit that asked for more waiting than we allow.
    pub fn exceeded(&self) -> Option<String> {
        self.state().exceeded.clone()
    }

    /// What was done, in sentences for a report.
    pub fn notes(&self) -> Vec<String> {
        let state = self.state();
        let retried = state.retried.iter().map(|(status, count)| {
            format!("requests that got the status {status} were tried again, and not held against the server: {count}")
        });
        let waited = format!("we waited {} s for the server's rate limit", state.waited.as_secs_f64().ceil());
        retried.chain((!state.waited.is_zero()).then_some(waited)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asking(value: &str) -> Headers {
        Headers(vec![("Retry-After".into(), value.into())])
    }

    #[test]
    fn a_wait_is_honoured_up_to_the_bound_and_then_named() {
        let backoff = Backoff::new(Duration::from_secs(10));
        let soon = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(20));
        for value in ["20", &soon, "20"] {
            assert!(backoff.retry_at(429, &asking(value), 0).unwrap() > Instant::now() + Duration::from_secs(15));
        }
        assert!(backoff.closed_until().is_some() && backoff.exceeded().is_none());
        for value in ["31", "1e18"] {
            assert_eq!(backoff.retry_at(503, &asking(value), 0), None);
        }
        assert!(backoff.exceeded().unwrap().contains("Retry-After 31 s"));
    }

    #[test]
    fn only_a_gateway_or_a_limit_earns_another_try_and_not_for_ever() {
        let backoff = Backoff::new(Duration::from_secs(10));
        let again = |status, retries| backoff.retry_at(status, &Headers::default(), retries).is_some();
        assert_eq!(
            [200, 401, 500, 502, 504, 429].map(|status| again(status, 0)),
            [false, false, false, true, true, true]
        );
        assert!(!again(502, RETRIES));
    }
}
