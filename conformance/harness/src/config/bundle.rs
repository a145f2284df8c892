//! MCP bundles: zip archives, named `.mcpb` or `.dxt`, that hold a server and its `manifest.json`.

use std::error::Error;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use mcpassay_reports::certificate::artifact_digest;
use zip::ZipArchive;

use super::node::{Node, Value};
use super::surroundings::Surroundings;

const MAX_UNPACKED_BYTES: u128 = 2 << 30;
const MANIFEST: &str = "manifest.json";

pub(super) fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["mcpb", "dxt", "zip"].iter().any(|it| ending.eq_ignore_ascii_case(it)))
}

/// Gives the path of the manifest. A bundle always goes to the same folder, as reports and pins know a server by its
/// command.
pub(super) fn unpack(path: &Path, around: &Surroundings) -> Result<PathBuf, Box<dyn Error>> {
    let mut archive = ZipArchive::new(File::open(path)?)?;
    if archive.index_for_name(MANIFEST).is_none() {
        return Err(format!("it has no {MANIFEST} at its top").into());
    }
    let mut size = 0;
    for index in 0..archive.len() {
        size += u128::from(archive.by_index_raw(index)?.size());
    }
    if size > MAX_UNPACKED_BYTES {
        return Err(
            format!("it holds more than {} GiB: unpack it, and give its {MANIFEST}", MAX_UNPACKED_BYTES >> 30).into()
        );
    }
    let cache = around.variables.get("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    let cache = cache.or(around.home.as_ref().map(|home| home.join(".cache"))).ok_or("set HOME or XDG_CACHE_HOME")?;
    let bundles = cache.join("mcpassay/bundles");
    let folder = bundles.join(&artifact_digest(File::open(path)?)?[..32]);
    if !folder.exists() {
        fs::create_dir_all(&bundles).map_err(|cause| format!("cannot make {}: {cause}", bundles.display()))?;
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(&bundles)?;
        archive.extract(draft.path())?;
        // Another command may have been quicker.
        fs::rename(draft.path(), &folder).or_else(|cause| if folder.exists() { Ok(()) } else { Err(cause) })?;
    }
    Ok(folder.join(MANIFEST))
}

/// The `mcp_config` of a manifest's `server`, with the overrides for this system laid over it.
pub(super) fn launch(server: &Node) -> Node {
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let layers = [server.get("mcp_config"), server.at(&["mcp_config", "platform_overrides", system])];
    let joined = |layers: [Option<&Node>; 2]| layers.into_iter().flatten().flat_map(Node::members).cloned().collect();
    let mut members: Vec<_> = joined(layers);
    let env = Value::Map(joined(layers.map(|layer| layer?.get("env"))));
    members.push(("env".into(), Node { line: server.line, value: env }));
    Node { line: server.line, value: Value::Map(members) }
}
