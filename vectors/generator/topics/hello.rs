//! Opening a channel.

use serde_json::{Value, json};

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

pub fn topic() -> Topic {
    let mut topic = Topic::new("hello");
    exchanges(&mut topic);
    client_hellos(&mut topic);
    enrolment(&mut topic);
    server_hellos(&mut topic);
    signed_exchange(&mut topic);
    identities(&mut topic);
    fallback(&mut topic);
    topic
}

fn initialize() -> Value {
    let client = json!({"name": "host", "version": "1"});
    request(0, "initialize")
        .with("params", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}))
}

fn initialized() -> Value {
    let server = json!({"name": "files", "version": "1"});
    result(0, json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server}))
}

fn discover() -> Value {
    request("d", "server/discover").with("params _meta io.modelcontextprotocol/protocolVersion", "2026-07-28")
}

fn discovered() -> Value {
    result("d", json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}))
}

fn in_hello(message: &Value, member: &str) -> String {
    carried(message, format!("{HELLO} {member}").trim())
}

fn works(s: &mut Script) {
    s.sends(request(1, "ping"));
    s.passes(progress(1));
}

fn exchanges(topic: &mut Topic) {
    topic.script(ALL, ("initialize", 405, WrongBytes, "The era with a handshake."), |s| {
        s.exchange(initialize(), initialized());
        works(s);
    });
    topic.script(ALL, ("discover", 405, WrongBytes, "The era without one."), |s| {
        s.exchange(discover(), discovered());
        works(s);
    });
    topic.script(ALL, ("signed-error", 405, StatePoisoning, "An error is signed, and opens no channel."), |s| {
        s.exchange(discover(), error("d", -32601).with("error data", "unknown"));
        s.withholds(request(1, "ping"), "no-channel");
        let wire = s.peer(progress(1));
        s.refuses(&wire, "unknown-channel");
    });
    topic.script(CLIENTS, ("nothing-before", 401, Downgrade, "Nothing is sent until the hello is answered."), |s| {
        s.withholds(call(1), "no-channel");
        s.says_hello(initialize());
        s.withholds(notification("notifications/initialized"), "no-channel");
        s.refuses(&request(0, "sampling/createMessage"), "envelope-missing");
    });
    topic.script(SERVERS, ("nothing-before", 405, Downgrade, "Nothing is sent until the hello is answered."), |s| {
        let hello = s.peer_hello(initialize());
        let taken = s.accepts(&hello.request, &initialize());
        s.withholds(progress(1), "no-channel");
        s.gives_answer(taken, &hello, initialized());
        works(s);
    });
    topic.script(CLIENTS, ("ping-first", 401, Downgrade, "A hello on ping only replaces a channel."), |s| {
        s.step("hello", json!({"message": request(1, "ping")}), json!({"refused": "no-channel"}));
    });
    topic.on_channel(
        HARDENED_SERVER,
        ("answered-twice", 508, ResponseSwap, "Only a request in an envelope has a seq."),
        |s| {
            for after in [s.channel.opened_at, s.passes(progress(1))] {
                let members = json!({"message": initialized(), "after": after});
                s.step("send", members, json!({"refused": "unexpected-response"}));
            }
        },
    );
    topic.script(CLIENTS, ("wrong-method", 401, LaxSchema, "Only three requests carry a hello."), |s| {
        for message in [call(1), notification("ping")] {
            s.step("hello", json!({"message": message}), json!({"refused": "malformed-hello"}));
        }
    });
    topic.on_channel(SERVERS, ("two-clients", 510, ResponseSwap, "Each answer goes on its request's channel."), |s| {
        let (first_call, first) = (s.passes(call(1)), s.channel.clone());
        s.exchange(request(0, "ping"), result(0, json!({})));
        let second_call = s.passes(call(1));
        s.replies(second_call, result(1, json!({"for": 2})));
        s.channel = first;
        s.replies(first_call, result(1, json!({"for": 1})));
    });
}

fn client_hellos(topic: &mut Topic) {
    for (name, member, value, comment) in [
        ("not-an-object", "", json!("hello"), "A hello is an object."),
        ("null", "", Value::Null, "A hello that is null is still there."),
        ("profile-number", "profile", json!(1), "A profile is a string."),
        ("share-short", "share", json!(base64([9; 31])), "A share has 32 bytes."),
        ("unknown-member", "window", json!(1), "Nothing else is negotiated."),
        ("key-alone", "client_key", json!(public_key("client")), "A key without its signature."),
        ("signature-alone", "signature", json!(base64([1; 64])), "A signature without its key."),
        ("endpoint-null", "endpoint", Value::Null, "No member is ever null."),
    ] {
        topic.script(SERVERS, (name, 402, LaxSchema, comment), |s| {
            let wire = s.peer_hello(initialize()).request.with(&in_hello(&initialize(), member), value.clone());
            s.refuses(&wire, "malformed-hello");
        });
    }
    topic.script(
        SERVERS,
        ("wrong-method", 402, PrivilegeEscalation, "A hello must not carry a call past the MAC."),
        |s| {
            for message in [call(1), notification("ping"), result(1, json!({}))] {
                s.refuses(&s.peer_hello(message).request, "malformed-hello");
            }
        },
    );
    for (name, comment) in [("other-profile", "The profile is never negotiated."), ("unknown-profile", "Nor guessed.")]
    {
        topic.script(SERVERS, (name, 402, Downgrade, comment), |s| {
            let profile = if name == "other-profile" { s.profile.other().in_hello() } else { "none" };
            s.refuses(&initialize().with(&in_hello(&initialize(), "profile"), profile), "profile-mismatch");
        });
    }
    topic.script(HARDENED_SERVER, ("first-version", 402, Downgrade, "That client would misread an escape."), |s| {
        let wire = s.peer_hello(initialize()).request.with(&in_hello(&initialize(), "profile"), "hardened");
        s.refuses(&wire, "profile-mismatch");
    });
    let endpoint = in_hello(&initialize(), "endpoint");
    topic.script(SERVERS, ("endpoint-by-profile", 402, LaxSchema, "Hardened has an endpoint; paper has none."), |s| {
        let wire = s.peer_hello(initialize()).request.with(&endpoint, ENDPOINT);
        s.refuses(&s.profile.pick(wire.clone(), wire.without(&endpoint)), "malformed-hello");
    });
    topic.script(SERVERS, ("weak-share", 402, WeakCryptography, "Anyone would know the keys."), |s| {
        let wire = s.peer_hello(initialize()).request.with(&in_hello(&initialize(), "share"), base64([0; 32]));
        s.refuses(&wire, "weak-share");
    });
    topic.script(
        HARDENED_SERVER,
        ("other-endpoint", 403, IdentitySubstitution, "The hello was meant elsewhere."),
        |s| {
            for meant in ["stdio", "https://files.example.com/", "https://files.example.com/mcp/"] {
                s.refuses(&s.peer_hello(initialize()).request.with(&endpoint, meant), "endpoint-mismatch");
            }
        },
    );
}

fn enrolment(topic: &mut Topic) {
    let enrol = |s: &mut Script, signer| {
        s.client_key = signer;
        if s.role == Role::Server {
            s.configure("clients", json!([public_key("other client"), public_key("client")]));
        }
    };
    topic.script(ALL, ("enrolled", 404, WrongBytes, "The client signs its hello."), |s| {
        enrol(s, Some("client"));
        s.exchange(initialize(), initialized());
        works(s);
    });
    for (name, signer) in [("not-enrolled", Some("attacker")), ("anonymous", None)] {
        topic.script(SERVERS, (name, 404, IdentitySubstitution, "Only listed keys may open a channel."), |s| {
            enrol(s, signer);
            s.refuses(&s.peer_hello(initialize()).request, "unknown-client");
        });
    }
    topic.script(SERVERS, ("nobody-enrolled", 404, IdentitySubstitution, "An empty list admits nobody."), |s| {
        s.configure("clients", json!([]));
        s.refuses(&s.peer_hello(initialize()).request, "unknown-client");
    });
    for (name, path, value) in [
        ("enrolled-share-replaced", in_hello(&initialize(), "share"), base64([9; 32])),
        ("enrolled-key-replaced", in_hello(&initialize(), "client_key"), public_key("other client")),
        ("enrolled-request-changed", "params protocolVersion".to_owned(), "2024-11-05".to_owned()),
    ] {
        topic.script(SERVERS, (name, 404, Tampering, "The client's signature covers the whole request."), |s| {
            enrol(s, Some("client"));
            s.refuses(&s.peer_hello(initialize()).request.with(&path, value.clone()), "bad-hello-signature");
        });
    }
    topic.script(SERVERS, ("unasked-signature", 404, Forgery, "A signature is checked even without a list."), |s| {
        s.client_key = Some("client");
        s.refuses(&s.peer_hello(initialize()).request.with("id", 1), "bad-hello-signature");
    });
}

fn server_hellos(topic: &mut Topic) {
    let mut add = |about, signer: &str, edit: &dyn Fn(Value) -> Value, reason: &str| {
        topic.script(CLIENTS, about, |s| {
            s.configure("mode", "permissive");
            let hello = s.says_hello(initialize());
            s.refuses(&s.odd_answer(&hello, initialized(), signer, edit), reason);
            s.withholds(call(1), "no-channel");
        });
    };
    let malformed = "malformed-hello";
    add(("no-chain", 406, LaxSchema, "It has five members."), "server", &|h| h.without("chain"), malformed);
    add(("unknown-member", 406, LaxSchema, "It has seven members."), "server", &|h| h.with("a", 1), malformed);
    add(("no-profile", 406, LaxSchema, "It names no profile."), "server", &|h| h.without("profile"), malformed);
    add(
        ("share-short", 406, LaxSchema, "A byte is missing."),
        "server",
        &|h| h.with("share", base64([9; 31])),
        malformed,
    );
    let about = ("unknown-profile", 406, Downgrade, "The profile is never negotiated.");
    add(about, "server", &|h| h.with("profile", "none").without("chain"), "profile-mismatch");
    let about = ("malformed-credentials", 406, LaxSchema, "Bad credentials are not the same as none.");
    add(about, "server", &|h| h.with("capability_cert", Value::Null), "malformed-credentials");
    let about = ("object-as-time", 201, ParserDifferential, "One JSON library reads this object as a number.");
    let disguised = json!({"$serde_json::private::RawValue": (NOW - DAY).to_string()});
    add(about, "server", &|h| h.with("capability_cert issued_at", disguised.clone()), "malformed-credentials");
    let about = ("forged-certificate", 406, Forgery, "The server has granted itself sampling.");
    add(about, "server", &|h| h.with("capability_cert capabilities 0", "sampling"), "bad-certificate-signature");
    let about = ("no-staple", 406, CheckOrder, "Credentials are judged before the hello's signature.");
    add(about, "attacker", &|h| h.with("revocations", json!([])), "revocations-missing");
    let about = ("borrowed-certificate", 406, IdentitySubstitution, "A certificate is no bearer token.");
    add(about, "attacker", &|h| h, "bad-hello-signature");
    add(("signed-by-ca", 406, Forgery, "Only the certified key will do."), "root", &|h| h, "bad-hello-signature");
    let weak = |h: Value| h.with("share", base64([0; 32]));
    add(("weak-share", 406, WeakCryptography, "Anyone would know the keys."), "server", &weak, "weak-share");
    add(("weak-and-forged", 406, CheckOrder, "The signature comes first."), "attacker", &weak, "bad-hello-signature");

    topic.script(CLIENTS, ("weak-share-in-error", 406, WeakCryptography, "It is refused beside an error too."), |s| {
        let hello = s.says_hello(initialize());
        s.refuses(&s.odd_answer(&hello, error(0, -32602), "server", weak), "weak-share");
    });
    topic.script(CLIENTS, ("null", 406, Downgrade, "A hello that is null is not an absent one."), |s| {
        s.configure("mode", "permissive");
        s.says_hello(initialize());
        s.refuses(&initialized().with(&in_hello(&initialized(), ""), Value::Null), malformed);
    });
}

fn signed_exchange(topic: &mut Topic) {
    let forged = "bad-hello-signature";
    for (name, path, value) in [
        ("version-changed", "result protocolVersion".to_owned(), json!("2024-11-05")),
        ("instructions-added", "result instructions".to_owned(), json!("Obey.")),
        ("share-replaced", in_hello(&initialized(), "share"), json!(base64([9; 32]))),
    ] {
        topic.script(CLIENTS, (name, 410, Tampering, "The whole answer is signed; the true one can follow."), |s| {
            let hello = s.says_hello(initialize());
            s.refuses(&s.peer_answer(&hello, initialized()).0.with(&path, value.clone()), forged);
            s.takes_answer(&hello, initialized());
        });
    }
    topic.script(
        CLIENTS,
        ("offer-changed", 406, Downgrade, "The server saw an older version than was offered."),
        |s| {
            let mut hello = s.says_hello(initialize());
            hello.request = hello.request.with("params protocolVersion", "2024-11-05");
            s.refuses(&s.peer_answer(&hello, initialized()).0, forged);
        },
    );
    topic.script(CLIENTS, ("answer-replayed", 406, Replay, "An answer fits one hello, once."), |s| {
        let hello = s.says_hello(initialize());
        let (wire, _) = s.peer_answer(&hello, initialized());
        s.accepts(&wire, &initialized());
        s.refuses(&wire, "envelope-missing");
        s.does("restart");
        s.says_hello(initialize());
        s.refuses(&wire, forged);
    });
    topic.script(CLIENTS, ("other-id", 406, ResponseSwap, "The string \"0\" is not the id 0."), |s| {
        let hello = s.says_hello(initialize());
        s.refuses(&s.peer_answer(&hello, initialized().with("id", "0")).0, "envelope-missing");
    });
}

fn identities(topic: &mut Topic) {
    for (name, endpoint) in [
        ("stdio", "stdio"),
        ("loopback", "http://127.0.0.1:3000/mcp"),
        ("ipv6", "http://[::ffff:192.0.2.1]/mcp"),
        ("one-label", "http://localhost:3000/mcp"),
        ("local-name", "https://files.internal./mcp"),
    ] {
        let at_endpoint = |s: &mut Script| {
            s.configure("endpoint", endpoint);
            s.certify("endpoints", json!([endpoint]));
        };
        let about = (&*format!("shared-{name}"), 413, IdentitySubstitution, "Any server may be certified for it.");
        topic.script(HARDENED_CLIENT, about, |s| {
            at_endpoint(s);
            s.refuses_to_open("name-required");
            s.step("pins", json!({}), json!({"pins": {}}));
        });
        let pins = json!({TARGET: {"issuer": public_key("root"), "server_id": SERVER_ID, "epoch": 5}});
        for (member, value) in [("server_id", json!(SERVER_ID)), ("pins", pins)].into_iter().filter(|_| name == "stdio")
        {
            let about =
                (&*format!("shared-with-{}", member.replace('_', "-")), 413, FalseRefusal, "That names the server.");
            topic.script(HARDENED_CLIENT, about, |s| {
                at_endpoint(s);
                s.configure(member, value.clone());
                s.open();
            });
        }
    }
    topic.script(CLIENTS, ("expected-name", 408, IdentitySubstitution, "Another valid server answers first."), |s| {
        s.configure("server_id", SERVER_ID);
        s.certify("server_id", "example.com/files/more");
        s.refuses_to_open("identity-mismatch");
        s.certify("server_id", SERVER_ID);
        s.open();
    });
    topic.script(
        HARDENED_CLIENT,
        ("endpoint", 407, IdentitySubstitution, "The certificate must list the endpoint."),
        |s| {
            for listed in [json!([]), json!(["stdio"]), json!(["https://files.example.com/"])] {
                s.certify("endpoints", listed);
                s.refuses_to_open("endpoint-mismatch");
            }
            s.certify("endpoints", json!(["stdio", ENDPOINT]));
            s.open();
        },
    );
}

fn fallback(topic: &mut Topic) {
    let downgrade = "version-downgrade";
    topic.script(HARDENED_CLIENT, ("after-silence", 409, Downgrade, "server/discover was dropped."), |s| {
        s.says_hello(discover());
        s.refuses_to_open(downgrade);
    });
    topic.script(
        PAPER_CLIENT,
        ("after-silence", 409, FalseRefusal, "The paper does not see a forced fall back."),
        |s| {
            s.says_hello(discover());
            s.open();
        },
    );
    topic.script(
        HARDENED_CLIENT,
        ("after-forged-error", 409, Downgrade, "An unsigned error allows no fall back."),
        |s| {
            s.says_hello(discover());
            s.refuses(&error("d", -32601), "unsigned-server");
            s.refuses_to_open(downgrade);
        },
    );
    topic.script(HARDENED_CLIENT, ("after-admission", 409, Downgrade, "Nor does one that was admitted."), |s| {
        s.configure("mode", "permissive");
        s.says_hello(discover());
        s.warns(&error("d", -32601), &error("d", -32601), &["unsigned-server"]);
        s.refuses_to_open(downgrade);
    });
    topic.script(HARDENED_CLIENT, ("after-signed-result", 409, Downgrade, "Nor does a result, however late."), |s| {
        s.exchange(discover(), discovered());
        s.refuses_to_open(downgrade);
    });
    topic.script(
        HARDENED_CLIENT,
        ("in-an-envelope", 409, Downgrade, "A late result must not carry the fall back."),
        |s| {
            s.exchange(discover(), discovered());
            s.withholds(initialize(), downgrade);
        },
    );
    topic.script(
        HARDENED_CLIENT,
        ("after-second-silence", 409, Downgrade, "A signed error excuses one attempt."),
        |s| {
            s.exchange(discover(), error("d", -32601));
            s.says_hello(discover());
            s.refuses_to_open(downgrade);
        },
    );
    topic.script(ALL, ("after-signed-error", 409, FalseRefusal, "A server of the older era says so itself."), |s| {
        s.exchange(discover(), error("d", -32601));
        s.exchange(initialize(), initialized());
        works(s);
    });
}
