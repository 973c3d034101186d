//! The integer algorithm: a few queries at a time, through their keys a tile at a time.
//!
//! For each tile: dot products, any bias and mask, the weights, and the weighted sums of the values. At the
//! end each query takes one division, and each output one multiplication.

use core::ops::Range;

use super::backend::Peaks;
use super::call::{Call, hide_corners};
use super::exp::Rate;
use super::input::Input;
use super::lanes::Lanes;
use super::limits::TILE;
use super::merge::Running;
use super::multiplier::Multiplier;
use super::output::Output;
use super::scratch::Workspace;
use super::step;
use crate::matrix::ALL;
use crate::tensor::RowSet;
use crate::window::Window;
use crate::{Matrix, Tensor, TensorMut};

/// Computes every output. Its shape must be the call's.
pub fn run<Q: Input, O: Output>(
    call: &Call<'_, Q>,
    output: &mut TensorMut<'_, O>,
    work: &mut Workspace<'_>,
) {
    let shape = output.shape();
    if shape.heads == 0 || shape.rows == 0 || shape.cols == 0 {
        return;
    }
    #[cfg(int8_vectors)]
    if let Some(vectors) = call.options.backend.vectors() {
        return super::blocks::attend(vectors, call, output);
    }
    // Networks have 16-bit queries. Anywhere else, this would cost more flash than it is worth.
    if Q::WIDE
        && !cfg!(optimize_size)
        && let Some(rows) = step::rows(call)
    {
        return step::run(call, rows, output, work);
    }
    let (window, rate) = (call.window(), Rate::new::<Q>(call.score_scale()));
    // With too few queries to fill the lanes, the heads that share their keys do.
    let across_heads = shape.rows < Lanes::Four.count();
    let (sets, len) =
        if across_heads { (shape.rows, call.group) } else { (call.group, shape.rows) };
    let mut running = Running::NONE;
    for kv_head in 0..call.keys.shape().heads {
        let every_key = RowSet::down(kv_head, 0..call.keys.shape().rows);
        let (keys, values) = (&matrix(&call.keys, every_key), &matrix(&call.values, every_key));
        for index in 0..sets {
            let (head, row) = if across_heads { (0, index) } else { (index, 0) };
            let mut rest = RowSet { head: kv_head * call.group + head, row, len, across_heads };
            while rest.len > 0 {
                let lanes = work.lanes.filled_by(rest.len);
                let set = rest.part(0..lanes.count());
                rest = rest.part(set.len..rest.len);
                let queries = &matrix(&call.queries, set);
                let block =
                    Block { call, window: &window, rate: &rate, keys, values, queries, set, lanes };
                block.attend(work, &mut running);
                block.finish(work.sums, &running.peaks.totals, output);
            }
        }
    }
}

#[cfg_attr(optimize_size, inline(never))]
#[cfg_attr(not(optimize_size), inline(always))]
fn matrix<'a, T>(tensor: &Tensor<'a, T>, set: RowSet) -> Matrix<'a, T> {
    tensor.matrix(set).unwrap_or(Matrix::EMPTY)
}

/// The queries that go through one head's keys together, one in each lane.
struct Block<'a, 'c, Q: Input> {
    call: &'a Call<'c, Q>,
    window: &'a Window,
    rate: &'a Rate,
    keys: &'a Matrix<'a, i8>,
    values: &'a Matrix<'a, i8>,
    queries: &'a Matrix<'a, Q>,
    set: RowSet,
    lanes: Lanes,
}

impl<Q: Input> Block<'_, '_, Q> {
    /// Leaves the queries' weighted sums in the workspace, and their totals in `running`. Where one
    /// is 0, the sums may be anything.
    #[inline(always)]
    fn attend(&self, work: &mut Workspace<'_>, running: &mut Running) {
        let (first, last) = (self.set.row, self.set.last_row());
        let keys = self.window.seen_by_any(first, last);
        let rows = self.call.rows_of(&keys);
        let ragged = rows.len() != keys.len() || !self.window.allows_all(first, last, &keys);
        let mut tiles = Tiles { rows, ragged };
        self.call.options.backend.pack(self.queries, work.packed);

        self.tile(&mut tiles, work, false, &mut running.peaks);
        running.halvings = [0; 4];
        while !tiles.rows.is_empty() {
            let mut peaks = Peaks::NONE;
            self.tile(&mut tiles, work, true, &mut peaks);
            let sums = self.lanes.cut(work.sums, self.values.cols());
            running.merge::<Q>(&peaks, self.rate, self.lanes, sums, work.new_sums);
        }
    }

    /// Weighs and sums the next tile's values: into the sums, or beside them if it is a `later` one.
    #[inline(never)]
    fn tile(&self, tiles: &mut Tiles, work: &mut Workspace<'_>, later: bool, peaks: &mut Peaks) {
        let (call, lanes, backend) = (self.call, self.lanes, self.call.options.backend);
        let rows = tiles.take();
        let scores = lanes.cut(work.scores, rows.len());
        backend.dots(self.queries, work.packed, &self.keys.part(rows.clone(), ALL), scores);
        call.adjust(&self.set, rows.start, scores);
        if call.mask.is_some() || tiles.ragged && call.oldest > 0 {
            call.hide(self.window, &self.set, rows.start, scores);
        } else if tiles.ragged {
            hide_corners(self.window, self.set.row, rows.start, scores);
        }
        backend.weigh(lanes, scores, self.rate, peaks);
        let sums = if later { &mut *work.new_sums } else { &mut *work.sums };
        backend.mix(lanes, scores, &self.values.part(rows, ALL), sums);
    }

    /// Divides each query's sums by its total, into its row of the output.
    #[inline(never)]
    fn finish<O: Output>(&self, sums: &[i32], totals: &[u32; 4], output: &mut TensorMut<'_, O>) {
        let mut shares = [Multiplier::ZERO; 4];
        for (share, &total) in shares.iter_mut().zip(totals).take(self.set.len) {
            *share = self.call.share::<O>(total);
        }
        if let Some(mut rows) = output.matrix(self.set) {
            self.call.options.backend.round_lanes(sums, &shares, &mut rows);
        }
    }
}

/// The rows that a block has still to go through.
struct Tiles {
    rows: Range<usize>,
    /// Whether any of the block's rows is outside the window of one of its queries.
    ragged: bool,
}

impl Tiles {
    /// Takes the rows up to the next multiple of [`TILE`], so that a query's tiles do not depend on
    /// its neighbours' windows.
    #[inline(always)]
    fn take(&mut self) -> Range<usize> {
        let start = self.rows.start;
        self.rows.start = self.rows.end.min((start / TILE + 1) * TILE);
        start..self.rows.start
    }
}
