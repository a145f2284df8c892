//! What somebody may have meant by a name that is not known.

use mcpassay_reports::text::shortened;

/// The most names that a message lists.
const LISTED: usize = 40;

/// The one of `known` that is most like `name`, if any is much like it.
pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| shortened(name, 60).to_lowercase().replace('_', "-");
    let name = plain(name);
    let rated = known.map(|candidate| (strsim::jaro_winkler(&name, &plain(candidate)), candidate));
    rated.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(likeness, _)| *likeness > 0.8).map(|(_, nearest)| nearest)
}

/// Whether `name` is `known` but for its case or one slip of the hand. Short names and numbered ones differ that little on purpose.
pub fn is_slip(name: &str, known: &str) -> bool {
    let [name, known] = [name, known].map(|it| shortened(it, 60).to_lowercase().replace('_', "-"));
    let is_numbered =
        name != known && name.trim_end_matches(char::is_numeric) == known.trim_end_matches(char::is_numeric);
    let is_long = name.len() > 3 || (name.len() == 3 && known.len() == 3 && name.chars().all(|it| known.contains(it)));
    is_long && !is_numbered && strsim::osa_distance(&name, &known) <= 1
}

/// Quotes a name that is not among `known`, and suggests the nearest or lists them.
pub fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let (name, known) = (shortened(name, 60), known.collect::<Vec<_>>());
    match nearest(&name, known.iter().copied()) {
        Some(nearest) => format!("`{name}`: did you mean `{nearest}`?"),
        None if known.is_empty() => format!("`{name}`, nor any other"),
        None if known.len() > LISTED => format!("`{name}`: use one of {}, …", known[..LISTED].join(", ")),
        None => format!("`{name}`: use one of {}", known.join(", ")),
    }
}
