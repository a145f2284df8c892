//! The properties of one design.

use mcpassay_reports::Verdict;

use crate::choice::Set;
use crate::design::Design;
use crate::judge::{Conclusion, Judgement, judge, judge_alone};
use crate::property::{Breach, Property};
use crate::supervise::Budget;

/// The judgement of every property of one design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The design.
    pub design: Design,
    /// One for each property that was asked about.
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
    checked(design, properties, |questions| judge(design, questions, budget))
}

/// As [`check`], taking the assumptions on trust.
pub(crate) fn check_alone(design: &Design, properties: Set<Property>, budget: &Budget) -> Checked {
    checked(design, properties, |questions| judge_alone(design, questions, budget))
}

fn checked(design: &Design, properties: Set<Property>, answer: impl Fn(&[Set<Breach>]) -> Vec<Judgement>) -> Checked {
    let questions: Vec<_> = properties.iter().map(Property::breaches).collect();
    Checked { design: design.clone(), judgements: properties.iter().zip(answer(&questions)).collect() }
}
