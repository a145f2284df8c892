//! Holds the table to the official schemas and examples, which are read from `MCPASSAY_SHARED_DATA`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mcpassay_spec::shapes::{Kind, Method, Mismatch, Shapes};
use mcpassay_spec::{Revision, Role};
use serde_json::{Value, json};

use super::cases::{as_schema, cases, merge, mutations, resolve};
use super::differences;

fn data() -> PathBuf {
    Path::new(&std::env::var_os("MCPASSAY_SHARED_DATA").expect("MCPASSAY_SHARED_DATA is not set")).join("mcp-schema")
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The part of a message that one call checks.
#[derive(Clone, Copy, Debug)]
enum Part<'a> {
    Params(Kind, Role, &'a str),
    Result(&'a str),
    Error,
}

impl Part<'_> {
    fn check(self, shapes: &Shapes, revision: Revision, value: Option<&Value>) -> Option<Vec<Mismatch>> {
        match self {
            Self::Params(Kind::Request, sender, method) => shapes.request(revision, sender, method, value),
            Self::Params(_, sender, method) => shapes.notification(revision, sender, method, value),
            Self::Result(method) => shapes.result(revision, method, value?),
            Self::Error => Some(shapes.error(revision, value?)),
        }
    }
}

struct Official {
    revision: Revision,
    root: Value,
    definitions: Value,
    oracle: Shapes,
}

impl Official {
    fn load(folder: &Path, revision: Revision) -> Self {
        let mut root = read(&folder.join(format!("{revision}.json")));
        let keyword = if root.get("$defs").is_some() { "$defs" } else { "definitions" };
        differences::apply(revision, &mut root[keyword]);
        let oracle = Shapes::draft(root.clone()).unwrap();
        Self { revision, definitions: root[keyword].clone(), root, oracle }
    }

    /// The definitions that have a constant `method`, as (name, method, definition).
    fn messages(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        self.definitions.as_object().unwrap().iter().filter_map(|(name, definition)| {
            Some((name.as_str(), definition["properties"]["method"]["const"].as_str()?, definition))
        })
    }

    /// Whether the value conforms, once the table and the schema are seen to agree on that.
    fn agreed(&self, part: Part, value: Option<&Value>) -> Option<bool> {
        let ours = part.check(&Shapes::Table, self.revision, value);
        let theirs = part.check(&self.oracle, self.revision, value);
        let verdict = ours.as_ref().map(Vec::is_empty);
        assert_eq!(
            verdict,
            theirs.as_ref().map(Vec::is_empty),
            "{} {part:?} {}\n table: {ours:?}\nschema: {theirs:?}",
            self.revision,
            json!(value),
        );
        verdict
    }

    /// Compares the cases of all the schemas, and counts those that are accepted and refused.
    fn compare(&self, part: Part, schemas: &[Value], counts: &mut [usize; 2]) {
        let all = schemas.iter().flat_map(|schema| cases(&self.root, schema));
        let distinct: BTreeMap<_, _> = all.map(|case| ((case.value.to_string(), case.mutated), case.value)).collect();
        for ((text, mutated), value) in distinct {
            let conforms = self.agreed(part, Some(&value)).unwrap();
            assert!(conforms || mutated, "{} {part:?}: both refuse the valid {text}", self.revision);
            counts[usize::from(conforms)] += 1;
        }
    }

    /// The official schema of a result, with the `resultType` that the prose gives it.
    fn result(&self, name: &str) -> Value {
        let schema = self.definitions.get(name).unwrap_or(&self.definitions["Result"]);
        if schema["properties"].get("resultType").is_none() {
            return schema.clone();
        }
        let word = if name == "InputRequiredResult" { "input_required" } else { "complete" };
        merge([schema, &json!({"properties": {"resultType": {"const": word}}})])
    }
}

fn agrees_on_generated_messages(revision: Revision) {
    let folder = data();
    let official = Official::load(&folder, revision);
    let mut counts = [0, 0];
    for (name, method, definition) in official.messages() {
        let ours = Method::all(revision).find(|ours| ours.name == method).unwrap_or_else(|| panic!("no {method}"));
        if ours.kind != Kind::Input {
            let part = Part::Params(ours.kind, ours.senders[0], method);
            let schemas = [definition["properties"]["params"].clone(), as_schema(revision, ours.params)];
            official.compare(part, &schemas, &mut counts);
        }
        if let Some(result) = ours.result {
            let mut schemas = vec![official.result(&name.replace("Request", "Result")), as_schema(revision, result)];
            if method == "tools/call" {
                let others = ["CreateTaskResult", "InputRequiredResult"].into_iter();
                schemas
                    .extend(others.filter(|it| official.definitions.get(it).is_some()).map(|it| official.result(it)));
            }
            official.compare(Part::Result(method), &schemas, &mut counts);
        }
    }
    let errors = official.definitions.as_object().unwrap().iter().filter(|(name, _)| name.ends_with("Error"));
    let errors = errors.map(|(_, it)| resolve(&official.root, it["properties"].get("error").unwrap_or(it)).clone());
    official.compare(Part::Error, &Vec::from_iter(errors), &mut counts);

    let [refused, accepted] = counts;
    println!("{revision}: {accepted} accepted, {refused} refused");
    assert!(accepted > 500 && refused > 1000, "the generator has stopped reaching most of the schema");
}

#[test]
#[ignore = "needs the official schemas in MCPASSAY_SHARED_DATA"]
fn agrees_with_each_published_schema() {
    std::thread::scope(|scope| {
        Revision::ALL.map(|revision| drop(scope.spawn(move || agrees_on_generated_messages(revision))))
    });
}

#[test]
#[ignore = "needs the official schemas in MCPASSAY_SHARED_DATA"]
fn agrees_on_who_may_send_what_and_on_what_other_revisions_define() {
    let folder = data();
    let all = Revision::ALL.map(|revision| Official::load(&folder, revision));
    let methods: BTreeSet<_> = all.iter().flat_map(Official::messages).map(|(_, method, _)| method).collect();
    assert_eq!(methods, mcpassay_spec::shapes::METHODS.iter().map(|method| method.name).collect());
    for official in &all {
        for method in &methods {
            for sender in [Role::Client, Role::Server] {
                official.agreed(Part::Params(Kind::Request, sender, method), None);
                official.agreed(Part::Params(Kind::Notification, sender, method), None);
            }
            official.agreed(Part::Result(method), Some(&json!({"resultType": "input_required"})));
        }
        for code in [-32020, -32021, -32022, -32042] {
            official.agreed(Part::Error, Some(&json!({"code": code, "message": "no data"})));
        }
    }
}

/// Where an example of this type stands in a message: the part, and the value with the example in its place.
fn place<'a>(official: &'a Official, name: &str, it: Value) -> (Part<'a>, Value) {
    let with_meta = |mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        params
    };
    let result = |method, mut result: Value| {
        result["resultType"] = json!("complete");
        result["ttlMs"] = json!(0);
        result["cacheScope"] = json!("public");
        (Part::Result(method), result)
    };
    let asking =
        |requests| (Part::Result("tools/call"), json!({"resultType": "input_required", "inputRequests": requests}));
    let input = |method, params| asking(json!({"key": {"method": method, "params": params}}));
    let sampling = |key: &str, value| {
        let mut params = json!({"messages": [], "maxTokens": 1});
        params[key] = value;
        input("sampling/createMessage", params)
    };
    let request = |method| Part::Params(Kind::Request, Role::Client, method);
    match name {
        "TextContent" | "ImageContent" | "AudioContent" | "ResourceLink" | "EmbeddedResource" => {
            result("tools/call", json!({"content": [it]}))
        }
        "TextResourceContents" | "BlobResourceContents" => result("resources/read", json!({"contents": [it]})),
        "Tool" => result("tools/list", json!({"tools": [it]})),
        "Resource" => result("resources/list", json!({"resources": [it]})),
        "ServerCapabilities" => result("server/discover", json!({"supportedVersions": [], "capabilities": it})),
        "ClientCapabilities" => {
            (Part::Error, json!({"code": -32021, "message": "", "data": {"requiredCapabilities": it}}))
        }
        "Root" => (Part::Result("roots/list"), json!({"roots": [it]})),
        "ModelPreferences" => sampling("modelPreferences", it),
        "SamplingMessage" => sampling("messages", json!([it])),
        "ToolUseContent" | "ToolResultContent" => sampling("messages", json!([{"role": "user", "content": it}])),
        "InputRequests" => asking(it),
        "InputRequiredResult" => (Part::Result("tools/call"), it),
        "InputResponses" => (request("tools/call"), with_meta(json!({"name": "tool", "inputResponses": it}))),
        "PaginatedRequestParams" => (request("tools/list"), it),
        "ElicitRequestFormParams" | "ElicitRequestURLParams" => input("elicitation/create", it),
        _ if name.ends_with("Schema") => input(
            "elicitation/create",
            json!({"message": "", "requestedSchema": {"type": "object", "properties": {"field": it}}}),
        ),
        _ if name.ends_with("Error") => (Part::Error, it.get("error").unwrap_or(&it).clone()),
        _ => {
            let message = name.trim_end_matches("Params").trim_end_matches("Response").replace("Result", "Request");
            let (_, method, _) = official.messages().find(|it| it.0 == message).unwrap_or_else(|| panic!("{name}"));
            if name.contains("Result") {
                return (Part::Result(method), it.get("result").unwrap_or(&it).clone());
            }
            let params = if name.ends_with("Params") { it } else { it.get("params").cloned().unwrap_or(json!({})) };
            match Method::all(official.revision).find(|ours| ours.name == method).unwrap() {
                Method { kind: Kind::Input, .. } => input(method, params),
                ours => (Part::Params(ours.kind, ours.senders[0], method), params),
            }
        }
    }
}

#[test]
#[ignore = "needs the official schemas in MCPASSAY_SHARED_DATA"]
fn agrees_on_the_official_examples_and_their_mutations() {
    let folder = data();
    let official = Official::load(&folder, Revision::V2026_07_28);
    let entries = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut examples = 0;
    for kind in entries(&folder.join("examples-2026-07-28")) {
        for file in entries(&kind) {
            let (part, value) = place(&official, kind.file_name().unwrap().to_str().unwrap(), read(&file));
            let found = part.check(&Shapes::Table, official.revision, Some(&value));
            let paths: Vec<_> = found.unwrap().into_iter().map(|mismatch| mismatch.path).collect();
            let erratum = differences::FAULTY_EXAMPLES.iter().find(|(name, _)| file.ends_with(name));
            assert_eq!(paths, erratum.map_or(&[][..], |(_, paths)| paths), "{}", file.display());
            assert_eq!(official.agreed(part, Some(&value)), Some(erratum.is_none()));
            for mutation in mutations(&value) {
                official.agreed(part, Some(&mutation));
            }
            examples += 1;
        }
    }
    println!("{examples} examples");
    assert!(examples > 100);
}
