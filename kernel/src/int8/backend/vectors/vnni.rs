//! Sixteen lanes, which multiply and add pairs or quads in one instruction: AVX-512 with VNNI.

use core::arch::asm;
use core::arch::x86_64::*;

use super::avx2::FIRST_PAIRS;
use super::isa::{Simd, Vector};
use crate::backend::intrinsics::{in_registers, operators};
use crate::backend::x86::detect::{Level, has};
use crate::int8::output::Output;

/// Proof that the processor has AVX-512 F, BW, DQ, VL and VNNI: only [`Vnni::detect`] makes one.
#[derive(Clone, Copy)]
pub struct Vnni(());

/// Only a [`Vnni`] makes one, so it carries the same proof.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Zmm(__m512i);

impl Vnni {
    #[inline]
    pub fn detect() -> Option<Self> {
        has(Level::Vnni).then_some(Self(()))
    }
}

/// Takes 16-bit numbers from the two halves of a vector in turns.
const IN_TURNS: [i16; 32] = [
    0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28,
    13, 29, 14, 30, 15, 31,
];

impl Simd for Vnni {
    const NAME: &str = "avx512-vnni";
    const LANES: usize = 16;
    const WIDTH: usize = 2;
    const QUADS: bool = true;
    const UNSIGNED_LEFT: bool = true;

    type Vector = Zmm;

    #[inline(always)]
    fn enable(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn splat(self, value: i32) -> Zmm {
        in_registers!(Zmm(_mm512_set1_epi32(value)))
    }

    #[inline(always)]
    unsafe fn widen(self, from: *const i8) -> Zmm {
        // SAFETY: the caller vouches for 32 bytes.
        unsafe { Zmm(_mm512_cvtepi8_epi16(_mm256_loadu_si256(from.cast()))) }
    }

    #[inline(always)]
    unsafe fn gather(self, from: *const i8, step: usize) -> Zmm {
        // SAFETY: the caller vouches for four pieces.
        unsafe {
            let low = _mm256_loadu2_m128i(from.add(step).cast(), from.cast());
            let high = _mm256_loadu2_m128i(from.add(3 * step).cast(), from.add(2 * step).cast());
            Zmm(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high))
        }
    }

    #[inline(always)]
    unsafe fn interleave(self, first: *const i8, second: *const i8, to: *mut i32) {
        // SAFETY: the caller vouches for the pieces, and for a vector.
        unsafe {
            let halves = _mm512_cvtepi8_epi16(_mm256_loadu2_m128i(second.cast(), first.cast()));
            Zmm(_mm512_permutexvar_epi16(bytemuck::cast(IN_TURNS), Zmm(halves).pin().0)).store(to);
        }
    }

    #[inline(always)]
    unsafe fn store_halved<O: Output>(self, [a, b, c, d]: [Zmm; 4], bits: Zmm, to: *mut O) {
        // SAFETY: the caller vouches for 64 numbers.
        unsafe {
            if size_of::<O>() == 2 {
                let order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
                for (to, first, second) in [(to, a, b), (to.add(32), c, d)] {
                    let halves =
                        _mm512_packs_epi32(self.halve(first, bits).0, self.halve(second, bits).0);
                    let halves = _mm512_permutexvar_epi64(order, Zmm(halves).pin().0);
                    _mm512_storeu_si512(to.cast(), halves);
                }
                return;
            }
            // As with AVX2, the last step is taken in 16 bits.
            let half = Zmm(_mm512_set1_epi16(1 << 14)).pin().0;
            let low = _mm512_mulhrs_epi16(_mm512_packs_epi32((a >> bits).0, (b >> bits).0), half);
            let high = _mm512_mulhrs_epi16(_mm512_packs_epi32((c >> bits).0, (d >> bits).0), half);
            let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            let bytes = Zmm(_mm512_packs_epi16(low, high)).pin().0;
            _mm512_storeu_si512(to.cast(), _mm512_permutexvar_epi32(order, bytes));
        }
    }

    #[inline(always)]
    fn add_pairs(self, sums: Zmm, left: Zmm, right: Zmm) -> Zmm {
        // The compiler would split the intrinsic into a product and a sum.
        #[inline]
        #[target_feature(enable = "avx512f,avx512vnni")]
        fn add_pairs(mut sums: __m512i, left: __m512i, right: __m512i) -> __m512i {
            // SAFETY: the instruction is enabled, and touches only these registers.
            unsafe {
                asm!(
                    "vpdpwssd {}, {}, {}", inout(zmm_reg) sums, in(zmm_reg) left, in(zmm_reg) right,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sums
        }
        in_registers!(Zmm(add_pairs(sums.0, left.0, right.0)))
    }

    #[inline(always)]
    fn add_quads(self, sums: Zmm, left: Zmm, right: Zmm) -> Zmm {
        in_registers!(Zmm(_mm512_dpbusd_epi32(sums.0, left.0, right.0)))
    }
}

operators!(@each Zmm:
    Add::add = _mm512_add_epi32, Sub::sub = _mm512_sub_epi32, Mul::mul = _mm512_mullo_epi32,
    BitAnd::bitand = _mm512_and_si512, BitXor::bitxor = _mm512_xor_si512,
    Shl::shl = _mm512_sllv_epi32, Shr::shr = _mm512_srav_epi32
);

/// Folds the four pieces into one, with an operation on 256 bits and one on 128.
macro_rules! fold {
    ($vector:expr, $wide:ident, $narrow:ident) => {
        bytemuck::cast(in_registers! {
            let two = $wide(_mm512_castsi512_si256($vector), _mm512_extracti64x4_epi64::<1>($vector));
            $narrow(_mm256_castsi256_si128(two), _mm256_extracti128_si256::<1>(two))
        })
    };
}

impl Vector for Zmm {
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        in_registers!(Self(_mm512_max_epi32(self.0, other.0)))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        in_registers!(Self(_mm512_min_epi32(self.0, other.0)))
    }

    #[inline(always)]
    fn if_above(self, limit: Self, then: Self, otherwise: Self) -> Self {
        in_registers! {
            Self(_mm512_mask_blend_epi32(_mm512_cmpgt_epi32_mask(self.0, limit.0), otherwise.0, then.0))
        }
    }

    #[inline(always)]
    fn pin(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn pin(mut vector: __m512i) -> __m512i {
            // SAFETY: the assembly is a comment.
            unsafe {
                asm!("/* {0} */", inout(zmm_reg) vector, options(pure, nomem, nostack, preserves_flags))
            };
            vector
        }
        in_registers!(Self(pin(self.0)))
    }

    #[inline(always)]
    fn times_fraction(self, fraction: Self) -> Self {
        // The compiler turns the intrinsic into seven instructions.
        #[inline]
        #[target_feature(enable = "avx512bw")]
        fn high_halves(a: __m512i, b: __m512i) -> __m512i {
            let product;
            // SAFETY: the instruction is enabled, and touches only these registers.
            unsafe {
                asm!(
                    "vpmulhuw {}, {}, {}", lateout(zmm_reg) product, in(zmm_reg) a, in(zmm_reg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            product
        }
        in_registers! {
            Self(_mm512_srai_epi32::<16>(self.0)) * fraction + Self(high_halves(self.0, fraction.0))
        }
    }

    #[inline(always)]
    fn polynomial(self, [highest, rest @ ..]: [f32; 6]) -> Self {
        in_registers! {
            let (x, mut sum) = (_mm512_cvtepi32_ps(self.0), _mm512_set1_ps(highest));
            for &coefficient in &rest {
                sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(coefficient));
            }
            Self(_mm512_cvttps_epi32(sum))
        }
    }

    #[inline(always)]
    fn log2(self) -> Self {
        in_registers! {
            let bits = _mm512_castps_si512(_mm512_cvtepi32_ps(self.0));
            Self(_mm512_srli_epi32::<23>(bits)) - Self(_mm512_set1_epi32(127))
        }
    }

    #[inline(always)]
    fn divide(self, dividend: f32) -> Self {
        in_registers! {
            Self(_mm512_cvttps_epi32(_mm512_div_ps(_mm512_set1_ps(dividend), _mm512_cvtepi32_ps(self.0))))
        }
    }

    #[inline(always)]
    fn max_of_pieces(self) -> [i32; 4] {
        fold!(self.0, _mm256_max_epi32, _mm_max_epi32)
    }

    #[inline(always)]
    fn sum_of_pieces(self) -> [i32; 4] {
        fold!(self.0, _mm256_add_epi32, _mm_add_epi32)
    }

    #[inline(always)]
    fn transposed([Self(a), Self(b), Self(c), Self(d)]: [Self; 4]) -> [Self; 4] {
        in_registers! {
            let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
            [
                Self(_mm512_unpacklo_epi64(ab_low, cd_low)),
                Self(_mm512_unpackhi_epi64(ab_low, cd_low)),
                Self(_mm512_unpacklo_epi64(ab_high, cd_high)),
                Self(_mm512_unpackhi_epi64(ab_high, cd_high)),
            ]
        }
    }

    #[inline(always)]
    fn pairs(self) -> [Self; 2] {
        in_registers! {
            let first = _mm512_broadcast_i32x4(bytemuck::cast(FIRST_PAIRS));
            let second = _mm512_add_epi8(first, _mm512_set1_epi8(2));
            [
                Self(_mm512_srai_epi16::<8>(_mm512_shuffle_epi8(self.0, first))),
                Self(_mm512_srai_epi16::<8>(_mm512_shuffle_epi8(self.0, second))),
            ]
        }
    }

    #[inline(always)]
    unsafe fn narrow<O: Output>(self, to: *mut O) {
        // SAFETY: the caller vouches for 16 numbers.
        unsafe {
            match size_of::<O>() {
                1 => _mm_storeu_si128(to.cast(), _mm512_cvtsepi32_epi8(self.0)),
                _ => _mm256_storeu_si256(to.cast(), _mm512_cvtsepi32_epi16(self.0)),
            }
        }
    }
}
