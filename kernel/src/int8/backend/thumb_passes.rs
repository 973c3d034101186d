//! Those passes that are faster in assembly on a Cortex-M0, whose few registers the compiler spills.
//! `passes.rs` says what each does.

use super::pass_operands::{Normalising, REGION_BITS, Regions, Scaling, Strip, Table};
use crate::int8::output::Output;

/// A norm's gains and biases.
#[inline(always)]
pub fn normalise(values: &mut [i16], gains: &[i16], biases: &[i16], scaling: &Scaling) {
    // SAFETY: the operands are checked.
    unsafe { scale_all(&Normalising::new(values, gains, biases, scaling)) }
}

/// Straight lines between points.
#[inline(always)]
pub fn look_up(values: &mut [i16], regions: &Regions, points: &[i16]) {
    let Some(table) = Table::new(regions, points).filter(|_| !values.is_empty()) else { return };
    // SAFETY: the routine writes these values, and stays within the table whatever the regions say.
    unsafe { look_up_all(values.as_mut_ptr(), values.len(), &table) }
}

#[inline(always)]
pub fn map_columns<O: Output>(strip: &mut Strip<'_, O>, line: &[[i32; 1]; 2]) {
    let routine = if size_of::<O>() == 1 { map_to_i8 } else { map_to_i16 };
    if strip.cols > 0 {
        // SAFETY: the routine suits the strip's type, and touches only its first column.
        unsafe { routine(core::ptr::from_ref(strip).cast(), line) };
    }
    strip.skip(1);
}

routines! {
    fn scale_all(operands: &Normalising) = ["thumb/saturate.s", "thumb/passes/normalise.s"];
    fn look_up_all(values: *mut i16, len: usize, table: &Table<'_>) = ["thumb/passes/look_up.s"],
        region_bits = REGION_BITS;
    fn map_to_i8(strip: *const u8, line: &[[i32; 1]; 2]) = ["thumb/saturate.s", "thumb/passes/map.s"],
        size = 1;
    fn map_to_i16(strip: *const u8, line: &[[i32; 1]; 2]) = ["thumb/saturate.s", "thumb/passes/map.s"],
        size = 2;
}
