//! `attest serve` and `attest connect`, started as a host starts them.

mod changing;
mod failing;
mod integrity;
mod one_server;
mod safety;
mod several;
mod support;
mod web;
