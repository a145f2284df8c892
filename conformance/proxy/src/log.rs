//! What the proxies tell their operator.

use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use mcpassay_attest::Moment;

thread_local! {
    static MUTED: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the proxies on this thread from logging, for a program that provokes refusals by the thousand.
pub fn mute_log() {
    MUTED.set(true);
}

/// Tells the operator, on standard error. A peer can cause these, so they are rationed.
pub fn note(line: impl AsRef<str>) {
    const PER_MINUTE: u64 = 60;
    static MINUTE: AtomicU64 = AtomicU64::new(0);
    static COUNT: AtomicU64 = AtomicU64::new(0);
    if MUTED.get() {
        return;
    }
    let minute = Moment::system().now() / 60;
    if MINUTE.swap(minute, Ordering::Relaxed) != minute {
        COUNT.store(0, Ordering::Relaxed);
    }
    let line = match COUNT.fetch_add(1, Ordering::Relaxed) {
        0..PER_MINUTE => line.as_ref(),
        PER_MINUTE => "no more is logged this minute",
        _ => return,
    };
    let _ = writeln!(std::io::stderr(), "mcpassay: {}", excerpt(line, 500));
}

/// The start of a peer's text, with whatever could hide or reorder its neighbours spelled out.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(limit) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    match characters.count() {
        0 => shown,
        hidden => format!("{shown} [and {hidden} more characters, not shown]"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_excerpt_shows_controls_and_says_what_it_leaves_out() {
        assert_eq!(super::excerpt("é\"\u{1b}\u{202e}\n", 9), r#"é"\u{1b}\u{202e}\n"#);
        assert_eq!(super::excerpt("abcde", 2), "ab [and 3 more characters, not shown]");
    }
}
