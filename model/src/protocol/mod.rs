//! Protocols written as text, and checked against one attacker that knows nothing of them.
//!
//! `docs/language.md` defines the language. A [`Protocol`] is read from a file or from the [`library()`]. [`check()`] judges its
//! properties, [`diff()`] compares two, [`ablate()`] shows what each check is for, and [`Protocol::to_proverif`] asks for a
//! second opinion.
//!
//! ```
//! use mcpassay_model::Budget;
//! use mcpassay_model::protocol::{Conclusion, Protocol, check};
//!
//! let lax = Protocol::from_text("lax", "design lax extends needham-schroeder-lowe\nset names-responder = false")?;
//! let checked = check(&lax, &["responder-nonce".into()], &Budget::default());
//! let Conclusion::Attack(trace) = &checked.judgements[0].conclusion else { panic!("Lowe's attack is back") };
//! assert_eq!(trace.last().unwrap().to_string(), "attacker: knows nb");
//! # Ok::<(), mcpassay_model::protocol::ProtocolError>(())
//! ```

mod ablate;
mod diff;
mod engine;
mod explore;
mod judge;
mod library;
mod lower;
mod program;
mod proverif;
mod reading;
mod report;
mod text;

pub use ablate::{Ablated, ablate};
pub use diff::{Change, Diff, diff};
pub use judge::{Checked, Conclusion, Judgement, check};
pub use library::{Entry, library};
pub use proverif::{Export, NotExported};
pub use reading::Protocol;
pub use report::report;
pub use text::source::{MAX_BYTES, ProtocolError, Source};

/// What mcpassay's tests and other crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use super::ablate::weakenings;
    pub use super::engine::plan::Reductions;
    pub use super::explore::Explorer;
    pub use super::judge::judge_with;
    pub use super::reading::with_runs;
}
