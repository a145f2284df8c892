//! The programs that are attacked when the user names none.

use mcpassay_harness::Program;

use crate::Setup;

const PROXIES: [&str; 2] = [
    "mcpassay attest connect --profile {profile} --roots {roots} --pins {pins} --mode {mode} --server-id {server_id} --ask nobody -- {server}",
    "mcpassay attest serve --credentials {credentials} --key {key} -- mcpassay reference server",
];
/// The design `mcp` ties a requestState to nothing.
const PLAIN: [&str; 2] =
    ["mcpassay reference client --gateway {server}", "mcpassay reference server --fault unbound-request-state"];

impl Setup {
    /// The reference client and server, or under a profile the two proxies, with the reference server behind them.
    pub fn with_built_in_peers(self, executable: &str) -> Self {
        let [client, server] = if self.profile.is_some() { PROXIES } else { PLAIN }.map(|line| {
            let command = line.split(' ').map(|word| if word == "mcpassay" { executable } else { word }.into());
            Program { command: command.collect(), ..Program::default() }
        });
        Self { client: Some(client), gateway: true, server: Some(server.into()), ..self }
    }
}
