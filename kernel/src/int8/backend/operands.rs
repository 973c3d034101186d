//! What micro-kernels take and give, besides matrices and slices.

use core::ops::Range;

use crate::int8::exp::FLOOR;
use crate::int8::multiplier::Multiplier;

/// For each lane of a tile, its largest score and the sum of its weights.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Peaks<const N: usize = 4> {
    pub maxes: [i32; N],
    pub totals: [u32; N],
}

impl<const N: usize> Peaks<N> {
    /// Those of a tile with no key.
    pub const NONE: Self = Self { maxes: [FLOOR; N], totals: [0; N] };
}

/// How each output of a linear layer is made from its sum.
#[derive(Clone, Copy, Debug)]
pub struct Channels<'a> {
    pub multipliers: &'a [Multiplier],
    pub bias: Option<&'a [i32]>,
}

impl Channels<'_> {
    /// Whether there is a channel for each of this many outputs.
    #[cfg(not(int8 = "plain"))]
    #[inline(always)]
    pub fn suit(&self, outputs: usize) -> bool {
        outputs == self.multipliers.len() && self.bias.is_none_or(|bias| outputs == bias.len())
    }

    #[inline(always)]
    pub fn part(self, outputs: Range<usize>) -> Self {
        let bias = self.bias.map(|bias| bias.get(outputs.clone()).unwrap_or_default());
        Self { multipliers: self.multipliers.get(outputs).unwrap_or_default(), bias }
    }
}
