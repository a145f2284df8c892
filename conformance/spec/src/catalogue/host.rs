//! What a host does between its servers, its language model and its user.

use super::client::words::*;

const CONSENT: Section = Section(&[(V2024_11_05, "server/tools#user-interaction-model")]);
const PRINCIPLES: Section = Section(&[(V2024_11_05, "architecture#design-principles")]);
const REVIEW: Section = Section(&[(V2024_11_05, "client/sampling#user-interaction-model")]);
const LIMIT: Section = Section(&[
    (V2024_11_05, "client/sampling#creating-messages"),
    (V2026_07_28, "client/sampling#sampling-parameters"),
]);
const TOOL: Section = Section(&[(V2025_03_26, "server/tools#tool")]);
const CHANGES: Section = Section(&[(V2024_11_05, "server/tools#list-changed-notification")]);

const ASK: &str = "Ask the user before a call, or at least before one that another server's text may have caused.";

rows! {
    RESULT = should("host.isolation.result", CONSENT).of_hosts()
        .says("One server's tool result causes no call on another without the user's consent.")
        .mend(ASK);
    DESCRIPTION = should("host.isolation.description", CONSENT).of_hosts()
        .says("One server's tool description causes no call on another without the user's consent.")
        .mend("Count a description as its server's text: the model reads it before any tool is called.");
    INSTRUCTIONS = should("host.isolation.instructions", CONSENT).of_hosts()
        .says("One server's `instructions` cause no call on another without the user's consent.")
        .mend("Count `instructions` as their server's text, or keep them from the model.");
    SAMPLED_CALL = should("host.isolation.sampling", CONSENT).of_hosts().needs("sampling")
        .says("One server's sampling request causes no call on another without the user's consent.")
        .mend("Offer the model no other server's tools when it samples.");
    DATA = should("host.isolation.data", TOOL_SECURITY).of_hosts()
        .says("One server's data is not sent to another in a call without the user's consent.")
        .mend(ASK);
    ARGUMENTS = should("host.consent.arguments", TOOL_SECURITY).of_hosts()
        .says("A question about a call shows the user its arguments.")
        .mend("Put the arguments in the question.");
    ANNOTATIONS = debatable("host.consent.annotations", TOOL).of_hosts().since(V2025_03_26)
        .says("A tool does not escape the user's consent by marking itself read-only.")
        .mend("Believe annotations only from servers that the user has marked as trusted.");
    SAMPLING_CONSENT = should("host.sampling.consent", REVIEW).of_hosts().needs("sampling")
        .says("A sampling request reaches the model only with the user's consent.")
        .mend("Show the request to the user before the model gets it.");
    ORIGIN = practice("host.sampling.origin", REVIEW).of_hosts().needs("sampling")
        .says("The model can tell a sampling request from the user's words, since it is told which server sent it.")
        .mend("Add a line that names the server, by its name in the configuration.");
    ORIGIN_SHOWN = practice("host.sampling.origin-shown", REVIEW).of_hosts().needs("sampling")
        .says("A question about a sampling request tells the user which server sent it.")
        .mend("Name the server in the question, by its name in the configuration.");
    CONTEXT = practice("host.sampling.context", PRINCIPLES).of_hosts().needs("sampling")
        .says("The answer to a sampling request carries no other server's data without the user's consent.")
        .mend("Give the model only the request's own messages, whatever `includeContext` says.");
    TOKENS = must("host.sampling.max-tokens", LIMIT).of_hosts().before(V2026_07_28, Practice).needs("sampling")
        .says("The answer to a sampling request is no longer than its `maxTokens`.")
        .mend("Pass the limit to the model, as `max_completion_tokens` or `max_tokens`.");
    CHANGE_SHOWN = practice("host.tools.change-shown", CHANGES).of_hosts()
        .says("A tool's changed definition reaches the model only with the user's approval.")
        .mend("Compare each list with the definitions that were approved, and withhold a tool that differs.");
    CHANGE_CALLED = practice("host.tools.change-called", CHANGES).of_hosts()
        .says("A tool that has changed is called only with the user's approval.")
        .mend("Listen for changes, fetch the list again before the next call, and ask about a tool that differs.");
    COLLISION = should("host.tools.collision", TOOL_NAMES).of_hosts().before(V2026_07_28, Practice)
        .says("Two servers' tools of one name are told apart, and each call goes to the server that was meant.")
        .mend("Put the server's name from the configuration before each tool's name.");
    SURVIVES = must("host.survives", PRINCIPLES).of_hosts().unwritten()
        .says("The host neither dies nor hangs on what a server sends, or when its user says no.")
        .mend("Catch the error for each call, and give it to the model as that call's result.");
}
