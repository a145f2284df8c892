//! The table of shapes: what it reports, and that it agrees with the official schemas.

mod cases;
mod differences;
mod draft;
mod reports;
mod shared_data;
