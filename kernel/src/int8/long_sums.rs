//! A linear layer whose sums may need more than 32 bits.
//!
//! The back end sums a run of inputs at a time, and the runs are added up here, exactly.

use super::backend::{Backend, Channels};
use super::input::Input;
use super::lanes::Lanes;
use super::limits::{MAX_SHORT_INPUTS, PRODUCT_BITS};
use super::output::Output;
use crate::matrix::{ALL, pieces};
use crate::{Matrix, MatrixMut};

/// The inputs in a run. Beside them, the scratch of any longer layer has room for 48 sums or more.
pub const RUN: usize = 384;

/// Whether a sum of this many 16-bit inputs, with its bias, might not fit an `i32`.
#[inline(always)]
pub fn needed(backend: Backend, inputs: usize, bias: Option<&[i32]>) -> bool {
    let room = || i32::MAX.cast_unsigned() - ((inputs as u32) << PRODUCT_BITS);
    inputs > MAX_SHORT_INPUTS || bias.is_some_and(|bias| backend.magnitude(bias) > room())
}

/// Maps every row, `most` at a time. The shapes must agree, and the scratch must suit the lanes.
#[inline(never)]
pub fn map<I: Input, O: Output>(
    (weights, channels): (&Matrix<'_, i8>, &Channels<'_>),
    (backend, most): (Backend, Lanes),
    input: &Matrix<'_, I>,
    output: &mut MatrixMut<'_, O>,
    scratch: &mut [i32],
) {
    let most = most.filled_by(input.rows());
    let packed = scratch.split_at_mut_checked(input.cols().min(RUN) * most.count());
    let (packed, rest) = packed.unwrap_or_default();
    let (sums, totals) = rest.split_at_mut_checked(rest.len() / 4).unwrap_or_default();
    for outputs in pieces(0..weights.rows(), most.within(sums.len())) {
        let (channels, mut done) = (channels.part(outputs.clone()), 0);
        while done < input.rows() {
            let lanes = most.filled_by(input.rows() - done);
            let rows = done..done + lanes.count();
            done = rows.end;
            let totals = lanes.cut(totals, 2 * outputs.len()).as_chunks_mut().0;
            totals.fill([0; 2]);
            for run in pieces(0..input.cols(), RUN) {
                let part = input.part(rows.clone(), run.clone());
                backend.pack(&part, packed);
                backend.dots(&part, packed, &weights.part(outputs.clone(), run), sums);
                // The two halves of the sums are added up apart, so neither needs a carry.
                for ([high, low], sum) in totals.iter_mut().zip(&*sums) {
                    (*high, *low) = (*high + (sum >> 16), *low + (sum & 0xffff));
                }
            }
            let mut output = output.part(rows, ALL);
            for (at, &[high, low]) in totals.iter().enumerate() {
                let (col, lane) = lanes.split(at);
                let bias = channels.bias.and_then(|bias| bias.get(col).copied()).unwrap_or(0);
                let total = (i64::from(high) << 16) + i64::from(low) + i64::from(bias);
                let to = output.row(lane).get_mut(outputs.start + col);
                if let (Some(to), Some(multiplier)) = (to, channels.multipliers.get(col)) {
                    *to = O::saturate(multiplier.apply_long(total));
                }
            }
        }
    }
}
