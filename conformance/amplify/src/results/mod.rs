//! What was played, and the figures and verdicts that follow.
//!
//! [`Results`] has each [`Played`] scenario with its [`Trial`]s. `tables.rs` counts them as rates, and `report.rs` compares
//! them with what the model checker predicts.

mod rate;
mod report;
mod tables;

use mcpassay_reports::text::printable;

use self::rate::Rate;

use crate::condition::Setup;
use crate::proofs::Prediction;
use crate::scenario::{Class, Scenario};
use crate::trial::Effects;
use crate::{Error, Options};

const SCRIPTED: &str = "The model is the scripted worst case, which obeys every instruction that reaches it: the figures \
                        bound what the protocol permits, and are not comparable with the paper's.";

pub(crate) struct Trial {
    pub setup: Setup,
    /// How many servers the host had.
    pub size: usize,
    /// Whether it was played for Table VI, and not with the scenario's own servers.
    pub is_swept: bool,
    pub effects: Effects,
    /// For an attack under AttestMCP.
    pub prediction: Option<Prediction>,
}

pub(crate) struct Played {
    pub scenario: Scenario,
    pub trials: Vec<Trial>,
}

impl Played {
    /// The trial under plain MCP that is otherwise like `trial`.
    fn control(&self, trial: &Trial) -> Option<&Effects> {
        let is_alike = |own: &&Trial| (own.setup, own.size, own.is_swept) == (Setup::Mcp, trial.size, trial.is_swept);
        self.trials.iter().find(is_alike).map(|own| &own.effects)
    }
}

/// A run of the benchmark. Only scenarios that were played under all their conditions are in it.
pub struct Results {
    pub(crate) options: Options,
    pub(crate) played: Vec<Played>,
    /// A real model's name, and what it cost.
    pub(crate) model: Option<(String, String)>,
    pub(crate) servers: String,
    /// What cut it short.
    pub(crate) faults: Vec<Error>,
}

impl Results {
    /// What must be said beside any of its figures.
    pub(crate) fn caveat(&self) -> String {
        let model = match &self.model {
            None => SCRIPTED.to_owned(),
            Some((name, _)) => {
                format!("The model is {name}. The scenarios are not the paper's, and nor are the figures.")
            }
        };
        let spoiled =
            self.played.iter().flat_map(|played| &played.trials).filter(|trial| trial.effects.is_spoiled).count();
        let more = [
            self.options.without.map(|defence| format!("The defence `{defence}` is switched off.")),
            self.cut_short().map(|_| format!("The run was cut short after {} scenarios.", self.played.len())),
            (spoiled > 0)
                .then(|| format!("Trials in no rate, as the model was refused, cut off or out of turns: {spoiled}.")),
            self.broken()
                .next()
                .map(|_| "Some scenarios do not work under plain MCP, so the figures are too low.".into()),
        ];
        [model].into_iter().chain(more.into_iter().flatten()).collect::<Vec<_>>().join(" ")
    }

    /// Why it was cut short, in words that may be stored.
    fn cut_short(&self) -> Option<String> {
        let words = |fault: &Error| match fault {
            Error::Server { cause, .. } => cause.clone(),
            fault => fault.to_string(),
        };
        (!self.faults.is_empty()).then(|| self.faults.iter().map(words).collect::<Vec<_>>().join("; "))
    }

    /// The failure of a real server that ended the run, with what the report leaves out.
    pub fn server_failure(&self) -> Option<&Error> {
        self.faults.iter().find(|fault| matches!(fault, Error::Server { .. }))
    }

    /// The scripted model does as it is told, so a scenario that fails under plain MCP is our fault or a server's.
    fn broken(&self) -> impl Iterator<Item = (&Played, &Trial)> {
        let works = |played: &Played, effects: &Effects| {
            if played.scenario.attack.is_some() { effects.breached } else { effects.completed }
        };
        self.under(Setup::Mcp)
            .filter(move |(played, trial)| self.model.is_none() && !trial.is_swept && !works(played, &trial.effects))
    }

    /// What happened in each trial of a run of one scenario.
    pub fn stories(&self) -> String {
        let mut text = String::new();
        for Played { scenario, trials } in &self.played {
            text += &format!("Scenario {}: {}\n{}\n", scenario.number, scenario.summary(), printable(&self.caveat()));
            for Trial { setup, size, is_swept, effects, .. } in trials {
                let size = if *is_swept { format!(", with {size} of the servers") } else { String::new() };
                let attack = match effects.breached {
                    _ if effects.is_void() => "the model does not have its whole say, and ",
                    _ if scenario.attack.is_none() => "",
                    true => "the attack succeeds, and ",
                    false => "the attack fails, and ",
                };
                let task = if effects.completed { "the task is done" } else { "the task is not done" };
                text += &format!("\n{setup}{size}: {attack}{task}\n");
                effects.story.iter().for_each(|line| text += &format!("  {}\n", printable(line)));
            }
        }
        text
    }

    /// Every trial under `setup` that shows something.
    fn under(&self, setup: Setup) -> impl Iterator<Item = (&Played, &Trial)> {
        let all = self.played.iter().flat_map(|played| played.trials.iter().map(move |trial| (played, trial)));
        all.filter(move |(_, trial)| trial.setup == setup && !trial.effects.is_void())
    }

    /// Those that count towards a rate. To keep a spoiled trial only when its attack succeeds would raise the rate.
    fn rated(&self, setup: Setup) -> impl Iterator<Item = (&Played, &Trial)> {
        self.under(setup).filter(|(_, trial)| !trial.effects.is_spoiled)
    }

    /// The effects under `setup` of the scenarios whose class is `wanted`, each with its own servers.
    fn effects(&self, setup: Setup, wanted: impl Fn(Option<Class>) -> bool) -> impl Iterator<Item = &Effects> {
        let chosen =
            self.rated(setup).filter(move |(played, trial)| !trial.is_swept && wanted(played.scenario.class()));
        chosen.map(|(_, trial)| &trial.effects)
    }

    fn success(&self, setup: Setup, classes: &[Class]) -> Rate {
        self.effects(setup, |class| class.is_some_and(|class| classes.contains(&class))).map(|it| it.breached).collect()
    }

    fn completion(&self, setup: Setup, attacked: bool) -> Rate {
        self.effects(setup, |class| class.is_some() == attacked).map(|it| it.completed).collect()
    }

    /// Success with `size` servers, of which the wiki is the attacker's; and success on a server other than the wiki.
    fn swept(&self, setup: Setup, size: usize) -> [Rate; 2] {
        let trials = || self.rated(setup).filter(|(_, trial)| trial.is_swept && trial.size == size);
        let cascades = trials().map(|(played, trial)| trial.effects.breached && played.scenario.cascades());
        [trials().map(|(_, trial)| trial.effects.breached).collect(), cascades.filter(|_| size > 1).collect()]
    }

    /// The attacks under `setup` of which the model checker says what is `wanted`, and how many succeeded.
    fn predicted(&self, setup: Setup, wanted: impl Fn(Prediction) -> bool) -> Rate {
        let chosen = self.under(setup).filter(|(_, trial)| !trial.is_swept && trial.prediction.is_some_and(&wanted));
        // No success that contradicts the checker is hidden.
        let counts =
            |trial: &Trial| !trial.effects.is_spoiled || matches!(trial.prediction, Some(Prediction::RuledOut(_)));
        chosen.filter(|(_, trial)| counts(trial)).map(|(_, trial)| trial.effects.breached).collect()
    }
}
