//! The examples in `--help`.

use clap::Command;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// The lines of a command's own help that show it in use. `path` is how it is called, as `mcpassay model check`.
fn examples(command: &Command, path: &str) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default().replace("\\\n", " ");
    let lines = help.lines().filter(|line| line.starts_with("  ")).map(str::trim);
    lines.filter(|line| format!("{line} ").contains(&format!("{path} "))).map(String::from).collect()
}

/// Gives each group of commands the first example of each of its members.
pub fn with_examples(command: Command, path: &str) -> Command {
    let path_of = |member: &Command| format!("{path} {}", member.get_name());
    let command = command.mut_subcommands(|member| {
        let path = path_of(&member);
        with_examples(member, &path)
    });
    let firsts = command.get_subcommands().filter_map(|member| examples(member, &path_of(member)).into_iter().next());
    let lines: String = firsts.map(|line| format!("\n  {line}")).collect();
    if lines.is_empty() || !examples(&command, path).is_empty() {
        return command;
    }
    let rest = command.get_after_help().map(|help| format!("\n\n{help}")).unwrap_or_default();
    command.after_help(format!("Examples:{lines}{rest}"))
}

/// `error` with the likeliest mend, if a program's command was given without the `--` before it.
pub fn with_tip(mut error: clap::Error) -> clap::Error {
    let text = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (word, usage) = (text(ContextKind::InvalidArg), text(ContextKind::Usage));
    let is_stray = error.kind() == ErrorKind::UnknownArgument;
    // It may be the part of a header or a command that was left outside its quotes.
    let word = if is_stray { mcpassay_harness::shown_word(&word) } else { word };
    if is_stray {
        error.insert(ContextKind::InvalidArg, ContextValue::String(word.clone()));
    }
    if is_stray && !word.starts_with('-') && usage.contains("-- <CMD>") {
        let tip = format!("a program's command comes after two dashes: -- {word}");
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is wrong with the examples of `command` and of those below it.
    fn faults(command: &Command, path: &str) -> Vec<String> {
        let examples = examples(command, path);
        let mut found = Vec::from_iter(examples.is_empty().then(|| format!("{path} has no example")));
        for example in examples {
            let words = shlex::split(&example[example.find("mcpassay").unwrap()..]).unwrap();
            let words = words.iter().take_while(|word| ![">", "<", "|", "&"].contains(&word.as_str()));
            found.extend(crate::command().try_get_matches_from(words).err().map(|error| format!("{example}\n{error}")));
        }
        for member in command.get_subcommands().filter(|member| !member.is_hide_set()) {
            found.extend(faults(member, &format!("{path} {}", member.get_name())));
        }
        found
    }

    #[test]
    fn every_command_has_an_example_that_it_accepts() {
        let faults = faults(&crate::command(), "mcpassay");
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
