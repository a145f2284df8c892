//! What of a card is signed: section 8.4.1, which goes by the presence of fields in `a2a.proto`.

use serde_json::{Value, json};

use self::Shape::{Flag, List, Map, Message, Present, Text};

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Flag,
    /// Kept as it is whenever it is given: an `optional` field, or free JSON.
    Present,
    Message(Fields),
    List(&'static Shape),
    Map(&'static Shape),
}

/// A name ends in `!` if the field is REQUIRED.
type Fields = &'static [(&'static str, Shape)];

const TEXTS: Shape = List(&Text);
const REQUIREMENTS: Shape = List(&Message(&[("schemes", Map(&Message(&[("list", TEXTS)])))]));

const CARD: Fields = &[
    ("name!", Text),
    ("description!", Text),
    (
        "supportedInterfaces!",
        List(&Message(&[("url!", Text), ("protocolBinding!", Text), ("tenant", Text), ("protocolVersion!", Text)])),
    ),
    ("provider", Message(&[("url!", Text), ("organization!", Text)])),
    ("version!", Text),
    ("documentationUrl", Present),
    ("capabilities!", Message(CAPABILITIES)),
    ("securitySchemes", Map(&Message(SCHEME))),
    ("securityRequirements", REQUIREMENTS),
    ("defaultInputModes!", TEXTS),
    ("defaultOutputModes!", TEXTS),
    ("skills!", List(&Message(SKILL))),
    ("iconUrl", Present),
];

const CAPABILITIES: Fields = &[
    ("streaming", Present),
    ("pushNotifications", Present),
    ("extensions", List(&Message(&[("uri", Text), ("description", Text), ("required", Flag), ("params", Present)]))),
    ("extendedAgentCard", Present),
];

const SKILL: Fields = &[
    ("id!", Text),
    ("name!", Text),
    ("description!", Text),
    ("tags!", TEXTS),
    ("examples", TEXTS),
    ("inputModes", TEXTS),
    ("outputModes", TEXTS),
    ("securityRequirements", REQUIREMENTS),
];

const SCHEME: Fields = &[
    ("apiKeySecurityScheme", Message(&[("description", Text), ("location!", Text), ("name!", Text)])),
    ("httpAuthSecurityScheme", Message(&[("description", Text), ("scheme!", Text), ("bearerFormat", Text)])),
    (
        "oauth2SecurityScheme",
        Message(&[("description", Text), ("flows!", Message(FLOWS)), ("oauth2MetadataUrl", Text)]),
    ),
    ("openIdConnectSecurityScheme", Message(&[("description", Text), ("openIdConnectUrl!", Text)])),
    ("mtlsSecurityScheme", Message(&[("description", Text)])),
];

const TOKEN: (&str, Shape) = ("tokenUrl!", Text);
const REFRESH: (&str, Shape) = ("refreshUrl", Text);
const SCOPES: (&str, Shape) = ("scopes!", Map(&Text));
const FLOWS: Fields = &[
    ("authorizationCode", Message(&[("authorizationUrl!", Text), TOKEN, REFRESH, SCOPES, ("pkceRequired", Flag)])),
    ("clientCredentials", Message(&[TOKEN, REFRESH, SCOPES])),
    ("implicit", Message(&[("authorizationUrl", Text), REFRESH, ("scopes", Map(&Text))])),
    ("password", Message(&[("tokenUrl", Text), REFRESH, ("scopes", Map(&Text))])),
    ("deviceCode", Message(&[("deviceAuthorizationUrl!", Text), TOKEN, REFRESH, SCOPES])),
];

/// The card without its signatures.
pub(super) fn unsigned(card: &Value) -> Value {
    let mut card = card.clone();
    card.as_object_mut().map(|members| members.remove("signatures"));
    card
}

/// The card without default values, and the same with the empty REQUIRED fields that a ProtoJSON writer leaves out.
/// Both mean the same. A field that A2A does not define stays, so that none can be added to a signed card.
pub(super) fn forms(card: &Value) -> [Value; 2] {
    [false, true].map(|restore| {
        let mut card = unsigned(card);
        reduce(&mut card, Message(CARD), restore);
        card
    })
}

fn reduce(value: &mut Value, shape: Shape, restore: bool) {
    match (value, shape) {
        (Value::Array(items), List(inner)) => items.iter_mut().for_each(|item| reduce(item, *inner, restore)),
        (Value::Object(entries), Map(inner)) => entries.values_mut().for_each(|entry| reduce(entry, *inner, restore)),
        (Value::Object(members), Message(fields)) => {
            for &(marked, shape) in fields {
                let (name, required) = (marked.trim_end_matches('!'), marked.ends_with('!'));
                let default = match shape {
                    Text => Some(json!("")),
                    Flag => Some(json!(false)),
                    List(_) => Some(json!([])),
                    Map(_) => Some(json!({})),
                    Present | Message(_) => None,
                };
                let given = members
                    .remove(name)
                    .filter(|given| !given.is_null() && (required || Some(given) != default.as_ref()));
                if let Some(mut kept) = given.or(default.filter(|_| required && restore)) {
                    reduce(&mut kept, shape, restore);
                    members.insert(name.to_owned(), kept);
                }
            }
        }
        _ => {}
    }
}
