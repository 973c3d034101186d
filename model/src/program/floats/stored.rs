//! The two types in which a program in floats keeps its weights.

use attnscope_kernel::{Weights, f16};

pub(in crate::program) trait Stored: bytemuck::Pod + Into<f32> {
    /// Inlined, this tells the compiler which of the kernel's loops to link.
    fn weights(values: &[Self]) -> Weights<'_>;
}

impl Stored for f32 {
    #[inline(always)]
    fn weights(values: &[Self]) -> Weights<'_> {
        Weights::from_f32(values)
    }
}

impl Stored for f16 {
    #[inline(always)]
    fn weights(values: &[Self]) -> Weights<'_> {
        Weights::from_f16(values)
    }
}
