//! From a tile's scores to its weights.

use core::ops::Range;

use super::isa::{Simd, Vector};
use super::room::{BLOCK, Row, Terms};
use crate::int8::backend::Peaks;
use crate::int8::exp::{FLOOR, FRACTION, HALF_ENTRY, HIDDEN, INDEX, POWERS_AS_POLYNOMIAL, Rate};
use crate::int8::limits::TILE;

/// One query's part in a tile: the scores from `start` up to `end` count. The others may hold anything.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub start: u32,
    pub end: u32,
}

/// The queries that share their loops, and the steps across the lanes.
const GROUP: usize = 4;

/// Evaluates `$body` with a group's slices as arrays, whose length the compiler knows.
macro_rules! as_arrays {
    (|$first:ident $(, $other:ident)*| $body:expr) => {
        match $first.len() {
            1 => as_arrays!(1: |$first $(, $other)*| $body),
            2 => as_arrays!(2: |$first $(, $other)*| $body),
            3 => as_arrays!(3: |$first $(, $other)*| $body),
            _ => as_arrays!(4: |$first $(, $other)*| $body),
        }
    };
    ($len:literal: |$($slice:ident),*| $body:expr) => {
        if let ($(Some($slice)),*) = ($($slice.first_chunk_mut::<$len>()),*) {
            $body
        }
    };
}

/// Sets the weights of `keys` keys, as 16-bit numbers, and each query's largest score and total.
#[inline(always)]
pub fn weigh<S: Simd>(
    simd: S,
    (scores, keys): (&mut [Row], usize),
    rate: &Rate,
    seen: &mut [Seen],
    (weights, peaks): (&mut [Terms], &mut Peaks<BLOCK>),
) {
    let (maxes, totals) = (peaks.maxes.as_chunks_mut().0, peaks.totals.as_chunks_mut().0);
    // In a pass of its own, no query waits for its largest score.
    let groups = scores.chunks_mut(GROUP).zip(seen.chunks_mut(GROUP));
    for ((scores, seen), maxes) in groups.zip(&mut *maxes) {
        as_arrays!(|scores, seen| *maxes = find_largest(simd, scores, seen));
    }
    let fall = Fall::new(simd, *rate);
    let groups = scores.chunks_mut(GROUP).zip(seen.chunks_mut(GROUP));
    let groups = groups.zip(weights.chunks_mut(GROUP)).zip(maxes.iter().zip(totals));
    for (((scores, seen), weights), (maxes, totals)) in groups {
        as_arrays!(|scores, seen, weights| {
            *totals = set_weights(simd, (scores, keys), (fall, maxes), seen, weights);
        });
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
    seen: &[Seen; ROWS],
) -> [i32; GROUP] {
    static LANE_NUMBERS: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let Range { start: mut col, end } = seen_by_any::<S>(seen);
    let all_from = seen.iter().fold(0, |start, seen| start.max(seen.start)) as usize;
    let all_until = seen.iter().fold(u32::MAX, |end, seen| end.min(seen.end)) as usize;
    let mut maxes = [simd.splat(FLOOR); GROUP];
    while col < end {
        // SAFETY: a row is a whole number of vectors, and `col` is the start of one.
        unsafe {
            if all_from <= col && col + S::LANES <= all_until {
                for (scores, max) in scores.iter().zip(&mut maxes) {
                    *max = max.max(simd.load(scores.as_ptr().add(col)));
                }
            } else {
                let cols = simd.load(LANE_NUMBERS.as_ptr()) + simd.splat(col as i32);
                for ((scores, max), seen) in scores.iter_mut().zip(&mut maxes).zip(seen) {
                    let edges = [simd.splat(seen.start as i32), simd.splat(seen.end as i32)];
                    let at = scores.as_mut_ptr().add(col);
                    let score = within(simd, simd.load(at), cols, edges);
                    score.store(at);
                    *max = max.max(score);
                }
            }
        }
        col += S::LANES;
    }
    Vector::maxes(maxes)
}

/// Returns the sum of each query's weights.
#[inline(always)]
fn set_weights<S: Simd, const ROWS: usize>(
    simd: S,
    (scores, keys): (&[Row; ROWS], usize),
    (fall, largest): (Fall<S>, &[i32; GROUP]),
    seen: &[Seen; ROWS],
    weights: &mut [Terms; ROWS],
) -> [u32; GROUP] {
    let Range { start: mut col, end } = seen_by_any::<S>(seen);
    if col > 0 || end < keys {
        weights.iter_mut().for_each(|weights| *weights = [0; _]);
    }
    let zero = simd.splat(0);
    let (mut totals, mut maxes) = ([zero; GROUP], [zero; ROWS]);
    for (max, &largest) in maxes.iter_mut().zip(largest) {
        *max = simd.hold(largest);
    }
    while col < end {
        // Each step is taken for every query before the next, so that none waits for the last.
        let mut logarithms = [zero; ROWS];
        for ((to, scores), &max) in logarithms.iter_mut().zip(scores).zip(&maxes) {
            // SAFETY: a row is a whole number of vectors, and `col` is the start of one.
            let score = unsafe { simd.load(scores.as_ptr().add(col)) };
            *to = fall.logarithm(max, score);
        }
        for ((&logarithm, weights), total) in logarithms.iter().zip(&mut *weights).zip(&mut totals)
        {
            let weight = weight(simd, logarithm);
            // SAFETY: the terms have 16 bits for each score.
            unsafe { weight.narrow(weights.as_mut_ptr().cast::<i16>().add(col)) };
            *total = *total + weight;
        }
        col += S::LANES;
    }
    bytemuck::cast(Vector::sums(totals))
}

/// Hides a score, unless its key is from the first edge up to the second.
#[inline(always)]
pub fn within<S: Simd>(
    simd: S,
    score: S::Vector,
    key: S::Vector,
    [start, end]: [S::Vector; 2],
) -> S::Vector {
    let hidden = simd.splat(HIDDEN);
    start.if_above(key, hidden, end.if_above(key, score, hidden)).pin()
}

/// A [`Rate`] in every lane.
#[derive(Clone, Copy)]
pub struct Fall<S: Simd> {
    simd: S,
    shift: S::Vector,
    factor: S::Vector,
    cutoff: S::Vector,
}

impl<S: Simd> Fall<S> {
    #[inline(always)]
    pub fn new(simd: S, Rate { shift, factor, cutoff }: Rate) -> Self {
        let (shift, factor) = (simd.hold(shift as i32), simd.hold(factor as i32));
        Self { simd, shift, factor, cutoff: simd.hold(cutoff as i32) }
    }

    /// The first steps of [`Rate::weight`]. Past the cutoff it is the largest, which leaves no weight.
    #[inline(always)]
    pub fn logarithm(self, max: S::Vector, score: S::Vector) -> S::Vector {
        let Self { simd, shift, factor, cutoff } = self;
        let exact = ((max - score) >> shift) * factor + simd.splat(HALF_ENTRY as i32);
        simd.if_near((score, max, cutoff), exact, simd.hold(i32::MAX))
    }
}

/// The other steps.
#[inline(always)]
pub fn weight<S: Simd>(simd: S, logarithm: S::Vector) -> S::Vector {
    let entry = logarithm & simd.splat((1 << FRACTION) - (1 << (FRACTION - INDEX)));
    simd.halve(entry.polynomial(POWERS_AS_POLYNOMIAL), logarithm >> simd.splat(FRACTION as i32))
}
