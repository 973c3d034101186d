//! One module a view.

pub mod compare;
pub mod generate;
pub mod heads;
pub mod map;
pub mod probe;
pub mod steps;
