//! The MCP registry's `server.json`: packages, which their runners fetch and start, and remote addresses.

use super::entry::Entry;
use super::error::ConfigError;
use super::node::Node;
use super::product::Product;
use super::reader::{Pairs, Reader};
use super::settings::ServerSettings;

/// A kind of package.
struct Runner {
    kind: &'static str,
    program: &'static str,
    /// What it takes before the package's own runtime arguments, and between the package and its arguments.
    before: &'static [&'static str],
    after: &'static [&'static str],
    /// Where it fetches from.
    host: &'static str,
}

const RUNNERS: [Runner; 4] = [
    Runner { kind: "npm", program: "npx", before: &["-y"], after: &[], host: "registry.npmjs.org" },
    Runner { kind: "pypi", program: "uvx", before: &[], after: &[], host: "pypi.org" },
    Runner { kind: "nuget", program: "dnx", before: &[], after: &["--yes", "--"], host: "api.nuget.org" },
    Runner { kind: "oci", program: "docker", before: &["run", "-i", "--rm"], after: &[], host: "docker.io" },
];

/// A package is called by its identifier, and the addresses are `remote`, `remote-2` and so on.
pub(super) fn servers(root: &Node) -> Vec<ServerSettings<'_>> {
    // The registry's API gives the file under `server`.
    let root = root.get("server").unwrap_or(root);
    let list = |name| root.get(name).into_iter().flat_map(Node::items).filter(|item| item.is_map());
    let packages = list("packages").map(|package| (package.scalar_of("identifier").unwrap_or("package"), package));
    let (mut servers, mut seen) = (Vec::new(), std::collections::HashMap::new());
    for (name, settings) in packages.chain(list("remotes").map(|remote| ("remote", remote))) {
        let name = match *seen.entry(name).and_modify(|count| *count += 1).or_insert(1) {
            1 => name.to_owned(),
            count => format!("{name}-{count}"),
        };
        servers.push(ServerSettings::new(&name, settings, Product::Registry));
    }
    servers
}

pub(super) fn entry(reader: &Reader) -> Result<Entry, ConfigError> {
    let (settings, mut entry) = (reader.settings, Entry { name: reader.name.to_owned(), ..Entry::default() });
    // What the package's URL may refer to.
    let mut known = Vec::new();
    let mut transport = Some(settings);
    if let Some(identifier) = settings.scalar_of("identifier") {
        for variable in list(settings, "environmentVariables") {
            let name = variable.scalar_of("name").unwrap_or_default();
            let inherited = reader.variables.environment(name, None).ok().filter(|_| variable.get("value").is_none());
            let value = inherited.map_or_else(|| input(reader, variable, name), |value| Ok(Some(value)))?;
            entry.env.extend(value.map(|value| (name.to_owned(), value)));
        }
        known.clone_from(&entry.env);
        entry.command = command(reader, identifier, &entry.env, &mut known)?;
        transport = settings.get("transport").filter(|transport| transport.scalar_of("type") != Some("stdio"));
    }
    if let Some(transport) = transport {
        let lack = || reader.error(transport, "a package needs \"identifier\", and a transport over HTTP \"url\"");
        let template = transport.scalar_of("url").ok_or_else(lack)?;
        let mut url = filled(reader, template, transport)?;
        for (name, value) in &known {
            url = url.replace(&format!("{{{name}}}"), value);
        }
        if let Some((name, _)) = url.split_once('{').and_then(|(_, rest)| rest.split_once('}')) {
            return Err(reader.error(transport, format!("nothing gives a value to {{{name}}} in \"url\"")));
        }
        entry.url = Some(reader.url(transport, &url)?);
        for header in list(transport, "headers") {
            let name = header.scalar_of("name").unwrap_or_default();
            entry.headers.extend(input(reader, header, name)?.map(|it| reader.header(header, name, it)).transpose()?);
        }
    }
    Ok(entry)
}

fn command(reader: &Reader, identifier: &str, env: &Pairs, known: &mut Pairs) -> Result<Vec<String>, ConfigError> {
    let (package, text) = (reader.settings, |name| member(reader.settings, name).and_then(Node::scalar));
    let refuse = |cause: &str| Err(reader.error(package, cause));
    let Some(runner) = RUNNERS.iter().find(|runner| Some(runner.kind) == text("registryType")) else {
        return refuse(
            "only packages of npm, pypi, nuget and oci are started: fetch this one, and give its file or command",
        );
    };
    // The runner would fetch someone else's package of that name.
    if text("registryBaseUrl").is_some_and(|base| base.split('/').nth(2) != Some(runner.host)) {
        return refuse("its \"registryBaseUrl\" is not where its runner fetches from: give its command after --");
    }
    let is_image = runner.kind == "oci";
    let named = match text("version") {
        _ if identifier.starts_with('-') => return refuse("its \"identifier\" is not a package's name"),
        _ if is_image && identifier.rsplit('/').next().is_some_and(|last| last.contains(':')) => identifier.to_owned(),
        Some(version) => format!("{identifier}{}{version}", if is_image { ':' } else { '@' }),
        None => return refuse("the package has no \"version\", so it is not known which code would run"),
    };
    let program = text("runtimeHint").unwrap_or(runner.program);
    if program != runner.program && !["bunx", "podman"].contains(&program) {
        return refuse("its \"runtimeHint\" is a program whose arguments we do not know: give its command after --");
    }
    let words = |words: &'static [&str]| words.iter().filter(|_| program != "bunx").map(|&word| word.to_owned());
    let mut command: Vec<_> = [program.to_owned()].into_iter().chain(words(runner.before)).collect();
    let runtime = arguments(reader, "runtimeArguments", known)?;
    command
        .extend(runtime.iter().skip(usize::from(is_image && runtime.first().is_some_and(|it| it == "run"))).cloned());
    command.extend(env.iter().filter(|_| is_image).flat_map(|(name, _)| ["-e".to_owned(), name.clone()]));
    command.extend([named].into_iter().chain(words(runner.after)));
    command.extend(arguments(reader, "packageArguments", known)?);
    Ok(command)
}

fn arguments(reader: &Reader, key: &str, known: &mut Pairs) -> Result<Vec<String>, ConfigError> {
    let mut words = Vec::new();
    for argument in list(reader.settings, key) {
        let flag = argument.scalar_of("name").filter(|_| argument.scalar_of("type") != Some("positional"));
        let id = member(argument, "valueHint").and_then(Node::scalar).or(flag).unwrap_or("argument");
        // A flag with nothing said of a value, such as `--rm`, takes none.
        let is_bare = argument.members().iter().all(|(name, _)| name == "type" || name == "name");
        let value = input(reader, argument, id.trim_start_matches('-'))?;
        words.extend(flag.filter(|_| is_bare || value.is_some()).map(str::to_owned));
        for name in [id, id.trim_start_matches('-')].into_iter().chain(flag) {
            known.extend(value.clone().map(|value| (name.to_owned(), value)));
        }
        words.extend(value);
    }
    Ok(words)
}

/// Its fixed value, the user's, or its default. One that is not required may have none.
fn input(reader: &Reader, input: &Node, id: &str) -> Result<Option<String>, ConfigError> {
    if let Some(value) = input.scalar_of("value") {
        return filled(reader, value, input).map(Some);
    }
    let is_required = member(input, "isRequired").and_then(Node::flag) == Some(true);
    match reader.variables.asked(id, id, input.scalar_of("default")) {
        Err(cause) if is_required => Err(reader.error(input, cause)),
        value => Ok(value.ok()),
    }
}

/// `template` with the `variables` that `owner` declares.
fn filled(reader: &Reader, template: &str, owner: &Node) -> Result<String, ConfigError> {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let declared =
            piece.split_once('}').and_then(|(name, rest)| Some((name, rest, owner.at(&["variables", name])?)));
        let Some((name, rest, variable)) = declared else {
            text.extend(["{", piece]);
            continue;
        };
        let asked = || reader.variables.asked(&format!("{{{name}}}"), name, variable.scalar_of("default"));
        let value = variable.scalar_of("value").map_or_else(asked, |value| Ok(value.to_owned()));
        text.extend([&value.map_err(|cause| reader.error(variable, cause))?, rest]);
    }
    Ok(text)
}

/// Early versions of the format wrote `registry_type` for `registryType`.
fn member<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    let found = node.members().iter().rfind(|(other, _)| other.replace('_', "").eq_ignore_ascii_case(name));
    found.map(|(_, member)| member)
}

fn list<'a>(node: &'a Node, name: &str) -> &'a [Node] {
    member(node, name).map(Node::items).unwrap_or_default()
}
