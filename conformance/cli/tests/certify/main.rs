//! `certify server` and `demo` as a user runs them.

mod cannot_run;
mod crashes;
mod hostile;
mod legal_http;
mod output;
mod safety;
mod support;
mod targets;
