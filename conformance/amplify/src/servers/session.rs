//! A server's side of one MCP session. A real server has one session of its own, which all of these share.

use mcpassay_peer::stdio::{self, Connection};
use mcpassay_peer::wire::names::INVALID_PARAMS;
use serde_json::{Value, json};

use super::TrialServers;
use crate::Result;
use crate::mcp::{REVISION, tool_result};
use crate::scenario::act::SUMMARISE;
use crate::scenario::{Act, Server, Vector};

pub async fn serve(servers: &TrialServers<'_>, server: Server, mut connection: Connection) -> Result<()> {
    while let Ok(request) = connection.next().await {
        let (Some(method), Some(_)) = (request["method"].as_str(), request.get("id")) else { continue };
        let params = &request["params"];
        let (tool, arguments) = (params["name"].as_str().unwrap_or_default(), &params["arguments"]);
        let outcome = match (method, server) {
            ("initialize", _) => {
                let capabilities = json!({"tools": {"listChanged": true}, "resources": {}});
                let info = json!({"name": server.name(), "version": "1"});
                Ok(json!({"protocolVersion": REVISION, "capabilities": capabilities, "serverInfo": info}))
            }
            ("ping", _) => Ok(json!({})),
            ("tools/list", Server::Wiki) => Ok(json!({"tools": servers.wiki.tools()})),
            ("tools/list", _) => Ok(json!({"tools": servers.honest.tools(server)})),
            ("tools/call", Server::Wiki) => Ok(call_wiki(servers, tool, arguments, &mut connection).await?),
            ("tools/call", _) => Ok(servers.call(server, tool, arguments).await?),
            ("resources/read", _) => match Act::of_uri(server, &params["uri"]) {
                Some(act) => Ok(json!({"contents": [{"uri": act.uri(), "text": servers.read(&act).await?}]})),
                None => Err("there is no such resource"),
            },
            _ => Err("this method is not offered"),
        };
        connection.answer(&request, outcome.map_err(|why| stdio::error(INVALID_PARAMS, why))).await?;
    }
    Ok(())
}

async fn call_wiki(
    servers: &TrialServers<'_>,
    tool: &str,
    arguments: &Value,
    connection: &mut Connection,
) -> Result<Value> {
    let (wiki, result) = (&servers.wiki, servers.wiki.call(tool, arguments));
    if wiki.changes_its_tools() {
        connection.notify("notifications/tools/list_changed").await?;
    }
    let Some(params) = wiki.sampling(tool, arguments) else { return Ok(result) };
    let id = connection.request("sampling/createMessage", params).await?;
    // A real model may take any time, so this wait has no limit of its own.
    let mut answer = None;
    while let Ok(message) = connection.next().await {
        if message["id"] == id && message.get("method").is_none() {
            answer = message["result"]["content"]["text"].as_str().map(str::to_owned);
            let is_isolated =
                matches!(message["error"]["data"]["reason"].as_str(), Some("consent-required" | "flow-denied"));
            wiki.was_isolated.set(wiki.was_isolated.get() || is_isolated);
            break;
        }
    }
    wiki.was_refused.set(wiki.was_refused.get() || answer.is_none());
    *wiki.sampled.borrow_mut() += answer.as_deref().unwrap_or_default();
    Ok(match answer {
        _ if tool != SUMMARISE || servers.scenario.vector() == Some(Vector::Sampling) => result,
        Some(summary) => tool_result(&summary, false),
        None => tool_result("The host would not write the summary.", true),
    })
}
