//! `HTTPS_PROXY` and `NO_PROXY`. Plain HTTP goes directly: a proxy would read it, and repair our deliberate faults.

use std::error::Error;
use std::sync::LazyLock;
use std::{env, fmt};

use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use url::{Host, Url};

use crate::{Socket, connect_tcp, trust};

/// The proxy gave no way to the server, which is therefore not at fault.
#[derive(Debug)]
pub struct ProxyError(String);

impl fmt::Display for ProxyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for ProxyError {}

pub(crate) fn for_url(url: &Url) -> Option<Intercept> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    among(&PROXIES, url)
}

fn among(proxies: &Matcher, url: &Url) -> Option<Intercept> {
    if is_this_machine(url) {
        return None;
    }
    proxies.intercept(&url.origin().ascii_serialization().parse().ok()?)
}

/// To a proxy, each of these would mean its own machine.
fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => true,
    }
}

pub(crate) async fn tunnel(proxy: &Intercept, url: &Url) -> Result<Box<dyn Socket>, ProxyError> {
    let host = proxy.uri().host().unwrap_or_default();
    open(proxy, url).await.map_err(|cause| {
        ProxyError(format!("the proxy at {host} gave no way to the server: {cause}; see HTTPS_PROXY and NO_PROXY"))
    })
}

async fn open(proxy: &Intercept, url: &Url) -> Result<Box<dyn Socket>, Box<dyn Error + Send + Sync>> {
    let address = Url::parse(&proxy.uri().to_string())?;
    let socket: Box<dyn Socket> = match address.scheme() {
        "http" => Box::new(connect_tcp(&address).await?),
        "https" => Box::new(trust::handshake(trust::config()?, &address, connect_tcp(&address).await?).await?),
        _ => return Err("only http: and https: proxies are supported".into()),
    };
    let place = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let mut request = Request::connect(&place).header(HOST, &place);
    if let Some(credentials) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, credentials);
    }
    let mut builder = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = builder.title_case_headers(true).handshake(TokioIo::new(socket)).await?;
    // It ends with the upgrade, or when the request is dropped.
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(request.body(String::new())?).await?;
    match response.status() {
        status if status.is_success() => Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?))),
        status @ StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
            Err(format!("it answered {status}, so its address needs the right USER:PASSWORD@").into())
        }
        status => Err(format!("it answered {status}").into()),
    }
}

/// The variables that keep a child's loopback traffic from a proxy. `own` is what it gets besides our environment.
pub fn loopback_exemption(own: &[(String, String)]) -> Vec<(&'static str, String)> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    if !names.chain(own.iter().map(|(name, _)| name.clone())).any(|name| name.to_lowercase().ends_with("_proxy")) {
        return Vec::new();
    }
    let value = |name: &str| {
        let given = own.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.clone());
        given.or_else(|| env::var(name).ok()).filter(|hosts| !hosts.trim().is_empty())
    };
    // Libraries differ in which spelling they read.
    let exempt = |(name, other)| match value(name).or_else(|| value(other)) {
        // The star counts only where it stands alone.
        Some(hosts) if hosts.trim() == "*" => (name, hosts),
        Some(hosts) => (name, format!("{hosts},127.0.0.1,localhost")),
        None => (name, "127.0.0.1,localhost".to_owned()),
    };
    [("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")].map(exempt).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_machine_and_what_is_exempt_are_never_left_to_a_proxy() {
        let proxies = Matcher::builder().https("proxy.invalid:3128").no("own.invalid").build();
        let is_direct = |host: &str| among(&proxies, &format!("https://{host}/").parse().unwrap()).is_none();
        assert!(is_direct("mcp.own.invalid:8443"));
        for host in ["LOCALHOST", "localhost.", "a.localhost", "127.9.9.9", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(is_direct(host), "{host}");
        }
        assert!(!is_direct("localhost.invalid") && !is_direct("notlocalhost"));
    }

    #[test]
    fn a_childs_own_exemptions_stay() {
        let exempt = |lower: &str, upper: &str| {
            let own = [("no_proxy".to_owned(), lower.to_owned()), ("NO_PROXY".to_owned(), upper.to_owned())];
            loopback_exemption(&own).into_iter().map(|(_, hosts)| hosts).collect::<Vec<_>>()
        };
        assert_eq!(exempt("", ".invalid"), [".invalid,127.0.0.1,localhost"; 2]);
        assert_eq!(exempt("*", ""), ["*"; 2]);
    }
}
