//! Events in words.

use std::fmt;

use mcpassay_reports::TraceStep;

use crate::choice::Choice;
use crate::event::Event;
use crate::trace::Counterexample;
use crate::vocabulary::{Handling, Party};

impl Counterexample {
    /// The events in words. A message that is passed on at once, untouched, is one line.
    pub fn in_words(&self) -> Vec<TraceStep> {
        let mut events: Vec<_> = self.steps.iter().flat_map(|step| &step.events).collect();
        // An answer that follows the breach is no part of it.
        events.pop_if(|event| matches!(event, Event::Sent { .. }));
        in_words(&events)
    }
}

pub(crate) fn in_words(events: &[&Event]) -> Vec<TraceStep> {
    let intercepted = events.iter().any(|event| matches!(event, Event::Delivered { from: Party::Attacker, .. }));
    let mut lines = Vec::new();
    for (index, event) in events.iter().enumerate() {
        match event {
            Event::Local { party, text } => lines.push(line(*party, None, text)),
            Event::Sent { from, to, message } => lines.push(match to {
                Party::Attacker => line(*from, Some(*to), message),
                _ if intercepted => line(*from, Some(Party::Attacker), format_args!("{message}, meant for {to}")),
                _ => line(*from, None, format_args!("sends {to} {message}")),
            }),
            Event::Delivered { from, to, message, handling, refusal } => {
                let decision = refusal.map_or("accepted".into(), |refusal| format!("refused ({refusal})"));
                if let Some(Event::Sent { from: sender, to: meant, message: sent }) = events[..index].last()
                    && (meant, sent) == (to, message)
                {
                    lines.pop();
                    lines.push(line(*sender, Some(*to), format_args!("{message}: {decision}")));
                    continue;
                }
                let had = |event: &&Event| matches!(event, Event::Delivered { to: same, message: earlier, .. } if (same, earlier) == (to, message));
                let verb = match handling {
                    _ if *from != Party::Attacker => "",
                    Handling::Relayed if events[..index].iter().any(had) => "repeats ",
                    Handling::Relayed => "passes on ",
                    Handling::Altered => "turns a message that it saw into ",
                    Handling::Built => "makes up ",
                };
                lines.push(line(*from, Some(*to), format_args!("{verb}{message}: {decision}")));
            }
        }
    }
    lines
}

fn line(from: Party, to: Option<Party>, text: impl fmt::Display) -> TraceStep {
    TraceStep::new(from.name(), to.map(Party::name), text.to_string())
}
