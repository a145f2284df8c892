//! What a command line calls a design: a built-in name, a TOML file of settings, or a file in the protocol language.

use std::path::Path;

use anyhow::{Context, Result, bail};
use mcpassay_model::internal::nearest;
use mcpassay_model::protocol::{Protocol, Source, library};
use mcpassay_model::{BUILT_IN, Design};

use crate::files::read_text;

pub enum Loaded {
    Settings(Design),
    Protocol(Protocol),
}

/// A built-in design or protocol, or else a file.
pub fn load(name: &str) -> Result<Loaded> {
    let path = Path::new(name);
    if let Some(protocol) = Protocol::built_in(name) {
        return Ok(Loaded::Protocol(protocol));
    }
    match Design::built_in(name) {
        Ok(design) => return Ok(Loaded::Settings(design)),
        Err(_) if !path.exists() && Path::new(&format!("{name}.protocol")).is_file() => {
            bail!("there is no built-in design `{name}`: for the file, write `{name}.protocol`")
        }
        Err(error) if !path.exists() && !name.contains(['.', '/']) => {
            match nearest(name, BUILT_IN.iter().copied().chain(library().map(|entry| entry.name))) {
                Some(near) if !BUILT_IN.contains(&near) => {
                    bail!("there is no built-in design `{name}`: did you mean `{near}`? (nor is there such a file)")
                }
                Some(_) => bail!("{error} (nor is there such a file)"),
                None => bail!("{error}, or a protocol of `mcpassay model list` (nor is there such a file)"),
            }
        }
        Err(_) => {}
    }
    let text = read_text(path)?;
    if path.extension().is_some_and(|extension| extension == "protocol") || Protocol::is_one(&text) {
        return Ok(Loaded::Protocol(Protocol::read(Source::new(name, &text), &extended)?));
    }
    Design::from_toml(name, &text).map(Loaded::Settings).with_context(|| name.to_owned())
}

/// The file that the one at `from` extends.
fn extended(from: &str, path: &str) -> Result<Source, String> {
    let path = Path::new(from).parent().unwrap_or(Path::new("")).join(path);
    // A pipe or a device could be read for ever.
    if path.exists() && !path.is_file() {
        return Err(format!("{} is not a file", path.display()));
    }
    let text = read_text(&path).map_err(|error| format!("{error:#}"))?;
    Ok(Source::new(&path.to_string_lossy(), &text))
}

/// The designs of one command, which are all of one kind.
pub enum Designs {
    Settings(Vec<Design>),
    Protocols(Vec<Protocol>),
}

pub fn load_all(names: &[&String]) -> Result<Designs> {
    let (mut settings, mut protocols) = (Vec::new(), Vec::new());
    for name in names {
        match load(name)? {
            Loaded::Settings(design) => settings.push(design),
            Loaded::Protocol(protocol) => protocols.push(protocol),
        }
    }
    match (settings.first(), protocols.first()) {
        (Some(design), Some(protocol)) => bail!(
            "{} is a TOML design and {} is in the protocol language: they have different properties, so give one kind at a time",
            design.name,
            protocol.name
        ),
        (None, _) => Ok(Designs::Protocols(protocols)),
        (Some(_), None) => Ok(Designs::Settings(settings)),
    }
}
