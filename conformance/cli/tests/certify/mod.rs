//! `certify server` and `demo` as a user runs them.

mod budget;
mod canaries;
mod cannot_run;
mod crashes;
mod evidence;
mod excuses;
mod hostile;
mod legal_http;
mod mock;
mod network;
mod output;
mod safety;
pub mod support;
mod targets;
