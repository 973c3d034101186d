//! The queries that share a key-value head, each with a row of scores.

use core::ops::Range;

use super::{masks, tiles};
use crate::int8::backend::Peaks;
use crate::int8::backend::vectors::{BLOCK, Room, Row, Seen, Terms, Vectors};
use crate::int8::call::Call;
use crate::int8::exp::Rate;
use crate::int8::input::Input;
use crate::int8::limits::TILE;
use crate::int8::merge::Running;
use crate::int8::output::Output;
use crate::matrix::{ALL, pieces};
use crate::window::Window;
use crate::{Matrix, TensorMut};

/// The most columns of values in one pass. Wider values leave room for fewer queries in a block,
/// and past this it is cheaper to compute the weights again.
const MOST_COLS: usize = 4 * TILE;

/// Computes every output. Its shape must be the call's, and not empty.
#[inline(never)]
pub fn run<Q: Input, O: Output>(
    vectors: Vectors,
    call: &Call<'_, Q>,
    output: &mut TensorMut<'_, O>,
) {
    let shape = output.shape();
    let (members, strips) = (call.group * shape.rows, shape.cols.min(MOST_COLS).div_ceil(TILE));
    let height = BLOCK.checked_div(strips).unwrap_or(1).min(members);
    let mut room = Room::new();
    // With one tile, a strip of sums can take the place of its scores, which spares the cache.
    let sums = if call.keys.shape().rows <= TILE && strips == 1 { 0 } else { height * strips };
    let (terms, rows) = room.cut(height, height + sums);
    let (scores, sums) = rows.split_at_mut_checked(height).unwrap_or_default();
    let (window, rate) = (call.window(), Rate::new::<Q>(call.score_scale()));
    let (mut places, mut queries) = ([(0, 0); BLOCK], [&[][..]; BLOCK]);
    let mut work = Work {
        terms,
        scores,
        sums,
        seen: [Seen::default(); _],
        newest: Peaks::NONE,
        running: Running::NONE,
    };

    for kv_head in 0..call.keys.shape().heads {
        let (keys, heads) =
            (call.keys.head(kv_head), kv_head * call.group..(kv_head + 1) * call.group);
        for cols in pieces(0..shape.cols, MOST_COLS) {
            let values = call.values.head(kv_head).part(ALL, cols.clone());
            // A position's heads go together, so that a block's windows differ as little as they can.
            let (mut head, mut row) = (heads.start, 0);
            for len in pieces(0..members, height).map(|block| block.len().min(BLOCK)) {
                let (places, queries) = (first(&mut places, len), first(&mut queries, len));
                let all = call.queries;
                for (place, query) in places.iter_mut().zip(&mut *queries) {
                    (*place, *query) = ((head, row), bytemuck::cast_slice(all.row(head, row)));
                    (head, row) =
                        if head + 1 < heads.end { (head + 1, row) } else { (heads.start, row + 1) };
                }
                let block = Block { vectors, call, window, rate, keys, values, places, queries };
                block.attend(&mut work);
                block.finish(&work, cols.start, output);
            }
        }
    }
}

#[inline(always)]
fn first<T>(items: &mut [T], len: usize) -> &mut [T] {
    items.get_mut(..len).unwrap_or_default()
}

/// What is held for each query of a block.
struct Work<'a> {
    /// The query as the back end likes it, and then its weights.
    terms: &'a mut [Terms],
    /// A tile's scores, and then its new sums.
    scores: &'a mut [Row],
    /// The weighted sums so far: a row for each query, for each strip of columns in turn. If it is
    /// empty, they are in `scores`.
    sums: &'a mut [Row],
    seen: [Seen; BLOCK],
    /// The peaks of a tile that is not the first.
    newest: Peaks<BLOCK>,
    running: Running<BLOCK>,
}

struct Block<'a, 'c, Q: Input> {
    vectors: Vectors,
    call: &'a Call<'c, Q>,
    window: Window,
    rate: Rate,
    keys: Matrix<'a, i8>,
    values: Matrix<'a, i8>,
    /// The head and row of each query, in the order of their rows.
    places: &'a [(usize, usize)],
    queries: &'a [&'a [i8]],
}

impl<Q: Input> Block<'_, '_, Q> {
    /// Leaves the queries' weighted sums and totals in `work`. Where a total is 0, the sums may be
    /// anything.
    #[inline(always)]
    fn attend(&self, work: &mut Work<'_>) {
        let (Some(&(_, earliest)), Some(&(_, latest))) = (self.places.first(), self.places.last())
        else {
            return;
        };
        let rows = self.call.rows_of(&self.window.seen_by_any(earliest, latest));
        if rows.is_empty() {
            work.running.peaks.totals = [0; _];
        }
        for (index, rows) in tiles(rows).enumerate() {
            self.tile(rows, index > 0, work);
        }
    }

    /// Weighs and sums a tile's values: into the sums, or beside them if it is a `later` one.
    #[inline(never)]
    fn tile(&self, rows: Range<usize>, later: bool, work: &mut Work<'_>) {
        let (vectors, len) = (self.vectors, self.places.len());
        let (terms, scores) = (first(work.terms, len), first(work.scores, len));
        let seen = first(&mut work.seen, len);
        vectors.dots((self.queries, Q::WIDE), &self.keys.part(rows.clone(), ALL), terms, scores);
        masks::adjust(vectors, self.call, self.places, &rows, scores);
        masks::narrow(self.call, self.window, self.places, &rows, scores, seen);
        let peaks = if later { &mut work.newest } else { &mut work.running.peaks };
        vectors.weigh((scores, rows.len()), &self.rate, seen, terms, peaks);

        let strips = pieces(0..self.values.cols(), TILE).enumerate();
        let strips =
            strips.map(|(strip, cols)| (strip * len, self.values.part(rows.clone(), cols)));
        if !later {
            work.running.halvings = [0; _];
            let sums = if work.sums.is_empty() { scores } else { &mut *work.sums };
            for (start, values) in strips {
                vectors.mix(terms, seen, &values, sums.get_mut(start..).unwrap_or_default());
            }
            return;
        }
        let mut shares = [None; BLOCK];
        let found = work.running.add_totals::<Q>(&work.newest, &self.rate);
        first(&mut shares, len).iter_mut().zip(found).for_each(|(to, shares)| *to = shares);
        for (start, values) in strips {
            vectors.mix(terms, seen, &values, scores);
            let sums = work.sums.get_mut(start..).unwrap_or_default();
            vectors.join((sums, values.cols()), scores, &shares);
        }
    }

    /// Divides each query's sums by its total, into its row of the output from `first_col` on.
    #[inline(always)]
    fn finish<O: Output>(&self, work: &Work<'_>, first_col: usize, output: &mut TensorMut<'_, O>) {
        let sums = if work.sums.is_empty() { &*work.scores } else { &*work.sums };
        for strip in 0..self.values.cols().div_ceil(TILE) {
            let sums = sums.get(strip * self.places.len()..).unwrap_or_default();
            let rows = (sums, &work.running.peaks.totals, self.call.options.output);
            self.vectors.round_rows(rows, (self.places, first_col + strip * TILE), output);
        }
    }
}
