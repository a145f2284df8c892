//! A server with one tool, and a slip that can be switched on.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, schemars};
use serde::Deserialize;

#[derive(Deserialize, schemars::JsonSchema)]
struct Name {
    name: String,
}

#[derive(Clone, Copy)]
pub struct Initials {
    /// Takes the first byte of a name for its first letter.
    pub by_bytes: bool,
}

#[rmcp::tool_router]
impl Initials {
    /// Gives the first letter of a name.
    #[rmcp::tool(annotations(read_only_hint = true))]
    fn initial(&self, Parameters(Name { name }): Parameters<Name>) -> String {
        if self.by_bytes { name[..1].to_owned() } else { name.chars().take(1).collect() }
    }
}

#[rmcp::tool_handler]
impl ServerHandler for Initials {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}
