//! mcpassay's generator and monitors, pointed at a server in this process.

use std::time::Duration;

use initials::Initials;
use mcpassay_harness::fuzz::{InProcess, Options};
use mcpassay_reports::{Verdict, terminal};
use proptest::prelude::*;
use rmcp::ServiceExt;

async fn start(server: Initials, mut options: Options) -> InProcess {
    options.revision("2025-11-25").unwrap();
    (options.seed, options.cases, options.time) = (1, Some(2000), None);
    let serve = move |stream| async move {
        if let Ok(running) = server.serve(stream).await {
            let _ = running.waiting().await;
        }
    };
    InProcess::start(serve, options).await.unwrap()
}

#[tokio::test]
async fn a_search_finds_no_failure() {
    let run = start(Initials { by_bytes: false }, Options::default()).await.search().await.unwrap();
    assert_eq!(run.report.exit_code(), 0, "{}", terminal::render(&run.report, terminal::Options::default()));
}

#[tokio::test]
async fn a_search_finds_the_slip() {
    let mut options = Options::default();
    options.only("tools.call.in-time").timeout(Duration::from_secs(1));
    options.max_findings = Some(1);
    let run = start(Initials { by_bytes: true }, options).await.search().await.unwrap();
    // The handler panics, so the call is never answered.
    let unanswered = run.report.results.iter().find(|outcome| outcome.id == "tools.call.in-time").unwrap();
    assert!(unanswered.wire[0].text.contains('é'), "{unanswered:?}");
}

#[test]
fn no_conversation_breaks_a_must() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let server = runtime.block_on(start(Initials { by_bytes: false }, Options::default()));
    proptest!(ProptestConfig::with_cases(64), |(input in prop::collection::vec(any::<u8>(), 0..100))| {
        let alarms = runtime.block_on(server.check(&input)).unwrap();
        prop_assert!(alarms.iter().all(|alarm| alarm.verdict != Verdict::Fail), "{alarms:#?}");
    });
}
