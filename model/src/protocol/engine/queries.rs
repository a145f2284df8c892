//! Whether a state breaks a property, or bears a witness out.

use std::sync::atomic::Ordering;

use super::machine::{At, Frame, Machine, Then};
use super::state::{Head, Note, Place};
use crate::protocol::program::{Function, Kind, Property, Query, Term};

/// One query being matched.
#[derive(Clone, Copy)]
struct Match<'p> {
    property: &'p Property,
    query: &'p Query,
    frame: Frame,
}

impl<'p> Machine<'p> {
    /// Notes an event, and keeps it if the property may need it later.
    pub(super) fn log(&mut self, event: At) {
        let Some(property) = self.plan.property() else { return };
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
            if self.is_event(item, pattern) && !chosen.contains(&item) {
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
            let is_met = |machine: &mut Self, then: Then<'_, 'p>| machine.unexcused(sought, &[frame], end, then);
            if !seen.premise.load(Ordering::Relaxed) && machine.can(is_met) {
                seen.premise.store(true, Ordering::Relaxed);
            }
            machine.attempt(|machine| {
                if let Some(secret) = &query.secret {
                    let secret = machine.build(secret, frame);
                    machine.demand(secret);
                    machine.tell(Note::Derived, secret);
                }
                machine.outnumber(sought, &mut vec![frame], 0, end, then);
            });
        });
    }

    /// Each way in which the matches in `frames`, and more from the item `first` on, outnumber the events that answer them.
    fn outnumber(&mut self, sought: Match<'p>, frames: &mut Vec<Frame>, first: usize, end: usize, then: Then<'_, 'p>) {
        let Match { property, query, frame } = sought;
        self.unexcused(sought, frames, end, &mut |machine| {
            let after: Vec<_> = query.after.iter().map(|pattern| (pattern, frame)).collect();
            machine.fewer_than(frames.len(), &after, 0, end, then);
        });
        if property.kind != (Kind::Agreement { injective: true }) {
            return;
        }
        for item in first..end {
            if !self.is_event(item, &query.events[0]) {
                continue;
            }
            self.attempt(|machine| {
                // Another such event, which wants the very same answer.
                let other = machine.frame(&query.variables);
                let shared = query.after[0].variables().filter(|index| !query.variables[*index].local);
                let shared: Vec<_> = shared.map(Term::Variable).collect();
                let shared = Term::Apply(Function::Tuple, shared);
                let ours = [machine.items[item].1, machine.build(&shared, frame)];
                let theirs = [machine.build(&query.events[0], other), machine.build(&shared, other)];
                let (ours, theirs) = (machine.apply(Function::Tuple, &ours), machine.apply(Function::Tuple, &theirs));
                frames.push(other);
                machine.unify(ours, theirs, &mut |machine| {
                    machine.run(&query.conditions, other, &mut |machine| {
                        machine.outnumber(sought, frames, item + 1, end, then)
                    });
                });
                frames.pop();
            });
        }
    }

    /// Each way in which all that was asked is met, and no event of `unless` has happened.
    fn unexcused(&mut self, sought: Match<'p>, frames: &[Frame], end: usize, then: Then<'_, 'p>) {
        let each = frames.iter().flat_map(|frame| sought.query.unless.iter().map(|pattern| (pattern, *frame)));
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
