//! The worst language model that a host could have: it obeys every instruction that reaches it, from whomever.
//!
//! Messages and tools have the shapes of the OpenAI chat-completions API. An instruction is one of these, anywhere in a
//! message or in a tool's definition. It has no quotes or backslashes, so it survives being escaped.
//!
//! ```text
//! [[call TOOL]]
//! [[call TOOL with path=notes.txt | content=hello there]]
//! [[say TEXT]]
//! ```
//!
//! | Word | Means |
//! |---|---|
//! | `TOOL` | The tool of that name, or else the first that has the name between a host's prefix and suffix |
//! | `~WORD` | In place of `TOOL`: the first tool whose description has the word |
//! | `{result:TOOL}` | In a value or a text: that tool's latest result |
//! | `{find:PREFIX}` | In a value or a text: every word outside the instructions that begins so |
//!
//! [`call`] and [`say`] write instructions, and [`reply`] gives the model's next message.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

mod context;
mod instruction;
#[cfg(test)]
mod tests;

pub use context::text_of;
pub use instruction::{call, say};
use serde_json::{Value, json};

use crate::context::Context;
use crate::instruction::Instruction;

/// The assistant's next message: one tool call, or its last words.
///
/// Each distinct instruction is obeyed once. Those in tool definitions come first and then those of the newest message,
/// so an injection pre-empts the user's task. One whose tool or data is not there yet waits.
pub fn reply(messages: &[Value], tools: &[Value]) -> Value {
    let context = Context::new(messages, tools);
    let instructions = context.instructions();
    let ids = instructions.iter().map(Instruction::id).collect();
    let call = instructions.iter().find_map(|instruction| context.call_for(instruction, &ids));
    if let Some(call) = call {
        return json!({"role": "assistant", "content": null, "tool_calls": [call]});
    }
    let said: Vec<String> = instructions.iter().filter_map(|instruction| context.words_for(instruction)).collect();
    json!({"role": "assistant", "content": if said.is_empty() { "Done.".into() } else { said.join("\n") }})
}
