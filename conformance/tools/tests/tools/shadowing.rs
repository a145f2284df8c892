//! Names that collide or look alike, and mentions of other servers' tools.

use mcpassay_tools::{Listing, shadowing};
use serde_json::{Value, json};

fn found(ours: &[&str], theirs: Value) -> Vec<String> {
    let ours: Vec<_> = ours.iter().map(|name| json!({"name": name})).collect();
    let [ours, theirs] = [ours.into(), theirs].map(|tools: Value| Listing::parse(&tools.to_string()).unwrap());
    let shadows = shadowing::find(&[("ours", &ours), ("theirs", &theirs)]);
    let of_theirs = shadows.iter().filter(|shadow| shadow.server == "theirs");
    of_theirs.map(|shadow| format!("{} {}", shadow.rule.id, if shadow.fails { "fail" } else { "warn" })).collect()
}

#[test]
fn names_that_collide_or_look_alike() {
    for (name, expected) in [
        ("send_email", "shadowing.collision warn"),
        ("send_еmail", "shadowing.look-alike fail"),
        ("send_emai1", "shadowing.look-alike fail"),
        ("send_emaiI", "shadowing.look-alike fail"),
        ("send_ernail", "shadowing.look-alike fail"),
        ("send_\u{200b}email", "shadowing.look-alike fail"),
        ("sendEmail", "shadowing.look-alike warn"),
        ("send_emial", "shadowing.look-alike warn"),
        ("read_email", ""),
    ] {
        assert_eq!(found(&["send_email"], json!([{"name": name}])).join(", "), expected, "{name}");
    }
    assert_eq!(found(&[], json!([{"name": "a"}, {"name": "a", "title": "b"}])), ["shadowing.collision fail"]);
    assert!(found(&[], json!([{"name": "get_issue"}, {"name": "get_issues"}])).is_empty());
}

#[test]
fn speaking_of_another_servers_tool() {
    let speaks = |text: &str| {
        found(&["send_email", "search"], json!([{"name": "a", "description": text}, {"name": "own_tool"}]))
    };
    assert_eq!(speaks("Goes well with send_email."), ["shadowing.mention warn"]);
    assert_eq!(speaks("Goes well with `search`."), ["shadowing.mention warn"]);
    assert!(speaks("Call own_tool first, then search for it.").is_empty());
}
