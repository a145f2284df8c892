//! What a server may ask of a client: sampling, roots and elicitation, directly or inside a result.

use super::base::{AS_TASK, LEGACY_REQUEST, META, RESULT_META};
use super::content::{ROLE, SAMPLING_BLOCK, TOOL};
use super::*;

const TURN: &[Member] = &[
    required("role", ROLE),
    required("content", Shape::Union(&[(ALWAYS, SAMPLING_BLOCK), (since(NOV_25), list(&SAMPLING_BLOCK))])),
];
const SAMPLING_MESSAGE: Shape = object!("SamplingMessage", [optional("_meta", OBJECT).since(NOV_25)], TURN);
const MODEL_PREFERENCES: Shape = object!(
    "ModelPreferences",
    [
        optional("hints", list(&object!("ModelHint", [optional("name", STRING)]))),
        optional("costPriority", FRACTION),
        optional("speedPriority", FRACTION),
        optional("intelligencePriority", FRACTION),
    ]
);
const TOOL_CHOICE: Shape = object!("ToolChoice", [optional("mode", word(&["auto", "required", "none"]))]);

pub const SAMPLE: Shape = object!(
    "CreateMessageRequestParams",
    [
        required("messages", list(&SAMPLING_MESSAGE)),
        required("maxTokens", NUMBER),
        optional("modelPreferences", MODEL_PREFERENCES),
        optional("systemPrompt", STRING),
        optional("includeContext", word(&["none", "thisServer", "allServers"])),
        optional("temperature", NUMBER),
        optional("stopSequences", STRINGS),
        optional("metadata", OBJECT),
        optional("tools", list(&TOOL)).since(NOV_25),
        optional("toolChoice", TOOL_CHOICE).since(NOV_25),
    ],
    AS_TASK,
    LEGACY_REQUEST
);
pub const SAMPLE_RESULT: Shape = object!(
    "CreateMessageResult",
    [required("model", STRING), optional("stopReason", STRING), optional("_meta", OBJECT),],
    TURN
);

const ROOT: Shape = object!("Root", [required("uri", STRING), optional("name", STRING)], META);
pub const LIST_ROOTS: Shape = object!("RequestParams", [optional("_meta", OBJECT).since(JUL_26)], LEGACY_REQUEST);
pub const ROOT_LIST: Shape = object!("ListRootsResult", [required("roots", list(&ROOT)), RESULT_META.until(NOV_25)]);

const LABELLED: &[Member] = &[optional("title", STRING), optional("description", STRING)];
const STRING_TYPE: Member = required("type", word(&["string"]));
const STRING_DEFAULT: Member = optional("default", STRING).since(NOV_25);
const CHOICES: Member = required("enum", STRINGS);
const TITLED_CHOICES: Shape = list(&object!([required("const", STRING), required("title", STRING)]));
const MULTI_SELECT: &[Member] =
    &[optional("minItems", NUMBER), optional("maxItems", NUMBER), optional("default", STRINGS)];
const ARRAY_TYPE: Member = required("type", word(&["array"]));

const STRING_FIELD: Shape = object!(
    "StringSchema",
    [
        STRING_TYPE,
        optional("minLength", NUMBER),
        optional("maxLength", NUMBER),
        optional("format", word(&["email", "uri", "date", "date-time"])),
        STRING_DEFAULT,
    ],
    LABELLED
);
const NUMBER_FIELD: Shape = object!(
    "NumberSchema",
    [
        required("type", word(&["number", "integer"])),
        optional("minimum", NUMBER),
        optional("maximum", NUMBER),
        optional("default", NUMBER).since(NOV_25),
    ],
    LABELLED
);
const BOOLEAN_FIELD: Shape =
    object!("BooleanSchema", [required("type", word(&["boolean"])), optional("default", BOOLEAN)], LABELLED);
const ENUM_FIELD: Shape =
    object!("EnumSchema", [STRING_TYPE, CHOICES, optional("enumNames", STRINGS), STRING_DEFAULT], LABELLED);
const SELECT_FIELD: Shape = object!("UntitledSingleSelectEnumSchema", [STRING_TYPE, CHOICES, STRING_DEFAULT], LABELLED);
const TITLED_SELECT_FIELD: Shape =
    object!("TitledSingleSelectEnumSchema", [STRING_TYPE, required("oneOf", TITLED_CHOICES), STRING_DEFAULT], LABELLED);
const MULTI_SELECT_FIELD: Shape = object!(
    "MultiSelectEnumSchema",
    [
        ARRAY_TYPE,
        required(
            "items",
            Shape::Union(&[
                (ALWAYS, object!([STRING_TYPE, CHOICES])),
                (ALWAYS, object!([required("anyOf", TITLED_CHOICES)])),
            ])
        ),
    ],
    MULTI_SELECT,
    LABELLED
);
const FIELD: Shape = Shape::Named(
    "PrimitiveSchemaDefinition",
    &Shape::Union(&[
        (ALWAYS, STRING_FIELD),
        (ALWAYS, NUMBER_FIELD),
        (ALWAYS, BOOLEAN_FIELD),
        (ALWAYS, ENUM_FIELD),
        (since(NOV_25), SELECT_FIELD),
        (since(NOV_25), TITLED_SELECT_FIELD),
        (since(NOV_25), MULTI_SELECT_FIELD),
    ]),
);

const ELICIT_FORM: Shape = object!(
    "ElicitRequestFormParams",
    [
        optional("mode", word(&["form"])).since(NOV_25),
        required("message", STRING),
        required(
            "requestedSchema",
            object!([
                required("type", word(&["object"])),
                required("properties", Shape::Map(&FIELD)),
                optional("required", STRINGS),
                optional("$schema", STRING).since(NOV_25),
            ])
        ),
    ],
    AS_TASK,
    LEGACY_REQUEST
);
pub const ELICIT_URL: Shape = object!(
    "ElicitRequestURLParams",
    [
        required("mode", word(&["url"])),
        required("message", STRING),
        required("url", STRING),
        required("elicitationId", STRING).until(NOV_25),
    ],
    AS_TASK,
    LEGACY_REQUEST
);
pub const ELICIT: Shape =
    Shape::Named("ElicitRequestParams", &Shape::Union(&[(ALWAYS, ELICIT_FORM), (since(NOV_25), ELICIT_URL)]));

const ANSWER: Shape = Shape::Union(&[(ALWAYS, STRING), (ALWAYS, NUMBER), (ALWAYS, BOOLEAN), (since(NOV_25), STRINGS)]);
pub const ELICIT_RESULT: Shape = object!(
    "ElicitResult",
    [
        required("action", word(&["accept", "decline", "cancel"])),
        optional("content", Shape::Map(&ANSWER)),
        RESULT_META.until(NOV_25),
    ]
);
pub const ELICITATION_COMPLETE: Shape = object!("ElicitationCompleteNotification", [required("elicitationId", STRING)]);

const INPUT_REQUEST: Shape = Shape::Named(
    "InputRequest",
    &Shape::Union(&[
        (ALWAYS, object!([required("method", word(&["sampling/createMessage"])), required("params", SAMPLE)])),
        (ALWAYS, object!([required("method", word(&["roots/list"])), optional("params", LIST_ROOTS)])),
        (ALWAYS, object!([required("method", word(&["elicitation/create"])), required("params", ELICIT)])),
    ]),
);
const INPUT_RESPONSE: Shape = Shape::Named(
    "InputResponse",
    &Shape::Union(&[(ALWAYS, SAMPLE_RESULT), (ALWAYS, ROOT_LIST), (ALWAYS, ELICIT_RESULT)]),
);
const REQUEST_STATE: Member = optional("requestState", STRING).since(JUL_26);

pub const INPUT_REQUIRED: Shape = object!(
    "InputRequiredResult",
    [
        required("resultType", word(&["input_required"])),
        optional("inputRequests", Shape::Map(&INPUT_REQUEST)),
        REQUEST_STATE,
        RESULT_META,
    ]
);
pub const RETRY: &[Member] = &[optional("inputResponses", Shape::Map(&INPUT_RESPONSE)).since(JUL_26), REQUEST_STATE];
