//! Declares the faults of the reference client or host.

macro_rules! faults {
    ($($variant:ident $name:literal $summary:literal)*) => {
        /// One way to break a rule.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Fault {
            $(#[doc = $summary] $variant,)*
        }

        impl Fault {
            /// Every fault, with its name and what it does.
            pub const ALL: &[(Self, &str, &str)] = &[$((Self::$variant, $name, $summary)),*];

            /// The fault of this name.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().find(|(_, known, _)| *known == name).map(|(fault, ..)| *fault)
            }
        }
    };
}
pub(crate) use faults;
