//! The namespaces of several servers: `git__status` for a tool or prompt, and `git+file:///a` for a resource.

use serde_json::Value;

use super::options::Server;
use crate::{Error, excerpt, rpc};

pub const NAME: &str = "__";
/// The result is a URI again, of another scheme.
pub const URI: &str = "+";

/// Gives each of several servers a name that holds neither separator, so that no server can reach into another's space.
pub fn assign(servers: &mut [Server]) -> Result<(), Error> {
    if servers.is_empty() {
        return Err(Error::new("there is no server to connect to"));
    }
    if servers.len() == 1 {
        return Ok(());
    }
    for index in 0..servers.len() {
        let given = &servers[index].name;
        let name = given.to_ascii_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Err(Error(format!("the name of the server {} must begin with a letter", excerpt(given, 64))));
        }
        if servers[..index].iter().any(|earlier| earlier.name == name) {
            return Err(Error(format!("two servers would both be called {name}")));
        }
        servers[index].name = name;
    }
    Ok(())
}

/// Puts `server` and `separator` before the string at `pointer`, if there is one.
pub fn qualify(server: &str, separator: &str, holder: &mut Value, pointer: &str) {
    if let Some(Value::String(name)) = holder.pointer_mut(pointer) {
        *name = format!("{server}{separator}{name}");
    }
}

/// Where a request that is for one server names it, and the separator there.
pub fn place(request: &Value) -> Option<(&'static str, &'static str)> {
    Some(match rpc::method(request) {
        "tools/call" | "prompts/get" => ("/params/name", NAME),
        "completion/complete" if request["params"]["ref"]["type"] == "ref/prompt" => ("/params/ref/name", NAME),
        "completion/complete" => ("/params/ref/uri", URI),
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => ("/params/uri", URI),
        _ => return None,
    })
}

/// Takes the server's name out of a request, and gives it.
pub fn unqualify(request: &mut Value) -> Option<String> {
    let (pointer, separator) = place(request)?;
    let qualified = request.pointer_mut(pointer)?;
    let (server, name) = qualified.as_str()?.split_once(separator)?;
    let server = server.to_owned();
    *qualified = name.into();
    Some(server)
}

/// Qualifies the resources that a result names, and the requests nested in it.
pub fn qualify_result(server: &str, result: &mut Value) {
    for (member, pointers) in [
        ("contents", &["/uri"][..]),
        ("content", &["/uri", "/resource/uri"]),
        ("messages", &["/content/uri", "/content/resource/uri"]),
    ] {
        for item in result.get_mut(member).and_then(Value::as_array_mut).into_iter().flatten() {
            pointers.iter().for_each(|pointer| qualify(server, URI, item, pointer));
        }
    }
    for (_, request) in result.get_mut("inputRequests").and_then(Value::as_object_mut).into_iter().flatten() {
        qualify_unasked(server, request);
    }
}

/// The host sees one server, so a question says whose it is, and cannot pass for one of ours.
pub fn qualify_unasked(server: &str, message: &mut Value) {
    match rpc::method(message) {
        "elicitation/create" => qualify(&format!("The server {server} asks"), ": ", message, "/params/message"),
        "notifications/resources/updated" => qualify(server, URI, message, "/params/uri"),
        _ => {}
    }
}
