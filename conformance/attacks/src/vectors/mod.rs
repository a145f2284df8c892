//! Runs the test vectors of AttestMCP on the built-in library, or on a program.

mod adapter;

use std::sync::Arc;
use std::time::Duration;

use mcpassay_attest::Profile;
use mcpassay_attest::internal::vector_output;
use mcpassay_harness::run::filter::Filter;
use mcpassay_harness::run::{INTERRUPTED, Jobs, Options, Tally};
use mcpassay_harness::secrets::Secrets;
use mcpassay_harness::{Error, Program};
use mcpassay_reports::{Outcome, Report, Verdict};
use mcpassay_vectors::Case;
use serde_json::Value;

use self::adapter::{Adapter, Answer, Log};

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
    let mut tally = Tally::new("vectors run", &secrets);
    tally.add_subject(&program.map_or(LIBRARY.into(), Program::shown));
    let words = program.iter().flat_map(|program| ["--"].into_iter().chain(program.command.iter().map(String::as_str)));
    let again = secrets.command_line(words);
    let mut run = VectorRun { again, timeout: options.timeout, tally };
    let mut filters = options.filters();
    filters.extend(profile.map(|profile| format!("--profile {profile}")));
    let Some(program) = program else {
        for case in &cases {
            let output = vector_output(&case.kind, &case.input).map_err(|error| Error::new(error.to_string()))?;
            run.tally.add(run.judge(case, &Answer::Output(output)));
        }
        return Ok(run.tally.report(filters));
    };
    let adapter = Adapter::new(program, options.timeout, Log { secrets: secrets.clone(), tell });
    let asked = Jobs::new(1, &|_| {}, interrupt).unless_interrupted(run.ask(adapter, &cases)).await;
    if let Some(why) = asked.unwrap_or(Ok(Some(INTERRUPTED.into()))).map_err(|error| secrets.hide_error(error))? {
        run.tally.cut_short(&why);
    }
    Ok(run.tally.report(filters))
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

struct VectorRun<'a> {
    /// The end of the command that runs a case again.
    again: String,
    timeout: Duration,
    tally: Tally<'a>,
}

impl VectorRun<'_> {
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
            if !has_answered && self.tally.results().len() + 1 == ATTEMPTS {
                let (subject, why) = (self.tally.subject(), outcome.observed);
                return Err(Error::new(format!("{subject} answered none of the first {ATTEMPTS} cases: {why}")));
            }
            self.tally.add(outcome);
        }
        adapter.close().await;
        Ok(None)
    }

    fn judge(&self, case: &Case, answer: &Answer) -> Outcome {
        let mut outcome = Outcome::new(&case.id, self.tally.subject(), Verdict::Fail);
        outcome.rule = format!("{} ({}): {}", case.requirement, case.class, case.comment);
        outcome.link = "docs/attestmcp.md".to_owned();
        let show =
            |value: Option<&Value>| value.map_or("nothing".into(), |value| self.tally.shown(&value.to_string(), 400));
        match answer {
            Answer::Output(output) => match case.difference(output) {
                Some(difference) => {
                    let place: String = difference.path.iter().map(|name| format!("/{name}")).collect();
                    outcome.expected = format!("at output{place}: {}", show(difference.expected));
                    outcome.observed = show(difference.found);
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
