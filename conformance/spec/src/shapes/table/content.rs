//! Content blocks, and the resources and tools that both sides describe.

use super::base::{ICONS, META, NAMED};
use super::*;

pub const ROLE: Shape = word(&["user", "assistant"]);

const ANNOTATED: &[Member] = &[optional(
    "annotations",
    object!(
        "Annotations",
        [
            optional("audience", list(&ROLE)),
            optional("priority", FRACTION),
            optional("lastModified", STRING).since(JUN_25),
        ]
    ),
)];

const DESCRIBED: &[Member] = &[optional("description", STRING), optional("mimeType", STRING)];
const LOCATED: &[Member] = &[required("uri", STRING), optional("size", NUMBER)];
pub const RESOURCE: Shape = object!("Resource", [], LOCATED, NAMED, DESCRIBED, ANNOTATED, ICONS, META);
pub const RESOURCE_TEMPLATE: Shape =
    object!("ResourceTemplate", [required("uriTemplate", STRING)], NAMED, DESCRIBED, ANNOTATED, ICONS, META);

const CONTENTS: &[Member] = &[required("uri", STRING), optional("mimeType", STRING)];
pub const RESOURCE_CONTENTS: Shape = Shape::Named(
    "ResourceContents",
    &Shape::Union(&[
        (ALWAYS, object!("TextResourceContents", [required("text", STRING)], CONTENTS, META)),
        (ALWAYS, object!("BlobResourceContents", [required("blob", STRING)], CONTENTS, META)),
    ]),
);

const MEDIA: &[Member] = &[required("data", STRING), required("mimeType", STRING)];
const TEXT: Shape =
    object!("TextContent", [required("type", word(&["text"])), required("text", STRING)], ANNOTATED, META);
const IMAGE: Shape = object!("ImageContent", [required("type", word(&["image"]))], MEDIA, ANNOTATED, META);
const AUDIO: Shape = object!("AudioContent", [required("type", word(&["audio"]))], MEDIA, ANNOTATED, META);
const LINK: Shape = object!(
    "ResourceLink",
    [required("type", word(&["resource_link"])),],
    LOCATED,
    NAMED,
    DESCRIBED,
    ANNOTATED,
    ICONS,
    META
);
const EMBEDDED: Shape = object!(
    "EmbeddedResource",
    [required("type", word(&["resource"])), required("resource", RESOURCE_CONTENTS),],
    ANNOTATED,
    META
);

pub const CONTENT_BLOCK: Shape = Shape::Named(
    "ContentBlock",
    &Shape::Union(&[
        (ALWAYS, TEXT),
        (ALWAYS, IMAGE),
        (since(MAR_25), AUDIO),
        (since(JUN_25), LINK),
        (ALWAYS, EMBEDDED),
    ]),
);

pub const TOOL_OUTPUT: &[Member] = &[
    required("content", list(&CONTENT_BLOCK)),
    optional("structuredContent", OBJECT).since(JUN_25).until(NOV_25),
    optional("structuredContent", ANY).since(JUL_26),
    optional("isError", BOOLEAN),
];

const TOOL_USE: Shape = object!(
    "ToolUseContent",
    [
        required("type", word(&["tool_use"])),
        required("id", STRING),
        required("name", STRING),
        required("input", OBJECT),
    ],
    META
);
const TOOL_RESULT: Shape = object!(
    "ToolResultContent",
    [required("type", word(&["tool_result"])), required("toolUseId", STRING),],
    TOOL_OUTPUT,
    META
);

pub const SAMPLING_BLOCK: Shape = Shape::Named(
    "SamplingMessageContentBlock",
    &Shape::Union(&[
        (ALWAYS, TEXT),
        (ALWAYS, IMAGE),
        (since(MAR_25), AUDIO),
        (since(NOV_25), TOOL_USE),
        (since(NOV_25), TOOL_RESULT),
    ]),
);

const OBJECT_TYPE: Member = required("type", word(&["object"]));
const TOOL_SCHEMA: &[Member] = &[
    optional("$schema", STRING).since(NOV_25),
    optional("properties", Shape::Map(&OBJECT)).until(NOV_25),
    optional("required", STRINGS).until(NOV_25),
];
const TOOL_ANNOTATIONS: Shape = object!(
    "ToolAnnotations",
    [
        optional("title", STRING),
        optional("readOnlyHint", BOOLEAN),
        optional("destructiveHint", BOOLEAN),
        optional("idempotentHint", BOOLEAN),
        optional("openWorldHint", BOOLEAN),
    ]
);
const TOOL_EXECUTION: Shape =
    object!("ToolExecution", [optional("taskSupport", word(&["forbidden", "optional", "required"]))]);

pub const TOOL: Shape = object!(
    "Tool",
    [
        optional("description", STRING),
        required("inputSchema", object!([OBJECT_TYPE], TOOL_SCHEMA)),
        optional("outputSchema", object!([OBJECT_TYPE.until(NOV_25)], TOOL_SCHEMA)).since(JUN_25),
        optional("annotations", TOOL_ANNOTATIONS).since(MAR_25),
        optional("execution", TOOL_EXECUTION).since(NOV_25).until(NOV_25),
    ],
    NAMED,
    ICONS,
    META
);
