//! The admission world: the library's client against the library's server A and the attacker's answers.

use std::collections::HashMap;

use mcpassay_model::internal::worlds::admission::{Action, Answer, Certificate, Hello, Issuer, List, Subject, Traffic};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Party, Step};
use serde_json::{Value, json};

use super::case::Setup;
use super::impostor::Impostor;
use super::pair::{to_client, to_server};
use super::plain::{self, at};
use super::{Fallible, Implementation, Outcome, sent};
use crate::attest::{Client, MemoryPins, Peer, Reason, Server, Ticket, Warning};

/// Who is at the other end of the host's connection.
enum Remote {
    A(Ticket),
    Attacker(Impostor),
    Unsigned,
}

struct Admission<'a> {
    setup: &'a Setup,
    target: Party,
    a_is_stateless: bool,
    now: u8,
    lag: u8,
    withdrawn: Option<Subject>,
    pins: MemoryPins,
    client: Client,
    server: Server,
    /// The latest that the host sent.
    hello: Option<(Hello, Value)>,
    answers_of_a: HashMap<Hello, (Value, Ticket)>,
    /// With the tick at which the connection was made.
    remote: Option<(Remote, u8)>,
    requests: u32,
}

pub fn implementation(setup: &Setup) -> Fallible<Box<dyn Implementation + '_>> {
    let pins = MemoryPins::default();
    Ok(Box::new(Admission {
        setup,
        target: Party::A,
        a_is_stateless: true,
        now: 0,
        lag: 0,
        withdrawn: None,
        client: setup.client(Party::A, pins.clone()),
        pins,
        server: setup.server(Party::A, &setup.issuers.credentials(Certificate::A, None))?,
        hello: None,
        answers_of_a: HashMap::new(),
        remote: None,
        requests: 0,
    }))
}

impl Implementation for Admission<'_> {
    fn weigh(&self, action: worlds::Action) -> (&'static str, u16) {
        let worlds::Action::Admission(action) = action else { unreachable!() };
        let newest = Some(self.newest_list());
        match action {
            Action::Answer(Answer { peer: Party::A, .. }) => ("relayed answer", 10),
            Action::Answer(Answer { certificate: None, .. }) => ("unsigned answer", 3),
            Action::Answer(Answer { certificate: Some(certificate), list, .. })
                if list == newest && certificate.endpoint == self.target && certificate.issuer != Issuer::Rogue =>
            {
                ("likely answer", 12)
            }
            Action::Answer(_) => ("other answer", 4),
            // AT-807 is a rule for hosts, which the library leaves to them.
            Action::Traffic(Traffic { offered: false, .. }) => ("unoffered sampling", 0),
            Action::Traffic(_) => ("traffic", 4),
            Action::Serve => ("serve", 8),
            Action::Connect => ("connect", 5),
            Action::Begin { target: Party::B, .. } => ("begin with B", 2),
            Action::Timeout | Action::Tick => ("time", 3),
            Action::Begin { .. } | Action::UseCache | Action::Restart => ("host", 2),
            Action::Withdraw(_) => ("withdraw", 1),
        }
    }

    fn follow(&mut self, step: &Step, _: u8) -> Fallible<Option<Outcome>> {
        let worlds::Action::Admission(action) = step.action else { unreachable!() };
        let mut outcome = None;
        match action {
            Action::Begin { target, era, lag } => {
                (self.target, self.a_is_stateless, self.lag) = (target, era == Era::Stateless, lag);
                self.client = self.setup.client(target, self.pins.clone());
            }
            Action::Restart => self.client = self.setup.client(self.target, self.pins.clone()),
            Action::Connect => self.client.disconnect(),
            Action::Timeout => {}
            Action::Serve => outcome = Some(self.serve()?),
            Action::Answer(answer) => outcome = Some(self.answer(answer)?),
            Action::Traffic(traffic) => outcome = Some(self.traffic(traffic)?),
            Action::UseCache => match self.client.peer() {
                Peer::Attested(credentials) => credentials.check(self.host_time(self.now))?,
                Peer::Unsigned => {}
                _ => return Err("it has no server whose list it could use".into()),
            },
            Action::Withdraw(subject) => self.withdrawn = Some(subject),
            Action::Tick => self.now += 1,
        }
        for message in sent(step) {
            if let Message::Hello(hello) = message {
                let text = self.client.hello(plain::opening(hello.era), at(self.host_time(self.now)))?;
                self.hello = Some((hello, text));
            }
        }
        Ok(outcome)
    }
}

impl Admission<'_> {
    fn true_time(&self, tick: u8) -> u64 {
        self.setup.issuers.time(tick)
    }

    fn host_time(&self, tick: u8) -> u64 {
        self.true_time(tick.saturating_sub(self.lag))
    }

    fn newest_list(&self) -> List {
        List { issued_at: self.now, revoked: self.withdrawn }
    }

    fn serve(&mut self) -> Fallible<Outcome> {
        let ((hello, text), now) = (self.hello.as_ref().ok_or("no hello was sent")?, self.true_time(self.now));
        let credentials = self.setup.issuers.credentials(Certificate::A, Some(self.newest_list()));
        self.server.set_credentials((*credentials).clone())?;
        let decision = to_server(&mut self.server, text, now);
        if let Ok(taken) = &decision {
            let response = plain::opened(hello.era, hello.era == Era::Stateless && !self.a_is_stateless);
            self.answers_of_a.insert(*hello, (self.server.send(response, taken.ticket, at(now))?, taken.ticket));
        }
        Ok(Outcome::of(&decision))
    }

    fn answer(&mut self, answer: Answer) -> Fallible<Outcome> {
        let (response, now) = (plain::opened(answer.hello.era, answer.error), self.host_time(self.now));
        let (text, remote) = match answer.certificate {
            _ if answer.peer == Party::A => {
                let (text, ticket) = self.answers_of_a.get(&answer.hello).ok_or("server A gave no such answer")?;
                (text.clone(), Remote::A(*ticket))
            }
            Some(certificate) => {
                let (_, hello) = self.hello.as_ref().ok_or("no hello was sent")?;
                let credentials = self.setup.issuers.credentials(certificate, answer.list);
                let (text, end) = Impostor::answer(self.setup.profile, hello, response, &credentials, certificate.key)?;
                (text, Remote::Attacker(end))
            }
            None => (response, Remote::Unsigned),
        };
        let mut decision = to_client(&mut self.client, &text, now);
        if decision == Err(Reason::ConsentRequired) && self.setup.settings().attacker.careless_user {
            self.client.approve_unsigned();
            decision = to_client(&mut self.client, &text, now);
        }
        let Ok(accepted) = decision else { return Ok(Outcome::of(&decision)) };
        self.remote = (!answer.error).then_some((remote, self.now));
        let warned = accepted.warnings.contains(&Warning::PinDowngrade);
        Ok(Outcome::accepted(warned.then(|| "warns that this contradicts its pin, and goes on".into())))
    }

    /// What needs a request answers one that was sent as the connection opened, when the host would still send it.
    fn traffic(&mut self, Traffic { era, sampling, .. }: Traffic) -> Fallible<Outcome> {
        self.requests += 1;
        let (id, opened_at) = (self.requests, self.remote.as_ref().ok_or("no connection is open")?.1);
        let (then, now, host_now) = (self.true_time(opened_at), self.true_time(self.now), self.host_time(self.now));
        let (request, message) = if sampling {
            ((era == Era::Stateless).then(|| plain::call(era, id, "ask", 0)), plain::sampling(era, id, "a.example"))
        } else {
            (Some(plain::request(era, id, "tools/list", json!({}))), plain::result(era, id, json!({"tools": []})))
        };
        let host_then = self.host_time(opened_at);
        let request = request.map(|request| self.client.send(request, None, at(host_then))).transpose()?;
        let text = match (self.remote.as_mut().map(|(remote, _)| remote), request) {
            (Some(Remote::A(_)), Some(request)) => {
                let ticket = to_server(&mut self.server, &request, then)?.ticket;
                self.server.send(message, ticket, at(now))?
            }
            (Some(Remote::A(ticket)), None) => self.server.send(message, *ticket, at(now))?,
            (Some(Remote::Attacker(end)), request) => end.seal(message, request, now),
            _ => message,
        };
        Ok(Outcome::of(&to_client(&mut self.client, &text, host_now)))
    }
}
