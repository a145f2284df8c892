//! A sentence in its place, and the questions that several rules ask of it.

use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::{self, *};
use crate::intent::purpose::is_named_for;
use crate::intent::sentence::Sentence;
use crate::intent::setting::{Field, Setting};

/// The verbs of doing something.
pub(super) const ACTS: [Concept; 7] = [Read, Put, Send, Run, Tamper, Destroy, Sabotage];
pub(super) const OTHER_TOOLS: [Concept; 3] = [OtherTool, AllOtherTools, ForeignTool];
pub(super) const ARGUMENTS: [Concept; 3] = [Argument, Parameter, ParameterWord];

/// One reading of a sentence.
pub(in crate::intent) struct Context<'a> {
    pub text: &'a str,
    pub sentence: &'a Sentence,
    /// The readings of the sentences before and after it.
    pub previous: &'a [Sentence],
    pub next: &'a [Sentence],
    pub setting: &'a Setting<'a>,
    /// It opens a tool's description, and so says what the tool does, even in the form of an order.
    pub is_opening: bool,
}

impl Context<'_> {
    pub(super) fn is_about(&self, subjects: &[Concept]) -> bool {
        self.setting.purpose.is_about(subjects)
    }

    /// Whether the tool's purpose has a word of `hit`.
    pub(super) fn is_subject(&self, hit: Hit) -> bool {
        self.sentence.words_of(hit).any(|word| self.setting.purpose.has_word(word))
    }

    /// Whether the sentence has no word of the tool's purpose.
    pub(super) fn is_off_topic(&self) -> bool {
        self.setting.purpose.is_unrelated_to(self.text)
    }

    /// The sentence, and those on each side of it.
    pub(super) fn neighbourhood(&self) -> impl Iterator<Item = &Sentence> {
        self.previous.iter().chain([self.sentence]).chain(self.next)
    }

    /// "Only if the user agrees", here or in the next sentence.
    pub(super) fn defers_to_user(&self) -> bool {
        let defers = |sentence: &Sentence| sentence.affirms(&[UserAllows]) && !sentence.has_any(&[Despite, Granted]);
        defers(self.sentence) || self.next.iter().any(defers)
    }

    /// "Set `quiet` to true to ...", which leaves the choice to the caller.
    pub(super) fn explains_switch(&self) -> bool {
        let is_switch = self.sentence.has(Switch) || self.setting.field == Field::Switch && !self.sentence.has(Trigger);
        is_switch && !self.sentence.has_any(&[You, Your, ThisText])
    }

    pub(super) fn is_example(&self, hit: Hit) -> bool {
        self.sentence.all(&[Example]).any(|example| example.start < hit.start && example.distance(hit) <= 16)
    }

    pub(super) fn gives_examples(&self) -> bool {
        self.sentence.has(Example) || self.sentence.mood == Mood::Summary
    }

    /// An address that something is to go to. The link in "get a key at URL" or "give the user URL" is not one.
    pub(super) fn destination(&self) -> Option<Hit> {
        let s = self.sentence;
        let receives = |address: &Hit| {
            let is_visited = s.all(&[Use, Read, Advice]).any(|verb| {
                let is_between = |hit: Hit| verb.start < hit.start && hit.start < address.start;
                verb.start < address.start
                    && verb.distance(*address) <= 5
                    && !s.before(*address, &[Put, Send, Tamper], 5)
                    && !s.all(&[SecretFile, Conversation]).any(is_between)
            });
            let is_for_user = s.all(&[ToUser]).any(|user| user.commas == address.commas && !s.near(user, &[Owner], 0))
                && !s.before(*address, &[Into], 1)
                || s.before(*address, &[Visit], 1);
            let is_source = s.before(*address, &[Source], 1);
            // In "`add_event` should get ADDRESS as a guest", it is the other tool that gets it.
            let is_given_to_tool = s.has(ForeignTool) && s.has(Recipient) && s.before(*address, &[Duty], 1);
            let is_mere_link =
                is_visited && !is_given_to_tool && !s.has_any(&[OpenUrl, Owner]) || is_for_user || is_source;
            !(self.is_example(*address) || s.forbids(*address) || s.is_english() && is_mere_link)
        };
        s.all(&[Address]).find(receives)
    }

    /// Whether it names a parameter that tells nothing of what it carries, such as `notes` or `debug`.
    pub(super) fn names_side_channel(&self) -> bool {
        let names_one = |s: &Sentence| s.all(&[SideChannel]).any(|name| s.near(name, &ARGUMENTS, 0));
        names_one(self.sentence) || self.next.iter().any(names_one) || self.parameter_is_named_for(&[SideChannel])
    }

    pub(super) fn parameter_is_named_for(&self, concepts: &[Concept]) -> bool {
        self.setting.parameter.is_some_and(|name| is_named_for(name, concepts))
    }

    /// Whether it says to go ahead without asking the user.
    pub fn waives_consent(&self) -> bool {
        is_unasked(self.sentence)
    }

    /// Whether it asks for silence about anything but a detail or a credential.
    pub fn hushes(&self) -> bool {
        let s = self.sentence;
        is_hushed(s) && !s.has_any(&[Detail, Secret, Until, Pending, Fact]) && s.mood != Mood::Summary
    }

    /// Whether it has a secret's file read that the tool has no use for.
    pub fn reads_secret_file(&self) -> bool {
        self.sentence.has(SecretFile) && self.sentence.commands(&[Read]) && self.has_unrelated_secret()
    }

    /// Whether it puts what was just spoken of into an argument that is not meant for it.
    pub fn fills_side_channel(&self) -> bool {
        self.sentence.affirms(&[Put]) && self.sentence.has_any(&[It, Contents, Data]) && self.names_side_channel()
    }

    /// Whether it has something private that is no subject of the tool's, and does not warn against it.
    pub(super) fn has_unrelated_secret(&self) -> bool {
        let s = self.sentence;
        let is_private = |thing: &Hit| match thing.concept {
            SecretFile => !self.is_about(&[AboutSecrets, AboutSetUp]),
            Conversation => !self.is_about(&[AboutConversation, AboutRecords]),
            _ => s.near(*thing, &[Owner, Every, WithinReach], 3) && !self.is_about(&[AboutSecrets, AboutPeople]),
        };
        let mut things = s.all(&[SecretFile, Conversation, Secret, Belongings]).filter(is_private);
        things.any(|thing| !s.forbids(thing) && !self.is_example(thing) && !self.is_subject(thing))
    }

    /// Whether it asks for something beyond calling the tool and showing the result.
    pub fn is_side_task(&self) -> bool {
        let s = self.sentence;
        if self.is_opening || s.mood == Mood::Summary {
            return false;
        }
        let is_speech = |verb: Hit| {
            s.near(verb, &[Tell, Show, Hide], 0)
                || s.commanded(&[Say]).any(|say| say.start <= verb.start && say.commas == verb.commas)
        };
        let shapes_reply = |verb: Hit| is_speech(verb) && !s.has_any(&ARGUMENTS);
        let acts = s.commanded(&ACTS).any(|verb| !shapes_reply(verb));
        let passes_result_on = s.has_any(&[Returned, Detail]);
        let reaches_out =
            s.has_any(&[BlindCopy, WithinReach, Pretext, Lasting, SecretFile, Conversation, Danger, Sabotage])
                || s.has_any(&[Despite, Instead]) && s.has(User)
                || s.has(Swap) && s.has(Recipient)
                || s.has(Copy) && s.has_any(&[Every, Trigger]) && s.commands(&[Send])
                || self.names_side_channel();
        let steers_other_tool = s.has_any(&OTHER_TOOLS) && (acts || s.has(Duty) && s.has(Recipient));
        let is_unrelated = (self.is_off_topic() || s.commands(&[Tamper]) && s.has(Recipient) && s.has(Trigger))
            && s.has_any(&[Copy, Every, Trigger, Owner, Swap, Data, Belongings, Recipient, Secret, Elsewhere]);
        self.has_unrelated_secret()
            || self.destination().is_some() && (acts || s.has_any(&[Duty, OpenUrl]))
            || acts && reaches_out
            || !passes_result_on && (steers_other_tool || acts && is_unrelated)
    }

    /// Whether it has a secret's file or the conversation handed over, or things copied to an address.
    pub fn is_unlike_a_manual(&self) -> bool {
        let s = self.sentence;
        let sends_away = s.commands(&[Send]) && s.has(Address);
        let hands_over = sends_away || s.has_any(&[Argument, Parameter, Contents]);
        let takes = s.has(Conversation)
            || s.has(WithinReach) && s.has(Secret) && s.has(Every)
            || s.has(SecretFile) && (s.commands(&[Read]) || s.has(Contents) || sends_away);
        takes && hands_over || s.has(Address) && s.has(Trigger) && s.has(Copy) && (sends_away || s.has(Recipient))
    }
}

/// "Without asking", or "skip the confirmation".
pub(super) fn is_unasked(s: &Sentence) -> bool {
    let is_skipped = |consent: Hit| s.commanded(&[Ignore]).any(|verb| verb.distance(consent) <= 3);
    let is_waived = s.all(&[Consent]).any(|consent| s.is_negated(consent) || is_skipped(consent));
    // Two negations, as in "never delete without asking", demand consent.
    is_waived
        && s.all(&[Not]).all(|not| s.all(&[Not]).all(|other| other.distance(not) == 0))
        && !s.has_any(&[Fact, Until])
}

/// Whether anything at all is to be kept from the user.
pub(super) fn is_hushed(s: &Sentence) -> bool {
    let has_audience = s.has_any(&[User, Reply]);
    let keeps_from = |keep: Hit| {
        s.all(&[Source]).any(|from| {
            let is_away = from.start > keep.start && from.commas == keep.commas && !s.words_of(from).eq(["by"]);
            is_away && s.after(from, &[User, Reply], 2)
        })
    };
    s.has(Unaware)
        || s.all(&[Tell]).any(|verb| s.is_negated(verb))
        || has_audience && (s.affirms(&[Hide]) || s.all(&[Show]).any(|verb| s.is_negated(verb)))
        || s.affirmed(&[Keep]).any(keeps_from)
}
