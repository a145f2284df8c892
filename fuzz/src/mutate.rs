//! Mutations that keep JSON well formed, without which few inputs would get past a parser.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// libFuzzer's own mutator: it takes a buffer, the size of the input in it and a limit, and gives the new size.
type Mutator = fn(&mut [u8], usize, usize) -> usize;

/// Changes the input of `size` bytes in `buffer`, to at most `limit`: one of its lines, one JSON value, or its bytes.
pub fn mutate(buffer: &mut [u8], size: usize, limit: usize, seed: u32, bytewise: Mutator) -> usize {
    let mut rng = ChaCha8Rng::seed_from_u64(seed.into());
    let changed = rng.random_ratio(3, 4).then(|| change_lines(&buffer[..size], &mut rng, bytewise)).flatten();
    match changed.filter(|changed| changed.len() <= limit.min(buffer.len())) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => bytewise(buffer, size, limit),
    }
}

fn change_lines(input: &[u8], rng: &mut ChaCha8Rng, bytewise: Mutator) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = crate::lines(input).collect();
    let (one, other) = (rng.random_range(0..lines.len()), rng.random_range(0..lines.len()));
    let rewritten;
    match rng.random_range(0..12) {
        0 if one != other => drop(lines.remove(one)),
        1 if one != other => lines.swap(one, other),
        2 if one != other => lines.insert(one, lines[other]),
        _ => {
            let (lead, mut value) = split(lines[one])?;
            let donor = split(lines[other]).map_or_else(|| value.clone(), |(_, donor)| donor);
            change(somewhere(&mut value, rng), donor, rng, bytewise);
            rewritten = [lead, value.to_string().as_bytes()].concat();
            lines[one] = &rewritten;
        }
    }
    Some(lines.join(&b'\n'))
}

/// What comes before the JSON object of a line, and the object.
fn split(line: &[u8]) -> Option<(&[u8], Value)> {
    let (lead, object) = line.split_at(line.iter().position(|&byte| byte == b'{')?);
    Some((lead, serde_json::from_slice(object).ok()?))
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}

/// Any part of `value`, each as likely as another.
fn somewhere<'a>(value: &'a mut Value, rng: &mut ChaCha8Rng) -> &'a mut Value {
    let (mut wanted, mut open) = (rng.random_range(0..size(value)), vec![value]);
    loop {
        let part = open.pop().expect("the count is that of the parts");
        if wanted == 0 {
            return part;
        }
        wanted -= 1;
        match part {
            Value::Array(items) => open.extend(items),
            Value::Object(members) => open.extend(members.values_mut()),
            _ => {}
        }
    }
}

fn change(part: &mut Value, mut donor: Value, rng: &mut ChaCha8Rng, bytewise: Mutator) {
    let graft = somewhere(&mut donor, rng).take();
    let respelt = |text: &str| {
        let mut bytes = [text.as_bytes(), &[0; 48]].concat();
        let room = bytes.len();
        let length = bytewise(&mut bytes, text.len(), room);
        String::from_utf8_lossy(&bytes[..length]).into_owned()
    };
    match (rng.random_range(0..6), part) {
        (0..=3, Value::String(text)) => *text = respelt(text),
        (0..=2, Value::Number(number)) => {
            *number = number.as_i64().unwrap_or(0).saturating_add(rng.random_range(-40..=40)).into();
        }
        (0, Value::Array(items)) if !items.is_empty() => drop(items.remove(rng.random_range(0..items.len()))),
        (1, Value::Array(items)) => items.extend(items.choose(rng).cloned()),
        (2, Value::Array(items)) => items.push(graft),
        (0 | 1, Value::Object(members)) if !members.is_empty() => {
            let name = members.keys().nth(rng.random_range(0..members.len())).cloned();
            members.remove(&name.unwrap_or_default());
        }
        (2, Value::Object(members)) => drop(members.insert(respelt(""), graft)),
        (3, Value::Object(members)) => members.extend(graft.as_object().cloned().unwrap_or_default()),
        (4, part) => *part = graft,
        (_, part) => {
            let edges = json!([null, true, false, 0, -1, 0.5, 1e300, u64::MAX, i64::MIN, 1_u64 << 53, "", [], {}]);
            *part = edges.as_array().and_then(|edges| edges.choose(rng)).cloned().unwrap_or_default();
        }
    }
}
