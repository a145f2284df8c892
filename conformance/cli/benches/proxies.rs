//! The round trip of a 1 KiB tool call, with and without both proxies. `docs/performance/attest.md` explains it.

#[allow(dead_code, reason = "it is shared with the tests")]
#[path = "../tests/proxies/support.rs"]
mod support;

use std::time::Instant;

use serde_json::json;

use crate::support::*;

const ROUNDS: usize = 50;
const CALLS_A_ROUND: usize = 100;

/// The P50, P95 and P99 of each host's calls, in microseconds. They take turns, so that all meet the same load.
fn measure(hosts: &mut [Host]) -> Vec<[f64; 3]> {
    let payload = "x".repeat(1024);
    let mut samples = vec![Vec::new(); hosts.len()];
    for _ in 0..ROUNDS {
        for (host, samples) in hosts.iter_mut().zip(&mut samples) {
            for _ in 0..CALLS_A_ROUND {
                let start = Instant::now();
                let response = host.request("tools/call", json!({"name": "echo", "arguments": {"text": payload}}));
                samples.push(start.elapsed().as_secs_f64() * 1e6);
                assert_eq!(text(&response), payload);
            }
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort_by(f64::total_cmp));
    samples
        .iter()
        .map(|sorted| [50, 95, 99].map(|percent| sorted[(sorted.len() * percent).div_ceil(100) - 1]))
        .collect()
}

fn main() {
    let worlds = PROFILES.map(World::new);
    let mut names = vec!["No proxies".to_owned()];
    let mut hosts = vec![Host::start(worlds[0].command(REFERENCE), Era::Handshake).opened()];
    let mut listeners = Vec::new();
    for (profile, world) in PROFILES.iter().zip(&worlds) {
        let (listener, url) = world.serve_http(&format!("-- {REFERENCE}"));
        listeners.push(listener);
        for (between, rest) in [("stdio", format!("-- {}", serve("all", REFERENCE))), ("HTTP", format!("--url {url}"))]
        {
            names.push(format!("`{profile}`, {between} between the proxies"));
            hosts.push(world.host(Era::Handshake, &rest).opened());
        }
    }
    let figures = measure(&mut hosts);
    println!("| Round trip | µs, P50 / P95 / P99 | Added at P50, µs |\n|---|---|---|");
    for (name, [p50, p95, p99]) in names.iter().zip(&figures) {
        println!("| {name} | {p50:.0} / {p95:.0} / {p99:.0} | {:.0} |", p50 - figures[0][0]);
    }
}
