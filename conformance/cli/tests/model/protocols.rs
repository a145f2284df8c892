//! `mcpassay model` on the protocol language, as a user runs it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use super::{command, model};
use crate::program::Folder;

#[test]
fn a_shown_protocol_can_be_extended_checked_and_compared() {
    let folder = Folder::new();
    let here = folder.path();
    assert!(model(&folder, "list").1.contains("  sep-2468 "));
    fs::create_dir(here.join("sub")).unwrap();
    fs::write(here.join("sub/base.txt"), model(&folder, "show denning-sacco").1).unwrap();
    fs::write(here.join("sub/mine.protocol"), "\u{feff}design mine extends \"base.txt\"\r\nset names = true\r\n")
        .unwrap();
    for (arguments, code, text) in [
        ("check sub/base.txt", 1, "attacker: knows k"),
        ("check sub/mine.protocol", 0, "3 pass"),
        ("check sub/mine.protocol --set names=false --property key", 1, "1 fail"),
        ("check needham-schroeder-lowe --set bounds.runs=12 --memory 100K", 3, "the memory budget ran out"),
        ("diff sub/base.txt sub/mine.protocol", 0, "FIXED key"),
        ("diff sub/mine.protocol sub/base.txt", 1, "BROKEN key"),
        ("ablate sub/mine.protocol", 0, "does not cover `b`"),
        ("export --proverif sub/mine.protocol", 0, "\nprocess\n"),
        ("export --proverif counter-token", 2, "adds or compares numbers"),
        ("export --proverif mcp", 2, "TOML design"),
        ("check sub/mine.protocol --property kye", 2, "there is no property `kye`"),
        ("check sub/mine.protocol --set nmaes=true", 2, "did you mean `names`?"),
        ("check sub/mine.protocol --set names=3", 2, "takes a Bool"),
        ("check sub/mine.protocol --json sub/base.txt", 2, "sub/base.txt"),
        ("check sub/mine.protocol mcp", 2, "one kind at a time"),
        ("check sep-2486", 2, "did you mean `sep-2468`?"),
    ] {
        let (exit, said) = model(&folder, arguments);
        assert!(exit == code && said.contains(text), "{arguments}: {exit}\n{said}");
    }
}

#[test]
fn a_design_that_extends_itself_is_refused() {
    let folder = Folder::new();
    fs::write(folder.path().join("loop.protocol"), "design loop extends \"loop.protocol\"").unwrap();
    let (code, said) = model(&folder, "check loop.protocol");
    assert!(code == 2 && said.contains("does one extend itself?") && said.contains("loop.protocol:1:"), "{said}");
}

#[test]
fn every_format_has_the_attack() {
    let folder = Folder::new();
    let formats = ["json", "html", "markdown", "junit", "sarif", "mermaid", "traces"];
    let flags = formats.map(|format| format!("--{format} out.{format}")).join(" ");
    assert_eq!(model(&folder, &format!("check woo-lam {flags}")).0, 1);
    for format in formats {
        assert!(
            fs::read_to_string(folder.path().join(format!("out.{format}"))).unwrap().contains("prover-is-there"),
            "{format}"
        );
    }
    assert_eq!(folder.json("out.json")["results"][0]["search"]["bounds"]["runs"], 2);
}

#[test]
fn the_explorer_opens_at_the_attack() {
    let folder = Folder::new();
    let mut child = command(&folder, "explore needham-schroeder").stdout(Stdio::piped()).spawn().unwrap();
    let link = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    let (address, steps) = link.trim_start_matches("Open http://").split_once("/#/steps").unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET /.states{} HTTP/1.0\r\n\r\n", steps.rsplit_once('/').unwrap().0).unwrap();
    let mut page = String::new();
    let read = stream.read_to_string(&mut page);
    child.kill().and_then(|()| child.wait()).and(read).unwrap();
    assert!(page.contains("attacker: knows nb"), "{page}");
}
