//! The tools world: the library's gaps, certified tools and approvals, under a host that caches lists.

use std::collections::HashMap;

use mcpassay_model::Choice;
use mcpassay_model::internal::worlds::tools::{Action, Listing, News};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Party, Refusal, Step};
use serde_json::{Value, json};

use super::case::Setup;
use super::pair::{Pair, to_client};
use super::plain::{self, START};
use super::{Fallible, Implementation, Outcome, sent};
use crate::attest::{Profile, ToolApprovals, Warning};

const LIST_CHANGED: &str = "notifications/tools/list_changed";

/// One server as the host knows it. The library keeps no lists, so the cache is ours.
struct Remote {
    pair: Pair,
    tool: Value,
    stale: bool,
    /// The number of the last change notification or gap.
    changed_at: u8,
    high: u8,
}

struct Tools<'a> {
    setup: &'a Setup,
    remotes: HashMap<Party, Remote>,
    approvals: ToolApprovals,
    on_the_way: HashMap<Listing, Value>,
}

pub fn implementation(setup: &Setup) -> Fallible<Box<dyn Implementation + '_>> {
    Ok(Box::new(Tools {
        setup,
        remotes: HashMap::new(),
        approvals: ToolApprovals::default(),
        on_the_way: HashMap::new(),
    }))
}

impl Implementation for Tools<'_> {
    fn weigh(&self, action: worlds::Action) -> (&'static str, u16) {
        let worlds::Action::Tools(action) = action else { unreachable!() };
        match action {
            Action::List | Action::Change | Action::Notify => ("send", 4),
            Action::Deliver(Listing { server: Party::A, .. }) => ("relay", 4),
            Action::Deliver(_) => ("B's list", 1),
            Action::Approve(_) => ("approve", 4),
            Action::Call(_) => ("call", 4),
        }
    }

    fn follow(&mut self, step: &Step, _: u8) -> Fallible<Option<Outcome>> {
        let worlds::Action::Tools(action) = step.action else { unreachable!() };
        match action {
            Action::List | Action::Change | Action::Notify => {
                let Some(Message::Listing(listing)) = sent(step).next() else { unreachable!() };
                let text = self.seal(listing)?;
                self.on_the_way.insert(listing, text);
            }
            Action::Deliver(listing) => return self.deliver(listing).map(Some),
            Action::Approve(server) => self.approvals.approve(server.name(), &self.remotes[&server].tool),
            Action::Call(server) => return Ok(Some(self.call(server))),
        }
        Ok(None)
    }
}

impl Tools<'_> {
    fn remote(&mut self, server: Party) -> Fallible<&mut Remote> {
        let remote = match self.remotes.remove(&server) {
            Some(remote) => remote,
            None => Remote {
                pair: Pair::open(self.setup, server)?,
                tool: Value::Null,
                stale: false,
                changed_at: 0,
                high: 0,
            },
        };
        Ok(self.remotes.entry(server).or_insert(remote))
    }

    fn seal(&mut self, Listing { server, number, news }: Listing) -> Fallible<Value> {
        let era = self.setup.era;
        let link = &mut self.remote(server)?.pair;
        match news {
            News::List(tool) => link.exchange(
                plain::request(era, number, "tools/list", json!({})),
                plain::result(era, number, json!({"tools": [plain::tool(tool)]})),
            ),
            News::Changed => link.tell(plain::notification(LIST_CHANGED, json!({}))),
            News::Other => link.tell(plain::notification("notifications/cancelled", json!({"requestId": 9}))),
        }
    }

    fn deliver(&mut self, listing: Listing) -> Fallible<Outcome> {
        let text = match listing.server {
            Party::A => self.on_the_way.remove(&listing).ok_or("nobody sent that")?,
            _ => self.seal(listing)?,
        };
        let hardened = self.setup.profile == Profile::Hardened;
        let remote = self.remote(listing.server)?;
        let decision = to_client(&mut remote.pair.client, &text, START);
        remote.high = remote.high.max(listing.number);
        if let Ok(accepted) = &decision {
            if accepted.warnings.contains(&Warning::Gap) {
                (remote.stale, remote.changed_at) = (true, remote.high);
            } else if accepted.message["method"] == LIST_CHANGED {
                (remote.stale, remote.changed_at) = (true, remote.changed_at.max(listing.number));
            }
            if let Some(tool) = accepted.message.pointer("/result/tools/0") {
                (remote.tool, remote.stale) = (tool.clone(), hardened && listing.number < remote.changed_at);
            }
        }
        Ok(Outcome::of(&decision))
    }

    fn call(&self, server: Party) -> Outcome {
        let Remote { tool, stale, .. } = &self.remotes[&server];
        if *stale {
            Outcome::refused(Refusal::ListStale)
        } else if !self.approvals.knows(server.name(), tool) {
            Outcome::refused(Refusal::ToolChanged)
        } else if self.setup.profile == Profile::Hardened {
            Outcome::of(&self.approvals.check(server.name(), tool))
        } else {
            Outcome::accepted(None)
        }
    }
}
