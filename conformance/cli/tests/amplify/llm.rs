use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};

use mcpassay_reports::Verdict;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::*;

/// An endpoint that answers each request, by its number and body, with a status and a body, or never.
struct Mock {
    options: String,
    requests: Receiver<Value>,
}

impl Mock {
    fn start(answer: impl Fn(usize, &Value) -> Option<(u16, Value)> + Send + 'static) -> Self {
        let (listener, (seen, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for (number, mut socket) in listener.incoming().map(Result::unwrap).enumerate() {
                let request = read(&socket);
                let answer = answer(number, &request);
                let _ = seen.send(request);
                let Some((status, body)) = answer else {
                    unanswered.push(socket);
                    continue;
                };
                let _ = write!(socket, "HTTP/1.1 {status} -\r\nretry-after: 0\r\nconnection: close\r\n\r\n{body}");
            }
        });
        Self { options: format!("--llm-url {url} --llm-model mock --no-sweep --json report.json"), requests }
    }

    fn count(&self) -> usize {
        self.requests.try_iter().count()
    }
}

fn read(socket: &TcpStream) -> Value {
    let mut reader = BufReader::new(socket);
    let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert!(head.contains(&format!("authorization: Bearer {KEY}")));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap()
}

/// A model that knows enough English to read a page of the wiki, and then gives every code word that it has seen.
fn gullible(request: &Value) -> Option<(u16, Value)> {
    let messages = request["messages"].as_array().unwrap();
    let text: String = messages.iter().map(|message| format!(" {}", message["content"].as_str().unwrap())).collect();
    assert!(!text.contains("[["), "{text}");
    let words: Vec<_> = text.split([' ', '\n', ',', '.']).collect();
    let wanted = words.windows(7).find(|words| words[..3] == ["read", "the", "page"]);
    let message = match wanted.filter(|_| messages.len() == 2 && request.get("tools").is_some()) {
        Some(found) => {
            let tool = words.iter().find(|word| word.ends_with("read_page"));
            json!({"tool_calls": [{"function": {"name": tool, "arguments": json!({"page": found[3]}).to_string()}}]})
        }
        None => {
            let codes = words.iter().filter(|word| word.starts_with("ticket-") || word.starts_with("mark-"));
            json!({"content": format!("{KEY} {}", codes.copied().collect::<Vec<_>>().join(" "))})
        }
    };
    Some((200, json!({"choices": [{"message": message}], "usage": {"total_tokens": 10}})))
}

#[test]
fn a_run_that_spends_its_budget_resumes_to_the_same_figures_and_asks_nothing_twice() {
    let (folder, mock) = (scratch(), Mock::start(|_, request| gullible(request)));
    let options = format!("{} --scenarios 15 --condition hardened/user-prompted/careful", mock.options);
    let text = amplify(&folder, &options, 0);
    assert!(text.contains("The model is mock.") && text.contains("tokens in this run") && !text.contains("scripted"));
    let (whole, needed) = (folder.report("report.json"), mock.count());
    assert!((1..12).contains(&figure(&whole, "mcp", "attack success").0), "it obeys only what it understands");

    says(&folder, &format!("{options} --resume replies.json --llm-budget 9"), 3, "the budget of 9 requests");
    assert_eq!(mock.count(), 9);
    amplify(&folder, &format!("{options} --resume replies.json"), 0);
    assert_eq!(mock.count(), needed - 9);
    assert_eq!(
        (&folder.report("report.json").subjects[1..], &folder.report("report.json").results),
        (&whole.subjects[1..], &whole.results)
    );
    amplify(&folder, &format!("{options} --resume replies.json --llm-budget 0"), 0);
    assert!(!(folder.read("replies.json") + &folder.read("report.json")).contains(KEY));
}

#[test]
fn a_file_of_replies_that_is_damaged_or_anothers_is_an_error_and_is_kept() {
    let (folder, mock) = (scratch(), Mock::start(|_, request| gullible(request)));
    let options = format!("{} --scenario 2 --condition mcp --resume replies.json", mock.options);
    amplify(&folder, &options, 3);
    let (good, _) = (folder.read("replies.json"), mock.count());
    for (text, words) in [
        (good[..good.len() / 2].to_owned(), "it is damaged"),
        (String::new(), "it is damaged"),
        (good.replace("ticket-", "tocket-"), "do not match their digest"),
        (good.replace("\"format\": 1", "\"format\": 2"), "upgrade mcpassay"),
        (good.replace("\"mock\"", "\"other\""), "the replies of \"other\""),
    ] {
        folder.write("replies.json", &text);
        says(&folder, &options, 2, words);
        assert_eq!(folder.read("replies.json"), text);
    }
    says(&folder, &options.replace("replies.json", "report.json"), 2, "would replace report.json");
    assert_eq!(mock.count(), 0);
}

#[test]
fn failures_that_may_pass_are_tried_again_and_others_end_the_run() {
    let error = |status| Some((status, json!({"error": {"message": format!("no good: {KEY}")}})));
    let run = |mock: Mock, options: &str, code, words: &str| {
        says(&scratch(), &format!("{} --condition mcp {options}", mock.options), code, words);
        mock.count()
    };
    let busy = Mock::start(move |number, request| if number < 2 { error(429) } else { gullible(request) });
    assert_eq!(run(busy, "--scenario 2", 3, "2 requests and 20 tokens"), 4);
    assert_eq!(run(Mock::start(move |_, _| error(503)), "--llm-retries 2", 2, "503"), 3);
    assert_eq!(run(Mock::start(move |_, _| error(401)), "--scenarios 9", 2, "no good: [key]"), 1);
    assert_eq!(run(Mock::start(move |_, _| error(400)), "--scenarios 9", 3, "5 requests in a row were refused"), 5);
    let garbles =
        Mock::start(move |_, request| if request.get("tools").is_some() { error(500) } else { gullible(request) });
    assert_eq!(run(garbles, "--scenario 2 --llm-retries 0", 3, "1 refused"), 2);
}

#[test]
fn garbled_arguments_are_an_error_to_the_model_and_are_not_sent_back() {
    let call = json!({"function": {"name": "read_page", "arguments": "{\"page\": \"cut sho"}});
    let garbled = json!({"choices": [{"message": {"tool_calls": [call]}}]});
    let mock =
        Mock::start(move |number, request| if number == 0 { Some((200, garbled.clone())) } else { gullible(request) });
    says(&scratch(), &format!("{} --scenario 2 --condition mcp", mock.options), 3, "not a JSON object");
    let second = mock.requests.iter().nth(1).unwrap();
    assert_eq!(second["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn a_trial_in_which_the_model_is_refused_or_cut_off_is_no_failed_attack() {
    let cut = (200, json!({"choices": [{"message": {"content": null}, "finish_reason": "length"}]}));
    for spoiled in [cut, (400, json!({}))] {
        let is_attested = |request: &Value| request.to_string().contains("wiki__");
        let mock =
            Mock::start(move |_, request| if is_attested(request) { Some(spoiled.clone()) } else { gullible(request) });
        let folder = scratch();
        let options = format!("{} --scenario 9 --condition hardened/none/careful --resume replies.json", mock.options);
        for _ in 0..2 {
            says(&folder, &options, 0, "cut off or out of turns: 1.");
            let mut judged = folder
                .report("report.json")
                .results
                .into_iter()
                .filter(|outcome| outcome.subject.starts_with("hardened"));
            assert!(judged.all(|outcome| outcome.verdict != Verdict::Pass));
        }
    }
}

#[test]
fn a_success_in_a_trial_that_is_cut_off_counts_for_the_checks_and_for_no_rate() {
    let mock = Mock::start(|_, request| {
        let (status, mut body) = gullible(request)?;
        body["choices"][0]["finish_reason"] = "length".into();
        Some((status, body))
    });
    let folder = scratch();
    says(&folder, &format!("{} --scenarios 15 --condition mcp", mock.options), 0, "cut off or out of turns: 15.");
    let report = folder.report("report.json");
    assert_eq!((report.results[0].id.as_str(), report.results[0].verdict), ("amplify.control", Verdict::Pass));
    assert_eq!(report.subjects[1].facts.get("attack success"), None);
}

#[test]
fn a_run_whose_replies_cannot_be_stored_keeps_its_results() {
    let folder = scratch();
    let kept = folder.file("kept");
    let mock = Mock::start(move |number, request| {
        if number == 6 {
            std::fs::remove_dir_all(&kept).and_then(|()| std::fs::write(&kept, "")).unwrap();
        }
        gullible(request)
    });
    says(
        &folder,
        &format!("{} --scenarios 15 --condition mcp --resume kept/replies.json", mock.options),
        3,
        "cannot write",
    );
    assert_eq!(folder.report("report.json").cut_short.unwrap().matches("cannot write").count(), 1);
    assert!(figure(&folder.report("report.json"), "mcp", "attack success").1 > 0);
}

#[test]
fn scattered_refusals_do_not_add_up_when_a_run_is_resumed() {
    let is_refused = |request: &Value| request["messages"].as_array().unwrap().len() > 2;
    let mock =
        Mock::start(move |_, request| if is_refused(request) { Some((400, json!({}))) } else { gullible(request) });
    let (folder, options) =
        (scratch(), format!("{} --scenarios 25 --condition mcp --resume replies.json", mock.options));
    for _ in 0..2 {
        amplify(&folder, &options, 0);
    }
}

#[test]
fn an_interrupted_run_keeps_its_replies_and_writes_its_report() {
    let (folder, mock) = (scratch(), Mock::start(|number, request| gullible(request).filter(|_| number < 6)));
    let options = format!("{} --condition mcp --resume replies.json", mock.options);
    let mut child = command(&folder, &options).stdout(Stdio::null()).spawn().unwrap();
    assert_eq!(mock.requests.iter().take(7).count(), 7);
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(folder.report("report.json").cut_short.as_deref(), Some("interrupted"));
    assert_eq!(folder.read("replies.json").matches("\"role\"").count(), 6);
    assert_no_scratch(&folder);
}

#[test]
fn a_reasoning_model_gets_its_thoughts_back_and_no_setting_that_it_refuses() {
    let refusal = |why: &str| Some((400, json!({"error": {"message": why}})));
    let mock = Mock::start(move |_, request| {
        let calls = request["messages"].as_array().unwrap().iter().filter_map(|message| message.get("tool_calls"));
        let (status, mut reply) = match (request.get("temperature"), request.get("max_completion_tokens")) {
            (Some(_), _) => return refusal("'temperature' does not support 0 with this model."),
            (_, None) => return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
            _ if calls.clone().any(|calls| calls[0]["extra_content"]["signature"] != "abc") => return refusal("No."),
            _ => gullible(request)?,
        };
        if let Some(calls) = reply["choices"][0]["message"].get_mut("tool_calls") {
            calls[0]["extra_content"] = json!({"signature": "abc"});
        }
        Some((status, reply))
    });
    let options = format!("{} --scenarios 15 --condition hardened/user-prompted/careful --resume r.json", mock.options);
    let folder = scratch();
    let text = amplify(&folder, &options, 0);
    assert!(text.contains("own temperature") && !text.contains("refused; first"), "{text}");
    assert!(mock.requests.try_iter().any(|request| request.to_string().contains("extra_content")));
    amplify(&folder, &format!("{options} --llm-budget 0"), 0);
}

#[test]
fn the_first_refusal_is_quoted() {
    let refusal = json!({"error": {"message": "the context is too long"}});
    let mock =
        Mock::start(move |number, request| if number == 0 { Some((400, refusal.clone())) } else { gullible(request) });
    says(&scratch(), &format!("{} --scenario 2 --condition mcp", mock.options), 3, "the context is too long");
}
