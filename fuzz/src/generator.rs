//! The monitors find nothing wrong with the reference server, in the conversation that the input stands for.

use mcpassay_harness::fuzz::{InProcess, Options};
use mcpassay_reference::server::Server;
use tokio::runtime::{Builder, Runtime};

thread_local!(static BENCH: (InProcess, Runtime) = start());

fn start() -> (InProcess, Runtime) {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let serve = async |stream| {
        let (input, output) = tokio::io::split(stream);
        // The fuzzer may hang up whenever it likes.
        let _ = Server::new(&[], &[]).unwrap().serve_stdio(input, output).await;
    };
    (runtime.block_on(InProcess::start(serve, Options::default())).unwrap(), runtime)
}

pub fn check(bytes: &[u8]) -> bool {
    let alarms = BENCH.with(|(server, runtime)| runtime.block_on(server.check(bytes))).unwrap();
    assert!(alarms.is_empty(), "{alarms:#?}");
    true
}
