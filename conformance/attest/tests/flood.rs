//! Memory stays bounded under floods (AT-411). This is one test in its own program, because it counts all allocations.

#[allow(dead_code, reason = "it is shared with the other tests")]
#[path = "attest/pair.rs"]
mod pair;

use std::alloc::System;
use std::num::NonZeroUsize;

use mcpassay_attest::{Profile, Reason, Server};
use serde_json::json;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::pair::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn held() -> isize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as isize - stats.bytes_deallocated as isize
}

/// Fills every table with `count` steps, and then requires that twice as many more keep under 16 bytes each: less than
/// any nonce, digest or share.
#[track_caller]
fn assert_bounded(count: u64, mut step: impl FnMut(u64)) {
    (0..count).for_each(&mut step);
    let before = held();
    (count..3 * count).for_each(&mut step);
    let growth = held() - before;
    assert!(growth < 16 * 2 * count as isize, "{growth} more bytes after {} more steps", 2 * count);
}

#[test]
fn floods_take_bounded_memory_and_spare_a_channel_in_use() {
    for profile in PROFILES {
        messages(profile);
    }
    hellos();
}

fn messages(profile: Profile) {
    let (mut pair, channel) = Pair::open(profile);
    // Requests that are never answered, both ways.
    assert_bounded(4200, |id| {
        pair.ask(request(id, "ping"));
        pair.tell(request(id, "ping"), channel);
    });
    // States that are never redeemed, and forgeries.
    assert_bounded(300, |id| {
        let call = pair.ask(request(id, "tools/call"));
        let offer = result(id, json!({"requestState": id}));
        let mut forged = pair.server.answer(offer, &call.message, call.ticket, moment()).unwrap();
        forged["id"] = json!("forged");
        assert_eq!(pair.client.receive(&text(&forged), moment()).unwrap_err().reason, Reason::BadMac);
    });
}

fn hellos() {
    let small_server = || {
        let mut config = server_config(Profile::Hardened, "example.com/files");
        config.max_channels = NonZeroUsize::new(16).unwrap();
        Server::new(config).unwrap()
    };
    let mut pair = Pair { server: small_server(), ..Pair::new(Profile::Hardened) };
    pair.connect("initialize");
    pair.ask(request(1, "ping"));

    let mut attacker = Pair::new(Profile::Hardened).client;
    assert_bounded(200, |id| {
        let hello = attacker.hello(request(id, "initialize"), moment()).unwrap();
        let ticket = pair.server.receive(&text(&hello), moment()).unwrap().ticket;
        if id % 2 == 0 {
            pair.server.send(result(id, json!({})), ticket, moment()).unwrap();
        }
    });
    pair.ask(request(2, "ping"));

    // Channels that are really opened and used: the one that stays busy is kept.
    let mut busy = std::mem::replace(&mut pair.client, attacker);
    assert_bounded(100, |id| {
        pair.connect("initialize");
        pair.ask(request(id, "ping"));
        let sent = busy.send(json!({"method": "notifications/progress"}), None, moment()).unwrap();
        pair.server.receive(&text(&sent), moment()).unwrap();
    });
}
