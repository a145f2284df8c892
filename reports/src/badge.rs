//! An SVG badge, which is green only for a full run that passed.

use serde_json::json;

use crate::text::shortened;
use crate::{Gap, Report, Standing, template};

/// Near enough for Verdana at 11 pixels. The text is stretched to fit.
const CHARACTER_WIDTH: usize = 7;
const PADDING: usize = 6;

/// Renders the badge of `report`.
pub fn render(report: &Report) -> String {
    let is_attested = report.results.iter().any(|outcome| outcome.id.starts_with("AT-"));
    let label = match report.command.strip_prefix("certify ") {
        Some(role) => format!("{} {role}", if is_attested { "AttestMCP" } else { "MCP" }),
        None => format!("mcpassay {}", report.command),
    };
    let (message, colour) = match (report.standing(), report.broken_rules()) {
        (Standing::Failed, rules @ 1..) => (format!("{rules} failed"), "#c62828"),
        (Standing::Failed, _) => ("stale baseline".into(), "#c62828"),
        (Standing::Passed, _) if let Some(features) = report.features(Gap::NotTried) => {
            (format!("passed, {features} not tried"), "#8a6100")
        }
        (Standing::Passed, _) => ("passed".into(), "#1b7f37"),
        (Standing::Partial, _) if report.cases.is_some() => ("no failure found".into(), "#8a6100"),
        (Standing::Partial, _) => ("partial run".into(), "#8a6100"),
        (standing, _) => (standing.name().into(), "#8a6100"),
    };
    let label = shortened(&label, 40);
    let [left, right] = [&label, &message].map(|text| text.chars().count() * CHARACTER_WIDTH + 2 * PADDING);
    let values =
        json!({"label": label, "message": message, "colour": colour, "left": left, "right": right, "padding": PADDING});
    template::fill(include_str!("../templates/badge.svg"), values)
}
