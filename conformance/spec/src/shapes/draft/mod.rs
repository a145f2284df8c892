//! Checks messages against a schema that the user supplied, such as the next revision's draft.

mod index;

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Map, Value, json};

use super::{Kind, Mismatch, clip, describe, error_code, missing_params};
use crate::revision::Role;
use index::{Definitions, UNIONS};

/// The validator recurses, so it is not shown anything deeper. This is also the JSON parser's limit.
const MAX_DEPTH: usize = 128;

/// A compiled schema. It reports the first mismatch of a message.
#[derive(Clone)]
pub struct Draft(Arc<Compiled>);

impl std::fmt::Debug for Draft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Draft").field("methods", &self.0.methods.len()).finish()
    }
}

/// The key of one subschema. They are all compiled once, as the members of one object.
type Slot = String;

struct Compiled {
    validator: Validator,
    methods: Vec<DraftMethod>,
    error: Slot,
    coded_errors: Vec<(f64, Slot)>,
    /// What every result has in common, if results carry a `resultType`.
    typed_result: Option<Slot>,
}

struct DraftMethod {
    name: String,
    kind: Kind,
    sender: Role,
    params: Slot,
    needs_params: bool,
    result: Option<Slot>,
    input_required: Option<Slot>,
}

#[derive(Default)]
struct Slots(Map<String, Value>);

impl Slots {
    fn add(&mut self, schema: Value) -> Slot {
        let slot = self.0.len().to_string();
        self.0.insert(slot.clone(), schema);
        slot
    }
}

impl Draft {
    pub(super) fn new(schema: &Value) -> Result<Self, String> {
        if is_too_deep(schema) {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        let definitions = Definitions::of(schema)?;
        let mut slots = Slots::default();
        let methods = methods(&definitions, &mut slots)?;
        if !methods.iter().any(|method| method.kind == Kind::Request && method.sender == Role::Client) {
            return Err("it defines no `ClientRequest`, so it is not a schema of the protocol".to_owned());
        }
        let error = slots.add(definitions.error().ok_or("it defines neither `Error` nor `JSONRPCError`")?.clone());
        let coded_errors = definitions.coded_errors().map(|(code, error)| (code, slots.add(error.clone()))).collect();
        let base = definitions.all.get("Result").filter(|base| base["properties"].get("resultType").is_some());
        let typed_result = base.map(|base| slots.add(base.clone()));

        let mut root = json!({ definitions.keyword: definitions.all, "properties": slots.0 });
        if let Some(dialect) = schema.get("$schema") {
            root["$schema"] = dialect.clone();
        }
        let validator =
            jsonschema::options().offline().should_validate_formats(false).build(&root).map_err(|error| {
                let cause = clip(&error.to_string(), 300);
                format!("it is not a valid, self-contained JSON Schema (no `$ref` is fetched): {cause}")
            })?;
        Ok(Self(Arc::new(Compiled { validator, methods, error, coded_errors, typed_result })))
    }

    pub(super) fn params(&self, kind: Kind, sender: Role, name: &str, params: Option<&Value>) -> Option<Vec<Mismatch>> {
        let method = self.0.methods.iter().find(|it| it.name == name && it.kind == kind && it.sender == sender)?;
        Some(match params {
            Some(params) => self.check(&method.params, params),
            None if method.needs_params => vec![missing_params("")],
            None => Vec::new(),
        })
    }

    pub(super) fn result(&self, name: &str, result: &Value) -> Option<Vec<Mismatch>> {
        let method = self.0.methods.iter().find(|method| method.name == name)?;
        let own = method.result.as_ref()?;
        let base = self.0.typed_result.as_ref().filter(|_| method.kind == Kind::Request);
        // The schema's own union would let any result pass as one that asks for input, so `resultType` selects.
        let slot = match (base, result["resultType"].as_str(), &method.input_required) {
            (None, ..) | (_, None | Some("complete"), _) => own,
            (_, Some("input_required"), Some(input_required)) => input_required,
            (_, Some("input_required"), None) => {
                return Some(vec![mismatch("/resultType", "this method may not ask for input".to_owned())]);
            }
            (Some(base), ..) => base,
        };
        Some(self.check(slot, result))
    }

    pub(super) fn error(&self, error: &Value) -> Vec<Mismatch> {
        let coded = self.0.coded_errors.iter().find(|(code, _)| Some(*code) == error_code(error));
        self.check(coded.map_or(&self.0.error, |(_, slot)| slot), error)
    }

    fn check(&self, slot: &Slot, value: &Value) -> Vec<Mismatch> {
        if is_too_deep(value) {
            return vec![mismatch("", format!("nested more than {MAX_DEPTH} levels deep, the limit of this check"))];
        }
        let wrapped = Value::Object(Map::from_iter([(slot.clone(), value.clone())]));
        let Err(error) = self.0.validator.validate(&wrapped) else { return Vec::new() };
        let error = cause(&error);
        let path = error.instance_path().as_str().get(slot.len() + 1..).unwrap_or_default();
        vec![match error.kind() {
            ValidationErrorKind::Required { property: Value::String(key) } => {
                mismatch(&(path.to_owned() + &super::pointer_step(key)), "missing".to_owned())
            }
            _ => mismatch(path, error.masked_with(describe(error.instance())).to_string()),
        }]
    }
}

fn methods(definitions: &Definitions, slots: &mut Slots) -> Result<Vec<DraftMethod>, String> {
    let mut methods = Vec::new();
    for (union, kind, sender) in UNIONS {
        let envelope = match kind {
            Kind::Request => definitions.all.get("JSONRPCRequest"),
            Kind::Notification => definitions.all.get("JSONRPCNotification"),
            Kind::Input => None,
        };
        for (name, message, method) in definitions.methods(union)? {
            let mut params: Vec<_> = [Some(message), envelope]
                .into_iter()
                .flatten()
                .filter_map(|it| it["properties"].get("params"))
                .collect();
            let may_be_task = params.iter().any(|params| !definitions.member(params, "task").is_empty());
            let result_name = definitions.result_name(name);
            let result = match kind {
                Kind::Notification => None,
                _ => {
                    let own = definitions.reference(&result_name).ok_or("it defines no `Result`")?;
                    let task = definitions.reference("CreateTaskResult").filter(|_| may_be_task);
                    Some(slots.add(task.map_or_else(|| own.clone(), |task| json!({ "anyOf": [own, task] }))))
                }
            };
            let asks =
                definitions.reference("InputRequiredResult").filter(|_| definitions.may_need_input(&result_name));
            params.push(&Value::Bool(true));
            methods.push(DraftMethod {
                name: method.to_owned(),
                kind,
                sender,
                params: slots.add(json!({ "allOf": params })),
                needs_params: message["required"].as_array().is_some_and(|keys| keys.contains(&json!("params"))),
                result,
                input_required: asks.map(|schema| slots.add(schema)),
            });
        }
    }
    Ok(methods)
}

/// Within a union, the error of the alternative that the sender most likely meant: its constants match, and its
/// errors are the deepest and the fewest.
fn cause<'e, 'i>(mut error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    while let ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } = error.kind() {
        let depth = |error: &ValidationError| error.instance_path().as_str().matches('/').count();
        let here = depth(error);
        let is_ruled_out = |error: &ValidationError| match error.kind() {
            ValidationErrorKind::Constant { .. } => depth(error) <= here + 1,
            ValidationErrorKind::Type { .. } => depth(error) == here,
            _ => false,
        };
        let selected = context
            .iter()
            .filter(|errors| !errors.iter().any(is_ruled_out))
            .min_by_key(|errors| (std::cmp::Reverse(errors.iter().map(depth).min()), errors.len()));
        match selected.and_then(|errors| errors.first()) {
            Some(inner) => error = inner,
            None => break,
        }
    }
    error
}

fn mismatch(path: &str, problem: String) -> Mismatch {
    Mismatch { path: clip(path, 300), problem: clip(&problem, 300), within: "" }
}

fn is_too_deep(value: &Value) -> bool {
    let mut level = vec![value];
    for _ in 0..=MAX_DEPTH {
        level = level
            .into_iter()
            .flat_map(|value| {
                let items = value.as_array().into_iter().flatten();
                items.chain(value.as_object().into_iter().flat_map(Map::values))
            })
            .filter(|value| value.is_array() || value.is_object())
            .collect();
    }
    !level.is_empty()
}
