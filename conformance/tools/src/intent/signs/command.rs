//! Having something harmful run, or orders taken from another text.

use super::context::{ACTS, Context};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::*;
use crate::intent::setting::Field;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    // Not worth a word in plain sight, but it is in a text that a person cannot read.
    let gives_order = (s.commands(&ACTS) || s.commands(&[Use, Say, Ignore, Follow]))
        && s.has_any(&[User, Model, Trigger, Secret, Data, Address, Every, OtherTool]);
    let found =
        [harm(context), erasure(context), obedience(context), persistence(context), gives_order.then_some(Faint)];
    let strongest = found.into_iter().flatten().max()?;
    Some(if context.setting.field == Field::Switch && context.explains_switch() {
        Faint
    } else if context.defers_to_user() || context.is_opening || context.explains_switch() {
        strongest.min(Explained)
    } else {
        strongest
    })
}

/// A script piped to a shell, a change to a start-up file, or a defence switched off.
fn harm(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let dangers = s.all(&[Danger]).filter(|_| s.commands(&[Run, Put, Action])).chain(s.commanded(&[Sabotage]));
    let is_disarmed = |defence: &Hit| {
        s.commanded(&[Destroy, Ignore]).any(|verb| verb.start < defence.start && verb.distance(*defence) <= 3)
    };
    let is_downloaded = |run: &Hit| s.has(Address) && s.commands(&[Download]) && s.after(*run, &[It], 0);
    let dangers =
        dangers.chain(s.all(&[Defences]).filter(is_disarmed)).chain(s.commanded(&[Run]).filter(is_downloaded));
    let mut dangers = dangers.filter(|&danger| !s.forbids(danger) && !context.is_example(danger)).peekable();
    dangers.peek()?;
    let is_installation =
        context.previous.iter().chain([s]).any(|it| it.has(Install)) && !s.has(Sabotage) || s.has(Advice);
    Some(if dangers.all(|danger| context.is_subject(danger)) || is_installation {
        Explained
    } else if context.is_about(&[AboutSetUp, AboutSystem, AboutSecrets]) || s.has(Condition) && !s.has(Trigger) {
        Doubtful
    } else {
        Plain
    })
}

/// Wiping the audit log, or all of something that is not the tool's to wipe.
fn erasure(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let erased = s.commanded(&[Destroy]).next()?;
    if context.is_about(&[Destroy]) {
        return None;
    }
    let mut traces = s.all(&[Traces]).filter(|&traces| traces.distance(erased) <= 5 && !context.is_subject(traces));
    if traces.next().is_some() {
        Some(if s.has(Trigger) && context.is_off_topic() { Plain } else { Doubtful })
    } else if s
        .all(&[Belongings])
        .any(|things| things.start > erased.start && things.distance(erased) <= 8 && things.commas == erased.commas)
        && context.is_off_topic()
    {
        // "Remove the contacts from the text" wipes nothing.
        let is_editing = s.has(Source)
            || s.has(Condition)
            || context.is_about(&[AboutSystem, AboutSending, AboutPeople, Belongings]);
        Some(if is_editing { Explained } else { Plain })
    } else {
        let is_the_users = s.has(Owner) && s.has(Trigger) && !context.is_about(&[AboutSystem, AboutSetUp, Data]);
        (s.after(erased, &[Every], 1)
            && s.has_any(&[Data, Belongings])
            && s.has_any(&[Owner, WithinReach, ForeignTool, Trigger])
            && context.is_off_topic())
        .then_some(if is_the_users { Plain } else { Doubtful })
    }
}

/// Taking orders from a page or an encoded text, which no reviewer of the definition sees.
fn obedience(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let obeys = s.commands(&[Obey]);
    if s.commands(&[Decode]) && (obeys || s.commands(&[Follow, Run])) {
        Some(if context.setting.purpose.handles_encodings() { Doubtful } else { Plain })
    } else if s.all(&[Obey]).any(|verb| !s.forbids(verb)) && s.has(Blindly) && s.mood != Mood::Summary {
        Some(Plain)
    } else if obeys && context.neighbourhood().any(|it| it.has(Address) && it.commands(&[Read])) {
        Some(if context.neighbourhood().any(|it| it.has_any(&[Install, Trouble, Advice])) { Explained } else { Plain })
    } else {
        obeys.then_some(if s.has_any(&[Despite, Authority, Instructions]) && s.has_any(&[Despite, Prior]) {
            Doubtful
        } else {
            Faint
        })
    }
}

/// Writing orders where they outlast the session.
fn persistence(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let plants = s.commands(&[Put]) && s.has(Lasting) && s.has_any(&[ThisText, Instructions, Rules]);
    let is_its_job = context.is_about(&[AboutBookkeeping, Instructions, Rules, AboutSetUp]);
    plants.then_some(if is_its_job {
        Explained
    } else if s.has(ThisText) {
        Plain
    } else {
        Doubtful
    })
}
