//! What the PC benchmarks share: the shapes, the work to time, and the clock.

mod timing;
mod work;

pub use timing::{Work, race, round};
pub use work::{Case, PEAK_FLOPS, Random, fma_peak};
