//! Tests that `record` passes a session through unchanged, whatever happens to it.

use super::*;

#[test]
fn any_bytes_standard_error_and_the_exit_code_pass_through() {
    let input = [b"\xff\xfe\n\n", &vec![b'x'; 33 << 20][..], b"\n{\"after\":1}\nno newline"].concat();
    let recording = Recording::new();
    let output = feed(&mut recording.record(&["--", "sh", "-c", "cat; echo bye >&2; exit 7"]), input.clone());
    assert!(output.stdout == input && output.status.code() == Some(7) && output.stderr.starts_with(b"bye\n"));
    assert!(recording.text().contains(r#""what":"gap""#) && recording.text().len() < 1 << 20);
    assert_eq!(recording.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn signals_pass_both_ways() {
    let recording = Recording::new();
    let mut child = start(&mut recording.record(&["--", "sh", "-c", "trap 'exit 9' TERM; echo up; read _"]));
    let _input = child.stdin.take();
    first_line(child.stdout.as_mut().unwrap());
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
    let killed = feed(&mut recording.record(&["--", "sh", "-c", "kill -TERM $$"]), Vec::new());
    assert_eq!(killed.status.signal(), Some(Signal::SIGTERM as i32));
}

#[test]
fn trouble_with_the_file_leaves_the_session_alone() {
    let recording = Recording::new();
    fs::write(recording.path(), "my notes\n").unwrap();
    let folder = recording.0.path();
    // Nobody reads the pipe, so a write to it never ends.
    for out in ["/dev/full", "/dev/stdout", "missing/file", "session.jsonl", "pipe", "limited"] {
        let script = format!("rm -f pipe; mkfifo pipe; ulimit -f 1; exec {MCPASSAY} record --out {out} -- cat");
        let input = "{}\n".repeat(100).into_bytes();
        let output = feed(Command::new("sh").args(["-c", &script]).current_dir(folder), input.clone());
        assert!(output.stdout == input && output.status.success(), "{out}: {output:?}");
        assert!(output.stderr.starts_with(b"mcpassay record: "), "{out}: {output:?}");
    }
    assert_eq!(recording.text(), "my notes\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_was_ignored_stays_so() {
    for ignored in ["HUP", "HUP INT QUIT TERM USR1 USR2"] {
        let recording = Recording::new();
        let server = "kill -HUP $PPID $$; echo alive";
        let script = format!("trap '' {ignored}; exec {MCPASSAY} record --out $0 -- sh -c '{server}'");
        let output = feed(Command::new("sh").args(["-c", &script]).arg(recording.path()), Vec::new());
        assert!(output.status.success() && output.stdout == b"alive\n", "{output:?}");
    }
}

#[test]
fn a_child_that_keeps_printing_is_not_waited_for_but_the_servers_output_is() {
    let script = "(while echo; do sleep 0.02; done) & head -c 300000 /dev/zero; exit 4";
    let output = feed(&mut Recording::new().record(&["--", "sh", "-c", script]), Vec::new());
    assert_eq!((output.status.code(), output.stdout.iter().filter(|byte| **byte == 0).count()), (Some(4), 300_000));
}
