//! VNNI's operations in plain loops, so that a processor without it still tests the code that only
//! sixteen lanes and unsigned bytes reach.

use core::array::from_fn;
use core::ops::{Add, BitAnd, BitXor, Mul, Shl, Shr, Sub};

use bytemuck::cast;

use super::isa::{PIECE, Simd, Vector};
use crate::int8::output::Output;

#[derive(Clone, Copy)]
pub struct Emulated;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lanes([i32; 16]);

impl Lanes {
    /// Out of line, since this is compiled for every test run and need not be fast.
    #[inline(never)]
    fn new(lane: &dyn Fn(usize) -> i32) -> Self {
        Self(from_fn(lane))
    }

    fn of_halves(half: &dyn Fn(usize) -> i8) -> Self {
        Self::new(&|lane| cast([2 * lane, 2 * lane + 1].map(|at| i16::from(half(at)))))
    }

    fn fold(self, operation: fn(i32, i32) -> i32) -> [i32; 4] {
        from_fn(|lane| self.0.into_iter().skip(lane).step_by(4).reduce(operation).unwrap())
    }
}

impl Simd for Emulated {
    const NAME: &str = "emulated";
    const LANES: usize = 16;
    const WIDTH: usize = 2;
    const QUADS: bool = true;
    const UNSIGNED_LEFT: bool = true;

    type Vector = Lanes;

    fn enable(self, work: impl FnOnce()) {
        work();
    }

    fn splat(self, value: i32) -> Lanes {
        Lanes([value; 16])
    }

    unsafe fn widen(self, from: *const i8) -> Lanes {
        // SAFETY: the caller vouches for 32 bytes.
        Lanes::of_halves(&|at| unsafe { *from.add(at) })
    }

    unsafe fn gather(self, from: *const i8, step: usize) -> Lanes {
        // SAFETY: the caller vouches for four pieces.
        Lanes::new(&|lane| unsafe {
            from.add(lane / 4 * step + 4 * lane % PIECE).cast::<i32>().read_unaligned()
        })
    }

    unsafe fn interleave(self, first: *const i8, second: *const i8, to: *mut i32) {
        // SAFETY: the caller vouches for the pieces, and for a vector.
        unsafe { Lanes::of_halves(&|at| *[first, second][at % 2].add(at / 2)).store(to) }
    }

    fn add_pairs(self, sums: Lanes, left: Lanes, right: Lanes) -> Lanes {
        sums + Lanes::new(&|lane| {
            let [[a, b], [c, d]] =
                [left, right].map(|side| cast::<_, [i16; 2]>(side.0[lane]).map(i32::from));
            (a * c).wrapping_add(b * d)
        })
    }

    fn add_quads(self, sums: Lanes, left: Lanes, right: Lanes) -> Lanes {
        sums + Lanes::new(&|lane| {
            let terms = left.0[lane].to_ne_bytes().into_iter().zip(right.0[lane].to_ne_bytes());
            terms.map(|(a, b)| i32::from(a) * i32::from(b.cast_signed())).sum()
        })
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident = $operation:expr),*) => {$(
        impl $trait for Lanes {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::new(&|lane| $operation(self.0[lane], other.0[lane]))
            }
        }
    )*};
}

operators!(
    Add::add = i32::wrapping_add,
    Sub::sub = i32::wrapping_sub,
    Mul::mul = i32::wrapping_mul,
    BitAnd::bitand = i32::bitand,
    BitXor::bitxor = i32::bitxor,
    Shl::shl = |value: i32, bits| value.unbounded_shl(bits as u32),
    Shr::shr = |value: i32, bits| value.unbounded_shr(bits as u32)
);

impl Vector for Lanes {
    fn max(self, other: Self) -> Self {
        self.if_above(other, self, other)
    }

    fn min(self, other: Self) -> Self {
        self.if_above(other, other, self)
    }

    fn if_above(self, limit: Self, then: Self, otherwise: Self) -> Self {
        Self::new(&|lane| if self.0[lane] > limit.0[lane] { then } else { otherwise }.0[lane])
    }

    fn times_fraction(self, fraction: Self) -> Self {
        Self::new(&|lane| ((i64::from(self.0[lane]) * i64::from(fraction.0[lane])) >> 16) as i32)
    }

    fn polynomial(self, coefficients: [f32; 6]) -> Self {
        let at = |x| coefficients.into_iter().fold(0.0, |sum, next| libm::fmaf(sum, x, next));
        Self::new(&|lane| at(self.0[lane] as f32) as i32)
    }

    fn log2(self) -> Self {
        Self::new(&|lane| self.0[lane].ilog2() as i32)
    }

    fn divide(self, dividend: f32) -> Self {
        Self::new(&|lane| (dividend / self.0[lane] as f32) as i32)
    }

    fn max_of_pieces(self) -> [i32; 4] {
        self.fold(Ord::max)
    }

    fn sum_of_pieces(self) -> [i32; 4] {
        self.fold(i32::wrapping_add)
    }

    fn transposed(square: [Self; 4]) -> [Self; 4] {
        from_fn(|row| Self::new(&|lane| square[lane % 4].0[lane / 4 * 4 + row]))
    }

    fn pairs(self) -> [Self; 2] {
        [0, 2]
            .map(|first| Self::of_halves(&|at| cast::<_, [i8; 4]>(self.0[at / 2])[first + at % 2]))
    }

    unsafe fn narrow<O: Output>(self, to: *mut O) {
        // SAFETY: the caller vouches for 16 numbers.
        unsafe { to.cast::<[O; 16]>().write(self.0.map(O::saturate)) }
    }
}

#[test]
fn sixteen_lanes_give_the_plain_bits() {
    assert!(crate::int8::Backend::available().any(|backend| backend.name() == Emulated::NAME));
    crate::oracle::int8::whole_blocks::<i8>(4);
    crate::oracle::int8::whole_blocks::<i16>(4);
}

#[test]
fn the_polynomial_gives_every_power() {
    use crate::int8::exp::{FRACTION, INDEX, POWERS, POWERS_AS_POLYNOMIAL};
    for (index, &power) in POWERS.iter().enumerate() {
        let entry = Emulated.splat((index as i32) << (FRACTION - INDEX));
        assert_eq!(entry.polynomial(POWERS_AS_POLYNOMIAL).0, [power.into(); 16], "entry {index}");
    }
}
