//! The plain server that the harness plays behind a server under test, when that starts `{server}`.

use serde_json::{Value, json};

use crate::plain;

/// Tools that first give a `requestState`, where the revision has one.
const ASKING: [&str; 2] = ["ask_first", "ask_again"];

pub fn reply(request: &Value) -> Value {
    let (mut reply, params) = (plain::serve("application", request), &request["params"]);
    if let Some(Value::Array(tools)) = reply.pointer_mut("/result/tools") {
        let like = tools[0].clone();
        tools.extend(ASKING.map(|name| {
            let mut tool = like.clone();
            tool["name"] = name.into();
            tool
        }));
    }
    let asks = ASKING.iter().any(|name| params["name"] == *name) && params["requestState"].is_null();
    if asks && reply["result"]["resultType"].is_string() {
        reply["result"] = json!({"resultType": "input_required", "requestState": format!("for {}", request["id"])});
    }
    reply
}
