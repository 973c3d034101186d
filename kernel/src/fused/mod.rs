//! The fused path: tiling, masking and the online softmax, written once for every back end.
//!
//! ```text
//! for each block of queries that share a key-value head      one strip, unless tiles are packed
//!     for each tile of the keys that the block may see       packed once, if the block is tall
//!         for each strip of the block                        skipped, if it sees none of the tile
//!             scores = strip · keysᵀ, masked
//!             raise each row's running max, and fade what the row has summed so far
//!             output += exp(scores − max) · values
//!     output /= sum
//! ```
//!
//! The output itself is the accumulator, so the scratch holds only one strip of scores, two numbers
//! for each query of a block, and the packed tile. This module has the loops, and `step` their body.
//!
//! On a microcontroller the bookkeeping is a tenth of a small call. What most calls skip stays out
//! of line, so that the rest keeps its few registers.

mod step;

use core::ops::Range;

use self::step::{Strip, Tile, padded};
use crate::backend::tile::{BLOCK, KEYS, LANES, PACKS_KEYS, PACKS_VALUES, STRIP};
use crate::matrix::ALL;
use crate::options::{Scaling, Window};
use crate::primitives::NO_SCORE_YET;
use crate::scratch::{Packed, Workspace};
use crate::tensor::Run;
use crate::{Attention, Backend, Mask, Matrix, Shape, Storage, TensorMut};

pub(crate) fn run<T: Storage>(
    attention: &Attention<'_, T>,
    mut output: TensorMut<'_>,
    mut work: Workspace<'_>,
) {
    let Shape { heads, rows: queries, cols: value_dim } = output.shape();
    if heads == 0 || queries == 0 || value_dim == 0 {
        return;
    }
    let plan = Plan::new(attention);
    // In decoding, the heads of a group are the rows, so that they share one pass over the cache.
    let across_heads = attention.group > queries;
    let len = if across_heads { attention.group } else { queries };

    let (mut head, mut row) = (0, 0);
    while head < heads {
        plan.attend(Run { head, row, len, across_heads }, &mut output, &mut work);
        (head, row) = match across_heads {
            true if row + 1 < queries => (head, row + 1),
            true => (head + len, 0),
            false => (head + 1, 0),
        };
    }
}

/// Whether a copy would change nothing: `f32` rows, end to end, on the boundaries of vectors.
fn is_as_if_packed<T>(values: Matrix<'_, T>) -> bool {
    size_of::<T>() == size_of::<f32>()
        && values.stride() == values.cols()
        && values.as_ptr().addr().is_multiple_of(size_of::<[f32; LANES]>())
}

/// What stays the same throughout a call.
struct Plan<'a, T: Storage> {
    attention: &'a Attention<'a, T>,
    backend: Backend,
    window: Window,
    /// The scaling, if it needs a pass of its own. A plain positive scale does not: it keeps the
    /// order of the scores, so it can wait for the `exp` pass.
    scaling: Option<Scaling>,
    /// The scale left for the `exp` pass.
    exp_scale: f32,
}

impl<'a, T: Storage> Plan<'a, T> {
    fn new(attention: &'a Attention<'a, T>) -> Self {
        let scaling = attention.options.scaling(attention.keys.shape().cols);
        // Helium takes a subnormal scale for 0, and 0 times a hidden score is NaN.
        let can_wait = scaling.scale >= f32::MIN_POSITIVE
            && scaling.softcap.is_none()
            && !matches!(attention.mask, Some(Mask::Additive(_)));
        let (scaling, exp_scale) =
            if can_wait { (None, scaling.scale) } else { (Some(scaling), 1.0) };
        let backend = attention.options.chosen_backend();
        Self { attention, backend, window: attention.window(), scaling, exp_scale }
    }

    /// Cuts a run of queries into blocks, or into strips where packing would not pay.
    #[inline(always)]
    fn attend(&self, mut rest: Run, output: &mut TensorMut<'_>, work: &mut Workspace<'_>) {
        while rest.len > 0 {
            let packs = PACKS_KEYS && rest.len >= self.backend.pack_from() && work.packed.is_some();
            let run = Run { len: rest.len.min(if packs { BLOCK } else { STRIP }), ..rest };
            if packs {
                self.packed_block(&run, output, work);
            } else {
                self.lone_strip(&run, output, work.scores);
            }
            rest = rest.part(run.len..rest.len);
        }
    }

    /// One strip, over keys and values where they lie.
    #[inline(never)]
    fn lone_strip(&self, &run: &Run, output: &mut TensorMut<'_>, scores: &mut [f32]) {
        let (Some(queries), Some(output)) =
            (self.attention.queries.matrix(run), output.matrix(run))
        else {
            return;
        };
        let (maxes, sums) = (&mut [NO_SCORE_YET; STRIP], &mut [0.0; STRIP]);
        let mut strip = Strip { run, queries, output, maxes, sums };
        // Fewer rows than a strip leave room for longer tiles.
        let tile_len = KEYS * STRIP.checked_div(run.len).unwrap_or(1);
        let mut keys = self.visible(run);
        while let Some(tile) = self.next_tile(run, &mut keys, tile_len) {
            self.step(&mut strip, &tile, scores);
        }
        self.normalise(&mut strip.output, strip.sums);
    }

    /// Several strips, which share the packing of each tile.
    #[inline(never)]
    fn packed_block(&self, &run: &Run, output: &mut TensorMut<'_>, work: &mut Workspace<'_>) {
        let strips = run.len.div_ceil(STRIP);
        let (Some(queries), Some(mut output), Some(packed), Some(maxes), Some(sums)) = (
            self.attention.queries.matrix(run),
            output.matrix(run),
            &mut work.packed,
            work.maxes.get_mut(..strips),
            work.sums.get_mut(..strips),
        ) else {
            return;
        };
        maxes.fill([NO_SCORE_YET; STRIP]);
        sums.fill([0.0; STRIP]);

        let mut keys = self.visible(run);
        while let Some(tile) = self.next_tile(run, &mut keys, KEYS) {
            self.backend.transpose(tile.keys, packed.keys.reborrow());
            // One strip reads the values too few times to repay a copy.
            let packs_values = PACKS_VALUES && strips > 1 && !is_as_if_packed(tile.values);
            if packs_values {
                self.backend.copy(tile.values, packed.values.reborrow());
            }
            let window = self.window.over(&tile.span);
            for (index, (maxes, sums)) in maxes.iter_mut().zip(&mut *sums).enumerate() {
                let rows = index * STRIP..run.len.min((index + 1) * STRIP);
                let run = run.part(rows.clone());
                let seen = window.allowed(run.row).start..window.allowed(run.last_row()).end;
                if !seen.is_empty() {
                    let (queries, output) =
                        (queries.part(rows.clone(), ALL), output.part(rows, ALL));
                    let mut strip = Strip { run, queries, output, maxes, sums };
                    self.packed_step(&mut strip, &tile, packed, packs_values, seen, work.scores);
                }
            }
        }
        self.normalise(&mut output, sums.as_flattened_mut());
    }

    /// A step over the keys `seen` of a packed tile, counted from its first.
    #[inline(always)]
    fn packed_step(
        &self,
        strip: &mut Strip<'_>,
        tile: &Tile<'_, T>,
        packed: &Packed<'_>,
        has_values: bool,
        seen: Range<usize>,
        scores: &mut [f32],
    ) {
        let keys = packed.keys.view().part(ALL, seen.start..seen.start + padded(seen.len()));
        let values =
            if has_values { packed.values.view().part(seen.clone(), ALL) } else { Matrix::EMPTY };
        let part = Tile {
            span: tile.span.start + seen.start..tile.span.start + seen.end,
            keys: Matrix::EMPTY,
            values: tile.values.part(seen, ALL),
            packed: Some(&[keys, values]),
        };
        self.step(strip, &part, scores);
    }

    /// The keys that any query of the run may see.
    #[inline(always)]
    fn visible(&self, run: Run) -> Range<usize> {
        self.window.allowed(run.row).start..self.window.allowed(run.last_row()).end
    }

    /// Takes up to `len` keys off the front of `keys`, stopping at a ring's seam.
    #[inline(always)]
    fn next_tile(&self, run: Run, keys: &mut Range<usize>, len: usize) -> Option<Tile<'a, T>> {
        let first = keys.start;
        if first >= keys.end {
            return None;
        }
        let kv_head = run.head.checked_div(self.attention.group)?;
        let wanted = first..first + len.min(keys.end - first);
        let (tile_keys, values) = self.attention.contiguous(kv_head, wanted)?;
        keys.start += tile_keys.rows().max(1);
        Some(Tile { span: first..keys.start, keys: tile_keys, values, packed: None })
    }
}
