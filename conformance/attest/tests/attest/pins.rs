//! Pins in a file, under `kill -9`, other processes and damage.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::{Bytes, Client, FilePins, Pin, PinStore, Profile, Reason, Server};
use serde_json::json;
use tempfile::TempDir;

use crate::pair::*;

/// A test that finds this variable plays the writer for its parent, on the store that it names.
const WRITER: &str = "MCPASSAY_TEST_PIN_WRITER";

fn pin(epoch: u64) -> Pin {
    Pin::new(Bytes([1; 32]), "example.com/files".parse().unwrap(), epoch)
}

fn raise_epoch(store: &FilePins) -> u64 {
    let mut epoch = 0;
    let mut raise = |pinned: Option<&Pin>| {
        epoch = pinned.map_or(1, |pinned| pinned.epoch + 1);
        Some(pin(epoch))
    };
    store.update("counter", &mut raise).unwrap();
    epoch
}

fn start_writer(test: &str, path: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(WRITER, path);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn survive_kill_9_during_a_write() {
    if let Some(path) = env::var_os(WRITER) {
        // It also ends when its parent does: printing then fails.
        loop {
            eprintln!("{}", raise_epoch(&FilePins::new(&path)));
        }
    }
    let folder = TempDir::new().unwrap();
    let (path, draft) = (folder.path().join("pins.json"), folder.path().join("pins.json.new"));
    let others: BTreeMap<_, _> = (0..200).map(|number| (format!("server {number}"), pin(number))).collect();
    files::write(&path, &Document::Pins(others.clone())).unwrap();

    let mut kills_during_a_write = 0;
    for _ in 0..500 {
        let mut writer = start_writer("pins::survive_kill_9_during_a_write", &path);
        let mut confirmations = BufReader::new(writer.stderr.take().unwrap()).lines().map(Result::unwrap);
        let first: u64 = confirmations.next().unwrap().parse().unwrap();
        while !draft.exists() && writer.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        writer.kill().unwrap();
        writer.wait().unwrap();
        let confirmed = confirmations.last().map_or(first, |line| line.parse().unwrap());

        let mut pins = FilePins::new(&path).list().unwrap();
        assert!((confirmed..=confirmed + 1).contains(&pins.remove("counter").unwrap().epoch));
        assert_eq!(pins, others);
        kills_during_a_write += usize::from(draft.exists());
        if kills_during_a_write == 10 {
            break;
        }
    }
    assert!(kills_during_a_write > 0, "no kill came while a draft was being written");
    raise_epoch(&FilePins::new(&path));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "only the store and its lock remain");
}

#[test]
fn two_processes_lose_none_of_each_others_writes() {
    const WRITES: u64 = 50;
    if let Some(path) = env::var_os(WRITER) {
        eprintln!("ready");
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return (0..WRITES).for_each(|_| _ = raise_epoch(&FilePins::new(&path)));
    }
    let folder = TempDir::new().unwrap();
    let store = FilePins::new(folder.path().join("new folder/pins.json"));
    let mut writers =
        [(); 2].map(|()| start_writer("pins::two_processes_lose_none_of_each_others_writes", store.path()));
    for writer in &mut writers {
        BufReader::new(writer.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    }
    writers.iter_mut().for_each(|writer| drop(writer.stdin.take()));
    while writers.iter_mut().any(|writer| writer.try_wait().unwrap().is_none()) {
        store.list().expect("a reader takes no lock, and never sees half a file");
        std::thread::yield_now();
    }
    assert!(writers.iter_mut().all(|writer| writer.wait().unwrap().success()));
    assert_eq!(store.get("counter").unwrap(), Some(pin(2 * WRITES)));
}

/// Connects a new client to the server `server_id`.
fn connect(store: impl PinStore + 'static, server_id: &str) -> Result<(), Reason> {
    let server = Server::new(server_config(Profile::Hardened, server_id)).unwrap();
    let mut config = client_config(Profile::Hardened);
    config.server_id = server_id.parse().ok();
    let mut pair = Pair { client: Client::new(config, store), server };
    let (answer, _) = pair.answer("initialize");
    pair.client.receive(&text(&answer), moment()).map(drop).map_err(|refusal| refusal.reason)
}

#[test]
fn a_pin_made_between_reading_and_writing_is_honoured() {
    type Outcome<T> = Result<T, mcpassay_attest::PinStoreError>;
    struct Overtaken(FilePins);
    impl PinStore for Overtaken {
        fn get(&self, target: &str) -> Outcome<Option<Pin>> {
            let pinned = self.0.get(target);
            connect(self.0.clone(), "example.com/first").unwrap();
            pinned
        }

        fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Outcome<()> {
            self.0.update(target, decide)
        }
    }
    let folder = TempDir::new().unwrap();
    let store = FilePins::new(folder.path().join("pins.json"));
    assert_eq!(connect(Overtaken(store.clone()), "example.com/second"), Err(Reason::PinMismatch));
    assert_eq!(store.list().unwrap()["files-server"].server_id.as_str(), "example.com/first");
}

#[test]
fn a_damaged_store_is_never_an_empty_one() {
    let folder = TempDir::new().unwrap();
    let store = FilePins::new(folder.path().join("pins.json"));
    connect(store.clone(), "example.com/files").unwrap();
    let sound = fs::read_to_string(store.path()).unwrap();
    for damaged in ["", "{}", &sound[..sound.len() / 2], &sound.replace("\"format\": 1", "\"format\": 2")] {
        fs::write(store.path(), damaged).unwrap();
        assert_eq!(connect(store.clone(), "example.com/files"), Err(Reason::PinStoreFailed));
        let mut config = client_config(Profile::Paper);
        config.mode = mcpassay_attest::Mode::Permissive;
        let mut client = Client::new(config, store.clone());
        client.hello(request(0, "initialize"), moment()).unwrap();
        assert_eq!(client.receive(&text(&result(0, json!({}))), moment()).unwrap_err().reason, Reason::PinStoreFailed);
        assert_eq!(fs::read_to_string(store.path()).unwrap(), damaged);
    }
}

#[test]
fn a_server_that_cannot_be_pinned_is_refused() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("pins.json.new")).unwrap();
    assert_eq!(connect(FilePins::new(folder.path().join("pins.json")), "a"), Err(Reason::PinStoreFailed));
}

#[test]
fn a_pinned_server_needs_no_write_and_stays_pinned_until_it_is_forgotten() {
    let folder = TempDir::new().unwrap();
    let (store, draft) = (FilePins::new(folder.path().join("pins.json")), folder.path().join("pins.json.new"));
    connect(store.clone(), "a").unwrap();
    fs::create_dir(&draft).unwrap();
    assert_eq!(connect(store.clone(), "a"), Ok(()));
    fs::remove_dir(&draft).unwrap();
    assert!(!store.forget("another target").unwrap());
    assert_eq!(connect(store.clone(), "b"), Err(Reason::PinMismatch));
    assert!(store.forget("files-server").unwrap());
    assert_eq!(connect(store, "b"), Ok(()));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_missing_store_is_no_empty_one() {
    let folder = TempDir::new().unwrap();
    let store = FilePins::new(folder.path().join("pins.json"));
    std::os::unix::fs::symlink("unmounted/pins.json", store.path()).unwrap();
    assert_eq!(connect(store, "a"), Err(Reason::PinStoreFailed));
}
