//! The two products, by broadcasting words of a block's rows over a packed panel.

use core::ops::Range;

use super::isa::{PIECE, Simd, Vector};
use super::pack::{self, Panel, Source};
use super::room::{BLOCK, DEPTH, Row, Terms};
use super::weigh::Seen;
use crate::Matrix;
use crate::int8::limits::TILE;
use crate::matrix::{ALL, pieces};

/// The rows of a full register tile.
const HEIGHT: usize = 4;
/// The rows of a tile that is one vector wide, which needs more of them to hide a product's latency.
const NARROW_HEIGHT: usize = 8;

/// Sets or adds to `sums` the dot products of `rows` with those of `matrix`, from term `first` on.
/// With `wide`, the bytes of `rows` are 16-bit numbers.
#[inline(always)]
pub fn dots<S: Simd, const QUADS: bool>(
    simd: S,
    (rows, wide): (&[&[i8]], bool),
    (matrix, first): (&Matrix<'_, i8>, usize),
    terms: &mut [Terms],
    sums: &mut [Row],
) {
    let (mut panel, per_word) = (Panel::new(), if QUADS { 4 } else { 2 });
    for run in pieces(first..matrix.cols(), DEPTH * per_word) {
        let bytes = if wide { 2 * run.start..2 * run.end } else { run.clone() };
        for (row, terms) in rows.iter().zip(&mut *terms) {
            let Some(row) = row.get(bytes.clone()) else { continue };
            if QUADS || wide {
                pack::copy(row, if QUADS && S::UNSIGNED_LEFT { i8::MIN } else { 0 }, terms);
            } else {
                pack::widen(row, terms);
            }
        }
        let (depth, adds) = (run.len().div_ceil(per_word), run.start > 0);
        let part = matrix.part(ALL, run);
        for cols in pieces(0..matrix.rows().min(TILE), S::WIDTH * S::LANES) {
            // SAFETY: the run fits a panel, and the columns fit a tile and a row of sums.
            unsafe {
                panel.transpose::<S, QUADS>(simd, &part, cols.clone());
                multiply::<S, QUADS>(simd, terms, (&panel, depth), cols, sums, adds);
            }
        }
    }
}

/// Sets `sums` to the sums of the values' rows under each row of `weights`.
#[inline(always)]
pub fn mix<S: Simd>(
    simd: S,
    (weights, seen): (&[Terms], &[Seen]),
    values: &Matrix<'_, i8>,
    sums: &mut [Row],
) {
    // Under a causal mask, the earlier queries give the later rows no weight.
    let is_ragged = seen.first().is_some_and(|first| first.end as usize + HEIGHT < values.rows());
    let height = if is_ragged { HEIGHT } else { BLOCK };
    let (mut panel, values) = (Panel::new(), values.part(0..TILE, 0..TILE));
    let (depth, width) = (values.rows().div_ceil(2), S::WIDTH * S::LANES);
    let (source, last_pair) = (Source::new(&values, 2), 2 * depth.saturating_sub(1));
    for cols in pieces(0..values.cols(), width) {
        // SAFETY: a tile of values fits a panel, and the columns fit a tile and a row of sums. They
        // are read in place only if the last of their pieces can be.
        unsafe {
            if weights.len() <= HEIGHT
                && cols.len() == width
                && source.holds(last_pair, cols.end - PIECE)
            {
                let right = Right::InPlace(values.as_ptr().add(cols.start), values.stride());
                full_strip::<S, false>(
                    simd,
                    Operands::new(weights, (right, depth), cols.start, sums),
                );
            } else {
                panel.interleave(simd, &values, cols.clone());
                let groups = weights.chunks(height).zip(seen.chunks(height));
                for ((weights, seen), sums) in groups.zip(sums.chunks_mut(height)) {
                    let end = || seen.iter().fold(0, |end, seen| end.max(seen.end as usize));
                    let depth = if is_ragged { end().div_ceil(2).min(depth) } else { depth };
                    multiply::<S, false>(simd, weights, (&panel, depth), cols.clone(), sums, false);
                }
            }
        }
    }
}

/// `sums[row][col] = Σ left[row][word] · right[word][col]`. Steps count in words.
#[derive(Clone, Copy)]
pub struct Operands {
    pub left: *const i32,
    /// From row to row, and from word to word.
    pub left_steps: [usize; 2],
    pub right: Right,
    /// What to take from each column's sums.
    pub excess: Option<*const i32>,
    /// With the step from row to row.
    pub sums: (*mut i32, usize),
    pub rows: usize,
    pub depth: usize,
    /// Whether the product is added to the sums.
    pub adds: bool,
}

#[derive(Clone, Copy)]
pub enum Right {
    /// With the step from word to word.
    Packed(*const i32, usize),
    /// Rows of bytes with this stride, which a single tile pairs as it reads them.
    InPlace(*const i8, usize),
}

impl Operands {
    #[inline(always)]
    fn new(left: &[Terms], (right, depth): (Right, usize), col: usize, sums: &mut [Row]) -> Self {
        let (rows, left) = (left.len().min(sums.len()), left.as_ptr().cast());
        let sums = (sums.as_mut_ptr().cast::<i32>().wrapping_add(col), TILE);
        Self { left, left_steps: [DEPTH, 1], right, excess: None, sums, rows, depth, adds: false }
    }
}

/// # Safety
/// The panel must hold `depth` words for these columns, which start at a multiple of its width
/// within a [`Row`].
#[inline(always)]
unsafe fn multiply<S: Simd, const QUADS: bool>(
    simd: S,
    left: &[Terms],
    (panel, depth): (&Panel, usize),
    cols: Range<usize>,
    sums: &mut [Row],
    adds: bool,
) {
    let (words, excess) = panel.packed();
    let (right, excess) =
        (Right::Packed(words, S::WIDTH * S::LANES), (QUADS && S::UNSIGNED_LEFT).then_some(excess));
    let operands =
        Operands { excess, adds, ..Operands::new(left, (right, depth), cols.start, sums) };
    let vectors = cols.len().div_ceil(S::LANES);
    // SAFETY: the caller vouches for the panel, and a row of sums is a whole number of panels.
    unsafe {
        if vectors >= S::WIDTH {
            return full_strip::<S, QUADS>(simd, operands);
        }
        for vector in 0..vectors {
            strip::<S, QUADS, 1>(simd, operands, vector * S::LANES);
        }
    }
}

/// # Safety
/// The operands must have the columns of a whole panel.
#[inline(always)]
unsafe fn full_strip<S: Simd, const QUADS: bool>(simd: S, operands: Operands) {
    // SAFETY: the caller vouches for the columns.
    unsafe {
        if const { S::WIDTH == 2 } {
            strip::<S, QUADS, 2>(simd, operands, 0);
        } else {
            strip::<S, QUADS, 4>(simd, operands, 0);
        }
    }
}

/// Computes `WIDTH` vectors of every row.
///
/// # Safety
/// The operands must have those columns.
#[inline(always)]
pub unsafe fn strip<S: Simd, const QUADS: bool, const WIDTH: usize>(
    simd: S,
    operands: Operands,
    col: usize,
) {
    let mut row = 0;
    // SAFETY: no tile is taller than the rows that remain.
    unsafe {
        while const { WIDTH == 1 } && operands.rows - row >= NARROW_HEIGHT {
            tile::<S, QUADS, NARROW_HEIGHT, WIDTH>(simd, operands, row, col);
            row += NARROW_HEIGHT;
        }
        if const { WIDTH == 1 } && operands.rows - row == 6 {
            return tile::<S, QUADS, 6, WIDTH>(simd, operands, row, col);
        }
        while operands.rows - row >= HEIGHT {
            tile::<S, QUADS, HEIGHT, WIDTH>(simd, operands, row, col);
            row += HEIGHT;
        }
        match operands.rows - row {
            1 => tile::<S, QUADS, 1, WIDTH>(simd, operands, row, col),
            2 => tile::<S, QUADS, 2, WIDTH>(simd, operands, row, col),
            3 => tile::<S, QUADS, 3, WIDTH>(simd, operands, row, col),
            _ => {}
        }
    }
}

/// Computes `ROWS` rows of `WIDTH` vectors in registers.
///
/// # Safety
/// The operands must have those rows and columns.
#[inline(always)]
unsafe fn tile<S: Simd, const QUADS: bool, const ROWS: usize, const WIDTH: usize>(
    simd: S,
    operands @ Operands { excess, sums: (to, stride), depth, adds, .. }: Operands,
    row: usize,
    col: usize,
) {
    let zero = simd.splat(0);
    let mut vectors = [zero; WIDTH];
    // SAFETY: every access is in the tile's rows and columns, and below `depth`.
    unsafe {
        if let Some(excess) = excess {
            for (j, start) in vectors.iter_mut().enumerate() {
                *start = zero - simd.load(excess.add(col + j * S::LANES));
            }
        }
        let mut sums = [vectors; ROWS];
        for word in 0..depth {
            add_word::<S, QUADS, ROWS, WIDTH>(simd, operands, (row, col), word, &mut sums);
        }
        for (i, sums) in sums.iter().enumerate() {
            for (j, &sum) in sums.iter().enumerate() {
                let to = to.add((row + i) * stride + col + j * S::LANES);
                (if adds { sum + simd.load(to) } else { sum }).store(to);
            }
        }
    }
}

/// Adds the outer product of one word of each row, and one of each column.
///
/// # Safety
/// The operands must have those words.
#[inline(always)]
unsafe fn add_word<S: Simd, const QUADS: bool, const ROWS: usize, const WIDTH: usize>(
    simd: S,
    Operands { left, left_steps: [row_step, word_step], right, .. }: Operands,
    (row, col): (usize, usize),
    word: usize,
    sums: &mut [[S::Vector; WIDTH]; ROWS],
) {
    let mut vectors = [simd.splat(0); WIDTH];
    // SAFETY: the caller vouches for the words.
    unsafe {
        match right {
            Right::Packed(words, step) => {
                for (j, vector) in vectors.iter_mut().enumerate() {
                    *vector = simd.load(words.add(word * step + col + j * S::LANES));
                }
            }
            Right::InPlace(bytes, stride) => {
                for lane in (0..WIDTH * S::LANES / PIECE).map(|piece| piece * PIECE) {
                    let (from, to) =
                        (bytes.add(2 * word * stride + col + lane), vectors.as_mut_ptr());
                    simd.interleave(from, from.add(stride), to.cast::<i32>().add(lane));
                }
            }
        }
        for (i, sums) in sums.iter_mut().enumerate() {
            let terms = *left.add((row + i) * row_step + word * word_step);
            let terms = if QUADS { simd.splat(terms) } else { simd.splat_pair(terms) };
            if let (false, [first, second], &[a, b]) = (QUADS, &mut sums[..], &vectors[..]) {
                [*first, *second] = simd.add_pairs_twice([*first, *second], terms, [a, b]);
                continue;
            }
            for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                *sum = add::<S, QUADS>(simd, *sum, terms, vector);
            }
        }
    }
}

#[inline(always)]
pub fn add<S: Simd, const QUADS: bool>(
    simd: S,
    sums: S::Vector,
    left: S::Vector,
    right: S::Vector,
) -> S::Vector {
    if QUADS { simd.add_quads(sums, left, right) } else { simd.add_pairs(sums, left, right) }
}
