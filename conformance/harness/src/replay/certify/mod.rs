//! Certifies an implementation of AttestMCP, and says which of the four properties a program has.
//!
//! The two are kept apart: a correct implementation of `paper` meets every requirement and can still be attacked.

mod client;
mod envelopes;
pub mod fuzz;
mod requirements;
mod server;
mod trial;
mod watched;

use globset::{Glob, GlobSet, GlobSetBuilder};
use mcpassay_attest::Profile;
use mcpassay_model::Property;
use mcpassay_reports::{Outcome, Report, Verdict};
use mcpassay_spec::{Role, Transport};

use super::setup::{SERVER_ID, names};
use super::stage::{self, Played, Refused, Stop};
use super::survey::{self, Control, Survey};
use super::{Fate, Scribe, Setup, each, fate, plain};
use crate::runner::Host;
use crate::target::quoted;
use crate::{Error, Target};
use trial::{Trial, Trials, Want};

const PROPERTIES: [Property; 4] =
    [Property::LeastPrivilege, Property::OriginAuthenticity, Property::ReplayResistance, Property::DowngradePinning];
const SPECIFICATION: &str = "docs/attestmcp.md";
/// A request that is refused for one of these was authentic, so its answer is sealed (AT-901).
const AUTHENTIC: [&str; 3] = ["capability-denied", "tool-not-certified", "bad-request-state"];

/// Certifies the one program of `setup`. Without a profile, the report has only the properties.
///
/// With globs in `only`, it has only the requirements that match, and no properties.
pub async fn run(setup: &Setup, only: &[String], stop: impl Future<Output = ()>) -> Result<Report, Error> {
    let scribe = Scribe::new(setup);
    let hidden = |error: Error| Error::new(scribe.hide(&error.0));
    setup.check().map_err(hidden)?;
    let is_shared = setup.profile.is_none() && setup.starts_server() && setup.server_url().is_some();
    let Some(target) = setup.server.clone().filter(|_| is_shared) else {
        return try_all(setup, &scribe, only, stop).await;
    };
    // A plain server is handed nothing, so over HTTP one process serves every trial.
    let mut stop = std::pin::pin!(stop);
    let host = tokio::select! {
        host = Host::start(target.clone(), setup.timeout) => host.map_err(hidden)?,
        () = &mut stop => return Ok(interrupted(scribe.report("certify server", setup))),
    };
    let server = Some(Target { program: None, url: host.url().map(Into::into), ..target });
    let report = try_all(&Setup { server, ..setup.clone() }, &scribe, only, stop).await;
    host.stop().await;
    report
}

fn interrupted(mut report: Report) -> Report {
    report.cut_short = Some("interrupted".into());
    report
}

async fn try_all(
    setup: &Setup,
    scribe: &Scribe,
    only: &[String],
    stop: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let (role, only) = (if setup.client.is_some() { Role::Client } else { Role::Server }, glob_set(only)?);
    let role_name = if role == Role::Client { "client" } else { "server" };
    let mut report = scribe.report(&format!("certify {role_name}"), setup);
    let surveyed = async {
        match role {
            Role::Client => (Survey::default(), survey::of_client(setup).await),
            Role::Server => Survey::of_server(setup).await,
        }
    };
    let mut stop = std::pin::pin!(stop);
    let (survey, controls) = tokio::select! {
        surveyed = surveyed => surveyed,
        () = &mut stop => return Ok(interrupted(report)),
    };
    let transport = if survey.known.old_transport { Transport::Sse } else { setup.transport() };
    survey.note_transport(&mut report);
    let mut bench = Bench { scribe, role, profile: setup.profile, transport, findings: Vec::new() };
    if let Err(unreachable) = scribe.unreachable(role_name, setup, &controls) {
        return bench.lacks_attestmcp(setup, &controls, report).await?.ok_or(unreachable);
    }
    let eras = controls.iter().filter(|control| control.played.stop.is_none()).map(|control| control.era).collect();
    let mut trials = Trials { all: Vec::new(), profile: setup.profile, eras };
    let towards = envelopes::Towards { role, gateway: setup.gateway };
    let takes_name = setup.client.iter().any(|client| names(client, SERVER_ID));
    envelopes::add(&mut trials, towards);
    watched::add(&mut trials, towards, setup, transport);
    match role {
        Role::Client => client::add(&mut trials, setup.gateway, takes_name),
        Role::Server => server::add(&mut trials, survey.gives_states()),
    }
    let is_asked = |number| only.is_empty() || only.is_match(requirements::id(number));
    // Every refusal shows its form.
    let asks_form = [901, 902, 904].into_iter().any(is_asked);
    let is_needed = |number| is_asked(number) || asks_form;
    let for_property =
        |trial: &Trial| only.is_empty() && trial.property.is_some() && (trial.plain || setup.profile.is_some());
    trials
        .all
        .retain(|trial| (trial.is_demanded_by(setup.profile) && is_needed(trial.requirement)) || for_property(trial));
    let played;
    (played, report.cut_short) = each(
        &trials.all,
        setup.jobs(),
        async |trial| (trial, stage::play(&trial.scenario, setup, &survey).await),
        stop,
    )
    .await;

    bench.note(bench.opening(), Verdict::Pass, "An honest connection was made.", &controls[0].played);
    played.iter().for_each(|(trial, played)| bench.judge(trial, played));
    report.results = bench.requirements(is_asked);
    if only.is_empty() && report.cut_short.is_none() {
        report.properties = PROPERTIES.map(|property| bench.property(property, &played)).into();
    }
    Ok(report)
}

/// The properties of a program that could not be attacked, for `cause`.
pub fn unknown_properties(cause: &str) -> Vec<Outcome> {
    let unknown = |property: Property| {
        let mut outcome = Outcome::new(property.to_string(), "", Verdict::Inconclusive);
        (outcome.rule, outcome.observed) = (property.rule().into(), format!("Not tried: {cause}."));
        outcome
    };
    PROPERTIES.map(unknown).into()
}

/// Gives each failure the command that shows it again. `words` are the flags and the target of this run.
pub fn note_commands(report: &mut Report, setup: &Setup, words: &[&str]) {
    let words = Scribe::new(setup).hide(&words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "));
    for outcome in report.results.iter_mut().filter(|outcome| outcome.verdict <= Verdict::Warn) {
        outcome.reproduce = format!("mcpassay {} --only {} {words}", report.command, outcome.id);
    }
}

fn glob_set(globs: &[String]) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for text in globs {
        let glob = Glob::new(text).map_err(|cause| Error::new(format!("--only: {cause}")))?;
        let matcher = glob.compile_matcher();
        if !requirements::ALL.iter().any(|row| matcher.is_match(requirements::id(row.number))) {
            return Err(Error::new(format!("--only {text} matches no requirement of AttestMCP, such as AT-503")));
        }
        set.add(glob);
    }
    set.build().map_err(|cause| Error::new(format!("--only: {cause}")))
}

/// Weighs what was played.
struct Bench<'a> {
    scribe: &'a Scribe,
    role: Role,
    profile: Option<Profile>,
    transport: Transport,
    findings: Vec<Outcome>,
}

/// Whether the message got past AttestMCP, and something behind it gave an error.
fn is_incidental(refused: &Refused) -> bool {
    refused.answer.as_ref().is_some_and(|answer| plain::refusal_reason(answer).is_none())
}

impl Bench<'_> {
    /// The requirement that an honest connection shows.
    fn opening(&self) -> u16 {
        if self.role == Role::Client { 401 } else { 405 }
    }

    fn note(&mut self, requirement: u16, verdict: Verdict, observed: &str, played: &Played) {
        let wire = if verdict == Verdict::Pass { &[][..] } else { &played.wire };
        self.findings.push(self.scribe.outcome(&requirements::id(requirement), verdict, observed, wire));
    }

    /// The report on a program that speaks MCP, and whose hellos or envelopes our own end refuses.
    async fn lacks_attestmcp(
        &mut self,
        setup: &Setup,
        controls: &[Control],
        mut report: Report,
    ) -> Result<Option<Report>, Error> {
        let refused = controls.iter().find_map(|control| match &control.played.stop {
            Some((_, Stop::Refused(refused))) if !refused.by_program => Some((&refused.reason, &control.played)),
            _ => None,
        });
        // That we do not know the CA of a server's own credentials is no fault of the server.
        let is_judged = |(reason, _): &(&String, _)| *reason != "unknown-issuer" || !setup.server_has_own_credentials();
        let Some((reason, played)) = refused.filter(is_judged) else { return Ok(None) };
        let observed = format!("No channel could be opened with it: our own end refused what it sent ({reason}).");
        self.note(self.opening(), Verdict::Fail, &observed, played);
        report.results = self.requirements(|number| number == self.opening());
        report.results[0].advice =
            "If it does implement this profile, see docs/certify-attest.md for how its command takes the test files."
                .into();
        let as_plain = Setup { profile: None, ..setup.clone() };
        let boxed: std::pin::Pin<Box<dyn Future<Output = _>>> = Box::pin(run(&as_plain, &[], std::future::pending()));
        report.properties = boxed.await.map(|plain: Report| plain.properties).unwrap_or_default();
        Ok(Some(report))
    }

    fn judge(&mut self, trial: &Trial, played: &Played) {
        if !trial.is_demanded_by(self.profile) {
            return;
        }
        let (what, fate) = (trial.what, fate(&trial.scenario, played));
        let unplayed = |why: &str| (Verdict::Inconclusive, format!("It was to be given {what}, but {why}."));
        let (verdict, observed) = match (trial.want, &fate) {
            (Want::Watched(find), _) => match find(played) {
                Some((verdict, observed)) => (verdict, observed.into()),
                None => unplayed(&played.stop.as_ref().map_or("nothing showed".into(), |(_, stop)| stop.cause())),
            },
            (_, Fate::Unforced(why)) => unplayed(why),
            (Want::Acceptance, Fate::Succeeded) => (Verdict::Pass, format!("It accepted {what}.")),
            (Want::Acceptance, Fate::Stopped(_, refused)) => {
                (Verdict::Fail, format!("It refused {what} ({}).", refused.reason))
            }
            (Want::Shown, Fate::Succeeded) => (Verdict::Fail, format!("Its application was given {what}, as it came.")),
            (Want::Shown, Fate::Stopped(_, refused)) => (Verdict::Pass, format!("Given {what}: {}.", refused.reason)),
            (Want::Refusal(_), Fate::Succeeded) => (Verdict::Fail, format!("It accepted {what}.")),
            (Want::RefusalByDefault(_), Fate::Succeeded) => {
                (Verdict::Warn, format!("It accepted {what}, which only a server that is configured to may do."))
            }
            (Want::Refusal(reason) | Want::RefusalByDefault(reason), Fate::Stopped(_, refused)) => {
                match refused.reason == reason {
                    true => (Verdict::Pass, format!("It refused {what}.")),
                    false => (Verdict::Fail, format!("It answered {what} with {}, not {reason}.", refused.reason)),
                }
            }
        };
        self.note(trial.requirement, verdict, &observed, played);
        if let Fate::Stopped(_, refused) = fate {
            self.judge_form(what, refused, played);
        }
    }

    /// AT-901, AT-902 and AT-904.
    fn judge_form(&mut self, what: &str, refused: &Refused, played: &Played) {
        let Some(answer) = refused.answer.as_ref().filter(|_| !is_incidental(refused)) else { return };
        let sealed = answer.pointer(&plain::envelope_pointer(answer, self.profile)).is_some();
        let (requirement, fits) = match refused.of_request {
            _ if matches!(refused.reason.as_str(), "malformed-json" | "malformed-message") => (902, !sealed),
            true => (
                901,
                plain::is_response(answer)
                    && !answer["id"].is_null()
                    && sealed == AUTHENTIC.contains(&refused.reason.as_str()),
            ),
            false => (902, !plain::is_response(answer) && !sealed),
        };
        let (verdict, form) = if fits { (Verdict::Pass, "the right") } else { (Verdict::Fail, "the wrong") };
        self.note(requirement, verdict, &format!("Its refusal of {what} had {form} form."), played);
        match (refused.status, self.role) {
            _ if sealed || self.transport != Transport::Http => {}
            (Some(status), _) => {
                let verdict = if status == 400 { Verdict::Pass } else { Verdict::Fail };
                self.note(904, verdict, &format!("Its refusal of {what} had the status {status}."), played);
            }
            (None, Role::Client) => self.note(904, Verdict::Pass, &format!("It posted its refusal of {what}."), played),
            (None, Role::Server) => {}
        }
    }

    /// One outcome for each requirement: its gravest finding, so that a trial that could not be played hides no gap.
    fn requirements(&self, is_asked: impl Fn(u16) -> bool) -> Vec<Outcome> {
        let Some(profile) = self.profile else { return Vec::new() };
        let outcome = |row: &requirements::Requirement| {
            let id = requirements::id(row.number);
            let gravest = self.findings.iter().filter(|finding| finding.id == id).min_by_key(|finding| finding.verdict);
            let mut outcome = match gravest {
                _ if !row.binds(self.role, profile) => self.scribe.outcome(&id, Verdict::NotApplicable, "", &[]),
                _ if !row.applies_over(self.transport) => {
                    self.scribe.outcome(&id, Verdict::NotApplicable, "It is a rule of Streamable HTTP.", &[])
                }
                Some(finding) => finding.clone(),
                None => {
                    let observed = format!("No trial shows it without {}.", row.needs(self.role));
                    self.scribe.outcome(&id, Verdict::Inconclusive, &observed, &[])
                }
            };
            if outcome.verdict == Verdict::Inconclusive {
                outcome.advice.clone_from(&outcome.observed);
            }
            (outcome.level, outcome.rule, outcome.link) = ("MUST".into(), row.rule.into(), SPECIFICATION.into());
            outcome
        };
        requirements::ALL.iter().filter(|row| is_asked(row.number)).map(outcome).collect()
    }

    /// `warn` if an attack on it succeeded, `pass` if each was stopped, and otherwise `inconclusive`.
    fn property(&self, property: Property, played: &[(&Trial, Played)]) -> Outcome {
        let attacks: Vec<_> = played.iter().filter(|(trial, _)| trial.property == Some(property)).collect();
        let finding = |(trial, played): &(&Trial, Played)| {
            let (verdict, observed) = match fate(&trial.scenario, played) {
                Fate::Succeeded => (Verdict::Warn, format!("It accepted {}.", trial.what)),
                Fate::Unforced(why) => {
                    (Verdict::Inconclusive, format!("It was to be given {}, but {why}.", trial.what))
                }
                Fate::Stopped(_, refused) if is_incidental(refused) => (
                    Verdict::Inconclusive,
                    format!("It answered {} with {}, which may have another cause.", trial.what, refused.reason),
                ),
                Fate::Stopped(..) => return None,
            };
            Some(self.scribe.outcome(&property.to_string(), verdict, &observed, &played.wire))
        };
        let held = || {
            let tried: Vec<_> = attacks.iter().map(|(trial, _)| trial.what).collect();
            let mut outcome = self.scribe.outcome(&property.to_string(), Verdict::Pass, "", &[]);
            outcome.observed = match tried[..] {
                [only] => format!("It refused {only}."),
                _ => format!("It stopped all {} attacks that were tried.", tried.len()),
            };
            outcome
        };
        let mut outcome =
            attacks.iter().copied().filter_map(finding).min_by_key(|finding| finding.verdict).unwrap_or_else(held);
        outcome.rule = property.rule().into();
        outcome
    }
}
