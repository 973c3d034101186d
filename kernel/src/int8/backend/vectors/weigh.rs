//! From a tile's scores to its weights.

use core::array::{from_mut, from_ref};
use core::ops::Range;

use super::isa::{Simd, Vector};
use super::room::{Row, Terms};
use crate::int8::exp::{FLOOR, FRACTION, HALF_ENTRY, INDEX, POWERS_AS_POLYNOMIAL, Rate};
use crate::int8::limits::TILE;

/// One query's part in a tile.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// The scores from `start` up to `end` count. The others may hold anything.
    pub start: u32,
    pub end: u32,
    /// The largest of them, and the sum of their weights.
    pub max: i32,
    pub total: u32,
}

/// Sets the weights of `keys` keys, as 16-bit numbers, and each query's largest score and total.
#[inline(always)]
pub fn weigh<S: Simd>(
    simd: S,
    (scores, keys): (&mut [Row], usize),
    rate: &Rate,
    seen: &mut [Seen],
    weights: &mut [Terms],
) {
    // Four queries share their loops, and the steps across the lanes.
    let (scores, seen, weights) =
        (scores.as_chunks_mut(), seen.as_chunks_mut(), weights.as_chunks_mut());
    for (scores, seen) in scores.0.iter_mut().zip(&mut *seen.0) {
        find_largest::<S, 4>(simd, scores, seen);
    }
    for (scores, seen) in scores.1.iter_mut().zip(&mut *seen.1) {
        find_largest(simd, from_mut(scores), from_mut(seen));
    }
    for ((scores, seen), weights) in scores.0.iter().zip(seen.0).zip(weights.0) {
        set_weights::<S, 4>(simd, (scores, keys), rate, seen, weights);
    }
    for ((scores, seen), weights) in scores.1.iter().zip(seen.1).zip(weights.1) {
        set_weights(simd, (from_ref(scores), keys), rate, from_mut(seen), from_mut(weights));
    }
}

/// The columns that count for any of the queries, from the start of a vector on.
#[inline(always)]
fn seen_by_any<S: Simd>(seen: &[Seen]) -> Range<usize> {
    let start = seen.iter().fold(u32::MAX, |start, seen| start.min(seen.start)) as usize;
    let end = seen.iter().fold(0, |end, seen| end.max(seen.end)) as usize;
    start - start % S::LANES..end.min(TILE)
}

/// Finds each query's largest score, and hides those that do not count but will be weighed.
#[inline(always)]
fn find_largest<S: Simd, const ROWS: usize>(
    simd: S,
    scores: &mut [Row; ROWS],
    seen: &mut [Seen; ROWS],
) {
    static LANE_NUMBERS: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let Range { start: mut col, end } = seen_by_any::<S>(seen);
    let all_from = seen.iter().fold(0, |start, seen| start.max(seen.start)) as usize;
    let all_until = seen.iter().fold(u32::MAX, |end, seen| end.min(seen.end)) as usize;
    let mut maxes = [simd.splat(FLOOR); 4];
    while col < end {
        // SAFETY: a row is a whole number of vectors, and `col` is the start of one.
        unsafe {
            if all_from <= col && col + S::LANES <= all_until {
                for (scores, max) in scores.iter().zip(&mut maxes) {
                    *max = max.max(simd.load(scores.as_ptr().add(col)));
                }
            } else {
                let cols = simd.load(LANE_NUMBERS.as_ptr()) + simd.splat(col as i32);
                for ((scores, max), seen) in scores.iter_mut().zip(&mut maxes).zip(&*seen) {
                    let edges = [simd.splat(seen.start as i32), simd.splat(seen.end as i32)];
                    let at = scores.as_mut_ptr().add(col);
                    let score = simd.load(at).min(ceiling(simd, cols, edges));
                    score.store(at);
                    *max = max.max(score);
                }
            }
        }
        col += S::LANES;
    }
    seen.iter_mut().zip(Vector::maxes(maxes)).for_each(|(seen, max)| seen.max = max);
}

#[inline(always)]
fn set_weights<S: Simd, const ROWS: usize>(
    simd: S,
    (scores, keys): (&[Row; ROWS], usize),
    &rate: &Rate,
    seen: &mut [Seen; ROWS],
    weights: &mut [Terms; ROWS],
) {
    let Range { start: mut col, end } = seen_by_any::<S>(seen);
    if col > 0 || end < keys {
        weights.iter_mut().for_each(|weights| *weights = [0; _]);
    }
    let zero = simd.splat(0);
    let mut totals = [zero; 4];
    while col < end {
        // Each step is taken for every query before the next, so that none waits for the last.
        let mut logarithms = [zero; ROWS];
        for ((to, scores), seen) in logarithms.iter_mut().zip(scores).zip(&*seen) {
            // SAFETY: a row is a whole number of vectors, and `col` is the start of one.
            let score = unsafe { simd.load(scores.as_ptr().add(col)) };
            *to = logarithm(simd, rate, simd.splat(seen.max), score);
        }
        for ((&logarithm, weights), total) in logarithms.iter().zip(&mut *weights).zip(&mut totals)
        {
            let weight = weight(simd, logarithm);
            // SAFETY: the terms have 16 bits for each score.
            unsafe { weight.store_i16(weights.as_mut_ptr().cast::<i16>().add(col)) };
            *total = *total + weight;
        }
        col += S::LANES;
    }
    seen.iter_mut().zip(Vector::sums(totals)).for_each(|(seen, total)| seen.total = total as u32);
}

/// The most that a key's score may be: `HIDDEN` outside the edges, and anything from the first up
/// to the second. A choice between two scores would become a masked store, which is slow.
#[inline(always)]
pub fn ceiling<S: Simd>(simd: S, key: S::Vector, [start, end]: [S::Vector; 2]) -> S::Vector {
    let margin = (key - start).min(end - key - simd.splat(1));
    (margin >> simd.splat(31)) ^ simd.splat(i32::MAX)
}

/// The first steps of [`Rate::weight`]. Past the cutoff it is the largest, which leaves no weight.
#[inline(always)]
pub fn logarithm<S: Simd>(simd: S, rate: Rate, max: S::Vector, score: S::Vector) -> S::Vector {
    let exact = ((max - score) >> simd.splat(rate.shift as i32)) * simd.splat(rate.factor as i32);
    let faintest = max - simd.splat(rate.cutoff as i32);
    score.if_above(faintest, exact + simd.splat(HALF_ENTRY as i32), simd.splat(i32::MAX))
}

/// The other steps.
#[inline(always)]
pub fn weight<S: Simd>(simd: S, logarithm: S::Vector) -> S::Vector {
    let entry = logarithm & simd.splat((1 << FRACTION) - (1 << (FRACTION - INDEX)));
    let (halvings, one) = (logarithm >> simd.splat(FRACTION as i32), simd.splat(1));
    ((entry.polynomial(POWERS_AS_POLYNOMIAL) >> halvings) + one) >> one
}
