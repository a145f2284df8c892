//! The stored form: JSON lines, to which any number of runs append at once.
//!
//! Each run of `record` writes a [`Header`], and then numbered [`Record`]s. A missing number shows a line that was lost.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use mcpassay_harness::Error;
use mcpassay_spec::transcript::Event;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT: u64 = 1;
const KIND: &str = "recording";
/// How much of a file is read to tell whether it is a recording.
const START_BYTES: u64 = 1 << 20;
/// The largest message that is recorded fits, with every byte escaped.
const MAX_LINE: u64 = 200 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The first line of a run.
#[derive(Serialize, Deserialize)]
pub struct Header {
    kind: String,
    format: u64,
    pub run: String,
    mcpassay: String,
    /// The command or the URL, less what may be secret.
    pub server: String,
}

/// Any later line.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub run: String,
    /// Its place among the records of its run, from 0.
    pub n: u64,
    /// Whether a secret was hidden in it, so that it is not what travelled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// Null in the last line of a run that was not killed.
    #[serde(deserialize_with = "Option::deserialize")]
    pub event: Option<Event>,
}

pub enum Line {
    Header(Header),
    Record(Record),
    /// The start of a line whose writer was killed, or ran out of room.
    Unfinished,
    /// What a file system leaves of data that a crash kept from the disk.
    Zeros,
}

impl Header {
    pub fn new(server: String) -> Self {
        let run = format!("{:012x}", rand::random::<u64>() >> 16);
        Self { kind: KIND.into(), format: FORMAT, run, mcpassay: env!("CARGO_PKG_VERSION").into(), server }
    }
}

/// Whether `path` is a file that begins as a recording does. A pipe is left alone, since it can be read only once.
pub fn is_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    let read =
        path.is_file() && File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).is_ok();
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start);
    let mut lines = start.split(|byte| b"\n\0".contains(byte)).map(<[u8]>::trim_ascii_start);
    let first = lines.find(|line| !line.is_empty()).unwrap_or_default();
    // A lone brace begins any JSON that is spread over lines.
    let opening = format!(r#"{{"kind":"{KIND}""#);
    let is_unfinished = first.len() > 3 && first.iter().zip(opening.as_bytes()).all(|(ours, usual)| ours == usual);
    read && (is_unfinished || serde_json::from_slice::<Value>(first).is_ok_and(|header| header["kind"] == KIND))
}

/// Gives `take` each line of a recording, with its number.
pub fn read(path: &Path, mut take: impl FnMut(u64, Line)) -> Result<(), Error> {
    let unread = |error| Error::new(format!("cannot read {}: {error}", path.display()));
    let (mut file, mut bytes) = (BufReader::new(File::open(path).map_err(unread)?), Vec::new());
    for number in 1.. {
        let wrong = |why: String| Error::new(format!("{}, line {number}: {why}", path.display()));
        bytes.clear();
        match (&mut file).take(MAX_LINE).read_until(b'\n', &mut bytes).map_err(unread)? as u64 {
            0 => break,
            MAX_LINE => return Err(wrong(format!("it is larger than {} MiB", MAX_LINE >> 20))),
            _ => {}
        }
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).trim_ascii();
        if let Some(last) = text.iter().rposition(|&byte| byte == 0) {
            take(number, Line::Zeros);
            // They may end anywhere in a line, or just before one.
            parse(&text[last + 1..])
                .into_iter()
                .filter(|it| !matches!(it, Line::Unfinished))
                .for_each(|it| take(number, it));
        } else if !text.is_empty() {
            take(number, parse(text).map_err(wrong)?);
        }
    }
    Ok(())
}

fn parse(text: &[u8]) -> Result<Line, String> {
    // The parser's own message could quote the line.
    let damaged = |error: serde_json::Error| format!("the recording is damaged at column {}", error.column());
    let as_record = match serde_json::from_slice(text) {
        Ok(record) => return Ok(Line::Record(record)),
        Err(error) => error,
    };
    let value: Value = match serde_json::from_slice(text) {
        Err(error) if error.is_eof() => return Ok(Line::Unfinished),
        parsed => parsed.map_err(damaged)?,
    };
    match value["format"].as_u64() {
        Some(FORMAT) => serde_json::from_slice(text).map(Line::Header).map_err(damaged),
        Some(other) => Err(format!("the recording has format {other}, and this mcpassay reads {FORMAT}: upgrade it")),
        None => Err(damaged(as_record)),
    }
}
