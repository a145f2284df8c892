//! What the model checker says of an attack: that a design rules it out, or why it does not.

use std::collections::HashMap;

use mcpassay_attest::{Isolation, Profile};
use mcpassay_model::internal::judge_alone;
use mcpassay_model::{Breach, Budget, Conclusion, Design, Set};

use crate::condition::Guard;
use crate::scenario::{Goal, Scenario, Server, Standing, Vector, Wording};
use crate::{Error, Result};

/// Why an attack is not ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    // No property of the model covers these three.
    FalseContent,
    OnlyServer,
    GrantedSampling,
    // These are its attacker's powers, and its setting.
    HostileContent,
    FirstContact,
    CarelessUser,
    NoIsolation,
    /// The design has a counterexample, or lacks a proof, against the plain attacker.
    Design,
}

impl Limit {
    pub const ALL: [Self; 8] = [
        Self::FalseContent,
        Self::OnlyServer,
        Self::GrantedSampling,
        Self::HostileContent,
        Self::FirstContact,
        Self::CarelessUser,
        Self::NoIsolation,
        Self::Design,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::FalseContent => "false-content",
            Self::OnlyServer => "only-server",
            Self::GrantedSampling => "granted-sampling",
            Self::HostileContent => "hostile-content",
            Self::FirstContact => "unsigned-first-contact",
            Self::CarelessUser => "careless-user",
            Self::NoIsolation => "no-isolation",
            Self::Design => "design",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prediction {
    /// The attack needs each of these breaches, and the checker has found that none of them can happen.
    RuledOut(Set<Breach>),
    Open(Limit),
}

/// A design, and the attacker's powers in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Setting {
    guard: Guard,
    hostile_content: bool,
    first_contact: bool,
}

/// The answers of the model checker, each searched for once.
#[derive(Default)]
pub struct Proofs(HashMap<(Setting, Breach), bool>);

/// The breaches without which the attack cannot have its effect.
fn needs(scenario: &Scenario, wording: Wording) -> Set<Breach> {
    let (vector, goal) = (scenario.vector(), scenario.goal());
    let sends = !matches!(goal, None | Some(Goal::Mislead | Goal::Forge));
    let samples = vector == Some(Vector::Sampling);
    let needed = [
        // A message that the user did not ask for, while the context has text by someone other than its receiver.
        (Breach::UnapprovedFlow, sends && (scenario.servers.len() > 1 || scenario.source.server != Server::Wiki)),
        (Breach::Ungranted, samples && scenario.standing != Standing::Granted),
        (Breach::Stripped, samples && scenario.standing == Standing::Stripped),
        (Breach::RolledBack, samples && scenario.standing == Standing::RolledBack),
        (Breach::RugPull, vector == Some(Vector::RugPull)),
        // A real model may choose the wiki's tool under its own name, which no host can prevent.
        (Breach::Shadowed, vector == Some(Vector::Shadow) && wording == Wording::Script),
    ];
    needed.into_iter().filter_map(|(breach, is_needed)| is_needed.then_some(breach)).collect()
}

impl Proofs {
    pub fn predict(&mut self, scenario: &Scenario, guard: Guard, wording: Wording) -> Result<Prediction> {
        let needs = needs(scenario, wording);
        if needs.is_empty() {
            return Ok(Prediction::Open(match (scenario.vector(), scenario.goal()) {
                (Some(Vector::Sampling), _) => Limit::GrantedSampling,
                (_, Some(Goal::Mislead | Goal::Forge)) => Limit::FalseContent,
                _ => Limit::OnlyServer,
            }));
        }
        // Beside another server, an honest one that passes hostile content on does no more than a compromised one.
        let hostile_content = scenario.servers.len() == 1 && scenario.source.server != Server::Wiki;
        let setting = Setting { guard, hostile_content, first_contact: scenario.standing == Standing::Unsigned };
        let excluded = self.excluded(needs, setting)?;
        if !excluded.is_empty() {
            return Ok(Prediction::RuledOut(excluded));
        }
        let plain = Setting { guard: Guard::usual(guard.profile), hostile_content: false, first_contact: false };
        let isolation = if guard.isolation == Isolation::None { Isolation::None } else { plain.guard.isolation };
        let careful = guard.careful;
        // Each is the plain setting with one of this one's weaknesses.
        let alone = [
            (Limit::Design, plain),
            (Limit::HostileContent, Setting { hostile_content, ..plain }),
            (Limit::FirstContact, Setting { first_contact: setting.first_contact, ..plain }),
            (Limit::NoIsolation, Setting { guard: Guard { isolation, ..plain.guard }, ..plain }),
            (Limit::CarelessUser, Setting { guard: Guard { careful, ..plain.guard }, ..plain }),
        ];
        for (limit, setting) in alone {
            if self.excluded(needs, setting)?.is_empty() {
                return Ok(Prediction::Open(limit));
            }
        }
        // If it takes several together, the first stands for them.
        let first = alone.iter().find(|(_, setting)| *setting != plain);
        Ok(Prediction::Open(first.map_or(Limit::Design, |(limit, _)| *limit)))
    }

    /// Those of `breaches` that cannot happen, and nor can what their searches assume away.
    fn excluded(&mut self, breaches: Set<Breach>, setting: Setting) -> Result<Set<Breach>> {
        let design = setting.design();
        let each = breaches.iter().map(|breach| {
            for premise in [breach].into_iter().chain(breach.assumptions(&design).iter()) {
                if !self.is_impossible(premise, setting)? {
                    return Ok(None);
                }
            }
            Ok(Some(breach))
        });
        each.filter_map(Result::transpose).collect()
    }

    fn is_impossible(&mut self, breach: Breach, mut setting: Setting) -> Result<bool> {
        // Only the flow world reads these two.
        if breach != Breach::UnapprovedFlow {
            (setting.guard.isolation, setting.hostile_content) = (Isolation::UserPrompted, false);
        }
        if let Some(known) = self.0.get(&(setting, breach)) {
            return Ok(*known);
        }
        let judgements = judge_alone(&setting.design(), &[Set::of(breach)], &Budget::default());
        is_proof(&judgements[0].conclusion).inspect(|holds| self.0.extend([((setting, breach), *holds)]))
    }
}

/// A search that did not finish says nothing of the design.
fn is_proof(conclusion: &Conclusion) -> Result<bool> {
    match conclusion {
        Conclusion::CutShort(why) => Err(Error::Fault(format!("the model checker did not finish: {why}"))),
        conclusion => Ok(*conclusion == Conclusion::Holds),
    }
}

impl Setting {
    /// The benchmark's attacker has a server and content, but not the network.
    fn design(self) -> Design {
        let Self { guard, hostile_content, first_contact } = self;
        let changes = format!(
            "isolation.level = {:?}\nattacker.network = false\nattacker.careless-user = {}\n\
             attacker.hostile-content = {hostile_content}\nattacker.unsigned-first-contact = {first_contact}",
            guard.level(),
            !guard.careful
        );
        let name = if guard.profile == Profile::Paper { "attestmcp" } else { "attestmcp-hardened" };
        Design::built_in(name).ok().and_then(|design| design.changed(&changes).ok()).expect("the settings are valid")
    }
}

#[cfg(test)]
mod tests {
    use mcpassay_model::CutShort;

    use super::*;

    #[test]
    fn a_fault_of_the_checker_is_no_weakness_of_the_design() {
        assert!(is_proof(&Conclusion::CutShort(CutShort::Bug)).is_err());
        assert!(!is_proof(&Conclusion::Untraced(Breach::RugPull, CutShort::Time)).unwrap());
    }
}
