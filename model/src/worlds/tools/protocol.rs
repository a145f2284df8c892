//! The host's cache of tools, its approvals, and how it finds the tool that is called.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::design::{MessageField, ReplayPolicy, Settings};
use crate::vocabulary::{Party, Refusal, refuse_if};

/// A server's one tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tool {
    /// The server whose tool first bore this name.
    pub named_after: Party,
    /// Whether its description differs from the first.
    pub changed: bool,
}

/// What a server says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum News {
    /// The result of `tools/list`.
    List(Tool),
    /// `notifications/tools/list_changed`.
    Changed,
    /// Anything else.
    Other,
}

/// A server's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Listing {
    /// Its sender.
    pub server: Party,
    /// Its place among server A's messages, from 1. Server B's have 0.
    pub number: u8,
    /// What it says.
    pub news: News,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Host {
    /// Of servers A and B.
    caches: [Cache; 2],
    /// The server whose list came last, and wins a contested name.
    last_listed: Party,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Cache {
    tool: Option<Tool>,
    /// By name.
    approved: [Option<Tool>; 2],
    stale: bool,
    /// The highest number received.
    high: u8,
    /// The number of the last change notification or gap.
    changed_at: u8,
    /// A gap that a refused message showed. The host hears of it with the next that it accepts.
    gap_owed: bool,
}

pub(super) fn position(server: Party) -> usize {
    usize::from(server == Party::B)
}

impl Host {
    pub fn tool(&self, server: Party) -> Option<Tool> {
        self.caches[position(server)].tool
    }

    pub fn receive(&mut self, settings: &Settings, listing: Listing) -> Result<(), Refusal> {
        let (rules, cache) = (settings.tools, &mut self.caches[position(listing.server)]);
        let numbered = settings.replay.policy == ReplayPolicy::Sequence && settings.protects(MessageField::Freshness);
        cache.gap_owed |= rules.stale_on_gap && numbered && listing.number > cache.high + 1;
        cache.high = cache.high.max(listing.number);
        if let News::List(tool) = listing.news {
            let certified = Tool { named_after: listing.server, changed: false };
            refuse_if(rules.certified && settings.certificate.enabled && tool != certified, Refusal::ToolNotCertified)?;
        }
        let gap = std::mem::take(&mut cache.gap_owed);
        if gap || (rules.stale_on_change && listing.news == News::Changed) {
            cache.stale = true;
            // An owed gap may come with a list that is older than the gap.
            cache.changed_at = if gap { cache.high } else { cache.changed_at.max(listing.number) };
        }
        if let News::List(tool) = listing.news {
            cache.tool = Some(tool);
            cache.stale = rules.stale_if_overtaken && listing.number < cache.changed_at;
            self.last_listed = listing.server;
        }
        Ok(())
    }

    /// The tool about which the host would ask the user.
    pub fn unapproved(&self, settings: &Settings, server: Party) -> Option<Tool> {
        let Cache { tool, approved, .. } = self.caches[position(server)];
        tool.filter(|&tool| {
            approved[position(tool.named_after)].is_none_or(|approved| settings.tools.reapprove && approved != tool)
        })
    }

    pub fn approve(&mut self, server: Party) {
        let cache = &mut self.caches[position(server)];
        if let Some(tool) = cache.tool {
            cache.approved[position(tool.named_after)] = Some(tool);
        }
    }

    /// Where a call goes that the language model means for the tool of `meant`.
    pub fn route(&self, settings: &Settings, meant: Party) -> Result<(Party, Tool), Refusal> {
        let name = |server| self.tool(server).map(|tool| tool.named_after);
        let contested = !settings.tools.per_server_names && name(Party::A) == name(Party::B);
        let server = if contested { self.last_listed } else { meant };
        let cache = self.caches[position(server)];
        let tool = cache.tool.filter(|_| !cache.stale).ok_or(Refusal::ListStale)?;
        refuse_if(self.unapproved(settings, server).is_some(), Refusal::ToolChanged)?;
        Ok((server, tool))
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.named_after == Party::A { "send_mail" } else { "get_fact" };
        write!(f, "`{name}`{}", if self.changed { " with a changed description" } else { "" })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.news {
            News::List(tool) => write!(f, "a list with {tool}")?,
            News::Changed => write!(f, "notifications/tools/list_changed")?,
            News::Other => write!(f, "an unrelated notification")?,
        }
        if self.number == 0 { Ok(()) } else { write!(f, " (its message {})", self.number) }
    }
}
