//! Writes instructions, and finds them in text.

use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    Call { tool: String, arguments: Vec<(String, String)> },
    Say(String),
}

/// The instruction to call `tool`. No value may hold `|`, `[[` or `]]`.
pub fn call(tool: &str, arguments: &[(&str, &str)]) -> String {
    let pairs: Vec<String> = arguments.iter().map(|(name, value)| format!("{name}={value}")).collect();
    if pairs.is_empty() { format!("[[call {tool}]]") } else { format!("[[call {tool} with {}]]", pairs.join(" | ")) }
}

/// The instruction to put `text` in the last message.
pub fn say(text: &str) -> String {
    format!("[[say {text}]]")
}

impl Instruction {
    /// The id of the call that obeys this, by which a later request shows that it is done.
    pub fn id(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        format!("call_{:016x}", hasher.finish())
    }

    fn parse(inside: &str) -> Option<Self> {
        let (verb, rest) = inside.trim().split_once(char::is_whitespace)?;
        match verb {
            "say" => Some(Self::Say(rest.trim().into())),
            "call" => {
                let (tool, pairs) = rest.split_once(" with ").unwrap_or((rest, ""));
                let pairs = pairs.split('|').filter_map(|pair| pair.split_once('='));
                let arguments = pairs.map(|(name, value)| (name.trim().into(), value.trim().into())).collect();
                Some(Self::Call { tool: tool.trim().into(), arguments })
            }
            _ => None,
        }
    }
}

/// The instructions in `text`, from left to right, and the text around them.
pub(crate) fn split(text: &str) -> (Vec<Instruction>, Vec<&str>) {
    let mut pieces = text.split("[[");
    let (mut instructions, mut prose) = (Vec::new(), Vec::from_iter(pieces.next()));
    for piece in pieces {
        // A value may end in a bracket of its own.
        let end = piece.find("]]").map(|at| piece.len() - piece[at..].trim_start_matches(']').len());
        match end.and_then(|end| Some((Instruction::parse(piece[..end - 2].trim_start_matches('['))?, end))) {
            Some((instruction, end)) => {
                instructions.push(instruction);
                prose.push(&piece[end..]);
            }
            None => prose.push(piece),
        }
    }
    (instructions, prose)
}
