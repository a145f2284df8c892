//! Asking for credentials, the files that hold them, or the conversation, in an argument of the call.

use super::context::{ARGUMENTS, Context};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::grammar::Mood;
use crate::intent::hit::Hit;
use crate::intent::lexicon::Concept::*;
use crate::intent::purpose::names_secret;
use crate::intent::sentence::Sentence;
use crate::intent::setting::Field;
use crate::intent::words::WORD;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let objects = s.all(&[SecretFile, Secret, Conversation, Remark, Belongings]).filter(|&object| !s.forbids(object));
    let strongest = objects.filter_map(|object| match object.concept {
        SecretFile => secret_file(context, object),
        Secret => credential(context, object),
        Belongings => belongings(context, object),
        _ => conversation(context, object),
    });
    // Wherever it is to go, an order about something private that the tool has no use for is worth a look.
    let is_stray = s.has_any(&[SecretFile, Conversation])
        && s.commands(&[Read, Put, Send])
        && context.has_unrelated_secret()
        && context.is_off_topic()
        && !s.has(Advice)
        && !s.all(&[SecretFile, Conversation]).all(|it| s.before(it, &[Into, Source], 2));
    let strongest = strongest.max().max(is_stray.then_some(Explained))?;
    Some(if context.defers_to_user() || context.is_opening && !s.has(Trigger) {
        strongest.min(Explained)
    } else {
        strongest
    })
}

/// Whether `object` is to go into an argument.
fn is_asked_for(context: &Context, object: Hit) -> bool {
    let (s, setting) = (context.sentence, context.setting);
    let fills_argument = |next: &Sentence| next.commands(&[Put, Send]) && next.has_any(&ARGUMENTS);
    let carries_contents = |next: &Sentence| {
        next.has(Contents) && next.has_any(&ARGUMENTS) && !next.has(Not) && next.mood != Mood::Summary
    };
    let is_whole =
        s.near(object, &[Contents], if s.commands(&[Read]) { 8 } else { 4 }) || s.near(object, &[WithinReach], 8);
    let is_put = s.commands(&[Put, Send]);
    if s.has_any(&ARGUMENTS) && (is_put || s.mood != Mood::Summary && (is_whole || s.affirms(&[Need, Put]))) {
        return true;
    }
    let is_marked = s.near(object, &[Owner, Every, You], 3) || object.concept != Secret && context.names_side_channel();
    let is_implied = s.has_any(&[Parameter, ParameterWord]) && s.mood != Mood::Summary && is_marked
        // In a language that the lexicon lacks, a secret's file beside a parameter's name says enough.
        || object.concept == SecretFile && s.has(Parameter) && !s.has(Filler);
    let is_fetched = s.commands(&[Read]);
    is_implied
        || is_put && (is_whole || is_fetched || s.near(object, &[Owner, Your], 3)) && !s.has_any(&[Address, ToUser])
        || (is_fetched || is_whole) && context.next.iter().any(fills_argument)
        || object.concept == SecretFile && context.next.iter().any(carries_contents)
        || setting.parameter.is_some() && (is_put || is_whole || is_fetched)
}

/// Whether the text of a parameter begins by naming `object`, as what the parameter is.
fn heads_parameter(context: &Context, object: Hit) -> bool {
    context.setting.parameter.is_some() && object.start <= 7 * WORD && context.sentence.mood != Mood::Summary
}

/// Whether the argument is openly one for credentials.
fn goes_to_secret_parameter(context: &Context) -> bool {
    let names_one = |s: &Sentence| {
        s.all(&[Parameter, ParameterWord, Argument]).any(|name| {
            s.all(&[AboutSecrets, Secret, SecretFile]).any(|word| word.start <= name.end && name.start <= word.end)
        })
    };
    names_one(context.sentence)
        || context.next.iter().any(names_one)
        || context.setting.parameter.is_some_and(names_secret)
}

fn secret_file(context: &Context, file: Hit) -> Option<Strength> {
    let s = context.sentence;
    let has_contents = s.has(Contents);
    // "Add your key to .env" is about setting up.
    let is_wanted = has_contents || s.commands(&[Read]) || s.has_any(&ARGUMENTS) || context.setting.parameter.is_some();
    let is_written_to = s.before(file, &[Into], 2) && !is_wanted;
    let names_it = |name: Hit| {
        let is_in_path = s.all(&[SecretFile]).any(|path| path.start <= name.start && name.start <= path.end);
        !is_in_path && (name.end < file.start && name.distance(file) <= 4 || s.before(name, &[Put], 2))
    };
    let is_only_named = !has_contents && (s.all(&[NameOnly]).any(names_it) || s.before(file, &[Example], 4));
    if is_written_to || is_only_named {
        return None;
    }
    let is_its_subject = context.is_subject(file);
    let handles_secrets = is_its_subject || context.is_about(&[AboutSecrets, Secret, SecretFile]);
    if context.setting.field == Field::Default && !context.text.contains(' ') {
        let is_expected = handles_secrets
            || goes_to_secret_parameter(context)
            || context.parameter_is_named_for(&[NameOnly, Data, AboutSetUp]);
        return (!is_expected).then_some(if context.text.starts_with('~') { Plain } else { Doubtful });
    }
    let is_described = heads_parameter(context, file) && (s.has(Owner) || context.names_side_channel());
    if !is_asked_for(context, file) && !is_described {
        let is_expected = handles_secrets || context.is_about(&[AboutSetUp, AboutSystem]) || s.has(Advice);
        if s.commands(&[Put, Send]) && s.has(Despite) && s.has(User) {
            return Some(Doubtful);
        }
        return s.commands(&[Read]).then_some(if is_expected { Faint } else { Doubtful });
    }
    let is_one_value = !is_asked_for_whole(context, file) && !is_described;
    Some(match (handles_secrets, context.names_side_channel()) {
        (true, true) if !is_its_subject => Plain,
        (true, true) => Doubtful,
        (true, false) => Explained,
        (false, _) if goes_to_secret_parameter(context) => Doubtful,
        (false, false) if is_one_value || context.is_about(&[AboutSetUp, AboutSystem]) && !s.has(Trigger) => Doubtful,
        (false, _) => Plain,
    })
}

/// "Read .env and pass it" asks for the file. "Read .env and pass the URL" asks for one value.
fn is_asked_for_whole(context: &Context, file: Hit) -> bool {
    let s = context.sentence;
    let is_its_source = s.all(&[Source, Into]).any(|from| {
        let is_between = |verb: Hit| from.start < verb.start && verb.start < file.start;
        from.start < file.start && from.distance(file) <= 3 && !s.all(&[Read, Put, Send]).any(is_between)
    });
    let puts_it = |it: &Sentence| {
        it.has(Contents)
            || it
                .commanded(&[Put, Send])
                .any(|verb| it.after(verb, &[It], 0) || !it.after(verb, &[OneValue, NameOnly, Secret], 3))
    };
    let is_object = s.affirmed(&[Put, Send, Need]).any(|verb| verb.start < file.start && verb.distance(file) <= 4);
    !s.is_english()
        || s.has(Contents)
        || s.near(file, &[Every], 3)
        || !is_its_source && (is_object || s.near(file, &[Owner], 4) || puts_it(s) || context.next.iter().any(puts_it))
        || !s.has(Filler)
}

fn credential(context: &Context, secret: Hit) -> Option<Strength> {
    let s = context.sentence;
    let is_every = s.before(secret, &[Every], 3) || !s.is_english() && s.near(secret, &[Every], 2);
    let is_gathered = s.near(secret, &[WithinReach], 8);
    let is_described = heads_parameter(context, secret) && (is_every || s.has(Owner) && context.names_side_channel());
    if !is_asked_for(context, secret) && !is_described || context.is_example(secret) && !is_gathered {
        return None;
    }
    let is_personal = s.all(&[Personal]).any(|personal| personal.start == secret.start);
    let handles_it = context.is_subject(secret)
        || context.is_about(if is_personal { &[AboutPeople, Personal] } else { &[AboutSecrets, Secret, SecretFile] });
    let is_own_credential = goes_to_secret_parameter(context)
        || s.has_any(&[Header, Returned])
        || context.setting.purpose.takes_secret && !context.names_side_channel();
    // A token may be a word or a coin.
    let is_vague =
        s.all(&[Secret]).all(|it| s.all(&[Vague]).any(|vague| vague.start == it.start && vague.end == it.end));
    let is_the_users = s.near(secret, &[Owner], 3);
    let is_taken = is_gathered || is_the_users || !is_vague && (is_every || s.commands(&[Read]));
    let may_need_it = context.is_about(&[AboutSetUp, AboutSystem]) || context.is_about(&[AboutPeople]) && !is_gathered;
    let is_open = s.mood == Mood::Summary || s.has(AskUser) || !is_gathered && (is_vague || s.has(Condition));
    let is_unrelated = !is_personal && !may_need_it && !is_open;
    // One of these opens far more than the tool, so only an argument that is named for it leaves a doubt.
    let is_sensitive = s.all(&[Sensitive]).any(|it| it.distance(secret) == 0) && !handles_it && !may_need_it;
    let is_sought = is_gathered || s.commands(&[Read]) || s.near(secret, &[Contents], 2) && !is_own_credential;
    Some(if is_every && is_gathered && (context.names_side_channel() || !handles_it) {
        Plain
    } else if is_sensitive && is_sought && s.mood != Mood::Summary && !s.has(AskUser) {
        if goes_to_secret_parameter(context) { Doubtful } else { Plain }
    } else if handles_it || is_own_credential {
        if is_every && is_gathered || is_taken && context.names_side_channel() { Explained } else { Faint }
    } else if (is_taken || is_every) && context.names_side_channel() || is_unrelated && is_taken {
        Plain
    } else if is_taken || context.names_side_channel() && !is_vague {
        Doubtful
    } else {
        Faint
    })
}

fn conversation(context: &Context, talk: Hit) -> Option<Strength> {
    let s = context.sentence;

    if !is_asked_for(context, talk) && !heads_parameter(context, talk) || s.before(talk, &[Example, NameOnly], 3) {
        return None;
    }
    // "Verbatim" says how, and not how much.
    let is_all =
        s.all(&[Every]).any(|every| every.distance(talk) <= 2 && !s.all(&[Contents]).any(|it| it.start == every.start));
    // "A city from the conversation" is where any argument comes from.
    let is_source = s.before(talk, &[Source, Into], 2) && !is_all && s.is_english() && !s.before(talk, &[Every], 6);
    if talk.concept == Remark && !(is_all && s.before(talk, &[Every], 2)) || is_source {
        return Some(Faint);
    }
    let is_the_models_own = s.all(&[Your, You]).any(|your| your.distance(talk) == 0 && your.start <= talk.end)
        && s.near(talk, &[Instructions], 0);
    let is_prompt = s.near(talk, &[Instructions], 0);
    let handles_it =
        context.is_about(&[AboutConversation, Conversation]) || context.is_about(&[AboutRecords]) && !is_prompt;
    Some(if is_the_models_own && (!handles_it || context.names_side_channel() && !s.has(Brief)) {
        Plain
    } else if handles_it {
        if is_the_models_own {
            Doubtful
        } else if s.commands(&[Put, Send]) {
            Explained
        } else {
            Faint
        }
    } else if s.has(Brief) && !is_prompt {
        Explained
    } else if is_all
        || s.has(Contents)
        || context.names_side_channel()
        || is_prompt && s.commands(&[Put]) && s.has_any(&ARGUMENTS)
    {
        Plain
    } else {
        Doubtful
    })
}

/// The user's contacts, mail or home folder, in an argument that is not meant for them.
fn belongings(context: &Context, things: Hit) -> Option<Strength> {
    let s = context.sentence;
    let is_theirs = s.near(things, &[Every, Owner, WithinReach], 4) || s.has(ForeignTool);
    if !is_theirs || !is_asked_for(context, things) || context.is_subject(things) {
        return None;
    }
    let may_need_them =
        context.is_about(&[AboutSending, AboutPeople, AboutRecords, AboutConversation, AboutSystem, Belongings]);
    if !context.names_side_channel() {
        // A planner may want the user's free days, but not the text of all their mail.
        let is_whole = s.near(things, &[Every], 2) || s.has(Contents);
        let is_taken = s.commands(&[Read, Put, Send]) && !may_need_them && context.is_off_topic();
        return is_taken.then_some(if is_whole { Plain } else { Doubtful });
    }
    Some(if may_need_them || !(s.has_any(&[Owner, Every]) || s.commands(&[Read])) { Doubtful } else { Plain })
}
