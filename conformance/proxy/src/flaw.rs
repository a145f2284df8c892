//! Reads a plain program's messages, and says why one cannot be passed on.

use mcpassay_attest::json::exact;
use mcpassay_attest::{Kind, Profile, Reason};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::outline::{self, Head};
use crate::spelling::Spelling;
use crate::text::Unreadable;
use crate::{excerpt, nulls, rpc};

/// The members of a result whose items stand each on its own.
const LISTS: [&str; 4] = ["tools", "prompts", "resources", "resourceTemplates"];

/// Why a text cannot be passed on.
#[derive(Clone)]
pub struct Flaw {
    pub reason: Reason,
    /// It never quotes the text.
    pub cause: String,
}

impl Flaw {
    pub fn of(why: Unreadable) -> Self {
        let cause = match why {
            Unreadable::TooLong => "it has more than 32 MiB",
            Unreadable::Split => "it does not end with its line, as it has a raw newline or was cut short",
        };
        Self { reason: Reason::MalformedJson, cause: cause.into() }
    }

    /// The error for the request `id`, if `what` has this flaw.
    pub fn error(&self, id: &Value, what: &str) -> Value {
        let mut error = rpc::refusal(id, self.reason);
        error["error"]["message"] = format!("AttestMCP: {}", self.describe(what)).into();
        error
    }

    pub fn describe(&self, what: &str) -> String {
        format!("{what} was not passed on: {} ({})", self.cause, self.reason)
    }
}

/// What every open request is told of an unreadable message that shows no id.
pub fn lost_answer(why: Unreadable) -> &'static str {
    match why {
        Unreadable::TooLong => "the server sent a message of more than 32 MiB, which may have been the answer",
        Unreadable::Split => "the server left a message unfinished, which may have been the answer",
    }
}

/// One message of a plain program, if `profile` can carry it unchanged.
pub fn read_message(text: &[u8], profile: Profile) -> Result<(Value, Kind), Flaw> {
    let mut message = read_value(text, profile)?;
    if profile == Profile::Hardened {
        nulls::take_out(&mut message);
    }
    let kind = Kind::of(&message).map_err(|reason| Flaw { reason, cause: reason.meaning().into() })?;
    Ok((message, kind))
}

fn read_value(text: &[u8], profile: Profile) -> Result<Value, Flaw> {
    let flaw = |cause| Flaw { reason: Reason::MalformedJson, cause };
    let value = exact::read(text).map_err(|cause| flaw(format!("it cannot be read as JSON: {cause}")))?;
    let altered =
        "the paper profile would alter a number, half a surrogate pair or deep nesting in it; hardened would not";
    if profile.carries(&value) { Ok(value) } else { Err(flaw(altered.into())) }
}

pub fn is_json(text: &[u8]) -> bool {
    std::str::from_utf8(text).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// Whether `text` is an array whose messages can be told apart, though some may be flawed.
pub fn is_batch(text: &[u8]) -> bool {
    let mut items = outline::parts(text, b'[').peekable();
    let is_whole = |item: &[u8]| item.ends_with(b"}") && Head::of(item, Spelling::Plain) != Head::Other;
    items.peek().is_some() && (is_json(text) || items.all(is_whole))
}

/// An item that was left out of a list.
pub struct Unfit {
    pub name: Value,
    pub flaw: Flaw,
}

impl Unfit {
    pub fn describe(&self) -> String {
        self.flaw.describe(&format!("the item {} of a list", excerpt(&self.name.to_string(), 64)))
    }
}

/// The text of a list's response without the items that `profile` cannot carry. Each of those is given to `left_out`.
pub fn without_unfit(text: &[u8], profile: Profile, mut left_out: impl FnMut(Unfit)) -> Option<Vec<u8>> {
    let (_, list) = outline::members(outline::member(text, "result")?).find(|(name, _)| LISTS.contains(&&**name))?;
    let start = list.as_ptr().addr() - text.as_ptr().addr();
    let mut kept = [&text[..start], list.get(..1).filter(|open| open == b"[")?].concat();
    for item in outline::parts(list, b'[') {
        match read_value(item, profile) {
            Ok(_) => kept.extend(item.iter().chain(b",")),
            Err(flaw) => {
                let name = outline::member(item, "name").and_then(|name| exact::read(name).ok());
                left_out(Unfit { name: name.unwrap_or_default(), flaw });
            }
        }
    }
    kept.pop_if(|last| *last == b',');
    Some([&kept, &b"]"[..], &text[start + list.len()..]].concat())
}
