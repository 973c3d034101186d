//! What only attnscope's other crates need. Any release may change it.

use crate::Backend;
pub use crate::int8::limits::{MAX_INPUTS, MAX_KEY_DIM, MAX_KEYS, TILE};
pub use crate::scratch::{MICROCONTROLLER_MIN_SCRATCH_LEN, microcontroller_scratch_len};

/// The passes over 16-bit results between a network's products.
pub mod passes {
    pub use crate::int8::passes::*;
}

/// Calls `work`, and lets the compiler turn its plain loops into the back end's vectors.
///
/// Only code that is inlined into the closure benefits, so mark it, and what it calls,
/// `#[inline(always)]`. The results are the same bits on every back end.
#[inline(always)]
pub fn vectorise(backend: Backend, work: impl FnOnce()) {
    backend.vectorise(work);
}
