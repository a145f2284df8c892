//! `certify server` and `demo` as a user runs them.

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
mod support;
mod targets;
