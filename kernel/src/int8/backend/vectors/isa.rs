//! The few operations that an instruction set supplies. The micro-kernels are written over them.

use core::ops::{Add, BitAnd, BitXor, Mul, Shl, Shr, Sub};

use crate::int8::output::Output;

/// The bytes of a row that are loaded at once. Vectors are made of such pieces.
pub const PIECE: usize = 16;

/// Proof that the processor has an instruction set, and the operations that make its vectors.
///
/// A lane holds a number of 32 bits, a *pair* of 16-bit terms, or a *quad* of 8-bit ones. Where
/// the two halves of a pair lie in a vector is the instruction set's own affair.
pub trait Simd: Copy {
    const NAME: &str;
    /// The 32-bit lanes in a vector: 4, 8 or 16.
    const LANES: usize;
    /// The vectors across a register tile: 2 or 4. They have 16 lanes in all, or 32.
    const WIDTH: usize;
    /// Whether there is an [`add_quads`](Self::add_quads).
    const QUADS: bool = false;
    /// Whether that takes the bytes of its `left` side as unsigned.
    const UNSIGNED_LEFT: bool = false;

    type Vector: Vector;

    /// Calls `work` with the instructions enabled, for whatever is inlined into it.
    fn enable(self, work: impl FnOnce());

    fn splat(self, value: i32) -> Self::Vector;

    /// The pair that is stored as this word, in every lane.
    #[inline(always)]
    fn splat_pair(self, word: i32) -> Self::Vector {
        self.splat(word)
    }

    /// # Safety
    /// A vector's bytes must be readable.
    #[inline(always)]
    unsafe fn load<T>(self, from: *const T) -> Self::Vector {
        // SAFETY: the caller vouches for the bytes, and any bits make a vector.
        unsafe { from.cast::<Self::Vector>().read_unaligned() }
    }

    /// Widens bytes to 16 bits, in the order that [`load`](Self::load) gives 16-bit numbers.
    ///
    /// # Safety
    /// Half a vector's bytes must be readable.
    unsafe fn widen(self, from: *const i8) -> Self::Vector;

    /// Joins pieces that start `step` bytes apart.
    ///
    /// # Safety
    /// A piece must be readable for every four lanes.
    unsafe fn gather(self, from: *const i8, step: usize) -> Self::Vector;

    /// Pairs each byte of one piece with that of another, and stores 16 lanes of pairs.
    ///
    /// # Safety
    /// The pieces must be readable, and the lanes writable.
    unsafe fn interleave(self, first: *const i8, second: *const i8, to: *mut i32);

    /// `value / 2^(bits + 1)` to the nearest, with halves up. No value is the greatest `i32`.
    #[inline(always)]
    fn halve(self, value: Self::Vector, bits: Self::Vector) -> Self::Vector {
        ((value >> bits) + self.splat(1)) >> self.splat(1)
    }

    /// [Halves](Self::halve) four vectors in a row, and [narrows](Vector::narrow) them.
    ///
    /// # Safety
    /// A number must be writable for every lane of all four.
    #[inline(always)]
    unsafe fn store_halved<O: Output>(
        self,
        values: [Self::Vector; 4],
        bits: Self::Vector,
        to: *mut O,
    ) {
        for (at, &value) in values.iter().enumerate() {
            // SAFETY: the caller vouches for this vector.
            unsafe { self.halve(value, bits).narrow(to.add(at * Self::LANES)) };
        }
    }

    /// A number in every lane, for a long loop. The compiler would rather make it anew in each turn,
    /// which is right only where registers are few.
    #[inline(always)]
    fn hold(self, value: i32) -> Self::Vector {
        self.splat(value)
    }

    /// `near` in the lanes whose `value` is less than `gap` under `max`, and `far` in the others. No
    /// value is above `max`, and `max − gap` does not wrap.
    #[inline(always)]
    fn if_near(
        self,
        (value, max, gap): (Self::Vector, Self::Vector, Self::Vector),
        near: Self::Vector,
        far: Self::Vector,
    ) -> Self::Vector {
        value.if_above(max - gap, near, far)
    }

    /// Adds the dot product of each lane's two pairs to its sum.
    fn add_pairs(self, sums: Self::Vector, left: Self::Vector, right: Self::Vector)
    -> Self::Vector;

    /// [Adds the pairs](Self::add_pairs) of one `left` with each of two `rights`.
    #[inline(always)]
    fn add_pairs_twice(
        self,
        [first, second]: [Self::Vector; 2],
        left: Self::Vector,
        rights: [Self::Vector; 2],
    ) -> [Self::Vector; 2] {
        [self.add_pairs(first, left, rights[0]), self.add_pairs(second, left, rights[1])]
    }

    /// Adds the dot product of each lane's two quads to its sum, if there are
    /// [`QUADS`](Self::QUADS).
    #[inline(always)]
    fn add_quads(self, sums: Self::Vector, _: Self::Vector, _: Self::Vector) -> Self::Vector {
        const { assert!(!Self::QUADS) };
        sums
    }
}

/// Lanes of `i32`. Arithmetic wraps, and `>>` keeps the sign. A shift must be from 0 to 31, or
/// its lane may hold anything.
pub trait Vector:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
{
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn if_above(self, limit: Self, then: Self, otherwise: Self) -> Self;

    /// Hides how it was computed. Where only some lanes of a loaded vector have changed, the
    /// compiler would store it back under a mask, which x86 does slowly.
    #[inline(always)]
    fn pin(self) -> Self {
        self
    }

    /// `self · fraction / 2¹⁶`, rounded down, for a fraction from 0 to 65535.
    fn times_fraction(self, fraction: Self) -> Self;

    /// Horner's rule in `f32`, with fused steps and the highest power first, and then truncated.
    fn polynomial(self, coefficients: [f32; 6]) -> Self;

    /// The logarithm to base 2, rounded down, of numbers from 1 to 2²⁴.
    fn log2(self) -> Self;

    /// `dividend / self`, in `f32`, and then truncated.
    fn divide(self, dividend: f32) -> Self;

    /// For each of a piece's four lanes, the largest among the pieces.
    fn max_of_pieces(self) -> [i32; 4];

    /// For each of a piece's four lanes, the sum over the pieces.
    fn sum_of_pieces(self) -> [i32; 4];

    /// The largest lane of each vector.
    #[inline(always)]
    fn maxes(vectors: [Self; 4]) -> [i32; 4] {
        let [a, b, c, d] = Self::transposed(vectors);
        a.max(b).max(c.max(d)).max_of_pieces()
    }

    /// The sum of each vector's lanes.
    #[inline(always)]
    fn sums(vectors: [Self; 4]) -> [i32; 4] {
        let [a, b, c, d] = Self::transposed(vectors);
        ((a + b) + (c + d)).sum_of_pieces()
    }

    /// Transposes the square of 4 × 4 lanes that the vectors have in each piece.
    fn transposed(square: [Self; 4]) -> [Self; 4];

    /// Widens each lane's quad to its first pair, and to its second.
    fn pairs(self) -> [Self; 2];

    /// # Safety
    /// Every lane must be writable.
    #[inline(always)]
    unsafe fn store(self, to: *mut i32) {
        // SAFETY: the caller vouches for the lanes.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// Saturates each lane to the output's 8 bits or 16.
    ///
    /// # Safety
    /// A number must be writable for every lane.
    unsafe fn narrow<O: Output>(self, to: *mut O);
}
