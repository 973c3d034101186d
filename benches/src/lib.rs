//! What the PC benchmarks share: the shapes, the work to time, and the clock.

mod data;
mod integers;
mod timing;
mod work;

pub use data::{Aligned, Random};
pub use integers::{Activation, Layer};
pub use timing::{Work, race, race_for, round};
pub use work::{Case, PEAK_FLOPS, fma_peak};
