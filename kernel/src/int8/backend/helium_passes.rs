//! The passes between the products, in Helium's vectors. `passes.rs` says what each does.

use bytemuck::Pod;

use super::pass_operands::{
    Column, GAIN_BITS, Normalising, REGION_BITS, Regions, Scaling, Share, Strip, Table, Window,
};
use crate::int8::lanes::Lanes;
use crate::int8::output::Output;

/// The columns that go down their rows together.
pub const COLUMNS: usize = 4;

/// `to = from`.
#[inline(always)]
pub fn copy<T: Pod>(to: &mut [T], from: &[T]) {
    let bytes = size_of_val(to).min(size_of_val(from));
    // SAFETY: both have that many bytes, and any bytes make a `T`.
    unsafe { copy_bytes(to.as_mut_ptr().cast(), from.as_ptr().cast(), bytes) }
}

/// Whether any value is beyond ±32,766.
#[inline(always)]
pub fn may_be_saturated(values: &[i16]) -> bool {
    // SAFETY: the routine reads these values.
    unsafe { largest_size(values.as_ptr(), values.len()) >= i16::MAX as u32 }
}

/// A sum, with a factor for each side.
#[inline(always)]
pub fn add_scaled(to: &mut [i16], from: &[i16], [left, right]: [i16; 2], shift: u32) {
    let terms = [shift.cast_signed().wrapping_neg(), left.into(), right.into()];
    // SAFETY: both have that many values.
    unsafe { add_pairs(to.as_mut_ptr(), from.as_ptr(), to.len().min(from.len()), &terms) }
}

/// A product.
#[inline(always)]
pub fn multiply(to: &mut [i16], from: &[i16], shift: u32) {
    let terms = [shift.cast_signed().wrapping_neg(), 0, 0];
    // SAFETY: both have that many values.
    unsafe { multiply_pairs(to.as_mut_ptr(), from.as_ptr(), to.len().min(from.len()), &terms) }
}

/// Bounds, and a shift.
#[inline(always)]
pub fn clamp(values: &mut [i16], [least, most]: [i16; 2], by: i32) {
    let bounds = u32::from(most.cast_unsigned()) << 16 | u32::from(least.cast_unsigned());
    // SAFETY: the routine writes these values.
    unsafe { clamp_all(values.as_mut_ptr(), values.len(), bounds, by) }
}

/// The sum of the values, and that of their squares.
#[inline(always)]
pub fn moments(values: &[i16]) -> (i32, u64) {
    let mut sum = 0;
    // SAFETY: the routine reads these values, and writes the sum.
    let squares = unsafe { sum_moments(values.as_ptr(), values.len(), &mut sum) };
    (sum, squares)
}

/// A norm's gains and biases.
#[inline(always)]
pub fn normalise(values: &mut [i16], gains: &[i16], biases: &[i16], scaling: &Scaling) {
    // SAFETY: the operands are checked.
    unsafe { scale_all(&Normalising::new(values, gains, biases, scaling)) }
}

/// Straight lines between points.
#[inline(always)]
pub fn look_up(values: &mut [i16], regions: &Regions, points: &[i16]) {
    let Some(table) = Table::new(regions, points) else { return };
    // SAFETY: the routine writes these values, and stays within the table whatever the regions say.
    unsafe { look_up_all(values.as_mut_ptr(), values.len(), &table) }
}

/// Bytes, up to the first value that is out of its column's range.
#[inline(always)]
pub fn narrow_row(values: &[i16], columns: &[Column], bytes: &mut [i8]) -> usize {
    let len = columns.len().min(values.len()).min(bytes.len());
    // SAFETY: all three have that many.
    unsafe { narrow_all(bytes.as_mut_ptr(), values.as_ptr(), len, columns.as_ptr()) }.min(len)
}

#[inline(always)]
pub fn extremes<O>(strip: &Strip<'_, O>) -> [[i32; COLUMNS]; 2] {
    let mut extremes = [[0; _]; _];
    // SAFETY: the routine reads only columns that the strip has.
    unsafe { find_extremes(core::ptr::from_ref(strip).cast(), &mut extremes) };
    extremes
}

#[inline(always)]
pub fn map_columns<O: Output>(strip: &mut Strip<'_, O>, lines: &[[i32; COLUMNS]; 2]) {
    let routine = if size_of::<O>() == 1 { map_to_i8 } else { map_to_i16 };
    // SAFETY: the routine suits the strip's type, and touches only columns that it has.
    unsafe { routine(core::ptr::from_ref(strip).cast(), lines) };
    strip.skip(COLUMNS);
}

#[inline(always)]
pub fn sum_taps(window: &mut Window<'_>) {
    // SAFETY: the window is checked, and is not empty.
    unsafe { sum_window(window) }
}

/// One lane of weights. The routine loads the fields in this order.
#[repr(C)]
struct Lane {
    first: *const i32,
    lanes: usize,
    share: Share,
}

#[inline(always)]
pub fn to_floats(weights: &[i32], lanes: Lanes, share: Share, row: &mut [f32]) {
    let len = lanes.within(weights.len() + lanes.count() - 1).min(row.len());
    let lane = Lane { first: weights.as_ptr(), lanes: lanes.count(), share };
    // SAFETY: the lane has `len` weights, and the row has room for them.
    unsafe { lane_to_floats(row.as_mut_ptr(), len, &lane) };
}

routines! {
    fn copy_bytes(to: *mut u8, from: *const u8, len: usize) = ["helium/passes/copy.s"];
    fn largest_size(values: *const i16, len: usize) -> u32 = ["helium/magnitude.s"], bits = 16;
    fn add_pairs(to: *mut i16, from: *const i16, len: usize, terms: &[i32; 3]) = ["helium/passes/pairs.s"],
        adds = 1;
    fn multiply_pairs(to: *mut i16, from: *const i16, len: usize, terms: &[i32; 3]) = ["helium/passes/pairs.s"],
        adds = 0;
    fn clamp_all(values: *mut i16, len: usize, bounds: u32, by: i32) = ["helium/passes/clamp.s"];
    fn sum_moments(values: *const i16, len: usize, sum: &mut i32) -> u64 = ["helium/passes/moments.s"];
    fn scale_all(operands: &Normalising) = ["helium/passes/normalise.s"];
    fn look_up_all(values: *mut i16, len: usize, table: &Table<'_>) = ["helium/passes/look_up.s"],
        region_bits = REGION_BITS;
    fn narrow_all(to: *mut i8, from: *const i16, len: usize, columns: *const Column) -> usize = ["helium/passes/narrow.s"],
        gain_bits = GAIN_BITS;
    fn find_extremes(strip: *const u8, extremes: &mut [[i32; COLUMNS]; 2]) = ["helium/passes/extremes.s"];
    fn map_to_i8(strip: *const u8, lines: &[[i32; COLUMNS]; 2]) = ["helium/passes/map.s"], size = 1;
    fn map_to_i16(strip: *const u8, lines: &[[i32; COLUMNS]; 2]) = ["helium/passes/map.s"], size = 2;
    fn sum_window(window: &Window<'_>) = ["helium/passes/taps.s"];
    fn lane_to_floats(row: *mut f32, len: usize, lane: &Lane) = ["helium/passes/floats.s"];
}
