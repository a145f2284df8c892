//! The monitors and the shapes, from outside.

mod readings;
mod shapes;
