//! Pagination, progress, cancellation and logging.

use super::words::*;

rows! {
    CURSOR_ACCEPTED = debatable("pagination.cursor.accepted", PAGINATION).reach(SEVERAL_PAGES).rests_on(Control)
        .says("A cursor that the server has just given leads to a page.")
        .mend("Decode cursors exactly as they were encoded.");
    CURSOR_STABLE = should("pagination.cursor.stable", PAGINATION).reach(SEVERAL_PAGES).rests_on(Control)
        .says("A cursor that is used twice leads to the same page.")
        .mend("Put the position in the cursor, not in the server.");
    CURSOR_INVALID = should("pagination.cursor.invalid", PAGINATION_ERRORS).rests_on(Provocation)
        .says("A cursor that the server never gave gets the error -32602.")
        .mend("Refuse cursors that do not decode; a server with one page can refuse them all.");
    PAGES_END = practice("pagination.ends", PAGINATION).rests_on(Control)
        .says("Following `nextCursor` reaches a last page.")
        .mend("Leave `nextCursor` out of the last page, and honour the cursor that the client sends.");
    PAGES_DISTINCT = practice("pagination.no-repeats", PAGINATION).reach(SEVERAL_PAGES)
        .says("No item is on two pages of a list.")
        .mend("Start each page after the last item of the one before.");
    PROGRESS_SHAPE = must("progress.shape", PROGRESS_FLOW).reach(A_TOOL)
        .says("A progress notification has a token and a numeric `progress`.")
        .mend("Correct the member that the report names.");
    PROGRESS_TOKEN = must("progress.token", PROGRESS_RULES).reach(A_TOOL)
        .says("Progress is reported only under a token that a request gave, unchanged in value and type.")
        .mend("Copy `_meta.progressToken`, and send nothing if there is none.");
    PROGRESS_INCREASES = must("progress.increases", PROGRESS_FLOW).reach(A_TOOL)
        .says("`progress` rises with every notification.")
        .mend("Skip a notification that would repeat or lower the value.");
    PROGRESS_STOPS = must("progress.stops", PROGRESS_NOTES).reach(A_TOOL)
        .says("No progress is reported after the response.")
        .mend("Wait for pending notifications, and stop the timer, before responding.");
    PROGRESS_OWN_TOKENS = must("progress.own-tokens", PROGRESS_FLOW).handshake().needs("progress tokens")
        .says("A progress token in a server's request is a string or an integer that no other open request has.")
        .mend("Use the request's id as its token.");
    CANCELLED_NO_RESPONSE = should("cancellation.no-response", CANCELLATION).reach(A_SLOW_TOOL).rests_on(Control)
        .says("A request that is cancelled in good time gets no response.")
        .mend("Stop the work, and send neither a result nor an error.");
    CANCELLED_SILENT = debatable("cancellation.no-further-messages", STDIO_CANCELLATION).stateless().stdio()
        .rests_on(Control)
        .reach(A_SLOW_TOOL)
        .says("Nothing more is sent for a cancelled request, though another page lets a server ignore a cancellation.")
        .mend("Drop the request's progress and notifications once it is cancelled.");
    CANCELLED_ALONE = must("cancellation.spares-others", CANCELLATION_RACES).reach(A_SLOW_TOOL).rests_on(Control)
        .says("Cancelling one request leaves the others in flight to be answered.")
        .mend("Give each request a cancellation scope of its own.");
    CANCELS_OWN = must("cancellation.own-requests", CANCELLATION).reach(AN_ASKING_TOOL)
        .says("The server cancels only a request that it sent or, where it sends none, a subscription.")
        .mend("Answer a client's request with an error instead of cancelling it.");
    LOG_SHAPE = must("logging.message.shape", LOGGING_MESSAGES).needs("logging").reach(A_TOOL)
        .says("A log message has one of the eight syslog levels, and `data`.")
        .mend("Map the logger's levels to those names: \"warning\", not \"warn\".");
    LOG_NO_SECRETS = must("logging.no-secrets", LOGGING_SECURITY).needs("logging").rests_on(Secret)
        .reach("This needs a server that logs, and that is given a credential in a header or a variable.")
        .says("Log messages hold none of the credentials that the server was given.")
        .mend("Remove the value before the message is sent.");
    LOG_LEVEL_INVALID = should("logging.level.invalid", LOGGING_ERRORS).needs("logging").rests_on(Provocation)
        .says("A log level that does not exist gets the error -32602.")
        .mend("Check the level against the eight names.");
    LOG_LEVEL_RESPECTED = debatable("logging.level.respected", LOGGING_LEVEL).needs("logging").reach(A_TOOL)
        .rests_on(WholeSession)
        .says("No log message is below the level that the client asked for.")
        .mend("Filter by severity before sending.");
    LOG_ONLY_WHEN_ASKED = must("logging.only-when-asked", LOGGING_LEVEL).stateless().needs("logging").reach(A_TOOL)
        .rests_on(WholeSession)
        .says("Log messages are sent only for a request that set a log level, and only on that request's stream.")
        .mend("Send nothing unless `io.modelcontextprotocol/logLevel` is in the request's `_meta`.");
}
