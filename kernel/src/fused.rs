//! The fused path: tiling, masking and the online softmax, written once for every back end.
//!
//! ```text
//! for each block of queries that share a key-value head
//!     for each tile of the keys that the block may see       packed once, if the block is tall
//!         for each strip of the block                        skipped, if it sees none of the tile
//!             scores = strip · keysᵀ, masked
//!             raise each row's running max, and fade what the row has summed so far
//!             output += exp(scores − max) · values
//!     output /= sum
//! ```
//!
//! The output itself is the accumulator, so the scratch holds only one strip of scores, two numbers
//! for each query of a block, and the packed tile.

use core::ops::Range;

use crate::backend::Write;
use crate::backend::tile::{BLOCK, KEYS, LANES, STRIP};
use crate::mask::hide_outside;
use crate::matrix::{ALL, pieces};
use crate::options::{Scaling, Window};
use crate::primitives::{NO_SCORE_YET, raise_maxes};
use crate::scratch::{Packed, Workspace};
use crate::tensor::Run;
use crate::{Attention, Backend, Mask, Matrix, MatrixMut, Shape, Storage, TensorMut};

pub(crate) fn run<T: Storage>(
    attention: &Attention<'_, T>,
    mut output: TensorMut<'_>,
    mut work: Workspace<'_>,
) {
    let Shape { rows: queries, cols: value_dim, .. } = output.shape();
    if queries == 0 || value_dim == 0 {
        return;
    }
    let plan = Plan::new(attention);
    let group = attention.group;
    // In decoding, the heads of a group are the rows, so that they share one pass over the cache.
    let across_heads = group > queries;
    let (runs, len) = if across_heads { (queries, group) } else { (group, queries) };

    for kv_head in 0..attention.keys.shape().heads {
        for index in 0..runs {
            let (member, row) = if across_heads { (0, index) } else { (index, 0) };
            let run = Run { head: kv_head * group + member, row, len, across_heads };
            for rows in pieces(0..len, BLOCK) {
                let run = run.part(rows);
                plan.block(kv_head, run, output.matrix(run), &mut work);
            }
        }
    }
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

/// Some keys and their values.
enum Tile<'a, T> {
    InPlace { keys: Matrix<'a, T>, values: Matrix<'a, T> },
    Packed { transposed_keys: Matrix<'a>, values: Matrix<'a> },
}

/// A few queries, and what they have gathered from the tiles so far.
struct Strip<'a> {
    run: Run,
    queries: Matrix<'a>,
    output: MatrixMut<'a>,
    maxes: &'a mut [f32],
    sums: &'a mut [f32],
}

impl<'a, T: Storage> Plan<'a, T> {
    fn new(attention: &'a Attention<'a, T>) -> Self {
        let scaling = attention.options.scaling(attention.keys.shape().cols);
        let can_wait = scaling.scale > 0.0
            && scaling.softcap.is_none()
            && !matches!(attention.mask, Some(Mask::Additive(_)));
        let (scaling, exp_scale) =
            if can_wait { (None, scaling.scale) } else { (Some(scaling), 1.0) };
        let backend = attention.options.chosen_backend();
        Self { attention, backend, window: attention.window(), scaling, exp_scale }
    }

    /// The keys that any query of the run may see.
    fn visible(&self, run: Run) -> Range<usize> {
        let (_, last) = run.at(run.len.saturating_sub(1));
        self.window.allowed(run.row).start..self.window.allowed(last).end
    }

    fn block(&self, kv_head: usize, run: Run, mut output: MatrixMut<'_>, work: &mut Workspace<'_>) {
        let (Some(maxes), Some(sums)) =
            (work.maxes.get_mut(..run.len), work.sums.get_mut(..run.len))
        else {
            return;
        };
        maxes.fill(NO_SCORE_YET);
        sums.fill(0.0);

        let queries = self.attention.queries.matrix(run);
        let mut packed = work.packed.as_mut().filter(|_| run.len >= self.backend.pack_from());
        // Fewer rows than a strip leave room for longer tiles.
        let tile_len =
            if packed.is_some() { KEYS } else { KEYS * (STRIP / run.len.clamp(1, STRIP)) };

        let mut remaining = self.visible(run);
        while !remaining.is_empty() {
            let first = remaining.start;
            let wanted = first..first + remaining.len().min(tile_len);
            let (keys, values) = self.attention.contiguous(kv_head, wanted);
            remaining.start += keys.rows().max(1);
            let tile = match &mut packed {
                Some(packed) => self.pack(keys, values, packed),
                None => Tile::InPlace { keys, values },
            };

            let stats = maxes.chunks_mut(STRIP).zip(sums.chunks_mut(STRIP));
            for (rows, (maxes, sums)) in pieces(0..run.len, STRIP).zip(stats) {
                let run = run.part(rows.clone());
                let visible = self.visible(run);
                let seen = visible.start.max(first)..visible.end.min(remaining.start);
                if seen.is_empty() || self.mask_hides(run, &seen) {
                    continue;
                }
                let (queries, output) = (queries.part(rows.clone(), ALL), output.part(rows, ALL));
                let mut strip = Strip { run, queries, output, maxes, sums };
                self.gather(&mut strip, &tile, first, seen, work.scores);
            }
        }
        self.normalise(output, sums);
    }

    fn pack<'t>(
        &self,
        keys: Matrix<'_, T>,
        values: Matrix<'_, T>,
        packed: &'t mut Packed<'_>,
    ) -> Tile<'t, T> {
        self.backend.transpose(keys, packed.keys.reborrow());
        self.backend.copy(values, packed.values.reborrow());
        Tile::Packed { transposed_keys: packed.keys.view(), values: packed.values.view() }
    }

    fn mask_hides(&self, run: Run, keys: &Range<usize>) -> bool {
        let mask = self.attention.mask.as_ref();
        mask.is_some_and(|mask| (0..run.len).all(|row| mask.hides(run.at(row), keys.clone())))
    }

    /// Adds the keys `seen`, of a tile that starts at key `first`, to a strip's output.
    fn gather(
        &self,
        strip: &mut Strip<'_>,
        tile: &Tile<'_, T>,
        first: usize,
        seen: Range<usize>,
        scores: &mut [f32],
    ) {
        // Score rows are padded to whole vectors, and the padding is masked like any hidden key.
        let width = seen.len().next_multiple_of(LANES);
        let Ok(mut scores) = MatrixMut::strided(scores, strip.run.len, width, width) else {
            return;
        };
        let within = seen.start - first..seen.end - first;

        match tile {
            Tile::InPlace { keys, .. } => {
                let keys = keys.part(within.clone(), ALL);
                self.backend.dots(strip.queries, keys, scores.reborrow(), Write::Set);
            }
            Tile::Packed { transposed_keys, .. } => {
                let keys = transposed_keys.part(ALL, within.start..within.start + width);
                self.backend.product(strip.queries, keys, scores.reborrow(), Write::Set);
            }
        }
        self.mask(strip.run, &seen, &mut scores);
        let write = self.exponentiate(strip, &mut scores);

        let (weights, output) = (scores.view(), strip.output.reborrow());
        match tile {
            Tile::InPlace { values, .. } => {
                self.backend.product(weights, values.part(within, ALL), output, write);
            }
            Tile::Packed { values, .. } => {
                self.backend.product(weights, values.part(within, ALL), output, write);
            }
        }
    }

    fn mask(&self, run: Run, keys: &Range<usize>, scores: &mut MatrixMut<'_>) {
        let mask = self.attention.mask.as_ref();
        if self.scaling.is_some() || mask.is_some() {
            for row in 0..run.len {
                let scores = scores.row(row).get_mut(..keys.len()).unwrap_or_default();
                self.scaling.inspect(|scaling| scaling.apply(scores));
                mask.inspect(|mask| mask.apply(run.at(row), keys.clone(), scores));
            }
        }

        let (_, last) = run.at(run.len.saturating_sub(1));
        let common = self.window.allowed(last).start..self.window.allowed(run.row).end;
        if common.start <= keys.start && keys.end <= common.end && keys.len() == scores.cols() {
            return;
        }
        for row in 0..run.len {
            let allowed = self.window.allowed(run.at(row).1);
            let column = |key: usize| key.min(keys.end).saturating_sub(keys.start);
            hide_outside(scores.row(row), column(allowed.start)..column(allowed.end));
        }
    }

    /// One step of the online softmax: turns scores into unnormalised weights, and brings what the
    /// strip has gathered so far to the same scale. Returns how the new share joins the output.
    fn exponentiate(&self, strip: &mut Strip<'_>, scores: &mut MatrixMut<'_>) -> Write {
        let mut fades = [0.0; STRIP];
        // The largest score adds 1 to a sum, so a sum of 0 means that no key was seen yet.
        let write = if strip.sums.iter().all(|&sum| sum == 0.0) { Write::Set } else { Write::Add };
        if write == Write::Add {
            fades.iter_mut().zip(&*strip.maxes).for_each(|(fade, &old)| *fade = old);
        }
        raise_maxes(self.backend, scores, strip.maxes);

        if write == Write::Add {
            fades.iter_mut().zip(&*strip.maxes).for_each(|(fade, &new)| *fade -= new);
            if fades.iter().any(|&fade| fade != 0.0) {
                let exponents = MatrixMut::from_row(&mut fades);
                self.backend.exp_rows(exponents, &[0.0], self.exp_scale, &mut [0.0]);
                self.backend.scale_rows(strip.output.reborrow(), &fades);
                strip.sums.iter_mut().zip(&fades).for_each(|(sum, fade)| *sum *= fade);
            }
        }
        self.backend.exp_rows(scores.reborrow(), strip.maxes, self.exp_scale, strip.sums);
        write
    }

    fn normalise(&self, mut output: MatrixMut<'_>, sums: &mut [f32]) {
        for (row, sum) in sums.iter_mut().enumerate() {
            if *sum == 0.0 {
                output.row(row).fill(0.0);
            } else {
                *sum = sum.recip();
            }
        }
        self.backend.scale_rows(output, sums);
    }
}
