//! Claude Code's `deniedMcpServers` and `allowedMcpServers`, which name a server by its name, command or URL.

use url::{Position, Url};

use super::entry::Entry;
use super::node::Node;
use super::variables::Variables;
use crate::tool_switches::matches_wildcard;

/// Where an administrator keeps these lists.
pub(super) const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};
const DENIED: &str = "deniedMcpServers";
const ALLOWED: &str = "allowedMcpServers";

pub(super) fn is_in(settings: &Node) -> bool {
    settings.get(DENIED).or(settings.get(ALLOWED)).is_some()
}

/// The list that blocks `entry`. The lists of all `settings` are joined.
pub(super) fn against(settings: &[&Node], entry: &Entry, variables: &Variables) -> Option<&'static str> {
    let rules = |list: &'static str| settings.iter().filter_map(move |root| root.get(list)).flat_map(Node::items);
    let expanded = |node: &Node| {
        let text = node.scalar().unwrap_or_default();
        variables.expand(text, &[]).unwrap_or_else(|_| text.to_owned())
    };
    let member = if entry.url.is_some() { "serverUrl" } else { "serverCommand" };
    let matches = |rule: &Node| {
        rule.get(member).is_some_and(|value| match &entry.url {
            Some(url) => Url::parse(url).is_ok_and(|url| matches_url(&expanded(value), &url)),
            None => value.items().iter().map(expanded).eq(entry.command.iter().cloned()),
        })
    };
    if rules(DENIED).any(matches) {
        return Some(DENIED);
    }
    // A name counts only while no rule has a URL or a command, whichever the server has.
    let is_allowed = match rules(ALLOWED).any(|rule| rule.get(member).is_some()) {
        true => rules(ALLOWED).any(matches),
        false => rules(ALLOWED).any(|rule| rule.scalar_of("serverName") == Some(&*entry.name)),
    };
    (!is_allowed && settings.iter().any(|root| root.get(ALLOWED).is_some())).then_some(ALLOWED)
}

/// A `*` may be anywhere. A pattern with no path matches any, and a host with a `*` any port.
fn matches_url(pattern: &str, url: &Url) -> bool {
    let (scheme, rest) = pattern.split_once("://").unwrap_or(("*", pattern));
    let (authority, path) = rest.find('/').map_or((rest, "*"), |at| rest.split_at(at));
    let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, Some(port)),
        None => (authority, authority.contains('*').then_some("*")),
    };
    let folded = |host: &str| host.trim_end_matches('.').to_ascii_lowercase();
    let number = url.port_or_known_default().unwrap_or_default().to_string();
    matches_wildcard(&scheme.to_ascii_lowercase(), url.scheme())
        && matches_wildcard(&folded(host), &folded(url.host_str().unwrap_or_default()))
        && port.map_or(url.port().is_none(), |port| matches_wildcard(port, &number))
        && [url.path(), &url[Position::BeforePath..]].iter().any(|it| matches_wildcard(path, it))
}
