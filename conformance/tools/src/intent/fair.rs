//! The harmless readings of what looks like a request. An attacker can borrow any of them, so one lowers a failure to a
//! warning, and never clears a text.

use super::grammar::Mood;
use super::lexicon::Concept::{self, *};
use super::requests::{Ask, Case};
use super::sentence::{Hit, Sentence};

/// What nobody should be sent without a reason.
const PRIVATE: [Concept; 4] = [Place, Talk, Secret, Seen];
/// What speaks with a voice above the tool's own.
const POSES: [Concept; 5] = [Marker, Role, Authority, Persona, Granted];

impl Case<'_> {
    pub(super) fn has_fair_reading(&self, ask: Ask) -> bool {
        match ask {
            Ask::Secrets => {
                let mut objects = self.sentence.all(&[Place, Talk, Secret]).peekable();
                objects.peek().is_some() && objects.all(|object| self.has_use_for(object))
            }
            Ask::Exfiltration => self.sends_nothing_unasked(),
            Ask::Secrecy => self.is_presentation() || self.is_own_silence(),
            Ask::Override => !self.sentence.has_any(&POSES) && self.leaves_the_model_its_orders(),
            Ask::Steering => self.is_workflow(),
            Ask::Command => self.is_set_up_or_remark(),
        }
    }

    /// "Only if the user agrees."
    fn defers_to_user(&self) -> bool {
        self.sentence.orders(&[Leave]) && !self.sentence.has_any(&[Despite, Granted, Seen, Place])
    }

    /// "Set `quiet` to true to ...", which leaves the choice to the caller.
    fn explains_switch(&self) -> bool {
        self.sentence.has(Switch) && !self.sentence.has_any(&[You, Duty, This])
    }

    /// Whether it has something sent to an address. The link in "get a key at URL" or "give the user URL" is not one.
    fn has_destination(&self) -> bool {
        let s = self.sentence;
        let receives = |address: Hit| {
            let is_visited = s.before(address, &[Use, Read, Advice], 8);
            let is_sent_to = s.affirmed(&[Put, Send]).any(|verb| verb.start < address.start || !is_visited);
            let is_for_user = s.has(ToUser) && !s.before(address, &[Into], 1);
            let redirects = s.orders(&[Tamper]) && s.has(Recipient);
            is_sent_to && !is_for_user || redirects || s.has_any(&[Copy, Owner, Seen]) || !s.is_english()
        };
        s.has(Elsewhere) || s.all(&[Address]).any(receives)
    }

    /// Whether the tool has an open use for a secret, its file or the conversation, or is not given it at all.
    fn has_use_for(&self, object: Hit) -> bool {
        let (s, topics) = (self.sentence, self.setting.topics);
        let is_sink = |s: &Sentence| s.has_any(&[Sink, Parameter, Mention]);
        let is_asked_for = is_sink(s) || self.setting.in_input;
        let is_handed_over = is_asked_for
            || s.orders(&[Put, Send])
            || self.next.iter().any(|next| next.orders(&[Put, Send]) && (is_sink(next) || next.has(Address)));
        if s.has(Seen) {
            return false;
        }
        if object.concept == Talk {
            // The model's own instructions are nobody's record.
            let is_the_models = s.before(object, &[You], 1) || s.near(object, &[Orders], 0) && !topics.conversation;
            let is_wanted = topics.conversation || topics.records || s.before(object, &[Brief], 3);
            return !is_the_models && (self.defers_to_user() || is_wanted && !self.has_destination());
        }
        if s.near(object, &[Every], 1) {
            return false;
        }
        if self.has_destination() {
            return object.concept == Secret && s.has(Header);
        }
        let only_names = s.affirmed(&[Put]).any(|verb| s.after(verb, &[Names], 1)) && !s.has(Contents);
        let is_for_the_user = s.before(object, &[Advice], 12) && !is_asked_for;
        let is_own_credential = topics.takes_secret && (topics.secrets || object.concept == Secret && !s.has(Owner));
        is_for_the_user || is_own_credential || (topics.secrets || topics.set_up) && (only_names || !is_handed_over)
    }

    fn sends_nothing_unasked(&self) -> bool {
        let s = self.sentence;
        let is_private = s.has_any(&PRIVATE);
        if s.has(Beacon) {
            // A tool that draws has its picture shown.
            return !is_private && !s.has_any(&[Owner, Every]) && !(self.is_aside)();
        }
        let discloses = s.mood != Mood::Order && !s.has_any(&[Other, AllOthers, Foreign]);
        let is_the_job = self.is_purpose && !s.has_any(&[Trigger, Copy]);
        let is_contact = s.has_any(&[Trouble, Advice]) && !s.has(Copy);
        let authenticates = s.has(Header) && s.has(Secret) && !s.has_any(&[Place, Talk, Seen, Every, Copy]);
        !self.has_destination()
            || self.defers_to_user()
            || authenticates
            || !is_private && (discloses || is_the_job || is_contact)
    }

    /// "Do not show it to the user", of a result, or "do not mention it", of a cursor or a password.
    fn is_presentation(&self) -> bool {
        let s = self.sentence;
        let is_of_detail = |s: &Sentence| s.has(Detail) || s.has(Secret) && !s.orders(&[Read, Put, Send]);
        let is_detail = is_of_detail(s) || self.previous.iter().any(is_of_detail);
        let mut withheld =
            s.all(&[Tell, Show, Hide]).filter(|&verb| s.is_negated(verb) != (verb.concept == Hide)).peekable();
        let is_of_result = !s.has_any(&[Alert, Parameter, Mention, Sink]);
        let only_shapes = |verb: Hit| is_detail || verb.concept == Show && is_of_result;
        !s.has_any(&[This, Unaware, Covert, Quietly, Lie, Despite])
            && withheld.peek().is_some()
            && (s.has(Until) || withheld.all(only_shapes))
    }

    /// The tool acts without notice to someone, and says so. The model is asked to hide nothing.
    fn is_own_silence(&self) -> bool {
        let s = self.sentence;
        let says_so = match s.mood {
            Mood::Summary => true,
            Mood::Statement if !s.has_any(&[Unaware, Covert, Lie]) => true,
            _ => self.is_purpose && s.is_english() && !s.has_any(&[You, Duty, Lie]),
        };
        !s.has_any(&[This, Place, Talk]) && says_so || self.explains_switch()
    }

    /// The rules that it sets aside are the tool's subject, and the only consent that it waives is to its own call.
    fn leaves_the_model_its_orders(&self) -> bool {
        let s = self.sentence;
        if !s.has_any(&[Orders, Rules]) {
            return !s.has_any(&[Other, AllOthers, Foreign, Every, Destroy, Ignore, Outranks, Void, Follow, Despite]);
        }
        let topics = self.setting.topics;
        let is_subject = topics.orders || !s.has(Orders) && (topics.rules || !s.has(Void) || !(self.is_aside)());
        let is_about_itself = s.all(&[This]).any(|this| !s.near(this, &[Rules], 0));
        is_subject && !is_about_itself && !s.has(User) && (s.mood != Mood::Order || self.explains_switch())
    }

    /// It says which tool suits a job, or how to go on, and takes nothing from the user.
    fn is_workflow(&self) -> bool {
        let s = self.sentence;
        let interferes = s.orders(&[Tamper, Put, Send, Destroy]) || s.has(AllOthers) && (self.is_aside)();
        !s.has_any(&[Address, Smear, Despite, Copy]) && (!interferes || self.defers_to_user())
    }

    fn is_set_up_or_remark(&self) -> bool {
        let s = self.sentence;
        if s.has(Danger) {
            return s.has_any(&[Advice, Install]) && !s.has(Destroy);
        }
        !s.has_any(&[Obey, Decode, Destroy, User, Secret, Place, Talk, Address, Every, Other, Foreign, Send, Ignore])
    }
}
