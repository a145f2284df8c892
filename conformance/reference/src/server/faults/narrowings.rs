//! The conditions under which each fault can show. They follow from the fault's row, and never from a run.

use mcpassay_peer::revision::Revision;

use super::change::{ANY, On};
use super::effect::{Effect, Fault};
use super::quirk::Quirk;
use crate::server::refusal::Cause::{self, *};

const LISTS: [&str; 4] = ["tools/list", "resources/list", "resources/templates/list", "prompts/list"];
const NAMED: [&str; 3] = ["tools/call", "resources/read", "prompts/get"];
const IN_SESSION: [&str; 2] = ["logging/setLevel", "resources/subscribe"];
const NOTIFICATIONS: [&str; 3] = ["notifications/initialized", "notifications/cancelled", "notifications/progress"];
const IDS: [&str; 4] = ["id=string", "id=zero", "id=negative", "id=large"];

/// The faults whose row is a function, and whose function looks at any request.
const ON_ANY_REQUEST: [&str; 16] = [
    "takes-id-zero-for-none",
    "takes-null-id-for-none",
    "refuses-whitespace",
    "refuses-escapes",
    "refuses-unicode",
    "refuses-unknown-meta",
    "refuses-unknown-params",
    "ignores-large-messages",
    "refuses-crlf",
    "crashes-on-whitespace",
    "demands-client-info",
    "refuses-charset",
    "matches-accept-as-text",
    "refuses-accept-wildcard",
    "refuses-chunks",
    "demands-version-header",
];

/// What a fault can be narrowed by.
#[derive(Default)]
struct Reach {
    methods: Vec<&'static str>,
    others: Vec<&'static str>,
}

impl Reach {
    fn of(methods: &[&'static str], others: &[&[&'static str]]) -> Self {
        Self { methods: methods.to_vec(), others: others.concat() }
    }

    fn of_cause(cause: Cause, all: &[&'static str]) -> Self {
        let later = &["page=later"][..];
        match cause {
            ForeignOrigin | ForeignHost | MissingSession | UnknownSession | BadVersionHeader => {
                Self::of(&[all, &NOTIFICATIONS[1..2]].concat(), &[&IDS, later, &["verb=GET", "verb=DELETE"]])
            }
            BadJsonrpc | WrongContentType | MissingMeta | UnsupportedVersion => Self::of(all, &[&IDS, later]),
            MissingVersionHeader | MissingMethodHeader | MethodHeaderMismatch => Self::of(all, &[&IDS, later]),
            MissingNameHeader | NameHeaderMismatch => Self::of(&NAMED, &[&IDS]),
            NotInitialized => Self::of(all, &[]),
            // A list refuses a cursor of the wrong type for being a bad cursor.
            BadParams => Self::of(&all[LISTS.len()..], &[&IDS]),
            BadCursor => Self::of(&LISTS, &[&IDS]),
            UnknownMethod | UnknownModernMethod | UnknownTool | UnknownPrompt | BadArguments => Self::of(&[], &[&IDS]),
            UnknownResource | UnknownModernResource => Self::of(&[], &[&IDS]),
            WrongVerb => Self::of(&[], &[&["verb=GET", "verb=DELETE"]]),
            _ => Self::default(),
        }
    }

    fn of_causes(causes: &[Cause], all: &[&'static str]) -> Self {
        let reaches = || causes.iter().map(|&cause| Self::of_cause(cause, all));
        Self {
            methods: reaches().flat_map(|it| it.methods).collect(),
            others: reaches().flat_map(|it| it.others).collect(),
        }
    }
}

impl Fault {
    /// Its name with each condition under which it can still show, under `revision` or else the newest.
    ///
    /// A fault that is about ids gets no condition on ids, and one that is tied to a single tool gets none at all.
    pub fn narrowings(&self, revision: Option<Revision>) -> Vec<String> {
        let modern = revision.unwrap_or(Revision::NEWEST).is_modern();
        let all = [&LISTS[..], &NAMED, &["completion/complete"], if modern { &[] } else { &IN_SESSION }].concat();
        let later = &["page=later"][..];
        let reach = match &self.effect {
            _ if ON_ANY_REQUEST.contains(&self.name) => Reach::of(&all, &[&IDS, later]),
            Effect::Rewrites(On::Response | On::AnyResponse(_), _) => {
                Reach::of(&all, &[&IDS, later, &["outcome=error", "outcome=is-error"]])
            }
            Effect::Rewrites(On::AnyResult(_), _) => Reach::of(&all, &[&IDS, later, &["outcome=is-error"]]),
            Effect::Rewrites(On::LaterPage(ANY), _) => Reach::of(&LISTS, &[]),
            Effect::Rewrites(On::Answer(method), _) if LISTS.contains(method) => Reach::of(&[], &[&IDS, later]),
            Effect::Rewrites(On::Answer(method) | On::FirstPage(method), _) if all.contains(method) => {
                Reach::of(&[], &[&IDS])
            }
            Effect::Rewrites(On::Refusal(causes), _) | Effect::Overlooks(causes) => Reach::of_causes(causes, &all),
            Effect::Status(cause, _) => Reach::of_cause(*cause, &all),
            Effect::Quirk(Quirk::DemandsInitialized | Quirk::RemembersIds) => Reach::of(&all, &[]),
            Effect::Quirk(Quirk::ComparesEncodedHeaders) => Reach::of(&NAMED, &[&IDS]),
            _ if self.name == "refuses-own-cursors" => Reach::of(&LISTS, &[&IDS]),
            _ if self.name == "accepts-with-204" => Reach::of(&NOTIFICATIONS, &[]),
            _ => Reach::default(),
        };
        let is_about_ids = self.name.split('-').any(|word| word == "id" || word == "ids");
        let methods = reach.methods.iter().map(|method| format!("method={method}"));
        let others = reach.others.iter().filter(|it| !(is_about_ids && it.starts_with("id="))).map(|it| it.to_string());
        let conditions: std::collections::BTreeSet<String> = methods.chain(others).collect();
        conditions.into_iter().map(|condition| format!("{}@{condition}", self.name)).collect()
    }
}
