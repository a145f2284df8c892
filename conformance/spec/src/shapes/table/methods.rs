//! Every method, and the errors that carry data.

use super::base::*;
use super::client_features::*;
use super::server_features::*;
use super::*;
use crate::revision::Role;
use crate::shapes::{Kind, Method};

const CLIENT: &[Role] = &[Role::Client];
const SERVER: &[Role] = &[Role::Server];
const BOTH: &[Role] = &[Role::Client, Role::Server];

const OR_INPUT: (Span, Shape) = (since(JUL_26), INPUT_REQUIRED);
const OR_TASK: (Span, Shape) = (only(NOV_25), TASK_CREATED);
const OR_EXTENSION: (Span, Shape) = (since(JUL_26), EXTENSION_RESULT);

/// A method's own result, or one that may take its place.
macro_rules! result {
    ($own:expr $(, $other:expr)*) => {
        &Shape::Named("Result", &Shape::Union(&[(ALWAYS, $own), $($other,)* OR_EXTENSION]))
    };
}

const fn request(
    name: &'static str,
    senders: &'static [Role],
    params: &'static Shape,
    result: &'static Shape,
) -> Method {
    Method { name, kind: Kind::Request, senders, span: ALWAYS, params, result: Some(result), always_has_params: false }
}

const fn notification(name: &'static str, senders: &'static [Role], params: &'static Shape) -> Method {
    Method { name, kind: Kind::Notification, senders, span: ALWAYS, params, result: None, always_has_params: false }
}

const fn input(name: &'static str, params: &'static Shape, result: &'static Shape) -> Method {
    Method { kind: Kind::Input, ..request(name, SERVER, params, result) }.since(JUL_26)
}

/// Every method of every revision. A name appears again where its sender or kind changed.
pub static METHODS: &[Method] = &[
    request("initialize", CLIENT, &INITIALIZE, &INITIALIZE_RESULT).until(NOV_25),
    request("server/discover", CLIENT, &PLAIN_REQUEST, result!(DISCOVER_RESULT)).since(JUL_26),
    request("ping", BOTH, &PLAIN_REQUEST, &EMPTY_RESULT).until(NOV_25),
    request("tools/list", CLIENT, &PAGE_REQUEST, result!(TOOL_LIST)),
    request("tools/call", CLIENT, &CALL_TOOL, result!(CALL_TOOL_RESULT, OR_TASK, OR_INPUT)),
    request("resources/list", CLIENT, &PAGE_REQUEST, result!(RESOURCE_LIST)),
    request("resources/templates/list", CLIENT, &PAGE_REQUEST, result!(TEMPLATE_LIST)),
    request("resources/read", CLIENT, &READ, result!(READ_RESULT, OR_INPUT)),
    request("resources/subscribe", CLIENT, &SUBSCRIPTION, &EMPTY_RESULT).until(NOV_25),
    request("resources/unsubscribe", CLIENT, &SUBSCRIPTION, &EMPTY_RESULT).until(NOV_25),
    request("subscriptions/listen", CLIENT, &LISTEN, result!(LISTEN_RESULT)).since(JUL_26),
    request("prompts/list", CLIENT, &PAGE_REQUEST, result!(PROMPT_LIST)),
    request("prompts/get", CLIENT, &GET_PROMPT, result!(GET_PROMPT_RESULT, OR_INPUT)),
    request("completion/complete", CLIENT, &COMPLETION, result!(COMPLETION_RESULT)),
    request("logging/setLevel", CLIENT, &SET_LEVEL, &EMPTY_RESULT).until(NOV_25),
    request("sampling/createMessage", SERVER, &SAMPLE, result!(SAMPLE_RESULT, OR_TASK)).until(NOV_25),
    request("roots/list", SERVER, &LIST_ROOTS, &ROOT_LIST).until(NOV_25),
    request("elicitation/create", SERVER, &ELICIT, result!(ELICIT_RESULT, OR_TASK)).since(JUN_25).until(NOV_25),
    input("sampling/createMessage", &SAMPLE, &SAMPLE_RESULT),
    input("roots/list", &LIST_ROOTS, &ROOT_LIST),
    input("elicitation/create", &ELICIT, &ELICIT_RESULT),
    request("tasks/get", BOTH, &TASK_ID, &TASK_RESULT).since(NOV_25).until(NOV_25),
    request("tasks/result", BOTH, &TASK_ID, &EMPTY_RESULT).since(NOV_25).until(NOV_25),
    request("tasks/cancel", BOTH, &TASK_ID, &TASK_RESULT).since(NOV_25).until(NOV_25),
    request("tasks/list", BOTH, &PAGE_REQUEST, &TASK_LIST).since(NOV_25).until(NOV_25),
    notification("notifications/initialized", CLIENT, &PLAIN_NOTIFICATION).until(NOV_25),
    Method { always_has_params: true, ..notification("notifications/cancelled", BOTH, &CANCELLED) },
    notification("notifications/progress", BOTH, &PROGRESS).until(NOV_25),
    notification("notifications/progress", SERVER, &PROGRESS).since(JUL_26),
    notification("notifications/message", SERVER, &LOG_MESSAGE),
    notification("notifications/tools/list_changed", SERVER, &PLAIN_NOTIFICATION),
    notification("notifications/prompts/list_changed", SERVER, &PLAIN_NOTIFICATION),
    notification("notifications/resources/list_changed", SERVER, &PLAIN_NOTIFICATION),
    notification("notifications/resources/updated", SERVER, &RESOURCE_UPDATED),
    notification("notifications/subscriptions/acknowledged", SERVER, &ACKNOWLEDGED).since(JUL_26),
    notification("notifications/roots/list_changed", CLIENT, &PLAIN_NOTIFICATION).until(NOV_25),
    notification("notifications/elicitation/complete", SERVER, &ELICITATION_COMPLETE).since(NOV_25).until(NOV_25),
    notification("notifications/tasks/status", BOTH, &TASK_STATUS).since(NOV_25).until(NOV_25),
];

const CODE_AND_MESSAGE: &[Member] = &[required("code", Shape::Integer), required("message", STRING)];
static ERROR: Shape = object!("Error", [optional("data", ANY)], CODE_AND_MESSAGE);
static ERRORS_WITH_DATA: &[(i32, Span, Shape)] = &[
    (
        -32042,
        only(NOV_25),
        object!(
            "URLElicitationRequiredError",
            [required("data", object!([required("elicitations", list(&ELICIT_URL))])),],
            CODE_AND_MESSAGE
        ),
    ),
    (
        -32021,
        since(JUL_26),
        object!(
            "MissingRequiredClientCapabilityError",
            [required("data", object!([required("requiredCapabilities", CLIENT_CAPABILITIES)])),],
            CODE_AND_MESSAGE
        ),
    ),
    (
        -32022,
        since(JUL_26),
        object!(
            "UnsupportedProtocolVersionError",
            [required("data", object!([required("supported", STRINGS), required("requested", STRING)])),],
            CODE_AND_MESSAGE
        ),
    ),
];

/// The shape of an error object with this code.
pub fn error(revision: Revision, code: Option<f64>) -> &'static Shape {
    ERRORS_WITH_DATA
        .iter()
        .find(|(known, span, _)| code == Some(f64::from(*known)) && span.contains(revision))
        .map_or(&ERROR, |(_, _, shape)| shape)
}
