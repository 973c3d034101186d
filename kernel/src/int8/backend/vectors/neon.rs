//! Four lanes on 64-bit Arm, which multiply quads too where the processor has `sdot`.
//!
//! A vector of pairs has the four first halves, and then the four second ones.

use core::arch::aarch64::*;
use core::arch::asm;

use super::isa::{Simd, Vector};
use crate::backend::intrinsics::{in_registers, operators};
use crate::int8::output::Output;

/// With `DOT`, proof that the processor has the dot product: only [`Neon::detect`] makes one.
#[derive(Clone, Copy)]
pub struct Neon<const DOT: bool>(());

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Quadword(int32x4_t);

impl<const DOT: bool> Neon<DOT> {
    #[inline]
    pub fn detect() -> Option<Self> {
        (!DOT || has_dot_product()).then_some(Self(()))
    }
}

/// Only the system may read a processor's features. Where it is not asked, the target decides.
#[inline]
fn has_dot_product() -> bool {
    cfg_select! {
        target_feature = "dotprod" => true,
        any(target_os = "linux", target_os = "android") => {
            use core::ffi::c_ulong;
            const AT_HWCAP: c_ulong = 16;
            const HWCAP_ASIMDDP: c_ulong = 1 << 20;
            // SAFETY: this is the C library's declaration, and any key may be asked for.
            unsafe extern "C" {
                safe fn getauxval(key: c_ulong) -> c_ulong;
            }
            getauxval(AT_HWCAP) & HWCAP_ASIMDDP != 0
        }
        _ => false,
    }
}

impl<const DOT: bool> Simd for Neon<DOT> {
    const NAME: &str = if DOT { "neon-dot" } else { "neon" };
    const LANES: usize = 4;
    const WIDTH: usize = 4;
    const QUADS: bool = DOT;

    type Vector = Quadword;

    #[inline(always)]
    fn enable(self, work: impl FnOnce()) {
        #[target_feature(enable = "dotprod")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: with `DOT`, `self` proves that the processor has this feature.
        if DOT { unsafe { enabled(work) } } else { work() }
    }

    #[inline(always)]
    fn splat(self, value: i32) -> Quadword {
        in_registers!(Quadword(vdupq_n_s32(value)))
    }

    /// The compiler folds this into products that take one side from a lane.
    #[inline(always)]
    fn splat_pair(self, word: i32) -> Quadword {
        in_registers! {
            let pair = vreinterpret_s16_s32(vdup_n_s32(word));
            Quadword::of(vcombine_s16(vdup_lane_s16::<0>(pair), vdup_lane_s16::<1>(pair)))
        }
    }

    #[inline(always)]
    unsafe fn widen(self, from: *const i8) -> Quadword {
        // SAFETY: the caller vouches for eight bytes.
        unsafe { Quadword::of(vmovl_s8(vld1_s8(from))) }
    }

    #[inline(always)]
    unsafe fn gather(self, from: *const i8, _: usize) -> Quadword {
        // SAFETY: the caller vouches for one piece.
        unsafe { self.load(from) }
    }

    #[inline(always)]
    unsafe fn interleave(self, first: *const i8, second: *const i8, to: *mut i32) {
        // SAFETY: the caller vouches for the pieces, and for four vectors.
        unsafe {
            let (a, b) = (self.load(first).0, self.load(second).0);
            for (to, words) in [(to, vzip1q_s32(a, b)), (to.add(8), vzip2q_s32(a, b))] {
                let [low, high] = widened(vreinterpretq_s8_s32(words));
                low.store(to);
                high.store(to.add(4));
            }
        }
    }

    #[inline(always)]
    fn halve(self, value: Quadword, bits: Quadword) -> Quadword {
        in_registers!(Quadword(vrshlq_s32(value.0, vmvnq_s32(bits.0))))
    }

    #[inline(always)]
    unsafe fn store_halved<O: Output>(
        self,
        [a, b, c, d]: [Quadword; 4],
        bits: Quadword,
        to: *mut O,
    ) {
        // SAFETY: the caller vouches for 16 numbers.
        unsafe {
            let low = vqmovn_high_s32(vqmovn_s32(self.halve(a, bits).0), self.halve(b, bits).0);
            let high = vqmovn_high_s32(vqmovn_s32(self.halve(c, bits).0), self.halve(d, bits).0);
            match size_of::<O>() {
                1 => vst1q_s8(to.cast(), vqmovn_high_s16(vqmovn_s16(low), high)),
                _ => vst1q_s16_x2(to.cast(), int16x8x2_t(low, high)),
            }
        }
    }

    #[inline(always)]
    fn hold(self, value: i32) -> Quadword {
        let Quadword(mut lanes) = self.splat(value);
        // SAFETY: the assembly is a comment.
        unsafe {
            asm!("/* {:v} */", inout(vreg) lanes, options(pure, nomem, nostack, preserves_flags))
        };
        Quadword(lanes)
    }

    #[inline(always)]
    fn if_near(
        self,
        (value, max, gap): (Quadword, Quadword, Quadword),
        near: Quadword,
        far: Quadword,
    ) -> Quadword {
        in_registers! {
            let (distance, gap) = (vreinterpretq_u32_s32((max - value).0), vreinterpretq_u32_s32(gap.0));
            Quadword(vbslq_s32(vcltq_u32(distance, gap), near.0, far.0))
        }
    }

    #[inline(always)]
    fn add_pairs(self, sums: Quadword, left: Quadword, right: Quadword) -> Quadword {
        in_registers! {
            let (left, right) = (vreinterpretq_s16_s32(left.0), vreinterpretq_s16_s32(right.0));
            let sums = vmlal_s16(sums.0, vget_low_s16(right), vget_low_s16(left));
            Quadword(vmlal_high_s16(sums, right, left))
        }
    }

    #[inline(always)]
    fn add_quads(self, sums: Quadword, left: Quadword, right: Quadword) -> Quadword {
        // Stable Rust has no intrinsic for it.
        #[inline]
        #[target_feature(enable = "dotprod")]
        fn add_quads(mut sums: int32x4_t, left: int32x4_t, right: int32x4_t) -> int32x4_t {
            // SAFETY: the instruction is enabled, and touches only these registers.
            unsafe {
                asm!(
                    "sdot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) left, in(vreg) right,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sums
        }
        if DOT { in_registers!(Quadword(add_quads(sums.0, left.0, right.0))) } else { sums }
    }
}

#[inline(always)]
fn widened(bytes: int8x16_t) -> [Quadword; 2] {
    in_registers!([Quadword::of(vmovl_s8(vget_low_s8(bytes))), Quadword::of(vmovl_high_s8(bytes))])
}

/// # Safety
/// The processor must have NEON.
#[inline(always)]
unsafe fn shift_right(lanes: int32x4_t, bits: int32x4_t) -> int32x4_t {
    // SAFETY: the caller vouches for the instructions.
    unsafe { vshlq_s32(lanes, vnegq_s32(bits)) }
}

operators!(@each Quadword:
    Add::add = vaddq_s32, Sub::sub = vsubq_s32, Mul::mul = vmulq_s32,
    BitAnd::bitand = vandq_s32, BitXor::bitxor = veorq_s32,
    Shl::shl = vshlq_s32, Shr::shr = shift_right
);

impl Quadword {
    #[inline(always)]
    fn lanes(self) -> [i32; 4] {
        let mut lanes = [0; 4];
        // SAFETY: the array has every lane.
        unsafe { self.store(lanes.as_mut_ptr()) };
        lanes
    }

    #[inline(always)]
    fn of(halves: int16x8_t) -> Self {
        in_registers!(Self(vreinterpretq_s32_s16(halves)))
    }
}

impl Vector for Quadword {
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        in_registers!(Self(vmaxq_s32(self.0, other.0)))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        in_registers!(Self(vminq_s32(self.0, other.0)))
    }

    #[inline(always)]
    fn if_above(self, limit: Self, then: Self, otherwise: Self) -> Self {
        in_registers!(Self(vbslq_s32(vcgtq_s32(self.0, limit.0), then.0, otherwise.0)))
    }

    #[inline(always)]
    fn times_fraction(self, fraction: Self) -> Self {
        in_registers!(Self(vqdmulhq_s32(self.0, vshlq_n_s32::<15>(fraction.0))))
    }

    #[inline(always)]
    fn polynomial(self, [highest, rest @ ..]: [f32; 6]) -> Self {
        in_registers! {
            let (x, mut sum) = (vcvtq_f32_s32(self.0), vdupq_n_f32(highest));
            for &coefficient in &rest {
                sum = vfmaq_f32(vdupq_n_f32(coefficient), sum, x);
            }
            Self(vcvtq_s32_f32(sum))
        }
    }

    #[inline(always)]
    fn log2(self) -> Self {
        in_registers! {
            Self(vdupq_n_s32(31)) - Self(vclzq_s32(self.0))
        }
    }

    #[inline(always)]
    fn divide(self, dividend: f32) -> Self {
        in_registers! {
            Self(vcvtq_s32_f32(vdivq_f32(vdupq_n_f32(dividend), vcvtq_f32_s32(self.0))))
        }
    }

    #[inline(always)]
    fn max_of_pieces(self) -> [i32; 4] {
        self.lanes()
    }

    #[inline(always)]
    fn sum_of_pieces(self) -> [i32; 4] {
        self.lanes()
    }

    #[inline(always)]
    fn transposed([Self(a), Self(b), Self(c), Self(d)]: [Self; 4]) -> [Self; 4] {
        in_registers! {
            let (ac_low, ac_high) = (vzip1q_s32(a, c), vzip2q_s32(a, c));
            let (bd_low, bd_high) = (vzip1q_s32(b, d), vzip2q_s32(b, d));
            [
                Self(vzip1q_s32(ac_low, bd_low)),
                Self(vzip2q_s32(ac_low, bd_low)),
                Self(vzip1q_s32(ac_high, bd_high)),
                Self(vzip2q_s32(ac_high, bd_high)),
            ]
        }
    }

    #[inline(always)]
    fn pairs(self) -> [Self; 2] {
        const BY_TERM: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];
        // SAFETY: the table has 16 bytes, and the target has NEON.
        widened(unsafe { vqtbl1q_s8(vreinterpretq_s8_s32(self.0), vld1q_u8(BY_TERM.as_ptr())) })
    }

    #[inline(always)]
    unsafe fn narrow<O: Output>(self, to: *mut O) {
        // SAFETY: the caller vouches for four numbers.
        unsafe {
            let halves = vqmovn_s32(self.0);
            if size_of::<O>() == 2 {
                return vst1_s16(to.cast(), halves);
            }
            let bytes = vreinterpret_s32_s8(vqmovn_s16(vcombine_s16(halves, halves)));
            to.cast::<i32>().write_unaligned(vget_lane_s32::<0>(bytes));
        }
    }
}
