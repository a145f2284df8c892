//! One message as it was read or will be written, with the credit that it holds.

use crate::budget::Credit;
use crate::outline::Head;
use crate::spelling::Spelling;

/// Why the bytes of a message were not kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unreadable {
    TooLong,
    /// It did not end with its line.
    Split,
}

pub struct Text {
    pub bytes: Vec<u8>,
    pub credit: Credit,
    /// If `bytes` were not kept: why not, and the message's top level.
    remains: Option<(Unreadable, Vec<u8>)>,
}

impl Text {
    pub fn new(bytes: Vec<u8>, credit: Credit) -> Self {
        Self { bytes, credit, remains: None }
    }

    /// One that has no bytes, and so is no JSON.
    pub fn from_top_level(why: Unreadable, top_level: Vec<u8>, credit: Credit) -> Self {
        Self { bytes: Vec::new(), credit, remains: Some((why, top_level)) }
    }

    pub fn unreadable(&self) -> Option<Unreadable> {
        self.remains.as_ref().map(|(why, _)| *why)
    }

    pub fn head(&self, spelling: Spelling) -> Head {
        Head::of(self.remains.as_ref().map_or(&self.bytes, |(_, top_level)| top_level), spelling)
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
