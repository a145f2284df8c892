//! The rows of the paper's Table IX, and the cost of a warm message beside the least that any verifier must do.
//! `docs/performance.md` explains each figure. It exits with 1 if a ratio misses its target.

#[allow(dead_code, reason = "it is shared with the tests")]
#[path = "../tests/attest/pair.rs"]
mod pair;

use std::hint::black_box;
use std::process::ExitCode;

use hmac::{Hmac, KeyInit, Mac};
use mcpassay_attest::internal::{NonceWindow, SequenceWindow, WINDOW};
use mcpassay_attest::{Client, FilePins, Moment, Profile, json};
use nix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::pair::*;

const MESSAGE_BYTES: usize = 1024;
const TARGET_RATIO: f64 = 1.5;
const WARM_SAMPLES: u64 = 20_000;
const COLD_SAMPLES: u64 = 2000;
/// Operations that are quicker than the clock are timed in batches of this many.
const BATCH: u64 = 100;

const WALL: ClockId = ClockId::CLOCK_MONOTONIC;
/// For work long enough to be interrupted by other programs. Reading it costs too much for the short rows.
const CPU: ClockId = ClockId::CLOCK_THREAD_CPUTIME_ID;

/// Microseconds, and the clock that gives them.
struct Samples(Vec<f64>, ClockId);

impl Samples {
    fn on(clock: ClockId) -> Self {
        Self(Vec::new(), clock)
    }

    fn time<T>(&mut self, work: impl FnOnce() -> T) {
        let start = clock_gettime(self.1).unwrap();
        drop(black_box(work()));
        let elapsed = clock_gettime(self.1).unwrap() - start;
        self.0.push(elapsed.tv_sec() as f64 * 1e6 + elapsed.tv_nsec() as f64 / 1e3);
    }

    fn of<T>(clock: ClockId, count: u64, batch: u64, mut work: impl FnMut(u64) -> T) -> Self {
        let mut samples = Self::on(clock);
        for first in (0..count).map(|sample| sample * batch) {
            samples.time(|| (first..first + batch).for_each(|index| drop(black_box(work(index)))));
        }
        Self(samples.0.iter().map(|time| time / batch as f64).collect(), clock)
    }

    fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }

    fn cell(&self) -> String {
        let show = |time: f64| format!("{time:.0$}", if time < 1.0 { 3 } else { usize::from(time < 100.0) });
        [50, 95, 99].map(|percent| show(self.percentile(percent))).join(" / ")
    }
}

/// A call or a result with `members` short members and one string of `padding` bytes.
fn message(id: u64, is_call: bool, members: usize, padding: usize) -> Value {
    let mut content: Value = (0..members).map(|index| (format!("field{index}"), json!(index * 37))).collect();
    content["text"] = "x".repeat(padding).into();
    if is_call {
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "write", "arguments": content}})
    } else {
        result(id, json!({"content": [], "structuredContent": content}))
    }
}

/// The text of the next such message, with its envelope. It corrects `padding` so that later ones have `MESSAGE_BYTES`.
fn next_text(pair: &mut Pair, id: u64, is_call: bool, members: usize, padding: &mut usize) -> Vec<u8> {
    let message = message(id, is_call, members, *padding);
    let sent = if is_call {
        pair.client.send(message, None, moment())
    } else {
        let ticket = pair.ask(request(id, "tools/call")).ticket;
        pair.server.send(message, ticket, moment())
    };
    let text = text(&sent.unwrap());
    *padding = *padding + MESSAGE_BYTES - text.len();
    text
}

/// Times the receiver and the bare work on the same texts, in turn, so that both meet the same load.
fn warm(profile: Profile, is_call: bool, members: usize) -> (Samples, Samples) {
    let (mut pair, _) = Pair::open(profile);
    let (mut ours, mut bare, mut padding) = (Samples::on(WALL), Samples::on(WALL), 0);
    let key = Hmac::<Sha256>::new_from_slice(&[1; 32]).unwrap();
    for id in 0..WARM_SAMPLES {
        let text = next_text(&mut pair, id, is_call, members, &mut padding);
        for turn in [id % 2, 1 - id % 2] {
            let moment = moment();
            if turn == 0 {
                bare.time(|| {
                    let value: Value = serde_json::from_slice(&text).unwrap();
                    (key.clone().chain_update(json::canonical(&value)).finalize(), value)
                });
            } else if is_call {
                ours.time(|| pair.server.receive(&text, moment).unwrap());
            } else {
                ours.time(|| pair.client.receive(&text, moment).unwrap());
            }
        }
    }
    (ours, bare)
}

/// All that a new client does up to its first verified message. The server's work is not timed.
fn cold(clock: ClockId, profile: Profile, count: u64, new_client: impl Fn(u64) -> Client) -> Samples {
    let (mut pair, mut padding) = (Pair::new(profile), 0);
    let total = |sample| {
        pair.client = new_client(sample);
        let (mut parts, mut hello) = (Samples::on(clock), Value::Null);
        parts.time(|| hello = pair.client.hello(request(0, "initialize"), Moment::system()).unwrap());
        let ticket = pair.server.receive(&text(&hello), moment()).unwrap().ticket;
        let answer = text(&pair.server.send(result(0, json!({})), ticket, moment()).unwrap());
        parts.time(|| pair.client.receive(&answer, moment()).unwrap());
        let first = next_text(&mut pair, 1, false, 0, &mut padding);
        parts.time(|| pair.client.receive(&first, moment()).unwrap());
        parts.0.iter().sum()
    };
    Samples((0..count).map(total).collect(), clock)
}

fn rows(profile: Profile) -> [Samples; 7] {
    let (credentials, roots) = (server_config(profile, "example.com/files").credentials, client_config(profile).roots);
    let validated = credentials.validate(profile, &roots, &[], NOW).unwrap();
    let key = Hmac::<Sha256>::new_from_slice(&[1; 32]).unwrap();
    let nonces: Vec<[u8; 32]> = (0..COLD_SAMPLES * BATCH).map(|n| Sha256::digest(n.to_le_bytes()).into()).collect();
    let (mut by_nonce, mut by_sequence) = (NonceWindow::new(WINDOW), SequenceWindow::new(WINDOW));
    let folder = tempfile::tempdir().unwrap();
    let on_disk = |number| Client::new(client_config(profile), FilePins::new(folder.path().join(format!("{number}"))));
    [
        Samples::of(CPU, COLD_SAMPLES, 1, |_| credentials.validate(profile, &roots, &[], NOW).unwrap()),
        Samples::of(WALL, COLD_SAMPLES, BATCH, |_| {
            black_box(&validated).check(NOW).is_ok() && validated.certificate().grants(black_box("tools"))
        }),
        Samples::of(WALL, WARM_SAMPLES, 1, |_| key.clone().chain_update(black_box([7; MESSAGE_BYTES])).finalize()),
        Samples::of(WALL, COLD_SAMPLES, BATCH, |index| match profile {
            Profile::Paper => by_nonce.record(nonces[index as usize]).unwrap(),
            _ => _ = by_sequence.record(index + 1).unwrap(),
        }),
        cold(CPU, profile, COLD_SAMPLES, |_| on_disk(0)),
        cold(WALL, profile, COLD_SAMPLES / 10, |sample| on_disk(sample + 1)),
        warm(profile, false, 0).0,
    ]
}

fn main() -> ExitCode {
    let published = [
        ("Certificate validation (cold)", "4,200 / 8,100 / 12,300"),
        ("Certificate validation (cached)", "300 / 500 / 800"),
        ("HMAC-SHA256 computation", "300 / 400 / 600"),
        ("Nonce lookup and insertion", "100 / 200 / 300"),
        ("Total per message (cold)", "8,300 / 14,200 / 21,700"),
        ("The same, writing a first pin to disk", ""),
        ("Total per message (warm)", "2,400 / 4,100 / 6,200"),
    ];
    let [paper, hardened] = PROFILES.map(rows);
    println!("| µs, P50 / P95 / P99 | Table IX | `paper` | `hardened` |\n|---|---|---|---|");
    for (index, (name, figures)) in published.into_iter().enumerate() {
        println!("| {name} | {figures} | {} | {} |", paper[index].cell(), hardened[index].cell());
    }

    println!("\n| Profile | Receiver | 1 KiB of | Verify, µs | Bare, µs | Ratio |\n|---|---|---|---|---|---|");
    let mut worst: f64 = 0.0;
    for profile in PROFILES {
        for (receiver, is_call) in [("client", false), ("server", true)] {
            for (content, members) in [("one string", 0), ("30 members", 30)] {
                let (ours, bare) = warm(profile, is_call, members);
                let (ours, bare) = (ours.percentile(50), bare.percentile(50));
                worst = worst.max(ours / bare);
                println!("| `{profile}` | {receiver} | {content} | {ours:.2} | {bare:.2} | {:.2} |", ours / bare);
            }
        }
    }
    println!("\nThe worst ratio is {worst:.2}; the target is at most {TARGET_RATIO}.");
    if worst <= TARGET_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
