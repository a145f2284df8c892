//! Every fault. The files are named as those of the catalogue that hold the requirements which they break.

mod client_features;
mod features;
mod http;
mod input;
mod jsonrpc;
mod lifecycle;
mod stateless;
mod survival;
mod tools;
mod utilities;
mod words;
mod works;

use super::effect::Fault;

pub static AREAS: [&[Fault]; 11] = [
    jsonrpc::FAULTS,
    input::FAULTS,
    lifecycle::FAULTS,
    stateless::FAULTS,
    tools::FAULTS,
    features::FAULTS,
    utilities::FAULTS,
    client_features::FAULTS,
    http::FAULTS,
    works::FAULTS,
    survival::FAULTS,
];
