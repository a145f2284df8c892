//! `vectors run`: from cases and answers to a report.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use globset::Glob;
use mcpassay_attest::{Profile, vector_output};
use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict};
use mcpassay_vectors::{Case, Difference};
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use super::adapter::{Adapter, Answer};
use crate::output::Output;

/// How many cases a program may leave unanswered at the start, or hang on in a row, before the run ends.
const ATTEMPTS: usize = 5;

#[derive(Args)]
pub struct Run {
    /// Only the cases whose id matches, such as 'replay.*'; repeat for several
    #[arg(long, value_name = "GLOB")]
    only: Vec<Glob>,
    /// Leave out the cases of the other profile: paper or hardened
    #[arg(long)]
    profile: Option<Profile>,
    /// How long CMD may take for one case, its start included
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// The program to test [default: the built-in library]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let cases = self.selected()?;
        let mut report = Report::new("vectors run");
        report.subjects.push(Subject { name: self.subject(), facts: Default::default() });
        report.filters.extend(self.only.iter().map(|glob| format!("--only {glob}")));
        report.filters.extend(self.profile.map(|profile| format!("--profile {profile}")));
        if self.command.is_empty() {
            for case in &cases {
                report.results.push(self.judge(case, &Answer::Output(vector_output(&case.kind, &case.input)?)));
            }
        } else {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            report.cut_short = runtime.block_on(self.ask_until_interrupted(&cases, &mut report.results))?;
        }
        self.output.finish(&report)
    }

    fn selected(&self) -> Result<Vec<Case>> {
        let mut cases = mcpassay_vectors::cases();
        if let Some(profile) = self.profile {
            // Of a host's rules, only that on changed tools belongs to one profile.
            let is_hardened_host = |case: &Case| case.requirement == "AT-804";
            cases.retain(|case| match case.input["profile"].as_str() {
                Some(name) => name == profile.name(),
                None => profile == Profile::Hardened || !is_hardened_host(case),
            });
        }
        let matchers: Vec<_> = self.only.iter().map(Glob::compile_matcher).collect();
        for matcher in &matchers {
            ensure!(cases.iter().any(|case| matcher.is_match(&case.id)), "no case matches --only {}", matcher.glob());
        }
        cases.retain(|case| matchers.is_empty() || matchers.iter().any(|matcher| matcher.is_match(&case.id)));
        Ok(cases)
    }

    /// Gives the reason if the run was cut short.
    async fn ask_until_interrupted(&self, cases: &[Case], results: &mut Vec<Outcome>) -> Result<Option<String>> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut hangup = signal(SignalKind::hangup())?;
        tokio::select! {
            cut_short = self.ask(cases, results) => return cut_short,
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        Ok(Some("interrupted".to_owned()))
    }

    async fn ask(&self, cases: &[Case], results: &mut Vec<Outcome>) -> Result<Option<String>> {
        let mut adapter = Adapter::new(self.command.clone(), Duration::from_secs(self.timeout));
        let (mut has_answered, mut silences) = (false, 0);
        for case in cases {
            if silences == ATTEMPTS {
                return Ok(Some(format!("the program hung on {ATTEMPTS} cases in a row")));
            }
            let answer = adapter.ask(case).await?;
            has_answered |= matches!(answer, Answer::Output(_) | Answer::Unsupported);
            silences = if matches!(answer, Answer::Silence) { silences + 1 } else { 0 };
            let outcome = self.judge(case, &answer);
            if !has_answered && results.len() + 1 == ATTEMPTS {
                bail!("{} answered none of the first {ATTEMPTS} cases: {}", self.subject(), outcome.observed);
            }
            results.push(outcome);
        }
        adapter.close().await;
        Ok(None)
    }

    fn judge(&self, case: &Case, answer: &Answer) -> Outcome {
        let mut outcome = Outcome::new(&case.id, self.subject(), Verdict::Fail);
        outcome.rule = format!("{} ({}): {}", case.requirement, case.class, case.comment);
        outcome.link = "docs/attestmcp.md".to_owned();
        match answer {
            Answer::Output(output) => match case.difference(output) {
                Some(difference) => (outcome.expected, outcome.observed) = describe(&difference),
                None => outcome.verdict = Verdict::Pass,
            },
            Answer::Unsupported => outcome.verdict = Verdict::NotApplicable,
            Answer::Broken(fault) => outcome.observed.clone_from(fault),
            Answer::Silence => outcome.observed = format!("no answer in {} s; flush after each line", self.timeout),
        }
        if outcome.verdict == Verdict::Fail {
            let command = if self.command.is_empty() { String::new() } else { format!(" -- {}", self.subject()) };
            outcome.reproduce = format!("mcpassay vectors run --only {}{command}", case.id);
        }
        outcome
    }

    fn subject(&self) -> String {
        if self.command.is_empty() {
            return "the built-in library".to_owned();
        }
        self.command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
    }
}

fn describe(difference: &Difference<'_>) -> (String, String) {
    let show = |value: Option<&Value>| value.map_or("nothing".to_owned(), |value| shortened(&value.to_string(), 400));
    let place: String = difference.path.iter().map(|name| format!("/{name}")).collect();
    (format!("at output{place}: {}", show(difference.expected)), show(difference.found))
}

/// `word` as a shell would take it.
fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./=:,@+".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
