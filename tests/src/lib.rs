//! Compiles and runs the Rust examples in the README and the manual, as a dependent would.
//!
//! The checks that cross targets are the scripts in `checks/`, and those that drive the `attnscope`
//! binary are in `tui/tests/`, where cargo builds it for them.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/linking.md")]
mod linking {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/models.md")]
mod models {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/boards.md")]
mod boards {}
