//! A set for states, which are cloned and hashed at every step: one allocation, and equal sets hash alike.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SortedSet<T>(Vec<T>);

impl<T> Default for SortedSet<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Ord> SortedSet<T> {
    /// Adds `member`, and tells whether it is new.
    pub fn insert(&mut self, member: T) -> bool {
        self.0.binary_search(&member).map_err(|position| self.0.insert(position, member)).is_err()
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }
}

impl<T> std::ops::Deref for SortedSet<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}
