//! Declares an enum with a variant for a type of each world.

macro_rules! sum {
    ($(#[$doc:meta])* $sum:ident: Display { $($variant:ident($type:ty),)* }) => {
        sum! { $(#[$doc])* $sum { $($variant($type),)* } }

        impl std::fmt::Display for $sum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self { $(Self::$variant(value) => std::fmt::Display::fmt(value, f),)* }
            }
        }
    };
    ($(#[$doc:meta])* $sum:ident { $($variant:ident($type:ty),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[allow(missing_docs, reason = "each variant is described by its type")]
        pub enum $sum {
            $($variant($type),)*
        }

        $(impl From<$type> for $sum {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        })*
    };
}
pub(super) use sum;
