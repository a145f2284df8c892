//! Chooses the request at which a client gets each kind of hostile answer.
//!
//! A covering array makes every two of these meet: its kind, the request
//! that gets it, the stage of that request, a body or a stream, and a result or an error. Starting the client is the
//! cost, so the cases of one kind share a run wherever the client is known to get from one to the next.

use std::cmp::Reverse;

use Provocation as Kind;

use crate::client::scenarios::prelude::*;
use crate::run::covering::pairwise;

pub(crate) type Variants = Vec<(&'static str, Vec<Act>)>;

/// One kind of hostile answer.
pub(crate) struct Theme {
    pub kind: Kind,
    pub after: After,
    /// The ways to give it, by the names of their scenarios. The first is the plainest.
    pub variants: fn(&Plan, &Case) -> Variants,
    /// Whether it is made of messages, which may come in a body or on a stream.
    pub is_message: bool,
    /// Whether it holds the answer, which may be a result or an error.
    pub has_outcomes: bool,
}

/// What has become of the client's request afterwards.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum After {
    Answered,
    /// It is answered if its channel stays open, and has failed otherwise.
    Garbled,
    Failed,
    /// So has the whole connection.
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    First,
    /// The second page of a list, or the retry of a round trip.
    Later,
    /// The same request again, after its session has expired.
    Renewed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Result,
    Error,
    /// A result with `isError`, and every kind of content.
    ToolError,
}

const STAGES: [Stage; 3] = [Stage::First, Stage::Later, Stage::Renewed];
const OUTCOMES: [Outcome; 3] = [Outcome::Result, Outcome::Error, Outcome::ToolError];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Case<'a> {
    /// A cue.
    pub on: &'a str,
    /// The place of that cue among all.
    pub number: usize,
    pub stage: Stage,
    /// Whether a Streamable HTTP response is an event stream.
    pub streamed: bool,
    pub outcome: Outcome,
}

impl Case<'_> {
    /// Whether it is the plainest, with which the scenario that is named after the theme begins.
    pub fn is_first(&self, plan: &Plan) -> bool {
        self.on == plan.work && self.is_plain()
    }

    fn is_plain(&self) -> bool {
        self.stage == Stage::First && !self.streamed && self.outcome == Outcome::Result
    }

    fn is_request(&self) -> bool {
        ![LISTEN, DELETE, NOTIFY].contains(&self.on)
    }

    /// Whether a true answer can follow one that cannot be read.
    pub fn stays_open(&self, plan: &Plan) -> bool {
        self.is_request() && (self.streamed || plan.peer.transport.has_one_stream())
    }

    /// The answer with its outcome, and then these edits.
    pub fn answer(&self, plan: &Plan, edits: Vec<Edit>) -> Act {
        let outcome = match self.outcome {
            Outcome::Result => Vec::new(),
            Outcome::Error => {
                vec![remove("result"), set("error", json!({"code": -32603, "message": "Refused by mcpassay"}))]
            }
            Outcome::ToolError => [super::unusual::content(plan, self.on), vec![set("result.isError", true)]].concat(),
        };
        Answer([outcome, edits].concat())
    }

    fn fits(&self, plan: &Plan, theme: &Theme) -> bool {
        let (routine, is_later) = (&plan.peer.routine, plan.later.contains(&self.on));
        let place = match (self.on, theme.kind) {
            (LISTEN, Kind::BadResult | Kind::Doubled) => false,
            (LISTEN, _) if theme.is_message => true,
            (LISTEN | DELETE, kind) => matches!(kind, Kind::ErrorStatus | Kind::Disconnect | Kind::NoMessage),
            (NOTIFY, kind) => kind == Kind::ErrorStatus || (kind == Kind::Disconnect && plan.on(Transport::Http)),
            // The controls have refused the opening already, and no request may come before its result.
            (_, Kind::Error | Kind::BadRequest) => is_later || self.on == plan.work,
            _ => true,
        };
        let stage = match self.stage {
            Stage::First => true,
            Stage::Later => routine.pages_through.contains(self.on) || plan.echoes(Slot::State, self.on),
            Stage::Renewed => routine.renews,
        };
        let outcome = match self.outcome {
            Outcome::Result => true,
            Outcome::Error => theme.has_outcomes,
            Outcome::ToolError => theme.has_outcomes && self.on == "tools/call",
        };
        let has_choice = plan.on(Transport::Http) && theme.is_message && theme.after != After::Answered;
        place && (self.is_plain() || (is_later && stage && outcome && (has_choice || !self.streamed)))
    }

    /// Whether the client can be expected to go on to its next request.
    fn lets_go_on(&self, plan: &Plan, theme: &Theme) -> bool {
        let is_answered = theme.after == After::Answered || (theme.after == After::Garbled && self.stays_open(plan));
        match self.on {
            LISTEN => true,
            NOTIFY => false,
            _ if !plan.later.contains(&self.on) => is_answered,
            _ => {
                theme.after != After::Over
                    && (plan.survives_error(self.on) || (is_answered && self.outcome == Outcome::Result))
            }
        }
    }
}

/// The cues that can get a hostile answer, in the order in which a client comes to them.
fn places<'a>(plan: &Plan<'a>) -> Vec<&'a str> {
    let methods = plan.peer.routine.methods.iter().map(String::as_str);
    let mut places: Vec<&str> = methods.filter(|method| !plan.later.contains(method)).collect();
    if plan.peer.transport.is_http() && !plan.peer.stateless() {
        places.push(NOTIFY);
    }
    places.extend(plan.peer.routine.listens.then_some(LISTEN).filter(|_| !plan.peer.stateless()));
    places.extend(&plan.later);
    places.extend((plan.on(Transport::Http) && !plan.peer.stateless()).then_some(DELETE));
    places
}

/// The cases of each theme.
fn cases<'a>(plan: &Plan<'a>, themes: &[Theme]) -> Vec<Vec<Case<'a>>> {
    let places = places(plan);
    let case = |[_, number, stage, streamed, outcome]: [usize; 5]| Case {
        on: places[number],
        number,
        stage: STAGES[stage],
        streamed: streamed == 1,
        outcome: OUTCOMES[outcome],
    };
    let mut rows = pairwise([themes.len(), places.len(), STAGES.len(), 2, OUTCOMES.len()], |row| {
        case(row).fits(plan, &themes[row[0]])
    });
    rows.sort_unstable();
    (0..themes.len()).map(|theme| rows.iter().filter(|row| row[0] == theme).map(|row| case(*row)).collect()).collect()
}

/// The cases that share a start, and what they add to the runs before: 0 is a request, 1 another value, 2 only pairs.
type Run<'a> = (Vec<Case<'a>>, usize);

/// Shares out the cases among runs. The first begins with the plainest case, which nothing can then keep from the client.
fn runs<'a>(plan: &Plan<'a>, theme: &Theme, mut cases: Vec<Case<'a>>) -> Vec<Run<'a>> {
    let Some(at_work) = cases.iter().find(|case| case.on == plan.work) else { return Vec::new() };
    let first = Case { stage: Stage::First, streamed: false, outcome: Outcome::Result, ..*at_work };
    cases.retain(|case| *case != first);
    let (mut runs, mut placed) = (vec![(vec![first], 0)], vec![first]);
    let rank = |case: &Case, placed: &[Case]| {
        let is_new = |same: fn(&Case, &Case) -> bool| !placed.iter().any(|other| same(case, other));
        let values = [
            is_new(|a, b| a.stage == b.stage),
            is_new(|a, b| a.streamed == b.streamed),
            is_new(|a, b| a.outcome == b.outcome),
        ];
        let (values, is_new_place) = (values.into_iter().filter(|is_new| *is_new).count(), is_new(|a, b| a.on == b.on));
        let rank = if is_new_place && case.is_request() { 0 } else { 2 - usize::from(is_new_place || values > 0) };
        (rank, !plan.later.contains(&case.on), Reverse(values))
    };
    while let Some(best) = (0..cases.len()).min_by_key(|&index| rank(&cases[index], &placed)) {
        let case = cases.remove(best);
        let joined = runs.iter().enumerate().find_map(|(index, (run, _))| {
            let mut run = [&run[..], &[case]].concat();
            run.sort_by_key(|case| case.number);
            let flows = run.windows(2).all(|pair| pair[0].number < pair[1].number && pair[0].lets_go_on(plan, theme));
            (flows && (index > 0 || run[0] == first)).then_some((index, run))
        });
        match joined {
            Some((index, run)) => runs[index] = (run, runs[index].1.min(rank(&case, &placed).0)),
            None => runs.push((vec![case], rank(&case, &placed).0)),
        }
        placed.push(case);
    }
    runs
}

pub(crate) fn add(plan: &mut Plan, themes: &[Theme]) {
    for (theme, cases) in themes.iter().zip(cases(plan, themes)) {
        let runs = runs(plan, theme, cases);
        let Some((first, _)) = runs.first() else { continue };
        let names: Vec<&str> = (theme.variants)(plan, &first[0]).into_iter().map(|(name, _)| name).collect();
        let mut variant = 0;
        for (index, (run, rank)) in runs.iter().enumerate() {
            let opens = run != first && run[0].is_request() && !plan.later.contains(&run[0].on);
            if !opens && run[0].on != NOTIFY && variant < names.len() {
                plan.add(script(plan, theme, names[variant].into(), variant, run));
                variant += 1;
                continue;
            }
            let name = match run[0].on {
                _ if opens && run[0].on == plan.opening => format!("{}.opening", names[0]),
                _ => format!("{}.{}", names[0], index + 1),
            };
            let script = script(plan, theme, name, 0, run);
            if opens && ALWAYS_AT_OPENING.contains(&theme.kind) {
                plan.add(script);
            } else {
                plan.more.push((*rank, script));
            }
        }
        for (variant, name) in names.iter().enumerate().skip(variant) {
            plan.add(script(plan, theme, (*name).into(), variant, first));
        }
    }
}

/// The kinds that real clients most often handle apart when they come first.
const ALWAYS_AT_OPENING: [Kind; 6] =
    [Kind::BadJson, Kind::BadResult, Kind::NoAnswer, Kind::Exit, Kind::StreamEnd, Kind::ErrorStatus];

fn script(plan: &Plan, theme: &Theme, name: String, variant: usize, run: &[Case]) -> Script {
    let (mut script, mut has_expired) = (Script::new(name), false);
    for case in run {
        match (case.stage, LISTS.iter().find(|list| list.method == case.on)) {
            (Stage::Later, Some(list)) => {
                script = script.once(case.on, crate::client::scenarios::patterns::lists::page(list, &["first"], "2"))
            }
            (Stage::Later, None) => {
                script =
                    script.once(case.on, crate::client::scenarios::patterns::round(json!({"requestState": "next"})))
            }
            (Stage::Renewed, _) if !std::mem::replace(&mut has_expired, true) => {
                script = script.once(case.on, [Expire])
            }
            _ => {}
        }
        let (_, mut acts) = (theme.variants)(plan, case).swap_remove(if case.is_request() { variant } else { 0 });
        if case.on == LISTEN {
            // There is no request to answer.
            acts.retain(|act| !matches!(act, Answer(edits) if edits.is_empty()));
        }
        let streams = case.streamed || (case.on == LISTEN && theme.is_message);
        script = script.once(case.on, [Note(theme.kind)].into_iter().chain(streams.then_some(Stream)).chain(acts));
    }
    let listens = run.iter().any(|case| case.on == LISTEN);
    let hangs_up = theme.kind == Kind::NoAnswer && plan.peer.stateless() && plan.on(Transport::Http);
    if listens || hangs_up {
        // The client has time to read its own stream, or to be seen closing that of a request.
        for cue in script.cues.iter_mut().filter(|cue| plan.later.contains(&cue.on.as_str())).take(if listens {
            1
        } else {
            usize::MAX
        }) {
            cue.acts.insert(usize::from(matches!(cue.acts[0], Note(_))), Pause(250));
        }
        script = script.always(ANY, [Pause(250), ANSWER]);
    }
    script
}
