//! Every seed passes its target's checks. Those named `found-*` once failed them.

use std::fs;
use std::panic::catch_unwind;
use std::path::PathBuf;

use mcpassay_fuzz::*;

type Check = fn(&[u8]) -> bool;

const TARGETS: &[(&str, Check)] = &[
    ("certificates", certificates::check),
    ("envelopes", envelopes::check),
    ("files", files::check),
    ("framing", framing::check),
    ("generator", generator::check),
    ("json", json::check),
    ("model", model::check),
    ("monitors", monitors::check),
    ("protocols", protocols::check),
];

fn folder(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), name].iter().collect()
}

fn listed(name: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder(name)).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[test]
fn every_seed_passes_and_some_get_past_the_parser() {
    let names: Vec<_> = listed("fuzz_targets").iter().map(|path| path.file_stem().unwrap().to_owned()).collect();
    assert_eq!(names, TARGETS.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    for &(name, check) in TARGETS {
        let run = |path: &&PathBuf| {
            catch_unwind(|| check(&fs::read(path).unwrap())).unwrap_or_else(|_| panic!("{} fails", path.display()))
        };
        assert!(listed(&format!("seeds/{name}")).iter().filter(run).count() >= 2, "{name} refuses its seeds");
    }
}

/// `UPDATE_SEEDS=1` writes them afresh.
#[test]
fn the_signed_seeds_are_current() {
    for (target, seeds) in [("certificates", certificates::seeds()), ("envelopes", envelopes::seeds())] {
        for (name, bytes) in seeds {
            let path = folder("seeds").join(target).join(name);
            if std::env::var_os("UPDATE_SEEDS").is_some() {
                fs::write(&path, &bytes).unwrap();
            }
            assert!(fs::read(&path).unwrap() == bytes, "{} is out of date", path.display());
        }
    }
}

#[test]
fn only_the_credentials_in_good_standing_are_accepted() {
    for (name, bytes) in certificates::seeds() {
        assert_eq!(certificates::check(&bytes), name.ends_with("genuine") || name.ends_with("partnered"), "{name}");
    }
}
