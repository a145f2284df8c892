//! A state's story in words.

use mcpassay_reports::TraceStep;

use super::state::{Cell, Head, Note, State, Unknown, arguments, terms};
use crate::protocol::program::{ATTACKER, Function, Medium, NONE, PRIVATE_KEY, Program, members};

/// The position of the first note of the last step.
pub(super) fn last_step(state: &State) -> usize {
    let notes = state.story.as_ref().map_or(&[][..], |story| &story.notes);
    notes.iter().rposition(|note| matches!(note, Note::Step(_) | Note::Refused | Note::Derived)).unwrap_or(0)
}

/// The story from the note `first` on. A message that is passed on at once, untouched, is one line.
pub(super) fn in_words(program: &Program, state: &State, first: usize) -> Vec<TraceStep> {
    let Some(story) = &state.story else { return Vec::new() };
    let words = Words::new(program, &story.cells, state.unknowns.iter().chain(&story.unknowns).copied().collect());
    let mut narrator = Narrator { words, lines: Vec::new(), sent: Vec::new(), agent: String::new(), rule: "" };
    let mut notes: Vec<_> = story.notes.iter().copied().zip(terms(&story.cells)).skip(first).collect();
    // A rule looks at the clock after it has received, but the time has passed before.
    for index in 1..notes.len() {
        let start = notes[..index].iter().rposition(|(note, _)| matches!(note, Note::Step(_)));
        let is_own = !matches!(notes.get(index + 1), Some((Note::Refused, _)));
        if let (Note::Time, Some(start), true) = (notes[index].0, start, is_own) {
            notes[start..=index].rotate_right(1);
        }
    }
    for (index, (note, at)) in notes.iter().enumerate() {
        narrator.tell(*note, *at, notes.get(index + 1).map(|(next, _)| *next));
    }
    narrator.lines
}

struct Narrator<'a> {
    words: Words<'a>,
    lines: Vec<TraceStep>,
    /// Each message that has been sent, with its line and how often it has arrived.
    sent: Vec<(String, usize, usize)>,
    agent: String,
    rule: &'a str,
}

impl Narrator<'_> {
    fn say(&mut self, from: &str, to: Option<&str>, text: String) {
        self.lines.push(TraceStep::new(from, to, text));
    }

    fn tell(&mut self, note: Note, at: usize, next: Option<Note>) {
        let (program, agent) = (self.words.program, self.agent.clone());
        match note {
            Note::Step(stage) => {
                let rule = &program.rules[program.stages[stage].rule];
                (self.agent, self.rule) = (self.words.term(at), &rule.name);
                if !rule.is_mishap && !matches!(next, Some(Note::Delivered | Note::Injected)) {
                    self.say(&self.agent.clone(), None, format!("begins {}", rule.name));
                }
            }
            Note::Time => self.say("clock", None, format!("the time is now {}", self.words.term(at))),
            Note::Leaked => self.say(&agent, Some("attacker"), format!("leaks {}", self.words.term(at))),
            Note::Derived => self.say("attacker", None, format!("knows {}", self.words.term(at))),
            Note::Raised => match self.words.cells[at].head {
                Head::Apply(Function::Event(0)) => self.say(&agent, None, "restarts".into()),
                Head::Apply(Function::Event(1)) => self.say("attacker", None, format!("takes {agent} over")),
                _ => self.say(&agent, None, format!("event {}", self.words.term(at))),
            },
            Note::Sent | Note::Delivered | Note::Injected | Note::Refused => self.carry(note, at),
        }
    }

    fn carry(&mut self, note: Note, wire: usize) {
        let (words, agent, rule) = (&self.words, self.agent.clone(), self.rule);
        let fields: Vec<_> = arguments(words.cells, wire).collect();
        let Head::Apply(channel) = words.cells[wire].head else { return };
        let (message, over) = (words.term(fields[4]), words.program.name_of(channel));
        let is_open = words.program.medium(Some(channel)) == Some(Medium::Network);
        let named = |at: usize| match words.cells[at].head {
            Head::Constant(constant) if ![NONE, ATTACKER].contains(&(constant as usize)) => Some(words.term(at)),
            Head::Variable(index) if words.unknowns[index as usize].sort.constants >> ATTACKER & 1 == 0 => {
                Some(words.term(at))
            }
            _ => None,
        };
        let (from, to) = (named(fields[0]), named(fields[1]));
        let route = if is_open { String::new() } else { format!(" over {over}") };
        if matches!(note, Note::Refused) {
            return self.say(&to.unwrap_or_default(), None, format!("refuses {message}"));
        } else if matches!(note, Note::Sent) {
            self.sent.push((format!("{message}{route}"), self.lines.len(), 0));
            return match to {
                Some(to) if is_open => self.say(&agent, Some("attacker"), format!("{message}, meant for {to}")),
                Some(to) => self.say(&agent, Some(&to), format!("{message}{route}")),
                None => self.say(&agent, Some("attacker"), format!("{message}{route}")),
            };
        }
        let is_honest = matches!(note, Note::Delivered);
        let text = format!("{message}{route}");
        let earlier = self.sent.iter_mut().rev().find(|(sent, ..)| *sent == text && (is_honest || is_open));
        let (line, arrivals) =
            earlier.map_or((None, 0), |(_, line, arrivals)| (Some(*line), std::mem::replace(arrivals, *arrivals + 1)));
        let last = self.lines.len().checked_sub(1).filter(|last| line == Some(*last) && arrivals == 0);
        if let Some(last) = last.map(|last| &mut self.lines[last])
            && (is_honest || last.text == text || last.text.ends_with(&format!(", meant for {agent}")))
        {
            (last.to, last.text) = (Some(agent), format!("{text} ({rule})"));
        } else if is_honest {
            self.say(&agent, None, format!("receives {message}{} ({rule})", if arrivals > 0 { " again" } else { "" }));
        } else {
            let verb = line.map_or("", |_| if arrivals > 0 { "repeats " } else { "passes on " });
            let sender = from.filter(|_| words.program.medium(Some(channel)) != Some(Medium::Redirect) && !is_open);
            self.say(sender.as_deref().unwrap_or("attacker"), Some(&agent), format!("{verb}{text} ({rule})"));
        }
    }
}

/// Terms as the language writes them.
struct Words<'a> {
    program: &'a Program,
    cells: &'a [Cell],
    unknowns: Vec<Unknown>,
    /// The fresh values and the attacker's own, as they first appear, each with what it is called.
    atoms: Vec<(Head, &'a str)>,
}

impl<'a> Words<'a> {
    fn new(program: &'a Program, cells: &'a [Cell], unknowns: Vec<Unknown>) -> Self {
        let mut atoms = Vec::new();
        for cell in cells {
            let name = match cell.head {
                Head::Name { origin, .. } => program.origins[usize::from(origin)].0.as_str(),
                Head::Variable(index) if !unknowns[index as usize].sort.is_finite() => "made-up",
                _ => continue,
            };
            if !atoms.contains(&(cell.head, name)) {
                atoms.push((cell.head, name));
            }
        }
        Self { program, cells, unknowns, atoms }
    }

    fn term(&self, at: usize) -> String {
        let head = self.cells[at].head;
        match head {
            Head::Constant(constant) => self.program.constants[constant as usize].clone(),
            Head::Number(number) => number.to_string(),
            // Any value of its sort would do, so an honest agent is the least surprising.
            Head::Variable(index) if self.unknowns[index as usize].sort.is_finite() => {
                let all = self.unknowns[index as usize].sort.constants;
                let constant = members(all & !self.program.compromised).chain(members(all)).next();
                constant.map_or("0".into(), |constant| self.program.constants[constant].clone())
            }
            Head::Apply(Function::Pub) if self.cells[at + 1].head == Head::Apply(PRIVATE_KEY) => {
                format!("pk({})", self.term(at + 2))
            }
            Head::Apply(function) => {
                let parts: Vec<_> = arguments(self.cells, at).map(|part| self.term(part)).collect();
                format!("{}({})", self.program.name_of(function), parts.join(", "))
            }
            _ => {
                let name = self.atoms.iter().find(|(atom, _)| *atom == head).map_or("", |(_, name)| name);
                let namesakes: Vec<_> = self.atoms.iter().filter(|(_, other)| *other == name).collect();
                let position = namesakes.iter().position(|(atom, _)| *atom == head).filter(|_| namesakes.len() > 1);
                position.map_or(name.into(), |position| format!("{name}#{}", position + 1))
            }
        }
    }
}
