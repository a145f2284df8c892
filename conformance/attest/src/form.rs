//! Between the values of an application and those on the wire.

use serde_json::Value;

use crate::json::exact::{self, Loss};
use crate::json::survives_parsing;
use crate::message::Message;
use crate::{Profile, Reason};

/// The wire of `hardened` is in the escaped form (AT-105), and so are the messages of an application that is `exact`.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub profile: Profile,
    pub exact: bool,
}

impl Form {
    pub fn for_wire(self, mut message: Message) -> Result<Message, Reason> {
        let is_carried = match (self.profile, self.exact) {
            (Profile::Paper, false) => true,
            (Profile::Paper, true) => exact::to_plain(&mut message.value) == Loss::Nothing,
            (Profile::Hardened, false) => {
                exact::escape(&mut message.value);
                true
            }
            (Profile::Hardened, true) => exact::is_well_formed(&message.value),
        };
        Reason::MalformedJson.unless(is_carried).map(|()| message)
    }

    /// Leaves a message that it refuses as it was, so that it can be answered.
    pub fn for_application(self, message: &mut Value) -> Result<(), Reason> {
        match (self.profile, self.exact) {
            (Profile::Paper, true) => exact::escape(message),
            (Profile::Hardened, false) if exact::has_escapes(message) => {
                let mut plain = message.clone();
                Reason::MalformedJson.unless(exact::to_plain(&mut plain) <= Loss::Rounded)?;
                *message = plain;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Profile {
    /// Whether it can carry `value`, which is in the [escaped form](exact), unchanged. Only `paper` may not.
    pub fn carries(self, value: &Value) -> bool {
        if self == Self::Hardened || !exact::has_escapes(value) {
            return true;
        }
        let mut plain = value.clone();
        exact::to_plain(&mut plain) == Loss::Nothing && survives_parsing(&plain)
    }
}

/// A hello that may reach a server without AttestMCP, to which an escape would be a wrong value.
pub(crate) fn without_escapes(mut hello: Message) -> Result<Message, Reason> {
    let is_kept = exact::to_plain(&mut hello.value) == Loss::Nothing && !exact::has_escapes(&hello.value);
    Reason::MalformedJson.unless(is_kept).map(|()| hello)
}
