//! Applies multipliers to sums: to join two tiles, and to round to an output.

use core::ptr::copy_nonoverlapping;

use super::isa::{Simd, Vector};
use super::room::{BLOCK, Row};
use crate::int8::backend::Channels;
use crate::int8::limits::TILE;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::{MatrixMut, TensorMut};

/// The most lanes in any vector.
const MOST_LANES: usize = 16;

/// A [`Multiplier`] in each lane, unpacked for the steps of its `apply_any`.
#[derive(Clone, Copy)]
pub struct Scale<S: Simd> {
    simd: S,
    left: S::Vector,
    mantissa: S::Vector,
    right: S::Vector,
}

impl<S: Simd> Scale<S> {
    #[inline(always)]
    fn from_parts(simd: S, mantissa: S::Vector, exponent: S::Vector) -> Self {
        let (zero, longest, shift) = (simd.splat(0), simd.splat(31), exponent + simd.splat(1));
        let (left, right) = (shift.max(zero).min(longest), (zero - shift).max(zero));
        Self {
            simd,
            left,
            mantissa: right.if_above(longest, zero, mantissa),
            right: right.min(longest),
        }
    }

    #[inline(always)]
    pub fn new(simd: S, bits: S::Vector) -> Self {
        let mantissa = (bits >> simd.splat(15)) & simd.splat(0xffff);
        Self::from_parts(simd, mantissa, (bits << simd.splat(24)) >> simd.splat(24))
    }

    #[inline(always)]
    fn splat(simd: S, multiplier: Multiplier) -> Self {
        Self::new(simd, simd.splat(multiplier.to_bits().cast_signed()))
    }

    #[inline(always)]
    pub fn apply(self, value: S::Vector) -> S::Vector {
        let (least, most) = (self.simd.splat(i32::MIN), self.simd.splat(i32::MAX));
        let shifted = value.max(least >> self.left) << self.left;
        self.reduce(value.if_above(most >> self.left, most, shifted))
    }

    /// Applies a multiplier that is under a half.
    #[inline(always)]
    fn reduce(self, value: S::Vector) -> S::Vector {
        self.simd.halve(value.times_fraction(self.mantissa), self.right)
    }
}

/// Sets the first `cols` of each row of `sums` to its share of them, plus its share of the `new`.
#[inline(always)]
pub fn join<S: Simd>(
    simd: S,
    (sums, cols): (&mut [Row], usize),
    new: &[Row],
    shares: &[Option<[Multiplier; 2]>],
) {
    for ((sums, new), shares) in sums.iter_mut().zip(new).zip(shares) {
        let Some([old_share, new_share]) = *shares else { continue };
        let (old_share, new_share) = (Scale::splat(simd, old_share), Scale::splat(simd, new_share));
        for col in (0..cols.min(TILE).div_ceil(S::LANES)).map(|vector| vector * S::LANES) {
            // SAFETY: a row is a whole number of vectors, and `col` is within it.
            unsafe {
                let (to, new) = (sums.as_mut_ptr().add(col), simd.load(new.as_ptr().add(col)));
                (old_share.apply(simd.load(to)) + new_share.apply(new)).store(to);
            }
        }
    }
}

/// Takes the steps of [`Multiplier::over`], for a divisor in each lane and the output's scale.
#[inline(always)]
pub fn over<S: Simd, O: Output>(simd: S, dividend: Multiplier, divisor: S::Vector) -> Scale<S> {
    let shift = 8 * (size_of::<O>() as i32 - 1);
    let (zero, one, mantissa) = (simd.splat(0), simd.splat(1), dividend.mantissa());
    let raised = simd.splat(22) - divisor.max(one).log2();
    let whole = divisor.max(one) << raised;
    // The quotient has at most 18 bits, so in `f32` it is right or 1 too large.
    let quotient = whole.divide((mantissa << 8) as f32 * 65536.0);
    let rest = simd.splat((mantissa << 24).cast_signed()) - quotient * whole;
    let quotient = quotient + (rest >> simd.splat(31));
    let extra = quotient >> simd.splat(17);
    let rounded = ((quotient >> extra) + one) >> one;
    let mantissa = divisor.if_above(zero, rounded - (rounded >> simd.splat(16)), zero);
    Scale::from_parts(simd, mantissa, simd.splat(dividend.exponent() + shift - 23) + raised + extra)
}

/// Sets a tile of columns from `first` on, in each of these heads and rows of the output, to a row
/// of sums times `multiplier`, over its total.
#[inline(always)]
pub fn round_rows<S: Simd, O: Output>(
    simd: S,
    (sums, totals, multiplier): (&[Row], &[u32; BLOCK], Multiplier),
    (places, first): (&[(usize, usize)], usize),
    output: &mut TensorMut<'_, O>,
) {
    let rows = places.len().min(BLOCK);
    let [mut lefts, mut mantissas, mut rights] = [[0; BLOCK]; 3];
    for row in (0..rows.div_ceil(S::LANES)).map(|vector| vector * S::LANES) {
        // SAFETY: a block is a whole number of vectors, and `row` is the start of one.
        unsafe {
            let scale = over::<S, O>(simd, multiplier, simd.load(totals.as_ptr().add(row)));
            scale.left.store(lefts.as_mut_ptr().add(row));
            scale.mantissa.store(mantissas.as_mut_ptr().add(row));
            scale.right.store(rights.as_mut_ptr().add(row));
        }
    }
    let shares = lefts.iter().zip(&mantissas).zip(&rights);
    // A copy that the stores cannot reach stays in registers.
    let mut output = output.reborrow();
    for ((sums, &(head, row)), ((&left, &mantissa), &right)) in sums.iter().zip(places).zip(shares)
    {
        let Some(to) = output.row(head, row).get_mut(first..) else { continue };
        let (mantissa, right) = (simd.splat(mantissa), simd.splat(right));
        let scale = Scale { simd, left: simd.splat(left), mantissa, right };
        match left {
            0 => round_row::<S, O, false>(scale, sums, to),
            _ => round_row::<S, O, true>(scale, sums, to),
        }
    }
}

/// Without `LARGE`, the scale must need no shift to the left.
#[inline(always)]
fn round_row<S: Simd, O: Output, const LARGE: bool>(scale: Scale<S>, sums: &Row, to: &mut [O]) {
    let (len, mut col) = (to.len().min(TILE), 0);
    // SAFETY: each vector is within the sums, and what is stored of it within the output.
    unsafe {
        macro_rules! round {
            ($col:expr, $len:expr) => {{
                let sums = scale.simd.load(sums.as_ptr().add($col));
                let rounded = if LARGE { scale.apply(sums) } else { scale.reduce(sums) };
                store::<S, O>(rounded, to.as_mut_ptr().add($col), $len);
            }};
        }
        while !LARGE && col + 4 * S::LANES <= len {
            let mut products = [scale.mantissa; 4];
            for (at, product) in products.iter_mut().enumerate() {
                let sums = scale.simd.load(sums.as_ptr().add(col + at * S::LANES));
                *product = sums.times_fraction(scale.mantissa);
            }
            scale.simd.store_halved(products, scale.right, to.as_mut_ptr().add(col));
            col += 4 * S::LANES;
        }
        while col + S::LANES < len {
            round!(col, S::LANES);
            col += S::LANES;
        }
        // A ragged last vector overlaps the one before, if there is one.
        if col < len {
            round!(len.saturating_sub(S::LANES), len);
        }
    }
}

/// Sets each row of `output` to a row of sums, each by its column's channel.
#[inline(always)]
pub fn round_channels<S: Simd, O: Output>(
    simd: S,
    sums: &[Row],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    let (len, stride, zero) = (output.cols().min(TILE), output.stride(), simd.splat(0));
    let (rows, to) = (output.rows(), output.as_mut_ptr());
    for vector in 0..len.div_ceil(S::LANES) {
        // A ragged last vector overlaps the one before, if there is one.
        let col = (vector * S::LANES).min(len.saturating_sub(S::LANES));
        let scale = Scale::new(simd, load(simd, bytemuck::cast_slice(channels.multipliers), col));
        let bias = if let Some(bias) = channels.bias { load(simd, bias, col) } else { zero };
        // Within these, adding the bias cannot overflow.
        let least = simd.splat(i32::MIN) - bias.min(zero);
        let most = simd.splat(i32::MAX) - bias.max(zero);
        for (row, sums) in sums.iter().take(rows).enumerate() {
            // SAFETY: the vector is within the sums, and what is stored of it within the output.
            unsafe {
                let sums = simd.load(sums.as_ptr().add(col)).max(least).min(most) + bias;
                store::<S, O>(scale.apply(sums), to.add(row * stride + col), len);
            }
        }
    }
}

/// The numbers from `first` on, and zeros for those that are missing.
#[inline(always)]
fn load<S: Simd>(simd: S, numbers: &[i32], first: usize) -> S::Vector {
    let (mut numbers, mut spare) = (numbers.get(first..).unwrap_or_default(), [0; MOST_LANES]);
    if numbers.len() < S::LANES {
        spare.iter_mut().zip(numbers).for_each(|(to, &from)| *to = from);
        numbers = &spare;
    }
    // SAFETY: either way, there is a number for each lane.
    unsafe { simd.load(numbers.as_ptr()) }
}

/// Saturates and stores the first `len` lanes, or all of them.
///
/// # Safety
/// Those lanes must be writable.
#[inline(always)]
unsafe fn store<S: Simd, O: Output>(vector: S::Vector, to: *mut O, len: usize) {
    // SAFETY: every lane is stored only where there is room. Each copy is within the first `len`.
    unsafe {
        if len >= S::LANES {
            return vector.narrow(to);
        }
        let mut spare = [O::ZERO; MOST_LANES];
        let whole = spare.as_mut_ptr();
        vector.narrow(whole);
        // Two copies of a fixed size, which overlap, spare a call of `memcpy`.
        macro_rules! both_ends {
            ($size:literal) => {{
                copy_nonoverlapping(whole, to, $size);
                copy_nonoverlapping(whole.add(len - $size), to.add(len - $size), $size);
            }};
        }
        match len {
            8.. => both_ends!(8),
            4.. => both_ends!(4),
            2.. => both_ends!(2),
            1 => *to = *whole,
            0 => {}
        }
    }
}
