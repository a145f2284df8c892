//! Whether a state breaks a property, or bears a witness out.

use std::sync::atomic::{AtomicBool, Ordering};

use super::machine::{At, Frame, Machine, Then};
use super::plan::Plan;
use super::state::{Counts, Head, Note, Place, State};
use crate::protocol::program::{Function, Kind, Op, Property, Query, Term};

/// One query being matched.
#[derive(Clone, Copy)]
struct Match<'p> {
    property: &'p Property,
    query: &'p Query,
    frame: Frame,
}

impl Plan {
    /// Whether any values at all could meet the condition of `query`. Comparisons of numbers are taken to hold.
    pub fn may_hold(&self, query: &Query) -> bool {
        let is_plain = |op: &&Op| !matches!(op, Op::Less(..) | Op::Sum { .. });
        let conditions: Vec<_> = query.conditions.iter().filter(is_plain).cloned().collect();
        let (all, never) = (self.program.compromisable, AtomicBool::new(false));
        let mut subsets = std::iter::successors(Some(all), |taken| taken.checked_sub(1).map(|next| next & all));
        all.count_ones() > 8
            || subsets.any(|taken| {
                let counts = Counts { compromised: self.program.compromised | taken, ..Counts::default() };
                let state = State { counts, ..State::default() };
                let mut machine = Machine::new(self, &state, &never);
                let frame = machine.frame(&query.variables);
                machine.can(|machine, then| machine.run(&conditions, frame, &mut |machine| machine.settle(0, then)))
                    || machine.is_halted()
            })
    }
}

impl<'p> Machine<'p> {
    /// Notes an event, and keeps it if the property may need it later.
    pub(super) fn log(&mut self, event: At) {
        let plan = self.plan;
        let Some(property) = plan.property() else { return };
        let (mut is_sought, mut is_kept, mut is_excuse) = (false, false, false);
        for query in &property.queries {
            let mut fits = |pattern: &Term| {
                pattern.function().map(Head::Apply) == Some(self.cells[event].head)
                    && self.can(|machine, then| {
                        let frame = machine.frame(&query.variables);
                        let pattern = machine.build(pattern, frame);
                        machine.unify(pattern, event, then);
                    })
            };
            let waits = matches!(property.kind, Kind::Secret | Kind::Agreement { injective: true });
            for (index, _) in query.events.iter().enumerate().filter(|(_, pattern)| fits(pattern)) {
                is_sought = true;
                plan.seen.events.fetch_or(1 << index, Ordering::Relaxed);
                is_kept |=
                    waits || if property.ordered { index + 1 < query.events.len() } else { query.events.len() > 1 };
            }
            is_excuse |= query.after.iter().chain(&query.unless).any(&mut fits);
        }
        self.progress.useful |= is_kept;
        if is_sought || is_excuse {
            self.items.push((if is_kept || is_excuse { Place::Logged } else { Place::Passing }, event));
        }
    }

    /// Each way in which the goal is reached: by the events of the current step or, for a secret, by now.
    pub(super) fn reach(&mut self, property: &'p Property, then: Then<'_, 'p>) {
        for query in &property.queries {
            self.attempt(|machine| {
                let sought = Match { property, query, frame: machine.frame(&query.variables) };
                machine.choose_events(sought, &mut Vec::new(), then);
            });
        }
    }

    fn is_event(&self, item: usize, pattern: &Term) -> bool {
        let (place, at) = self.items[item];
        matches!(place, Place::Logged | Place::Passing)
            && pattern.function().map(Head::Apply) == Some(self.cells[at].head)
    }

    fn choose_events(&mut self, sought: Match<'p>, chosen: &mut Vec<usize>, then: Then<'_, 'p>) {
        let Some(pattern) = sought.query.events.get(chosen.len()) else {
            let last = chosen.iter().copied().max().unwrap_or(0);
            if sought.property.kind == Kind::Secret {
                self.judge(sought, self.items.len(), then);
            } else if last >= self.state.places.len() {
                self.judge(sought, last, then);
            }
            return;
        };
        let first = chosen.last().filter(|_| sought.property.ordered).map_or(0, |last| last + 1);
        let at = self.build(pattern, sought.frame);
        for item in first..self.items.len() {
            if self.is_event(item, pattern) {
                chosen.push(item);
                self.unify(at, self.items[item].1, &mut |machine| machine.choose_events(sought, chosen, then));
                chosen.pop();
            }
        }
    }

    /// The events have happened, and the items before `end` came before the last of them.
    fn judge(&mut self, sought: Match<'p>, end: usize, then: Then<'_, 'p>) {
        let (seen, Match { query, frame, .. }) = (&self.plan.seen, sought);
        self.run(&query.conditions, frame, &mut |machine| {
            let is_met = |machine: &mut Self, then: Then<'_, 'p>| machine.unexcused(&[sought], end, then);
            if !seen.premise.load(Ordering::Relaxed) && machine.can(is_met) {
                seen.premise.store(true, Ordering::Relaxed);
            }
            machine.attempt(|machine| {
                if let Some(secret) = &query.secret {
                    let secret = machine.build(secret, frame);
                    machine.demand(secret);
                    machine.tell(Note::Derived, secret);
                }
                machine.outnumber(sought, &mut vec![sought], 0, end, then);
            });
        });
    }

    /// Each way in which `matches`, and more from the item `first` on, outnumber the events that answer them.
    fn outnumber(
        &mut self,
        sought: Match<'p>,
        matches: &mut Vec<Match<'p>>,
        first: usize,
        end: usize,
        then: Then<'_, 'p>,
    ) {
        let Match { property, query, frame } = sought;
        self.unexcused(matches, end, &mut |machine| {
            let after: Vec<_> = query.after.iter().map(|pattern| (pattern, frame)).collect();
            machine.fewer_than(matches.len(), &after, 0, end, then);
        });
        if property.kind != (Kind::Agreement { injective: true }) {
            return;
        }
        for item in first..end {
            if !self.is_event(item, &query.events[0]) {
                continue;
            }
            // Another such event, which wants the very same answer. It may meet the condition in another way.
            for query in &property.queries {
                self.attempt(|machine| {
                    let other = Match { property, query, frame: machine.frame(&query.variables) };
                    let ours = [machine.items[item].1, machine.wanted_by(sought)];
                    let theirs = [machine.build(&query.events[0], other.frame), machine.wanted_by(other)];
                    let (ours, theirs) =
                        (machine.apply(Function::Tuple, &ours), machine.apply(Function::Tuple, &theirs));
                    matches.push(other);
                    machine.unify(ours, theirs, &mut |machine| {
                        machine.run(&query.conditions, other.frame, &mut |machine| {
                            machine.outnumber(sought, matches, item + 1, end, then)
                        });
                    });
                    matches.pop();
                });
            }
        }
    }

    /// The values that the answer to a match must have.
    fn wanted_by(&mut self, Match { query, frame, .. }: Match<'p>) -> At {
        let shared = query.after[0].variables().filter(|index| !query.variables[*index].local);
        self.build(&Term::Apply(Function::Tuple, shared.map(Term::Variable).collect()), frame)
    }

    /// Each way in which all that was asked is met, and no event of `unless` has happened.
    fn unexcused(&mut self, matches: &[Match<'p>], end: usize, then: Then<'_, 'p>) {
        let each = matches.iter().flat_map(|it| it.query.unless.iter().map(|pattern| (pattern, it.frame)));
        let unless: Vec<_> = each.collect();
        self.solve(&mut |machine| machine.settle(0, &mut |machine| machine.fewer_than(1, &unless, 0, end, then)));
    }

    /// Each way in which fewer than `limit` of the events in `first..end` match `patterns`.
    fn fewer_than(&mut self, limit: usize, patterns: &[(&Term, Frame)], first: usize, end: usize, then: Then<'_, 'p>) {
        let Some(((pattern, frame), rest)) = patterns.split_first() else { return then(self) };
        let Some(item) = (first..end).find(|item| self.is_event(*item, pattern)) else {
            return self.fewer_than(limit, rest, 0, end, then);
        };
        self.attempt(|machine| {
            let (pattern, event) = (machine.build(pattern, *frame), machine.items[item].1);
            if !machine.may_unify(pattern, event) {
                return machine.fewer_than(limit, patterns, item + 1, end, then);
            }
            let both = machine.apply(Function::Tuple, &[pattern, event]);
            machine.decide(both, &mut |machine| {
                let limit = limit - usize::from(machine.matches(pattern, event));
                if limit > 0 && !machine.is_done() {
                    machine.fewer_than(limit, patterns, item + 1, end, then);
                }
            });
        });
    }
}
