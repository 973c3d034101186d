//! Brings 16-bit columns down to 8 bits, each by the range that it really has.

use attnscope_kernel::Matrix;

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
    /// What a weighted mean of bytes stands for, when it counts 256ths of a byte's unit.
    #[inline(always)]
    pub(crate) fn widen(self, mean: i16) -> i32 {
        // The factor is the reach times 128/127.
        let factor = i32::from(self.reach) + ((i32::from(self.reach) * 516 + (1 << 15)) >> 16);
        i32::from(self.centre) + (i32::from(mean).wrapping_mul(factor).wrapping_add(1 << 14) >> 15)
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
    const BITS: u32 = 23;
    // A row at a time reads memory in order, so the ranges hold the least and the most meanwhile.
    ranges.fill(Range { centre: i16::MAX, reach: i16::MIN.cast_unsigned() });
    for row in 0..from.rows() {
        for (range, &x) in ranges.iter_mut().zip(from.row(row)) {
            *range = Range {
                centre: range.centre.min(x),
                reach: range.reach.cast_signed().max(x).cast_unsigned(),
            };
        }
    }
    let width = ranges.len();
    for (column, range) in ranges.iter_mut().enumerate() {
        let [least, most] = [range.centre, range.reach.cast_signed()].map(i32::from);
        let centre = if is_centred { (least + most) >> 1 } else { 0 };
        let reach = (most - centre).max(centre - least).max(1);
        *range = Range { centre: centre as i16, reach: reach as u16 };
        let gain = ((127 << BITS) / reach.cast_unsigned()).cast_signed();
        let mut at = column;
        for row in 0..from.rows() {
            if let (Some(&x), Some(to)) = (from.row(row).get(column), to.get_mut(at)) {
                *to = (((i32::from(x) - centre) * gain + (1 << (BITS - 1))) >> BITS) as i8;
            }
            at += width;
        }
    }
}
