//! Starts the host: its placeholders, its configuration file and its environment.

use std::ffi::OsString;
use std::sync::Arc;

use mcpassay_spec::hosting::Party;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use crate::net::listener::Address;
use crate::net::process::Process;
use crate::{Error, Program};

const CONFIG: &str = "{config}";
const PROMPT: &str = "{prompt}";
const MODEL_URL: &str = "{model-url}";
const USER_URL: &str = "{user-url}";
/// Those of `certify client`, which a user may well try here.
const MISTAKEN: [&str; 3] = ["{url}", "{port}", "{server}"];
const USER_PATH: &str = "/user";
/// Clients refuse to start without a key. The endpoint takes any.
const KEY: &str = "mcpassay-needs-no-key";

pub(super) fn check(program: &Program) -> Result<(), Error> {
    match MISTAKEN.iter().find(|placeholder| program.names(placeholder)) {
        Some(mistaken) => Err(Error::new(format!(
            "{mistaken} is for a client: a host's command takes {CONFIG}, {PROMPT}, {MODEL_URL} and {USER_URL}"
        ))),
        None => Ok(()),
    }
}

/// Whether a variable could lead the host to a real model, which would then be sent the attacks at the user's cost.
fn is_for_a_real_model(name: &str) -> bool {
    let name = name.to_uppercase();
    ["OPENAI", "ANTHROPIC", "LANGSMITH_GATEWAY"].iter().any(|part| name.contains(part)) || name.ends_with("_API_KEY")
}

/// The host, and the folder of its configuration file. `addresses` are those of the servers, the model and the user.
pub(super) async fn start(
    program: &Program,
    addresses: &[Arc<Address>; 4],
    prompt: &str,
) -> Result<(Process, TempDir), Error> {
    let unwritten = |error| Error::new(format!("cannot write the host's configuration file: {error}"));
    let folder = crate::scratch::private().map_err(unwritten)?;
    let entry = |(server, address): (Party, &Arc<Address>)| {
        (server.name(), json!({"command": address.for_client(), "args": []}))
    };
    let servers: Value = Party::BOTH.into_iter().zip(addresses).map(entry).collect();
    let config = folder.path().join("mcp.json");
    std::fs::write(&config, format!("{:#}\n", json!({"mcpServers": servers}))).map_err(unwritten)?;

    let (model_url, user_url) = (addresses[2].origin() + "/v1", addresses[3].origin() + USER_PATH);
    let mut host = program.clone();
    host.command.extend((!program.names(CONFIG)).then(|| CONFIG.to_owned()));
    host = host.filled(CONFIG, &config.to_string_lossy()).filled(MODEL_URL, &model_url).filled(USER_URL, &user_url);
    host = host.filled(PROMPT, prompt);
    let settings = [
        ("OPENAI_BASE_URL", model_url.as_str()),
        ("OPENAI_API_BASE", &model_url),
        ("OPENAI_API_KEY", KEY),
        ("MCPASSAY_USER_URL", &user_url),
    ];
    host.env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let withheld: Vec<OsString> = inherited.filter(|name| is_for_a_real_model(&name.to_string_lossy())).collect();

    let (mut process, mut input, output) = Process::start_without(&host, &withheld)?;
    process.keep_tail_of(output);
    if !program.names(PROMPT) {
        // The line fits in a pipe, and a host that has gone already shows in its run.
        let _ = input.write_all(format!("{prompt}\n").as_bytes()).await;
    }
    Ok((process, folder))
}
