//! Counterexamples as [Mermaid](https://mermaid.js.org) sequence diagrams.

use std::fmt::Write;

use crate::inline::prose;
use crate::text::printable;
use crate::{Report, TraceStep};

/// Longer labels are broken into lines, or one of them would stretch the whole diagram.
const LABEL_WIDTH: usize = 48;

/// The diagram of one trace, without a code fence.
pub(crate) fn diagram(trace: &[TraceStep]) -> String {
    let mut parties: Vec<&str> = Vec::new();
    let mut lines = String::new();
    for step in trace {
        let from = position(&mut parties, &step.from);
        let _ = match &step.to {
            Some(to) => writeln!(lines, "    p{from}->>p{}: {}", position(&mut parties, to), label(&step.text)),
            None => writeln!(lines, "    Note over p{from}: {}", label(&step.text)),
        };
    }
    let mut text = String::from("sequenceDiagram\n");
    for (index, party) in parties.iter().enumerate() {
        let _ = writeln!(text, "    participant p{index} as {}", label(party));
    }
    text + &lines
}

/// A Markdown page with the diagram of every trace in `report`.
pub fn render(report: &Report) -> String {
    let mut sections = Vec::new();
    for outcome in report.results.iter().filter(|outcome| !outcome.trace.is_empty()) {
        let [subject, id, observed] = [&outcome.subject, &outcome.id, &outcome.observed].map(|text| prose(text));
        sections.push(format!("## {subject}: {id}\n\n{observed}\n\n```mermaid\n{}```\n", diagram(&outcome.trace)));
    }
    if sections.is_empty() { "There is no counterexample.\n".into() } else { sections.join("\n") }
}

fn position<'a>(parties: &mut Vec<&'a str>, party: &'a str) -> usize {
    parties.iter().position(|&known| known == party).unwrap_or_else(|| {
        parties.push(party);
        parties.len() - 1
    })
}

fn label(text: &str) -> String {
    let mut label = String::new();
    let mut width = 0;
    for word in printable(text).split(' ') {
        if width > 0 {
            let fits = width + word.len() < LABEL_WIDTH;
            label.push_str(if fits { " " } else { "<br>" });
            width = if fits { width + 1 } else { 0 };
        }
        width += word.len();
        label.push_str(&escaped(word));
    }
    label
}

/// `text` with each character that Mermaid or the fence would read as a numeric entity.
fn escaped(text: &str) -> String {
    let escape = |c: char| if "#;<>&%`".contains(c) { format!("#{};", u32::from(c)) } else { c.to_string() };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(from: &str, to: Option<&str>, text: &str) -> TraceStep {
        TraceStep { from: from.into(), to: to.map(Into::into), text: text.into() }
    }

    #[test]
    fn messages_are_arrows_and_the_rest_are_notes() {
        assert_eq!(
            diagram(&[step("host", Some("server A"), "ping"), step("server A", None, "restarts")]),
            "sequenceDiagram\n    participant p0 as host\n    participant p1 as server A\n    \
             p0->>p1: ping\n    Note over p1: restarts\n"
        );
    }

    #[test]
    fn text_cannot_end_a_statement_or_the_fence() {
        assert_eq!(label("a;<b>\n```%%"), r"a#59;#60;b#62;\n#96;#96;#96;#37;#37;");
    }
}
