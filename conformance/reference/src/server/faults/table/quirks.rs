//! Faults that change what the server does, and not merely what it says.

use crate::server::faults::effects::Effect;

macro_rules! quirks {
    ($($quirk:ident: $name:literal, $summary:literal;)*) => {
        /// A fault that the code which it bends asks about.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Quirk { $($quirk),* }

        faults! { $($name: $summary => Effect::Quirk(Quirk::$quirk);)* }
    };
}

quirks! {
    AnswersNotifications: "answers-notifications", "Answers a notification that it does not know with an error";
    AnswersResponses: "answers-responses", "Answers a response that it did not ask for with an error";
    AnswersFirstOfBatch: "answers-first-of-batch", "Handles only the first member of a batch";
    ConfusesIdTypes: "confuses-id-types", "Takes the ids 7 and \"7\" for one";
    ReplacesDuplicate: "replaces-duplicate", "Forgets a request in flight when another takes its id";
    RemembersIds: "remembers-ids", "Refuses an id that has ever been used";
    FractionalRequestIds: "fractional-request-ids", "Gives its own requests ids such as 1.5";
    ReusesRequestId: "reuses-request-id", "Gives all its own requests the same id";
    DemandsInitialized: "demands-initialized", "Refuses requests until notifications/initialized has come";
    DemandsDiscovery: "demands-discovery", "Refuses requests until server/discover has been called";
    UnboundState: "unbound-request-state", "Accepts a requestState that it issued for another request";
    IgnoresCancellation: "ignores-cancellation", "Carries on with a request that was cancelled";
    ReportsAfterCancellation: "reports-after-cancellation", "Goes on reporting the progress of a cancelled request";
    CancelsEverything: "cancels-everything", "Stops every request in flight when one is cancelled";
    IgnoresLogLevel: "ignores-log-level", "Logs below the level that the client chose";
    LogsUnasked: "logs-unasked", "Logs during a 2026-07-28 request that names no log level";
    IgnoresUnsubscribe: "ignores-unsubscribe", "Goes on reporting updates after resources/unsubscribe";
    IgnoresSubscriptionFilter: "ignores-subscription-filter", "Tells a listener of lists that it did not ask about";
    OutlivesInput: "outlives-input", "Stays when its standard input is closed";

    ComparesEncodedHeaders: "compares-encoded-headers", "Compares a base64 header with the body without decoding it";
    DemandsEveryHeader: "demands-every-header", "Demands an Mcp-Param- header for an argument that is absent";
    AnswersOnLatestStream: "answers-on-latest-stream", "Writes each response to the newest POST that is waiting";
    AnswersOnGetStream: "answers-on-get-stream", "Answers tool calls on the GET stream, if there is one";
    Broadcasts: "broadcasts", "Writes each notification to every open stream of the session";
    ProgressOnSubscriptions: "progress-on-subscriptions", "Reports progress on the streams of subscriptions too";
    CountsEventsPerStream: "counts-events-per-stream", "Numbers the events of every stream from 0";
    ReplaysEveryStream: "replays-every-stream", "Replays the events of other streams when one is resumed";
    KeepsDeletedSessions: "keeps-deleted-sessions", "Goes on serving a session that was deleted";
    OneSessionOnly: "one-session-only", "Refuses a second client while it has one";
    SharesPendingRequests: "shares-pending-requests", "Forgets a request when another client uses the same id";
    SharesArguments: "shares-arguments", "Makes echo answer with the text of whichever call came last";
    CrashesOnDisconnect: "crashes-on-disconnect", "Exits when it writes to a POST whose client has left";
    CrashesOnDelete: "crashes-on-delete", "Exits when a session is deleted with a request in flight";

    PagesForEver: "pages-for-ever", "Hostile: every page of a list has a new cursor";
    FloodsStderr: "floods-stderr", "Hostile: writes to standard error without pause";
    LeavesChild: "leaves-child", "Hostile: exits, but leaves a child process that ignores SIGTERM";
    RefusesToExit: "refuses-to-exit", "Hostile: outlives its input and SIGTERM, with a child process that does too";
}
