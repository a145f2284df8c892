//! A client and a server accept only what the other sealed, and each message once if the profile says so.
//!
//! The input's first line names the profile. Each further line is delivered: to the server if it starts with `>`, and
//! else to the client. Both sides answer what they accept, with fixed randomness, so the seeds are whole sessions.

use std::sync::LazyLock;

use mcpassay_attest::json::canonical;
use mcpassay_attest::{
    Accepted, Client, ClientConfig, Kind, MemoryPins, Moment, Profile, SecretKey, Server, ServerConfig,
};
use serde_json::{Value, json};

use crate::certificates::{NOW, PROFILES, server_key, world};

const MAX_DELIVERIES: usize = 24;

/// What is sealed when every message arrives, under each profile.
static UNDISTURBED: LazyLock<[Vec<Sealed>; 2]> = LazyLock::new(|| PROFILES.map(undisturbed));

#[derive(Clone)]
struct Sealed {
    to_server: bool,
    /// On the wire, in the canonical form of an independent implementation.
    wire: Vec<u8>,
    meant: Value,
    was_accepted: bool,
}

struct Session {
    profile: Profile,
    client: Client,
    server: Server,
    sealed: Vec<Sealed>,
    sent: u8,
}

impl Session {
    /// The keys are the same in every session, so the messages of another, in `known`, are no forgeries in this one.
    fn new(profile: Profile, known: &[Sealed]) -> Self {
        let (world, client_key) = (world(profile), SecretKey::from_seed(&[8; 32]));
        let mut server = ServerConfig::new(profile, world.genuine.clone(), server_key());
        // With only one client enrolled, even a hello cannot be made up.
        server.clients = Some(vec![client_key.public_key()]);
        let mut client = ClientConfig::new(profile, vec![world.root.root().clone()], "files", "stdio");
        client.client_key = Some(client_key);
        client.server_id = Some(world.genuine.capability_cert.server_id.clone());
        let (client, server) = (Client::new(client, MemoryPins::default()), Server::new(server).unwrap());
        let mut session = Self { profile, client, server, sealed: known.to_vec(), sent: 0 };
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "server/discover", "params": {"a": 1}});
        let wire = session.client.hello(hello.clone(), session.moment()).unwrap();
        session.note(true, hello, &wire);
        session
    }

    /// It depends only on what was sealed, so that a refused line leaves the rest of the input as valid as it was.
    fn moment(&self) -> Moment {
        Moment::new(NOW, [self.sent; 32])
    }

    fn note(&mut self, to_server: bool, meant: Value, wire: &Value) {
        let wire = serde_json_canonicalizer::to_vec(wire).unwrap();
        self.sealed.push(Sealed { to_server, wire, meant, was_accepted: false });
        self.sent += 1;
    }

    fn deliver(&mut self, to_server: bool, text: &[u8]) -> bool {
        let moment = self.moment();
        let outcome = if to_server { self.server.receive(text, moment) } else { self.client.receive(text, moment) };
        let Ok(accepted) = outcome else { return false };
        let wire = serde_json_canonicalizer::to_vec(&serde_json::from_slice::<Value>(text).unwrap()).unwrap();
        let sealed = self.sealed.iter_mut().find(|sealed| sealed.to_server == to_server && sealed.wire == wire);
        let sealed = sealed.expect("a forged message was accepted");
        assert_eq!(canonical(&accepted.message), canonical(&sealed.meant), "the application gets something else");
        // A hello that is sent again opens a channel of which nobody has the keys, and in `paper` a server keeps no window.
        let may_repeat = to_server && (accepted.ticket.is_hello() || self.profile == Profile::Paper);
        let is_repeated = std::mem::replace(&mut sealed.was_accepted, true);
        assert!(!is_repeated || may_repeat, "a message was accepted twice");
        for message in replies(to_server, &accepted) {
            let (ticket, moment) = (accepted.ticket, self.moment());
            let wire = match to_server {
                true => self.server.send(message.clone(), ticket, moment),
                false => self.client.send(message.clone(), Some(ticket), moment),
            };
            self.note(!to_server, message, &wire.unwrap());
        }
        true
    }
}

/// What an application sends on taking a message. Between them, the two send every kind in each direction.
fn replies(is_server: bool, accepted: &Accepted) -> Vec<Value> {
    let id = &accepted.message["id"];
    let result = json!({"jsonrpc": "2.0", "id": id, "result": {"text": "é\u{1f600}", "numbers": [0, 1.5, 1e30]}});
    let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": -1, "message": "no", "data": [null]}});
    let ping = json!({"jsonrpc": "2.0", "id": "a", "method": "ping"});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "echo"}});
    let progress = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"_meta": {"a": true}}});
    match (is_server, accepted.kind == Kind::Request) {
        (true, true) if *id == 1 => vec![ping, progress, result],
        (true, true) if *id == "a" => vec![error],
        (_, true) => vec![result],
        (false, false) if *id == 0 => vec![call, progress, ping],
        _ => Vec::new(),
    }
}

pub fn check(bytes: &[u8]) -> bool {
    let mut lines = crate::lines(bytes);
    let chosen = usize::from(lines.next() != Some(b"paper"));
    let mut session = Session::new(PROFILES[chosen], &UNDISTURBED[chosen]);
    let deliveries = lines.take(MAX_DELIVERIES).filter_map(<[u8]>::split_first);
    deliveries.filter(|&(&side, text)| session.deliver(side == b'>', text)).count() > 0
}

fn undisturbed(profile: Profile) -> Vec<Sealed> {
    let (mut session, mut delivered) = (Session::new(profile, &[]), Vec::new());
    while let Some(sealed) = session.sealed.get(delivered.len()).cloned() {
        assert!(session.deliver(sealed.to_server, &sealed.wire), "{} is refused", sealed.meant);
        delivered.push(sealed);
    }
    delivered
}

/// The seeds: an undisturbed session under each profile.
pub fn seeds() -> Vec<(String, Vec<u8>)> {
    let seed = |(profile, sealed): (&Profile, &Vec<Sealed>)| {
        let line = |sealed: &Sealed| [if sealed.to_server { b"\n>" } else { b"\n<" }, &sealed.wire[..]].concat();
        (format!("{profile}-session"), profile.name().bytes().chain(sealed.iter().flat_map(line)).collect())
    };
    PROFILES.iter().zip(&*UNDISTURBED).map(seed).collect()
}
