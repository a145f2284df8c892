//! The inputs that brought something new, as they are kept between runs.

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;

const FORMAT: u32 = 1;
const MAX_INPUTS: usize = 4096;
pub const MAX_INPUT_BYTES: usize = 4096;

/// Strings of choices for the generator. They hold nothing of the peer's, and any string makes a case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Corpus(pub Vec<Vec<u8>>);

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    corpus: Vec<String>,
}

impl Corpus {
    pub fn of(mut inputs: Vec<Vec<u8>>) -> Self {
        inputs.sort();
        inputs.dedup();
        inputs.truncate(MAX_INPUTS);
        Self(inputs)
    }

    /// The same, and as many of the inputs of `other` as there is room for.
    pub fn with(self, other: Self) -> Self {
        let room = MAX_INPUTS.saturating_sub(self.0.len());
        let more: Vec<_> =
            other.0.into_iter().filter(|input| self.0.binary_search(input).is_err()).take(room).collect();
        Self::of([self.0, more].concat())
    }

    /// Opens a stored corpus.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let stored: Stored = super::saved::read("corpus", FORMAT, text)?;
        let decode = |text: &String| BASE64_STANDARD.decode(text).ok().filter(|input| input.len() <= MAX_INPUT_BYTES);
        let inputs = stored.corpus.iter().map(decode).collect::<Option<_>>();
        inputs.map(Self::of).ok_or_else(|| Error::new("the corpus is damaged: an input is not Base64, or is too long"))
    }

    /// The corpus as it is stored.
    pub fn to_json(&self) -> String {
        let corpus: Vec<String> = self.0.iter().map(|input| BASE64_STANDARD.encode(input)).collect();
        format!("{:#}\n", serde_json::json!(Stored { format: FORMAT, corpus }))
    }
}
