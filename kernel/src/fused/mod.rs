//! The fused path: tiling, masking and the online softmax, written once for every back end.
//!
//! ```text
//! for each block of queries that share a key-value head      one strip, if they are few
//!     for each tile of the keys that the block may see
//!         for each strip of the block                        skipped, if it sees none of the tile
//!             scores = strip · keysᵀ, masked
//!             raise each query's running max, and fade what it has summed so far
//!             output += exp(scores − max) · values
//!     output /= sum
//! ```
//!
//! The output itself is the accumulator, so the scratch does not grow with the keys. `step` has the
//! body of the loops. A matrix product wants one of its sides transposed, which gives three ways to
//! feed that body:
//!
//! | Module | For | Its scores have, for each query, |
//! | --- | --- | --- |
//! | `rows` | a few queries, or no vectors; it transposes nothing | a row |
//! | `transposed_keys` | many queries, with Helium | a row, from `rows` |
//! | `transposed_queries` | many queries, with SIMD | a column, from `columns` |
//!
//! On a microcontroller the bookkeeping is a tenth of a small call. What most calls skip stays out
//! of line, so that the rest keeps its few registers.

#[cfg(portable)]
mod columns;
mod plan;
mod rows;
mod step;
#[cfg(helium)]
mod transposed_keys;
#[cfg(portable)]
mod transposed_queries;

use self::plan::Plan;
use crate::backend::tile::{SPLIT_STEP, STRIP};
use crate::call::Call;
use crate::element::Element;
use crate::scratch::Workspace;
use crate::tensor::RowSet;
use crate::{Shape, TensorMut};

pub(crate) fn run<T: Element>(
    call: &Call<'_, T>,
    mut output: TensorMut<'_>,
    mut work: Workspace<'_>,
) {
    let Shape { heads, rows: queries, cols: value_dim } = output.shape();
    if heads == 0 || queries == 0 || value_dim == 0 {
        return;
    }
    let plan = Plan::new(call);
    // In decoding, the heads of a group are the rows, so that they share one pass over the cache.
    // The last few queries of a long call are treated alike, as they would be in a part of it.
    let few = queries % SPLIT_STEP;
    let down = if call.group > few { queries - few } else { queries };

    // The loop visits each head's first `down` queries, and then each group's others one by one.
    let (mut head, mut row) = (0, 0);
    while row < queries {
        let across_heads = row >= down;
        let len = if across_heads { call.group } else { down };
        attend(&plan, RowSet { head, row, len, across_heads }, &mut output, &mut work);
        (head, row) = match across_heads {
            true if row + 1 < queries => (head, row + 1),
            true if head + len < heads => (head + len, down),
            true => break,
            false if head + 1 < heads => (head + 1, 0),
            false => (0, down),
        };
    }
}

/// Cuts queries that share their keys into blocks, or into strips where a block would not pay.
#[inline(always)]
fn attend<T: Element>(
    plan: &Plan<'_, T>,
    mut rest: RowSet,
    output: &mut TensorMut<'_>,
    work: &mut Workspace<'_>,
) {
    while rest.len > 0 {
        #[cfg(helium)]
        use self::transposed_keys as blocks;
        #[cfg(portable)]
        use self::transposed_queries as blocks;
        #[cfg(any(portable, helium))]
        if let Some(packed) = &mut work.packed
            && let len @ 1.. = blocks::block_len(plan, rest.len)
        {
            blocks::attend(plan, &RowSet { len, ..rest }, output, packed, work.scores);
            rest = rest.part(len..rest.len);
            continue;
        }
        let strip = RowSet { len: rest.len.min(STRIP), ..rest };
        rows::attend(plan, &strip, output, work.scores);
        rest = rest.part(strip.len..rest.len);
    }
}
