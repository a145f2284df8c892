//! The `mcpassay` program as a user runs it. It is one test program, so that tests that wait overlap those that compute.

mod amplify;
mod attest_authority;
mod certify;
mod client_faults;
mod explain;
mod fuzz;
mod host_faults;
mod kept_by_default;
mod model;
mod program;
mod proxies;
mod record;
mod replay;
mod reports;
mod server_faults;
mod tools;
mod vectors;
