//! Runs the test vectors of AttestMCP on the built-in library, or on a program.

mod adapter;

use std::sync::Arc;
use std::time::Duration;

use mcpassay_attest::Profile;
use mcpassay_attest::internal::vector_output;
use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict};
use mcpassay_vectors::Case;
use serde_json::Value;

use self::adapter::{Adapter, Answer, Log};
use crate::certify::Options;
use crate::certify::filter::Filter;
use crate::secrets::Secrets;
use crate::{Error, Program};

/// How many cases a program may leave unanswered at the start, or hang on in a row, before the run ends.
const ATTEMPTS: usize = 5;
const LIBRARY: &str = "the built-in library";

/// Runs the cases of `profile` that `options.only` chooses. `tell` gets each line that the program logs.
pub async fn run(
    program: Option<&Program>,
    profile: Option<Profile>,
    options: &Options,
    tell: fn(&str),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let cases = chosen(profile, &options.only)?;
    let secrets = Arc::new(Secrets::of(&program.cloned().unwrap_or_default().into()));
    let command = program.map(|program| secrets.hide_certain(&program.shown()));
    let words = program.iter().flat_map(|program| ["--"].into_iter().chain(program.command.iter().map(String::as_str)));
    let again = secrets.command_line(words);
    let mut sheet =
        Sheet { command, again, secrets: &secrets, timeout: options.timeout, report: Report::new("vectors run") };
    sheet.report.subjects.push(Subject::new(sheet.subject(), Default::default()));
    sheet.report.filters = options.filters();
    sheet.report.filters.extend(profile.map(|profile| format!("--profile {profile}")));
    let Some(program) = program else {
        for case in &cases {
            let output = vector_output(&case.kind, &case.input).map_err(|error| Error::new(error.to_string()))?;
            sheet.report.results.push(sheet.judge(case, &Answer::Output(output)));
        }
        return Ok(sheet.report);
    };
    let adapter = Adapter::new(program, options.timeout, Log { secrets: secrets.clone(), tell });
    sheet.report.cut_short = tokio::select! {
        cut_short = sheet.ask(adapter, &cases) => cut_short.map_err(|error| Error::new(secrets.hide(&error.0)))?,
        () = interrupt => Some("interrupted".into()),
    };
    Ok(sheet.report)
}

fn chosen(profile: Option<Profile>, only: &[String]) -> Result<Vec<Case>, Error> {
    let mut cases = mcpassay_vectors::cases();
    if let Some(profile) = profile {
        // Of a host's rules, only that on changed tools belongs to one profile.
        let is_hardened_host = |case: &Case| case.requirement == "AT-804";
        cases.retain(|case| match case.input["profile"].as_str() {
            Some(name) => name == profile.name(),
            None => profile == Profile::Hardened || !is_hardened_host(case),
        });
    }
    let filter = Filter::new(only, cases.iter().map(|case| &case.id), "case")?;
    cases.retain(|case| filter.reports(&case.id));
    Ok(cases)
}

struct Sheet<'a> {
    /// That of the program, with no secret in it.
    command: Option<String>,
    /// The end of the command that runs a case again.
    again: String,
    secrets: &'a Secrets,
    timeout: Duration,
    report: Report,
}

impl Sheet<'_> {
    fn subject(&self) -> &str {
        self.command.as_deref().unwrap_or(LIBRARY)
    }

    /// Gives the reason if the run was cut short.
    async fn ask(&mut self, mut adapter: Adapter<'_>, cases: &[Case]) -> Result<Option<String>, Error> {
        let (mut has_answered, mut silences) = (false, 0);
        for case in cases {
            if silences == ATTEMPTS {
                return Ok(Some(format!("the program hung on {ATTEMPTS} cases in a row")));
            }
            let answer = adapter.ask(case).await?;
            has_answered |= matches!(answer, Answer::Output(_) | Answer::Unsupported);
            silences = if matches!(answer, Answer::Silence) { silences + 1 } else { 0 };
            let outcome = self.judge(case, &answer);
            if !has_answered && self.report.results.len() + 1 == ATTEMPTS {
                let (subject, why) = (self.subject(), outcome.observed);
                return Err(Error::new(format!("{subject} answered none of the first {ATTEMPTS} cases: {why}")));
            }
            self.report.results.push(outcome);
        }
        adapter.close().await;
        Ok(None)
    }

    fn judge(&self, case: &Case, answer: &Answer) -> Outcome {
        let mut outcome = Outcome::new(&case.id, self.subject(), Verdict::Fail);
        outcome.rule = format!("{} ({}): {}", case.requirement, case.class, case.comment);
        outcome.link = "docs/attestmcp.md".to_owned();
        let show = |value: Option<&Value>| value.map_or("nothing".into(), |value| shortened(&value.to_string(), 400));
        match answer {
            Answer::Output(output) => match case.difference(output) {
                Some(difference) => {
                    let place: String = difference.path.iter().map(|name| format!("/{name}")).collect();
                    outcome.expected = format!("at output{place}: {}", show(difference.expected));
                    outcome.observed = self.secrets.hide(&show(difference.found));
                }
                None => outcome.verdict = Verdict::Pass,
            },
            Answer::Unsupported => outcome.verdict = Verdict::NotApplicable,
            Answer::Broken(fault) => outcome.observed.clone_from(fault),
            Answer::Silence => {
                outcome.observed = format!("no answer in {} s; flush after each line", self.timeout.as_secs_f64())
            }
        }
        if outcome.verdict == Verdict::Fail {
            outcome.reproduce = format!("mcpassay vectors run --only {} {}", case.id, self.again).trim_end().into();
        }
        outcome
    }
}
