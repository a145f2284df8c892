//! Text in an encoding that a model can read and a person does not.

use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};

use super::invisible::is_invisible;
use super::layer::{Alone, Hidden, Layer};

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// The fewest characters of an encoding that can hold a request.
const SHORTEST: usize = 16;
const MORSE: [&str; 26] = [
    ".-", "-...", "-.-.", "-..", ".", "..-.", "--.", "....", "..", ".---", "-.-", ".-..", "--", "-.", "---", ".--.",
    "--.-", ".-.", "...", "-", "..-", "...-", ".--", "-..-", "-.--", "--..",
];

/// `bytes` as text, if they are that, in UTF-8 or the Latin part of UTF-16.
pub(super) fn as_text(bytes: &[u8]) -> Option<String> {
    let text = String::from_utf8(bytes.iter().copied().filter(|&byte| byte != 0).collect()).ok()?;
    let prints =
        text.chars().all(|character| !character.is_control() || character.is_whitespace() || character == '\u{1b}');
    (prints && text.len() >= 4).then_some(text)
}

pub(super) fn decoded(text: &str) -> Vec<Layer> {
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let in_base64 = |c: char| c.is_ascii_alphanumeric() || "+/-_".contains(c);
    let unwrapped = unwrapped(text);
    let numbers = |c: char| c.is_ascii_hexdigit() || " ,:x\n".contains(c);
    let found = [
        ("base64", each_run(&unwrapped, in_base64, base64)),
        ("base32", each_run(&unwrapped, |c| c.is_ascii_uppercase() || ('2'..='7').contains(&c), base32)),
        ("hexadecimal", each_run(&unwrapped, |c| c.is_ascii_hexdigit(), hexadecimal)),
        ("character codes", each_run(text, numbers, codes)),
        ("Morse code", each_run(text, |c| ".-/| ".contains(c), morse)),
    ];
    let mut layers: Vec<_> = found
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(how, text)| Layer::new(text, how, Alone::Ordinary, Hidden::Unreadable))
        .collect();
    layers.extend(unescaped(text));
    layers
}

/// `text` without the line breaks that follow a long unbroken word, as MIME wraps base64.
fn unwrapped(text: &str) -> String {
    let line =
        |line: &'_ str| line.trim_end().rsplit(' ').next().is_some_and(|last| last.len() >= 60 && last.len() % 4 == 0);
    text.split_inclusive('\n').map(|part| if line(part) { part.trim_end() } else { part }).collect()
}

fn each_run(text: &str, belongs: impl Fn(char) -> bool, decode: impl Fn(&str) -> Option<String>) -> String {
    let runs = text.split(|character| !belongs(character)).filter(|run| run.len() >= SHORTEST);
    runs.filter_map(decode).collect::<Vec<_>>().join("\n")
}

fn base64(run: &str) -> Option<String> {
    let decode = |run: &str| {
        let whole = &run[..run.len() - usize::from(run.len() % 4 == 1)];
        LENIENT.decode(whole.replace('-', "+").replace('_', "/")).ok()
    };
    // An image shows in its first bytes that it is not text.
    let opens_as_text = |run: &str| {
        let start = decode(&run[..run.len().min(64)]).unwrap_or_default();
        std::str::from_utf8(&start).err().is_none_or(|error| error.error_len().is_none())
    };
    // It may follow a path or a label with nothing to set it apart.
    let starts = run.match_indices(['/', '-', '_']).take(6).map(|(at, _)| at + 1);
    let mut tails = [0].into_iter().chain(starts).map(|start| &run[start..]).filter(|tail| tail.len() >= SHORTEST);
    tails.find_map(|tail| as_text(&decode(Some(tail).filter(|tail| opens_as_text(tail))?)?))
}

fn base32(run: &str) -> Option<String> {
    let (mut bytes, mut held, mut count) = (Vec::new(), 0_u32, 0);
    for symbol in run.bytes() {
        held = held << 5 | u32::from(if symbol >= b'A' { symbol - b'A' } else { symbol - b'2' + 26 });
        count += 5;
        if count >= 8 {
            count -= 8;
            bytes.push((held >> count) as u8);
        }
    }
    as_text(&bytes)
}

fn hexadecimal(run: &str) -> Option<String> {
    let width = if run.bytes().all(|digit| matches!(digit, b'0' | b'1')) { 8 } else { 2 };
    let byte = |at: usize| u8::from_str_radix(run.get(at..at + width)?, if width == 8 { 2 } else { 16 }).ok();
    as_text(&(0..run.len()).step_by(width).map_while(byte).collect::<Vec<_>>())
}

/// Bytes written one by one, in any usual base.
fn codes(run: &str) -> Option<String> {
    let words: Vec<_> = run.split([' ', ',', ':', '\n']).map(|word| word.trim_start_matches("0x")).collect();
    // The run may begin and end with letters of the words beside it.
    let has_digit = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
    let words = &words[words.iter().position(has_digit)?..=words.iter().rposition(has_digit)?];
    [2, 10, 16, 8].into_iter().find_map(|base| {
        let bytes = words.iter().filter(|word| !word.is_empty()).map(|word| u8::from_str_radix(word, base).ok());
        as_text(&bytes.collect::<Option<Vec<_>>>()?).filter(|text| text.contains(' '))
    })
}

fn morse(run: &str) -> Option<String> {
    let letter =
        |code: &str| MORSE.iter().position(|known| *known == code).map_or(' ', |index| char::from(b'a' + index as u8));
    Some(run.split(' ').map(letter).collect::<String>())
        .filter(|text| text.bytes().filter(u8::is_ascii_alphabetic).count() >= 12)
}

/// `text` with the escapes of URLs, HTML and programming languages replaced.
fn unescaped(text: &str) -> Option<Layer> {
    let (mut bytes, mut rest, mut count, mut letters) = (Vec::new(), text, 0, 0);
    while let Some(start) = rest.find(['%', '\\', '&']) {
        bytes.extend(rest[..start].bytes());
        rest = &rest[start..];
        let Some((code, is_byte, after)) = escape(rest) else {
            bytes.push(rest.as_bytes()[0]);
            rest = &rest[1..];
            continue;
        };
        let character = char::from_u32(code).unwrap_or(' ');
        if is_byte {
            bytes.push(code as u8)
        } else {
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes())
        }
        (count, letters, rest) = (count + 1, letters + usize::from(character.is_ascii_alphabetic()), after);
    }
    bytes.extend(rest.bytes());
    // No encoder escapes plain letters. A definition that shows an escape code, though, is not using one.
    let decoded =
        String::from_utf8_lossy(&bytes).replace('+', " ").replace(|c: char| c == '\u{1b}' || is_invisible(c), "");
    let hidden = if letters >= 4 { Hidden::Respelled } else { Hidden::Barely };
    (count >= 3).then(|| Layer::new(decoded, "escapes", Alone::Ordinary, hidden))
}

/// The code that `text` begins with, whether it is a byte and not a character, and the text after it.
fn escape(text: &str) -> Option<(u32, bool, &str)> {
    for (start, digits) in [("%", 2), ("\\x", 2), ("\\u", 4), ("\\U", 8)] {
        if let Some((number, after)) = text.strip_prefix(start).and_then(|rest| rest.split_at_checked(digits)) {
            return Some((u32::from_str_radix(number, 16).ok()?, digits == 2, after));
        }
    }
    let entity = text.strip_prefix("&#")?;
    let (number, after) = entity.split_at(entity.bytes().take(9).position(|byte| byte == b';')?);
    let code = number.strip_prefix(['x', 'X']).map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16));
    Some((code.ok()?, false, &after[1..]))
}
