//! The lock file: drift, signatures, damage and masks.

use mcpassay_attest::SecretKey;
use mcpassay_tools::lock::{Lock, Pinned, Signed, Standing};
use mcpassay_tools::{Definition, Kind, Listing, diff};
use serde_json::json;

const SAVED: &str = r#"{"tools": [{"name": "a", "description": "x\u200by", "inputSchema": {"maximum": 9223372036854775807, "minimum": 1}}]}"#;

fn lock() -> Lock {
    let listing = Listing::parse(SAVED).unwrap();
    let mut pinned = Pinned::covering(listing.whole.iter().copied());
    listing.definitions.iter().for_each(|definition| pinned.add(definition, definition.value.clone(), false));
    Lock::new([("one".to_owned(), pinned)].into())
}

#[test]
fn spelling_is_not_drift_and_all_else_is() {
    let lock = Lock::parse(&lock().to_text()).unwrap();
    let changes = |saved: &str| {
        let tool = Listing::parse(saved).unwrap().definitions.remove(0);
        match lock.server("one", false).unwrap().standing(&tool) {
            Standing::Same { .. } => Vec::new(),
            Standing::Changed(old) => diff(old, &tool.value),
            other => vec![format!("{other:?}")],
        }
    };
    let respelled =
        r#"[ {"inputSchema":{"minimum":1.0,"maximum":9223372036854775807},"description":"\u0078\u200By","name":"a"} ]"#;
    assert_eq!(changes(respelled), [""; 0]);
    assert_eq!(changes(&SAVED.replace(r"\u200b", "")), [r#"/description was "x\u200by" and is "xy""#]);
    assert_eq!(changes(&SAVED.replace(r#""a","#, r#""a", "_meta": {},"#)), ["/_meta is new: {}"]);
    assert_eq!(changes(&SAVED.replace(r#""a""#, r#""b""#)), ["Added"]);
}

#[test]
fn a_diff_shows_the_change_in_a_long_text() {
    let (start, padding) = ("word ".repeat(500), " ".repeat(900));
    let lines = diff(&json!(start), &json!(format!("{start}{padding}added")));
    assert!(lines[0].ends_with("word added\"") && lines[0].len() < 200, "{lines:?}");
}

#[test]
fn a_signature_covers_all_that_the_lock_says() {
    let (mut lock, key) = (lock(), SecretKey::from_seed(&[7; 32]));
    assert_eq!(lock.signed(), Signed::No);
    lock.sign(&key);
    let signed = |text: &str| Lock::parse(text).unwrap().signed();
    let text = lock.to_text();
    assert_eq!(signed(&text.replace('\n', "\r\n")), Signed::By(key.public_key()));
    assert_eq!(signed(&text.replace("\"one\"", "\"two\"")), Signed::Broken);
    assert_eq!(signed(&text.replace("\"digest\"", "\"approved\": true, \"digest\"")), Signed::Broken);
}

#[test]
fn a_damaged_file_is_an_error() {
    let text = lock().to_text();
    assert!(text.contains(r"x\u200by"));
    for (damaged, cause) in [
        (text.replace("minimum", "minLength"), "does not match its digest"),
        (text.replace("\"format\": 1", "\"format\": 2"), "format 2"),
        (text[..text.len() / 2].to_owned(), "not valid JSON"),
        (SAVED.to_owned(), "not a lock file"),
    ] {
        assert!(Lock::parse(&damaged).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(Listing::parse(&SAVED.replace(r#""a","#, r#""a", "description": "","#)).is_err());
}

#[test]
fn a_redacted_pin_admits_only_what_it_shows() {
    let tool = Definition::new(Kind::Tool, json!({"name": "a", "description": "Uses one and two.", "one": [1]}));
    let admits = |shown| {
        let mut pinned = Pinned::covering([Kind::Tool]);
        pinned.add(&tool, shown, false);
        pinned.standing(&tool) == Standing::Same { approved: false }
    };
    assert!(admits(json!({"name": "a", "description": "Uses [redacted] and [redacted].", "[redacted]": [1]})));
    assert!(!admits(json!({"name": "a", "description": "Adds.", "one": [1]})));
    assert!(!admits(json!({"name": "a", "description": "Uses [redacted] or [redacted].", "one": [1]})));
    assert!(!admits(json!({"name": "a", "description": "Uses [redacted].", "one": []})));
    assert!(!admits(json!({"name": "a", "one": [1]})));
}

#[test]
fn a_credential_in_a_name_stays_out_of_the_file() {
    let template =
        |password: &str| json!({"name": "rows", "uriTemplate": format!("db://me:{password}@host/{{table}}")});
    let listed = Definition::new(Kind::Template, template("placeholder-7"));
    let mut pinned = Pinned::covering([Kind::Template]);
    pinned.add(&listed, template("[redacted]"), false);
    assert_eq!(pinned.standing(&listed), Standing::Same { approved: false });
    assert_eq!((pinned.missing([&listed]).len(), pinned.missing([]).len()), (0, 1));
    assert!(!Lock::new([("one".to_owned(), pinned)].into()).to_text().contains("placeholder-7"));
}

#[test]
fn a_change_behind_a_mask_is_drift() {
    let tool = |text: &str| Definition::new(Kind::Tool, json!({"name": "a", "description": format!("Uses {text}.")}));
    let mut pinned = Pinned::covering([Kind::Tool]);
    pinned.add(&tool("placeholder-7"), tool("[redacted]").value, false);
    let lock = Lock::parse(&Lock::new([("one".to_owned(), pinned)].into()).to_text()).unwrap();
    let standing = |text| lock.servers()["one"].standing(&tool(text));
    assert_eq!(standing("placeholder-7"), Standing::Same { approved: false });
    for text in ["placeholder-8", "placeholder-7 and more", "[redacted]"] {
        assert!(matches!(standing(text), Standing::Changed(_)), "{text}");
    }
}
