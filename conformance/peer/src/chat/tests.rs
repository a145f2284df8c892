//! Tests of the chat client, against an endpoint on loopback.

use std::sync::{Arc, Mutex};

use super::*;
use crate::wire::headers::header;
use crate::wire::http;

const KEY: &str = "key-for/the-test";

/// Asks once of an endpoint that gives `answers` in turn. Gives the outcome, and each request with its path and key.
async fn asked(answers: &[(u16, &str)]) -> (Result<Reply, Error>, Vec<Value>) {
    let listener = http::listen(0).await.unwrap();
    let url = format!("http://{}/v1/", listener.local_addr().unwrap());
    let answers: Arc<Vec<_>> = Arc::new(answers.iter().map(|(status, body)| (*status, body.to_string())).collect());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let server = http::serve(listener, move |request| {
        let (answers, seen) = (answers.clone(), seen.clone());
        async move {
            let (head, body) = request.into_parts();
            let body: Value = serde_json::from_slice(&read_body(body).await.unwrap()).unwrap();
            let mut seen = seen.lock().unwrap();
            let (status, answer) = answers[seen.len().min(answers.len() - 1)].clone();
            seen.push(json!([head.uri.path(), header(&head.headers, "authorization"), body]));
            http::json(StatusCode::from_u16(status).unwrap(), answer)
        }
    });
    let mut endpoint = Endpoint::new(&url, "small", Some(format!("{KEY}\n"))).unwrap();
    (endpoint.retries, endpoint.pause) = (2, Duration::ZERO);
    let messages = [json!({"role": "user", "content": "Hello"})];
    let outcome = tokio::select! {
        outcome = endpoint.complete(&messages, &[]) => outcome,
        never = server => match never {},
    };
    (outcome, requests.lock().unwrap().clone())
}

#[tokio::test]
async fn a_passing_failure_is_tried_again_and_a_loose_reply_is_tidied() {
    let call = json!({"function": {"name": "add", "arguments": {"a": 1}}});
    let message = json!({"content": format!("I saw {KEY}"), "refusal": null, "tool_calls": [call]});
    let good = json!({"choices": [{"message": message}], "usage": {"total_tokens": 9}}).to_string();
    let (reply, requests) = asked(&[(429, ""), (200, "<html>"), (200, &good)]).await;
    let call = json!({"id": "call_1_0", "type": "function", "function": {"name": "add", "arguments": r#"{"a":1}"#}});
    let reply = reply.unwrap();
    assert_eq!(reply.message, json!({"role": "assistant", "content": "I saw [key]", "tool_calls": [call]}));
    assert_eq!(reply.tokens, Some(9));
    let body = json!({"model": "small", "messages": [{"role": "user", "content": "Hello"}]});
    assert_eq!(requests, vec![json!(["/v1/chat/completions", format!("Bearer {KEY}"), body]); 3]);
}

#[tokio::test]
async fn only_what_may_pass_is_tried_again_and_no_error_quotes_the_key() {
    let echo = json!({"detail": format!("bad {KEY}")}).to_string().replace('/', "\\/");
    for (status, kind, tries) in
        [(500, "Failed", 3), (503, "Unavailable", 3), (400, "Refused", 1), (401, "Unusable", 1), (307, "Unusable", 1)]
    {
        let (outcome, requests) = asked(&[(status, &echo)]).await;
        let error = format!("{:?}", outcome.unwrap_err());
        assert!(error.starts_with(kind) && error.contains("bad [key]"), "{error}");
        assert_eq!(requests.len(), tries);
    }
}

#[test]
fn a_key_never_travels_in_the_clear() {
    let made = |url| Endpoint::new(url, "small", Some(KEY.into())).map(|endpoint| endpoint.url.to_string()).ok();
    assert_eq!(made("http://model.invalid/v1"), None);
    assert_eq!(made("https://me:secret@model.invalid/v1"), None);
    assert!(Endpoint::new("http://model.invalid/v1?key=in-the-query", "small", None).is_err());
    assert!(Endpoint::new("http://model.invalid/v1?version=1", "small", None).is_ok());
    let whole = "https://model.invalid/v1/chat/completions?version=1";
    assert_eq!(made(whole).as_deref(), Some(whole));
}

#[test]
fn a_key_in_the_query_is_hidden_and_a_dummy_is_not() {
    let endpoint = Endpoint::new("https://model.invalid/v1?key=in%2Fthe-query", "small", Some("a".into())).unwrap();
    assert_eq!(endpoint.without_key("read_page in%2Fthe-query in/the-query"), "read_page [key] [key]");
}
