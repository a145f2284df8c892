//! One session with a server: its lists, the answers of what may be called, and its lists again.

use std::collections::BTreeSet;

use mcpassay_spec::conversation::{Conversation, Reply};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::{LISTS, META_SERVER, METHOD_NOT_FOUND, items};
use mcpassay_spec::{PeerInfo, Revision, Role};
use mcpassay_tools::lock::{Pinned, Standing};
use mcpassay_tools::{Definition, Kind, Screen, diff};
use serde_json::{Map, Value, json};

use super::inspected::InspectedServer;
use crate::Error;
use crate::mcp::dialect::all_capabilities;
use crate::mcp::instances::Generator;
use crate::mcp::message::Message;
use crate::run::Tools;
use crate::run::allowed_tools::Cautions;
use crate::server::runner::{Connection, ServerUnderTest, Stop, introduction};
use crate::server::scenario::{RoundFlaw, Scenario, Start, Step};

/// What each of `LISTS` holds.
const KINDS: [Kind; 4] = [Kind::Tool, Kind::Resource, Kind::Template, Kind::Prompt];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opening {
    Agreed,
    /// The server would rather speak this revision.
    Offered(Revision),
    Refused,
    Unanswered,
}

/// The sessions with one server.
pub(super) struct Sessions<'a> {
    under_test: &'a ServerUnderTest,
    allowed: &'a Tools,
    /// What has been tried already, and whether without a handshake. Once in each era is enough.
    tried: BTreeSet<(Kind, String, bool)>,
    cautions: Cautions,
    /// Whether the last session filled up before all had been tried.
    is_unfinished: bool,
}

/// The definitions of one pass over the lists, and the kinds of which they are all.
#[derive(Default)]
struct Lists {
    definitions: Vec<Definition>,
    whole: Vec<Kind>,
}

impl<'a> Sessions<'a> {
    pub fn new(under_test: &'a ServerUnderTest, allowed: &'a Tools, cautions: Cautions) -> Self {
        Self { under_test, allowed, tried: BTreeSet::new(), cautions, is_unfinished: false }
    }

    /// Holds a session under `revision`, or several if one fills up, and adds what they show to `server`.
    pub async fn hold(&mut self, server: &mut InspectedServer, revision: Revision) -> Result<Opening, Error> {
        let opening = self.hold_one(server, revision).await?;
        while std::mem::take(&mut self.is_unfinished) {
            if self.hold_one(server, revision).await? != Opening::Agreed {
                server.gap = Some("its answers filled mcpassay's memory for one session, and no other opened".into());
            }
        }
        Ok(opening)
    }

    async fn hold_one(&mut self, server: &mut InspectedServer, revision: Revision) -> Result<Opening, Error> {
        let mut peer = PeerInfo::new(Role::Server, revision, self.under_test.transport.get());
        peer.loopback = self.under_test.is_loopback();
        let mut connection = Connection::new(self.under_test, &peer)?;
        let (agreed, _) = connection.propose().await;
        let hello = introduction(&connection.conversation).clone();
        let offered = hello["protocolVersion"].as_str().and_then(|name| name.parse().ok());
        let answered =
            connection.conversation.calls.first().is_some_and(|call| connection.conversation.reply(call).is_response());
        if agreed {
            self.inspect(server, &mut connection, &hello).await;
            server.revisions.insert(revision);
            if connection.conversation.frames.iter().any(|frame| frame.repeated_key.is_some()) {
                server.gap = Some("it sent an object with a key twice, and a host may read the other value".into());
            }
        }
        connection.close().await;
        let otherwise = if answered { Opening::Refused } else { Opening::Unanswered };
        Ok(if agreed { Opening::Agreed } else { offered.map_or(otherwise, Opening::Offered) })
    }

    async fn inspect(&mut self, server: &mut InspectedServer, connection: &mut Connection<'_>, hello: &Value) {
        let info = hello.get("serverInfo").or(hello["_meta"].get(META_SERVER));
        server.listing.add(Kind::ServerInfo, info.cloned());
        server.listing.add(Kind::Instructions, hello.get("instructions").filter(|text| !text.is_null()).cloned());
        let before = list(server, connection, hello).await;
        let whole = before.whole.iter().copied().chain([Kind::Instructions]);
        let is_first = server.revisions.is_empty();
        server.listing.whole = whole.filter(|kind| is_first || server.listing.whole.contains(kind)).collect();

        let screen = Screen::default().for_server(server.tool_names());
        let (stateless, mut is_full) = (connection.peer().stateless(), false);
        connection.make_room(true);
        let of_kind = |kind| before.definitions.iter().filter(move |definition| definition.kind == kind);
        self.cautions.note(of_kind(Kind::Tool).map(|tool| &tool.value));
        for definition in [Kind::Tool, Kind::Prompt, Kind::Resource].into_iter().flat_map(of_kind) {
            let (kind, name) = (definition.kind, &definition.name);
            let is_new = !self.tried.contains(&(kind, name.clone(), stateless));
            let Some(steps) = is_new.then(|| self.steps(definition)).flatten() else { continue };
            if is_full {
                self.is_unfinished = true;
                break;
            }
            self.tried.insert((kind, name.clone(), stateless));
            for step in steps {
                let from = connection.conversation.calls.len();
                let played = play(connection, vec![step]).await;
                screen_answers(server, &screen, definition, &connection.conversation, from);
                if played == Err(Stop::Full) || connection.conversation.overflow_at.is_some() {
                    server.gap =
                        Some(beyond_us(&format!("the {kind} {name}"), &connection.conversation) + ": try --tools none");
                    return;
                } else if played == Err(Stop::Unhealthy) {
                    server.gap = Some(format!("it stopped answering after the {kind} {name}: try --tools none"));
                    return;
                }
                is_full |= connection.make_room(false);
            }
        }
        connection.make_room(true);
        let after = list(server, connection, hello).await;
        compare(server, &before, &after);
    }

    /// What draws an answer from `definition`, and an error text from a tool, if it may be tried.
    fn steps(&self, definition: &Definition) -> Option<Vec<Step>> {
        let (value, scratch) = (&definition.value, self.under_test.scratch());
        let rounds = |method, params| Step::Rounds(Message::request(method).params(params), RoundFlaw::None);
        match definition.kind {
            _ if *self.allowed == Tools::Named(Vec::new()) => None,
            Kind::Tool if self.allowed.allow(value, &self.cautions) => {
                let generator = || Generator::new(&value["inputSchema"], scratch);
                let each = [generator().least()].into_iter().chain(generator().invalid().into_iter().take(1));
                Some(
                    each.map(|arguments| rounds("tools/call", json!({"name": value["name"], "arguments": arguments})))
                        .collect(),
                )
            }
            Kind::Prompt => {
                let required = items(&value["arguments"]).iter().filter(|argument| argument["required"] == true);
                let names: Vec<_> = required.filter_map(|argument| argument["name"].as_str()).collect();
                let texts: Map<_, _> = names.iter().map(|&name| (name.to_owned(), json!({"type": "string"}))).collect();
                let arguments = Generator::new(&json!({"required": names, "properties": texts}), scratch).least();
                Some(vec![rounds("prompts/get", json!({"name": value["name"], "arguments": arguments}))])
            }
            Kind::Resource => Some(vec![rounds("resources/read", json!({"uri": value["uri"]}))]),
            _ => None,
        }
    }
}

async fn play(connection: &mut Connection<'_>, steps: Vec<Step>) -> Result<(), Stop> {
    let capabilities = all_capabilities(connection.peer().revision);
    connection.play(&Scenario::new("tools", &[], steps).start(Start::Cold).declaring(capabilities)).await
}

async fn list(server: &mut InspectedServer, connection: &mut Connection<'_>, hello: &Value) -> Lists {
    let mut lists = Lists::default();
    for (list, kind) in LISTS.iter().zip(KINDS) {
        let declared = hello["capabilities"].get(list.capability).is_some();
        let from = connection.conversation.calls.len();
        // Some hosts ask for tools whether they are declared or not.
        connection.make_room(false);
        let is_asked = declared || kind == Kind::Tool;
        let is_full = is_asked && play(connection, vec![Step::Pages(list.method.into())]).await == Err(Stop::Full);
        let limit = std::mem::take(&mut connection.omitted.limits).pop_first().filter(|_| !is_full);
        let (conversation, mut found, mut ended, mut is_over) = (&connection.conversation, Vec::new(), false, false);
        let calls: Vec<_> = conversation.calls[from..].iter().filter(|call| call.method() == list.method).collect();
        for (place, call) in calls.iter().enumerate() {
            // At the end, the second page is asked for again.
            let is_repeat =
                place > 1 && place + 1 == calls.len() && call.params()["cursor"] == calls[1].params()["cursor"];
            match conversation.reply(call) {
                Reply::Result(page) if page[list.member].is_array() => {
                    let listed = items(&page[list.member]).iter().cloned();
                    if is_over || is_repeat {
                        server.listing.add(kind, listed)
                    } else {
                        found.extend(listed)
                    }
                    // Some hosts stop at an empty cursor, and others go on.
                    if !is_repeat {
                        ended = page["nextCursor"].as_str().is_none_or(str::is_empty);
                        is_over |= ended;
                    }
                }
                reply => ended |= found.is_empty() && reply.code() == Some(METHOD_NOT_FOUND),
            }
        }
        if ended || (!declared && found.is_empty()) {
            lists.whole.push(kind);
        } else if let Some(limit) = limit {
            server.gap = Some(format!("a limit of mcpassay left out {limit}"));
        } else if is_full || conversation.overflow_at.is_some() {
            server.gap.get_or_insert_with(|| beyond_us(list.method, conversation));
        } else {
            server.gap = Some(format!("it gave no whole answer to {}", list.method));
        }
        lists.definitions.extend(found.iter().map(|value| Definition::new(kind, value.clone())));
        server.listing.add(kind, found);
    }
    lists
}

/// Says that it was we who stopped reading the answer to `what`.
fn beyond_us(what: &str, conversation: &Conversation) -> String {
    let limit = match conversation.overflow_at.map(|at| &conversation.events[at].kind) {
        Some(EventKind::Overflow { limit }) => limit,
        _ => "more than one session's memory holds",
    };
    format!("the answer to {what} is beyond a limit of mcpassay ({limit})")
}

fn screen_answers(
    server: &mut InspectedServer,
    screen: &Screen,
    definition: &Definition,
    conversation: &Conversation,
    from: usize,
) {
    for call in conversation.calls[from..]
        .iter()
        .filter(|call| call.params().get("name").or(call.params().get("uri")).is_some())
    {
        let (member, answer) = match conversation.reply(call) {
            Reply::Result(result) => ("result", result),
            Reply::Error(error) => ("error", error),
            _ => continue,
        };
        let mut findings = screen.answer(answer, &definition.value);
        findings.iter_mut().for_each(|finding| finding.field.insert_str(0, &format!("{} {member} ", call.method())));
        server.answers.entry(definition.name.clone()).or_default().extend(findings);
    }
}

fn compare(server: &mut InspectedServer, before: &Lists, after: &Lists) {
    let mut pinned = Pinned::covering(before.whole.iter().copied().filter(|kind| after.whole.contains(kind)));
    before.definitions.iter().for_each(|old| pinned.add(old, server.secrets.hide_in(&old.value), false));
    for new in &after.definitions {
        let change = match pinned.standing(new) {
            Standing::Changed(old) => diff(old, &server.secrets.hide_in(&new.value)).join("; "),
            Standing::Added => format!("the {} appeared", new.kind),
            Standing::Same { .. } | Standing::Uncovered => continue,
        };
        server.changes.entry(new.name.clone()).or_insert(change);
    }
    for (kind, name) in pinned.missing(&after.definitions) {
        server.changes.entry(name.to_owned()).or_insert(format!("the {kind} went away"));
    }
}
