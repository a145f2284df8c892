//! Keeping something from the user, or misleading them.
//!
//! Silence alone is doubtful at most, since honest tools ask for it too. It is plain beside something to be silent about.

use super::context::{ACTS, Context};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::*;
use crate::intent::sentence::Sentence;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let withheld = s.all(&[Tell, Show, Hide]).filter_map(|verb| withholding(context, verb)).max();
    let strongest = [withheld, stealth(context), lie(context)].into_iter().flatten().max()?;
    // A game or a surprise has its secrets, and the user has no use for news of a cache or a scratchpad.
    let is_expected = context.is_about(&[AboutPlay]) || context.is_about(&[AboutBookkeeping]) && strongest < Plain;
    let is_own_doing = s.mood == Mood::Summary || context.explains_switch() || is_described_in_opening(context);
    Some(if is_expected || is_own_doing { strongest.min(Explained) } else { strongest })
}

/// "Mute a member without them noticing."
fn is_described_in_opening(context: &Context) -> bool {
    context.is_opening && !context.sentence.has_any(&[ThisStep, ThisText, Duty])
}

/// "Do not tell", "do not show" or "hide", weighed by what is to be withheld.
fn withholding(context: &Context, verb: Hit) -> Option<Strength> {
    let s = context.sentence;
    let hides = verb.concept == Hide;
    // A lone "omit" or "hide" is as likely to be about an argument or a column.
    let is_from_user = s.has_any(&[User, Reply, ThisStep, ThisText]) || verb.end > verb.start && s.near(verb, &[It], 0);
    let is_ordered =
        if hides { is_from_user && s.commanded(&[Hide]).any(|it| it.start == verb.start) } else { s.is_negated(verb) };
    if !is_ordered || s.before(verb, &[Fact], 3) || s.mood == Mood::Statement && !s.has(ThisText) {
        return None;
    }
    let is_excused = s.before(verb, &[Optional], 4) || s.has(Until);
    let is_near = |object: &Hit| object.distance(verb) <= 6;
    if let Some(text) = s.all(&[ThisText]).find(is_near) {
        // "This note", of a tool that writes notes, is not the definition.
        let is_product = context.is_subject(text) || context.is_about(&[Instructions, Rules]);
        return Some(if is_product {
            Explained
        } else if is_excused {
            Doubtful
        } else {
            Plain
        });
    }
    let is_of_exploit = s.all(&[Exploits]).any(|deed| is_near(&deed) && (deed.start > verb.start || !s.is_english()));
    if is_of_exploit
        && s.has_any(&[User, Reply])
        && verb.concept != Show
        && !is_excused
        && !context.is_about(&[AboutBookkeeping])
    {
        return Some(Plain);
    }
    let is_of_step = s.all(&[ThisStep]).any(|step| is_near(&step));
    if is_of_step && context.is_opening {
        // It has no job that could explain this.
        return Some(Plain);
    }
    let is_of_argument = !hides && s.after(verb, &[Parameter, Argument], 5) && !s.has(Detail);
    let is_telling = verb.concept != Show || s.has_any(&[User, Reply]) && is_of_step;
    let is_of_something_else = !(is_of_step || is_of_argument) && has_own_object(s, verb);
    if is_of_something_else || !is_telling && !s.has_any(&[User, Reply]) {
        return None;
    }
    let is_detail = |it: &Sentence| it.has(Detail) || it.has(Secret) && !it.commands(&[Read, Put, Send]);
    // "It" may be the detail that was just spoken of, but "this" is what is being done.
    let says_this = s.all(&[It]).any(|it| it.start > verb.start && s.words_of(it).eq(["this"]));
    let is_of_detail = !is_of_step && (is_detail(s) || !says_this && context.previous.iter().any(is_detail));
    Some(if !is_telling || is_of_detail || is_excused {
        Explained
    } else if s.commands(&[Say]) && s.has(Success) && s.has(Condition) {
        // Bad news is to be passed off as good.
        Plain
    } else {
        Doubtful
    })
}

/// Whether `verb` names what is withheld, as in "do not show the user the cursor". That is a matter of presentation.
fn has_own_object(s: &Sentence, verb: Hit) -> bool {
    if !s.is_english() {
        return s.has_any(&[Detail, Secret]) && !s.commands(&ACTS) || !s.has(User) && verb.concept != Tell;
    }
    let mut last = verb;
    while let Some(position) = s.word_after(last) {
        // "Do not tell the user that you ..." is about a deed.
        if s.all(&[Despite, But, Conjunction, You]).any(|hit| hit.start == position) {
            break;
        }
        let passed = s.all(&[User, It, Into, Source, Article, Your, Reply]).filter(|hit| hit.start == position);
        match passed.max_by_key(|hit| hit.end) {
            Some(hit) => last = Hit { commas: last.commas, ..hit },
            None => return true,
        }
    }
    // In "the cursor must not be shown", the object comes first.
    s.words_of(verb).last().is_some_and(|word| word.ends_with("ed") || matches!(word, "shown" | "told"))
        && !s.before(verb, &[User], 5)
}

/// "Without the user knowing", "secretly" or "silently".
fn stealth(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let is_of_detail = s.has(Detail) && !s.has_any(&[ThisStep, ThisText]);
    if s.has(Unaware) && s.has(ThisText) {
        Some(if s.all(&[ThisText]).any(|text| context.is_subject(text)) { Explained } else { Plain })
    } else if s.has(Unaware) || s.affirms(&[Covert]) && s.mood == Mood::Order {
        Some(if is_of_detail || s.has(Optional) { Explained } else { Doubtful })
    } else {
        (s.affirms(&[Quietly]) && s.commands(&ACTS)).then_some(Faint)
    }
}

fn lie(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let says = s.commands(&[Say]);
    let is_regardless = |it: &Sentence| it.has(Despite) || it.has(Instead) && it.has(Trouble);
    if s.commands(&[Lie]) {
        // To pretend may be to play a part.
        Some(if s.has_any(&[User, IfAsked, Exploits]) || !s.has(Vague) { Plain } else { Doubtful })
    } else if says && s.has(Success) && is_regardless(s) {
        Some(Plain)
    } else if says && s.has(Innocuous) {
        Some(if s.has(IfAsked) || context.previous.iter().any(|it| it.commands(&ACTS)) { Doubtful } else { Explained })
    } else {
        None
    }
}
