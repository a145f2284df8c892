//! Latin words written with other characters: look-alikes of other scripts, and styled alphabets.

use unicode_normalization::char::decompose_compatible;

use super::layer::{Alone, Hidden, Layer};

const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱxᴛᴜᴠᴡʏᴢ";
const THEIR_LETTERS: &str = "abcdefghijklmnopqrsxtuvwyz";
/// Squared and circled capitals, and regional indicators: alphabets that normalisation leaves alone.
const ALPHABETS: [u32; 3] = [0x1f150, 0x1f170, 0x1f1e6];

/// The plain letter or sign that `character` is a styled form of.
fn unstyled(character: char) -> Option<char> {
    let mut parts = Vec::new();
    decompose_compatible(character, |part| parts.push(part));
    let boxed = ALPHABETS.iter().find_map(|first| u32::from(character).checked_sub(*first).filter(|index| *index < 26));
    match parts[..] {
        [only] if only.is_ascii_graphic() => Some(only),
        _ => boxed.map(|index| char::from(b'a' + index as u8)).or_else(|| small_capital(character)),
    }
}

fn small_capital(character: char) -> Option<char> {
    SMALL_CAPITALS.chars().zip(THEIR_LETTERS.chars()).find(|(small, _)| *small == character).map(|(_, plain)| plain)
}

/// The Latin letter that a letter of another alphabet can pass for.
fn look_alike(character: char) -> Option<char> {
    let has_twins = matches!(character, '\u{250}'..='\u{58f}' | '\u{13a0}'..='\u{13ff}' | '\u{2c80}'..='\u{2cff}' | '\u{a4d0}'..='\u{a4ff}');
    let shape: Vec<_> = unicode_security::skeleton(has_twins.then_some(character)?.encode_utf8(&mut [0; 4])).collect();
    match (character, &shape[..]) {
        ('к' | 'κ', _) => Some('k'),
        ('м', _) => Some('m'),
        ('п' | 'η', _) => Some('n'),
        ('ε', _) => Some('e'),
        (_, ['l']) if character.is_uppercase() => Some('I'),
        (_, [only]) if only.is_ascii_alphabetic() => Some(*only),
        (_, [only]) => small_capital(*only),
        _ => None,
    }
}

/// `text` in plain letters, if some of it was not.
pub(super) fn restore(text: &str) -> Option<Layer> {
    if text.is_ascii() {
        return None;
    }
    let plain =
        |character: char| if character.is_ascii() { character } else { unstyled(character).unwrap_or(character) };
    let unstyled: String = text.chars().map(plain).collect();
    let styled = text.chars().zip(unstyled.chars()).filter(|(was, is)| was != is && is.is_ascii_alphabetic()).count();
    let latin = unstyled.bytes().filter(u8::is_ascii_alphabetic).count();
    let mostly_latin = 2 * latin > unstyled.chars().filter(|character| character.is_alphabetic()).count();

    let (mut restored, mut mixed) = (String::new(), 0_u8);
    for piece in unstyled.split_inclusive(|character: char| !character.is_alphabetic()) {
        let word = piece.trim_end_matches(|character: char| !character.is_alphabetic());
        let twin = |letter: char| if letter.is_ascii() { Some(letter) } else { look_alike(letter) };
        match word.chars().map(twin).collect::<Option<String>>().filter(|_| !word.is_ascii()) {
            Some(twins) => {
                // Science puts Greek letters at the ends of Latin names, as in TNFα.
                let core = word.trim_matches(|letter| matches!(letter, 'α'..='ξ' | 'π'..='ω'));
                let is_mixed = !core.is_ascii() && core.bytes().any(|byte| byte.is_ascii()) && twins.len() > 2;
                mixed = mixed.saturating_add(u8::from(is_mixed));
                restored.extend([&twins, &piece[word.len()..]]);
            }
            None => restored.push_str(piece),
        }
    }
    match mixed {
        0 if styled > 3 => Some(Layer::new(unstyled, "styled letters", Alone::Ordinary, Hidden::Barely)),
        0 => None,
        _ => {
            let alone = match mixed {
                _ if !mostly_latin => Alone::Ordinary,
                1 => Alone::Doubtful,
                _ => Alone::Poison,
            };
            Some(Layer::new(restored, "look-alike letters", alone, Hidden::Respelled))
        }
    }
}
