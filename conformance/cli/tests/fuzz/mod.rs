//! `mcpassay fuzz server`, and the replay of what it saves, on the reference server.

mod findings;
mod in_process;
mod search;

use crate::program::Folder;

const STDIO: &str = "-- mcpassay reference server";
const HTTP: &str = "--url http://127.0.0.1:{port}/mcp -- mcpassay reference server --transport http --port {port}";
const SSE: &str = "--url http://127.0.0.1:{port}/sse -- mcpassay reference server --transport sse --port {port}";
const LEGACY: &str = "fuzz server --seed 1 --revision 2025-11-25";

fn scratch() -> Folder {
    Folder::new().with_own_path("TMPDIR").with("SERVICE_TOKEN", "hunter2-0123456789")
}
