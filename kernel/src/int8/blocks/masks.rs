//! Biases, masks and windows, on scores that have a row for each query.

use core::ops::Range;

use bytemuck::{NoUninit, Pod};

use crate::Tensor;
use crate::int8::backend::vectors::{Row, Seen, Vectors};
use crate::int8::bias::Bias;
use crate::int8::call::Call;
use crate::int8::exp::HIDDEN;
use crate::int8::input::Input;
use crate::mask::entries;
use crate::window::Window;

/// Turns the dot products of the queries at `places` with these `rows` into scores, and applies
/// any mask.
#[inline(always)]
pub fn adjust<Q: Input>(
    vectors: Vectors,
    call: &Call<'_, Q>,
    places: &[(usize, usize)],
    rows: &Range<usize>,
    scores: &mut [Row],
) {
    let bias = Q::get::<Bias<'_>>(&call.bias);
    if bias.is_none() && call.halves() {
        scores.as_flattened_mut().iter_mut().for_each(|score| *score >>= 1);
    }
    if bias.is_none() && call.mask.is_none() {
        return;
    }
    // A ring's seam cuts a tile into two runs of keys.
    let seam = call.oldest.max(rows.start).min(rows.end);
    for run in [rows.start..seam, seam..rows.end].into_iter().filter(|run| !run.is_empty()) {
        let keys = call.key_in(run.start)..call.key_in(run.start) + run.len();
        let run = Run { places, keys, cols: run.start - rows.start..run.end - rows.start };
        if let Some(bias) = bias {
            add_bias(vectors, bias, &run, scores);
        }
        if let Some(mask) = &call.mask {
            hide(vectors, mask, &run, scores);
        }
    }
}

/// Keys in a row, and the columns that hold their scores.
struct Run<'a> {
    places: &'a [(usize, usize)],
    keys: Range<usize>,
    cols: Range<usize>,
}

impl Run<'_> {
    /// Replaces each score by what `change` makes of it and of its entry.
    #[inline(always)]
    fn change<T: NoUninit, Bits: Pod>(
        &self,
        tensor: &Tensor<'_, T>,
        scores: &mut [Row],
        change: impl Fn(i32, Bits) -> i32,
    ) {
        for (&place, scores) in self.places.iter().zip(scores) {
            let scores = scores.get_mut(self.cols.clone()).unwrap_or_default();
            let entries = entries(tensor, place, self.keys.clone());
            match bytemuck::try_cast_slice(entries).unwrap_or_default() {
                &[entry] => scores.iter_mut().for_each(|score| *score = change(*score, entry)),
                entries => in_chunks(scores, entries, &change),
            }
        }
    }
}

/// The compiler makes each chunk a vector or two, where a plain loop would leave a long tail.
#[inline(always)]
fn in_chunks<T: Copy>(scores: &mut [i32], entries: &[T], change: &impl Fn(i32, T) -> i32) {
    const CHUNK: usize = 16;
    #[inline(always)]
    fn changed<T: Copy>(
        mut scores: [i32; CHUNK],
        entries: &[T; CHUNK],
        change: &impl Fn(i32, T) -> i32,
    ) -> [i32; CHUNK] {
        for (score, &entry) in scores.iter_mut().zip(entries) {
            *score = change(*score, entry);
        }
        scores
    }

    let (Some(&last), Some(last_entries)) = (scores.last_chunk(), entries.last_chunk()) else {
        scores.iter_mut().zip(entries).for_each(|(score, &entry)| *score = change(*score, entry));
        return;
    };
    // The last chunk may overlap the one before, so it is computed before any is changed.
    let last = changed(last, last_entries, change);
    for (scores, entries) in scores.as_chunks_mut().0.iter_mut().zip(entries.as_chunks().0) {
        // Otherwise the compiler would make vectors across the chunks, with gathers.
        core::hint::black_box(());
        *scores = changed(*scores, entries, change);
    }
    if let Some(scores) = scores.last_chunk_mut() {
        *scores = last;
    }
}

#[inline(never)]
fn add_bias(vectors: Vectors, &bias: &Bias<'_>, run: &Run<'_>, scores: &mut [Row]) {
    vectors.vectorise(
        #[inline(always)]
        || run.change(&bias.entries, scores, |dot, entry| bias.score(dot, entry)),
    );
}

/// Hides a score whose flag is 0, and keeps one whose flag is 1.
#[inline(always)]
fn masked(score: i32, flag: i32) -> i32 {
    // The number under `HIDDEN` is the largest. A choice would become a masked store, which is slow.
    score.min(HIDDEN.wrapping_sub(flag))
}

#[inline(never)]
fn hide(vectors: Vectors, mask: &Tensor<'_, bool>, run: &Run<'_>, scores: &mut [Row]) {
    vectors.vectorise(
        #[inline(always)]
        || run.change(mask, scores, |score, flag: u8| masked(score, flag.into())),
    );
}

/// Sets which of these `rows` each query's window lets it see.
#[inline(always)]
pub fn narrow<Q: Input>(
    call: &Call<'_, Q>,
    window: Window,
    places: &[(usize, usize)],
    rows: &Range<usize>,
    scores: &mut [Row],
    seen: &mut [Seen],
) {
    let (oldest, seam) = (call.oldest, call.before_seam());
    let col = |row: usize| (row.max(rows.start).min(rows.end) - rows.start) as u32;
    let (Some(&(_, earliest)), Some(&(_, latest))) = (places.first(), places.last()) else {
        return;
    };
    if oldest == 0 && window.allows_all(earliest, latest, rows) {
        return seen.fill(Seen { start: 0, end: col(rows.end) });
    }
    for ((&(_, query), scores), seen) in places.iter().zip(scores).zip(seen) {
        let keys = window.allowed(query);
        if oldest == 0 {
            (seen.start, seen.end) = (col(keys.start), col(keys.end));
            continue;
        }
        // In a ring that has wrapped, the newer keys lie before the older ones.
        let older = col(keys.start.min(seam) + oldest)..col(keys.end.min(seam) + oldest);
        let newer = col(keys.start.saturating_sub(seam))..col(keys.end.saturating_sub(seam));
        (seen.start, seen.end) = if newer.is_empty() {
            (older.start, older.end)
        } else if older.is_empty() {
            (newer.start, newer.end)
        } else {
            let between = newer.end as usize..older.start as usize;
            scores.get_mut(between).unwrap_or_default().fill(HIDDEN);
            (newer.start, older.end)
        };
    }
}
