//! What is walked: a design, a world and an era, under each setting that the library can be configured to match.

use std::fmt;
use std::num::NonZeroU32;

use mcpassay_model::internal::design::{self, Settings};
use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::internal::{Era, Party};
use mcpassay_model::{Choice, Design};

use super::Fallible;
use super::issuers::{Issuers, endpoint};
use crate::attest::internal::{WINDOW, set_client_window, set_server_window};
use crate::attest::{Client, ClientConfig, Credentials, MemoryPins, Mode, Profile, Server, ServerConfig};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub profile: Profile,
    pub world: WorldName,
    /// The newest that the host speaks.
    pub era: Era,
}

impl Case {
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for profile in [Profile::Paper, Profile::Hardened] {
            for &world in WorldName::ALL {
                all.extend(Era::ALL.iter().map(|&era| Self { profile, world, era }));
            }
        }
        all.retain(|case| (case.world, case.era) != (WorldName::Rounds, Era::Handshake));
        all
    }

    pub fn design(self) -> &'static str {
        if self.profile == Profile::Paper { "attestmcp" } else { "attestmcp-hardened" }
    }

    /// The first is the built-in design as it stands.
    fn variations(self) -> &'static [&'static str] {
        match self.world {
            WorldName::Admission => &[
                "",
                "client.era = 'stateless'",
                "attacker.unsigned-first-contact = true",
                "attacker.unsigned-first-contact = true\nclient.mode = 'strict'",
                "attacker.unsigned-first-contact = true\nclient.mode = 'prompt'",
                "attacker = { unsigned-first-contact = true, careless-user = true }\nclient.mode = 'prompt'",
                "attacker = { stolen-key = true, compromised-ca = true }",
                "certificate.expected-name = true",
                "bounds = { connections = 6, skew = 2, ticks = 8, certificate-lifetime = 6, list-lifetime = 4 }",
            ],
            WorldName::Envelope => &["", "bounds.calls = 4"],
            WorldName::Replay => &[
                "",
                "bounds.servers = 2",
                "bounds.servers = 2\nreplay.window = 1",
                "bounds = { servers = 2, messages = 6, restarts = 0 }\nreplay.window = 3",
                "bounds = { servers = 2, ticks = 8, skew = 3 }\nreplay.validity = 2",
            ],
            WorldName::Rounds => &[""],
            WorldName::Flow => &["", "bounds.servers = 2", "isolation.level = 'none'", "isolation.level = 'strict'"],
            WorldName::Tools if self.profile == Profile::Paper => &["", "bounds.messages = 6"],
            WorldName::Tools => &["", "bounds.messages = 6", "bounds.messages = 6\ntools.certified = true"],
        }
    }

    pub(super) fn setups(self) -> Vec<Setup> {
        let Self { profile, world, era } = self;
        let eras = match era {
            Era::Handshake => "client.era = 'handshake'",
            // The fall back to the handshake era is part of this world.
            Era::Stateless if world == WorldName::Admission => "",
            Era::Stateless => "client.era = 'stateless'",
        };
        let built_in = Design::built_in(self.design()).expect("it is built in");
        let setup = |&variation: &&'static str| {
            let design = built_in.changed(variation).and_then(|design| design.changed(eras));
            let design = design.expect("the variations are valid");
            // Only the replay world scales the window down. The others assume one that never fills.
            let scaled = NonZeroU32::new((*design.settings.replay.window).into());
            let window = scaled.filter(|_| world == WorldName::Replay).unwrap_or(WINDOW);
            Setup { issuers: Issuers::new(profile, design.settings), design, variation, profile, era, window }
        };
        self.variations().iter().map(setup).collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} world, {} era", self.design(), self.world, self.era)
    }
}

/// A design, and the library configured to match it.
pub(super) struct Setup {
    pub design: Design,
    pub variation: &'static str,
    pub profile: Profile,
    pub era: Era,
    pub issuers: Issuers,
    window: NonZeroU32,
}

impl Setup {
    pub fn settings(&self) -> &Settings {
        &self.design.settings
    }

    pub fn client(&self, target: Party, pins: MemoryPins) -> Client {
        let mut config = ClientConfig::new(self.profile, self.issuers.roots(), target.name(), endpoint(target));
        set_client_window(&mut config, self.window);
        config.mode = match self.settings().client.mode {
            design::Mode::Permissive => Mode::Permissive,
            design::Mode::Prompt => Mode::Prompt,
            design::Mode::Strict => Mode::Strict,
        };
        config.server_id = self.settings().certificate.expected_name.then(|| super::issuers::server_id(target));
        Client::new(config, pins)
    }

    pub fn server(&self, party: Party, credentials: &Credentials) -> Fallible<Server> {
        let mut config = ServerConfig::new(self.profile, credentials.clone(), self.issuers.server_key(party).clone());
        set_server_window(&mut config, self.window);
        Ok(Server::new(config)?)
    }
}
