//! Brings 16-bit columns down to 8 bits, each by the range that it really has.

use attnscope_kernel::internal::passes::{self, GAIN_BITS, Line};
use attnscope_kernel::{Matrix, MatrixMut};

use super::vector::{saturate, shift_rounding};

/// The values of a column lie within `reach` of `centre`, and a byte of 127 stands for that far.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Range {
    /// What a byte of 0 stands for.
    pub centre: i16,
    /// From 1 to 2¹⁵.
    pub reach: u16,
}

impl Range {
    /// The least range that holds both.
    pub fn between(least: i16, most: i16) -> Self {
        let centre = (i32::from(least) + i32::from(most)) >> 1;
        Self { centre: centre as i16, reach: (i32::from(most) - centre).max(1) as u16 }
    }

    /// What takes a value to its byte, with [`GAIN_BITS`] after the point.
    #[inline(always)]
    pub(crate) fn line(self) -> Line {
        let gain = ((127 << GAIN_BITS) / u32::from(self.reach).max(1)).cast_signed();
        let half = 1_i32 << (GAIN_BITS - 1);
        Line { gain, offset: half.wrapping_sub(i32::from(self.centre).wrapping_mul(gain)) }
    }

    /// The nearest byte, unless `x` is outside.
    #[inline(always)]
    fn byte(self, x: i16) -> Option<i8> {
        let (distance, reach) = (u32::from(x.abs_diff(self.centre)), u32::from(self.reach));
        let size = passes::small_quotient(distance * 127 + reach / 2, reach)?;
        Some(if x < self.centre { -size } else { size })
    }

    /// A query's value times the reach of its keys, less some `bits`. The caller drops enough of them.
    #[inline(always)]
    pub(crate) fn fold(self, query: i16, bits: u32) -> i16 {
        shift_rounding(i32::from(query) * i32::from(self.reach), bits) as i16
    }

    /// What a weighted mean of bytes stands for, when it counts 256ths of a byte's unit.
    #[inline(always)]
    pub(crate) fn widen(self, mean: i16) -> i32 {
        i32::from(self.centre)
            + (i32::from(mean).wrapping_mul(self.factor()).wrapping_add(1 << 14) >> 15)
    }

    /// The reach times 128/127.
    #[inline(always)]
    fn factor(self) -> i32 {
        i32::from(self.reach) + ((i32::from(self.reach) * 516 + (1 << 15)) >> 16)
    }
}

/// Finds each column's range, about 0 unless it `is_centred`, and writes the rows to `to` as bytes.
#[inline(never)]
pub(crate) fn narrow_columns(
    from: Matrix<'_, i16>,
    is_centred: bool,
    ranges: &mut [Range],
    to: &mut [i8],
) {
    let Ok(mut to) = MatrixMut::strided(to, from.rows(), ranges.len(), ranges.len()) else {
        return;
    };
    passes::narrow_columns(&from, &mut to, (ranges, GAIN_BITS), |range, [least, most]| {
        let centre = if is_centred { (least + most) >> 1 } else { 0 };
        let reach = (most - centre).max(centre - least).max(1);
        *range = Range { centre: centre as i16, reach: reach as u16 };
        range.line()
    });
}

/// Multiplies each column of some queries by the reach of its keys, less enough `bits` for it to fit.
#[inline(never)]
pub(crate) fn fold_columns(
    from: &Matrix<'_, i16>,
    (ranges, bits): (&[Range], u32),
    to: &mut MatrixMut<'_, i16>,
) {
    let offset = 1_i32.wrapping_shl(bits) >> 1;
    passes::map_columns(Some(from), to, (ranges, bits), |range| Line {
        gain: range.reach.into(),
        offset,
    });
}

/// Does what [`Range::widen`] does to each column, for the ranges that [`narrow_columns`] found.
#[inline(never)]
pub(crate) fn widen_columns(means: &mut MatrixMut<'_, i16>, ranges: &[Range]) {
    passes::map_columns(None, means, (ranges, 15), |range| Line {
        gain: range.factor(),
        offset: (i32::from(range.centre) << 15) + (1 << 14),
    });
}

/// Writes `row` as the last of the `rows` of bytes. A range that does not hold its value is stretched.
#[inline(never)]
pub(crate) fn narrow_last_row(row: &[i16], ranges: &mut [Range], rows: &mut [i8]) {
    let width = ranges.len();
    let (earlier, last) = rows.split_at_mut(rows.len().saturating_sub(width));
    for (column, ((to, &x), range)) in last.iter_mut().zip(row).zip(ranges).enumerate() {
        *to = range.byte(x).unwrap_or_else(|| stretch(range, x, earlier, [column, width]));
    }
}

/// Makes `range` hold `x` with room to spare, and rounds its column of `rows` again. Gives `x`'s byte.
#[cold]
#[inline(never)]
fn stretch(range: &mut Range, x: i16, rows: &mut [i8], [column, width]: [usize; 2]) -> i8 {
    let (old, centre, reach) = (*range, i32::from(range.centre), i32::from(range.reach));
    let beyond = i32::from(x) + (i32::from(x) - centre) / 2;
    *range =
        Range::between(saturate(beyond.min(centre - reach)), saturate(beyond.max(centre + reach)));
    let mut at = column;
    while let Some(byte) = rows.get_mut(at) {
        let value = saturate(old.widen(i16::from(*byte) << 8));
        // Rounding can take the last byte of the old range just past the new one.
        (*byte, at) = (range.byte(value).unwrap_or(127 * byte.signum()), at + width);
    }
    range.byte(x).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_starts_too_narrow_grows_to_hold_every_row() {
        let column = [3, -90, 1000, 999, -20_000, 0, i16::MAX, i16::MIN, 5];
        let (mut ranges, mut bytes) = ([Range::between(0, 4), Range::between(6, 8)], [[0; 2]; 9]);
        for (at, &x) in column.iter().enumerate() {
            narrow_last_row(&[x, 7], &mut ranges, bytes[..=at].as_flattened_mut());
            for (&x, row) in column.iter().zip(&bytes[..=at]) {
                let [found, steady] = [0, 1].map(|at| ranges[at].widen(i16::from(row[at]) << 8));
                let step = i32::from(ranges[0].reach).cast_unsigned().div_ceil(127);
                assert!(found.abs_diff(x.into()) <= step, "{x} became {found}");
                assert_eq!(steady, 7);
            }
        }
    }
}
