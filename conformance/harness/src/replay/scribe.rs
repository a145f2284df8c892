//! The words of a replay's report.

use mcpassay_attest::Profile;
use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict, WireLine};

use super::Setup;
use super::survey::Control;
use crate::Error;
use crate::secrets::Secrets;

const WIRE_LINES: usize = 6;
const WIRE_WIDTH: usize = 400;

/// Turns what was played into text that has no secrets in it.
pub(super) struct Scribe {
    pub secrets: Vec<Secrets>,
    subject: String,
}

impl Scribe {
    pub fn new(setup: &Setup) -> Self {
        let subject = setup.targets().map(|target| target.name()).collect::<Vec<_>>().join(" ⇄ ");
        let secrets: Vec<Secrets> = setup.targets().map(|target| Secrets::of(&target)).collect();
        Self { subject: secrets.iter().fold(subject, |text, secrets| secrets.hide_certain(&text)), secrets }
    }

    pub fn hide(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secrets| secrets.hide(&text))
    }

    pub fn outcome(&self, id: &str, verdict: Verdict, observed: &str, wire: &[WireLine]) -> Outcome {
        let mut outcome = Outcome::new(id, &self.subject, verdict);
        outcome.observed = shortened(&self.hide(observed), WIRE_WIDTH);
        let line = |line: &WireLine| WireLine::new(line.sent, shortened(&self.hide(&line.text), WIRE_WIDTH));
        outcome.wire = wire[wire.len().saturating_sub(WIRE_LINES)..].iter().map(line).collect();
        outcome
    }

    pub fn report(&self, command: &str, setup: &Setup) -> Report {
        let mut report = Report::new(command);
        let facts =
            [("profile", setup.profile.map_or("plain MCP", Profile::name)), ("transport", setup.transport().name())];
        report
            .subjects
            .push(Subject::new(self.subject.clone(), facts.map(|(name, fact)| (name.into(), fact.into())).into()));
        report
    }

    /// The error for a program with which no honest connection could be made.
    pub fn unreachable(&self, role: &str, setup: &Setup, controls: &[Control]) -> Result<(), Error> {
        let stops: Option<Vec<_>> = controls.iter().map(|control| control.played.stop.as_ref()).collect();
        let Some([(_, stop), ..]) = stops.as_deref() else { return Ok(()) };
        let advice = match (setup.profile, role) {
            (None, _) => "",
            (_, "client") => "\nAn AttestMCP client's command takes {roots}, {pins} and {mode}.",
            _ => {
                "\nAn AttestMCP server's command takes {credentials} and {key}. If it has its own, name their CA with --roots."
            }
        };
        Err(Error::new(
            self.hide(&format!("no honest connection could be made with the {role}: {}{advice}", stop.cause())),
        ))
    }
}
