//! What a client may ask of a server: tools, resources, prompts and completion.

use super::base::{AS_TASK, CACHEABLE, COMPLETE, ICONS, META, NAMED, NOTIFICATION, PAGE, REQUEST, RESULT_META};
use super::client_features::RETRY;
use super::content::{CONTENT_BLOCK, RESOURCE, RESOURCE_CONTENTS, RESOURCE_TEMPLATE, ROLE, TOOL, TOOL_OUTPUT};
use super::*;

pub const TOOL_LIST: Shape =
    object!("ListToolsResult", [COMPLETE, required("tools", list(&TOOL)), RESULT_META], PAGE, CACHEABLE);
pub const CALL_TOOL: Shape = object!(
    "CallToolRequestParams",
    [required("name", STRING), optional("arguments", OBJECT),],
    AS_TASK,
    RETRY,
    REQUEST
);
pub const CALL_TOOL_RESULT: Shape = object!("CallToolResult", [COMPLETE, RESULT_META], TOOL_OUTPUT);

const URI: Member = required("uri", STRING);
pub const RESOURCE_LIST: Shape =
    object!("ListResourcesResult", [COMPLETE, required("resources", list(&RESOURCE)), RESULT_META], PAGE, CACHEABLE);
pub const TEMPLATE_LIST: Shape = object!(
    "ListResourceTemplatesResult",
    [COMPLETE, required("resourceTemplates", list(&RESOURCE_TEMPLATE)), RESULT_META,],
    PAGE,
    CACHEABLE
);
pub const READ: Shape = object!("ReadResourceRequestParams", [URI], RETRY, REQUEST);
pub const READ_RESULT: Shape =
    object!("ReadResourceResult", [COMPLETE, required("contents", list(&RESOURCE_CONTENTS)), RESULT_META], CACHEABLE);
pub const SUBSCRIPTION: Shape = object!("ResourceRequestParams", [URI], REQUEST);
pub const RESOURCE_UPDATED: Shape = object!("ResourceUpdatedNotificationParams", [URI], NOTIFICATION);

const ARGUMENTS: Member = optional("arguments", Shape::Map(&STRING));
const DESCRIPTION: Member = optional("description", STRING);
const PROMPT_ARGUMENT: Shape = object!("PromptArgument", [DESCRIPTION, optional("required", BOOLEAN)], NAMED);
const PROMPT: Shape =
    object!("Prompt", [DESCRIPTION, optional("arguments", list(&PROMPT_ARGUMENT))], NAMED, ICONS, META);
const PROMPT_MESSAGE: Shape = object!("PromptMessage", [required("role", ROLE), required("content", CONTENT_BLOCK)]);
pub const PROMPT_LIST: Shape =
    object!("ListPromptsResult", [COMPLETE, required("prompts", list(&PROMPT)), RESULT_META], PAGE, CACHEABLE);
pub const GET_PROMPT: Shape = object!("GetPromptRequestParams", [required("name", STRING), ARGUMENTS], RETRY, REQUEST);
pub const GET_PROMPT_RESULT: Shape =
    object!("GetPromptResult", [COMPLETE, DESCRIPTION, required("messages", list(&PROMPT_MESSAGE)), RESULT_META]);

const REFERENCE: Shape = Shape::Union(&[
    (ALWAYS, object!("PromptReference", [required("type", word(&["ref/prompt"]))], NAMED)),
    (ALWAYS, object!("ResourceTemplateReference", [required("type", word(&["ref/resource"])), URI])),
]);
pub const COMPLETION: Shape = object!(
    "CompleteRequestParams",
    [
        required("ref", REFERENCE),
        required("argument", object!([required("name", STRING), required("value", STRING)])),
        optional("context", object!([ARGUMENTS])).since(JUN_25),
    ],
    REQUEST
);
pub const COMPLETION_RESULT: Shape = object!(
    "CompleteResult",
    [
        COMPLETE,
        required(
            "completion",
            object!([
                required("values", Shape::List { item: &STRING, max: 100 }),
                optional("total", NUMBER),
                optional("hasMore", BOOLEAN),
            ])
        ),
        RESULT_META,
    ]
);
