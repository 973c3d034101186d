//! Lays out the two sides of a product in the order that its inner loop reads them.
//!
//! The left side is padded with zeros. So the right side may be padded with anything, and its rows
//! are read past their ends, as far as the matrix's own slice goes.

use core::mem::MaybeUninit;
use core::ops::Range;

use bytemuck::Pod;

use super::isa::{PIECE, Simd, Vector};
use super::room::{DEPTH, Terms};
use crate::Matrix;

/// The most lanes across a register tile.
const WIDEST: usize = 32;

/// The bytes of the widest vector.
const VECTOR_BYTES: usize = 64;

/// Adds 128 to each byte of a word, which makes it unsigned.
pub const SIGNS: i32 = i32::from_ne_bytes([0x80; 4]);

/// The right side of a product, for the columns of one register tile.
#[repr(C, align(64))]
pub struct Panel {
    /// `[word][column]`.
    words: MaybeUninit<[i32; DEPTH * WIDEST]>,
    /// What making the left side unsigned adds to each column's sum.
    excess: MaybeUninit<[i32; WIDEST]>,
}

impl Panel {
    #[inline(always)]
    pub const fn new() -> Self {
        Self { words: MaybeUninit::uninit(), excess: MaybeUninit::uninit() }
    }

    #[inline(always)]
    fn word<S: Simd>(&mut self, word: usize, col: usize) -> *mut i32 {
        const { assert!(matches!(S::WIDTH * S::LANES, PIECE | WIDEST)) };
        self.words.as_mut_ptr().cast::<i32>().wrapping_add(word * S::WIDTH * S::LANES + col)
    }

    /// The words and the excess, of which only what has been packed may be read.
    #[inline(always)]
    pub fn packed(&self) -> (*const i32, *const i32) {
        (self.words.as_ptr().cast(), self.excess.as_ptr().cast())
    }

    /// Packs `rows` of the matrix as the panel's columns, in whole vectors.
    ///
    /// # Safety
    /// The rows must fit across a tile, and the matrix's columns in [`DEPTH`] words.
    #[inline(always)]
    pub unsafe fn transpose<S: Simd, const QUADS: bool>(
        &mut self,
        simd: S,
        matrix: &Matrix<'_, i8>,
        rows: Range<usize>,
    ) {
        let (source, quads) = (Source::new(matrix, S::LANES), matrix.cols().div_ceil(4));
        let mut spare = MaybeUninit::uninit();
        for col in (0..rows.len().div_ceil(S::LANES)).map(|vector| vector * S::LANES) {
            let mut excess = simd.splat(0);
            for piece in 0..quads.div_ceil(4) {
                let (from, step) = source.pieces(rows.start + col, piece * PIECE, &mut spare);
                // SAFETY: there is a piece for each lane. Their words are within the panel, whose
                // depth is a whole number of pieces.
                unsafe {
                    let square = [
                        simd.gather(from, 4 * step),
                        simd.gather(from.add(step), 4 * step),
                        simd.gather(from.add(2 * step), 4 * step),
                        simd.gather(from.add(3 * step), 4 * step),
                    ];
                    for (index, &vector) in Vector::transposed(square).iter().enumerate() {
                        let quad = 4 * piece + index;
                        if QUADS {
                            vector.store(self.word::<S>(quad, col));
                            if S::UNSIGNED_LEFT && quad < quads {
                                excess = simd.add_quads(excess, simd.splat(SIGNS), vector);
                            }
                        } else {
                            let [first, second] = vector.pairs();
                            first.store(self.word::<S>(2 * quad, col));
                            second.store(self.word::<S>(2 * quad + 1, col));
                        }
                    }
                }
            }
            if QUADS && S::UNSIGNED_LEFT {
                // SAFETY: the vector is within a tile's width.
                unsafe { excess.store(self.excess.as_mut_ptr().cast::<i32>().add(col)) };
            }
        }
    }

    /// Packs `cols` of the matrix in whole pieces, with each two rows as pairs.
    ///
    /// # Safety
    /// The columns must fit across a tile, and the rows in [`DEPTH`] pairs.
    #[inline(always)]
    pub unsafe fn interleave<S: Simd>(
        &mut self,
        simd: S,
        matrix: &Matrix<'_, i8>,
        cols: Range<usize>,
    ) {
        let (source, mut spare) = (Source::new(matrix, 2), MaybeUninit::uninit());
        for col in (0..cols.len().div_ceil(PIECE)).map(|piece| piece * PIECE) {
            for pair in 0..matrix.rows().div_ceil(2) {
                let (from, step) = source.pieces(2 * pair, cols.start + col, &mut spare);
                // SAFETY: there are two pieces, and their lanes are within the panel.
                unsafe { simd.interleave(from, from.add(step), self.word::<S>(pair, col)) };
            }
        }
    }
}

/// A matrix that is read as one piece from each of `height` rows.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    data: &'a [i8],
    stride: usize,
    height: usize,
    /// Pieces that start before this index are all within `data`.
    limit: usize,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn new(matrix: &Matrix<'a, i8>, height: usize) -> Self {
        let (data, stride) = (matrix.data(), matrix.stride());
        let reach = stride.saturating_mul(height - 1).saturating_add(PIECE - 1);
        Self { data, stride, height, limit: data.len().saturating_sub(reach) }
    }

    /// Whether the pieces that start here, and all before them, can be read where they lie.
    #[inline(always)]
    pub fn holds(self, row: usize, col: usize) -> bool {
        row.saturating_mul(self.stride).saturating_add(col) < self.limit
    }

    /// Where the first piece can be read, and the step to each other one.
    #[inline(always)]
    pub fn pieces(self, row: usize, col: usize, spare: &mut Spare) -> (*const i8, usize) {
        let at = row.wrapping_mul(self.stride).wrapping_add(col);
        if at < self.limit {
            return (self.data.as_ptr().wrapping_add(at), self.stride);
        }
        core::hint::cold_path();
        let (to, mut rest) = (spare.as_mut_ptr(), self.data.get(at..).unwrap_or_default());
        for row in 0..self.height.min(PIECE) {
            // SAFETY: the spare room has this piece.
            unsafe { to.cast::<[i8; PIECE]>().add(row).write(padded(rest)) };
            rest = rest.get(self.stride..).unwrap_or_default();
        }
        // A compiler that knew where these bytes came from would load every piece in scraps.
        (core::hint::black_box(to).cast_const().cast(), PIECE)
    }
}

/// Room for copies of pieces that would reach past their slice.
type Spare = MaybeUninit<[[i8; PIECE]; PIECE]>;

/// The first piece of `bytes`, with zeros for what they lack. Two loads that overlap spare a loop.
#[inline(always)]
fn padded(bytes: &[i8]) -> [i8; PIECE] {
    let (bytes, len): (&[u8], _) = (bytemuck::cast_slice(bytes), bytes.len());
    let words = if let Some(&piece) = bytes.first_chunk::<PIECE>() {
        return bytemuck::cast(piece);
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [u64::from_le_bytes(first), u64::from_le_bytes(last).unbounded_shr(8 * (16 - len as u32))]
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (first, last) = (u32::from_le_bytes(first), u32::from_le_bytes(last));
        [u64::from(first) | u64::from(last) << (8 * (len - 4)), 0]
    } else {
        let byte = |at: usize| bytes.get(at).map_or(0, |&byte| u64::from(byte) << (8 * at));
        [byte(0) | byte(1) | byte(2), 0]
    };
    bytemuck::cast::<[u64; 2], _>(words)
}

/// Copies a row that is already in pairs or quads, and flips these bits of each byte.
#[inline(always)]
pub fn copy(bytes: &[i8], flipped: i8, terms: &mut Terms) {
    convert(bytes, terms, |byte| byte ^ flipped);
}

/// Widens a row of bytes to pairs.
#[inline(always)]
pub fn widen(bytes: &[i8], terms: &mut Terms) {
    convert(bytes, terms, i16::from);
}

/// Converts each byte, and as many zeros as fill the last word.
#[inline(always)]
fn convert<T: Pod>(bytes: &[i8], terms: &mut Terms, each: impl Fn(i8) -> T + Copy) {
    let (to, per_word): (&mut [T], _) = (bytemuck::cast_slice_mut(terms), 4 / size_of::<T>());
    let (len, last_word) = (bytes.len(), bytes.len() - bytes.len() % per_word);
    if let Some(word) = to.get_mut(last_word..last_word + per_word).filter(|_| last_word < len) {
        word.fill(each(0));
    }
    let Some(to) = to.get_mut(..len) else { return };
    match len {
        VECTOR_BYTES.. if len.is_multiple_of(VECTOR_BYTES) => {
            in_chunks::<T, VECTOR_BYTES>(bytes, to, each)
        }
        PIECE.. => in_chunks::<T, PIECE>(bytes, to, each),
        8.. => in_chunks::<T, 8>(bytes, to, each),
        4.. => in_chunks::<T, 4>(bytes, to, each),
        _ => in_chunks::<T, 1>(bytes, to, each),
    }
}

/// A ragged last chunk overlaps the one before.
#[inline(always)]
fn in_chunks<T, const N: usize>(bytes: &[i8], to: &mut [T], each: impl Fn(i8) -> T + Copy) {
    for (to, chunk) in to.as_chunks_mut::<N>().0.iter_mut().zip(bytes.as_chunks().0) {
        *to = chunk.map(each);
    }
    if let (1.., Some(to), Some(chunk)) =
        (bytes.len() % N, to.last_chunk_mut::<N>(), bytes.last_chunk())
    {
        *to = chunk.map(each);
    }
}
