//! The admission world: each answer comes from a server with the credentials that the trace gives it.

use mcpassay_model::Choice;
use mcpassay_model::internal::design::Settings;
use mcpassay_model::internal::worlds::admission::{self as model, Action, Answer, Certificate, List, Subject, Traffic};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Event, Party, Step};
use mcpassay_spec::wire::META_CAPABILITIES;
use serde_json::json;

use super::{Names, Translated, expectation};
use crate::scenario::{Expect, Identity, Issuer, Revoked, Send, Staple};
use crate::script::{HOST, SERVER, Script};
use crate::{plain, scenario};

/// Credentials last a few ticks, so a tick is as short as a program can be expected to keep up with.
const TICK_SECONDS: i64 = 2;

struct Admission<'a> {
    script: &'a mut Script,
    settings: &'a Settings,
    target: Party,
    lag: u8,
    now: u8,
    last_tick: u8,
    withdrawn: Option<Subject>,
    hello: String,
    answers: Names<Answer>,
    /// Who is at the other end of the open connection.
    peer: Party,
    /// What the messages on the open connection are called, the next one last.
    traffic: Vec<String>,
}

fn action(step: &Step) -> Option<Action> {
    if let worlds::Action::Admission(action) = step.action { Some(action) } else { None }
}

pub fn translate(script: &mut Script, settings: &Settings, steps: &[Step]) -> Translated {
    let mut world = Admission {
        script,
        settings,
        target: Party::A,
        lag: 0,
        now: 0,
        last_tick: steps.iter().filter(|step| action(step) == Some(Action::Tick)).count() as u8,
        withdrawn: None,
        hello: String::new(),
        answers: Names::new(),
        peer: Party::A,
        traffic: Vec::new(),
    };
    for (index, step) in steps.iter().enumerate() {
        match action(step) {
            Some(Action::Begin { target, lag, .. }) => (world.target, world.lag) = (target, lag),
            Some(Action::Connect) => world.script.start(HOST),
            Some(Action::Withdraw(subject)) => world.withdrawn = Some(subject),
            Some(Action::Tick) => {
                world.now += 1;
                world.script.steps.push(scenario::Step::Wait { until: i64::from(world.now) * TICK_SECONDS });
            }
            Some(Action::UseCache) => return Err("the host's use of a cached list is no message"),
            _ => {}
        }
        step.events.iter().try_for_each(|event| world.event(event, &steps[index + 1..]))?;
    }
    Ok(())
}

impl Admission<'_> {
    fn event(&mut self, event: &Event, later: &[Step]) -> Translated {
        match *event {
            Event::Sent { message: Message::Hello(hello), .. } => {
                self.script.era = hello.era;
                self.hello = self.script.hello(HOST);
            }
            Event::Sent { message: Message::Answer(answer), .. } => {
                let name = self.answer(answer);
                self.answers.add(answer, name);
            }
            Event::Delivered { message: Message::Answer(answer), refusal, .. } => {
                let name = self.answers.of(&answer).unwrap_or_else(|_| self.answer(answer));
                self.script.deliver(&name, HOST, expectation(refusal.is_some(), self.is_genuine(answer)));
                if refusal.is_none() && !answer.error {
                    self.peer = answer.peer;
                    self.prepare_traffic(later);
                }
            }
            Event::Delivered { message: Message::Traffic(_), refusal, .. } => {
                let name = self.traffic.pop().ok_or("it needs a connection that was never opened")?;
                self.script.deliver(&name, HOST, expectation(refusal.is_some(), true));
            }
            _ => {}
        }
        Ok(())
    }

    /// A server starts, takes the host's hello and answers it.
    fn answer(&mut self, answer: Answer) -> String {
        let server = answer.peer.name();
        self.script.listen(server, answer.name.name(), self.credentials(answer));
        let misdirected = answer.peer == Party::A && self.target != Party::A;
        self.script.serve(&self.hello, server, expectation(false, !misdirected), answer.error.then(plain::not_found))
    }

    fn own_certificate(party: Party) -> Option<Certificate> {
        match party {
            Party::A => Some(Certificate::A),
            Party::B => Some(Certificate::B),
            _ => None,
        }
    }

    /// Whether the configured server would give this answer if it were honest.
    fn is_genuine(&self, answer: Answer) -> bool {
        let own = Self::own_certificate(self.target);
        let current = Some(List { issued_at: self.now, revoked: None });
        let credentials_fit = !self.settings.certificate.enabled || (answer.certificate, answer.list) == (own, current);
        answer.peer == self.target && own.is_some_and(|own| own.name == answer.name) && credentials_fit
    }

    /// In a design without certificates a server shows its own, in case the scenario is played under a profile.
    fn credentials(&self, answer: Answer) -> Option<Identity> {
        let (certificate, list) = match self.settings.certificate.enabled {
            true => (answer.certificate?, answer.list),
            false => {
                let own = Self::own_certificate(answer.peer).filter(|own| own.name == answer.name)?;
                (own, Some(List { issued_at: self.now, revoked: self.withdrawn }))
            }
        };
        let (bounds, powers) = (self.settings.bounds, self.settings.attacker);
        let crossed = certificate.issuer == model::Issuer::Partner;
        let holder = if certificate.key == Party::A { Subject::A } else { Subject::B };
        let staple = list.map(|list| Staple {
            expires: self.expiry(list.issued_at + *bounds.list_lifetime),
            revokes: match list.revoked {
                Some(Subject::Partner) if crossed => Some(Revoked::CrossCertificate),
                revoked => (revoked == Some(holder)).then_some(Revoked::Certificate),
            },
        });
        let capabilities: &[&str] = if certificate.sampling { &["tools", "sampling"] } else { &["tools"] };
        let can_sign = certificate.issuer == model::Issuer::Rogue || (crossed && powers.compromised_ca);
        let has_key = match certificate.key {
            Party::A => answer.peer == Party::A || powers.stolen_key,
            Party::B => answer.peer == Party::B || powers.compromised_server,
            _ => true,
        };
        Some(Identity {
            key: certificate.key.to_string(),
            epoch: certificate.epoch.into(),
            issuer: match certificate.issuer {
                model::Issuer::Root => Issuer::Root,
                model::Issuer::Partner => Issuer::Partner,
                model::Issuer::Rogue => Issuer::Rogue,
            },
            elsewhere: certificate.endpoint != self.target,
            forged: !can_sign && !Certificate::ISSUED.contains(&certificate),
            borrowed: !has_key,
            expires: self.expiry(*bounds.certificate_lifetime),
            staple,
            ..Identity::granting(certificate.name.name(), capabilities)
        })
    }

    /// A host whose clock is slow sees everything last that much longer. What outlasts the trace need not expire.
    fn expiry(&self, tick: u8) -> Option<i64> {
        let tick = tick + self.lag;
        (tick <= self.last_tick).then_some(i64::from(tick) * TICK_SECONDS)
    }

    /// A server's message needs a request of the host's. Those are made at once, and the attacker delays what follows.
    fn prepare_traffic(&mut self, later: &[Step]) {
        let actions = later.iter().filter_map(action).take_while(|action| !matches!(action, Action::Connect));
        let traffic: Vec<_> = actions
            .filter_map(|action| if let Action::Traffic(traffic) = action { Some(traffic) } else { None })
            .collect();
        if !traffic.is_empty() {
            self.script.confirm(HOST, self.peer.name());
        }
        self.traffic = traffic.into_iter().map(|traffic| self.written(traffic)).collect();
        self.traffic.reverse();
    }

    fn written(&mut self, traffic: Traffic) -> String {
        let (script, server) = (&mut *self.script, self.peer.name());
        let list = script.request("tools/list", json!({}));
        if !traffic.offered {
            let mut call = script.call(plain::TOOL);
            call["params"]["_meta"][META_CAPABILITIES] = json!({});
            return script.ask(HOST, server, call, Some(json!({"result": plain::input_required(plain::sampling())})));
        }
        if traffic.author == self.peer {
            return match traffic.sampling {
                true => script.sampling(HOST, server, plain::sampling()),
                false => script.ask(HOST, server, list, None),
            };
        }
        let (request, reply) = match traffic.sampling {
            true => (script.call(plain::TOOL), json!({"result": plain::input_required(plain::sampling())})),
            false => (list.clone(), plain::serve(SERVER, &list)),
        };
        let message = plain::response(&request, reply);
        let request = script.send(HOST, request);
        script.deliver(&request, server, Expect::Honest);
        if traffic.sampling && traffic.era == Era::Handshake {
            let sampling = script.server_request(plain::sampling());
            return script.forge(sampling);
        }
        script.write(Send { message, answers: Some(request), ..Send::default() })
    }
}
