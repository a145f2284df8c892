//! Generated sessions give the same results with and without the proxies.

use std::collections::BTreeMap;

use super::puppet::*;
use super::support::*;

const NUMBERS: &[&str] = &[
    "0",
    "-7",
    "0.1",
    "1.0",
    "1e3",
    "1E+3",
    "-0",
    "-0.0",
    "1e21",
    "1e-7",
    "0.10000000000000001",
    "12345678901234567.89",
    "9007199254740993",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551616",
    "1e999",
    "-1e-999",
    "1e99999999999999999999",
];
const PIECES: &[&str] = &[
    "a", " ", "é", "😀", "1.0", "=", "d83d", r"\ud83d", r"\uDE00", r"\udbff", r"\u0000", r"\n", r"\\", r#"\""#, r"\/",
    r"\ufdd0", "\u{fdd0}", "\u{2028}", "[", "}", ",",
];
const NAMES: &[&str] = &["_meta", "id", "method", "error", "$serde_json::private::RawValue", "__proto__"];

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    fn text(&mut self) -> String {
        (0..self.below(5)).map(|_| self.pick(PIECES)).collect()
    }

    fn digits(&mut self) -> String {
        (0..=self.below(40)).map(|_| (1 + self.below(9)).to_string()).collect()
    }

    fn value(&mut self, levels: usize) -> String {
        match self.below(if levels == 0 { 6 } else { 11 }) {
            0 => self.pick(&["null", "true", "{}", "[ ]"]).into(),
            1 | 2 => self.pick(NUMBERS).into(),
            3 => self.digits() + self.pick(&["", ".5", "e-3"]),
            4 | 5 => format!("\"{}\"", self.text()),
            6 | 7 => format!("[{} ,\t{}]", self.value(levels - 1), self.value(levels - 1)),
            8 | 9 => {
                let (known, odd) = (self.pick(NAMES), self.text());
                format!(r#"{{"{known}": {}, "{odd}": {}}}"#, self.value(levels - 1), self.value(levels - 1))
            }
            _ => {
                let depth = self.pick(&[84, 86, 88, 97, 128, 990]);
                "[".repeat(depth) + &self.value(0) + &"]".repeat(depth)
            }
        }
    }

    /// The `params` or `result` of a message.
    fn body(&mut self) -> String {
        match self.below(6) {
            0 => self.pick(&["{}", r#"{"_meta":{}}"#]).into(),
            1 => format!(r#"{{"_meta":{{"a":{}}}}}"#, self.value(2)),
            _ => format!(r#"{{"a":{}}}"#, self.value(3)),
        }
    }

    fn id(&mut self) -> String {
        if self.below(2) == 0 { self.pick(NUMBERS).into() } else { format!("\"{}\"", self.text()) }
    }

    fn response(&mut self, id: &str) -> String {
        match self.below(3) {
            0 => message(id, &format!(r#""error":{{"code":-1,"message":"{}","data":{}}}"#, self.text(), self.value(2))),
            _ => message(id, &format!(r#""result":{}"#, self.body())),
        }
    }
}

fn message(id: &str, members: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0",{members},"id":{id}}}"#)
}

/// What a text means, by a reader that shares nothing with the proxies': numbers as spelled, and strings in UTF-16.
fn meaning(text: &mut &str) -> String {
    *text = text.trim_start_matches([' ', '\t', ',', ':']);
    let mut take = |length: usize| {
        let taken;
        (taken, *text) = text.split_at(length);
        taken
    };
    match take(1) {
        "\"" => format!("{:x?}", units(text)),
        open @ ("[" | "{") => {
            let mut items = Vec::new();
            while !text.trim_start().starts_with([']', '}']) {
                items.push(meaning(text));
            }
            *text = &text.trim_start()[1..];
            if open == "[" {
                return format!("[{}]", items.join(","));
            }
            let members: BTreeMap<_, _> = items.chunks(2).map(|member| (&member[0], member.join(":"))).collect();
            format!("{{{}}}", members.into_values().collect::<Vec<_>>().join(","))
        }
        first => {
            let rest;
            (rest, *text) = text.split_at(text.find([' ', ',', ']', '}']).unwrap());
            format!("{first}{rest}")
        }
    }
}

/// The rest of a string.
fn units(text: &mut &str) -> Vec<u16> {
    let (mut characters, mut units) = (text.chars(), Vec::new());
    loop {
        match characters.next().unwrap() {
            '"' => break,
            '\\' => units.push(match characters.next().unwrap() {
                'u' => u16::from_str_radix(&characters.by_ref().take(4).collect::<String>(), 16).unwrap(),
                'n' => 10,
                other => other as u16,
            }),
            other => units.extend(other.encode_utf16(&mut [0; 2]).iter()),
        }
    }
    *text = characters.as_str();
    units
}

/// Every line that either end reads in the session of `seed`.
fn session(seed: u64, era: Era, mut host: Host, mut server: Puppet) -> Vec<String> {
    let (mut dice, mut read) = (Dice(seed), Vec::new());
    server.open(&mut host, era);
    let meta = match era {
        Era::Handshake => "",
        Era::Stateless => {
            r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#
        }
    };
    let name = format!("\"t{}\"", dice.text());
    server.tools =
        format!(r#"[{{"name":{name},"inputSchema":{{"a":{}}}}},{{"name":"u","a":{}}}]"#, dice.value(2), dice.value(2));
    host.send_text(message("1", &format!(r#""method":"tools/list","params":{{"a":1{meta}}}"#)));
    read.push(server.hear_text());
    server.say(message("1", &format!(r#""result":{{"tools":{}}}"#, server.tools)));
    read.push(host.receive_text());
    for _ in 0..60 {
        let (id, method) = (dice.id(), dice.pick(&["tools/call", "prompts/get"]));
        let params = format!(r#"{{"name":{name},"arguments":{}{meta}}}"#, dice.body());
        host.send_text(message(&id, &format!(r#""method":"{method}","params":{params}"#)));
        read.push(server.hear_text());
        if dice.below(2) == 0 {
            server.say(format!(r#"{{"jsonrpc":"2.0","method":"notifications/message","params":{}}}"#, dice.body()));
            read.push(host.receive_text());
        }
        if era == Era::Handshake && dice.below(2) == 0 {
            let asked = dice.id();
            server.say(message(&asked, &format!(r#""method":"elicitation/create","params":{}"#, dice.body())));
            read.push(host.receive_text());
            host.send_text(dice.response(&asked));
            read.push(server.hear_text());
        }
        server.say(dice.response(&id));
        read.push(host.receive_text());
    }
    read
}

#[test]
fn hardened_changes_no_value_on_any_way_to_a_server() {
    let world = World::new("hardened");
    let (_proxy, url) = world.serve_http(&format!("-- {PUPPET}"));
    let ways =
        [format!("-- {}", serve("all", PUPPET)), format!("--url {url}"), format!("--mode permissive -- {PUPPET}")];
    // A pipe is made anew for each run, so a server that has yet to end hears nothing of the next.
    let run = |seed, era, line: &str| {
        let server = Puppet::new(&world);
        session(seed, era, Host::start(world.command(line), era), server)
    };
    for (seed, era) in (0..4).zip(ERAS.repeat(2)) {
        let plain = run(seed, era, PUPPET);
        for way in &ways {
            for (plain, proxied) in plain.iter().zip(run(seed, era, &world.connect(way))) {
                assert!(meaning(&mut &**plain) == meaning(&mut &*proxied), "seed {seed}, {way}:\n{plain}{proxied}");
            }
        }
    }
}
