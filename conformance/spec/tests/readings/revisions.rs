//! What one revision allows and another does not.

use super::*;

const RESPECTED: &str = "lifecycle.version.respected";

#[test]
fn a_crash_fails_though_its_rule_is_of_a_later_revision() {
    for (revision, rule) in [(V2024_11_05, "survives.ordinary-use"), (V2025_03_26, "survives.session-end")] {
        let mut script = Script::opened(revision, Http);
        script.healthy(101);
        let exchange = script.bodiless("DELETE", &[]);
        script.refuse(exchange, 200, &[]);
        let exchange = script.send(&[], &ping(102));
        script.push(EventKind::End { exchange, by: Server, error: Some("connection refused".into()) });
        assert_eq!(script.finding(rule), Some(Broke));
    }
}

#[test]
fn the_handshake_alone_does_not_show_that_a_revision_is_respected() {
    for (revision, finding) in [(V2025_03_26, Held), (V2025_11_25, Moot)] {
        let mut script = Script::opened(revision, Stdio);
        assert_eq!(script.finding(RESPECTED), None);
        script.ask(&request(101, "tools/list", Value::Null), &result(101, json!({"tools": []})));
        assert_eq!(script.finding(RESPECTED), Some(finding));
    }
}

#[test]
fn a_method_of_a_later_revision_is_noticed() {
    for (revision, finding) in [(V2025_03_26, Some(Doubt)), (V2025_06_18, None)] {
        let mut script = Script::opened(revision, Stdio);
        script.line(Server, &request(1, "elicitation/create", json!({})));
        assert_eq!(script.finding(RESPECTED), finding);
    }
}

#[test]
fn newer_content_in_sampling_is_judged_as_in_a_result() {
    for (kind, findings) in [("audio", [None, Some(Broke)]), ("smell", [Some(Broke), None])] {
        let mut script = Script::opened(V2024_11_05, Stdio);
        let message = json!({"role": "user", "content": {"type": kind, "data": "", "mimeType": "audio/wav"}});
        script.line(Server, &request(1, "sampling/createMessage", json!({"messages": [message], "maxTokens": 1})));
        assert_eq!(["sampling.request.shape", RESPECTED].map(|rule| script.finding(rule)), findings);
    }
}

#[test]
fn only_a_custom_scheme_must_be_well_formed() {
    for (uri, finding) in [("file:///My Notes", Doubt), ("memo://My Notes", Broke), ("memo://notes", Held)] {
        let mut script = Script::opened(V2025_06_18, Stdio);
        script.peer.capabilities = json!({"resources": {}});
        let page = json!({"resources": [{"name": "a", "uri": uri}]});
        script.ask(&request(101, "resources/list", Value::Null), &result(101, page));
        assert_eq!(script.finding("resources.uri.syntax"), Some(finding));
    }
}

#[test]
fn one_request_does_not_show_that_ids_are_unique() {
    for (ids, finding) in [(&[1][..], None), (&[1, 2], Some(Held)), (&[1, 1], Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        ids.iter().for_each(|&id| script.line(Server, &ping(id)));
        assert_eq!(script.finding("jsonrpc.request.unique-id"), finding);
    }
}

#[test]
fn a_result_is_not_held_to_a_revision_that_its_request_put_in_doubt() {
    for (version, finding) in [("2025-11-25", Some(Broke)), ("2099-01-01", None)] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.post(
            &[(VERSION_HEADER, version)],
            &request(101, "tools/list", Value::Null),
            200,
            &result(101, json!({})),
        );
        assert_eq!(script.finding("tools.list.result"), finding);
    }
}
