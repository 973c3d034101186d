//! Tile sizes. They fix the size of the scratch at compile time, so they follow the target rather
//! than the back end.

#[cfg(portable)]
mod large;
#[cfg_attr(portable, allow(dead_code))]
pub mod small;

#[cfg(portable)]
pub use large::*;
#[cfg(not(portable))]
pub use small::*;
