//! The small facts about eras and directions that several worlds need.

use crate::design::{Carrier, End, Eras, Settings};
use crate::vocabulary::{Era, Party};

/// The sender and the receiver of what travels towards `to` on the link of `server`.
pub(super) fn ends(server: Party, to: End) -> (Party, Party) {
    if to == End::Client { (server, Party::Host) } else { (Party::Host, server) }
}

/// The eras in which a connection of this design may end up.
pub(super) fn eras(settings: &Settings) -> &'static [Era] {
    match settings.client.era {
        Eras::Handshake => &[Era::Handshake],
        Eras::Stateless => &[Era::Stateless],
        Eras::Both => &[Era::Stateless, Era::Handshake],
    }
}

/// Whether the host notices sampling as it travels in `era`.
pub(super) fn inspects_sampling(settings: &Settings, era: Era) -> bool {
    settings.sampling.inspected.has(if era == Era::Handshake { Carrier::Request } else { Carrier::Result })
}

/// Sampling as it travels in `era`, in words.
pub(super) fn sampling_in(era: Era) -> &'static str {
    match era {
        Era::Handshake => "sampling/createMessage",
        Era::Stateless => "a result with sampling/createMessage in its inputRequests",
    }
}
