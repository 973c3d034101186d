//! A block of queries on Helium: its strips share one transposition of each tile's keys.

use super::plan::Plan;
use super::rows::{ByRows, Keys, normalise, padded};
use super::step::{Strip, step};
use crate::TensorMut;
use crate::backend::tile::{BLOCK, KEYS, STRIP};
use crate::element::Element;
use crate::matrix::{ALL, pieces};
use crate::maxes::NO_SCORE_YET;
use crate::scratch::Packed;
use crate::tensor::RowSet;

/// How many of `queries` to take as a block. One whole strip already repays the transposition.
#[inline(always)]
pub fn block_len<T: Element>(_: &Plan<'_, T>, queries: usize) -> usize {
    if queries >= STRIP { queries.min(BLOCK) } else { 0 }
}

#[inline(never)]
pub fn attend<T: Element>(
    plan: &Plan<'_, T>,
    &block: &RowSet,
    output: &mut TensorMut<'_>,
    packed: &mut Packed<'_>,
    scores: &mut [f32],
) {
    let (Some(queries), Some(mut output)) = (plan.call.queries.matrix(block), output.matrix(block))
    else {
        return;
    };
    let (Some(maxes), Some(sums)) = (packed.maxes.first_chunk_mut(), packed.sums.first_chunk_mut())
    else {
        return;
    };
    *maxes = [[NO_SCORE_YET; STRIP]; BLOCK / STRIP];
    *sums = [[0.0; STRIP]; BLOCK / STRIP];

    let mut keys = plan.visible(block);
    while let Some(tile) = plan.next_tile(block, &mut keys, KEYS) {
        plan.backend.transpose(tile.keys, packed.keys.reborrow());
        let (window, first) = (plan.window.over(&tile.span), tile.span.start);
        for (rows, (maxes, sums)) in
            pieces(0..block.len, STRIP).zip(maxes.iter_mut().zip(&mut *sums))
        {
            let set = block.part(rows.clone());
            let seen = window.seen_by_any(set.row, set.last_row());
            if !seen.is_empty() {
                let (queries, output) = (queries.part(rows.clone(), ALL), output.part(rows, ALL));
                let keys =
                    packed.keys.view().part(ALL, seen.start..seen.start + padded(seen.len()));
                let tile = ByRows {
                    span: first + seen.start..first + seen.end,
                    keys: Keys::Transposed(keys),
                    values: tile.values.part(seen, ALL),
                };
                step(plan, &mut Strip { set, queries, output, maxes, sums }, &tile, scores);
            }
        }
    }
    normalise(plan.backend, &mut output, sums.as_flattened_mut());
}
