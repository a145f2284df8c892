//! Closing a machine into a state, in such a way that states which differ in nothing that matters are usually equal.

use std::ops::Range;

use super::machine::{At, Machine};
use super::state::{Cell, Counts, Head, Level, Place, State, Story, UNSUPPLIED, Unknown, arguments};

/// The largest term and the largest state. Past either, the search is inconclusive.
const MAX_TERM: usize = 2000;
const MAX_STATE: usize = 30_000;
const MAX_DEPTH: usize = 200;

struct Entry {
    place: Place,
    cells: Range<usize>,
    /// What it is sorted by, which does not depend on how its names and variables are numbered.
    key: u64,
}

/// A state whose names and variables, together its atoms, still have the machine's numbers.
struct Draft<'m, 'p> {
    machine: &'m Machine<'p>,
    cells: Vec<Cell>,
    entries: Vec<Entry>,
    /// How often each atom stands in an entry.
    uses: Vec<u32>,
    /// The new number of each level.
    levels: Vec<Level>,
    /// The new number of each atom that has one.
    numbers: Vec<Option<u16>>,
    unknowns: Vec<Unknown>,
    names: u16,
}

impl Machine<'_> {
    /// The state after the current step, in which the attacker knows `known`.
    pub(super) fn close(&self, known: &[(At, Level)], runs: Vec<u8>) -> State {
        let atoms = usize::from(self.progress.counts.names) + self.variables.len();
        let mut draft = Draft {
            machine: self,
            cells: Vec::with_capacity(self.state.cells.len() + 64),
            entries: Vec::with_capacity(self.items.len() + 8),
            uses: vec![0; atoms],
            levels: Vec::new(),
            numbers: vec![None; atoms],
            unknowns: Vec::new(),
            names: 0,
        };
        draft.collect(known);
        draft.merge_levels();
        draft.sort();
        let entries = std::mem::take(&mut draft.entries);
        let cells = draft.renumbered(entries.iter().map(|entry| entry.cells.clone()));
        let (counts, own) = (Counts { names: draft.names, ..self.progress.counts }, draft.unknowns.len());
        let story = self.state.story.as_ref().map(|_| {
            let terms: Vec<_> = self.notes.iter().map(|(_, at)| draft.flatten(*at, 0)).collect();
            let (notes, cells) =
                (self.notes.iter().map(|(note, _)| *note).collect(), draft.renumbered(terms.into_iter()));
            Box::new(Story { notes, cells, unknowns: draft.unknowns.split_off(own), names: draft.names })
        });
        State {
            cells,
            places: entries.iter().map(|entry| entry.place).collect(),
            unknowns: draft.unknowns,
            runs,
            counts,
            story,
        }
    }
}

fn mix(hash: u64, value: u64) -> u64 {
    let mixed = (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ mixed >> 32
}

impl Draft<'_, '_> {
    fn atom(&self, cell: usize) -> Option<usize> {
        match self.cells[cell].head {
            Head::Variable(index) => Some(index as usize),
            Head::Name { id, .. } => Some(self.machine.variables.len() + usize::from(id)),
            _ => None,
        }
    }

    fn flatten(&mut self, at: At, depth: usize) -> Range<usize> {
        let (machine, start) = (self.machine, self.cells.len());
        let at = machine.resolve(at);
        self.cells.push(machine.cells[at]);
        if machine.cells[at].arity > 0 {
            for argument in arguments(&machine.cells, at) {
                if depth > MAX_DEPTH || self.cells.len() - start > MAX_TERM || self.cells.len() > MAX_STATE {
                    machine.give_up();
                    break;
                }
                self.flatten(argument, depth + 1);
            }
            self.cells[start].length = (self.cells.len() - start) as u16;
        }
        start..self.cells.len()
    }

    fn add(&mut self, place: Place, cells: Range<usize>) {
        for cell in cells.clone() {
            if let Some(atom) = self.atom(cell) {
                self.uses[atom] += 1;
            }
        }
        self.entries.push(Entry { place, cells, key: 0 });
    }

    fn collect(&mut self, known: &[(At, Level)]) {
        let machine = self.machine;
        let kept =
            machine.items.iter().filter(|(place, _)| matches!(place, Place::Held | Place::Queued | Place::Logged));
        for (place, at) in kept.copied().chain(known.iter().map(|(at, level)| (Place::Known(*level), *at))) {
            let cells = self.flatten(at, 0);
            self.add(place, cells);
        }
        // A pair whose variables stand nowhere else can never become equal.
        let pairs = machine.items.iter().filter(|(place, _)| *place == Place::Unequal);
        let mut pairs: Vec<_> = pairs.map(|(_, at)| self.flatten(*at, 0)).collect();
        let is_live = |cell| self.atom(cell).is_some_and(|atom| atom < machine.variables.len() && self.uses[atom] > 0);
        pairs.retain(|cells| cells.clone().any(is_live));
        pairs.into_iter().for_each(|cells| self.add(Place::Unequal, cells));
        if machine.plan.reductions.symmetry {
            // A fresh value that only the attacker still has is as good as one of its own.
            let mut entries = std::mem::take(&mut self.entries);
            entries.retain(|entry| self.atom(entry.cells.start).is_none_or(|atom| self.uses[atom] > 1));
            self.entries = entries;
        }
    }

    /// Levels differ only where a variable was supplied between them.
    fn merge_levels(&mut self) {
        let mut used = vec![(false, false); usize::from(self.machine.top) + 2];
        for entry in &self.entries {
            if let Place::Known(level) = entry.place {
                used[usize::from(level)].0 = true;
            }
        }
        for (variable, uses) in self.machine.variables.iter().zip(&self.uses) {
            if *uses > 0 && variable.unknown.level != UNSUPPLIED {
                used[usize::from(variable.unknown.level)].1 = true;
            }
        }
        let (mut level, mut was_supplied) = (0, false);
        for (is_learnt, is_supplied) in used {
            level += Level::from(is_learnt && std::mem::take(&mut was_supplied));
            was_supplied |= is_supplied;
            self.levels.push(level);
        }
        for entry in &mut self.entries {
            if let Place::Known(level) = &mut entry.place {
                *level = self.levels[usize::from(*level)];
            }
        }
    }

    fn unknown(&self, variable: usize) -> Unknown {
        let unknown = self.machine.variables[variable].unknown;
        let level = self.levels.get(usize::from(unknown.level)).filter(|_| self.uses[variable] > 0);
        Unknown { level: level.copied().unwrap_or(UNSUPPLIED), ..unknown }
    }

    /// Sorts the entries by their shapes, telling atoms apart by where else they stand.
    fn sort(&mut self) {
        let plan = self.machine.plan;
        let mut entries = std::mem::take(&mut self.entries);
        let mut colours = vec![0_u64; self.uses.len()];
        let shape = |cell: Cell| match cell.head {
            Head::Name { origin, .. } => Cell::leaf(Head::Name { origin, id: 0 }).code(),
            Head::Variable(index) => {
                let Unknown { sort, level, .. } = self.unknown(index as usize);
                mix(sort.constants, u64::from(sort.kinds) << 16 | u64::from(level))
            }
            _ => cell.code(),
        };
        if plan.reductions.symmetry {
            for entry in &mut entries {
                let level = if let Place::Known(level) = entry.place { level.into() } else { 0 };
                entry.key = self.cells[entry.cells.clone()].iter().fold(level, |hash, cell| mix(hash, shape(*cell)));
            }
            for _ in 0..2 {
                for entry in &entries {
                    for (position, atom) in (0..).zip(entry.cells.clone().filter_map(|cell| self.atom(cell))) {
                        colours[atom] = colours[atom].wrapping_add(mix(entry.key, position));
                    }
                }
                for entry in &mut entries {
                    let atoms = entry.cells.clone().filter_map(|cell| self.atom(cell));
                    entry.key = atoms.fold(entry.key, |hash, atom| mix(hash, colours[atom]));
                }
            }
        }
        for entry in &mut entries {
            if entry.place == Place::Queued {
                // Its channel, sender and receiver. The sort is stable, so each pipe keeps its order.
                entry.key = self.cells[entry.cells.clone()].iter().take(3).fold(0, |hash, cell| mix(hash, cell.code()));
            } else if entry.place == Place::Logged && plan.log_is_ordered {
                entry.key = 0;
            }
        }
        entries.sort_by_key(|entry| (entry.place, entry.key));
        self.entries = entries;
    }

    /// The terms, with their atoms numbered as they first appear.
    fn renumbered(&mut self, terms: impl Iterator<Item = Range<usize>>) -> Vec<Cell> {
        let mut cells = Vec::with_capacity(self.cells.len());
        for at in terms.flatten() {
            let mut cell = self.cells[at];
            if let Some(atom) = self.atom(at) {
                let number = self.numbers[atom].unwrap_or_else(|| {
                    if atom < self.machine.variables.len() {
                        self.unknowns.push(self.unknown(atom));
                        return self.unknowns.len() as u16 - 1;
                    }
                    self.names += 1;
                    self.names - 1
                });
                self.numbers[atom] = Some(number);
                cell.head = match cell.head {
                    Head::Name { origin, .. } => Head::Name { origin, id: number },
                    _ => Head::Variable(number.into()),
                };
            }
            cells.push(cell);
        }
        cells
    }
}
