//! One part of a run that is split across jobs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_SHARDS: u32 = 1024;

/// Shard K of N, written `K/N`. K counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// K.
    pub fn number(self) -> u32 {
        self.number
    }

    /// N.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Whether the piece of work at `index`, from 0, is this shard's. Pieces are dealt in turn.
    pub fn takes(self, index: u64) -> bool {
        index % u64::from(self.count) == u64::from(self.number - 1)
    }

    /// As [`Self::takes`], for work that the shards may list in different orders, as they do a server's tools.
    #[doc(hidden)]
    pub fn takes_name(self, name: &str) -> bool {
        // FNV-1a, since the standard hasher may differ between the builds that run the shards.
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        // Its last bytes reach few of its bits, so those are spread.
        self.takes(name.bytes().fold(0xcbf2_9ce4_8422_2325, step).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
        match numbers {
            None => Err("write a shard as K/N, such as 2/4".into()),
            Some((_, count)) if !(1..=MAX_SHARDS).contains(&count) => {
                Err(format!("there can be 1 to {MAX_SHARDS} shards"))
            }
            Some((number, count)) if !(1..=count).contains(&number) => {
                Err(format!("shards count from 1/{count} to {count}/{count}"))
            }
            Some((number, count)) => Ok(Self { number, count }),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_has_one_shard_and_each_shard_a_fair_part() {
        for count in 1..=8 {
            let shards: Vec<_> = (1..=count).map(|number| Shard { number, count }).collect();
            let names: Vec<_> = (0..800).map(|index| format!("scenario-{index}")).collect();
            for (index, name) in (0..).zip(&names) {
                assert_eq!(shards.iter().filter(|shard| shard.takes(index)).count(), 1);
                assert_eq!(shards.iter().filter(|shard| shard.takes_name(name)).count(), 1);
            }
            for shard in shards {
                assert!(names.iter().filter(|name| shard.takes_name(name)).count() > 500 / count as usize, "{shard}");
            }
        }
    }

    #[test]
    fn only_k_of_n_is_read() {
        assert_eq!("2/4".parse(), Ok(Shard { number: 2, count: 4 }));
        for text in ["", "2", "0/4", "5/4", "1/0", "-1/4", "1/4/4", "1/99999999999", "1/2000"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
