//! Sixteen registers of eight lanes: AVX2, FMA and F16C.

use core::arch::asm;
use core::arch::x86_64::*;

use half::f16;

use super::detect::{Level, has};
use crate::backend::intrinsics::{in_registers, operators};
use crate::backend::simd::{Simd, Vector, load_one_by_one};
use crate::element::{Element, F16_MAX, Format, HIDDEN};

/// Proof that the processor has AVX2, FMA and F16C: only [`Avx2::detect`] makes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Avx2(());

/// Eight `f32`s. Only an [`Avx2`] makes one, so it carries the same proof.
#[derive(Clone, Copy)]
pub struct Ymm(__m256);

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        has(Level::Avx2).then_some(Self(()))
    }

    /// All ones in the first `len` lanes.
    #[inline(always)]
    fn first(self, len: usize) -> __m256i {
        in_registers! {
            _mm256_cmpgt_epi32(_mm256_set1_epi32(len as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
        }
    }
}

impl Simd for Avx2 {
    const NAME: &str = "avx2";
    const LANES: usize = 8;
    const PRODUCT_WIDTH: usize = 2;
    const DOTS_HEIGHT: usize = 3;

    type Vector = Ymm;
    type Square = [Ymm; 8];
    type Lead = usize;

    #[inline(always)]
    fn enable(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Ymm {
        in_registers!(Ymm(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn zeros(self) -> [Ymm; 8] {
        [self.splat(0.0); 8]
    }

    #[inline(always)]
    fn transposed(self, [a, b, c, d, e, f, g, h]: [Ymm; 8]) -> [Ymm; 8] {
        let (upper, lower) = (transpose_halves([a, b, c, d]), transpose_halves([e, f, g, h]));
        let (mut left, mut right) = ([a; 4], [a; 4]);
        for (i, (left, right)) in left.iter_mut().zip(&mut right).enumerate() {
            if let (Some(&upper), Some(&lower)) = (upper.get(i), lower.get(i)) {
                *left = in_registers!(Ymm(_mm256_permute2f128_ps::<0x20>(upper, lower)));
                *right = in_registers!(Ymm(_mm256_permute2f128_ps::<0x31>(upper, lower)));
            }
        }
        let ([a, b, c, d], [e, f, g, h]) = (left, right);
        [a, b, c, d, e, f, g, h]
    }

    #[inline(always)]
    fn lead(self, len: usize) -> usize {
        len
    }

    #[inline(always)]
    unsafe fn load<T: Element>(self, from: *const T) -> Ymm {
        // SAFETY: the caller vouches for eight elements, and each arm reads eight of its format.
        Ymm(unsafe {
            match T::FORMAT {
                Format::F32 => _mm256_loadu_ps(from.cast()),
                Format::F16 => _mm256_cvtph_ps(_mm_loadu_si128(from.cast())),
                Format::Bf16 => widen_bf16(_mm_loadu_si128(from.cast())),
                Format::Flag => {
                    let flags = _mm256_cvtepu8_epi32(_mm_loadl_epi64(from.cast()));
                    let hides = _mm256_cmpeq_epi32(flags, _mm256_setzero_si256());
                    _mm256_and_ps(_mm256_castsi256_ps(hides), _mm256_set1_ps(HIDDEN))
                }
            }
        })
    }

    #[inline(always)]
    unsafe fn load_lead<T: Element>(self, from: *const T, len: usize) -> Ymm {
        // SAFETY: the caller vouches for `len` elements, and a masked load touches no others.
        Ymm(unsafe {
            match T::FORMAT {
                Format::F32 => _mm256_maskload_ps(from.cast(), self.first(len)),
                Format::F16 => _mm256_cvtph_ps(load_halves(from.cast(), len)),
                Format::Bf16 => widen_bf16(load_halves(from.cast(), len)),
                Format::Flag => load_one_by_one(self, from, len).0,
            }
        })
    }

    #[inline(always)]
    unsafe fn store_lead(self, vector: Ymm, to: *mut f32, len: usize) {
        // SAFETY: the caller vouches for `len` elements, and a masked store touches no others.
        unsafe { _mm256_maskstore_ps(to, self.first(len), vector.0) };
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        in_registers!(_mm_prefetch::<_MM_HINT_T1>(address.cast()));
    }

    #[inline(always)]
    unsafe fn narrow(self, from: *const f32, to: *mut f16) {
        // SAFETY: the caller vouches for eight elements on each side.
        unsafe {
            // With a NaN, `min` and `max` return their second operand, so it survives.
            let below = _mm256_min_ps(_mm256_set1_ps(F16_MAX), _mm256_loadu_ps(from));
            let within = _mm256_max_ps(_mm256_set1_ps(-F16_MAX), below);
            _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(within));
        }
    }
}

/// Loads from 1 to 7 elements of 16 bits. A mask selects only pairs of them.
///
/// # Safety
/// They must be readable.
#[inline(always)]
unsafe fn load_halves(from: *const i16, len: usize) -> __m128i {
    // SAFETY: every load is among the elements that the caller vouches for.
    unsafe {
        if len.is_multiple_of(2) {
            let pairs = _mm_cmpgt_epi32(_mm_set1_epi32(len as i32 / 2), _mm_setr_epi32(0, 1, 2, 3));
            _mm_maskload_epi32(from.cast(), pairs)
        } else if len > 4 {
            // The last four overlap the first four, by as many as are shifted out of them.
            let (first, last) =
                (_mm_loadl_epi64(from.cast()), _mm_loadl_epi64(from.add(len - 4).cast()));
            _mm_srlv_epi64(
                _mm_unpacklo_epi64(first, last),
                _mm_set_epi64x(16 * (8 - len as i64), 0),
            )
        } else if len == 3 {
            _mm_insert_epi16::<2>(_mm_loadu_si32(from.cast()), from.add(2).read_unaligned().into())
        } else {
            _mm_loadu_si16(from.cast())
        }
    }
}

/// # Safety
/// The processor must have AVX2.
#[inline(always)]
unsafe fn widen_bf16(halves: __m128i) -> __m256 {
    // SAFETY: the caller vouches for the instructions.
    unsafe { _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(halves))) }
}

/// Transposes the 4 × 4 square in each 128-bit half.
#[inline(always)]
fn transpose_halves([Ymm(a), Ymm(b), Ymm(c), Ymm(d)]: [Ymm; 4]) -> [__m256; 4] {
    in_registers! {
        let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
            _mm256_shuffle_ps::<0xEE>(ab_low, cd_low),
            _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
            _mm256_shuffle_ps::<0xEE>(ab_high, cd_high),
        ]
    }
}

operators!(Ymm: _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_div_ps);

/// Folds the eight lanes into one with a 128-bit operation.
macro_rules! reduce {
    ($vector:expr, $operation:ident) => {
        in_registers! {
            let four = $operation(_mm256_castps256_ps128($vector), _mm256_extractf128_ps::<1>($vector));
            let two = $operation(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32($operation(two, _mm_movehdup_ps(two)))
        }
    };
}

impl Vector for Ymm {
    const FUSED: bool = true;

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        // SAFETY: the caller vouches for eight elements.
        unsafe { _mm256_storeu_ps(to, self.0) };
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        in_registers!(Self(_mm256_fmadd_ps(self.0, factor.0, addend.0)))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        in_registers!(Self(_mm256_max_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        reduce!(self.0, _mm_max_ps)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        reduce!(self.0, _mm_add_ps)
    }

    #[inline(always)]
    fn sums([a, b, c, d]: [Self; 4]) -> [f32; 4] {
        in_registers! {
            let halves = _mm256_hadd_ps(_mm256_hadd_ps(a.0, b.0), _mm256_hadd_ps(c.0, d.0));
            bytemuck::cast(_mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves)))
        }
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        in_registers!(Self(_mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(
            self.0
        )))))
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        in_registers! {
            Self(_mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_LT_OQ>(self.0, limit.0)))
        }
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        // With a NaN, the instruction returns its second operand.
        floor.max(self)
    }

    #[inline(always)]
    fn pin(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx")]
        fn pin(mut vector: __m256) -> __m256 {
            // SAFETY: the assembly is a comment.
            unsafe { asm!("/* {0} */", inout(ymm_reg) vector, options(nostack, preserves_flags)) };
            vector
        }
        in_registers!(Self(pin(self.0)))
    }
}
