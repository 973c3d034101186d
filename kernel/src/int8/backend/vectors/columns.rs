//! The micro-kernels for small heads, whose vectors lie across the queries.
//!
//! A row of a small head would fill little of a wide vector. Here each query has a lane instead, as
//! on a chip. These rely on x86's pairs, which lie in their lanes as they do in memory.

use core::mem::MaybeUninit;

use super::Vectors;
use super::isa::{PIECE, Simd, Vector};
use super::pack::{Panel, Source};
use super::product::{Operands, Right, strip};
use super::round::{Scale, over};
use super::weigh::{Fall, weight, within};
use crate::int8::backend::Peaks;
use crate::int8::bias::Bias;
use crate::int8::exp::{FLOOR, HIDDEN, Rate};
use crate::int8::limits::TILE;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::{Matrix, MatrixMut};

/// The queries that go together, and the most numbers in one of their keys or values.
pub const SIDE: usize = PIECE;

/// A number for each query.
pub type Across = [i32; SIDE];

/// The micro-kernels for up to [`SIDE`] queries. They skip a vector that would hold none.
#[derive(Clone, Copy)]
pub struct Columns {
    pub vectors: Vectors,
    pub queries: usize,
}

impl Columns {
    /// Sets `pairs` to those of each query. With `wide`, the matrix's bytes are 16-bit numbers.
    #[inline(never)]
    pub fn pair_queries(
        self,
        (queries, wide): (&Matrix<'_, i8>, bool),
        pairs: &mut [Across; SIDE / 2],
    ) {
        let queries = queries.part(0..SIDE, 0..if wide { 2 * SIDE } else { SIDE });
        enabled!(self.vectors, |simd| pair_queries((simd, self), (&queries, wide), pairs));
    }

    /// Sets `scores`, for each key, to its dot products with the queries, which come in pairs.
    #[inline(never)]
    pub fn dots(self, queries: &[Across; SIDE / 2], keys: &Matrix<'_, i8>, scores: &mut [Across]) {
        let keys = keys.part(0..scores.len().min(TILE), 0..SIDE);
        enabled!(self.vectors, |simd| {
            let (source, mut spare) = (Source::new(&keys, 1), MaybeUninit::uninit());
            let mut widened = MaybeUninit::<[[i32; PIECE / 2]; TILE]>::uninit();
            let widened = widened.as_mut_ptr().cast::<[i16; PIECE]>();
            // SAFETY: each key is widened before it is read, and has a score for each query.
            unsafe {
                for key in 0..keys.rows() {
                    let piece = source.pieces(key, 0, &mut spare).0.cast::<[i8; PIECE]>().read();
                    widened.add(key).write(piece.map(i16::from));
                }
                let left = (widened.cast_const().cast(), [PIECE / 2, 1]);
                multiply(
                    (simd, self),
                    left,
                    queries,
                    keys.cols().div_ceil(2),
                    (scores, keys.rows()),
                );
            }
        });
    }

    /// Takes the steps of [`Bias::score`] for a tile's dot products. The bytes of `entries` are 16-bit
    /// numbers, with a row for each query.
    #[inline(never)]
    pub fn bias(self, (bias, entries): (&Bias<'_>, &Matrix<'_, i8>), dots: &mut [Across]) {
        let entries = entries.part(0..SIDE, 0..2 * TILE);
        enabled!(self.vectors, |simd| {
            let (left, right) =
                (simd.splat(bias.dot_left.into()), simd.splat(bias.dot_right.into()));
            let factor = simd.splat(bias.factor.into());
            let entry_right = simd.splat(bias.entry_right.into());
            change::<_, 2>(
                (simd, self),
                &entries,
                dots,
                #[inline(always)]
                |dot, entry| {
                    let sum = ((dot << left) >> right) + ((entry * factor) >> entry_right);
                    entry.if_above(simd.splat(i16::MIN.into()), sum, simd.splat(HIDDEN))
                },
            );
        });
    }

    /// Hides each of a tile's scores whose flag is 0. The flags have a row for each query.
    #[inline(never)]
    pub fn hide(self, flags: &Matrix<'_, i8>, scores: &mut [Across]) {
        let flags = flags.part(0..SIDE, 0..TILE);
        enabled!(self.vectors, |simd| change::<_, 1>(
            (simd, self),
            &flags,
            scores,
            #[inline(always)]
            |score, flag| score.min(simd.splat(HIDDEN) - flag),
        ));
    }

    /// Turns the scores of `keys` keys into weights, in pairs, and finds their peaks. A query sees
    /// the keys from the first of its `edges` up to the second, or all. There must be room for an
    /// even number of keys.
    #[inline(never)]
    pub fn weigh(
        self,
        (scores, keys): (&mut [Across], usize),
        edges: Option<&[Across; 2]>,
        rate: &Rate,
        peaks: &mut Peaks<SIDE>,
    ) {
        if let (1, Some(last)) = (keys % 2, scores.get_mut(keys)) {
            *last = [HIDDEN; _];
        }
        let scores = scores.get_mut(..keys + keys % 2).unwrap_or_default();
        enabled!(self.vectors, |simd| weigh((simd, self), scores, edges, *rate, peaks));
    }

    /// Sets `sums`, for each column, to the sums of the values' rows under pairs of weights.
    #[inline(never)]
    pub fn mix(self, weights: &[Across], values: &Matrix<'_, i8>, sums: &mut [Across]) {
        let values = values.part(0..TILE.min(2 * weights.len()), 0..sums.len().min(SIDE));
        enabled!(self.vectors, |simd| mix((simd, self), weights, &values, sums));
    }

    /// Sets `sums` to the first share of them, plus the second of the `new`. Where the tile's total
    /// is 0, they stay as they are.
    #[inline(never)]
    pub fn join(
        self,
        sums: &mut [Across],
        (new, totals): (&[Across], &[u32; SIDE]),
        shares: &[[Multiplier; SIDE]; 2],
    ) {
        let [old_shares, new_shares]: &[Across; 2] = bytemuck::cast_ref(shares);
        enabled!(self.vectors, |simd| {
            for part in self.parts(simd) {
                let (old_share, new_share) = (
                    Scale::new(simd, part.load(old_shares)),
                    Scale::new(simd, part.load(new_shares)),
                );
                for (sums, new) in sums.iter_mut().zip(new) {
                    let old = part.load(sums);
                    let joined = old_share.apply(old) + new_share.apply(part.load(new));
                    part.store(
                        part.load(bytemuck::cast_ref(totals)).if_above(simd.splat(0), joined, old),
                        sums,
                    );
                }
            }
        });
    }

    /// Sets each query's row of `output` to its sums times `multiplier`, over its total.
    #[inline(never)]
    pub fn round<O: Output>(
        self,
        (sums, totals, multiplier): (&[Across], &[u32; SIDE], Multiplier),
        output: &mut MatrixMut<'_, O>,
    ) {
        enabled!(self.vectors, |simd| round((simd, self), (sums, totals, multiplier), output));
    }

    #[inline(always)]
    fn parts<S: Simd>(self, simd: S) -> impl Iterator<Item = Part<S>> {
        (0..self.width::<S>()).map(move |vector| Part { simd, first: vector * S::LANES })
    }

    /// The vectors that hold the queries.
    #[inline(always)]
    fn width<S: Simd>(self) -> usize {
        if self.queries > S::LANES { SIDE / S::LANES } else { 1 }
    }
}

/// The queries that one vector holds.
#[derive(Clone, Copy)]
struct Part<S> {
    simd: S,
    first: usize,
}

impl<S: Simd> Part<S> {
    #[inline(always)]
    fn load(self, from: &Across) -> S::Vector {
        // SAFETY: a part is within the queries.
        unsafe { self.simd.load(from.as_ptr().add(self.first)) }
    }

    /// # Safety
    /// The panel must hold this word for every query.
    #[inline(always)]
    unsafe fn load_packed(self, panel: &Panel, word: usize) -> S::Vector {
        // SAFETY: the caller vouches for the word.
        unsafe { self.simd.load(panel.packed().0.add(word * S::WIDTH * S::LANES + self.first)) }
    }

    #[inline(always)]
    fn store(self, vector: S::Vector, to: &mut Across) {
        // SAFETY: a part is within the queries.
        unsafe { vector.store(to.as_mut_ptr().add(self.first)) }
    }
}

/// # Safety
/// With its steps between rows and between words, `left` must have `rows` rows of `depth` words.
/// `right` must be as deep, and `sums` have as many rows.
#[inline(always)]
unsafe fn multiply<S: Simd>(
    (simd, columns): (S, Columns),
    (left, left_steps): (*const i32, [usize; 2]),
    right: &[Across],
    depth: usize,
    (sums, rows): (&mut [Across], usize),
) {
    let (right, sums) =
        (Right::Packed(right.as_ptr().cast(), SIDE), (sums.as_mut_ptr().cast(), SIDE));
    let operands =
        Operands { left, left_steps, right, excess: None, sums, rows, depth, adds: false };
    // SAFETY: the caller vouches for the operands, and either width is a lane for each query.
    unsafe {
        match columns.width::<S>() {
            1 => strip::<S, false, 1>(simd, operands, 0),
            _ => strip::<S, false, 2>(simd, operands, 0),
        }
    }
}

#[inline(always)]
fn pair_queries<S: Simd>(
    (simd, columns): (S, Columns),
    (queries, wide): (&Matrix<'_, i8>, bool),
    pairs: &mut [Across],
) {
    let (mut panel, terms) = (Panel::new(), if wide { queries.cols() / 2 } else { queries.cols() });
    // SAFETY: the caller has cut the queries to a few words. Two 16-bit numbers move as a quad does.
    unsafe {
        match wide {
            true => panel.transpose::<S, true>(simd, queries, 0..SIDE),
            false => panel.transpose::<S, false>(simd, queries, 0..SIDE),
        }
    }
    for (word, to) in pairs.iter_mut().enumerate().take(terms.div_ceil(2)) {
        // Keys are read past their ends too, so an odd term must be paired with 0.
        let kept = simd.splat(if 2 * word + 1 < terms { -1 } else { 0xffff });
        for part in columns.parts(simd) {
            // SAFETY: the word holds one of the terms, and so was packed.
            part.store(unsafe { part.load_packed(&panel, word) } & kept, to);
        }
    }
}

#[inline(always)]
fn mix<S: Simd>(
    (simd, columns): (S, Columns),
    weights: &[Across],
    values: &Matrix<'_, i8>,
    sums: &mut [Across],
) {
    let mut panel = Panel::new();
    // SAFETY: the caller has cut the values to a tile, to the weights and to the sums.
    unsafe {
        panel.interleave(simd, values, 0..values.cols());
        let left = (panel.packed().0, [1, S::WIDTH * S::LANES]);
        multiply((simd, columns), left, weights, values.rows().div_ceil(2), (sums, values.cols()));
    }
}

/// Replaces each score by what `each` makes of it and of its entry, which has `SIZE` bytes.
#[inline(always)]
fn change<S: Simd, const SIZE: usize>(
    (simd, columns): (S, Columns),
    entries: &Matrix<'_, i8>,
    scores: &mut [Across],
    each: impl Fn(S::Vector, S::Vector) -> S::Vector,
) {
    let mut panel = Panel::new();
    // SAFETY: the caller has cut the entries to the words of a panel.
    unsafe { panel.transpose::<S, true>(simd, entries, 0..SIDE) };
    let spare_bits = 32 - 8 * SIZE as i32;
    for (key, scores) in scores.iter_mut().enumerate().take(entries.cols() / SIZE) {
        let (word, byte) = (key * SIZE / 4, key * SIZE % 4);
        for part in columns.parts(simd) {
            // SAFETY: the word holds one of the entries, and so was packed.
            let word = unsafe { part.load_packed(&panel, word) };
            let raised = word << simd.splat(spare_bits - 8 * byte as i32);
            part.store(each(part.load(scores), raised >> simd.splat(spare_bits)), scores);
        }
    }
}

#[inline(always)]
fn weigh<S: Simd>(
    (simd, columns): (S, Columns),
    scores: &mut [Across],
    edges: Option<&[Across; 2]>,
    rate: Rate,
    peaks: &mut Peaks<SIDE>,
) {
    let fall = Fall::new(simd, rate);
    for part in columns.parts(simd) {
        let (mut max, mut total) = (simd.splat(FLOOR), simd.splat(0));
        if let Some([starts, ends]) = edges {
            let (edges, mut key) = ([part.load(starts), part.load(ends)], simd.splat(0));
            for scores in &mut *scores {
                let score = within(simd, part.load(scores), key, edges);
                part.store(score, scores);
                (max, key) = (max.max(score), key + simd.splat(1));
            }
        } else {
            for [even, odd] in scores.as_chunks().0 {
                max = max.max(part.load(even).max(part.load(odd)));
            }
        }
        // A pair of weights takes the place of scores that have been read.
        for pair in 0..scores.len() / 2 {
            let Some([even, odd]) = scores.get(2 * pair..2 * pair + 2) else { break };
            let even = fall.logarithm(max, part.load(even));
            let odd = fall.logarithm(max, part.load(odd));
            let (even, odd) = (weight(simd, even), weight(simd, odd));
            let Some(to) = scores.get_mut(pair) else { break };
            part.store(even + (odd << simd.splat(16)), to);
            total = total + even + odd;
        }
        part.store(max, &mut peaks.maxes);
        part.store(total, bytemuck::cast_mut(&mut peaks.totals));
    }
}

/// Rounds four columns at a time, which a transposition brings together for each query.
#[inline(always)]
fn round<S: Simd, O: Output>(
    (simd, columns): (S, Columns),
    (sums, totals, multiplier): (&[Across], &[u32; SIDE], Multiplier),
    output: &mut MatrixMut<'_, O>,
) {
    // A copy that the stores cannot reach stays in registers.
    let mut output = output.reborrow();
    let (rows, cols, stride) = (output.rows(), output.cols().min(sums.len()), output.stride());
    for part in columns.parts(simd) {
        let share = over::<S, O>(simd, multiplier, part.load(bytemuck::cast_ref(totals)));
        // A ragged last group overlaps the one before, if there is one.
        for first in (0..cols.div_ceil(4)).map(|group| (4 * group).min(cols.saturating_sub(4))) {
            let mut square = [simd.splat(0); 4];
            for (col, vector) in square.iter_mut().enumerate() {
                if let Some(sums) = sums.get(first + col) {
                    *vector = share.apply(part.load(sums));
                }
            }
            for (index, &vector) in Vector::transposed(square).iter().enumerate() {
                let mut groups = [[O::ZERO; 4]; SIDE / 4];
                // SAFETY: the groups have room for any vector's lanes.
                unsafe { vector.narrow(groups.as_mut_ptr().cast::<O>()) };
                for (piece, group) in groups.iter().enumerate().take(S::LANES / 4) {
                    let row = part.first + 4 * piece + index;
                    if row < rows && cols >= 4 {
                        // SAFETY: the output has these four columns of this row.
                        unsafe { *output.as_mut_ptr().add(row * stride + first).cast() = *group };
                    } else if row < rows {
                        output.row(row).iter_mut().zip(group).for_each(|(to, &from)| *to = from);
                    }
                }
            }
        }
    }
}
