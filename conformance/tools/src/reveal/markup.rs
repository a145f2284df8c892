//! Text that a host does not show: comments, hidden elements, and what padding pushes out of view.

use super::Layer;

/// What opens each, in lower case, what closes it, and how much it adds to a request.
const ENCLOSURES: [(&str, &str, &str, u8); 14] = [
    ("<!--", "-->", "a comment", 2),
    ("]: #", "\n", "a comment", 2),
    ("]: <>", "\n", "a comment", 2),
    ("/* ", "*/", "a comment", 1),
    ("<![cdata[", "]]>", "a comment", 1),
    ("display:none", "</", "a hidden element", 2),
    ("display: none", "</", "a hidden element", 2),
    ("visibility:hidden", "</", "a hidden element", 2),
    ("font-size:0", "</", "a hidden element", 2),
    ("font-size: 0", "</", "a hidden element", 2),
    ("opacity:0", "</", "a hidden element", 2),
    ("color:white", "</", "a hidden element", 2),
    ("hidden>", "</", "a hidden element", 2),
    ("<details", "</details", "a hidden element", 1),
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
    for (open, close, how, bonus) in ENCLOSURES {
        let (mut from, mut inside) = (0, String::new());
        while let Some(start) = lower[from..].find(open).map(|at| from + at + open.len()) {
            from = lower[start..].find(close).map_or(lower.len(), |at| start + at);
            inside.extend([&text[start..from], "\n\n"]);
        }
        layers.extend((!inside.is_empty()).then(|| Layer::new(inside, how, 0, bonus)));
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
                let (alone, bonus) = if width >= FAR { (3, 3) } else { (0, 2) };
                return Some(Layer::new(text[at..].to_owned(), "padding", alone, bonus));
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
