//! The checks of headers and addresses that MCP's endpoints need.

use hyper::header::{self, HeaderMap};
use url::{Host, Url};

/// The media type of a single message.
pub const JSON: &str = "application/json";

/// A header's value. One that is repeated or is not visible ASCII reads as empty, so that it matches nothing.
pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let first = values.next()?;
    Some(first.to_str().ok().filter(|_| values.next().is_none()).unwrap_or_default())
}

/// Whether the `Accept` header admits `media_type`. No header admits everything.
pub fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let family = format!("{}/*", media_type.split('/').next().unwrap_or_default());
    let mut ranges = headers
        .get_all(header::ACCEPT)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    !headers.contains_key(header::ACCEPT)
        || ranges.any(|range| [media_type, &family, "*/*"].iter().any(|admitted| is_media_type(range, admitted)))
}

/// Whether a `Content-Type` value names `media_type`, whatever its case and parameters.
pub fn is_media_type(value: &str, media_type: &str) -> bool {
    value.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case(media_type)
}

/// Whether `url`, such as an `Origin`, names this machine by its loopback name or address.
pub fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

/// `text`, if it is an `http:` address on loopback.
pub fn loopback_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| url.scheme() == "http" && is_loopback(text))
}

/// Keeps out the web pages of other sites. A program sends no `Origin`.
pub fn origin_is_local(headers: &HeaderMap) -> bool {
    header(headers, "origin").is_none_or(is_loopback)
}

/// Keeps out a web page that has pointed a name of its own at loopback.
pub fn host_is_local(headers: &HeaderMap) -> bool {
    is_loopback(&format!("http://{}", header(headers, "host").unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_are_local() {
        for url in ["http://localhost:1", "http://127.0.0.1", "https://[::1]:8", "http://LOCALHOST"] {
            assert!(is_loopback(url), "{url}");
        }
        for url in
            ["null", "", "http://localhost.a.invalid", "http://127.0.0.1.a.invalid", "http://localhost@a.invalid"]
        {
            assert!(!is_loopback(url), "{url}");
        }
    }
}
