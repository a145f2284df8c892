//! Running `mcpassay model`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcpassay"));
    command.arg("model").args(arguments.split(' ')).current_dir(folder);
    command
}

/// The exit code, and all that was printed.
pub fn model(folder: &Path, arguments: &str) -> (i32, String) {
    let output = command(folder, arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn json(path: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}
