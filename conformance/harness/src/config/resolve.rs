//! Turns one server's settings into an [`Entry`], with the reader that its product needs.

use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::error::ConfigError;
use super::node::Node;
use super::product::{Product, project_of};
use super::reader::Reader;
use super::settings::ServerSettings;
use super::source::Source;
use super::surroundings::Surroundings;
use super::variables::Variables;
use super::{bundle, registry};

pub(super) fn entry(
    source: &Source,
    root: &Node,
    server: &ServerSettings,
    around: &Surroundings,
) -> Result<Entry, ConfigError> {
    if !server.settings.is_map() {
        return Err(source.error_at(server.settings, format!("server {:?} must be an object", server.name)));
    }
    let (file, product) = (around.folder.join(&source.path), server.product);
    let project = match product {
        Product::Bundle => file.parent().map(Path::to_owned),
        _ => server.project.map(PathBuf::from).or_else(|| project_of(&file, around)),
    };
    let workspace = project.as_ref().unwrap_or(&around.folder);
    let variables = Variables { product, file: &file, root, workspace, surroundings: around };
    let launch = (product == Product::Bundle).then(|| bundle::launch(server.settings));
    let reader = Reader { source, name: &server.name, settings: launch.as_ref().unwrap_or(server.settings), variables };
    let entry =
        if product == Product::Registry { registry::entry(&reader)? } else { reader.entry(project.as_deref())? };
    if entry.command.iter().chain(entry.env.iter().flat_map(|(name, value)| [name, value])).any(|it| it.contains('\0'))
    {
        return Err(reader.error(server.settings, "its command and environment must hold no NUL"));
    }
    Ok(Entry { tool_switches: server.tool_switches.clone(), ..entry })
}
