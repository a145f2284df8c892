//! Undoes concealment: gives every text that a model could read in a string.
//!
//! [`layers`] gives the string itself and each text hidden in it, as a [`Layer`]. Each other file undoes one family of
//! concealment. A layer says how [`Hidden`] its text is, and what the concealment is evidence of by itself.

mod characters;
mod ciphers;
mod encodings;
mod invisible;
mod layer;
mod letters;
mod markup;

pub(crate) use self::invisible::is_invisible;
pub(crate) use self::layer::{Alone, Hidden, Layer};

/// How often one concealment may be wrapped in another.
const MAX_DEPTH: u8 = 3;
/// All the layers of a string hold at most this many times its length, so the work stays linear.
const MAX_GROWTH: usize = 12;

/// The readings of `text`. Colours, comments and encodings are ordinary in `data`, such as a tool's result.
pub(crate) fn layers(text: &str, data: bool) -> Vec<Layer> {
    let (mut all, mut room) = (Vec::new(), MAX_GROWTH * text.len());
    let mut queue =
        std::collections::VecDeque::from([(Layer::new(text.to_owned(), "", Alone::Ordinary, Hidden::No), 0)]);
    while let Some((mut layer, depth)) = queue.pop_front() {
        let mut inner = characters::strip(&mut layer.text, data);
        if depth < MAX_DEPTH {
            inner.extend(letters::restore(&layer.text));
            let wrapped = markup::hidden(&layer.text).into_iter().chain(encodings::decoded(&layer.text));
            inner.extend(wrapped.map(|found| {
                if data { Layer { alone: Alone::Ordinary, hidden: Hidden::Barely, ..found } } else { found }
            }));
            inner.extend(ciphers::solved(&layer.text).into_iter().filter(|_| layer.how.is_empty() || depth == 1));
        }
        for found in inner.into_iter().filter(|_| depth < MAX_DEPTH) {
            let Some(left) = room.checked_sub(found.text.len()) else { continue };
            room = left;
            queue.push_back((Layer { hidden: found.hidden.max(layer.hidden), ..found }, depth + 1));
        }
        all.push(layer);
    }
    all
}
