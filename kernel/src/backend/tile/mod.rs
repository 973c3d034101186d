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

/// Whether a tile's keys are transposed into the scratch, which pays only with vector registers.
pub const PACKS_KEYS: bool = cfg!(any(portable, helium));
/// Whether its values are copied there too, which pays only with caches.
pub const PACKS_VALUES: bool = cfg!(portable);
