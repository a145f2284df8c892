//! What every feature shares: metadata, capabilities, the life cycle, utilities and tasks.

use super::*;

pub const NAMED: &[Member] = &[required("name", STRING), optional("title", STRING).since(JUN_25)];
pub const META: &[Member] = &[optional("_meta", OBJECT).since(JUN_25)];
pub const ICONS: &[Member] = &[optional("icons", list(&ICON)).since(NOV_25)];

const ICON: Shape = object!(
    "Icon",
    [
        required("src", STRING),
        optional("mimeType", STRING),
        optional("sizes", STRINGS),
        optional("theme", word(&["light", "dark"])),
    ]
);

const IMPLEMENTATION: Shape = object!(
    "Implementation",
    [
        required("version", STRING),
        optional("description", STRING).since(NOV_25),
        optional("websiteUrl", STRING).since(NOV_25),
    ],
    NAMED,
    ICONS
);

const LIST_CHANGED: Member = optional("listChanged", BOOLEAN);
const OPEN_CAPABILITIES: &[Member] =
    &[optional("experimental", Shape::Map(&OBJECT)), optional("extensions", Shape::Map(&OBJECT)).since(JUL_26)];
const TASK_OPERATIONS: &[Member] = &[optional("list", OBJECT), optional("cancel", OBJECT)];

pub const CLIENT_CAPABILITIES: Shape = object!(
    "ClientCapabilities",
    [
        optional("roots", object!([LIST_CHANGED.until(NOV_25)])),
        optional(
            "sampling",
            object!([optional("context", OBJECT).since(NOV_25), optional("tools", OBJECT).since(NOV_25)])
        ),
        optional("elicitation", ELICITATION_MODES).since(JUN_25),
        optional("tasks", object!([optional("requests", CLIENT_TASKS)], TASK_OPERATIONS)).since(NOV_25).until(NOV_25),
    ],
    OPEN_CAPABILITIES
);
const ELICITATION_MODES: Shape =
    object!([optional("form", OBJECT).since(NOV_25), optional("url", OBJECT).since(NOV_25)]);
const CLIENT_TASKS: Shape = object!([
    optional("sampling", object!([optional("createMessage", OBJECT)])),
    optional("elicitation", object!([optional("create", OBJECT)])),
]);

const SERVER_CAPABILITIES: Shape = object!(
    "ServerCapabilities",
    [
        optional("logging", OBJECT),
        optional("completions", OBJECT).since(MAR_25),
        optional("prompts", object!([LIST_CHANGED])),
        optional("resources", object!([LIST_CHANGED, optional("subscribe", BOOLEAN)])),
        optional("tools", object!([LIST_CHANGED])),
        optional("tasks", object!([optional("requests", SERVER_TASKS)], TASK_OPERATIONS)).since(NOV_25).until(NOV_25),
    ],
    OPEN_CAPABILITIES
);
const SERVER_TASKS: Shape = object!([optional("tools", object!([optional("call", OBJECT)]))]);

const LOG_LEVEL: Shape = word(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);
const SERVER_INFO: Member = optional("io.modelcontextprotocol/serverInfo", IMPLEMENTATION).since(JUL_26);
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

const REQUEST_META: Shape = object!(
    "RequestMetaObject",
    [
        optional("progressToken", STRING_OR_NUMBER),
        required("io.modelcontextprotocol/protocolVersion", STRING).since(JUL_26),
        required("io.modelcontextprotocol/clientCapabilities", CLIENT_CAPABILITIES).since(JUL_26),
        optional("io.modelcontextprotocol/clientInfo", IMPLEMENTATION).since(JUL_26),
        optional("io.modelcontextprotocol/logLevel", LOG_LEVEL).since(JUL_26),
    ]
);
/// The base of a request that is a JSON-RPC message only in the revisions with a handshake.
pub const LEGACY_REQUEST: &[Member] = &[optional("_meta", REQUEST_META).until(NOV_25)];
pub const REQUEST: &[Member] = &[LEGACY_REQUEST[0], required("_meta", REQUEST_META).since(JUL_26)];
pub const NOTIFICATION: &[Member] =
    &[optional("_meta", object!([optional(SUBSCRIPTION_ID, STRING_OR_NUMBER).since(JUL_26)]))];
pub const RESULT_META: Member = optional("_meta", object!([SERVER_INFO]));
pub const COMPLETE: Member = required("resultType", word(&["complete"])).since(JUL_26);
pub const PAGE: &[Member] = &[optional("nextCursor", STRING)];
pub const CACHEABLE: &[Member] = &[
    required("ttlMs", Shape::Number { min: 0.0, max: f64::INFINITY }).since(JUL_26),
    required("cacheScope", word(&["public", "private"])).since(JUL_26),
];

pub const PLAIN_REQUEST: Shape = object!("RequestParams", [], REQUEST);
pub const PAGE_REQUEST: Shape = object!("PaginatedRequestParams", [optional("cursor", STRING)], REQUEST);
pub const PLAIN_NOTIFICATION: Shape = object!("NotificationParams", [], NOTIFICATION);
pub const EMPTY_RESULT: Shape = object!("Result", [RESULT_META]);
pub const EXTENSION_RESULT: Shape =
    object!("Result", [required("resultType", Shape::OtherWord(&["complete", "input_required"])), RESULT_META]);

pub const INITIALIZE: Shape = object!(
    "InitializeRequestParams",
    [
        required("protocolVersion", STRING),
        required("capabilities", CLIENT_CAPABILITIES),
        required("clientInfo", IMPLEMENTATION),
    ],
    REQUEST
);
pub const INITIALIZE_RESULT: Shape = object!(
    "InitializeResult",
    [
        required("protocolVersion", STRING),
        required("capabilities", SERVER_CAPABILITIES),
        required("serverInfo", IMPLEMENTATION),
        optional("instructions", STRING),
        RESULT_META,
    ]
);
pub const DISCOVER_RESULT: Shape = object!(
    "DiscoverResult",
    [
        COMPLETE,
        required("supportedVersions", STRINGS),
        required("capabilities", SERVER_CAPABILITIES),
        optional("instructions", STRING),
        RESULT_META,
    ],
    CACHEABLE
);

pub const CANCELLED: Shape = object!(
    "CancelledNotificationParams",
    [
        required("requestId", STRING_OR_NUMBER).until(JUN_25),
        optional("requestId", STRING_OR_NUMBER).since(NOV_25).until(NOV_25),
        required("requestId", STRING_OR_NUMBER).since(JUL_26),
        optional("reason", STRING),
    ],
    NOTIFICATION
);
pub const PROGRESS: Shape = object!(
    "ProgressNotificationParams",
    [
        required("progressToken", STRING_OR_NUMBER),
        required("progress", NUMBER),
        optional("total", NUMBER),
        optional("message", STRING).since(MAR_25),
    ],
    NOTIFICATION
);

pub const SET_LEVEL: Shape = object!("SetLevelRequestParams", [required("level", LOG_LEVEL)], REQUEST);
pub const LOG_MESSAGE: Shape = object!(
    "LoggingMessageNotificationParams",
    [required("level", LOG_LEVEL), optional("logger", STRING), required("data", ANY),],
    NOTIFICATION
);

const FILTER: Member = required(
    "notifications",
    object!(
        "SubscriptionFilter",
        [
            optional("toolsListChanged", BOOLEAN),
            optional("promptsListChanged", BOOLEAN),
            optional("resourcesListChanged", BOOLEAN),
            optional("resourceSubscriptions", STRINGS),
        ]
    ),
);
pub const LISTEN: Shape = object!("SubscriptionsListenRequestParams", [FILTER], REQUEST);
pub const ACKNOWLEDGED: Shape = object!("SubscriptionsAcknowledgedNotificationParams", [FILTER], NOTIFICATION);
pub const LISTEN_RESULT: Shape = object!(
    "SubscriptionsListenResult",
    [COMPLETE, required("_meta", object!([required(SUBSCRIPTION_ID, STRING_OR_NUMBER), SERVER_INFO])),]
);

pub const AS_TASK: &[Member] =
    &[optional("task", object!("TaskMetadata", [optional("ttl", NUMBER)])).since(NOV_25).until(NOV_25)];
const TASK_STATE: &[Member] = &[
    required("taskId", STRING),
    required("status", word(&["working", "input_required", "completed", "failed", "cancelled"])),
    optional("statusMessage", STRING),
    required("createdAt", STRING),
    required("lastUpdatedAt", STRING),
    required("ttl", Shape::Union(&[(ALWAYS, NUMBER), (ALWAYS, Shape::Null)])),
    optional("pollInterval", NUMBER),
];
const TASK: Shape = object!("Task", [], TASK_STATE);
pub const TASK_ID: Shape = object!("TaskRequestParams", [required("taskId", STRING)]);
pub const TASK_CREATED: Shape = object!("CreateTaskResult", [required("task", TASK), RESULT_META]);
pub const TASK_RESULT: Shape = object!("Task", [RESULT_META], TASK_STATE);
pub const TASK_STATUS: Shape = object!("Task", [], TASK_STATE, NOTIFICATION);
pub const TASK_LIST: Shape = object!("ListTasksResult", [required("tasks", list(&TASK)), RESULT_META], PAGE);
