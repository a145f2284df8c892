//! From searches to verdicts.

use std::collections::BTreeMap;

use mcpassay_reports::{Outcome, Report, Search, Subject, Verdict};

use crate::choice::{Choice, Set};
use crate::design::{Design, Settings};
use crate::property::{Breach, Property, Witness};
use crate::search::{Budget, CutShort, Ending, Goal, prove, shortest};
use crate::trace::{Counterexample, Observer, Step};
use crate::worlds::{World, WorldName, with_world};

pub(crate) const UNMET: &str = "a property rests on another that fails";
const ADVICE: &str = "Allow more --time or --memory, or lower the design's [bounds].";

/// What the search for some breaches came to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// None can happen in the worlds searched, within the bounds, and honest work can finish.
    Holds,
    /// One can, like this.
    Broken(Counterexample),
    /// This one can, but the search for the shortest way to it did not finish.
    Untraced(Breach, CutShort),
    /// None can happen, but nor can this honest work.
    Blocked(Witness),
    /// The search did not finish.
    CutShort(CutShort),
}

/// A conclusion, and how much was searched to reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// The conclusion.
    pub conclusion: Conclusion,
    /// Distinct states: all of them if it holds, or those up to the counterexample.
    pub states: u64,
    /// The worlds that were searched.
    pub worlds: Vec<WorldName>,
    /// For a property that holds in its own worlds: those of its [assumptions](Property::assumptions) that do not.
    pub unmet: Set<Breach>,
}

impl Judgement {
    /// The conclusion as a report gives it.
    pub fn verdict(&self) -> Verdict {
        match self.conclusion {
            Conclusion::Holds if self.unmet.is_empty() => Verdict::Pass,
            Conclusion::Broken(_) | Conclusion::Untraced(..) | Conclusion::Blocked(_) => Verdict::Fail,
            Conclusion::Holds | Conclusion::CutShort(_) => Verdict::Inconclusive,
        }
    }

    /// The counterexample, if there is one.
    pub fn counterexample(&self) -> Option<&Counterexample> {
        if let Conclusion::Broken(counterexample) = &self.conclusion { Some(counterexample) } else { None }
    }

    pub(crate) fn note_if_cut_short(&self, report: &mut Report) {
        if let Conclusion::CutShort(reason) | Conclusion::Untraced(_, reason) = self.conclusion {
            report.cut_short = Some(reason.to_string());
        }
    }

    /// The judgement as a line of a report on `design`.
    pub fn outcome(&self, id: &str, design: &Design) -> Outcome {
        let mut outcome = Outcome::new(id, &design.name, self.verdict());
        let values = design.values();
        let bound = |key: &str| Some((key.to_owned(), values.get(&format!("bounds.{key}"))?.parse().ok()?));
        let mut bounds: BTreeMap<_, _> =
            self.worlds.iter().flat_map(|world| world.bounds()).filter_map(|key| bound(key)).collect();
        if self.worlds.contains(&WorldName::Replay) {
            bounds.insert("window".into(), u64::from(*design.settings.replay.window));
        }
        outcome.search = Some(Search::new(self.states, bounds));
        match &self.conclusion {
            Conclusion::Holds if self.unmet.is_empty() => {}
            Conclusion::Holds => {
                let unmet: Set<Property> = self.unmet.iter().map(Breach::property).collect();
                outcome.observed = format!(
                    "No breach was found, but the search assumes no `{}`, and that part of {unmet} fails.",
                    self.unmet.iter().map(Breach::name).collect::<Vec<_>>().join("` or `")
                );
                outcome.advice = format!("Mend {unmet} first.");
            }
            Conclusion::Broken(counterexample) => {
                outcome.observed = counterexample.breach.sentence().into();
                outcome.trace = counterexample.in_words();
            }
            Conclusion::Untraced(breach, reason) => {
                outcome.observed = format!("{} There is no trace, as {reason}.", breach.sentence());
                outcome.advice = ADVICE.into();
            }
            Conclusion::Blocked(witness) => {
                outcome.observed =
                    format!("It holds only by refusing honest work: it never happens that {}.", witness.sentence());
            }
            Conclusion::CutShort(reason) => {
                outcome.observed = format!("No counterexample was found, but {reason}.");
                outcome.advice = ADVICE.into();
            }
        }
        outcome
    }
}

/// The judgement of every property of one design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The design.
    pub design: Design,
    /// In the order of the properties asked for.
    pub judgements: Vec<(Property, Judgement)>,
}

impl Checked {
    /// The properties that have `verdict`.
    pub fn with_verdict(&self, verdict: Verdict) -> Set<Property> {
        self.judgements
            .iter()
            .filter(|(_, judgement)| judgement.verdict() == verdict)
            .map(|(property, _)| *property)
            .collect()
    }

    /// The properties that hold in their own worlds, whether or not their assumptions do.
    pub(crate) fn unbroken(&self) -> Set<Property> {
        let unbroken = self.judgements.iter().filter(|(_, judgement)| judgement.conclusion == Conclusion::Holds);
        unbroken.map(|(property, _)| *property).collect()
    }
}

/// Judges `properties` of `design`, and the assumptions of those that hold.
pub fn check(design: &Design, properties: Set<Property>, budget: &Budget) -> Checked {
    let mut checked = check_alone(design, properties, budget);
    let held = checked.unbroken();
    let assumed = held.iter().flat_map(|property| property.assumptions().iter());
    let unproved: Set<Breach> = assumed.filter(|breach| !held.has(breach.property())).collect();
    let answers = judge(design, &unproved.iter().map(Set::of).collect::<Vec<_>>(), budget);
    for (property, judgement) in checked.judgements.iter_mut().filter(|(property, _)| held.has(*property)) {
        for (breach, answer) in unproved.iter().zip(&answers).filter(|(breach, _)| property.assumptions().has(*breach))
        {
            match answer.conclusion {
                Conclusion::Holds => {}
                Conclusion::CutShort(reason) => judgement.conclusion = Conclusion::CutShort(reason),
                _ => judgement.unmet = judgement.unmet.with(breach),
            }
        }
    }
    checked
}

/// As [`check`], taking the assumptions on trust.
pub(crate) fn check_alone(design: &Design, properties: Set<Property>, budget: &Budget) -> Checked {
    let questions: Vec<_> = properties.iter().map(Property::breaches).collect();
    Checked { design: design.clone(), judgements: properties.iter().zip(judge(design, &questions, budget)).collect() }
}

/// The report of `mcpassay model check`.
pub fn report(checks: &[Checked]) -> Report {
    let mut report = Report::new("model check");
    for Checked { design, judgements } in checks {
        let values = design.values();
        let powers =
            values.iter().filter(|(_, value)| *value == "true").filter_map(|(key, _)| key.strip_prefix("attacker."));
        let powers = powers.collect::<Vec<_>>().join(", ");
        let facts = [
            ("attacker", if powers.is_empty() { "none".into() } else { powers }),
            ("era", design.settings.client.era.to_string()),
        ];
        let facts = facts.into_iter().chain(design.caution().map(|caution| ("caution", caution)));
        let facts = facts.map(|(name, fact)| (name.into(), fact)).collect();
        report.subjects.push(Subject::new(design.name.clone(), facts));
        for (property, judgement) in judgements {
            let mut outcome = judgement.outcome(property.name(), design);
            outcome.rule = property.rule().into();
            judgement.note_if_cut_short(&mut report);
            report.results.push(outcome);
        }
    }
    // With the broken assumption's own property left out, nothing else would keep the exit code from 0.
    if report.count(Verdict::Fail) == 0 && report.count(Verdict::Inconclusive) > 0 {
        report.cut_short.get_or_insert_with(|| UNMET.into());
    }
    report
}

/// Answers each question, which is whether any of a set of breaches can happen.
pub fn judge(design: &Design, questions: &[Set<Breach>], budget: &Budget) -> Vec<Judgement> {
    let mut judgements =
        vec![
            Judgement { conclusion: Conclusion::Holds, states: 0, worlds: Vec::new(), unmet: Set::EMPTY };
            questions.len()
        ];
    for &name in WorldName::ALL {
        let asked = questions.iter().map(|question| question.within(name.breaches())).enumerate();
        let asked: Vec<_> = asked.filter(|(_, breaches)| !breaches.is_empty()).collect();
        if asked.is_empty() {
            continue;
        }
        let about = format!("{}: {name}", design.name);
        let answers = with_world!(name, W => in_world::<W>(name, &design.settings, asked, budget, &about));
        for (index, conclusion, states) in answers {
            judgements[index].merge(Judgement { conclusion, states, worlds: vec![name], unmet: Set::EMPTY });
        }
    }
    judgements
}

/// The states of one world, breaches or not, for comparing with another checker. None if the search was cut short.
pub fn count_states(design: &Design, world: WorldName, budget: &Budget) -> Option<u64> {
    with_world!(world, W => {
        let run = prove(&W::new(&design.settings), Goal::Breach(Set::EMPTY), budget, &design.name);
        (run.ending == Ending::Exhausted).then_some(run.states)
    })
}

impl Judgement {
    /// Joins the judgements of two worlds. The graver stands, and of two counterexamples the shorter.
    fn merge(&mut self, other: Self) {
        let gravity = |judgement: &Self| match &judgement.conclusion {
            Conclusion::Broken(counterexample) => (3, usize::MAX - counterexample.in_words().len()),
            Conclusion::Untraced(..) => (2, 1),
            Conclusion::Blocked(_) => (2, 0),
            Conclusion::CutShort(_) => (1, 0),
            Conclusion::Holds => (0, 0),
        };
        if gravity(&other) > gravity(self) {
            *self = other;
        } else if self.conclusion == Conclusion::Holds {
            self.states += other.states;
            self.worlds.extend(other.worlds);
        }
    }
}

/// One proof covers all the questions at once. Each time it finds a breach, the questions that it
/// settles get their shortest counterexample, and the proof starts again without them.
pub(crate) fn in_world<W: World>(
    name: WorldName,
    settings: &Settings,
    mut open: Vec<(usize, Set<Breach>)>,
    budget: &Budget,
    about: &str,
) -> Vec<(usize, Conclusion, u64)> {
    let world = W::new(settings);
    let mut answers = Vec::new();
    while !open.is_empty() {
        let run =
            prove(&world, Goal::Breach(open.iter().flat_map(|(_, breaches)| breaches.iter()).collect()), budget, about);
        let conclusion = match run.ending {
            Ending::Exhausted => honest_work::<W>(settings, budget, about),
            Ending::CutShort(reason) => Conclusion::CutShort(reason),
            Ending::Reached(_, found) => {
                let (broken, rest): (Vec<_>, _) =
                    open.into_iter().partition(|(_, asked)| !asked.within(found).is_empty());
                open = rest;
                for (index, breaches) in broken {
                    let (mut conclusion, states) = counterexample(name, &world, breaches, budget, about);
                    if let (Conclusion::CutShort(reason), Some(breach)) =
                        (&conclusion, breaches.within(found).iter().next())
                        && *reason != CutShort::Bug
                    {
                        conclusion = Conclusion::Untraced(breach, *reason);
                    }
                    answers.push((index, conclusion, states));
                }
                continue;
            }
        };
        answers.extend(open.drain(..).map(|(index, _)| (index, conclusion.clone(), run.states)));
    }
    answers
}

fn counterexample<W: World>(
    name: WorldName,
    world: &W,
    breaches: Set<Breach>,
    budget: &Budget,
    about: &str,
) -> (Conclusion, u64) {
    let run = shortest(world, Goal::Breach(breaches), budget, about);
    let conclusion = match run.ending {
        Ending::Reached(actions, found) => {
            let mut state = W::State::default();
            let steps = actions.into_iter().map(|action| narrate(world, &mut state, action).0).collect();
            let breach = found.iter().next().expect("the goal was a breach");
            Conclusion::Broken(Counterexample { world: name, breach, steps })
        }
        Ending::CutShort(reason) => Conclusion::CutShort(reason),
        // The reduced search found what the full one does not.
        Ending::Exhausted => Conclusion::CutShort(CutShort::Bug),
    };
    (conclusion, run.states)
}

/// Takes one step, and tells what happened and which breaches it was.
pub(crate) fn narrate<W: World>(world: &W, state: &mut W::State, action: W::Action) -> (Step, Set<Breach>) {
    let mut observer = Observer::narrating();
    world.step(state, action, &mut observer);
    (Step { action: action.into(), events: observer.events.unwrap_or_default() }, observer.breaches)
}

/// Looks for every witness with the attacker gone, so that it cannot be the one who does the work.
fn honest_work<W: World>(settings: &Settings, budget: &Budget, about: &str) -> Conclusion {
    let world = W::new(&Settings { attacker: Default::default(), ..*settings });
    for witness in world.witnesses() {
        match shortest(&world, Goal::Witness(witness), budget, about).ending {
            Ending::Reached(..) => {}
            Ending::Exhausted => return Conclusion::Blocked(witness),
            Ending::CutShort(reason) => return Conclusion::CutShort(reason),
        }
    }
    Conclusion::Holds
}
