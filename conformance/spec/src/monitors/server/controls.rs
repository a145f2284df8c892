//! No evidence, no pass: a refusal counts only beside a control, and a restriction only where it was in force.

use std::collections::BTreeSet;

use super::prelude::*;
use crate::monitors::case::Case;
use crate::monitors::{CONNECTION, Occasion, place};

/// The flawless requests that succeeded.
#[derive(Default)]
pub(super) struct Controls<'a> {
    /// Their methods, each with the name of what was asked for, and with none.
    served: BTreeSet<(&'a str, &'a str)>,
    /// The ids of the rules on their oddities.
    oddities: BTreeSet<&'static str>,
}

fn name(call: &Call) -> &str {
    call.params()["name"].as_str().unwrap_or_default()
}

impl<'a> Controls<'a> {
    pub fn among(case: &Case<'a>, flaws: &[Vec<Flaw>], oddities: &[Vec<Rule>]) -> Self {
        let mut controls = Self::default();
        for call in
            case.conversation.calls.iter().filter(|call| call.form == Form::Request && flaws[call.index].is_empty())
        {
            if case.conversation.reply(call).result().is_some_and(|result| result["isError"] != true) {
                controls.served.extend([(call.method(), name(call)), (call.method(), "")]);
                controls.oddities.extend(oddities[call.index].iter().map(|rule| rule.id));
            }
        }
        controls
    }

    /// Whether a request was served that had `oddity`, which is then not the reason for a refusal.
    pub fn has_served(&self, oddity: Rule) -> bool {
        self.oddities.contains(oddity.id)
    }
}

impl<'a> Trial<'a> {
    /// Whether the like of `call` without its flaw succeeded. A server that refuses everything has checked nothing.
    fn has_control(&self, call: &Call) -> bool {
        use Flaw::*;
        let served = &self.controls.served;
        match self.flaws(call).first() {
            None => true,
            // The survey has opened a session.
            _ if call.method() == "initialize" => true,
            Some(Arguments | AlteredState | MovedState | MirrorParameter) => {
                served.contains(&(call.method(), name(call)))
            }
            Some(UnknownMethod | OtherRevision | Undeclared) => !served.is_empty(),
            _ if call.method().is_empty() || matches!(call.form, Form::Notification) => !served.is_empty(),
            _ => served.contains(&(call.method(), "")),
        }
    }

    pub fn on_reply(&self, rule: Rule, call: &Call, ok: bool, expected: &str) {
        self.weigh_reply(rule, call, must(ok), expected);
    }

    pub fn weigh_reply(&self, rule: Rule, call: &Call, finding: Finding, expected: &str) {
        if finding != Finding::Held || self.has_control(call) {
            (**self).weigh_reply(rule, call, finding, expected);
        }
    }

    pub fn on_head(&self, rule: Rule, exchange: &Exchange, finding: Finding, expected: &str) {
        if finding != Finding::Held || exchange.calls.iter().all(|&call| self.has_control(&self.calls()[call])) {
            (**self).on_head(rule, exchange, finding, expected);
        }
    }

    /// Judges a `message` that `rule` permits only on a condition. One that is allowed does not yet show the rule kept.
    pub fn on_restricted(
        &self,
        (rule, what): (Rule, &'static str),
        message: &Received,
        allowed: bool,
        expected: &str,
        shown: impl FnOnce() -> (String, Vec<usize>),
    ) {
        if !allowed {
            self.note_content(rule, Finding::Broke, expected, shown);
        } else if self.binds(rule) {
            let cause = message.answers.map(|call| &self.calls()[call]).or_else(|| self.last_work_before(message));
            let place = cause.and_then(place::subject).unwrap_or_else(|| CONNECTION.into());
            self.findings().allowed.insert(Occasion { rule: rule.id, what, place });
        }
    }

    /// Notes that the server answered `call` while `rule` forbade it `what`.
    pub fn restricted(&self, (rule, what): (Rule, &'static str), call: &Call) {
        if self.binds(rule) && self.is_plain(call) && self.reply(call).is_response() {
            let place = place::subject(call).unwrap_or_else(|| CONNECTION.into());
            self.findings().restricted.insert(Occasion { rule: rule.id, what, place });
        }
    }
}
