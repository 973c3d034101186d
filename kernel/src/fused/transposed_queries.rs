//! A block of queries with SIMD: each query has a lane of its own.
//!
//! The queries are transposed once, and keys are broadcast over them from where they lie. So the
//! size of a key leaves no ragged end, and the softmax needs no step across lanes. Where the size of
//! a value would leave one, the output is summed transposed too, and turned back at the end.

use super::columns::{ByColumns, Values};
use super::plan::{Plan, Tile};
use super::step::{Strip, has_begun, step};
use crate::backend::tile::{BLOCK, STRIP};
use crate::element::Element;
use crate::matrix::ALL;
use crate::maxes::NO_SCORE_YET;
use crate::scratch::Packed;
use crate::tensor::RowSet;
use crate::{Backend, Matrix, MatrixMut, TensorMut};

/// The vector operations that the softmax takes for a vector of scores.
const SOFTMAX_COST: usize = 16;
/// What it adds to sum a dot product across its lanes. It is little, since most of those steps use
/// other units than the products do.
const ACROSS_LANES_COST: usize = 1;
/// Fewer queries than this never repay their transposition.
const FEWEST: usize = 3;

/// How many of `queries` to take as a block: those that fill vectors, and the rest too if their
/// partly empty vector costs less for each key than rows of their own would.
#[inline]
pub fn block_len<T: Element>(plan: &Plan<'_, T>, queries: usize) -> usize {
    let queries = queries.min(BLOCK);
    let (rest, key_dim) = (plan.backend.ragged(queries), plan.call.keys.shape().cols);
    let as_vector = key_dim + SOFTMAX_COST;
    let second_reading = if queries > rest { key_dim / 2 } else { 0 };
    let as_rows = || rest * (as_vector.div_ceil(plan.backend.lanes()) + ACROSS_LANES_COST);
    let left_out = if as_vector <= as_rows() + second_reading { 0 } else { rest };
    match queries {
        ..FEWEST => 0,
        _ if size_of::<T>() < size_of::<f32>() && !repays_widening(queries, left_out, key_dim) => 0,
        _ => queries - left_out,
    }
}

/// A block copies 16-bit keys and values to widen them, where rows widen them as they read. The
/// copy costs more as keys grow, and gains less if some queries are `left_out` for rows anyway.
#[inline(always)]
fn repays_widening(queries: usize, left_out: usize, key_dim: usize) -> bool {
    let numbers_a_query = if 0 < left_out && left_out < queries && queries < STRIP { 3 } else { 7 };
    queries > STRIP + STRIP / 2 || key_dim < numbers_a_query * queries
}

/// A number for each query of a block, where no vector straddles two cache lines.
#[repr(align(64))]
struct Totals([f32; BLOCK]);

#[inline(never)]
pub fn attend<T: Element>(
    plan: &Plan<'_, T>,
    &set: &RowSet,
    output: &mut TensorMut<'_>,
    packed: &mut Packed<'_>,
    scores: &mut [f32],
) {
    let backend = plan.backend;
    let (Some(queries), Some(mut output)) = (plan.call.queries.matrix(set), output.matrix(set))
    else {
        return;
    };
    let Some(queries) = transpose(backend, queries, packed.queries) else { return };
    let (Totals(maxes), Totals(sums)) =
        (&mut Totals([NO_SCORE_YET; BLOCK]), &mut Totals([0.0; BLOCK]));
    let (rooms, width) = ([&mut packed.keys, &mut packed.values], queries.cols());

    let is_turned = backend.ragged(output.cols()) > 0;
    let sum = match is_turned {
        true => MatrixMut::strided(packed.output, output.cols(), width, width).ok(),
        false => Some(output.reborrow()),
    };
    let Some(sum) = sum else { return };
    let mut block = Strip { set, queries, output: sum, maxes, sums };
    let is_normalised = sum_tiles(plan, &mut block, is_turned, rooms, scores);

    let sum = block.output;
    let sums = block.sums.get(..width).unwrap_or_default();
    let saw_nothing = sums.iter().fold(false, |any, &sum| any | (sum == 0.0));
    match (is_normalised, is_turned) {
        (true, _) => {}
        (false, true) => backend.divide_columns(sum, sums),
        (false, false) => {
            let mut inverses = [0.0; BLOCK];
            inverses.iter_mut().zip(sums).for_each(|(inverse, sum)| *inverse = sum.recip());
            backend.scale_rows(sum, &inverses);
        }
    }
    if is_turned && let Ok(turned) = Matrix::strided(packed.output, output.cols(), width, width) {
        backend.transpose(turned, output.reborrow());
    }
    // The output of a query that saw no key may never have been written.
    if saw_nothing {
        let rows = sums.iter().enumerate().filter(|(_, sum)| **sum == 0.0);
        rows.for_each(|(row, _)| output.row(row).fill(0.0));
    }
}

/// Takes a block through every tile that it may see. Its output is transposed if `is_turned`.
/// Returns whether that output is already divided by the sums.
#[inline(always)]
fn sum_tiles<T: Element>(
    plan: &Plan<'_, T>,
    block: &mut Strip<'_, '_, BLOCK>,
    is_turned: bool,
    [key_room, value_room]: [&mut MatrixMut<'_>; 2],
    scores: &mut [f32],
) -> bool {
    let backend = plan.backend;
    let (set, strips) = (block.set, block.set.len.div_ceil(STRIP));
    let mut rest = plan.visible(set);
    let (visible, mut normalises) = (rest.len(), false);
    while let Some(Tile { span, keys, values }) = plan.next_tile(set, &mut rest, key_room.rows()) {
        if plan.call.mask.is_some() && plan.mask_hides(&set, &span) {
            continue;
        }
        // A lone tile with fewer weights than outputs has less to divide before it mixes.
        normalises = span.len() == visible && visible < values.cols();
        let values = match values {
            _ if is_turned => Values::Broadcast(widened(backend, values, value_room)),
            // One strip reads the values too few times to repay a copy.
            _ if strips == 1 || is_as_if_copied(backend, values) => Values::InPlace(values),
            _ => Values::Copied(copy(backend, values, value_room)),
        };
        let tile = ByColumns { span, keys: widened(backend, keys, key_room), values, normalises };

        // The strips go as one if no window's edge parts them, and either all or none of them have an
        // output to add to.
        if strips > 1
            && plan.window.allows_all(set.row, set.last_row(), &tile.span)
            && [0, strips].contains(&strips_begun(block.sums))
        {
            step(plan, block, &tile, scores);
        } else {
            step_each_strip(plan, block, &tile, scores);
        }
    }
    normalises
}

#[inline(always)]
fn step_each_strip<T: Element>(
    plan: &Plan<'_, T>,
    Strip { set: block, queries, output, maxes, sums }: &mut Strip<'_, '_, BLOCK>,
    tile: &ByColumns<'_, T>,
    scores: &mut [f32],
) {
    let window = plan.window.over(&tile.span);
    let totals = maxes.as_chunks_mut::<STRIP>().0.iter_mut().zip(sums.as_chunks_mut().0);
    for (index, (maxes, sums)) in totals.take(block.len.div_ceil(STRIP)).enumerate() {
        let members = index * STRIP..(index + 1) * STRIP;
        let set = block.part(members.start..members.end.min(block.len));
        let seen = window.seen_by_any(set.row, set.last_row());
        if !seen.is_empty() {
            let output = match tile.values {
                Values::Broadcast(_) => output.part(ALL, members.clone()),
                Values::InPlace(_) | Values::Copied(_) => output.part(members.clone(), ALL),
            };
            let mut strip = Strip { set, queries: queries.part(ALL, members), output, maxes, sums };
            step(plan, &mut strip, &tile.part(seen), scores);
        }
    }
}

#[inline(always)]
fn strips_begun(sums: &[f32; BLOCK]) -> usize {
    sums.as_chunks::<STRIP>().0.iter().filter(|sums| has_begun(*sums)).count()
}

/// Transposes the queries into `room`, and fills their last vector with zeros.
#[inline(always)]
fn transpose<'r>(backend: Backend, queries: Matrix<'_>, room: &'r mut [f32]) -> Option<Matrix<'r>> {
    let width = queries.rows() + backend.ragged(queries.rows().wrapping_neg());
    let room = room.get_mut(..queries.cols().checked_mul(width)?)?;
    if width > queries.rows() {
        room.fill(0.0);
    }
    backend.transpose(queries, MatrixMut::new(room, queries.cols(), width).ok()?);
    Matrix::new(room, queries.cols(), width).ok()
}

/// The matrix in `f32`s, which it must be for its elements to be broadcast.
#[inline(always)]
fn widened<'r, T: Element>(
    backend: Backend,
    matrix: Matrix<'r, T>,
    room: &'r mut MatrixMut<'_>,
) -> Matrix<'r> {
    matrix.as_f32().unwrap_or_else(|| copy(backend, matrix, room))
}

#[inline(always)]
fn copy<'r, T: Element>(
    backend: Backend,
    from: Matrix<'_, T>,
    room: &'r mut MatrixMut<'_>,
) -> Matrix<'r> {
    backend.copy(from, room.reborrow());
    room.view().part(0..from.rows(), ALL)
}

/// Whether a copy would change nothing: `f32` rows, end to end, on the boundaries of vectors.
#[inline(always)]
fn is_as_if_copied<T: Element>(backend: Backend, values: Matrix<'_, T>) -> bool {
    values.as_f32().is_some()
        && values.stride() == values.cols()
        && backend.ragged(values.as_ptr().addr() / size_of::<f32>()) == 0
}
