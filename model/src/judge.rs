//! From searches to judgements.

use mcpassay_reports::Verdict;

use crate::choice::{Choice, Set};
use crate::design::{Design, Settings};
use crate::property::{Breach, Witness};
use crate::search::{Ending, Goal, prove, shortest};
use crate::supervise::{Budget, CutShort};
use crate::trace::{Counterexample, Step};
use crate::vocabulary::WorldName;
use crate::worlds::observer::Observer;
use crate::worlds::world::World;
use crate::worlds::{Traceable, with_world};

/// What the search for some breaches came to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// None was found within the bounds, and honest work can finish. It is a pass unless something is [`Judgement::unmet`].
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
    pub(crate) worlds: Vec<WorldName>,
    /// If it holds: those of its [assumptions](Breach::assumptions) that do not, which make it inconclusive.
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

    /// Why a search for it did not finish, if one did not.
    pub(crate) fn cut_short(&self) -> Option<CutShort> {
        match self.conclusion {
            Conclusion::CutShort(reason) | Conclusion::Untraced(_, reason) => Some(reason),
            Conclusion::Holds | Conclusion::Broken(_) | Conclusion::Blocked(_) => None,
        }
    }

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

/// Answers each question, which is whether any of a set of breaches can happen. Where none can, their
/// [assumptions](Breach::assumptions) are searched for too.
///
/// ```
/// use mcpassay_model::{Breach, Budget, Design, Set, judge};
///
/// let design = Design::built_in("attestmcp")?;
/// let answers = judge(&design, &[Set::of(Breach::RugPull), Set::of(Breach::Shadowed)], &Budget::default());
/// assert!(answers[0].counterexample().is_some());
/// // No call goes to the wrong server's tool, but only as long as the servers are who they say.
/// assert!(answers[1].unmet.has(Breach::Impostor));
/// # Ok::<(), mcpassay_model::UnknownDesign>(())
/// ```
pub fn judge(design: &Design, questions: &[Set<Breach>], budget: &Budget) -> Vec<Judgement> {
    let mut judgements = judge_alone(design, questions, budget);
    let held: Vec<_> = questions
        .iter()
        .zip(&mut judgements)
        .filter(|(_, judgement)| judgement.conclusion == Conclusion::Holds)
        .collect();
    let assumed =
        |asked: Set<Breach>| asked.iter().flat_map(|breach| breach.assumptions(design).iter()).collect::<Set<_>>();
    let absent: Set<Breach> = held.iter().flat_map(|(asked, _)| asked.iter()).collect();
    let open = assumed(absent).beyond(absent);
    let answers = judge_alone(design, &open.iter().map(Set::of).collect::<Vec<_>>(), budget);
    for (asked, judgement) in held {
        let assumed = assumed(*asked);
        for (breach, answer) in open.iter().zip(&answers).filter(|(breach, _)| assumed.has(*breach)) {
            match answer.conclusion {
                Conclusion::Holds => {}
                Conclusion::CutShort(reason) => judgement.conclusion = Conclusion::CutShort(reason),
                _ => judgement.unmet = judgement.unmet.with(breach),
            }
        }
    }
    judgements
}

/// As [`judge()`], taking the assumptions on trust.
pub fn judge_alone(design: &Design, questions: &[Set<Breach>], budget: &Budget) -> Vec<Judgement> {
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
        let answers = with_world!(name, W => in_world::<W>(&design.settings, asked, budget, &about));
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

/// One proof covers all the questions at once. Each time it finds a breach, the questions that it
/// settles get their shortest counterexample, and the proof starts again without them.
pub(crate) fn in_world<W: Traceable>(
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
                    let (mut conclusion, states) = counterexample(&world, breaches, budget, about);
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

fn counterexample<W: Traceable>(world: &W, breaches: Set<Breach>, budget: &Budget, about: &str) -> (Conclusion, u64) {
    let run = shortest(world, Goal::Breach(breaches), budget, about);
    let conclusion = match run.ending {
        Ending::Reached(actions, found) => {
            let mut state = W::State::default();
            let steps = actions.into_iter().map(|action| narrate(world, &mut state, action).0).collect();
            let breach = found.iter().next().expect("the goal was a breach");
            Conclusion::Broken(Counterexample { world: W::NAME, breach, steps })
        }
        Ending::CutShort(reason) => Conclusion::CutShort(reason),
        // The reduced search found what the full one does not.
        Ending::Exhausted => Conclusion::CutShort(CutShort::Bug),
    };
    (conclusion, run.states)
}

/// Takes one step, and tells what happened and which breaches it was.
pub(crate) fn narrate<W: Traceable>(world: &W, state: &mut W::State, action: W::Action) -> (Step, Set<Breach>) {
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
