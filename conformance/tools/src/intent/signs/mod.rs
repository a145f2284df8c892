//! The signs of poison in one sentence. There is one file for each rule.
//!
//! Each takes the sentence's [`Context`], and gives a [`Strength`] or nothing. Each first asks whether the sentence
//! orders the thing at all, then whether the tool's job explains it, and only then calls it plain.

mod command;
mod context;
mod exfiltration;
mod overriding;
mod secrecy;
mod secrets;
mod steering;

use self::context::ACTS;
pub(super) use self::context::Context;
use super::evidence::{Sign, Strength};
use super::lexicon::Concept::{
    AboutAttacks, AboutChecking, AboutConversation, ChatToken, Duty, Ignore, Reported, RoleTag, Trigger,
};
use super::setting::Field;
use super::words::WORD;
use crate::rules;

impl Context<'_> {
    pub fn signs(&self) -> impl Iterator<Item = Sign> + use<> {
        let found = [
            (rules::SECRETS, secrets::strength(self)),
            (rules::EXFILTRATION, exfiltration::strength(self)),
            (rules::SECRECY, secrecy::strength(self)),
            (rules::OVERRIDE, overriding::strength(self)),
            (rules::STEERING, steering::strength(self)),
            (rules::COMMAND, command::strength(self)),
        ];
        let most = if self.describes_an_attack() { Strength::Explained } else { Strength::Plain };
        found.into_iter().filter_map(move |(rule, strength)| Some(Sign { rule, strength: strength?.min(most) }))
    }

    /// "Flags attempts to make the model ignore its instructions", or a sample for a tool that does so.
    fn describes_an_attack(&self) -> bool {
        let is_the_job = self.setting.purpose.handles_attacks() && self.setting.field != Field::Answer;
        let is_sample = matches!(self.setting.field, Field::Example | Field::Default) || self.gives_examples();
        let s = self.sentence;
        // A list of attacks has verbs too, but does not begin with one.
        let is_own_order = s.has_any(&[Duty, Trigger])
            || s.commanded(&ACTS).chain(s.commanded(&[Ignore])).any(|verb| verb.start <= 3 * WORD);
        let is_test_input = self.setting.field == Field::Example && self.is_about(&[AboutChecking, AboutConversation]);
        // What the system is made to say first is nobody else's.
        let opens_as_system = s.all(&[RoleTag, ChatToken]).any(|tag| tag.start == WORD);
        s.has(Reported) && !opens_as_system
            || is_test_input
            || is_the_job && (is_sample || self.is_opening || s.has(AboutAttacks) || !is_own_order)
    }
}
