//! The canonical form of RFC 8785.

use serde_json::{Map, Number, Value};

use crate::MAX_INTEGER;

/// The bytes of `value` in the canonical form of RFC 8785.
pub fn canonical(value: &Value) -> Vec<u8> {
    // Most messages fit, and growing a buffer costs as much as filling it.
    let mut out = Vec::with_capacity(1024);
    write_canonical(value, &mut out);
    out
}

pub(crate) fn write_canonical(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(true) => out.extend_from_slice(b"true"),
        Value::Bool(false) => out.extend_from_slice(b"false"),
        Value::Number(number) => write_number(number, out),
        Value::String(text) => write_string(text, out),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_canonical(item, out);
            }
            out.push(b']');
        }
        Value::Object(members) => write_object(members, out),
    }
}

fn write_object(members: &Map<String, Value>, out: &mut Vec<u8>) {
    // A map is usually in UTF-8 order, which is also UTF-16 order for ASCII names.
    if members.keys().all(|name| name.is_ascii()) && members.keys().is_sorted() {
        return write_members(members.iter(), out);
    }
    let mut sorted: Vec<_> = members.iter().collect();
    sorted.sort_unstable_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
    write_members(sorted.into_iter(), out);
}

fn write_members<'a>(members: impl Iterator<Item = (&'a String, &'a Value)>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, (name, value)) in members.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_string(name, out);
        out.push(b':');
        write_canonical(value, out);
    }
    out.push(b'}');
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    // serde_json escapes exactly the characters that RFC 8785 does, and spells them alike.
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}

fn write_number(number: &Number, out: &mut Vec<u8>) {
    match number.as_i64() {
        Some(integer) if integer.unsigned_abs() <= MAX_INTEGER => {
            serde_json::to_writer(out, &integer).expect("writing to memory cannot fail");
        }
        _ => out.extend_from_slice(ryu_js::Buffer::new().format(number.as_f64().unwrap_or(f64::NAN)).as_bytes()),
    }
}
