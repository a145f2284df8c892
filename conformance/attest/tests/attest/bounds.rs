//! Each table holds exactly as much as `docs/attest.md` says, and then forgets its oldest entry (AT-411).

use std::num::NonZeroUsize;

use mcpassay_attest::{Client, Context, Isolation, Profile, Reason, Server, Ticket};
use serde_json::{Value, json};

use crate::pair::*;

fn refusal(client: &mut Client, message: &Value) -> Option<Reason> {
    client.receive(&text(message), moment()).err().map(|refusal| refusal.reason)
}

/// A hello that the server has taken and not yet answered.
fn greet(pair: &mut Pair, id: u64) -> Ticket {
    let hello = pair.client.hello(request(id, "initialize"), moment()).unwrap();
    pair.server.receive(&text(&hello), moment()).unwrap().ticket
}

fn pair_with_room_for_two() -> Pair {
    let mut config = server_config(Profile::Hardened, "example.com/files");
    config.max_channels = NonZeroUsize::new(2).unwrap();
    Pair { server: Server::new(config).unwrap(), ..Pair::new(Profile::Hardened) }
}

#[test]
fn a_client_awaits_16_hellos() {
    let mut pair = Pair::new(Profile::Hardened);
    let tickets: Vec<_> = (0..17).map(|id| greet(&mut pair, id)).collect();
    for (id, expected) in [(0, Some(Reason::EnvelopeMissing)), (1, None)] {
        let answer = pair.server.send(result(id, json!({})), tickets[id as usize], moment()).unwrap();
        assert_eq!(refusal(&mut pair.client, &answer), expected);
    }
}

#[test]
fn a_client_receives_on_two_channels() {
    let mut pair = Pair::new(Profile::Hardened);
    let tickets = [(); 3].map(|()| pair.connect("initialize"));
    let pings = tickets.map(|ticket| pair.server.send(request(1, "ping"), ticket, moment()).unwrap());
    assert_eq!(pings.map(|ping| refusal(&mut pair.client, &ping)), [Some(Reason::UnknownChannel), None, None]);
}

#[test]
fn a_channel_awaits_4096_requests_and_nothing_else() {
    let (mut pair, channel) = Pair::open(Profile::Hardened);
    let tickets = [0, 1].map(|id| pair.ask(request(id, "ping")).ticket);
    for id in 2..4097 {
        pair.client.send(request(id, "ping"), None, moment()).unwrap();
    }
    let asked = pair.tell(request(0, "ping"), channel);
    pair.client.send(result(0, json!({})), Some(asked.ticket), moment()).unwrap();
    for (id, expected) in [(0, Some(Reason::UnexpectedResponse)), (1, None)] {
        let answer = pair.server.send(result(id, json!({})), tickets[id as usize], moment()).unwrap();
        assert_eq!(refusal(&mut pair.client, &answer), expected);
    }
}

#[test]
fn a_channel_keeps_256_offers_of_state() {
    let (mut pair, _) = Pair::open(Profile::Hardened);
    let call = pair.ask(request(1, "tools/call"));
    for state in 0..257 {
        pair.server.answer(result(1, json!({"requestState": state})), &call.message, call.ticket, moment()).unwrap();
    }
    for (state, expected) in [(0, Some(Reason::BadRequestState)), (1, None)] {
        let retry = json!({"id": 2, "method": "tools/call", "params": {"requestState": state}});
        let retry = pair.client.send(retry, None, moment()).unwrap();
        assert_eq!(pair.server.receive(&text(&retry), moment()).err().map(|refusal| refusal.reason), expected);
    }
}

#[test]
fn a_server_forgets_its_oldest_hello_and_its_oldest_unused_channel() {
    let mut pair = pair_with_room_for_two();
    let hellos = [0, 1, 2].map(|id| greet(&mut pair, id));
    assert_eq!(hellos.map(|ticket| pair.server.remembers(ticket)), [false, true, true]);
    let unused = [(); 3].map(|()| pair.connect("initialize"));
    assert_eq!(unused.map(|ticket| pair.server.remembers(ticket)), [false, true, true]);
}

#[test]
fn a_server_forgets_its_idlest_channel_in_use() {
    let mut pair = pair_with_room_for_two();
    let use_a_new_channel = |pair: &mut Pair| {
        let ticket = pair.connect("initialize");
        pair.ask(request(1, "ping"));
        ticket
    };
    let first = use_a_new_channel(&mut pair);
    let late = pair.client.send(request(2, "ping"), None, moment()).unwrap();
    let second = use_a_new_channel(&mut pair);
    let later = pair.client.send(request(2, "ping"), None, moment()).unwrap();
    for message in [later, late] {
        pair.server.receive(&text(&message), moment()).unwrap();
    }
    let third = use_a_new_channel(&mut pair);
    assert_eq!([first, second, third].map(|ticket| pair.server.remembers(ticket)), [true, false, true]);
}

#[test]
fn a_context_keeps_1024_unused_consents() {
    let call = |number: u32| json!({"method": "tools/call", "params": {"number": number}});
    let mut context = Context::new(Isolation::UserPrompted);
    context.taint("web");
    (0..1025).for_each(|number| context.consent("mail", &call(number)));
    assert_eq!([0, 1].map(|number| context.authorise("mail", &call(number))), [Err(Reason::ConsentRequired), Ok(())]);
}
