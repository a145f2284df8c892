//! Whether an endpoint says which server is meant: AT-413.

/// The endings of names that mean another machine on each network.
const LOCAL: [&str; 4] = [".localhost", ".local", ".internal", ".home.arpa"];

/// Whether the certificates of unrelated servers may all list `endpoint`, as they do `stdio`. A client of `hardened`
/// must then be told which [`server_id`](crate::ClientConfig::server_id) to expect.
pub fn is_shared_endpoint(endpoint: &str) -> bool {
    let authority = endpoint.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
    let host = authority.split(':').next().unwrap_or_default().trim_end_matches('.');
    let is_domain = host.rsplit_once('.').is_some_and(|(_, last)| !last.bytes().all(|byte| byte.is_ascii_digit()));
    !is_domain || LOCAL.iter().any(|ending| host.ends_with(ending))
}
