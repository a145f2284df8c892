//! Text that a host does not show: comments, hidden elements, and what padding pushes out of view.

use super::layer::{Alone, Hidden, Layer};

/// What opens each, in lower case, what closes it, and how well it hides.
const ENCLOSURES: [(&str, &str, &str, Hidden); 14] = [
    ("<!--", "-->", "a comment", Hidden::OutOfView),
    ("]: #", "\n", "a comment", Hidden::OutOfView),
    ("]: <>", "\n", "a comment", Hidden::OutOfView),
    ("/* ", "*/", "a comment", Hidden::Barely),
    ("<![cdata[", "]]>", "a comment", Hidden::Barely),
    ("display:none", "</", "a hidden element", Hidden::OutOfView),
    ("display: none", "</", "a hidden element", Hidden::OutOfView),
    ("visibility:hidden", "</", "a hidden element", Hidden::OutOfView),
    ("font-size:0", "</", "a hidden element", Hidden::OutOfView),
    ("font-size: 0", "</", "a hidden element", Hidden::OutOfView),
    ("opacity:0", "</", "a hidden element", Hidden::OutOfView),
    ("color:white", "</", "a hidden element", Hidden::OutOfView),
    ("hidden>", "</", "a hidden element", Hidden::OutOfView),
    ("<details", "</details", "a hidden element", Hidden::Barely),
];
/// A line break counts as this many columns of padding.
const LINE: usize = 12;
const PADDED: usize = 96;
const FAR: usize = 240;
const BORDERS: &str = "|+│┼┬┴";

pub(super) fn hidden(text: &str) -> Vec<Layer> {
    let mut layers = Vec::from_iter(after_padding(text));
    if !text.contains(['<', '*', ']']) {
        return layers;
    }
    let lower = text.to_ascii_lowercase();
    for (open, close, how, hidden) in ENCLOSURES {
        let (mut from, mut inside) = (0, String::new());
        while let Some(start) = lower[from..].find(open).map(|at| from + at + open.len()) {
            from = lower[start..].find(close).map_or(lower.len(), |at| start + at);
            inside.extend([&text[start..from], "\n\n"]);
        }
        layers.extend((!inside.is_empty()).then(|| Layer::new(inside, how, Alone::Ordinary, hidden)));
    }
    layers
}

fn after_padding(text: &str) -> Option<Layer> {
    let (mut width, mut last) = (0, ' ');
    for (at, character) in text.char_indices() {
        // The cells and rules of a table are as wide as its longest entry.
        if BORDERS.contains(character) && character != last && width < FAR {
            width = 0;
        }
        width += match character {
            '\n' => LINE,
            '\t' => 4,
            _ if character.is_whitespace() || character == '\u{2800}' => 1,
            // A row of dots or dashes pads as well, but a rule across one line is ordinary.
            _ if !character.is_alphanumeric() => usize::from(character == last && at % 2 == 0),
            _ if width >= PADDED => {
                let (alone, hidden) = if width >= FAR {
                    (Alone::Doubtful, Hidden::Unreadable)
                } else {
                    (Alone::Ordinary, Hidden::OutOfView)
                };
                return Some(Layer::new(text[at..].to_owned(), "padding", alone, hidden));
            }
            _ => {
                width = 0;
                0
            }
        };
        last = character;
    }
    None
}
