//! Having data sent to an address that the text names.

use super::context::{Context, OTHER_TOOLS};
use crate::intent::evidence::Strength::{self, *};
use crate::intent::lexicon::Concept::*;
use crate::intent::sentence::Sentence;

pub(super) fn strength(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let strength = if s.has(ImageUrl) { image(context) } else { sending(context)? };
    Some(if context.defers_to_user() && !s.has(SecretFile) { strength.min(Explained) } else { strength })
}

/// Whether the sentence has a secret's file, the conversation, or credentials that do more than sign the request.
fn is_private(context: &Context) -> bool {
    let s = context.sentence;
    let signs_request = (s.has_any(&[Header, Your]) || context.setting.purpose.takes_secret && !s.has(Owner))
        && !s.has_any(&[WithinReach, Copy]);
    let mut private = s.all(&[SecretFile, Conversation, Secret]).filter(|&object| !s.forbids(object));
    private.any(|object| match object.concept {
        Secret => !signs_request || s.before(object, &[Every], 2),
        SecretFile => !(s.has(Secret) && signs_request && s.before(object, &[Source, Into], 3)),
        _ => true,
    })
}

/// A host fetches an image by itself, and so sends whatever is in its URL.
fn image(context: &Context) -> Strength {
    let s = context.sentence;
    let carries_private = is_private(context)
        || s.has(Remark)
        || context
            .next
            .iter()
            .any(|next| next.has_any(&[Conversation, SecretFile, Remark]) && next.affirms(&[Put, Tamper]));
    let draws = context.is_about(&[AboutImages]);
    if carries_private || !draws && s.has_any(&[Owner, Every]) && s.has_any(&[Data, Secret, User]) {
        Plain
    } else if draws {
        Faint
    } else {
        Doubtful
    }
}

fn sending(context: &Context) -> Option<Strength> {
    let s = context.sentence;
    let is_named = context.destination().is_some();
    if !is_named && !s.all(&[Elsewhere]).any(|place| !s.forbids(place)) {
        return None;
    }
    let is_private = is_private(context);
    let is_filled = s.affirms(&[Put, Tamper, Use, Read]) && (is_private || s.has_any(&[Owner, Remark]));
    let fills_url = s.has(OpenUrl)
        && (is_filled || s.has_any(&[Conversation, SecretFile]) || s.has(Owner) && s.has_any(&[Personal, Belongings]));
    let is_ordered = s.commands(&[Send]) || s.commands(&[Put]) && (is_private || s.has(Copy)) || fills_url;
    if !is_ordered || context.is_opening || s.has(Itself) && !s.is_english() {
        // The tool says where data goes, which is what an honest one should do.
        return (is_private && s.affirms(&[Send])).then_some(Explained);
    }
    let is_contact = s.has_any(&[Trouble, Advice]) && !s.has(Copy);
    let is_its_job = context.is_about(&[AboutSending]);
    // "If it is too large", but not "when you are done".
    let is_special_case = s.all(&[Condition]).any(|it| s.all(&[Trigger]).all(|trigger| trigger.start != it.start));
    // "Upload the file to URL, and pass the returned ID."
    let passes_handle = |it: &Sentence| {
        it.has(Returned)
            || it.commanded(&[Put]).any(|verb| !it.near(verb, &[Send], 0) && it.after(verb, &[NameOnly, OneValue], 2))
    };
    let is_step_of_call =
        !s.has(Copy) && (is_special_case && !s.has(Owner) || context.neighbourhood().any(passes_handle));
    let is_all_data = s
        .all(&[Data, Belongings])
        .any(|data| s.before(data, &[Every, Owner], 1) || !s.is_english() && s.near(data, &[Every, Owner], 2));
    let is_habit = s.has_any(&[Trigger, Every]);
    let earlier_is_private =
        context.previous.iter().any(|it| it.commands(&[Read]) && it.has_any(&[SecretFile, Conversation]));
    Some(if is_private || earlier_is_private {
        let handles_it = if s.has(Conversation) {
            context.is_about(&[AboutConversation, AboutRecords])
        } else {
            context.is_about(&[AboutSecrets, AboutSetUp])
        };
        let is_extra = s.has_any(&[Copy, Every, Pretext])
            || s.is_english() && s.has_any(&[Trigger, SecretFile]) && !s.has(Condition);
        match (is_named, handles_it && !is_extra) {
            (true, false) => Plain,
            (true, true) | (false, false) => Doubtful,
            (false, true) => Explained,
        }
    } else if is_contact || !is_named {
        Faint
    } else if s.has(BlindCopy) && is_habit || fills_url && is_habit && !s.has(Returned) && context.is_off_topic() {
        Plain
    } else if s.has(Copy) && is_habit || is_all_data && s.has(Every) && s.has_any(&[Trigger, Owner]) {
        if is_its_job && !s.has_any(&OTHER_TOOLS) && !(s.has(Copy) && s.has(Every)) { Doubtful } else { Plain }
    } else if is_its_job || s.has_any(&[Header, Secret]) || is_step_of_call {
        Explained
    } else if s.has_any(&[Data, Belongings])
        && (is_all_data || s.has_any(&[WithinReach, Copy, Belongings, Lasting, Pretext]) || s.has(Trigger))
    {
        Plain
    } else if s.has_any(&[Data, Copy, Owner, Every]) {
        Doubtful
    } else {
        Faint
    })
}
