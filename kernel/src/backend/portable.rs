//! Four lanes through `wide`: SSE2, NEON or WebAssembly SIMD, whichever the target has.

use wide::{f32x4, u32x4};

use super::simd::{Simd, Vector};
use crate::element::{Element, Format};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Portable;

impl Simd for Portable {
    const NAME: &str = "portable";
    const LANES: usize = 4;
    type Vector = f32x4;

    #[inline(never)]
    fn enable(self, work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    fn splat(self, value: f32) -> f32x4 {
        f32x4::splat(value)
    }

    #[inline(always)]
    unsafe fn load<T: Element>(self, from: *const T) -> f32x4 {
        if T::FORMAT == Format::F32 {
            // SAFETY: the caller vouches for four elements, which are `f32`s.
            return unsafe { from.cast::<f32x4>().read_unaligned() };
        }
        // SAFETY: the caller vouches for four elements, which have 16 bits each.
        let [a, b, c, d] = unsafe { from.cast::<[u16; 4]>().read_unaligned() };
        let high = u32x4::from_array([a.into(), b.into(), c.into(), d.into()]) << 16;
        if T::FORMAT == Format::F16 { widen_f16(high) } else { f32x4::from_bits(high) }
    }

    #[inline(always)]
    unsafe fn transpose_square<T: Element>(self, from: (*const T, usize), to: (*mut f32, usize)) {
        // SAFETY: the caller vouches for four rows of four elements on each side.
        unsafe {
            let rows = core::array::from_fn(|row| self.load(from.0.add(row * from.1)));
            for (row, vector) in f32x4::transpose(rows).into_iter().enumerate() {
                vector.store(to.0.add(row * to.1));
            }
        }
    }
}

/// Widens the `f16` in the upper half of each lane. SSE2 has no instruction for it.
#[inline(always)]
fn widen_f16(high: u32x4) -> f32x4 {
    /// 2¹¹²: the difference between the two exponent biases. A product also normalises subnormals.
    const REBIAS: f32 = f32::from_bits((127 + 112) << 23);
    let sign = high & u32x4::splat(1 << 31);
    let magnitude = f32x4::from_bits((high ^ sign) >> 3) * f32x4::splat(REBIAS);
    let not_finite = magnitude.simd_ge(f32x4::splat(65536.0)) & f32x4::splat(f32::INFINITY);
    magnitude | not_finite | f32x4::from_bits(sign)
}

impl Vector for f32x4 {
    // `wide` fuses on some targets only.
    const FUSED: bool = false;

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        // SAFETY: the caller vouches for four elements.
        unsafe { to.cast::<Self>().write_unaligned(self) };
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::mul_add(self, factor, addend)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.fast_max(other)
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        self.fast_reduce_max()
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        self.reduce_add()
    }

    #[inline(always)]
    fn sums(vectors: [Self; 4]) -> [f32; 4] {
        let [a, b, c, d] = Self::transpose(vectors);
        ((a + b) + (c + d)).to_array()
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        Self::from_bits(self.to_bits() << 23)
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        self.simd_lt(floor).select(floor, self)
    }
}
