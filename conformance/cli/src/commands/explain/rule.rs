//! Whatever has an id in a report: the requirements of MCP and of AttestMCP, the properties and their breaches, and the rules on tools.

use mcpassay_attacks::certify as attested;
use mcpassay_model::{Breach, Choice, Property};
use mcpassay_spec::catalogue::{self, Requirement, Status};

use super::requirement;

pub(super) struct Rule {
    pub id: String,
    text: &'static str,
    source: Source,
}

enum Source {
    Catalogue(&'static Requirement),
    /// The command that reports it, and what more there is to say.
    Command(&'static str, &'static str),
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        let of = |command, more, id: String, text| Self { id, text, source: Source::Command(command, more) };
        let of_mcp =
            catalogue::all().map(|row| Self { id: row.id.into(), text: row.text, source: Source::Catalogue(row) });
        let of_attest = attested::rules()
            .map(move |(id, text)| of("certify --attest", "docs/attestmcp.md has it in full.", id, text));
        let of_model = Property::ALL
            .iter()
            .map(move |it| of("model", "docs/model.md lists its breaches.", it.to_string(), it.rule()));
        let breaches = Breach::ALL.iter().filter(|it| Property::named(&it.to_string()).is_none());
        let of_model =
            of_model.chain(breaches.map(move |it| of("model", it.property().rule(), it.to_string(), it.sentence())));
        let of_tools = mcpassay_tools::rules::ALL.iter().map(move |it| of("tools", it.advice, it.id.into(), it.text));
        of_mcp.chain(of_attest).chain(of_model).chain(of_tools)
    }

    pub fn describe(&self) -> String {
        match self.source {
            Source::Catalogue(row) => requirement::describe(row),
            Source::Command(command, more) => format!("{} (mcpassay {command})\n  {}\n  {more}\n", self.id, self.text),
        }
    }
}

pub(super) fn list(rules: &[Rule]) -> String {
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let mark = |rule: &Rule| match rule.source {
        Source::Catalogue(row) if row.status != Status::Checked => "(excused) ",
        _ => "",
    };
    rules.iter().map(|rule| format!("{:<width$}  {}{}\n", rule.id, mark(rule), rule.text)).collect()
}
