//! `certify server` and `demo` as a user runs them.

mod cannot_run;
mod crashes;
mod hostile;
mod output;
mod safety;
mod support;
mod targets;
