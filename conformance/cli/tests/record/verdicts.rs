//! Tests that `replay` finds each fault of a recording at its own end, and no other.

use super::*;

#[test]
fn sound_peers_are_clean_in_each_era_and_across_a_fallback() {
    for transport in ["stdio", "http", "sse"] {
        for server in ["", "--revision 2025-06-18"] {
            let recording = Recording::new();
            recording.session(transport, "", server);
            let report = recording.report();
            assert_eq!(having(&report, &["fail", "warn"]), [""; 0], "{transport} {server}");
            let passes = having(&report, &["pass"]);
            for rule in ["tools.list.result", "jsonrpc.response.same-id", "client.request.params"] {
                assert!(passes.iter().any(|id| id == rule), "{transport} {server}: {rule}");
            }
        }
    }
}

#[test]
fn a_fault_is_found_at_its_own_end_among_other_sessions() {
    for transport in ["stdio", "http"] {
        for (client, server, rule) in [
            ("--fault bad-meta-key", "", "client.meta.keys"),
            ("--fault reuses-ids --revision 2025-11-25", "", "client.request.unique-id"),
            ("", "--fault tool-description-null", "tools.list.result"),
        ] {
            let recording = Recording::new();
            recording.session(transport, client, server);
            recording.session(transport, "", "");
            assert_eq!(recording.findings(), [rule], "{transport}");
        }
    }
}

#[test]
fn a_long_session_keeps_its_lists_and_its_open_requests() {
    let session = |last: Vec<(char, Value)>| {
        let cancel = ('>', json!({"method": "notifications/cancelled", "params": {"requestId": 3}}));
        let start = listing(1).into_iter().chain([call(2), call(3), cancel]);
        Recording::written(start.chain(pings(10..400)).chain(last)).findings()
    };
    assert_eq!(session(vec![progress(2), progress(3), call(4)]), [""; 0]);
    assert_eq!(session(vec![answer(2)]), ["tools.structured.present"]);
    assert_eq!(session(vec![progress(999)]), ["progress.token"]);
    let changed = ('<', json!({"method": "notifications/tools/list_changed"}));
    assert_eq!(session(vec![changed, call(4), answer(4), answer(2)]), [""; 0]);
}

#[test]
fn every_request_of_a_flood_is_judged() {
    let report = Recording::written((1..=600).map(call).chain((1..=600).map(answer))).report();
    assert!(having(&report, &["fail", "warn"]).is_empty() && report["limits"].is_null(), "{}", report["limits"]);
    let spoilt = ('<', json!({"id": 1, "result": {"content": 1}}));
    assert_eq!(Recording::written((1..=600).map(call).chain([spoilt])).findings(), ["tools.call.result"]);
}

#[test]
fn nothing_is_blamed_across_a_gap() {
    let after = || [progress(7), answer(7), ('>', json!({"id": 8, "method": "tools/list", "params": {"cursor": "c"}}))];
    let whole = ["client.cursor.unchanged", "jsonrpc.response.same-id", "progress.token"];
    assert_eq!(Recording::written(after()).findings(), whole);
    let report = Recording::written([('!', Value::Null)].into_iter().chain(after())).report();
    assert!(having(&report, &["fail", "warn"]).is_empty() && report["limits"].to_string().contains("a gap"));
    let spoilt = [('!', Value::Null), call(9), ('<', json!({"id": 9, "result": {"content": 1}}))];
    assert_eq!(Recording::written(spoilt).findings(), ["tools.call.result"]);
}

#[test]
fn a_client_is_not_blamed_for_answering_an_id_that_the_server_reused() {
    let ping = [('<', json!({"id": 5, "method": "ping"})), ('>', json!({"id": 5, "result": {}}))];
    assert_eq!(Recording::written([ping.clone(), ping].concat()).findings(), ["jsonrpc.request.unique-id"]);
}

#[test]
fn a_server_may_refuse_an_id_that_is_beyond_a_double() {
    let refusal = json!({"id": 1_u64 << 53, "error": {"code": -32600, "message": "Bad Request"}});
    let lines = [('>', json!({"id": (1_u64 << 53) + 1, "method": "ping"})), ('<', refusal)];
    assert_eq!(Recording::written(lines).findings(), [""; 0]);
}

#[test]
fn a_rule_that_needs_a_provocation_names_certify() {
    let report = Recording::written([]).report();
    for id in ["jsonrpc.method.not-found", "client.survives.bad-json"] {
        let outcome = report["results"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap();
        let advice = outcome["advice"].as_str().unwrap();
        assert!(outcome["verdict"] == "inconclusive" && advice.contains("provocation") && advice.contains("certify"));
    }
}

#[test]
fn a_server_that_shows_no_revision_is_judged_by_its_form_and_never_passes() {
    let [probe, refusal] = refused_probe();
    assert_eq!(
        Recording::written_whole([probe.clone(), ('<', "Traceback".into())]).findings(),
        ["stdio.stdout.only-messages"]
    );
    let list = stateless(1, "tools/list", json!({}));
    let bare = ('<', r#"{"id":1,"result":{}}"#.into());
    assert_eq!(Recording::written_whole([list.clone(), bare]).findings(), ["jsonrpc.message.version"]);
    let misshapen = ('<', json!({"id": 0, "result": {"supportedVersions": "2026-07-28", "capabilities": {}}}));
    assert_eq!(Recording::written_whole([probe.clone(), misshapen]).exit_code(), Some(1));

    // The exit codes by itself, and beside a sound session of the same server.
    let served = vec![list, ('<', json!({"id": 1, "result": {"tools": "x"}}))];
    for (lines, codes) in [(served, [3, 3]), (vec![probe, refusal], [3, 0]), (opening()[..1].to_vec(), [3, 0])] {
        let recording = Recording::written_whole(lines);
        let alone = recording.exit_code();
        fs::write(recording.path(), recording.text() + "\n" + &Recording::written([]).text()).unwrap();
        assert_eq!([alone, recording.exit_code()], codes.map(Some));
    }
}

#[test]
fn a_session_id_in_the_ids_of_events_hides_no_finding_and_causes_none() {
    let session = format!("Mcp-Session-Id: {TOKEN}\r\n");
    let events = |id: u64, data: String| {
        format!("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\nid: {TOKEN}_{id}\ndata: {data}\n\n")
    };
    let resume = later("GET /mcp", &format!("{session}Last-Event-Id: {TOKEN}_2"));
    let recording = Recording::exchanged(http_opening("/mcp", &session, json!({"tools": {}})).into_iter().chain([
        (later("POST /mcp", &session), call(1).1, events(1, wire(answer(1).1))),
        (later("POST /mcp", &session), call(2).1, events(2, String::new())),
        (resume, "".into(), events(3, wire(json!({"id": 2, "result": {"content": 1}})))),
    ]));
    assert!(!recording.text().contains(TOKEN));
    assert_eq!(having(&recording.report(), &["fail"]), ["tools.call.result"]);
}

#[test]
fn an_error_without_an_id_is_judged_though_its_request_is_unknown() {
    for (code, findings) in [(json!("x"), vec!["jsonrpc.error.code"]), (json!(-32700), vec![])] {
        let last = [call(1), ('<', json!({"error": {"code": code, "message": "no"}}))];
        assert_eq!(Recording::written(pings(10..70).chain(last.clone())).findings(), findings);
        let probed = refused_probe().into_iter().chain(opening()).chain(last);
        assert_eq!(Recording::written_whole(probed).findings(), findings);
    }
}

#[test]
fn a_definition_binds_only_while_it_cannot_have_changed_unseen() {
    let expected = |binds: bool| Vec::from_iter(binds.then_some("tools.structured.present"));
    let [ask, page] = listing(1);
    let changed = ('<', json!({"method": "notifications/tools/list_changed"}));
    for (start, binds) in [([ask.clone(), changed.clone()], false), ([changed, ask.clone()], true)] {
        let report = Recording::written(start.into_iter().chain([page.clone(), call(2), answer(2)])).report();
        assert_eq!(having(&report, &["fail", "warn"]), expected(binds));
        assert_eq!(report["limits"].to_string().contains("may have changed"), !binds);
    }

    let session = format!("Mcp-Session-Id: {TOKEN}\r\n");
    for (announces, stays_open) in [(true, false), (false, false), (true, true)] {
        let post = |request, response| (later("POST /mcp", &session), request, json_response("", response));
        let opening = http_opening("/mcp", &session, json!({"tools": {"listChanged": announces}}));
        let stream = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n".into();
        let get = (later("GET /mcp", &session), "".into(), stream);
        let steps = [get, post(ask.1.clone(), page.1.clone()), post(call(2).1, answer(2).1)];
        let recording = Recording::exchanged(opening.into_iter().chain(steps));
        if stays_open {
            // An event that says nothing on HTTP takes the place of the stream's end.
            fs::write(recording.path(), recording.text().replace(r#""end","exchange":2,"#, r#""closed","#)).unwrap();
        }
        assert_eq!(recording.findings(), expected(stays_open || !announces));
    }

    for (ttl, listens, binds) in [(0, false, false), (1500, false, false), (60_000, false, true), (0, true, true)] {
        let result = |id: u64, mut result: Value| {
            (result["resultType"], result["ttlMs"], result["cacheScope"]) =
                ("complete".into(), ttl.into(), "private".into());
            ('<', json!({"id": id, "result": result}))
        };
        let found = json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}});
        let mut lines = vec![stateless(0, "server/discover", json!({})), result(0, found)];
        let filter = json!({"notifications": {"toolsListChanged": true}});
        lines.extend(listens.then(|| stateless(9, "subscriptions/listen", filter)));
        lines.extend([stateless(1, "tools/list", json!({})), result(1, page.1["result"].clone())]);
        lines.extend([stateless(2, "tools/call", json!({"name": "t"})), result(2, json!({"content": []}))]);
        assert_eq!(having(&Recording::written_whole(lines).report(), &["fail"]), expected(binds), "{ttl} {listens}");
    }
}

#[test]
fn a_fault_that_is_sent_back_is_held_against_its_first_sender_alone() {
    let ([mut asks, mut reports], token) = ([call(1), progress(1)], json!({"a": 1}));
    (asks.1["params"]["_meta"]["progressToken"], reports.1["params"]["progressToken"]) = (token.clone(), token);
    assert_eq!(Recording::written([asks, reports, answer(1)]).findings(), ["client.progress.token"]);

    let pages = |cursor: u64| {
        let first = ('<', json!({"id": 1, "result": {"tools": [], "nextCursor": 5}}));
        let next = ('>', json!({"id": 2, "method": "tools/list", "params": {"cursor": cursor}}));
        Recording::written([listing(1)[0].clone(), first, next]).findings()
    };
    assert_eq!(pages(5), ["tools.list.result"]);
    assert!(pages(6).contains(&"client.request.params".into()));

    let mut lines = opening();
    lines[1].1["result"].as_object_mut().unwrap().remove("capabilities");
    assert_eq!(
        Recording::written_whole(lines.into_iter().chain(listing(1))).findings(),
        ["lifecycle.initialize.result"]
    );

    let mut lines = opening();
    lines[0].1["params"]["capabilities"] = json!(["roots"]);
    let roots = [call(1), ('<', json!({"id": 1, "method": "roots/list"}))];
    assert_eq!(Recording::written_whole(lines.into_iter().chain(roots)).findings(), ["client.initialize.params"]);
}

#[test]
fn late_progress_of_a_cancelled_request_is_not_held_against_the_next() {
    let mut again = call(2);
    again.1["params"]["_meta"]["progressToken"] = 1.into();
    let cancel = ('>', json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    let session = |end: Vec<(char, Value)>| {
        Recording::written([vec![call(1)], end, vec![again.clone(), progress(1), progress(1), answer(2)]].concat())
            .findings()
    };
    assert_eq!(session(vec![cancel.clone()]), [""; 0]);
    assert_eq!(session(vec![answer(1), cancel.clone()]), ["progress.increases"]);
    assert_eq!(session(vec![cancel, answer(1)]), ["progress.increases"]);
}

#[test]
fn two_endpoints_without_session_ids_are_kept_apart() {
    let findings = |path: &str| {
        let openings =
            [http_opening("/mcp", "", json!({"tools": {}})), http_opening("/other", "", json!({"prompts": {}}))];
        let last = (later(&format!("POST {path}"), ""), call(1).1, json_response("", answer(1).1));
        Recording::exchanged(openings.concat().into_iter().chain([last])).findings()
    };
    assert_eq!(findings("/mcp"), [""; 0]);
    assert_eq!(findings("/other"), ["client.capabilities.respected"]);
}
