//! A client on rmcp, with no handlers of its own. Arguments: stdio EXECUTABLE | http URL

use rmcp::model::{CallToolRequestParams, ProtocolVersion, ReadResourceRequestParams};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [transport, address] = &arguments[..] else { return Err("give a transport and an address".into()) };
    let mode =
        ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None };
    let client = match transport.as_str() {
        "stdio" => ().serve_with_lifecycle(TokioChildProcess::new(tokio::process::Command::new(address))?, mode).await?,
        _ => ().serve_with_lifecycle(StreamableHttpClientTransport::from_uri(address.as_str()), mode).await?,
    };
    // Like an application, it reports a request that fails and goes on to the next.
    let report = |error: &rmcp::ServiceError| eprintln!("{error}");
    let tools = client.list_all_tools().await.inspect_err(report).unwrap_or_default();
    let name = tools.first().map_or("echo".into(), |tool| tool.name.clone());
    let text = serde_json::Map::from_iter([("text".into(), "hi".into())]);
    let _ = client.call_tool(CallToolRequestParams::new(name).with_arguments(text)).await.inspect_err(report);
    let _ = client.read_resource(ReadResourceRequestParams::new("note://hello")).await.inspect_err(report);
    client.cancel().await?;
    Ok(())
}
