//! A stdio server, in a process group that is gone when its link is.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use futures_util::FutureExt;
use mcpassay_process::{Group, Signal};
use serde_json::json;
use tokio::process::Command;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::{Ends, Event, target};
use crate::proxy::Error;
use crate::proxy::flow::{Budget, read_lines, write_lines};

/// How long the output of a child that has ended is still read: a grandchild may hold it open.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Program {
    pub executable: String,
    pub arguments: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

impl Program {
    pub fn target(&self) -> String {
        let folder = self.cwd.as_ref().map(|path| path.to_string_lossy());
        target(&self.executable, &json!([self.arguments, folder]))
    }
}

pub fn start(program: &Program, ends: Ends) -> Result<(), Error> {
    // A whole command, a variable or a URL in the place of the program may hold a secret, and hosts keep our log.
    let is_name = !program.executable.contains(|it: char| it.is_whitespace() || "=:@".contains(it));
    let shown = if is_name { &program.executable } else { "the server, whose first word must name a program" };
    let failed = |why: &str| Error(format!("cannot start {shown}: {why}"));
    let mut command = Command::new(&program.executable);
    command.args(&program.arguments).envs(program.env.iter().cloned());
    if let Some(folder) = &program.cwd {
        if !folder.is_dir() {
            return Err(failed(&format!("the folder {} does not exist", folder.display())));
        }
        command.current_dir(folder);
    }
    let (group, mut child) =
        Group::start(command.stdin(Stdio::piped()).stdout(Stdio::piped())).map_err(|error| match error.kind() {
            ErrorKind::NotFound => failed("command not found"),
            _ => failed(&error.to_string()),
        })?;
    let (Some(stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(failed("it has no standard streams"));
    };
    let Ends { queue, dropped, patience, report } = ends;
    spawn_local(async move {
        let budget = Budget::new();
        let mut reading = pin!(read_lines(stdout, &budget, |text| report(Event::Text(text))).shared());
        tokio::select! {
            _ = child.wait() => {}
            _ = dropped => {}
            () = write_lines(stdin, queue).then(|()| sleep(patience)) => {}
            () = reading.clone().then(|()| sleep(LAST_WORDS)) => {}
        }
        group.signal(Signal::SIGTERM);
        // In proportion, so that `serve` has ended its own child before `connect` ends `serve`.
        let _ = timeout(patience / 4, child.wait()).await;
        drop(group);
        let _ = child.start_kill();
        let status = child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        // While the budget is in use, it is the reader of our own output who is slow.
        while timeout(LAST_WORDS, &mut reading).await.is_err() && budget.try_take(usize::MAX).is_none() {}
        report(Event::Closed(format!("the server ended ({status})")));
    });
    Ok(())
}
