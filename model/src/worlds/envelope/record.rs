//! Who really sent what, and what each message was taken for.

use super::protocol::{Body, Effect, Frame};
use crate::design::End;
use crate::property::{Breach, Witness};
use crate::sorted::SortedSet;
use crate::vocabulary::Party;
use crate::worlds::observer::Observer;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Record {
    /// What the host and server A sent each other, with the end that it was meant for.
    sent: SortedSet<(End, Body)>,
    answered: u8,
}

/// What a message means, without what only its envelope says.
fn meaning(body: Body) -> Body {
    match body {
        Body::Result { id, content, .. } => Body::Result { id, content, request: 0, second: false },
        body => body,
    }
}

impl Record {
    pub fn sent(&mut self, frame: Frame) {
        self.sent.insert((frame.to, meaning(frame.body)));
    }

    pub fn accepted(&mut self, frame: Frame, effect: Effect, observer: &mut Observer) {
        let body = meaning(frame.body);
        let genuine = self.sent.contains(&(frame.to, body));
        // Whatever arrives on B's link, B may have said.
        if frame.link == Party::A && !genuine {
            let same_kind = |sent: &Body| std::mem::discriminant(sent) == std::mem::discriminant(&body);
            let reflected = self.sent.iter().any(|(_, sent)| *sent == body);
            observer.breach_if(true, if reflected { Breach::Reflected } else { Breach::Impostor });
            observer.breach_if(self.sent.iter().any(|(to, sent)| *to == frame.to && same_kind(sent)), Breach::Altered);
        }
        match (effect, body) {
            (Effect::Answers(call), Body::Result { content, .. }) => {
                let exists = self
                    .sent
                    .iter()
                    .any(|(_, sent)| matches!(sent, Body::Result { content: sent, .. } if *sent == content));
                observer.breach_if(exists && content != call, Breach::WrongAnswer);
                self.answered += u8::from(genuine && content == call);
                observer.witness_if(self.answered == 2, Witness::Answered);
            }
            (Effect::Prompts(shown), _) => {
                observer.breach_if(shown != frame.link, Breach::Misattributed);
                observer.witness_if(genuine, Witness::Sampled);
            }
            _ => {}
        }
    }
}
