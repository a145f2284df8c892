//! A generated scenario for a client. Any of its steps can be left out, and what remains is still a fair test.

use mcpassay_spec::provocation::{PATIENCE, Provocation};
use mcpassay_spec::{Revision, Transport};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::client::scenarios::{log, true_answer};
use crate::client::script::{ANSWER, ANY, Act, Script, noted, set};
use crate::mcp::edit::Edit;
use crate::net::responder::Style;
use crate::search::Saved;

const MAX_STEPS: usize = 200;
const MAX_BYTES: usize = 16 << 20;
const MAX_FLOOD: usize = 5000;
const MAX_DEPTH: usize = 1_000_000;
const MAX_PAUSE_MS: u64 = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    pub(crate) transport: Transport,
    pub(crate) revision: Revision,
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    /// The steps of one theme try one thing, so the monitors can tell what a client failed at.
    pub theme: String,
    /// As in a cue.
    pub on: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<Provocation>,
    #[serde(rename = "do")]
    pub part: Part,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Part {
    /// How everything is written.
    Style(Style),
    /// Comes before the plain answer, which waits for the client's response if this asks for one.
    Before(Act),
    /// A legal change to the plain answer.
    Edit(Edit),
    /// So many more bytes in the plain answer.
    Large(usize),
    /// Answers so many requests in place of the plain answer, which is left for the next.
    Turn { times: usize, acts: Vec<Act> },
    /// So many log messages before an answer.
    Flood(usize),
    /// An answer that is nested this deep.
    Deep { levels: usize, objects: bool },
}

impl Part {
    /// About how much memory it takes when it is written out.
    fn bytes(&self) -> usize {
        match self {
            Self::Large(bytes) | Self::Before(Act::Stderr(bytes)) => *bytes,
            Self::Flood(count) => count * 2000,
            Self::Deep { levels, .. } => levels * 6,
            _ => 0,
        }
    }
}

impl Case {
    pub(crate) fn with(&self, steps: Vec<Step>) -> Self {
        Self { steps, ..*self }
    }

    /// One case for each of its themes.
    pub(crate) fn themes(&self) -> Vec<Self> {
        self.steps.chunk_by(|one, other| one.theme == other.theme).map(|steps| self.with(steps.to_vec())).collect()
    }

    /// Refuses a stored case that would cost more than a generated one can.
    pub(crate) fn read(saved: &Saved) -> Result<Self, Error> {
        let case: Self = saved.case()?;
        let is_modest = |act: &Act| match act {
            Act::Pause(ms) | Act::AwaitFor(ms) | Act::Label { retry_ms: Some(ms), .. } => *ms <= MAX_PAUSE_MS,
            Act::Stderr(bytes) => *bytes <= MAX_BYTES,
            Act::Status { status, .. } => (200..600).contains(status),
            _ => true,
        };
        let fits = |step: &Step| match &step.part {
            Part::Style(_) | Part::Edit(_) => true,
            Part::Before(act) => is_modest(act),
            Part::Large(bytes) => *bytes <= MAX_BYTES,
            Part::Turn { times, acts } => *times <= 2 * PATIENCE && acts.iter().all(is_modest),
            Part::Flood(count) => *count <= MAX_FLOOD,
            Part::Deep { levels, .. } => *levels <= MAX_DEPTH,
        };
        match case.steps.iter().position(|step| !fits(step)) {
            Some(index) => Err(Error::new(format!("step {} has a size, time or status out of range", index + 1))),
            None if case.steps.len() > MAX_STEPS => Err(Error::new(format!("it has more than {MAX_STEPS} steps"))),
            None if case.steps.iter().map(|step| step.part.bytes()).sum::<usize>() > MAX_BYTES => {
                Err(Error::new(format!("its steps stand for more than {} MiB", MAX_BYTES >> 20)))
            }
            None => Ok(case),
        }
    }

    pub(crate) fn script(&self) -> Script {
        let mut script = Script::new("generated");
        let mut methods: Vec<&str> = Vec::new();
        for Step { on, note, part, .. } in &self.steps {
            let (times, acts) = match part {
                Part::Turn { times, acts } => (*times, acts.clone()),
                Part::Flood(count) => (1, std::iter::repeat_n(Act::Send(log()), *count).chain([ANSWER]).collect()),
                Part::Deep { levels, objects } => {
                    let (open, close) = if *objects { ("{\"a\":", "}") } else { ("[", "]") };
                    let nest = (open.repeat(*levels) + "0" + &close.repeat(*levels)).into_bytes();
                    let edits = vec![set("result.note", "NEST"), Edit::Replace("\"NEST\"".into(), nest.into())];
                    (1, [vec![Act::Answer(edits)], true_answer(self.transport)].concat())
                }
                _ => {
                    if let Part::Style(style) = part {
                        script.style = *style;
                    }
                    methods.extend((on != ANY && !methods.contains(&on.as_str())).then_some(on.as_str()));
                    continue;
                }
            };
            script = script.times(times, on, note.map(Act::Note).into_iter().chain(acts));
        }
        let script = methods.into_iter().fold(script, |script, method| script.once(method, self.plain_answer(method)));
        script.always(ANY, self.plain_answer(ANY))
    }

    /// The acts of the plain answer to `method`, with all that the steps add to it.
    fn plain_answer(&self, method: &str) -> Vec<Act> {
        let (mut notes, mut acts, mut edits) = (Vec::new(), Vec::new(), Vec::new());
        for step in self.steps.iter().filter(|step| step.on == method || step.on == ANY) {
            match &step.part {
                Part::Turn { .. } | Part::Flood(_) | Part::Deep { .. } => continue,
                Part::Style(Style::CrLf | Style::Cr | Style::OddFields | Style::ByteOrderMark) => {
                    acts.push(Act::Stream)
                }
                Part::Style(_) => {}
                Part::Before(act) => acts.push(act.clone()),
                Part::Edit(edit) => edits.push(edit.clone()),
                Part::Large(bytes) => edits.push(noted("large", "x".repeat(*bytes))),
            }
            notes.extend(step.note.map(Act::Note));
        }
        // Spacing writes the message afresh, and would undo what was done to its bytes before.
        edits.sort_by_key(|edit| !matches!(edit, Edit::Spaced));
        [notes, acts, vec![Act::Await, Act::Answer(edits)]].concat()
    }
}
