//! From an outline to a program. Names are looked up, options are decided, and each rule becomes its paths.

mod bounds;
mod conditions;
mod context;
mod declarations;
mod functions;
mod properties;
mod roles;
mod statements;
mod terms;

use super::program::Program;
use super::text::outline::Outline;
use super::text::source::{Mistake, Source, Span};
use context::Lowering;
pub(super) use context::{Check, CheckKind};

/// The program, without the check at `omit`, and every check that could be left out.
pub(super) fn lower(
    outline: &Outline,
    sources: &[Source],
    omit: Option<Span>,
) -> Result<(Program, Vec<Check>), Mistake> {
    let mut lowering = Lowering::new(outline, sources, omit);
    lowering.declare()?;
    lowering.roles()?;
    lowering.properties()?;
    lowering.bounds()?;
    Ok((lowering.program, lowering.checks))
}
