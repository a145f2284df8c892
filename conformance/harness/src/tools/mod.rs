//! Tool integrity: reads what servers tell a model, screens it, and holds it to a lock.
//!
//! An [`InspectedServer`] is all that was learnt of one server, live or from a saved list. [`scan`], [`Pinning`], [`check`]
//! and [`card`] are the commands, and a [`LockFile`] is what servers are held to. The screen and the lock's format are
//! in `mcpassay-tools`.

mod card;
mod drift;
mod inspected;
mod live;
mod pinning;
mod results;
mod scan;
mod session;

pub use self::card::card;
pub use self::drift::{LockFile, check};
pub use self::inspected::{InspectedServer, UNNAMED};
pub use self::pinning::{NewLock, Pinning};
pub use self::scan::scan;
