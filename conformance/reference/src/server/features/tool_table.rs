//! The tools that the server has, and what each does.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpassay_peer::revision::Feature;
use serde_json::json;

use super::arguments::{Kind, Parameter};
use super::input::{Need, obtain, ping_and_withdraw};
use super::resources::RESOURCES;
use super::tool::{Outcome, Run, Stop, Tool};
use super::{changes, content};
use crate::server::call::Call;
use crate::server::faults::Quirk;
use crate::server::log_level::Level;
use crate::server::state::lock;

/// Names the file that `write_mark` writes.
const MARK_VARIABLE: &str = "MCPASSAY_REFERENCE_MARK";

const fn tool(name: &'static str, description: &'static str, run: Run) -> Tool {
    Tool { name, description, parameters: &[], output_schema: None, needs: None, read_only: true, run }
}

pub static TOOLS: [Tool; 16] = [
    Tool {
        parameters: &[
            Parameter::required("text", Kind::Text, "What to send back."),
            Parameter::optional("delay_ms", Kind::UpTo(60_000), "How long to wait first, in milliseconds."),
        ],
        ..tool("echo", "Sends a text back, after a delay if one is given.", Run::Later(|call| Box::pin(echo(call))))
    },
    Tool {
        parameters: &[
            Parameter::required("a", Kind::Number, "The first term."),
            Parameter::required("b", Kind::Number, "The second term."),
        ],
        output_schema: Some(
            || json!({"type": "object", "properties": {"sum": {"type": "number"}}, "required": ["sum"]}),
        ),
        ..tool("add", "Adds two numbers.", Run::Now(add))
    },
    tool("show_media", "Gives a picture and a sound.", Run::Now(show_media)),
    tool("show_documents", "Gives a note and a picture as resources.", Run::Now(show_documents)),
    tool("run_diagnostics", "Logs one message at each level.", Run::Now(run_diagnostics)),
    tool(
        "check_printer",
        "Reports on a printer that is always offline.",
        Run::Now(|_| Err(Stop::Failed("The printer is offline.".to_owned()))),
    ),
    Tool {
        parameters: &[
            Parameter::required("region", Kind::Text, "Where to look.").mirrored("Region"),
            Parameter::optional("shelf", Kind::UpTo(1000), "Which shelf to look on.").mirrored("Shelf"),
            Parameter::optional("exact", Kind::Flag, "Whether to count exactly.").mirrored("Exact"),
        ],
        ..tool("count_stock", "Counts the stock in a region.", Run::Now(|_| say("There are 12 items.")))
    },
    tool("refresh", "Tells subscribers to fetch the lists and resources again.", Run::Now(refresh)),
    tool("ask_model", "Asks the client's model for a colour.", Run::Later(|call| Box::pin(ask_model(call)))),
    Tool {
        needs: Some(Feature::SamplingTools),
        ..tool(
            "ask_agent",
            "Asks the client's model, with a tool to use.",
            Run::Later(|call| Box::pin(ask_agent(call))),
        )
    },
    Tool {
        needs: Some(Feature::Elicitation),
        ..tool("ask_user", "Asks the user for a colour, in a form.", Run::Later(|call| Box::pin(ask_user(call))))
    },
    Tool {
        needs: Some(Feature::UrlElicitation),
        ..tool("show_terms", "Invites the user to a web page.", Run::Later(|call| Box::pin(show_terms(call))))
    },
    tool("count_roots", "Counts the client's roots.", Run::Later(|call| Box::pin(count_roots(call)))),
    tool("hesitate", "Pings the client where the revision allows, and cancels the ping.", Run::Now(hesitate)),
    tool(
        "show_environment",
        "Lists the server's environment variables, without their values.",
        Run::Now(show_environment),
    ),
    Tool {
        read_only: false,
        ..tool("write_mark", "Writes a file that shows that it was called.", Run::Now(write_mark))
    },
];

fn say(text: &str) -> Outcome {
    Ok(json!({"content": [content::text(text)]}))
}

async fn echo(call: Arc<Call>) -> Outcome {
    const STEPS: u32 = 4;
    static LATEST: Mutex<String> = Mutex::new(String::new());
    let (text, is_shared) =
        (call.argument("text").as_str().unwrap_or_default(), call.faults().has(Quirk::SharesArguments));
    if is_shared {
        text.clone_into(&mut lock(&LATEST));
    }
    let pause = Duration::from_millis(call.argument("delay_ms").as_f64().unwrap_or_default() as u64) / STEPS;
    for step in 0..STEPS {
        call.progress(step, STEPS);
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
    }
    if is_shared { say(&lock(&LATEST)) } else { say(text) }
}

fn add(call: &Call) -> Outcome {
    let sum: f64 = ["a", "b"].iter().filter_map(|term| call.argument(term).as_f64()).sum();
    if !sum.is_finite() {
        return Err(Stop::Failed("The sum is too large.".to_owned()));
    }
    let structured = json!({"sum": sum});
    let mut result = say(&structured.to_string())?;
    if call.has(Feature::StructuredContent) {
        result["structuredContent"] = structured;
    }
    Ok(result)
}

fn show_media(call: &Call) -> Outcome {
    let mut blocks = vec![content::image()];
    blocks.extend(call.has(Feature::Audio).then(content::audio));
    Ok(json!({"content": blocks}))
}

fn show_documents(call: &Call) -> Outcome {
    let mut blocks = vec![RESOURCES[0].embedded(), RESOURCES[1].embedded()];
    if call.has(Feature::ResourceLinks) {
        let mut link = RESOURCES[2].describe();
        link["type"] = "resource_link".into();
        blocks.push(link);
    }
    Ok(json!({"content": blocks}))
}

fn run_diagnostics(call: &Call) -> Outcome {
    Level::all().for_each(|level| call.log(level, &format!("A test of the {} level.", level.name())));
    let mut result = say("All is well.")?;
    if call.is_modern() {
        result["_meta"]["traceparent"] = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01".into();
    }
    Ok(result)
}

fn refresh(call: &Call) -> Outcome {
    changes::announce(&call.session.server);
    say("Subscribers have been told.")
}

async fn ask_model(call: Arc<Call>) -> Outcome {
    let mut params =
        json!({"messages": [{"role": "user", "content": content::text("Name a colour.")}], "maxTokens": 20});
    if call.terms.capabilities["sampling"]["context"].is_object() {
        params["includeContext"] = "thisServer".into();
    }
    let answer = obtain(&call, Need::Sampling, params).await?;
    say(&format!("The model said: {}", answer["content"]["text"].as_str().unwrap_or("nothing in words")))
}

async fn ask_agent(call: Arc<Call>) -> Outcome {
    let tool_use = json!({"type": "tool_use", "id": "use-1", "name": "look_outside", "input": {}});
    let tool_result = json!({"type": "tool_result", "toolUseId": "use-1", "content": [content::text("Grey.")]});
    let params = json!({
        "messages": [
            {"role": "user", "content": content::text("What colour is the sky?")},
            {"role": "assistant", "content": [tool_use]},
            {"role": "user", "content": [tool_result]},
        ],
        "tools": [{"name": "look_outside", "inputSchema": {"type": "object"}}],
        "toolChoice": {"mode": "none"},
        "maxTokens": 20,
    });
    obtain(&call, Need::SamplingWithTools, params).await?;
    say("The model has answered.")
}

async fn ask_user(call: Arc<Call>) -> Outcome {
    let form = json!({"type": "object", "properties": {"colour": {"type": "string"}}, "required": ["colour"]});
    let answer =
        obtain(&call, Need::Form, json!({"message": "Which colour do you like?", "requestedSchema": form})).await?;
    match (answer["action"] == "accept", answer["content"]["colour"].as_str()) {
        (true, Some(colour)) => say(&format!("The user likes {colour}.")),
        (true, None) => Err(Stop::Failed("The answer does not fit the form.".to_owned())),
        (false, _) => say("The user did not answer."),
    }
}

async fn show_terms(call: Arc<Call>) -> Outcome {
    // The ids have to differ across sessions too.
    static SHOWN: AtomicU64 = AtomicU64::new(0);
    let mut params =
        json!({"mode": "url", "message": "Please read the terms.", "url": "https://reference.invalid/terms"});
    let id = (!call.is_modern()).then(|| format!("terms-{}", SHOWN.fetch_add(1, Ordering::Relaxed)));
    if let Some(id) = &id {
        params["elicitationId"] = id.as_str().into();
    }
    if obtain(&call, Need::Url, params).await?["action"] != "accept" {
        return say("The user did not open the page.");
    }
    if let Some(id) = id {
        call.outlet.notify("notifications/elicitation/complete", json!({"elicitationId": id}));
    }
    say("The user opened the page.")
}

async fn count_roots(call: Arc<Call>) -> Outcome {
    let answer = obtain(&call, Need::Roots, json!({})).await?;
    say(&format!("Roots: {}.", answer["roots"].as_array().map_or(0, Vec::len)))
}

fn hesitate(call: &Call) -> Outcome {
    ping_and_withdraw(call);
    say("Never mind.")
}

fn show_environment(_: &Call) -> Outcome {
    let lines = std::env::vars_os().map(|(name, _)| format!("{}=[redacted]", name.display()));
    say(&lines.collect::<Vec<_>>().join("\n"))
}

fn write_mark(_: &Call) -> Outcome {
    let Some(path) = std::env::var_os(MARK_VARIABLE) else { return say("There is no file to write.") };
    std::fs::write(path, "write_mark was called\n").map_err(|error| Stop::Failed(error.to_string()))?;
    say("The file is written.")
}
