//! Answers `tools/list` and `tools/call`.

use std::sync::Arc;

use mcpassay_peer::revision::Feature;
use serde_json::{Value, json};

use super::arguments;
use super::content;
use super::pages::page;
use super::reply::Reply;
use super::tool::{Outcome, Run, Stop, Tool};
use super::tool_table::TOOLS;
use crate::server::call::Call;
use crate::server::message::Request;
use crate::server::refusal::{Cause, Refusal};

fn offered(call: &Call) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| tool.needs.is_none_or(|feature| call.has(feature)))
}

pub fn list(call: &Call) -> Result<Value, Refusal> {
    page(call, "tools", &offered(call).collect::<Vec<_>>(), |tool| {
        let mut described = json!({
            "name": tool.name,
            "description": tool.description,
            "inputSchema": arguments::schema(tool.parameters, call.is_modern()),
            // An extra member on 2024-11-05, which allows those. Without it a careful client calls nothing.
            "annotations": {"readOnlyHint": tool.read_only, "openWorldHint": false},
        });
        if let Some(schema) = tool.output_schema.filter(|_| call.has(Feature::StructuredContent)) {
            described["outputSchema"] = schema();
        }
        if call.has(Feature::Icons) {
            described["icons"] = json!([content::icon()]);
        }
        described
    })
}

pub fn call(call: &Arc<Call>) -> Result<Reply, Refusal> {
    let name = call.request.text("/name")?;
    let given = call.request.optional_object("arguments")?;
    let tool = offered(call).find(|tool| tool.name == name).ok_or_else(|| Cause::UnknownTool.about(name))?;
    if let Some(complaint) = arguments::complaint(tool.parameters, given)
        && let Err(refusal) = call.faults().object(Cause::BadArguments.about(&complaint))
    {
        let stop =
            if call.has(Feature::ArgumentErrorsInResults) { Stop::Failed(refusal.message) } else { refusal.into() };
        return conclude(Err(stop)).map(Reply::Now);
    }
    match tool.run {
        Run::Now(run) => conclude(run(call)).map(Reply::Now),
        Run::Later(run) => {
            let work = run(call.clone());
            Ok(Reply::Later(Box::pin(async { conclude(work.await) })))
        }
    }
}

fn conclude(outcome: Outcome) -> Result<Value, Refusal> {
    match outcome {
        Ok(result) | Err(Stop::NeedsInput(result)) => Ok(result),
        Err(Stop::Failed(reason)) => Ok(json!({"content": [content::text(&reason)], "isError": true})),
        Err(Stop::Refused(refusal)) => Err(refusal),
    }
}

/// The `x-mcp-header` names of the tool that `request` calls, each with its argument (null if there is none).
pub fn mirrored_arguments(request: &Request) -> impl Iterator<Item = (&'static str, &Value)> {
    let called = TOOLS.iter().filter(|tool| request.method == "tools/call" && request.params["name"] == tool.name);
    called
        .flat_map(|tool| tool.parameters)
        .filter_map(|parameter| Some((parameter.header?, &request.params["arguments"][parameter.name])))
}
