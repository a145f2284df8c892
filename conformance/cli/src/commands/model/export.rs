//! `model check --export`: one scenario for each kind of breach that can happen.

use std::path::Path;

use anyhow::Result;
use mcpassay_harness::replay::Scenario;
use mcpassay_model::Checked;
use mcpassay_reports::Verdict;

use super::options::SearchOptions;
use crate::{files, output};

/// Writes `folder/DESIGN/BREACH.json`.
pub fn write(folder: &Path, checks: &[Checked], search: &SearchOptions) -> Result<()> {
    let mut count = 0;
    for checked in checks {
        let breaches =
            checked.with_verdict(Verdict::Fail).iter().flat_map(|property| property.breaches().iter()).collect();
        // The name of a design from a file is its path.
        let name = Path::new(&checked.design.name).file_stem().unwrap_or_default().to_string_lossy();
        let design = checked.design.clone().named(&name);
        let (scenarios, unsettled) = search.run(|_, budget| Scenario::search(&design, breaches, budget));
        for scenario in &scenarios {
            files::write(&folder.join(format!("{}.json", scenario.name)), scenario.to_json().as_bytes())?;
        }
        if !unsettled.is_empty() {
            output::note(&format!(
                "No scenario was written for these attacks on {name}, as their search was cut short: {unsettled}"
            ));
        }
        count += scenarios.len();
    }
    output::note(&format!("Wrote {count} scenarios to {}. Play them with `mcpassay replay`.", folder.display()));
    Ok(())
}
