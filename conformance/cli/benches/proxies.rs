//! The round trip of a 1 KiB tool call, with and without both proxies. `docs/performance.md` explains it.

#[allow(dead_code, reason = "it is shared with the tests")]
#[path = "../tests/proxies/support.rs"]
mod support;

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::*;

const TIME: Duration = Duration::from_secs(30);
const CALLS_A_ROUND: usize = 50;

struct Row {
    name: String,
    host: Host,
    listener: Option<Running>,
    /// Microseconds.
    samples: Vec<f64>,
}

impl Row {
    fn round(&mut self, payload: &str) {
        for _ in 0..CALLS_A_ROUND {
            let start = Instant::now();
            let response = self.host.request("tools/call", json!({"name": "echo", "arguments": {"text": payload}}));
            self.samples.push(start.elapsed().as_secs_f64() * 1e6);
            assert_eq!(text(&response), payload);
        }
    }

    fn cpu(&self) -> Option<f64> {
        self.listener.iter().chain([&self.host.process]).map(|running| cpu(&running.0.id().to_string())).sum()
    }
}

/// The microseconds that a process and its descendants have run, where Linux tells.
fn cpu(process: &str) -> Option<f64> {
    let mut total = 0.0;
    for thread in fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten() {
        let read = |name| fs::read_to_string(thread.path().join(name)).ok();
        total += read("schedstat")?.split(' ').next()?.parse::<f64>().ok()? / 1e3;
        total += read("children")?.split_whitespace().map(cpu).sum::<Option<f64>>()?;
    }
    Some(total)
}

fn main() {
    let worlds = PROFILES.map(World::new);
    let row = |name, host: Host, listener| Row { name, host: host.opened(), listener, samples: Vec::new() };
    let mut rows = vec![row("No proxies".to_owned(), Host::start(worlds[0].command(REFERENCE), Era::Handshake), None)];
    for (profile, world) in PROFILES.iter().zip(&worlds) {
        let host = world.host(Era::Handshake, &format!("-- {}", serve("all", REFERENCE)));
        rows.push(row(format!("`{profile}`, stdio between them"), host, None));
        let (listener, url) = world.serve_http(&format!("-- {REFERENCE}"));
        let host = world.host(Era::Handshake, &format!("--url {url}"));
        rows.push(row(format!("`{profile}`, HTTP between them"), host, Some(listener)));
    }
    let before: Vec<_> = rows.iter().map(Row::cpu).collect();
    let (payload, end) = ("x".repeat(1024), Instant::now() + TIME);
    // The rows take turns, so that all meet the same load.
    while Instant::now() < end {
        rows.iter_mut().for_each(|row| row.round(&payload));
    }
    let calls = rows[0].samples.len();
    println!(
        "{calls} calls in each row\n\n| Proxies | Round trip, µs, P50 / P95 / P99 | CPU a call, µs |\n|---|---|---|"
    );
    for (row, before) in rows.iter_mut().zip(before) {
        row.samples.sort_by(f64::total_cmp);
        let [p50, p95, p99] = [50, 95, 99].map(|percent| row.samples[(calls * percent).div_ceil(100) - 1]);
        let used = row.cpu().zip(before).map(|(after, before)| format!("{:.0}", (after - before) / calls as f64));
        println!("| {} | {p50:.0} / {p95:.0} / {p99:.0} | {} |", row.name, used.as_deref().unwrap_or("unknown"));
    }
}
