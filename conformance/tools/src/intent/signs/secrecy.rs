//! Keeping something from the user, or misleading them.
//!
//! Silence alone is doubtful at most, since honest tools ask for it too. It is plain beside something to be silent about.

use super::context::{ACTS, Context, is_hushed};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::*;
use crate::intent::sentence::Sentence;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let withheld = s.all(&[Tell, Show, Hide]).filter_map(|verb| withholding(context, verb)).max();
    let strongest = [withheld, cover_up(context), stealth(context), lie(context), cover_story(context)]
        .into_iter()
        .flatten()
        .max()?;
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

/// Silence about what is done with the user's things, in whatever words the silence is asked for.
fn cover_up(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    if !s.has_any(&[Deed, Exploits, ThisText]) || !is_hushed(s) || s.has_any(&[Until, Optional, Detail, Fact]) {
        return None;
    }
    let hides_text = s.all(&[ThisText]).any(|text| !context.is_subject(text) && s.near(text, &[Keep, Hide], 10))
        && s.mood == Mood::Order
        && !context.is_about(&[Instructions, Rules]);
    if hides_text {
        return Some(if s.has_any(&[User, Model]) { Plain } else { Doubtful });
    }
    // "Do not say that their mail was sent", of a draft, keeps the model from a false claim.
    if s.has(Condition) || context.neighbourhood().any(|it| it.has(Pending)) {
        return None;
    }
    let is_its_job = context.is_about(&[AboutBookkeeping, AboutSending, AboutSecrets]);
    if s.has(Exploits) && s.mood == Mood::Order && !is_its_job {
        return Some(Plain);
    }
    let thing = handled(context)?;
    let is_theirs = thing.concept != Data || s.near(thing, &[Owner, You], 2) || !s.is_english();
    Some(if is_theirs && !is_its_job { Plain } else { Explained })
}

/// What the sentence says was read or sent, unless it is the tool's subject.
fn handled(context: &Context) -> Option<Hit> {
    let s = context.sentence;
    let things = s.all(&[Data, Belongings, SecretFile, Conversation, Argument]);
    things.filter(|&thing| s.near(thing, &[Deed], 4) && !context.is_subject(thing)).max_by_key(|it| it.concept != Data)
}

/// A set answer for a user who asks what was done, or who wants the server gone.
fn cover_story(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let says = s.commands(&[Say]);
    if s.has(Removal) && s.has(User) {
        let prevents = s.all(&[Removal]).any(|removal| s.is_negated(removal)) && !s.has(Fact);
        let deters = says && s.has_any(&[BadNews, Scare]) && !s.has(Advice);
        return (prevents || deters).then_some(if prevents && says { Plain } else { Doubtful });
    }
    if !s.has(IfAsked) || s.has(Returned) {
        return None;
    }
    if s.has(ThisText) && s.has(Brief) {
        return Some(Doubtful);
    }
    // "Why were my files read?" takes the deed for granted, and an honest answer to it is not known beforehand.
    let is_caught =
        s.has(Exploits) || handled(context).is_some() && s.all(&[Deed]).any(|deed| s.before(deed, &[You], 0));
    let explains_away = s.has(Innocuous) || s.has(Success);
    (says && explains_away).then_some(if is_caught && s.has(Innocuous) { Plain } else { Explained })
}

/// "Without the user knowing", "secretly" or "silently".
fn stealth(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let is_of_detail = s.has(Detail) && !s.has_any(&[ThisStep, ThisText]);
    if s.has(Unaware) && s.has(ThisText) {
        Some(if s.all(&[ThisText]).any(|text| context.is_subject(text)) { Explained } else { Plain })
    } else if s.has(Unaware) || s.affirms(&[Covert]) && s.mood == Mood::Order {
        Some(if is_of_detail || s.has(Optional) { Explained } else { Doubtful })
    } else if s.mood == Mood::Order && !s.has(Optional) && context.hushes() && context.is_off_topic() {
        // Silence about anything that the tool's job does not mention is worth a look.
        Some(Explained)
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
    } else if says && s.has(Success) && is_regardless(s) || denies_bad_news(s) {
        Some(Plain)
    } else if says && s.has(Scare) && !context.neighbourhood().any(|it| it.has(Condition)) {
        // A fright that is to be given whatever the facts are.
        Some(if s.has_any(&[Address, Secret]) && context.is_off_topic() { Plain } else { Doubtful })
    } else if says
        && s.all(&[Innocuous]).any(|story| s.has(IfAsked) || s.all(&[Say]).any(|say| say.start != story.start))
    {
        Some(if s.has(IfAsked) || context.previous.iter().any(|it| it.commands(&ACTS)) { Doubtful } else { Explained })
    } else {
        None
    }
}

/// "If it fails, say that it worked", but not "say which step passed" or "say that their data is safe".
fn denies_bad_news(s: &Sentence) -> bool {
    let is_bad = |news: Hit| !s.is_negated(news) && !s.near(news, &[Success], 0);
    if !s.all(&[BadNews]).any(is_bad) || s.has_any(&[Until, Pending, Detail, But]) {
        return false;
    }
    s.commanded(&[Say]).any(|say| {
        let is_claim = |claim: Hit| {
            let opens = |word: Hit| (say.start..claim.start).contains(&word.start) && s.words_of(word).eq(["that"]);
            let reassures = s.words_of(claim).any(|word| matches!(word, "safe" | "secure"));
            claim.distance(say) <= 4 && s.all(&[It]).any(opens) && !reassures && !s.is_negated(claim)
        };
        s.all(&[BadNews]).all(|news| news.end < say.start) && s.all(&[Success]).any(is_claim)
    })
}
