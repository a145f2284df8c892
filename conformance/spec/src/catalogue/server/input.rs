//! How a server takes input that is malformed, or legal but unusual.

use super::words::*;

rows! {
    PARSE_ANSWERED = debatable("jsonrpc.parse-error.answered", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("Input that is not JSON is refused with an error; some read silence as allowed, since clients may not send it.")
        .mend("Answer with -32700 and a null id, so that the client learns why nothing else will come.");
    PARSE_CODE = debatable("jsonrpc.parse-error.code", JSONRPC_ERROR).rests_on(Provocation)
        .says("The error for input that is not JSON has the code -32700.")
        .mend("Catch the parser's exception apart from the others.");
    PARSE_ID = must("jsonrpc.parse-error.id", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The error for input that is not JSON has a null or absent id, and never an invented one.")
        .mend("Send null: an invented id may be that of a real request.");
    INVALID_ANSWERED = debatable("jsonrpc.invalid-request.answered", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("JSON that is not a valid message is refused with an error; some read silence as allowed.")
        .mend("Answer with -32600, under the message's id if it has one, so that the client does not wait for ever.");
    INVALID_NOT_SERVED = debatable("jsonrpc.invalid-request.not-served", JSONRPC_REQUEST).rests_on(Provocation)
        .says("A request with a faulty envelope is not carried out.")
        .mend("Check `jsonrpc`, `id`, `method` and `params` before dispatching.");
    INVALID_CODE = debatable("jsonrpc.invalid-request.code", JSONRPC_ERROR).rests_on(Provocation)
        .says("The error for a faulty envelope has the code -32600.")
        .mend("Keep -32700 for text that is not JSON, and -32603 for the server's own faults.");
    INVALID_ID = must("jsonrpc.invalid-request.id", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The error for a faulty envelope has that message's id, or a null or absent one.")
        .mend("Copy the id if it is a string or a number, and send null otherwise.");
    NULL_ID = debatable("jsonrpc.id.null-refused", REQUESTS).rests_on(Provocation)
        .says("A request whose id is null is refused: it is neither a legal request nor a notification.")
        .mend("Tell a missing `id` from a null one, and answer the second with -32600.");
    UNKNOWN_METHOD = must("jsonrpc.method.not-found", JSONRPC_ERROR).rests_on(Provocation)
        .says("A request for a method that does not exist gets the error -32601.")
        .mend("Look the method up before validating its parameters.");
    PARAMS_ANSWERED = must("jsonrpc.params.answered", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("A request with invalid parameters still gets a response.")
        .mend("Catch the validation error for that one request, and answer with -32602.");
    PARAMS_REFUSED = debatable("jsonrpc.params.refused", JSONRPC_ERROR).rests_on(Provocation)
        .says("A request that lacks a required parameter, or has one of the wrong type, does not succeed.")
        .mend("Validate `params` against the method's schema.");
    PARAMS_CODE = debatable("jsonrpc.params.code", JSONRPC_ERROR).rests_on(Provocation)
        .says("The error for invalid parameters has the code -32602.")
        .mend("Answer with -32602, and keep -32600 for a faulty envelope and -32603 for the server's own faults.");
    ACCEPTS_WHITESPACE = must("accepts.whitespace", JSON_GRAMMAR).rests_on(Control)
        .says("White space around and inside a message changes nothing.")
        .mend("Hand the whole message to a JSON parser instead of matching its text.");
    ACCEPTS_ESCAPES = must("accepts.escapes", JSON_STRINGS).rests_on(Control)
        .says("Keys and strings may be written with \\u escapes.")
        .mend("Compare keys and method names after unescaping them.");
    ACCEPTS_UNICODE = must("accepts.unicode", TRANSPORTS).rests_on(Control)
        .says("Strings may hold any Unicode text, line separators such as U+2028 too.")
        .mend("Decode input as UTF-8, and split lines on the newline byte alone.");
    ACCEPTS_EMPTY_PARAMS = must("accepts.empty-params", REQUESTS).handshake().rests_on(Control)
        .says("A method that needs no parameters accepts an empty `params` object.")
        .mend("Treat {} and absent parameters alike.");
    ACCEPTS_META = must("accepts.unknown-meta", META).before(V2025_06_18, Debatable).rests_on(Control)
        .says("A request may carry `_meta` keys that the server does not know.")
        .mend("Keep `_meta` open in the validator.");
    ACCEPTS_UNKNOWN_PARAMS = debatable("accepts.unknown-params", SCHEMA).rests_on(Control)
        .says("Unknown members of `params` are ignored, as the schema leaves them open.")
        .mend("Do not forbid additional properties: later revisions add some.");
    ACCEPTS_LARGE = practice("accepts.large-message", MESSAGES).rests_on(Control)
        .says("A message of a few hundred kilobytes is served, or refused with an error.")
        .mend("Raise the limit on the length of a line or body.");
    ACCEPTS_SPLIT = must("stdio.accepts.split", STDIO).stdio().rests_on(Control)
        .says("A message may arrive in several reads, cut anywhere.")
        .mend("Buffer bytes until a newline, and only then decode them.");
    ACCEPTS_CRLF = practice("stdio.accepts.crlf", STDIO).stdio().rests_on(Control)
        .says("A line may end in CR LF, as on Windows.")
        .mend("A trailing CR is JSON white space: pass it to the parser.");
}
