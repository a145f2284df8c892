//! Every result has the shape that its revision gives it.

use super::prelude::*;
use crate::catalogue::server::{features, lifecycle, stateless, tools};
use crate::shapes::Mismatch;

const RULES: [(&str, Rule); 10] = [
    ("initialize", lifecycle::INITIALIZE_RESULT),
    ("server/discover", stateless::DISCOVER_RESULT),
    ("tools/list", tools::LIST_RESULT),
    ("tools/call", tools::CALL_RESULT),
    ("resources/list", features::RESOURCES_RESULT),
    ("resources/templates/list", features::TEMPLATES_RESULT),
    ("resources/read", features::READ_RESULT),
    ("prompts/list", features::PROMPTS_RESULT),
    ("prompts/get", features::PROMPT_RESULT),
    ("completion/complete", features::COMPLETION_RESULT),
];

pub(super) fn judge(trial: &Trial) {
    for (method, rule) in RULES {
        for (_, response, result) in trial.results_of(method) {
            let Some(problem) = problem(trial, trial.profile.revision, method, result) else { continue };
            let later = Revision::ALL
                .into_iter()
                .filter(|&later| later > trial.profile.revision && later.has(Feature::Handshake));
            let fits_later =
                problem.is_some() && { later }.any(|later| self::problem(trial, later, method, result) == Some(None));
            if fits_later || problem.is_none() {
                let expected = format!("only what {} defines", trial.profile.revision);
                trial.on_message(lifecycle::VERSION_RESPECTED, response, problem.clone(), &expected);
            }
            if !fits_later {
                trial.on_message(rule, response, problem, "the shape that the schema gives");
            }
        }
    }
}

/// The first mismatch that has no rule of its own. The outer `None` means that the schema lacks the method.
fn problem(trial: &Trial, revision: Revision, method: &str, result: &Value) -> Option<Option<String>> {
    let judged_elsewhere = |mismatch: &&Mismatch| match mismatch.path.as_str() {
        "/resultType" | "/ttlMs" | "/cacheScope" => true,
        "/completion/values" => result["completion"]["values"].is_array(),
        _ => false,
    };
    let mismatches = trial.shapes.result(revision, method, result)?;
    Some(mismatches.iter().find(|mismatch| !judged_elsewhere(mismatch)).map(ToString::to_string))
}
