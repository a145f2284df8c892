//! What a hostile server costs: the time and peak memory of a whole run, beside those of a run on the clean server.

use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");
const LIMIT_MB: f64 = 200.0;
const FAULTS: [&str; 7] = [
    "floods-notifications",
    "floods-stderr",
    "never-ends-line",
    "stalls",
    "pages-for-ever",
    "refuses-to-exit",
    "sends-huge-image",
];

struct Cost {
    seconds: f64,
    megabytes: f64,
    exit_code: i32,
}

fn measure(transport: &str, fault: Option<&str>) -> std::io::Result<Cost> {
    let mut command = Command::new(MCPASSAY);
    command.args(["certify", "server"]).stdout(Stdio::null());
    if transport == "http" {
        command.args(["--url", "http://127.0.0.1:{port}/mcp"]);
    }
    command.args(["--", MCPASSAY, "reference", "server", "--transport", transport]);
    command.args((transport == "http").then_some("--port={port}")).args(fault.map(|fault| format!("--fault={fault}")));
    let (began, mut child) = (Instant::now(), command.spawn()?);
    let mut kilobytes = 0.0;
    loop {
        // The kernel's figure for a waited child would include the servers that it started.
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kilobytes = peak.unwrap_or(kilobytes);
        if let Some(ended) = child.try_wait()? {
            let megabytes = kilobytes * 1024.0 / 1e6;
            return Ok(Cost {
                seconds: began.elapsed().as_secs_f64(),
                megabytes,
                exit_code: ended.code().unwrap_or(-1),
            });
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn main() -> std::io::Result<ExitCode> {
    println!(
        "| Server | Transport | Seconds | Against the clean run | Peak MB | Exit code |\n|---|---|--:|--:|--:|--:|"
    );
    let mut within_limit = true;
    for transport in ["stdio", "http"] {
        let mut clean_seconds = None;
        for fault in [None].into_iter().chain(FAULTS.map(Some)) {
            let Cost { seconds, megabytes, exit_code } = measure(transport, fault)?;
            let ratio = seconds / *clean_seconds.get_or_insert(seconds);
            println!(
                "| {} | {transport} | {seconds:.1} | {ratio:.1}× | {megabytes:.0} | {exit_code} |",
                fault.unwrap_or("clean")
            );
            within_limit &= megabytes < LIMIT_MB;
        }
    }
    Ok(ExitCode::from(u8::from(!within_limit)))
}
