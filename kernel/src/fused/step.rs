//! One step of the fused path: what a strip of queries takes from a tile of keys.

use core::ops::Range;

use super::Plan;
use crate::backend::Write;
use crate::backend::tile::{LANES, PACKS_KEYS, PACKS_VALUES, STRIP};
use crate::mask::hide_outside;
use crate::primitives::raise_maxes;
use crate::tensor::Run;
use crate::{Matrix, MatrixMut, Storage};

/// A few queries, and what they have gathered from the tiles so far.
pub struct Strip<'a> {
    pub run: Run,
    pub queries: Matrix<'a>,
    pub output: MatrixMut<'a>,
    pub maxes: &'a mut [f32; STRIP],
    pub sums: &'a mut [f32; STRIP],
}

/// Some keys and their values.
pub struct Tile<'a, T> {
    /// Which keys they are.
    pub span: Range<usize>,
    pub keys: Matrix<'a, T>,
    pub values: Matrix<'a, T>,
    /// The keys transposed, which then stand in for `keys`, and the values, or no rows of them.
    pub packed: Option<&'a [Matrix<'a>; 2]>,
}

/// Score rows are padded to whole vectors, and the padding is masked like any hidden key.
#[inline(always)]
pub const fn padded(keys: usize) -> usize {
    keys.wrapping_add(LANES - 1) / LANES * LANES
}

impl<T: Storage> Plan<'_, T> {
    /// Adds a tile's share to a strip's output.
    #[inline(never)]
    pub(super) fn step(&self, strip: &mut Strip<'_>, tile: &Tile<'_, T>, scores: &mut [f32]) {
        let (run, keys) = (&strip.run, &tile.span);
        let masked = self.attention.mask.is_some();
        if masked && self.mask_hides(run, keys) {
            return;
        }
        let len = keys.end.wrapping_sub(keys.start);
        let width = padded(len);
        let Ok(mut scores) = MatrixMut::strided(scores, run.len, width, width) else { return };

        match tile.packed {
            Some(&[keys, _]) if PACKS_KEYS => {
                self.backend.product(strip.queries, keys, scores.reborrow(), Write::Set);
            }
            _ => self.backend.dots(strip.queries, tile.keys, scores.reborrow(), Write::Set),
        }
        if masked || self.scaling.is_some() {
            self.scale_and_mask(run, keys, &mut scores);
        }
        if len != width || !self.window.allows_all(run.row, run.last_row(), keys) {
            self.hide_outside_window(run, keys, &mut scores);
        }
        let write = self.exponentiate(strip, &mut scores);

        let (weights, output) = (scores.view(), strip.output.reborrow());
        match tile.packed {
            Some(&[_, values]) if PACKS_VALUES && values.rows() > 0 => {
                self.backend.product(weights, values, output, write)
            }
            _ => self.backend.product(weights, tile.values, output, write),
        }
    }

    #[inline(never)]
    fn mask_hides(&self, run: &Run, keys: &Range<usize>) -> bool {
        let mask = self.attention.mask.as_ref();
        mask.is_some_and(|mask| (0..run.len).all(|row| mask.hides(run.at(row), keys.clone())))
    }

    #[inline(never)]
    fn scale_and_mask(&self, run: &Run, keys: &Range<usize>, scores: &mut MatrixMut<'_>) {
        let mask = self.attention.mask.as_ref();
        for row in 0..run.len {
            let scores = scores.row(row).get_mut(..keys.len()).unwrap_or_default();
            self.scaling.inspect(|scaling| scaling.apply(scores));
            mask.inspect(|mask| mask.apply(run.at(row), keys.clone(), scores));
        }
    }

    #[inline(never)]
    fn hide_outside_window(&self, run: &Run, keys: &Range<usize>, scores: &mut MatrixMut<'_>) {
        let window = self.window.over(keys);
        for row in 0..run.len {
            hide_outside(scores.row(row), window.allowed(run.at(row).1));
        }
    }

    /// One step of the online softmax: turns scores into unnormalised weights, and brings what the
    /// strip has gathered so far to the same scale. Returns how the new share joins the output.
    #[inline(always)]
    fn exponentiate(&self, strip: &mut Strip<'_>, scores: &mut MatrixMut<'_>) -> Write {
        let mut old_maxes = *strip.maxes;
        raise_maxes(self.backend, scores, strip.maxes);
        // The largest score adds 1 to a sum, so a sum of 0 means that no key was seen yet.
        let is_first = strip.sums.iter().fold(0, |bits, sum| bits | sum.to_bits()) == 0;
        if !is_first {
            self.fade(strip, &mut old_maxes);
        }
        self.backend.exp_rows(scores.reborrow(), strip.maxes, self.exp_scale, strip.sums);
        if is_first { Write::Set } else { Write::Add }
    }

    /// Scales down what each row has gathered, by as much as its max has risen.
    #[inline(never)]
    fn fade(&self, strip: &mut Strip<'_>, old_maxes: &mut [f32; STRIP]) {
        if old_maxes != strip.maxes {
            let fades = old_maxes;
            fades.iter_mut().zip(&*strip.maxes).for_each(|(fade, &new)| *fade -= new);
            let exponents = MatrixMut::from_row(fades);
            self.backend.exp_rows(exponents, &[0.0], self.exp_scale, &mut [0.0]);
            self.backend.scale_rows(strip.output.reborrow(), fades);
            strip.sums.iter_mut().zip(fades).for_each(|(sum, fade)| *sum *= *fade);
        }
    }

    /// Divides each row by its sum. A row that saw no key becomes zeros.
    #[cfg_attr(helium, inline(always))]
    #[cfg_attr(not(helium), inline(never))]
    pub(super) fn normalise(&self, output: &mut MatrixMut<'_>, sums: &mut [f32]) {
        for (row, sum) in sums.iter_mut().take(output.rows()).enumerate() {
            if *sum == 0.0 {
                core::hint::cold_path();
                output.row(row).fill(0.0);
            } else {
                *sum = sum.recip();
            }
        }
        self.backend.scale_rows(output.reborrow(), sums);
    }
}
