//! A server on the Rust SDK. Arguments: stdio | streamable-http PORT

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    GetPromptResult, ListResourcesResult, PaginatedRequestParams, ProgressNotificationParam, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, Role,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, schemars};
use serde::{Deserialize, Serialize};

const LONGEST_DELAY_MS: u64 = 5000;
const WELCOME: &str = "memo://welcome";

#[derive(Deserialize, schemars::JsonSchema)]
struct Echo {
    text: String,
    #[serde(default)]
    delay_ms: u64,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Text {
    text: String,
}

#[derive(Serialize, schemars::JsonSchema)]
struct Size {
    characters: usize,
    words: usize,
}

#[derive(Clone)]
struct Server;

#[rmcp::tool_router]
impl Server {
    /// Returns the text after a delay.
    #[rmcp::tool(annotations(read_only_hint = true))]
    async fn echo(&self, Parameters(input): Parameters<Echo>, context: RequestContext<RoleServer>) -> String {
        if let Some(token) = context.meta.get_progress_token() {
            // A client that has gone needs no progress.
            let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, 1.0).with_total(2.0)).await;
        }
        tokio::time::sleep(Duration::from_millis(input.delay_ms.min(LONGEST_DELAY_MS))).await;
        input.text
    }

    /// Counts the characters and words of the text.
    #[rmcp::tool(annotations(read_only_hint = true))]
    fn measure(&self, Parameters(Text { text }): Parameters<Text>) -> Json<Size> {
        Json(Size { characters: text.chars().count(), words: text.split_whitespace().count() })
    }
}

#[rmcp::prompt_router]
impl Server {
    /// Asks for a review of the text.
    #[rmcp::prompt]
    async fn review(&self, Parameters(Text { text }): Parameters<Text>) -> GetPromptResult {
        GetPromptResult::new(vec![PromptMessage::new_text(Role::User, format!("Review {text}."))])
    }
}

#[rmcp::tool_handler]
#[rmcp::prompt_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().enable_resources().build())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(vec![Resource::new(WELCOME, "welcome")]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != WELCOME {
            return Err(ErrorData::resource_not_found("No such memo.", None));
        }
        Ok(ReadResourceResult::new(vec![ResourceContents::text("Welcome.", WELCOME)]).into())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let Some(port) = std::env::args().nth(2) else {
        Server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    };
    let config = StreamableHttpServerConfig::default().enforce_origin_validation();
    let service = StreamableHttpService::new(|| Ok(Server), Arc::new(LocalSessionManager::default()), config);
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?)
}
