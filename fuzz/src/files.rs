//! Each file that a user hands us is read or refused in words, and what is read can be written and read again.

use std::path::Path;

use mcpassay_attacks::AttackScenario;
use mcpassay_harness::fuzz_support;
use mcpassay_harness::search::{Corpus, Saved};
use mcpassay_model::Design;

const NAMES_ENV_FILE: &[u8] = br#"{"mcpServers": {"a": {"command": "a", "envFile": ".env"}}}"#;
/// The name of a file decides which variables are replaced in it.
const CONFIG_NAMES: [&str; 3] = ["claude_desktop_config.json", ".vscode/mcp.json", ".mcp.json"];

/// Every reader gets every input, since the wrong kind of file is a common mistake.
pub fn check(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    design(&text) | scenario(&text) | finding(&text) | config(bytes)
}

fn design(text: &str) -> bool {
    match Design::from_toml("a", text) {
        Ok(design) => {
            design.caution();
            assert_eq!(Design::from_toml("a", &design.to_toml()), Ok(design));
            true
        }
        Err(error) => {
            assert!((1..=text.split('\n').count()).contains(&error.line) && !error.problem.is_empty(), "{error}");
            false
        }
    }
}

fn scenario(text: &str) -> bool {
    let Ok(scenario) = AttackScenario::from_json(text) else { return false };
    assert_eq!(AttackScenario::from_json(&scenario.to_json()).unwrap(), scenario);
    true
}

/// What `mcpassay fuzz` saves.
fn finding(text: &str) -> bool {
    if let Ok(corpus) = Corpus::from_json(text) {
        assert_eq!(Corpus::from_json(&corpus.to_json()).unwrap().to_json(), corpus.to_json());
    }
    let Some(Ok(saved)) = Saved::from_json(text) else { return false };
    saved.judge("a").is_ok() | saved.server_revision().is_ok() | saved.check_for_client().is_ok()
}

fn config(bytes: &[u8]) -> bool {
    let name = Path::new(CONFIG_NAMES[bytes.len() % CONFIG_NAMES.len()]);
    let entries = [fuzz_support::config(name, bytes, b"A=1"), fuzz_support::config(name, NAMES_ENV_FILE, bytes)];
    let others =
        ["config.toml", "config.yaml", "mcp.json"].map(|name| fuzz_support::config(Path::new(name), bytes, b"A=1"));
    for entry in entries.iter().chain(&others).flatten() {
        assert!(!entry.command.is_empty() || entry.url.is_some(), "an entry has a way in");
        let words = entry.command.iter().chain(entry.env.iter().flat_map(|(name, value)| [name, value]));
        assert!(words.into_iter().all(|word| !word.contains('\0')), "no process can be given a NUL");
    }
    entries.iter().any(Result::is_ok)
}
