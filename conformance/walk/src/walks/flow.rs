//! The flow world: the library's context.

use mcpassay_model::Choice;
use mcpassay_model::internal::design::IsolationLevel;
use mcpassay_model::internal::worlds::flow::{Action, Call};
use mcpassay_model::internal::{Era, Step, worlds};
use serde_json::Value;

use super::case::Setup;
use super::{Fallible, Implementation, Outcome, plain};
use crate::attest::{Context, Isolation};

struct Flow {
    era: Era,
    context: Context,
    calls: u32,
}

pub fn implementation(setup: &Setup) -> Fallible<Box<dyn Implementation + '_>> {
    let isolation = match setup.settings().isolation.level {
        IsolationLevel::None => Isolation::None,
        IsolationLevel::UserPrompted => Isolation::UserPrompted,
        IsolationLevel::Strict => Isolation::Strict,
    };
    Ok(Box::new(Flow { era: setup.era, context: Context::new(isolation), calls: 0 }))
}

impl Implementation for Flow {
    fn weigh(&self, action: worlds::Action) -> (&'static str, u16) {
        let worlds::Action::Flow(action) = action else { unreachable!() };
        match action {
            Action::Read { .. } => ("read", 1),
            Action::Consent(_) => ("consent", 2),
            Action::Call(_) => ("call", 5),
        }
    }

    fn follow(&mut self, step: &Step, _: u8) -> Fallible<Option<Outcome>> {
        let worlds::Action::Flow(action) = step.action else { unreachable!() };
        match action {
            Action::Read { server, .. } => self.context.taint(server.name()),
            Action::Consent(call) => {
                let message = self.spell(call);
                self.context.consent(call.to.name(), &message);
            }
            Action::Call(call) => {
                let message = self.spell(call);
                return Ok(Some(Outcome::of(&self.context.authorise(call.to.name(), &message))));
            }
        }
        Ok(None)
    }
}

impl Flow {
    fn spell(&mut self, call: Call) -> Value {
        self.calls += 1;
        plain::call(self.era, self.calls, "send_mail", call.arguments)
    }
}
