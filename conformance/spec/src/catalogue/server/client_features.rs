//! What a server asks of a client: sampling, elicitation and roots.

use super::words::*;

rows! {
    SAMPLING_DECLARED = must("sampling.only-if-declared", OPERATION).before(V2025_06_18, Should).reach(AN_ASKING_TOOL)
        .says("Sampling is asked only of a client that declared it.")
        .mend("Check the client's capabilities first, and fail the call if it is missing.");
    SAMPLING_SHAPE = must("sampling.request.shape", SAMPLING).reach(AN_ASKING_TOOL)
        .says("A sampling request has the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    SAMPLING_WITH_TOOLS = must("sampling.tools.only-if-declared", SAMPLING_TOOLS).since(V2025_11_25)
        .reach(AN_ASKING_TOOL)
        .says("A sampling request offers tools only to a client that declared `sampling.tools`.")
        .mend("Leave out `tools` and `toolChoice` for other clients.");
    SAMPLING_CONTEXT = should("sampling.context.only-if-declared", SAMPLING_CAPABILITY).since(V2025_11_25)
        .reach(AN_ASKING_TOOL)
        .says("`includeContext` asks for context only from a client that declared `sampling.context`.")
        .mend("Leave `includeContext` out.");
    SAMPLING_RESULTS_ALONE = must("sampling.tool-results.alone", SAMPLING_RESULTS).since(V2025_11_25)
        .reach(AN_ASKING_TOOL)
        .says("A sampling message that holds tool results holds nothing else.")
        .mend("Move the other content to a message of its own.");
    SAMPLING_RESULTS_MATCH = must("sampling.tool-results.matched", SAMPLING_BALANCE).since(V2025_11_25)
        .reach(AN_ASKING_TOOL)
        .says("Each tool use in a sampling request is answered by a tool result in the very next message.")
        .mend("Add a user message with one result for each tool use.");
    ELICITATION_DECLARED = must("elicitation.only-if-declared", OPERATION).since(V2025_06_18).reach(AN_ASKING_TOOL)
        .says("Elicitation is asked only of a client that declared it.")
        .mend("Check the client's capabilities first, and fail the call if it is missing.");
    ELICITATION_SHAPE = must("elicitation.request.shape", ELICITATION).since(V2025_06_18).reach(AN_ASKING_TOOL)
        .says("An elicitation request has the shape that the schema gives; its form is flat.")
        .mend("Correct the member that the report names, and use no nested objects in the form.");
    ELICITATION_MODE = must("elicitation.mode.only-if-declared", ELICITATION_CAPABILITY).since(V2025_11_25)
        .reach(AN_ASKING_TOOL)
        .says("Elicitation uses only a mode that the client declared; an empty capability means forms alone.")
        .mend("Check for `elicitation.url` or `elicitation.form` first.");
    ELICITATION_VALID_URL = must("elicitation.url.valid", ELICITATION_URL).since(V2025_11_25).reach(AN_ASKING_TOOL)
        .says("Elicitation by URL gives a valid, absolute URL.")
        .mend("Include the scheme and the host.");
    ELICITATION_URL_PRIVATE = must("elicitation.url.no-personal-data", ELICITATION_SAFE_URL).since(V2025_11_25)
        .rests_on(Secret)
        .needs("credentials").reach(AN_ASKING_TOOL)
        .says("An elicitation's URL holds none of the credentials that the server was given.")
        .mend("Put a random id in the URL, and find the user by their own sign-in on the page.");
    ELICITATION_NO_SECRETS = debatable("elicitation.form.no-secrets", ELICITATION_SECRETS).since(V2025_06_18)
        .reach(AN_ASKING_TOOL)
        .says("A form asks for no password, key or payment card, as far as the names of its fields show.")
        .mend("Collect secrets on a page of your own, with elicitation by URL.");
    ELICITATION_COMPLETE = must("elicitation.complete.known-id", ELICITATION_COMPLETION).only_in(V2025_11_25)
        .reach(AN_ASKING_TOOL)
        .says("A notice that an elicitation is complete names one that this client was given.")
        .mend("Send the original `elicitationId`, to that client alone.");
    ELICITATION_ID_UNIQUE = debatable("elicitation.id.unique", ELICITATION_URL).only_in(V2025_11_25).reach(AN_ASKING_TOOL)
        .says("No two elicitations of a server have the same `elicitationId`, though one may be offered twice.")
        .mend("Make a random id for each elicitation.");
    REFUSAL_HANDLED = must("elicitation.refusal-handled", ELICITATION_ACTIONS).since(V2025_06_18).reach(AN_ASKING_TOOL)
        .before(V2026_07_28, Debatable)
        .says("A call is still answered when the user declines its elicitation, or the client fails to show it.")
        .mend("Handle \"decline\", \"cancel\" and an error as well as \"accept\".");
    ROOTS_DECLARED = must("roots.only-if-declared", OPERATION).before(V2025_06_18, Should).reach(AN_ASKING_TOOL)
        .says("Roots are asked only of a client that declared them.")
        .mend("Check the client's capabilities first.");
}
