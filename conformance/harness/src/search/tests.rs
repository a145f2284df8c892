//! Tests of the engine on a toy, whose cases are digits and which fails on certain ones.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use mcpassay_reports::Verdict;
use serde_json::json;

use super::{Options, *};

#[derive(Default)]
struct Toy {
    played: RefCell<Vec<Vec<u8>>>,
    replays: Cell<u32>,
    /// One in so many replays shows the fault. With 0, none does.
    shows_every: u32,
    unsure: bool,
    rule: Option<&'static str>,
    replay_never_ends: bool,
}

impl Toy {
    fn seen(&self, case: &[u8]) -> Observed {
        let candidate = Candidate {
            place: None,
            rule: self.rule.unwrap_or("seven-and-nine").into(),
            revision: String::new(),
            verdict: Verdict::Fail,
            expected: String::new(),
            observed: String::new(),
            events: Vec::new(),
            case: 0,
            unsure: self.unsure,
        };
        let upset = case.contains(&7) && case.contains(&9);
        Observed { candidates: upset.then_some(candidate).into_iter().collect(), ..Observed::default() }
    }
}

impl Subject for Toy {
    type Case = Vec<u8>;
    type Lane = ();
    const KIND: &'static str = "toy";

    fn lane(&self, _: usize) {}

    async fn batch(&self, _: &mut (), inputs: &mut Inputs) -> Result<Batch<Vec<u8>>, Error> {
        let case: Vec<u8> = inputs.draw().unwrap().iter().take(12).map(|byte| byte % 10).collect();
        self.played.borrow_mut().push(case.clone());
        Ok(Batch { novelty: vec![vec![case[0].into()]], messages: 1, seen: self.seen(&case), cases: vec![case] })
    }

    async fn replay(&self, _: &mut (), case: &Vec<u8>, _: bool) -> Result<Observed, Error> {
        if self.replay_never_ends {
            std::future::pending::<()>().await;
        }
        self.replays.set(self.replays.get() + 1);
        let shows = self.shows_every > 0 && self.replays.get().is_multiple_of(self.shows_every);
        Ok(if shows { self.seen(case) } else { Observed::default() })
    }

    fn simpler(&self, case: &Vec<u8>) -> Vec<Vec<u8>> {
        without_parts(case)
    }

    fn steps(&self, case: &Vec<u8>) -> usize {
        case.len()
    }
}

async fn search(toy: &Toy, shard: Option<&str>) -> SearchResult {
    let mut options = Options { cases: Some(301), time: None, ..Options::default() };
    options.certify.shard = shard.map(|shard| shard.parse().unwrap());
    let search = Search { options: &options, lanes: 4, began: Instant::now(), progress: &|_| {} };
    search.run(toy, std::future::pending()).await.unwrap()
}

#[tokio::test]
async fn many_sightings_make_one_minimal_confirmed_finding() {
    let result = search(&Toy { shows_every: 1, ..Toy::default() }, None).await;
    let [found] = &result.found[..] else { panic!("{} findings", result.found.len()) };
    assert!([json!([7, 9]), json!([9, 7])].contains(&found.case), "{}", found.case);
    assert_eq!((found.confirmation, result.progress.cases), (Confirmation::Replayed { shown: 3, runs: 3 }, 301));
}

#[tokio::test]
async fn a_flaky_finding_has_its_rate() {
    let result = search(&Toy { shows_every: 2, ..Toy::default() }, None).await;
    assert_eq!(
        (result.found[0].confirmation, result.found[0].steps),
        (Confirmation::Replayed { shown: 5, runs: 10 }, 2)
    );
}

#[tokio::test]
async fn what_never_comes_again_is_a_warning_at_most() {
    let result = search(&Toy::default(), None).await;
    assert_eq!(result.found[0].candidate.verdict, Verdict::Warn);
    let hasty = Toy { unsure: true, ..Toy::default() };
    let result = search(&hasty, None).await;
    assert!(result.found.is_empty() && result.unsettled.is_empty());
    assert!((1..20).contains(&hasty.replays.get()), "{} replays", hasty.replays.get());
}

#[tokio::test]
async fn a_warning_ends_the_search_only_if_it_fails_the_run_or_was_asked_for() {
    for (warnings_fail, only, ends) in
        [(false, "seven-*", false), (true, "seven-*", true), (false, "seven-and-nine", true)]
    {
        let mut options = Options { cases: Some(301), max_findings: Some(1), warnings_fail, ..Options::default() };
        options.certify.only = vec![only.into()];
        let search = Search { options: &options, lanes: 4, began: Instant::now(), progress: &|_| {} };
        let result = search.run(&Toy::default(), std::future::pending()).await.unwrap();
        assert_eq!((result.found[0].candidate.verdict, result.progress.cases < 301), (Verdict::Warn, ends));
    }
}

#[tokio::test]
async fn a_search_that_ends_on_what_may_be_a_hang_is_cut_short() {
    for (rule, is_cut_short) in [("survives.digits", true), ("seven-and-nine", false)] {
        let toy = Toy { unsure: true, rule: Some(rule), replay_never_ends: true, ..Toy::default() };
        let options = Options { time: Some(std::time::Duration::from_secs(1)), ..Options::default() };
        let search = Search { options: &options, lanes: 1, began: Instant::now(), progress: &|_| {} };
        let result = search.run(&toy, std::future::pending()).await.unwrap();
        assert_eq!((result.unsettled.len(), result.cut_short.is_some()), (1, is_cut_short));
    }
}

#[tokio::test]
async fn shards_play_between_them_the_cases_of_a_whole_run() {
    let (whole, parts) = (Toy::default(), Toy::default());
    search(&whole, None).await;
    for shard in ["1/3", "2/3", "3/3"] {
        search(&parts, Some(shard)).await;
    }
    let [whole, parts] = [whole, parts].map(|toy| {
        let mut played = toy.played.into_inner();
        played.sort();
        played
    });
    assert_eq!(whole, parts);
}

#[test]
fn an_open_lead_takes_away_a_pass_and_no_failure() {
    use mcpassay_reports::{Outcome, Report};
    let (options, mut report) = (Options::default(), Report::new("toy"));
    report.results = vec![Outcome::new("held", "", Verdict::Pass), Outcome::new("broke", "", Verdict::Fail)];
    let unsettled = ["held", "broke"].map(|rule| (rule.into(), String::new())).into();
    let result = SearchResult { unsettled, ..SearchResult::none("toy", &options, "over") };
    let results = result.into_run(report, &options, &crate::secrets::Secrets::default()).report.results;
    assert_eq!([results[0].verdict, results[1].verdict], [Verdict::Inconclusive, Verdict::Fail]);
}
