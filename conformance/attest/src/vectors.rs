//! This library's answers to the test vectors, as `docs/vectors.md` defines them.

use std::num::NonZeroU32;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::crypto::{self, MacKey, ShareSecret};
use crate::{
    Accepted, Bytes, Client, ClientConfig, Context, Credentials, Invalid, MemoryPins, Moment, Profile, Reason, Refusal,
    RevocationList, Root, SecretKey, Server, ServerConfig, Signed, ToolApprovals, json, tool_digest,
};

/// The `output` for a case of this `kind` and `input`. An error means that the case does not follow the schema.
pub fn vector_output(kind: &str, input: &Value) -> Result<Value, Invalid> {
    let hex = |name| from_hex(&get::<String>(input, name)?);
    Ok(match kind {
        "canonical" => {
            let text = if input["hex"].is_null() { get::<String>(input, "text")?.into_bytes() } else { hex("hex")? };
            let value = json::parse(&text).map_err(|_| Reason::MalformedJson);
            outcome("canonical", value.map(|value| String::from_utf8_lossy(&json::canonical(&value)).into_owned()))
        }
        "exact" => match json::exact::read(get::<String>(input, "text")?.as_bytes()) {
            Ok(value) => json!({"text": String::from_utf8_lossy(&json::exact::write(&value)), "escaped": value}),
            Err(_) => json!({"refused": Reason::MalformedJson.code()}),
        },
        "ed25519-key" => json!({"valid": crypto::decode_key(&sized(hex("public_key")?)?).is_some()}),
        "hmac" => json!({"mac": to_hex(&MacKey::new(&hex("key")?).mac(&hex("message")?).0)}),
        "hkdf" => {
            let okm = crypto::hkdf(&hex("salt")?, &hex("ikm")?, &hex("info")?, get(input, "length")?);
            json!({"okm": to_hex(&okm.ok_or_else(|| Invalid::new("the length is beyond HKDF"))?)})
        }
        "x25519" => {
            let shared = ShareSecret::new(&sized(hex("secret")?)?.0).agree(&sized(hex("share")?)?);
            outcome("shared", shared.map(|shared| to_hex(shared.as_bytes())))
        }
        "ed25519" => {
            let (key, signature) = (sized(hex("public_key")?)?, sized(hex("signature")?)?);
            json!({"valid": crypto::verifies(&key, &hex("message")?, &signature)})
        }
        "credentials" => credentials(input)?,
        "client" => json!({"steps": client(input)?}),
        "server" => json!({"steps": server(input)?}),
        "host" => json!({"steps": host(input)?}),
        other => return Err(unknown(other)),
    })
}

fn credentials(input: &Value) -> Result<Value, Invalid> {
    let (profile, now): (Profile, u64) = (get(input, "profile")?, get(input, "now")?);
    let (roots, known): (Vec<Root>, Vec<Signed<RevocationList>>) = (get(input, "roots")?, get(input, "known")?);
    let credentials = get::<Credentials>(input, "credentials").map_err(|_| Reason::MalformedCredentials);
    Ok(match credentials.and_then(|credentials| credentials.validate(profile, &roots, &known, now)) {
        Ok(valid) => json!({"server_id": valid.certificate().server_id, "lapses_at": valid.lapses_at()}),
        Err(reason) => json!({"refused": reason.code()}),
    })
}

fn client(input: &Value) -> Result<Vec<Value>, Invalid> {
    let (target, endpoint): (String, String) = (get(input, "target")?, get(input, "endpoint")?);
    let mut config = ClientConfig::new(get(input, "profile")?, get(input, "roots")?, target, endpoint);
    config.mode = get::<String>(input, "mode")?.parse()?;
    config.window = get::<NonZeroU32>(input, "window")?;
    config.exact = true;
    config.server_id = get(input, "server_id")?;
    config.client_key = get::<Option<Bytes<32>>>(input, "secret_key")?.map(|seed| SecretKey::from_seed(&seed.0));
    let pins = MemoryPins::new(get(input, "pins")?);
    let mut client = Client::new(config.clone(), pins.clone());
    let mut lists: Vec<Signed<RevocationList>> = Vec::new();
    run_steps(input, |step, after| {
        match get::<String>(step, "op")?.as_str() {
            "hello" => return Ok(sent(client.hello(step["message"].clone(), moment(step)?))),
            "send" => {
                return Ok(sent(client.send(step["message"].clone(), after.map(|after| after.ticket), moment(step)?)));
            }
            "receive" => return Ok(received(client.receive(get::<String>(step, "text")?.as_bytes(), moment(step)?))),
            "pins" => return Ok((json!({"pins": pins.list()}), None)),
            "approve" => client.approve_unsigned(),
            "approve-tool" => {
                client.approve_tool(&get::<String>(&step["tool"], "name")?, tool_digest(&step["tool"]));
            }
            "learn" => {
                lists.push(get(step, "list")?);
                client.learn(get(step, "list")?);
            }
            "restart" => {
                client = Client::new(config.clone(), pins.clone());
                lists.iter().for_each(|list| client.learn(list.clone()));
            }
            other => return Err(unknown(other)),
        }
        Ok((json!({}), None))
    })
}

fn server(input: &Value) -> Result<Vec<Value>, Invalid> {
    let key = SecretKey::from_seed(&get::<Bytes<32>>(input, "secret_key")?.0);
    let mut config = ServerConfig::new(get(input, "profile")?, get(input, "credentials")?, key);
    config.allow_unsigned = get(input, "allow_unsigned")?;
    config.exact = true;
    config.clients = get(input, "clients")?;
    config.window = get(input, "window")?;
    let mut server = Server::new(config.clone())?;
    run_steps(input, |step, after| match get::<String>(step, "op")?.as_str() {
        "send" => {
            let after = after.ok_or_else(|| Invalid::new("a server's send needs `after`"))?;
            Ok(sent(server.answer(step["message"].clone(), &after.message, after.ticket, moment(step)?)))
        }
        "receive" => Ok(received(server.receive(get::<String>(step, "text")?.as_bytes(), moment(step)?))),
        "check-tool" => {
            let after = after.ok_or_else(|| Invalid::new("a server's check-tool needs `after`"))?;
            Ok((outcome("allowed", after.check_tool(step.get("tool")).map(|()| true)), None))
        }
        "renew" => server.set_credentials(get(step, "credentials")?).map(|()| (json!({}), None)),
        "restart" => {
            server = Server::new(config.clone())?;
            Ok((json!({}), None))
        }
        other => Err(unknown(other)),
    })
}

fn host(input: &Value) -> Result<Vec<Value>, Invalid> {
    let mut context = Context::new(get::<String>(input, "isolation")?.parse()?);
    let mut tools = ToolApprovals::default();
    let decided = |decision: Result<(), Reason>| Ok((outcome("allowed", decision.map(|()| true)), None));
    run_steps(input, |step, _| {
        let server = get::<String>(step, "server")?;
        match get::<String>(step, "op")?.as_str() {
            "send" => return decided(context.authorise(&server, &step["message"])),
            "check-tool" => return decided(tools.check(&server, &step["tool"])),
            "taint" => context.taint(&server),
            "consent" => context.consent(&server, &step["message"]),
            "approve-tool" => tools.approve(&server, &step["tool"]),
            other => return Err(unknown(other)),
        }
        Ok((json!({}), None))
    })
}

/// A step's output, and what it accepted.
type Done = (Value, Option<Accepted>);

fn run_steps(
    input: &Value,
    mut run: impl FnMut(&Value, Option<&Accepted>) -> Result<Done, Invalid>,
) -> Result<Vec<Value>, Invalid> {
    let mut done: Vec<Done> = Vec::new();
    for step in input["steps"].as_array().ok_or_else(|| Invalid::new("there are no steps"))? {
        let after = get::<Option<usize>>(step, "after")?.and_then(|index| done.get(index)?.1.as_ref());
        let result = run(step, after)?;
        done.push(result);
    }
    Ok(done.into_iter().map(|(output, _)| output).collect())
}

fn sent(result: Result<Value, Reason>) -> Done {
    (outcome("sent", result), None)
}

fn received(result: Result<Accepted, Box<Refusal>>) -> Done {
    match result {
        Ok(accepted) => {
            let warnings: Vec<_> = accepted.warnings.iter().map(|warning| warning.code()).collect();
            (json!({"accepted": accepted.message, "warnings": warnings}), Some(accepted))
        }
        Err(mut refusal) => {
            if let Some(Value::Object(error)) = refusal.answer.as_mut().and_then(|answer| answer.get_mut("error")) {
                error.remove("message");
            }
            (json!({"refused": refusal.reason.code(), "answer": refusal.answer}), None)
        }
    }
}

fn outcome(name: &str, result: Result<impl Into<Value>, Reason>) -> Value {
    result.map_or_else(|reason| json!({"refused": reason.code()}), |value| json!({name: value.into()}))
}

fn moment(step: &Value) -> Result<Moment, Invalid> {
    Ok(Moment::new(get(step, "now")?, get::<Bytes<32>>(step, "random")?.0))
}

fn get<T: DeserializeOwned>(object: &Value, name: &str) -> Result<T, Invalid> {
    T::deserialize(&object[name]).map_err(|cause| Invalid::new(format_args!("in {name}: {cause}")))
}

fn unknown(word: &str) -> Invalid {
    Invalid::new(format_args!("{word:?} is not a known kind or op"))
}

fn sized<const N: usize>(bytes: Vec<u8>) -> Result<Bytes<N>, Invalid> {
    bytes.try_into().map(Bytes).map_err(|_| Invalid::new(format_args!("expected {N} bytes")))
}

fn from_hex(text: &str) -> Result<Vec<u8>, Invalid> {
    let byte = |start| u8::from_str_radix(text.get(start..start + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect::<Option<_>>().ok_or_else(|| Invalid::new("expected hexadecimal"))
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
