//! What a value or a name looks like: ordinary words, something made by chance, or the name of a credential.

use std::path::Path;

/// The last word of a credential's name.
const NOUNS: [&str; 8] =
    ["token", "secret", "password", "passwd", "passphrase", "apikey", "credentials", "authorization"];
/// The words that make a `key` one, and those that make a `token` none.
const KEYS: [&str; 8] = ["api", "secret", "private", "access", "auth", "signing", "encryption", "master"];
const HARMLESS: [&str; 8] = ["public", "publishable", "page", "next", "continuation", "progress", "stop", "eos"];
/// Words that may name a credential, or something else.
const DOUBTFUL: &str = "key pat pin sig dsn salt otp";
/// Words that name one at the end of a longer name. A server is not blamed for these.
const LIKELY: &str = "pass pwd pw passcode psk auth credential creds cookie bearer jwt";

/// The stretches of letters and digits in `text`.
pub(super) fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|run| !run.is_empty())
}

/// The words and numbers that `run` is made of, as in `get`, `URL` and `2` for `getURL2`.
fn pieces(run: &str) -> Vec<&str> {
    let characters: Vec<(usize, char)> = run.char_indices().collect();
    let starts = (1..characters.len()).filter(|&at| {
        let (before, here) = (characters[at - 1].1, characters[at].1);
        let begins_word = before.is_lowercase() || characters.get(at + 1).is_some_and(|next| next.1.is_lowercase());
        before.is_numeric() != here.is_numeric() || (here.is_uppercase() && begins_word)
    });
    let cuts: Vec<usize> = [0].into_iter().chain(starts.map(|at| characters[at].0)).chain([run.len()]).collect();
    cuts.windows(2).map(|cut| &run[cut[0]..cut[1]]).collect()
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `run` is a word or an abbreviation, or several joined by capitals. We have no dictionary: it is enough
/// that it could be spoken.
pub(super) fn is_word(run: &str) -> bool {
    let is_vowel = |it: char| "aeiouyAEIOUY".contains(it) || !it.is_ascii();
    let can_be_spoken = |text: &str| {
        let (length, vowels) = (text.chars().count(), text.matches(is_vowel).count());
        let has_vowels = match length {
            ..10 => vowels > 0,
            10..16 => 5 * vowels >= length,
            _ => 10 * vowels >= 3 * length,
        };
        length <= 5 || (has_vowels && text.matches(['j', 'q', 'x', 'z', 'J', 'Q', 'X', 'Z']).count() <= 1)
    };
    let flows = |piece: &&str| can_be_spoken(piece) && piece.split(is_vowel).all(|stretch| stretch.len() <= 5);
    let (pieces, length) = (pieces(run), run.chars().count());
    let is_chopped = pieces.len() > 2 && pieces.len() * if length < 16 { 25 } else { 35 } > 10 * length;
    run.chars().all(char::is_alphabetic) && can_be_spoken(run) && pieces.iter().all(flows) && !is_chopped
}

/// Whether `text` is nothing but words, such as `production` or `read_only`.
pub(super) fn is_words(text: &str) -> bool {
    text.chars().all(|it| it.is_alphabetic() || " _-.,:/'".contains(it)) && runs(text).all(is_word)
}

/// Whether `run` looks made by chance.
pub(super) fn is_random(run: &str) -> bool {
    let (pieces, length) = (pieces(run), run.chars().count());
    let (numbers, words): (Vec<&str>, Vec<&str>) = pieces.into_iter().partition(|piece| is_number(piece));
    match (&numbers[..], words.concat()) {
        _ if length < 8 => false,
        ([_], letters) if letters.is_empty() => length >= 16,
        ([], _) => !is_word(run),
        ([number], letters) => !is_word(&letters) || number.len() > 4,
        _ => true,
    }
}

/// Whether `text` has a part that looks made by chance, or is a code in groups, as `AB12-CD34-EF56` is.
pub(super) fn is_opaque(text: &str) -> bool {
    runs(text).any(is_random) || runs(text).filter(|run| run.len() > 3 && !is_number(run) && !is_word(run)).count() >= 3
}

/// Whether `value` names a file or a folder that exists, or is a list of such, as `PATH` is.
pub(super) fn is_path(value: &str) -> bool {
    let exists = |path: &str| path.len() > 1 && Path::new(path).exists();
    let is_list = value.split(':').all(|path| path.is_empty() || path.starts_with(['/', '.']));
    value.contains('/') && (exists(value) || (is_list && value.split(':').any(exists)))
}

/// Whether `value` switches something on or off, or is a way to log in.
pub(super) fn is_setting(value: &str) -> bool {
    "true false none null on off yes no basic bearer oauth oauth2 oidc"
        .split(' ')
        .any(|it| it.eq_ignore_ascii_case(value))
}

fn words_of(name: &str) -> Vec<String> {
    runs(name).flat_map(pieces).filter(|piece| !is_number(piece)).map(str::to_lowercase).collect()
}

/// Whether `name` plainly is a credential's.
pub(super) fn names_credential(name: &str) -> bool {
    let words = words_of(name);
    let [before @ .., last] = &words[..] else { return false };
    let is_key = last == "key" && before.last().is_some_and(|it| KEYS.contains(&it.as_str()));
    let is_noun = NOUNS.iter().any(|noun| last.ends_with(noun)) || last == "pat";
    (is_noun || is_key) && !before.iter().any(|it| HARMLESS.contains(&it.as_str()))
}

/// Whether `name` is a credential's, or most likely so.
pub(super) fn is_likely_secret(name: &str) -> bool {
    names_credential(name) || words_of(name).last().is_some_and(|last| LIKELY.split(' ').any(|it| it == last))
}

/// Whether `name` may be a credential's.
pub fn sounds_secret(name: &str) -> bool {
    let sounds = |word: &String| {
        NOUNS.iter().any(|noun| word.ends_with(noun))
            || DOUBTFUL.split(' ').chain(LIKELY.split(' ')).any(|it| it == word)
    };
    words_of(name).iter().any(|word| sounds(word) || (word.len() > 6 && word.ends_with("key")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_people_choose_are_not_opaque() {
        let names = "user production get_user getUserById HTTPServer us-east-1 xterm-256color python3.11 en_GB.UTF-8 \
            x86_64-unknown-linux-gnu 2025-11-25 1700000000 postgresql catalogue2024 claude-sonnet-4-5 strengths größe";
        assert_eq!(names.split(' ').filter(|name| is_opaque(name)).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn tokens_are_opaque() {
        let tokens = "Zx81Qw7Lm4Np 550e8400-e29b-41d4 AB12-CD34-EF56 qzxwvkjhgfdp aBcDeFgHiJkLmNoP 4111222233334444 \
            sk_live_0a1b2c3d made/Up7Tk2Qx+9f";
        assert_eq!(tokens.split(' ').filter(|token| !is_opaque(token)).collect::<Vec<_>>(), [""; 0]);
    }
}
