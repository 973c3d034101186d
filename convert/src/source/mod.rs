//! A converted network for a chip: what it costs there, and its image as Rust or C.

pub mod c;
mod common;
mod costs;
mod instructions;
mod literals;
mod names;
pub mod rust;
mod sizes;

pub use common::Source;
pub use costs::Costs;
