//! Sums, products and turns of 16-bit integers, and the way down to 8 bits. All of them saturate.

use attnscope_kernel::internal::passes;

/// `to += from`, as far as the shorter goes. Both have the same scale.
pub fn add(to: &mut [i16], from: &[i16]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = to.saturating_add(from));
}

/// `to = to · gates / 2^shift`, within half a unit, as far as the shorter goes. `shift` is below 31.
pub fn multiply(to: &mut [i16], gates: &[i16], shift: u32) {
    passes::multiply(to, gates, shift.min(30));
}

/// RoPE for one token: turns each whole head of `heads`, where dimension `i` pairs with
/// `i + head_dim / 2`. `angles` has a head's length: the cosines, then the sines, at a scale of 2⁻¹⁴.
///
/// The error is under half a unit, plus 2⁻¹⁴ of the pair's length for the rounding of the angles.
pub fn rotate(mut heads: &mut [i16], angles: &[i16]) {
    let (cosines, sines) = angles.split_at(angles.len() / 2);
    while let Some(head @ [_, ..]) = heads.split_off_mut(..angles.len()) {
        let (xs, ys) = head.split_at_mut(head.len() / 2);
        for ((x, y), (&cos, &sin)) in xs.iter_mut().zip(ys).zip(cosines.iter().zip(sines)) {
            let [a, b, cos, sin] = [*x, *y, cos, sin].map(i32::from);
            *x = saturate(shift_rounding((a * cos).wrapping_sub(b * sin), 14));
            *y = saturate(shift_rounding((b * cos).wrapping_add(a * sin), 14));
        }
    }
}

/// Brings whole vectors down to 8 bits for a linear layer, within half a unit.
///
/// `ranges` has `[centre, gain]` for each value of a vector, which becomes
/// `(x − centre) · gain / 2¹⁵`. The layer's weights and biases undo both at no cost.
pub fn narrow(mut from: &[i16], ranges: &[[i16; 2]], mut to: &mut [i8]) {
    let width = ranges.len();
    while let (Some(from @ [_, ..]), Some(to)) =
        (from.split_off(..width), to.split_off_mut(..width))
    {
        for ((to, &x), &range) in to.iter_mut().zip(from).zip(ranges) {
            *to = narrow_one(x, range);
        }
    }
}

#[inline(always)]
fn narrow_one(x: i16, [centre, gain]: [i16; 2]) -> i8 {
    to_byte(shift_rounding((i32::from(x) - i32::from(centre)) * i32::from(gain), 15))
}

#[inline(always)]
fn to_byte(x: i32) -> i8 {
    x.clamp(i8::MIN.into(), i8::MAX.into()) as i8
}

#[inline(always)]
pub(crate) fn saturate(x: i32) -> i16 {
    x.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// Whether `x` is at either end of its range, where it may stand for anything beyond.
#[inline(always)]
pub(crate) fn is_saturated(x: i16) -> bool {
    // Less the greatest integer, only that and the two least are under 3.
    x.wrapping_sub(i16::MAX).cast_unsigned() < 3
}

/// `x / 2^shift` to the nearest, with halves up.
#[inline(always)]
pub(crate) fn shift_rounding(x: i32, shift: u32) -> i32 {
    x.wrapping_add(1_i32.wrapping_shl(shift) >> 1).wrapping_shr(shift)
}

/// The mean of `count` 16-bit values whose sum is `sum`, to the nearest.
pub(super) fn divide_rounding(sum: i32, count: usize) -> i16 {
    let count = count as u32;
    let size = (sum.unsigned_abs() + count / 2).checked_div(count).unwrap_or(0) as i16;
    if sum < 0 { size.wrapping_neg() } else { size }
}
