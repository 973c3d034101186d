//! The operators of a program in integers, which give the same bits on every processor and use no
//! float arithmetic. Its arena holds 16-bit integers, each of which counts a power of two.
//!
//! A result that does not fit saturates, and never wraps. The operation then says that it is out of
//! range, so an answer is either right or comes with an error.

pub(super) mod attention;
pub(super) mod elementwise;
pub(super) mod ends;
pub(super) mod gather;
pub(super) mod guard;
pub(super) mod products;
pub(super) mod range;
pub(super) mod rows;
