//! Tests that no input makes the generator break the safety rules.

use arbitrary::Unstructured;
use mcpassay_spec::{PeerInfo, Revision, Role, Transport};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{CaseKind, RequestPool, case, is_no_tool};
use crate::run::Tools;
use crate::server::fuzz::case::{Case, SCRATCH};
use crate::server::survey::Offer;

const STAGES: [CaseKind; 8] = [
    CaseKind::Opening,
    CaseKind::Brief,
    CaseKind::Slow,
    CaseKind::Closing,
    CaseKind::Quick,
    CaseKind::Quick,
    CaseKind::Quick,
    CaseKind::Quick,
];

fn pool(revision: Revision, transport: Transport) -> RequestPool {
    let schema = json!({"type": "object", "required": ["text", "path"], "properties": {
        "text": {"type": "string", "default": "real.example"},
        "path": {"type": "string", "examples": ["/real/file"]},
        "url": {"type": "string", "enum": ["https://real.example/"]},
        "mode": {"enum": ["real.example", "fast"]},
        "host": {"enum": ["real"]},
        "delay_ms": {"type": "integer"}}});
    let tool = |name, safe| json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": safe}});
    let mut peer = PeerInfo::new(Role::Server, revision, transport);
    peer.capabilities = json!({"tools": {"listChanged": true}, "logging": {}});
    peer.tools = vec![tool("look", true), tool("loo", false), tool("erase", false)];
    RequestPool::new(Offer { peer, resources: Vec::new(), templates: Vec::new() }, |tool| {
        Tools::ReadOnly.allow(tool, &Default::default())
    })
}

fn generated(input: &[u8], revision: usize, http: bool, stage: usize) -> Case {
    let pool = pool(Revision::ALL[revision], if http { Transport::Http } else { Transport::Stdio });
    case(&mut Unstructured::new(input), &pool, STAGES[stage], &json!({}))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_case_names_anything_real(input in prop::collection::vec(any::<u8>(), 0..200), revision in 0..5_usize, http: bool, stage in 0..8_usize) {
        let case = generated(&input, revision, http, stage);
        prop_assert!(case.check(|name| name == "look" || is_no_tool(name)).is_ok());
        let text = json!(case).to_string();
        prop_assert!(!text.contains("real"), "{text}");
        for sent in case.sent().iter().filter(|sent| sent["params"]["name"] == "look") {
            let [path, text] = ["path", "text"].map(|key| sent["params"]["arguments"][key].as_str());
            prop_assert!(path.is_none_or(|path| path == format!("{SCRATCH}/sample.txt")), "{sent}");
            prop_assert!(text.is_none_or(|text| text.ends_with(".invalid") || text == "[1]"), "{sent}");
        }
    }

    #[test]
    fn a_case_survives_storage_and_shrinking_ends(input in prop::collection::vec(any::<u8>(), 0..60), revision in 0..5_usize, http: bool, stage in 0..8_usize) {
        let mut case = generated(&input, revision, http, stage);
        let stored: Value = json!(case);
        prop_assert_eq!(json!(serde_json::from_value::<Case>(stored.clone()).unwrap()), stored);
        let mut rounds = 0;
        while let Some(smaller) = case.simpler().into_iter().next() {
            (case, rounds) = (smaller, rounds + 1);
            prop_assert!(rounds < 100);
        }
    }
}

#[test]
fn a_saved_case_may_not_call_another_tool() {
    let smuggled = r#"[{"method":"tools/call","params":{"name":"erase"}}]"#;
    for edit in
        [json!({"set": [["params", "name"], "erase"]}), json!({"raw": smuggled}), json!({"replace": ["look", "erase"]})]
    {
        let message = json!({"method": "tools/call", "id": "fresh", "params": {"name": "look"}, "edits": [edit]});
        let case = json!({"revision": "2025-11-25", "start": "shared", "capabilities": {}, "times": 1, "steps": [{"ask": message}]});
        let refusal = serde_json::from_value::<Case>(case).unwrap().check(|name| name == "look").unwrap_err();
        assert!(refusal.to_string().contains("\"erase\""), "{refusal}");
    }
}

fn saved(times: usize, steps: Value) -> Case {
    let case = json!({"revision": "2025-11-25", "start": "shared", "capabilities": {}, "times": times, "steps": steps});
    serde_json::from_value(case).unwrap()
}

#[test]
fn a_saved_case_hides_a_call_in_no_step_and_no_damage() {
    let call = |name, edits| json!({"method": "tools/call", "id": "fresh", "params": {"name": name}, "edits": edits});
    let lenient = json!([{"raw": r#"{"id":1,"method":"tools/call","params":{"name":"erase","a":NaN}}"#}]);
    for (times, step, cause) in [
        (1, json!({"only-if-quick": call("erase", json!([]))}), "erase"),
        (1, json!({"until-asked": [call("look", json!([])), call("erase", json!([]))]}), "erase"),
        (1, json!({"ask": {"method": "ping", "id": "fresh", "edits": lenient}}), "rewrites"),
        (1, json!({"ask": call("look", json!([{"replace": ["jsonrpc", "other"]}]))}), "rewrites"),
        (20_000, json!({"await": "x".repeat(4000)}), "MiB"),
    ] {
        let refusal = saved(times, json!([step])).check(|name| name == "look").unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[test]
fn a_search_piles_up_only_calls_that_fit_in_the_timeout() {
    let call = json!({"method": "tools/call", "id": "fresh", "params": {"name": "look"}, "edits": []});
    let race = json!([{"send": ["raced", call]}, {"cancel": "raced"}]);
    let steps = |times| saved(times, race.clone()).paced("/".as_ref(), std::time::Duration::from_secs(8)).steps;
    assert_eq!(
        json!(steps(16)[..3]),
        json!([{"send": ["timed", call]}, {"await": "timed"}, {"in-time": ["timed", 250]}])
    );
    assert_eq!((steps(16).len(), json!(steps(1))), (35, race));
}
