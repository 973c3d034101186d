//! Eight lanes on x86-64 with AVX2, FMA and F16C, detected at run time.

use core::arch::asm;
use core::arch::x86_64::*;
use core::ops::{Add, Mul, Sub};
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use half::f16;

use super::Kernels;
use super::scalar::Scalar;
use super::simd::{Simd, Vector};
use crate::element::{Element, F16_MAX, Format};

/// Proof that the processor has AVX2, FMA and F16C: only [`Avx2::detect`] makes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Avx2(());

/// Eight `f32`s. Only an [`Avx2`] makes one, so it carries the same proof.
#[derive(Clone, Copy)]
pub struct Ymm(__m256);

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        const UNKNOWN: u8 = 2;
        // `cpuid` traps to the hypervisor in a virtual machine, so ask only once.
        static SUPPORTED: AtomicU8 = AtomicU8::new(UNKNOWN);
        if SUPPORTED.load(Relaxed) == UNKNOWN {
            SUPPORTED.store(ask_processor().into(), Relaxed);
        }
        (SUPPORTED.load(Relaxed) == 1).then_some(Self(()))
    }
}

#[cold]
fn ask_processor() -> bool {
    const FMA_OSXSAVE_AVX_F16C: u32 = 1 << 12 | 1 << 27 | 1 << 28 | 1 << 29;
    const AVX2: u32 = 1 << 5;
    const SAVES_XMM_AND_YMM: u64 = 0b110;

    // An SGX enclave may not run `cpuid`.
    !cfg!(target_env = "sgx")
        && __cpuid(0).eax >= 7
        && __cpuid(1).ecx & FMA_OSXSAVE_AVX_F16C == FMA_OSXSAVE_AVX_F16C
        && __cpuid_count(7, 0).ebx & AVX2 != 0
        // SAFETY: OSXSAVE, checked above, says that `xgetbv` is enabled.
        && unsafe { _xgetbv(0) } & SAVES_XMM_AND_YMM == SAVES_XMM_AND_YMM
}

/// Runs intrinsics that touch no memory, in a method of [`Avx2`] or [`Ymm`].
macro_rules! in_registers {
    ($($body:tt)*) => {
        // SAFETY: the method's arguments prove that the processor has these instructions.
        unsafe { $($body)* }
    };
}

impl Simd for Avx2 {
    const NAME: &str = "avx2";
    const LANES: usize = 8;
    type Vector = Ymm;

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
    unsafe fn load<T: Element>(self, from: *const T) -> Ymm {
        // SAFETY: the caller vouches for eight elements, and each arm reads eight of its format.
        Ymm(unsafe {
            match T::FORMAT {
                Format::F32 => _mm256_loadu_ps(from.cast()),
                Format::F16 => _mm256_cvtph_ps(_mm_loadu_si128(from.cast())),
                Format::Bf16 => {
                    let low = _mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast()));
                    _mm256_castsi256_ps(_mm256_slli_epi32::<16>(low))
                }
            }
        })
    }

    #[inline(always)]
    unsafe fn transpose_square<T: Element>(self, from: (*const T, usize), to: (*mut f32, usize)) {
        // SAFETY: the caller vouches for eight rows of eight elements on each side.
        unsafe {
            if T::FORMAT == Format::F32 {
                // Loading the halves from two rows does the cross-lane step for free.
                for col in [0, 4] {
                    let mut rows = [self.splat(0.0); 4];
                    for (row, vector) in rows.iter_mut().enumerate() {
                        let upper = from.0.add(row * from.1 + col);
                        *vector =
                            Ymm(_mm256_loadu2_m128(upper.add(4 * from.1).cast(), upper.cast()));
                    }
                    for (row, vector) in transpose_halves(rows).into_iter().enumerate() {
                        _mm256_storeu_ps(to.0.add((col + row) * to.1), vector);
                    }
                }
                return;
            }
            let mut rows = [self.splat(0.0); 8];
            for (row, vector) in rows.iter_mut().enumerate() {
                *vector = self.load(from.0.add(row * from.1));
            }
            let [a, b, c, d, e, f, g, h] = rows;
            let (upper, lower) = (transpose_halves([a, b, c, d]), transpose_halves([e, f, g, h]));
            for (row, (upper, lower)) in upper.into_iter().zip(lower).enumerate() {
                let (left, right) = (to.0.add(row * to.1), to.0.add((row + 4) * to.1));
                _mm256_storeu_ps(left, _mm256_permute2f128_ps::<0x20>(upper, lower));
                _mm256_storeu_ps(right, _mm256_permute2f128_ps::<0x31>(upper, lower));
            }
        }
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        in_registers!(_mm_prefetch::<_MM_HINT_T1>(address.cast()));
    }

    #[inline(always)]
    fn narrow(self, from: &[f32], to: &mut [f16]) {
        let len = from.len().min(to.len());
        let (from, from_rest) = from.get(..len).unwrap_or_default().as_chunks::<8>();
        let (to, to_rest) = to.get_mut(..len).unwrap_or_default().as_chunks_mut::<8>();
        for (from, to) in from.iter().zip(to) {
            // SAFETY: both arrays have eight elements, and `self` proves the instructions.
            unsafe {
                // With a NaN, `min` and `max` return their second operand, so it survives.
                let below = _mm256_min_ps(_mm256_set1_ps(F16_MAX), _mm256_loadu_ps(from.as_ptr()));
                let within = _mm256_max_ps(_mm256_set1_ps(-F16_MAX), below);
                let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(within);
                _mm_storeu_si128(to.as_mut_ptr().cast(), halves);
            }
        }
        Scalar.copy_to_f16(from_rest, to_rest);
    }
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

macro_rules! operators {
    ($($trait:ident::$method:ident = $intrinsic:ident;)*) => {$(
        impl $trait for Ymm {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                in_registers!(Self($intrinsic(self.0, other.0)))
            }
        }
    )*};
}

operators! {
    Add::add = _mm256_add_ps;
    Sub::sub = _mm256_sub_ps;
    Mul::mul = _mm256_mul_ps;
}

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
