//! Faults that change what the server does, and not merely what it says.

use super::{Effect, Fault, fault};

macro_rules! quirks {
    ($($quirk:ident: $name:literal, $summary:literal;)*) => {
        /// A fault that the code which it bends asks about.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Quirk { $($quirk),* }

        pub static FAULTS: &[Fault] = &[$(fault($name, $summary, Effect::Quirk(Quirk::$quirk))),*];
    };
}

quirks! {
    AnswersFirstOfBatch: "answers-first-of-batch", "Handles only the first member of a batch";
    IgnoresCancellation: "ignores-cancellation", "Carries on with a request that was cancelled";
    IgnoresLogLevel: "ignores-log-level", "Logs below the level that the client chose";
    LogsUnasked: "logs-unasked", "Logs during a 2026-07-28 request that names no log level";
    IgnoresUnsubscribe: "ignores-unsubscribe", "Goes on reporting updates after resources/unsubscribe";
    IgnoresSubscriptionFilter: "ignores-subscription-filter", "Tells a listener of lists that it did not ask about";
    ComparesEncodedHeaders: "compares-encoded-headers", "Compares a base64 header with the body without decoding it";

    PagesForEver: "pages-for-ever", "Hostile: every page of a list has a new cursor";
    FloodsStderr: "floods-stderr", "Hostile: writes to standard error without pause";
    RefusesToExit: "refuses-to-exit", "Hostile: outlives its input and SIGTERM, with a child process that does too";
}
