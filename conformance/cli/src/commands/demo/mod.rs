//! `mcpassay demo`: the whole story on the built-in designs and peers.

mod diagram;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use mcpassay_attacks::loading;
use mcpassay_attest::Profile;
use mcpassay_harness::run::Options;
use mcpassay_model::{BUILT_IN, Budget, Design, Set, check, report};
use mcpassay_reports::text::{printable, shortened};
use mcpassay_reports::{Report, Verdict, terminal};
use mcpassay_spec::Revision;

use super::certify::server::certify_server;
use super::model::tables;
use super::replay;
use crate::arguments::program;
use crate::output::{self, print};
use crate::running;
use crate::{attacking, files};

/// The attack that is shown, and then played.
const ATTACK: &str = "attestmcp/repeated-at-server";
/// The fault that is switched on to show what a failure looks like, and the requirement that it breaks.
const FAULT: (&str, &str) = ("crashes-on-bad-json", "survives.bad-json");

#[derive(Args)]
pub struct Demo {
    /// Keep the reports in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Demo {
    pub fn run(self) -> Result<ExitCode> {
        self.out.as_deref().map(files::check_folder).transpose()?;
        let mut as_expected = true;
        for chapter in [Self::designs, Self::attacks, Self::repair, Self::clean_server, Self::broken_server] {
            let (report, expected) = chapter(&self)?;
            if let Some(reason) = report.cut_short {
                print(&format!("\nThe demonstration was cut short: {reason}.\n"));
                return Ok(ExitCode::from(3));
            }
            as_expected &= expected;
        }
        print(if as_expected {
            "\nAll went as expected. Try your own server: mcpassay certify server -- CMD...\n"
        } else {
            "\nSomething above is not as it should be, which is a bug in mcpassay.\n"
        });
        Ok(ExitCode::from(u8::from(!as_expected)))
    }

    fn designs(&self) -> Result<(Report, bool)> {
        heading("Is the design safe?", "mcpassay model check");
        let designs = BUILT_IN.iter().map(|name| Design::built_in(name)).collect::<Result<Vec<_>, _>>()?;
        let checks: Vec<_> = designs.iter().map(|design| check(design, Set::all(), &Budget::default())).collect();
        let report = report(&checks);
        print(&tables::matrix(&checks));

        print("\nA pass holds within the bounds of the search. Each failure has a shortest attack.\n");
        let attack = loading::load(ATTACK)?;
        for scenario in &attack {
            print(&format!("This one, {ATTACK}, breaks {}:\n\n", scenario.property));
            print(&format!("{}\n{}\n", diagram::draw(&scenario.trace), scenario.breach));
        }
        let mut hardened = report.results.iter().filter(|outcome| outcome.subject == "attestmcp-hardened");
        let expected = attack.len() == 1 && hardened.all(|outcome| outcome.verdict == Verdict::Pass);
        self.keep("model.json", &report)?;
        Ok((report, expected))
    }

    fn attacks(&self) -> Result<(Report, bool)> {
        heading("Does that happen to real programs?", &format!("mcpassay replay {ATTACK} --attest paper"));
        print("The two ends are separate processes with real keys, and mcpassay is the attacker between them.\n\n");
        let report = attacking::play(&loading::load(ATTACK)?, &attacking::built_in_peers(Some(Profile::Paper))?)?;
        self.replayed(report, "replay-paper.json", Verdict::Fail)
    }

    fn repair(&self) -> Result<(Report, bool)> {
        heading("Does the repair stop it?", &format!("mcpassay replay {ATTACK} --attest hardened"));
        let report = attacking::play(&loading::load(ATTACK)?, &attacking::built_in_peers(Some(Profile::Hardened))?)?;
        self.replayed(report, "replay-hardened.json", Verdict::Pass)
    }

    /// Shows the end of the attack, which should have come to `verdict`.
    fn replayed(&self, report: Report, file: &str, verdict: Verdict) -> Result<(Report, bool)> {
        for outcome in &report.results {
            for line in &outcome.wire[outcome.wire.len().saturating_sub(4)..] {
                let way = if line.sent { "to the server  " } else { "from the server" };
                print(&format!("  {way}  {}\n", shortened(&printable(&line.text), 100)));
            }
        }
        print(&format!("\n{}", replay::table(&report)));
        self.keep(file, &report)?;
        let expected = report.count(verdict) == 1;
        Ok((report, expected))
    }

    fn clean_server(&self) -> Result<(Report, bool)> {
        heading("Does this server follow it?", "mcpassay certify server -- mcpassay reference server");
        let report = certify_reference(&[], Options::default())?;
        show(&report);
        self.keep("reference-server.json", &report)?;
        let expected = report.exit_code() == 0 && report.count(Verdict::Warn) == 0;
        Ok((report, expected))
    }

    fn broken_server(&self) -> Result<(Report, bool)> {
        let (fault, requirement) = FAULT;
        let command =
            format!("mcpassay certify server --only {requirement} -- mcpassay reference server --fault {fault}");
        heading("And with a bug switched on?", &command);
        let mut options = Options::default();
        options.revisions = vec![Revision::NEWEST];
        options.only = vec![requirement.into()];
        let report = certify_reference(&["--fault", fault], options)?;
        show(&report);
        self.keep("broken-server.json", &report)?;
        let expected = report.count(Verdict::Fail) == 1;
        Ok((report, expected))
    }

    fn keep(&self, name: &str, report: &Report) -> Result<()> {
        self.out.as_ref().map_or(Ok(()), |folder| files::write(&folder.join(name), report.to_json().as_bytes()))
    }
}

fn heading(question: &str, command: &str) {
    print(&format!("\n{question}\n{}\n$ {command}\n\n", "=".repeat(question.len())));
}

fn show(report: &Report) {
    print(&terminal::render(report, terminal::Options::default().colour(output::colour())));
}

fn certify_reference(flags: &[&str], mut options: Options) -> Result<Report> {
    let command = running::ourselves(&[&["reference", "server"], flags].concat())?;
    options.command_line = ["--".to_owned()].into_iter().chain(command.clone()).collect();
    certify_server(&program(command).into(), &options)
}
