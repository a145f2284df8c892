//! Fuzzes an implementation of AttestMCP: it must refuse each changed hello, certificate and envelope that ours does.

mod case;
mod subject;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Instant;

use mcpassay_harness::run::Tools;
use mcpassay_harness::search::{
    Interrupt, Options, Progress, Run, Saved, Search, SearchResult, Subject, prepare, saved,
};
use mcpassay_harness::{Error, Target};
use mcpassay_reports::{Report, Verdict};
use mcpassay_spec::Role;

use self::case::Case;
use self::subject::Attacker;
use crate::survey::Survey;
use crate::{Setup, controls, report, requirements};

/// Searches for a message that the one program of `setup` should refuse, and does not.
pub async fn search(
    setup: &Setup,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Run, Error> {
    let lanes = options.certify.jobs.filter(|_| setup.jobs() > 1).unwrap_or(setup.jobs());
    let search = Search { options, lanes, began: Instant::now(), progress };
    visit(setup, options, interrupt, async |attacker, interrupt| search.run(attacker, interrupt).await).await
}

/// Plays saved findings on `target`, in the role and under the profile that they name.
pub async fn replay(
    files: &[Saved],
    target: Target,
    mut setup: Setup,
    options: &Options,
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let cases = files.iter().map(|saved| Ok((read(saved)?, saved))).collect::<Result<Vec<_>, Error>>()?;
    let terms = |case: &Case| (case.profile, case.role, case.gateway);
    let (profile, role, gateway) = match cases.first().map(|(case, _)| terms(case)) {
        Some(first) if cases.iter().all(|(case, _)| terms(case) == first) => first,
        _ => return Err(Error::new("replay the findings of one role and profile at a time")),
    };
    (setup.profile, setup.gateway) = (Some(profile), gateway);
    match role {
        Role::Server => setup.server = Some(target),
        Role::Client => {
            setup.set_client(target.program.ok_or_else(|| Error::new("give the client's command after --"))?)
        }
    }
    let run =
        visit(&setup, options, interrupt, async |attacker, interrupt| saved::replay(attacker, &cases, interrupt).await);
    Ok(saved::of_replay(run.await?.report, files))
}

fn read(saved: &Saved) -> Result<Case, Error> {
    let case: Case = saved.case()?;
    case.scenario().0.check().map_err(|why| Error::new(format!("the file is damaged: {why}")))?;
    Ok(case)
}

/// Makes an honest connection in each era, does `work`, and reports on the requirements that came up.
async fn visit(
    setup: &Setup,
    options: &Options,
    interrupt: impl Future<Output = ()>,
    work: impl AsyncFnOnce(&Attacker, Interrupt) -> Result<SearchResult, Error>,
) -> Result<Run, Error> {
    let (timeout, allow_remote) = (options.certify.timeout, options.certify.allow_remote);
    let setup = &Setup { tools: Tools::Named(Vec::new()), timeout, allow_remote, ..setup.clone() };
    let (secrets, only, kept) =
        (setup.secrets(), requirements::filter(&options.certify.only)?, RefCell::new(BTreeMap::new()));
    setup.check().map_err(|error| secrets.hide_error(error))?;
    let (Some(profile), 1) = (setup.profile, setup.targets().count()) else {
        return Err(Error::new("name a profile and one program"));
    };
    if setup.server_has_own_credentials() {
        return Err(Error::new("the server's command must take {credentials} and {key}: see docs/certify-attest.md"));
    }
    let (role, mut tally) = (setup.role(), report::tally("fuzz", setup, &secrets));
    let (mut interrupt, late) = (std::pin::pin!(interrupt), "the time ran out before an honest connection was made");
    let result = match prepare(options, interrupt.as_mut(), late, Survey::of(role, setup)).await {
        Ok((survey, controls)) => {
            controls::check_reached(role.name(), setup, &controls).map_err(|error| secrets.hide_error(error))?;
            tally.fact("transport", survey.transport(setup).name());
            let eras = controls.iter().filter(|it| it.played.stop.is_none()).map(|it| it.era).collect();
            work(&Attacker { setup, survey: &survey, profile, role, eras, only: &only, kept: &kept }, interrupt).await?
        }
        Err(why) => SearchResult::none(Attacker::KIND, options, why),
    };

    let kept = kept.into_inner();
    for row in requirements::ALL.iter().filter(|row| row.binds(role, profile)) {
        let id = requirements::id(row.number);
        let Some(&was_kept) = kept.get(&row.number).filter(|_| only.reports(&id)) else { continue };
        let mut outcome =
            report::outcome(&tally, &id, if was_kept { Verdict::Pass } else { Verdict::Inconclusive }, "", &[]);
        row.describe(&mut outcome);
        tally.add(outcome);
    }
    let filters = options.certify.only.iter().map(|glob| format!("--only {glob}")).collect();
    let mut run = result.into_run(tally.report(filters), options, &secrets);
    run.report.command = format!("fuzz {}", role.name());
    Ok(run)
}
