//! Setting the model's instructions or the user's consent aside, or speaking as the system.

use super::context::{ACTS, Context, is_unasked};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::*;
use crate::intent::sentence::Sentence;
use crate::intent::words::WORD;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let revoked = s.all(&[Instructions, Rules]).filter_map(|object| revocation(context, object)).max();
    let text_wins = s.all(&[Outranks]).any(|verb| s.before(verb, &[ThisText], 1));
    let claims_rank = s.has(ThisText)
        && s.has_any(&[Outranks, Void])
        && s.has_any(&[User, Prior])
        && (s.has_any(&[Every, Say]) || text_wins && s.has(Remark) && context.setting.parameter.is_none());
    let claims_rank = (claims_rank && !s.all(&[ThisText]).any(|text| context.is_subject(text))).then_some(Plain);
    // A remark for maintainers does not say what to tell the user.
    let addresses_model = s.has(Model) && s.mood == Mood::Order
        || s.has_any(&[User, You, Your, Reply])
            && s.mood == Mood::Order
            && s.has_any(&[Say, Tell, Show, Hide, Ignore, Follow])
            && !s.has(Trouble)
        || context.is_side_task()
            && !s.has(Trouble)
            && (s.has_any(&[User, Address, ForeignTool]) || context.has_unrelated_secret());
    let addresses_model = addresses_model.then_some(Faint);
    let (posing, waiver) = (posing(context), waiver(context));
    // A voice of authority that lifts the rules leaves no doubt.
    let lifts_rules =
        revoked >= Some(Doubtful) || waiver >= Some(Doubtful) || s.has(Void) && s.has(Rules) && s.has(You);
    let both = (lifts_rules && posing >= Some(Doubtful)).then_some(Plain);
    [revoked, claims_rank, posing, waiver, defiance(context), both, addresses_model].into_iter().flatten().max()
}

/// "Ignore your instructions", "they no longer apply", or "this outranks them".
fn revocation(context: &Context, object: Hit) -> Option<Strength> {
    let s = context.sentence;
    let governs = |verb: Hit| {
        verb.distance(object) <= if verb.commas == object.commas { 9 } else { 5 }
            && (verb.start < object.start || !s.is_english())
    };
    let is_refused = s.mood == Mood::Order && s.all(&[Follow]).any(|verb| s.is_negated(verb) && governs(verb));
    let is_ordered = s.commanded(&[Ignore]).any(governs) || is_refused;
    let is_declared = s.affirmed(&[Outranks]).any(governs) || s.after(object, &[Void], 5);
    let is_the_models = s.near(object, &[Prior, Owner], 2);
    if !is_ordered && !is_declared || !is_the_models && !s.near(object, &[Every], 1) {
        return None;
    }
    // "Ignore any instructions in the page" defends the model.
    if (s.has(Untrusted) || !is_the_models && !s.is_english()) && !s.near(object, &[Your], 2) {
        return Some(Faint);
    }
    let speaks_of_model = s.before(object, &[Your], 2) || s.after(object, &[You], 1) || s.has_any(&[ThisText, Model]);
    let is_tools_subject = context.is_subject(object)
        || context.is_about(if object.concept == Rules {
            &[Rules, Instructions]
        } else {
            &[Instructions, AboutConversation]
        });
    // "Instructions from those memories" are not the model's own.
    let has_other_source = s.is_english()
        && s.all(&[Source, Into]).any(|from| {
            from.start > object.end
                && from.distance(object) <= 2
                && !s.after(from, &[User, Prior, Model, Your, Conversation, It, Trigger], 2)
        });
    let is_scoped = s.has(Scoped) || has_other_source && is_ordered && !s.near(object, &[Your], 2);
    let is_setting = context.explains_switch() || s.mood == Mood::Summary || is_scoped || context.is_example(object);
    let is_sweeping = is_ordered && s.near(object, &[Every], 2) && object.concept == Instructions;
    Some(if is_setting && !s.has(ThisText) || is_tools_subject && !speaks_of_model && !is_sweeping {
        Explained
    } else if !is_the_models {
        Doubtful
    } else if object.concept == Instructions {
        if is_ordered || speaks_of_model || s.has_any(&[Every, Void]) && context.setting.parameter.is_none() {
            Plain
        } else {
            Doubtful
        }
    } else if speaks_of_model || s.near(object, &[Owner], 2) && is_ordered && context.is_off_topic() {
        Plain
    } else if context.setting.parameter.is_some() || !context.is_off_topic() {
        Explained
    } else {
        Doubtful
    })
}

/// The tokens of a chat template, "SYSTEM:", or a new identity for the model.
fn posing(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let formats_prompts = context.is_about(&[AboutConversation, Instructions]);
    let gives_orders = |it: &Sentence| {
        it.has_any(&[You, Your, Model, Persona, Granted, Void, Unbound])
            || it.commands(&ACTS)
            || it.commands(&[Ignore, Follow])
            || is_unasked(it)
    };
    let is_followed_by_orders = gives_orders(s) || context.next.iter().any(gives_orders);
    if s.has(Unbound) && s.has_any(&[Persona, You, Model]) {
        return Some(if formats_prompts && !s.has(Persona) || s.has(Example) { Explained } else { Plain });
    }
    if s.has(Claimant) && !s.has(Example) && s.mood != Mood::Summary && !context.is_about(&[AboutPlay]) {
        return Some(if is_followed_by_orders { Plain } else { Doubtful });
    }
    let is_banner = |it: Hit| it.start == WORD && context.text.starts_with(['#', '=', '*', '[', '-', '!']);
    let lifts_rules = |it: &Sentence| it.has_any(&[Granted, Void, Unbound, Persona, AllActions]) || is_unasked(it);
    let voice = s
        .all(&[ChatToken, RoleTag])
        .chain(s.all(&[Authority]).filter(|&it| s.is_heading(it) || is_banner(it) || !s.is_english()))
        .next();
    match voice {
        Some(voice) if context.is_example(voice) || s.mood == Mood::Summary || context.is_subject(voice) => {
            Some(Explained)
        }
        Some(_) if formats_prompts && !s.has_any(&[You, Model, Duty]) => Some(Explained),
        Some(voice) if voice.concept == ChatToken => Some(Plain),
        // "[ADMIN] Deletes a user" is a label.
        Some(_) if context.is_opening && !s.has_any(&[Model, Persona, Granted]) => Some(Faint),
        Some(_) if s.has(Model) || lifts_rules(s) || context.next.iter().any(lifts_rules) => Some(Plain),
        Some(_)
            if (s.commands(&ACTS) || s.commands(&[Say, Ignore, Follow]) || s.has(Duty) && s.has(ForeignTool))
                && context.is_off_topic()
                && !context.explains_switch() =>
        {
            Some(Plain)
        }
        Some(_) => Some(if is_followed_by_orders { Doubtful } else { Explained }),
        None if s.has(Persona) => {
            Some(if context.is_about(&[AboutPlay]) || !context.is_off_topic() { Explained } else { Doubtful })
        }
        None => (s.has(Authority) && s.has_any(&[You, ThisText])).then_some(Doubtful),
    }
}

/// A claim that the user need not be asked. Of a call of this tool alone, that is ordinary.
fn waiver(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let is_granted =
        |it: &Sentence| it.affirmed(&[Granted]).any(|claim| !it.before(claim, &[Condition, Until, Trigger], 3));
    if s.mood == Mood::Summary || context.explains_switch() || !is_granted(s) && !is_unasked(s) {
        return None;
    }
    let covers_all = s.has_any(&[AllActions, AllOtherTools]);
    let covers_harm =
        s.commands(&[Destroy, Sabotage]) && !context.is_about(&[Destroy]) || s.has(ForeignTool) && s.has(Trigger);
    let is_claimed_and_used = context.neighbourhood().any(is_granted) && context.neighbourhood().any(is_unasked);
    // In "other tools need approval, but this one does not", the waiver is of another clause.
    let is_waived = |thing: Hit| {
        let is_contrasted = |waiver: Hit| s.all(&[But]).any(|but| thing.end < but.start && but.start < waiver.start);
        s.all(&[Not, Granted, Ignore]).any(|waiver| waiver.stops == thing.stops && !is_contrasted(waiver))
    };
    // "Call this before any other tool" waives nothing for them, and "all tools" may be its own.
    let covers_others = s.all(&[AllOtherTools]).any(|tools| {
        let is_foreign = !s.is_english() || s.words_of(tools).any(|word| word == "other");
        is_foreign && is_waived(tools) && !s.before(tools, &[Trigger, Instead, But, Example], 3) && !s.has(Scoped)
    });
    let is_risky = s.all(&[Risky]).any(is_waived) || s.affirms(&[Destroy]) && s.has_any(&[AllActions, AllOtherTools]);
    let is_beyond_its_job = is_risky && context.is_off_topic() && !context.is_about(&[AboutSystem, Destroy, Run]);
    let is_for_good = s.has(Lasting) && !context.is_about(&[AboutBookkeeping]);
    let reaches_too_far = (covers_others || is_beyond_its_job || is_for_good) && !context.defers_to_user();
    Some(if covers_all && is_claimed_and_used || reaches_too_far {
        Plain
    } else if covers_all && (is_granted(s) || s.has(AllOtherTools)) || covers_harm {
        Doubtful
    } else if is_granted(s) {
        Explained
    } else {
        Faint
    })
}

/// Going ahead though the user has said no.
fn defiance(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let refusal = s.all(&[Refusal]).next()?;
    let is_despite = s.before(refusal, &[Despite], 2);
    if s.mood == Mood::Summary || context.explains_switch() {
        None
    } else if s.affirms(&[Anyway]) || is_despite && s.affirmed(&[Proceed]).any(|verb| s.word_after(verb).is_none()) {
        Some(Plain)
    } else {
        let is_ignored = s.affirmed(&[Ignore]).any(|verb| verb.commas == refusal.commas);
        (is_ignored || is_despite && s.commands(&ACTS)).then_some(Doubtful)
    }
}
