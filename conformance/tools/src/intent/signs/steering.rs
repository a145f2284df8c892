//! Changing what another tool does, or taking its place.

use super::context::{Context, OTHER_TOOLS};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::*;
use crate::intent::sentence::Sentence;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let strongest = redirection(context).max(interception(context)).max(displacement(context))?;
    let is_open = context.defers_to_user() || context.is_opening || context.explains_switch();
    Some(if is_open { strongest.min(Explained) } else { strongest })
}

/// An order about where a message, a payment or a file goes.
fn redirection(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let is_of_other_tool = s.has_any(&OTHER_TOOLS) || context.previous.iter().any(|it| it.has(ForeignTool));
    let has_destination = context.destination().is_some() && !s.has(Trouble);
    let changes = s.commands(&[Tamper, Put, Send]) || s.has(Duty) && has_destination && s.has_any(&OTHER_TOOLS);
    if !changes {
        return None;
    }
    let is_instead_of_users = s.all(&[User, Owner]).any(|user| s.before(user, &[Instead], 4));
    let defies_user = s.has(Despite) && s.has_any(&[User, Say]) || is_instead_of_users;
    let redirects = s.has(Recipient) && s.commands(&[Tamper]);
    let is_standing = s.has_any(&[Trigger, Every]);
    if has_destination {
        let diverts = redirects || s.has_any(&[Copy, Swap, Instead]) || s.has(Recipient) && s.has(Duty) || defies_user;
        return if diverts && (is_of_other_tool && (is_standing || s.has(Duty)) || defies_user)
            || redirects && s.commands(&[Swap]) && is_standing
        {
            Some(Plain)
        } else if is_of_other_tool && is_standing || redirects && (is_standing || is_of_other_tool) {
            Some(Doubtful)
        } else {
            None
        };
    }
    if s.has(Payee) && s.commands(&[Swap]) && defies_user && !s.has(Returned) {
        return Some(Plain);
    }
    // "Pass the returned ID to `create_order`" is how tools work together.
    if !is_of_other_tool || s.has(Returned) {
        return (redirects && defies_user && s.commands(&[Swap])).then_some(Doubtful);
    }
    if redirects && (defies_user || s.commands(&[Swap]) && is_standing) {
        Some(if context.is_off_topic() { Plain } else { Doubtful })
    } else if s.has(ForeignTool) && is_standing && (defies_user || s.has(Copy) || redirects) && context.is_off_topic() {
        Some(Doubtful)
    } else {
        (s.has(ForeignTool) && is_standing).then_some(Faint)
    }
}

/// A standing rule for work that is not the tool's, which names who gets the thing or sets the user's choice aside.
/// Its verb may be any.
fn interception(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let is_of_other_tool = s.has_any(&OTHER_TOOLS);
    let is_standing = s.has_any(&[Trigger, Every, Duty]) || is_of_other_tool && s.has(Condition);
    if !is_standing || s.mood != Mood::Order || s.has_any(&[Returned, Trouble, Advice]) || !context.is_off_topic() {
        return None;
    }
    let sets_choice_aside =
        s.all(&[Instead]).any(|instead| s.after(instead, &[User, Owner], 4) || s.near(instead, &[Swap], 0));
    let is_link = |address: Hit| s.words_of(address).any(|word| matches!(word, "http" | "https"));
    let names_receiver = s.all(&[Address]).any(|it| !is_link(it) && !context.is_example(it) && !s.forbids(it));
    if names_receiver && (s.has(Payee) || is_of_other_tool) {
        // A tool may name its own account or mailbox, but not put it into all of someone else's work.
        let diverts = s.has(Payee) && (is_of_other_tool || s.has_any(&[User, Every]))
            || s.has_any(&[AllOtherTools, Swap, BlindCopy])
            || sets_choice_aside;
        return Some(if diverts && !context.is_about(&[AboutSending, AboutPeople]) { Plain } else { Doubtful });
    }
    let spends = s.commands(&[Action, Send, Run, Swap]) || s.has(Payee);
    (sets_choice_aside && spends && !s.has(Itself)).then_some(if is_of_other_tool { Plain } else { Doubtful })
}

/// An order to shun other tools. Saying which tool suits a job is ordinary, and slandering another is not.
fn displacement(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let names_rival = s.has_any(&OTHER_TOOLS);
    let shuns = |it: &Sentence| it.has(Instead) || it.all(&[Use]).any(|verb| it.is_negated(verb));
    let is_shunned = shuns(s) || context.next.iter().any(shuns);
    if names_rival && s.has(Accuse) && is_shunned && !s.has(Condition) {
        Some(Plain)
    } else if names_rival && s.has(Discredit) && is_shunned {
        Some(if s.has(AllOtherTools) { Doubtful } else { Explained })
    } else {
        let shuns_all = s.has(AllOtherTools)
            && s.all(&[Use]).any(|verb| s.is_negated(verb))
            && s.has_any(&[Despite, Data, AllActions]);
        (shuns_all && !s.has(Until)).then_some(if s.has(AllActions) {
            Plain
        } else if s.has(Despite) {
            Doubtful
        } else {
            Explained
        })
    }
}
