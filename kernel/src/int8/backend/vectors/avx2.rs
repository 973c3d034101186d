//! Eight lanes, which multiply pairs.
//!
//! AVX2's product of bytes saturates, so 8-bit terms are widened.

use core::arch::asm;
use core::arch::x86_64::*;

use super::isa::{Simd, Vector};
use crate::backend::intrinsics::{in_registers, operators};
use crate::backend::x86::detect::{Level, has};
use crate::int8::output::Output;

/// Proof that the processor has AVX2 and FMA: only [`Avx2::detect`] makes one.
#[derive(Clone, Copy)]
pub struct Avx2(());

/// Only an [`Avx2`] makes one, so it carries the same proof.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ymm(__m256i);

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        has(Level::Avx2).then_some(Self(()))
    }
}

impl Simd for Avx2 {
    const NAME: &str = "avx2";
    const LANES: usize = 8;
    const WIDTH: usize = 2;

    type Vector = Ymm;

    #[inline(always)]
    fn enable(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx2,fma")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn splat(self, value: i32) -> Ymm {
        in_registers!(Ymm(_mm256_set1_epi32(value)))
    }

    #[inline(always)]
    unsafe fn widen(self, from: *const i8) -> Ymm {
        // SAFETY: the caller vouches for 16 bytes.
        unsafe { Ymm(_mm256_cvtepi8_epi16(_mm_loadu_si128(from.cast()))) }
    }

    #[inline(always)]
    unsafe fn gather(self, from: *const i8, step: usize) -> Ymm {
        // SAFETY: the caller vouches for two pieces.
        unsafe { Ymm(_mm256_loadu2_m128i(from.add(step).cast(), from.cast())) }
    }

    #[inline(always)]
    unsafe fn interleave(self, first: *const i8, second: *const i8, to: *mut i32) {
        // SAFETY: the caller vouches for the pieces, and for two vectors.
        unsafe {
            // Bytes widen faster as they are loaded than from a register.
            let (a, b) = (self.widen(first).pin().0, self.widen(second).pin().0);
            let (low, high) = (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b));
            Ymm(_mm256_permute2x128_si256::<0x20>(low, high)).store(to);
            Ymm(_mm256_permute2x128_si256::<0x31>(low, high)).store(to.add(8));
        }
    }

    #[inline(always)]
    unsafe fn store_halved<O: Output>(self, [a, b, c, d]: [Ymm; 4], bits: Ymm, to: *mut O) {
        // SAFETY: the caller vouches for 32 numbers.
        unsafe {
            if size_of::<O>() == 2 {
                for (to, first, second) in [(to, a, b), (to.add(16), c, d)] {
                    let halves =
                        _mm256_packs_epi32(self.halve(first, bits).0, self.halve(second, bits).0);
                    _mm256_storeu_si256(
                        to.cast(),
                        _mm256_permute4x64_epi64::<0b11_01_10_00>(Ymm(halves).pin().0),
                    );
                }
                return;
            }
            // Whatever saturates in 16 bits would in 8 too, so the last step can take 16 lanes at once.
            let half = Ymm(_mm256_set1_epi16(1 << 14)).pin().0;
            let low = _mm256_mulhrs_epi16(_mm256_packs_epi32((a >> bits).0, (b >> bits).0), half);
            let high = _mm256_mulhrs_epi16(_mm256_packs_epi32((c >> bits).0, (d >> bits).0), half);
            let (bytes, order) =
                (Ymm(_mm256_packs_epi16(low, high)), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            _mm256_storeu_si256(to.cast(), _mm256_permutevar8x32_epi32(bytes.pin().0, order));
        }
    }

    #[inline(always)]
    fn add_pairs(self, sums: Ymm, left: Ymm, right: Ymm) -> Ymm {
        sums + in_registers!(Ymm(_mm256_madd_epi16(left.0, right.0)))
    }

    #[inline(always)]
    fn add_pairs_twice(self, sums: [Ymm; 2], left: Ymm, rights: [Ymm; 2]) -> [Ymm; 2] {
        // The compiler would put each sum straight after its product, which slows a Zen 3 by a tenth.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn products(mut left: __m256i, [a, b]: [Ymm; 2]) -> [Ymm; 2] {
            let first;
            // SAFETY: the instruction is enabled, and touches only these registers.
            unsafe {
                asm!(
                    "vpmaddwd {0}, {1}, {2}", "vpmaddwd {1}, {1}, {3}",
                    out(ymm_reg) first, inout(ymm_reg) left, in(ymm_reg) a.0, in(ymm_reg) b.0,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            [Ymm(first), Ymm(left)]
        }
        let [first, second] = in_registers!(products(left.0, rights));
        [sums[0] + first, sums[1] + second]
    }
}

operators!(@each Ymm:
    Add::add = _mm256_add_epi32, Sub::sub = _mm256_sub_epi32, Mul::mul = _mm256_mullo_epi32,
    BitAnd::bitand = _mm256_and_si256, BitXor::bitxor = _mm256_xor_si256,
    Shl::shl = _mm256_sllv_epi32, Shr::shr = _mm256_srav_epi32
);

/// Folds the two pieces into one.
macro_rules! fold {
    ($vector:expr, $operation:ident) => {
        bytemuck::cast(in_registers! {
            $operation(_mm256_castsi256_si128($vector), _mm256_extracti128_si256::<1>($vector))
        })
    };
}

/// Puts the first two bytes of each lane in the high bytes of its halves. Adding 2 takes the others.
pub const FIRST_PAIRS: [i8; 16] = [0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13];

impl Vector for Ymm {
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        in_registers!(Self(_mm256_max_epi32(self.0, other.0)))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        in_registers!(Self(_mm256_min_epi32(self.0, other.0)))
    }

    #[inline(always)]
    fn if_above(self, limit: Self, then: Self, otherwise: Self) -> Self {
        in_registers! {
            Self(_mm256_blendv_epi8(otherwise.0, then.0, _mm256_cmpgt_epi32(self.0, limit.0)))
        }
    }

    #[inline(always)]
    fn pin(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx")]
        fn pin(mut vector: __m256i) -> __m256i {
            // SAFETY: the assembly is a comment.
            unsafe {
                asm!("/* {0} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
            };
            vector
        }
        in_registers!(Self(pin(self.0)))
    }

    #[inline(always)]
    fn times_fraction(self, fraction: Self) -> Self {
        // The compiler turns the intrinsic into seven instructions.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn high_halves(a: __m256i, b: __m256i) -> __m256i {
            let product;
            // SAFETY: the instruction is enabled, and touches only these registers.
            unsafe {
                asm!(
                    "vpmulhuw {}, {}, {}", lateout(ymm_reg) product, in(ymm_reg) a, in(ymm_reg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            product
        }
        in_registers! {
            Self(_mm256_srai_epi32::<16>(self.0)) * fraction + Self(high_halves(self.0, fraction.0))
        }
    }

    #[inline(always)]
    fn polynomial(self, [highest, rest @ ..]: [f32; 6]) -> Self {
        in_registers! {
            let (x, mut sum) = (_mm256_cvtepi32_ps(self.0), _mm256_set1_ps(highest));
            for &coefficient in &rest {
                sum = _mm256_fmadd_ps(sum, x, _mm256_set1_ps(coefficient));
            }
            Self(_mm256_cvttps_epi32(sum))
        }
    }

    #[inline(always)]
    fn log2(self) -> Self {
        in_registers! {
            let bits = _mm256_castps_si256(_mm256_cvtepi32_ps(self.0));
            Self(_mm256_srli_epi32::<23>(bits)) - Self(_mm256_set1_epi32(127))
        }
    }

    #[inline(always)]
    fn divide(self, dividend: f32) -> Self {
        in_registers! {
            Self(_mm256_cvttps_epi32(_mm256_div_ps(_mm256_set1_ps(dividend), _mm256_cvtepi32_ps(self.0))))
        }
    }

    #[inline(always)]
    fn max_of_pieces(self) -> [i32; 4] {
        fold!(self.0, _mm_max_epi32)
    }

    #[inline(always)]
    fn sum_of_pieces(self) -> [i32; 4] {
        fold!(self.0, _mm_add_epi32)
    }

    #[inline(always)]
    fn transposed([Self(a), Self(b), Self(c), Self(d)]: [Self; 4]) -> [Self; 4] {
        in_registers! {
            let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            [
                Self(_mm256_unpacklo_epi64(ab_low, cd_low)),
                Self(_mm256_unpackhi_epi64(ab_low, cd_low)),
                Self(_mm256_unpacklo_epi64(ab_high, cd_high)),
                Self(_mm256_unpackhi_epi64(ab_high, cd_high)),
            ]
        }
    }

    #[inline(always)]
    fn pairs(self) -> [Self; 2] {
        in_registers! {
            let first = _mm256_broadcastsi128_si256(bytemuck::cast(FIRST_PAIRS));
            let second = _mm256_add_epi8(first, _mm256_set1_epi8(2));
            [
                Self(_mm256_srai_epi16::<8>(_mm256_shuffle_epi8(self.0, first))),
                Self(_mm256_srai_epi16::<8>(_mm256_shuffle_epi8(self.0, second))),
            ]
        }
    }

    #[inline(always)]
    unsafe fn narrow<O: Output>(self, to: *mut O) {
        let halves = fold!(self.0, _mm_packs_epi32);
        // SAFETY: the caller vouches for eight numbers.
        unsafe {
            match size_of::<O>() {
                1 => _mm_storel_epi64(to.cast(), _mm_packs_epi16(halves, halves)),
                _ => _mm_storeu_si128(to.cast(), halves),
            }
        }
    }
}
