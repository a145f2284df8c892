//! `attest serve` and `attest connect`, started as a host starts them.

mod changing;
mod differential;
mod failing;
mod flawed;
mod integrity;
mod one_server;
mod puppet;
mod safety;
mod several;
mod support;
mod waiting;
mod web;
