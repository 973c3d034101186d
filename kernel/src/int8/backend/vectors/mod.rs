//! The micro-kernels of 64-bit processors, whose instructions are detected at run time.
//!
//! A back end implements [`Simd`] and [`Vector`](isa::Vector), and gets its micro-kernels from
//! here. They work on a block of rows, with vectors along each row's keys or columns.

/// Evaluates `$body` with `$simd` bound to the instruction set.
macro_rules! dispatch {
    ($vectors:expr, |$simd:ident| $body:expr) => {
        match $vectors {
            #[cfg(x86)]
            Vectors::Vnni($simd) => $body,
            #[cfg(x86)]
            Vectors::Avx2($simd) => $body,
            #[cfg(neon)]
            Vectors::NeonDot($simd) => $body,
            #[cfg(neon)]
            Vectors::Neon($simd) => $body,
            #[cfg(all(test, x86))]
            Vectors::Emulated($simd) => $body,
        }
    };
}

/// The same, with its instructions enabled.
macro_rules! enabled {
    ($vectors:expr, |$simd:ident| $body:expr) => {
        dispatch!($vectors, |$simd| $simd.enable(
            #[inline(always)]
            move || $body
        ))
    };
}

mod along;
#[cfg(x86)]
mod avx2;
#[cfg(x86)]
pub mod columns;
#[cfg(all(test, x86))]
mod emulated;
mod isa;
#[cfg(neon)]
mod neon;
mod pack;
mod product;
mod room;
mod round;
#[cfg(x86)]
mod vnni;
mod weigh;

use self::isa::Simd;
pub use self::room::{BLOCK, Room, Row, Terms};
pub use self::weigh::Seen;
use super::{Channels, Peaks};
use crate::int8::exp::Rate;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::{Matrix, MatrixMut, TensorMut};

/// An instruction set that this processor has.
#[derive(Clone, Copy)]
pub enum Vectors {
    #[cfg(x86)]
    Vnni(vnni::Vnni),
    #[cfg(x86)]
    Avx2(avx2::Avx2),
    #[cfg(neon)]
    NeonDot(neon::Neon<true>),
    #[cfg(neon)]
    Neon(neon::Neon<false>),
    #[cfg(all(test, x86))]
    Emulated(emulated::Emulated),
}

impl Vectors {
    /// Fastest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(x86)]
            vnni::Vnni::detect().map(Self::Vnni),
            #[cfg(x86)]
            avx2::Avx2::detect().map(Self::Avx2),
            #[cfg(neon)]
            neon::Neon::detect().map(Self::NeonDot),
            #[cfg(neon)]
            neon::Neon::detect().map(Self::Neon),
            #[cfg(all(test, x86))]
            Some(Self::Emulated(emulated::Emulated)),
        ];
        candidates.into_iter().flatten()
    }

    pub fn name(self) -> &'static str {
        fn name<S: Simd>(_: S) -> &'static str {
            S::NAME
        }
        dispatch!(self, |simd| name(simd))
    }

    /// The 32-bit lanes in a vector, which are a power of two.
    #[cfg(x86)]
    #[inline(always)]
    pub fn lanes(self) -> usize {
        fn lanes<S: Simd>(_: S) -> usize {
            S::LANES
        }
        dispatch!(self, |simd| lanes(simd))
    }

    /// Lets the compiler turn the plain loops that are inlined into `work` into these vectors.
    #[inline(always)]
    pub fn vectorise(self, work: impl FnOnce()) {
        dispatch!(self, |simd| simd.enable(work));
    }

    /// Sets `sums` to the dot products of `rows` with up to a tile of the rows of `matrix`. With
    /// `wide`, the bytes of `rows` are 16-bit numbers. `terms` is scratch for each row.
    #[inline(never)]
    pub fn dots(
        self,
        (rows, wide): (&[&[i8]], bool),
        matrix: &Matrix<'_, i8>,
        terms: &mut [Terms],
        sums: &mut [Row],
    ) {
        if matrix.cols() == 0 {
            return sums.fill([0; _]);
        }
        enabled!(self, |simd| dots(simd, (rows, wide), matrix, terms, sums));
    }

    /// Sets the weights of `keys` keys, and each query's largest score and total. It may change
    /// the scores.
    #[inline(never)]
    pub fn weigh(
        self,
        (scores, keys): (&mut [Row], usize),
        rate: &Rate,
        seen: &mut [Seen],
        weights: &mut [Terms],
        peaks: &mut Peaks<BLOCK>,
    ) {
        enabled!(self, |simd| weigh::weigh(simd, (scores, keys), rate, seen, (weights, peaks)));
    }

    /// Sets `sums` to the sums of up to a tile of the values' columns, under each row of `weights`,
    /// which are 0 past the keys that its query has seen.
    #[inline(never)]
    pub fn mix(self, weights: &[Terms], seen: &[Seen], values: &Matrix<'_, i8>, sums: &mut [Row]) {
        enabled!(self, |simd| product::mix(simd, (weights, seen), values, sums));
    }

    /// Sets the first `cols` of each row of `sums` to its share of them, plus its share of the
    /// `new`. A row with no shares stays as it is.
    #[inline(never)]
    pub fn join(
        self,
        (sums, cols): (&mut [Row], usize),
        new: &[Row],
        shares: &[Option<[Multiplier; 2]>],
    ) {
        enabled!(self, |simd| round::join(simd, (sums, cols), new, shares));
    }

    /// Sets a tile of columns from `first` on, in each of these heads and rows of the output, to a
    /// row of sums times `multiplier`, over its total.
    #[inline(never)]
    pub fn round_rows<O: Output>(
        self,
        (sums, totals, multiplier): (&[Row], &[u32; BLOCK], Multiplier),
        (places, first): (&[(usize, usize)], usize),
        output: &mut TensorMut<'_, O>,
    ) {
        enabled!(self, |simd| round::round_rows(
            simd,
            (sums, totals, multiplier),
            (places, first),
            output
        ));
    }

    /// Sets each row of `output` to a row of sums, each by its column's channel.
    #[inline(never)]
    pub fn round_channels<O: Output>(
        self,
        sums: &[Row],
        channels: &Channels<'_>,
        output: &mut MatrixMut<'_, O>,
    ) {
        enabled!(self, |simd| round::round_channels(simd, sums, channels, output));
    }
}

#[inline(always)]
fn dots<S: Simd>(
    simd: S,
    (rows, wide): (&[&[i8]], bool),
    matrix: &Matrix<'_, i8>,
    terms: &mut [Terms],
    sums: &mut [Row],
) {
    if const { S::QUADS } && !wide {
        let done = along::dots::<S, true, false>(simd, rows, matrix, sums);
        return product::dots::<S, true>(simd, (rows, false), (matrix, done), terms, sums);
    }
    let done = match wide {
        true => along::dots::<S, false, true>(simd, rows, matrix, sums),
        false => along::dots::<S, false, false>(simd, rows, matrix, sums),
    };
    product::dots::<S, false>(simd, (rows, wide || S::QUADS), (matrix, done), terms, sums);
}
