//! The back ends for x86-64, whose instructions are detected at run time.

mod avx2;
mod avx512;
pub mod detect;

pub use avx2::Avx2;
pub use avx512::Avx512;
