//! Finds the attacks that a name stands for: those in a file or a folder, or else those on a built-in design.

use std::path::Path;

use mcpassay_harness::{Error, text};
use mcpassay_model::{BUILT_IN, Breach, Budget, Choice, Design, Set};

use crate::AttackScenario;

/// `model check --export` writes a folder for each design.
const MAX_DEPTH: u8 = 2;

/// At least one scenario. A built-in design may be followed by one of its attacks, as in `attestmcp/stripped`.
pub fn load(name: &str) -> Result<Vec<AttackScenario>, Error> {
    let (path, (design, attack)) = (Path::new(name), name.split_once('/').unwrap_or((name, "")));
    let (scenarios, lack) = if path.exists() || !BUILT_IN.contains(&design) {
        (read(path, MAX_DEPTH)?, format!("{name} holds no scenario"))
    } else {
        (search(design, attack)?, format!("the model finds no such attack on {design}"))
    };
    if scenarios.is_empty() { Err(Error::new(lack)) } else { Ok(scenarios) }
}

/// The entry for a report's `filters`, unless `names` has all the attacks of a built-in design.
pub fn filter(names: &[String]) -> Option<String> {
    let is_whole = names.iter().any(|name| BUILT_IN.contains(&name.as_str()) && !Path::new(name).exists());
    (!is_whole).then(|| format!("(only {})", names.join(" ")))
}

fn search(design: &str, attack: &str) -> Result<Vec<AttackScenario>, Error> {
    let breaches = match Breach::named(attack) {
        Some(breach) => Set::of(breach),
        None if attack.is_empty() => Set::all(),
        None => return Err(Error::new(format!("there is no attack {attack}: the kinds are {}", Set::<Breach>::all()))),
    };
    let design = Design::built_in(design).map_err(|error| Error::new(error.to_string()))?;
    Ok(AttackScenario::search(&design, breaches, &Budget::default()).0)
}

fn read(path: &Path, depth: u8) -> Result<Vec<AttackScenario>, Error> {
    if !path.is_dir() {
        let scenario = AttackScenario::from_json(&text::read(path)?);
        return Ok(vec![scenario.map_err(|error| Error::new(error.to_string()).in_file(path))?]);
    }
    let inner = if depth > 0 { text::json_and_folders(path)? } else { Vec::new() };
    Ok(inner.iter().map(|path| read(path, depth - 1)).collect::<Result<Vec<_>, _>>()?.concat())
}
