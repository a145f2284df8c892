//! The attacks of a certification: `certify --attest`, and the four properties with which a plain report leads.

use mcpassay_attest::Profile;
use mcpassay_harness::run::{Options, Tools};
use mcpassay_harness::{Error, Program, Target};
use mcpassay_reports::Report;
use mcpassay_spec::shapes::Shapes;

use crate::{Setup, certify};

impl Setup {
    /// The same with `target` as the server that is certified under `options`.
    pub fn certifying_server(self, target: &Target, options: &Options) -> Self {
        // No attack on a plain server needs a tool.
        let tools = if self.profile.is_some() { options.tools.clone() } else { Tools::Named(Vec::new()) };
        Self {
            server: Some(target.clone()),
            tools,
            timeout: options.timeout,
            allow_remote: options.allow_remote,
            ..self
        }
    }

    /// The same with `program` as the client that is certified under `options`.
    pub fn certifying_client(self, program: &Program, gateway: bool, options: &Options) -> Self {
        Self { client: Some(program.clone()), gateway, timeout: options.timeout, ..self }
    }
}

/// The report on the requirements of AttestMCP. `roots` is the file that the roots of `setup` came from.
pub async fn attested(
    setup: &Setup,
    options: &Options,
    roots: Option<&str>,
    stop: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let refuse = |why| Err(Error::new(why));
    if !options.revisions.is_empty() || options.scenario.is_some() {
        return refuse(
            "--attest takes neither --revision nor --scenario: choose requirements with --only, such as 'AT-5*'",
        );
    } else if options.shard.is_some() || options.jobs.is_some() {
        return refuse("--attest takes seconds, and plans its own work: leave out --shard and --jobs");
    } else if matches!(options.shapes, Shapes::Draft(_)) {
        return refuse("--attest checks no message against a schema: leave out --schema");
    }
    let mut report = certify::run(setup, &options.only, stop).await?;
    report.filters = options.filters();
    let valued = [("--attest", setup.profile.map(Profile::name)), ("--roots", roots)];
    let mut words = Vec::from_iter(setup.gateway.then_some("--gateway"));
    words.extend(valued.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten());
    words.extend(options.command_line.iter().map(String::as_str));
    certify::note_commands(&mut report, setup, &words);
    Ok(report)
}

/// Attacks a plain program, and adds its properties to `report` if that is of a full run or its first shard.
pub async fn with_properties(mut report: Report, setup: &Setup, stop: impl Future<Output = ()>) -> Report {
    let is_due =
        report.shard.is_none_or(|shard| shard.takes(0)) && report.filters.is_empty() && report.cut_short.is_none();
    let Some(subject) = report.subjects.first().filter(|_| is_due) else { return report };
    report.properties = match certify::run(setup, &[], stop).await {
        Ok(attacked) => {
            report.cut_short = attacked.cut_short;
            attacked.properties
        }
        Err(cause) => certify::unknown_properties(&cause.to_string()),
    };
    report.properties.iter_mut().for_each(|property| property.subject.clone_from(&subject.name));
    report
}
