//! The operators of a program in floats. Its arena holds `f32`s, whole numbers and flags among them.

pub(super) mod attention;
pub(super) mod elementwise;
pub(super) mod ends;
pub(super) mod gather;
pub(super) mod products;
pub(super) mod rows;
mod stored;
