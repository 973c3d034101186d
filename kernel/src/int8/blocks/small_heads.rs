//! Many queries of a small head, each in a lane of its own.

use core::ops::Range;

use bytemuck::NoUninit;

use super::tiles;
use crate::int8::backend::Peaks;
use crate::int8::backend::vectors::columns::{Across, Columns, SIDE};
use crate::int8::backend::vectors::{Room, Vectors};
use crate::int8::bias::Bias;
use crate::int8::call::Call;
use crate::int8::exp::Rate;
use crate::int8::input::Input;
use crate::int8::limits::TILE;
use crate::int8::merge::Running;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::matrix::{ALL, pieces};
use crate::tensor::RowSet;
use crate::window::Window;
use crate::{Matrix, TensorMut};

/// Whether the heads are small, and the queries fill three quarters of their lanes. The keys must
/// lie in order, with an entry each in any mask or bias.
#[inline(always)]
pub fn suit<Q: Input>(vectors: Vectors, call: &Call<'_, Q>) -> bool {
    let (queries, keys) = (call.queries.shape().rows, call.keys.shape());
    keys.cols.max(call.values.shape().cols) <= SIDE
        && queries.wrapping_neg() & (vectors.lanes() - 1) <= queries / 3
        && call.oldest == 0
        && call.mask.is_none_or(|mask| mask.shape().cols == keys.rows)
        && Q::get::<Bias<'_>>(&call.bias).is_none_or(|bias| bias.entries.shape().cols == keys.rows)
}

/// Computes every output. Its shape must be the call's, which must [`suit`].
#[inline(never)]
pub fn run<Q: Input, O: Output>(
    vectors: Vectors,
    call: &Call<'_, Q>,
    output: &mut TensorMut<'_, O>,
) {
    let shape = output.shape();
    let (cols, keys) = (shape.cols.min(SIDE), call.keys.shape().rows.min(TILE).div_ceil(2) * 2);
    let mut room = Room::new();
    let rows = room.cut(0, (keys + 2 * cols).div_ceil(TILE / SIDE)).1;
    let mut rest = rows.as_flattened_mut().as_chunks_mut().0;
    let [scores, sums, new_sums] =
        [keys, cols, cols].map(|len| rest.split_off_mut(..len).unwrap_or_default());
    let mut work = Work { scores, sums, new_sums };
    let (window, rate) = (call.window(), Rate::new::<Q>(call.score_scale()));

    for head in 0..shape.heads {
        let kv_head = head.checked_div(call.group).unwrap_or_default();
        let (keys, values) = (call.keys.head(kv_head), call.values.head(kv_head));
        for set in pieces(0..shape.rows, SIDE).map(|rows| RowSet::down(head, rows)) {
            let columns = Columns { vectors, queries: set.len };
            let totals = Block { columns, call, window, rate, keys, values, set }.attend(&mut work);
            if let Some(mut output) = output.matrix(set) {
                columns.round((work.sums, &totals, call.options.output), &mut output);
            }
        }
    }
}

/// The same matrix, with a column for each byte.
#[inline(always)]
fn bytes<'a, T: NoUninit>(matrix: &Matrix<'a, T>) -> Matrix<'a, i8> {
    let [cols, stride] =
        [matrix.cols(), matrix.stride()].map(|len| len.wrapping_mul(size_of::<T>()));
    Matrix::strided(bytemuck::cast_slice(matrix.data()), matrix.rows(), cols, stride)
        .unwrap_or(Matrix::EMPTY)
}

struct Work<'a> {
    /// A tile's scores, and then its weights.
    scores: &'a mut [Across],
    /// The weighted sums of the values so far.
    sums: &'a mut [Across],
    /// Those of the newest tile.
    new_sums: &'a mut [Across],
}

struct Block<'a, 'c, Q: Input> {
    columns: Columns,
    call: &'a Call<'c, Q>,
    window: Window,
    rate: Rate,
    keys: Matrix<'a, i8>,
    values: Matrix<'a, i8>,
    set: RowSet,
}

impl<Q: Input> Block<'_, '_, Q> {
    /// Leaves the queries' weighted sums in `work`, and returns their totals. Where one is 0, the
    /// sums may be anything.
    #[inline(never)]
    fn attend(&self, work: &mut Work<'_>) -> [u32; SIDE] {
        let (columns, mut queries) = (self.columns, [[0; _]; _]);
        let rows = self.call.queries.matrix(self.set).unwrap_or(Matrix::EMPTY);
        columns.pair_queries((&bytes(&rows), Q::WIDE), &mut queries);
        let (mut running, mut tile) = (Running::NONE, Peaks::NONE);
        for (index, keys) in
            tiles(self.window.seen_by_any(self.set.row, self.set.last_row())).enumerate()
        {
            columns.dots(&queries, &self.keys.part(keys.clone(), ALL), work.scores);
            self.adjust(&keys, work.scores);
            let (edges, values) = (self.edges(&keys), self.values.part(keys.clone(), ALL));
            let (peaks, sums) = if index == 0 {
                (&mut running.peaks, &mut *work.sums)
            } else {
                (&mut tile, &mut *work.new_sums)
            };
            columns.weigh((work.scores, keys.len()), edges.as_ref(), &self.rate, peaks);
            columns.mix(work.scores, &values, sums);
            if index > 0 {
                let [mut old, mut new] = [[Multiplier::ZERO; SIDE]; 2];
                let found = running.add_totals::<Q>(&tile, &self.rate);
                for (shares, (old, new)) in found.zip(old.iter_mut().zip(&mut new)) {
                    [*old, *new] = shares.unwrap_or([Multiplier::ZERO; 2]);
                }
                columns.join(work.sums, (work.new_sums, &tile.totals), &[old, new]);
            }
        }
        running.peaks.totals
    }

    /// Applies any bias and mask.
    #[inline(always)]
    fn adjust(&self, keys: &Range<usize>, scores: &mut [Across]) {
        if let Some(bias) = Q::get::<Bias<'_>>(&self.call.bias) {
            let entries = bytes(&bias.entries.broadcast(self.set).part(ALL, keys.clone()));
            self.columns.bias((bias, &entries), scores);
        }
        if let Some(mask) = &self.call.mask {
            let flags = bytes(&mask.broadcast(self.set).part(ALL, keys.clone()));
            self.columns.hide(&flags, scores);
        }
    }

    /// Where each query's window starts and ends among these keys, unless all see them all.
    #[inline(always)]
    fn edges(&self, keys: &Range<usize>) -> Option<[Across; 2]> {
        if self.window.allows_all(self.set.row, self.set.last_row(), keys) {
            return None;
        }
        // Each window lies one key further on than the last.
        let mut edges = [[0; SIDE]; 2];
        for (lanes, edge) in edges.iter_mut().zip(self.window.over(keys).edges(self.set.row)) {
            let edge = edge.clamp(-(SIDE as isize), TILE as isize) as i32;
            lanes.iter_mut().zip(0..).for_each(|(to, lane)| *to = edge + lane);
        }
        Some(edges)
    }
}
