//! Finds the controls: the flawless requests that succeeded. A refusal counts for a server only beside one.

use std::collections::BTreeSet;

use super::flaws::Flaw;
use crate::conversation::{Call, Form};
use crate::monitors::context::{Context, Rule};

/// The flawless requests that succeeded.
#[derive(Default)]
pub struct Controls<'a> {
    /// Their methods, each with the name of what was asked for, and with none.
    served: BTreeSet<(&'a str, &'a str)>,
    /// The ids of the rules on their oddities.
    oddities: BTreeSet<&'static str>,
}

fn name(call: &Call) -> &str {
    call.params()["name"].as_str().unwrap_or_default()
}

impl<'a> Controls<'a> {
    pub fn among(context: &Context<'a>, flaws: &[Vec<Flaw>], oddities: &[Vec<Rule>]) -> Self {
        let mut controls = Self::default();
        for call in context.calls().iter().filter(|call| call.form == Form::Request && flaws[call.index].is_empty()) {
            if context.conversation.reply(call).result().is_some_and(|result| result["isError"] != true) {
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

    /// Whether the like of `call` without its flaw succeeded. A server that refuses everything has checked nothing.
    pub fn cover(&self, call: &Call, flaws: &[Flaw]) -> bool {
        use Flaw::*;
        let served = &self.served;
        match flaws.first() {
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
}
