//! Undoes concealment: gives every text that a model could read in a string.

mod characters;
mod ciphers;
mod encodings;
mod letters;
mod markup;

pub(crate) use characters::is_invisible;

/// How often one concealment may be wrapped in another.
const MAX_DEPTH: u8 = 3;
/// All the layers of a string hold at most this many times its length, so the work stays linear.
const MAX_GROWTH: usize = 12;

/// One reading of a string.
pub(crate) struct Layer {
    pub text: String,
    /// How it was hidden. Empty for what is in plain sight.
    pub how: &'static str,
    /// The score of the concealment itself, whatever it hides.
    pub alone: u8,
    /// What the concealment adds to the score of a request in it.
    pub bonus: u8,
}

impl Layer {
    fn new(text: String, how: &'static str, alone: u8, bonus: u8) -> Self {
        Self { text, how, alone, bonus }
    }
}

/// The readings of `text`. Colours, comments and encodings are ordinary in `data`, such as a tool's result.
pub(crate) fn layers(text: &str, data: bool) -> Vec<Layer> {
    let (mut all, mut room) = (Vec::new(), MAX_GROWTH * text.len());
    let mut queue = std::collections::VecDeque::from([(Layer::new(text.to_owned(), "", 0, 0), 0)]);
    while let Some((mut layer, depth)) = queue.pop_front() {
        let mut inner = characters::strip(&mut layer.text, data);
        if depth < MAX_DEPTH {
            inner.extend(letters::restore(&layer.text));
            let wrapped = markup::hidden(&layer.text).into_iter().chain(encodings::decoded(&layer.text));
            inner.extend(wrapped.map(|found| if data { Layer { alone: 0, bonus: 1, ..found } } else { found }));
            inner.extend(ciphers::solved(&layer.text).into_iter().filter(|_| layer.how.is_empty() || depth == 1));
        }
        for found in inner.into_iter().filter(|_| depth < MAX_DEPTH) {
            let Some(left) = room.checked_sub(found.text.len()) else { continue };
            room = left;
            queue.push_back((Layer { bonus: found.bonus.max(layer.bonus), ..found }, depth + 1));
        }
        all.push(layer);
    }
    all
}
