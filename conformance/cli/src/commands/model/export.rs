//! `model check --export`: one scenario for each kind of breach that can happen.

use std::path::Path;

use anyhow::Result;
use mcpassay_attacks::AttackScenario;
use mcpassay_model::{Budget, Checked};
use mcpassay_reports::Verdict;

use super::options::with_progress;
use crate::{files, output};

/// Writes `folder/DESIGN/BREACH.json`.
pub fn write(folder: &Path, checks: &[Checked], budget: &Budget) -> Result<()> {
    let (mut count, mut names) = (0, Vec::new());
    for checked in checks {
        let breaches =
            checked.with_verdict(Verdict::Fail).iter().flat_map(|property| property.breaches().iter()).collect();
        let name = folder_name(&checked.design.name, &names);
        let design = checked.design.clone().named(&name);
        let (scenarios, unsettled) = with_progress(budget, |budget| AttackScenario::search(&design, breaches, budget));
        if !scenarios.is_empty() && name != folder_name(&checked.design.name, &[]) {
            output::note(&format!("The scenarios of {} are in {}.", checked.design.name, folder.join(&name).display()));
        }
        for scenario in &scenarios {
            files::write(&folder.join(format!("{}.json", scenario.name)), scenario.to_json().as_bytes())?;
        }
        if !unsettled.is_empty() {
            output::note(&format!(
                "No scenario was written for these attacks on {name}, as their search was cut short: {unsettled}"
            ));
        }
        count += scenarios.len();
        names.push(name);
    }
    output::note(&format!("Wrote {count} scenarios to {}. Play them with `mcpassay replay`.", folder.display()));
    Ok(())
}

/// The stem of a design's path, with a number if an earlier design has `taken` it.
fn folder_name(design: &str, taken: &[String]) -> String {
    let stem = Path::new(design).file_stem().unwrap_or_default().to_string_lossy();
    // The stem of `...toml` would name the folder above.
    let stem = Some(stem.trim_start_matches('.')).filter(|stem| !stem.is_empty()).unwrap_or("design");
    let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| !taken.iter().any(|taken| taken.eq_ignore_ascii_case(name))).unwrap_or_default()
}
