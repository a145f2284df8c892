//! Enumerations whose values have names, and small sets of them.

use std::fmt;
use std::marker::PhantomData;

/// Keeps other crates from implementing [`Choice`].
pub trait Declared {}

/// An enumeration of named values, such as [`Property`](crate::Property).
pub trait Choice: Declared + Copy + Eq + 'static {
    /// Every value. A later release may add some, anywhere.
    const ALL: &'static [Self];
    /// The name used in files and reports.
    fn name(self) -> &'static str;
    /// The position in [`Self::ALL`].
    #[doc(hidden)]
    fn index(self) -> usize;

    /// The value called `name`.
    fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|choice| choice.name() == name)
    }
}

/// Declares enumerations that implement [`Choice`]. The first value is the default.
macro_rules! choices {
    ($($(#[$doc:meta])* $type:ident {
        $(#[$first_doc:meta])* $first:ident = $first_name:literal,
        $($(#[$value_doc:meta])* $value:ident = $name:literal,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $(#[$first_doc])* #[default] #[serde(rename = $first_name)] $first,
            $($(#[$value_doc])* #[serde(rename = $name)] $value,)*
        }

        const _: () = assert!(<$type as $crate::choice::Choice>::ALL.len() <= 32, "a `Set` holds 32 values: widen its word");

        impl $crate::choice::Declared for $type {}

        impl $crate::choice::Choice for $type {
            const ALL: &'static [Self] = &[Self::$first, $(Self::$value),*];

            fn name(self) -> &'static str {
                match self { Self::$first => $first_name, $(Self::$value => $name),* }
            }

            fn index(self) -> usize {
                self as usize
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::choice::Choice::name(*self))
            }
        }
    )*};
}
pub(crate) use choices;

/// A set of choices, in one word.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set<T>(u32, PhantomData<T>);

impl<T: Choice> Set<T> {
    /// The empty set.
    pub const EMPTY: Self = Self(0, PhantomData);

    /// The set of every choice.
    pub fn all() -> Self {
        T::ALL.iter().copied().collect()
    }

    /// The set of `choice` alone.
    pub fn of(choice: T) -> Self {
        Self::EMPTY.with(choice)
    }

    /// Whether `choice` is a member.
    pub fn has(self, choice: T) -> bool {
        self.0 >> choice.index() & 1 == 1
    }

    /// This set and `choice`.
    pub fn with(self, choice: T) -> Self {
        Self(self.0 | 1 << choice.index(), PhantomData)
    }

    /// This set less `choice`.
    pub fn without(self, choice: T) -> Self {
        Self(self.0 & !(1 << choice.index()), PhantomData)
    }

    /// The members that are not in `other`.
    pub fn beyond(self, other: Self) -> Self {
        Self(self.0 & !other.0, PhantomData)
    }

    /// The members that are also in `other`.
    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0, PhantomData)
    }

    /// Whether every member of `other` is in this set.
    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// Whether there is no member.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members, in the order of declaration.
    pub fn iter(self) -> impl Iterator<Item = T> {
        T::ALL.iter().copied().filter(move |&choice| self.has(choice))
    }
}

impl<T: Choice> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(choices: I) -> Self {
        choices.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl<T: Choice> fmt::Debug for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(T::name)).finish()
    }
}

impl<T: Choice> fmt::Display for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(T::name).collect::<Vec<_>>().join(", "))
    }
}
