//! Choices read from bytes. Once the bytes are used up, every choice is the first, which is the plainest.

use arbitrary::Unstructured;

pub(super) struct Choices<'u, 'd>(pub &'u mut Unstructured<'d>);

impl Choices<'_, '_> {
    pub fn below(&mut self, count: usize) -> usize {
        // Two bytes keep the remainders near to even.
        usize::from(self.0.arbitrary::<u16>().unwrap_or_default()) % count.max(1)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn byte(&mut self) -> u8 {
        self.0.arbitrary().unwrap_or_default()
    }

    pub fn among<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    pub fn pick<T: Clone, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.below(N)].clone()
    }

    pub fn weighted<T: Copy>(&mut self, items: &[(usize, T)]) -> T {
        let mut place = self.below(items.iter().map(|(weight, _)| weight).sum());
        let is_chosen = |(weight, _): &&(usize, T)| place.checked_sub(*weight).map(|rest| place = rest).is_none();
        items.iter().find(is_chosen).unwrap_or(&items[0]).1
    }
}
