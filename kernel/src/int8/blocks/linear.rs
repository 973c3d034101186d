//! A linear layer, a block of rows and a tile of outputs at a time.

use core::ops::Range;

use crate::int8::backend::Channels;
use crate::int8::backend::vectors::{BLOCK, Room, Row, Vectors};
use crate::int8::input::Input;
use crate::int8::limits::TILE;
use crate::int8::long_sums::RUN;
use crate::int8::output::Output;
use crate::matrix::{ALL, pieces};
use crate::{Matrix, MatrixMut};

/// Maps every row. The shapes must agree, and the sums must fit 32 bits.
#[inline(never)]
pub fn map<I: Input, O: Output>(
    vectors: Vectors,
    (weights, channels): (&Matrix<'_, i8>, &Channels<'_>),
    input: &Matrix<'_, I>,
    output: &mut MatrixMut<'_, O>,
) {
    let (mut room, mut held) = (Room::new(), [&[][..]; BLOCK]);
    let (terms, sums) = room.cut(input.rows(), input.rows().min(BLOCK));
    for outputs in pieces(0..weights.rows(), TILE) {
        let (weights, channels) =
            (weights.part(outputs.clone(), ALL), channels.part(outputs.clone()));
        for rows in pieces(0..input.rows(), BLOCK) {
            let sums = sums.get_mut(..rows.len()).unwrap_or_default();
            let block = bytes_of(input, rows.clone(), ALL, &mut held);
            vectors.dots((block, I::WIDE), &weights, terms, sums);
            vectors.round_channels(sums, &channels, &mut output.part(rows, outputs.clone()));
        }
    }
}

/// Maps every row, for sums that may need more than 32 bits. The shapes must agree.
#[inline(never)]
pub fn map_long<I: Input, O: Output>(
    vectors: Vectors,
    (weights, channels): (&Matrix<'_, i8>, &Channels<'_>),
    input: &Matrix<'_, I>,
    output: &mut MatrixMut<'_, O>,
) {
    // A row of totals takes the room of two rows of sums.
    let height = input.rows().min(2 * BLOCK / 3 / 4 * 4);
    let (mut room, mut held) = (Room::new(), [&[][..]; BLOCK]);
    let (terms, rows) = room.cut(height, 3 * height);
    let (sums, totals) = rows.split_at_mut_checked(height).unwrap_or_default();
    let totals: &mut [[i64; TILE]] = bytemuck::try_cast_slice_mut(totals).unwrap_or_default();
    for outputs in pieces(0..weights.rows(), TILE) {
        let (channels, mut bias) = (channels.part(outputs.clone()), [0; TILE]);
        bias.iter_mut()
            .zip(channels.bias.unwrap_or_default())
            .for_each(|(to, &from)| *to = from.into());
        for rows in pieces(0..input.rows(), height) {
            let sums = sums.get_mut(..rows.len()).unwrap_or_default();
            let totals = totals.get_mut(..rows.len()).unwrap_or_default();
            totals.fill(bias);
            let mut all_fit = true;
            for run in pieces(0..input.cols().max(1), RUN) {
                let block = bytes_of(input, rows.clone(), run.clone(), &mut held);
                vectors.dots((block, I::WIDE), &weights.part(outputs.clone(), run), terms, sums);
                all_fit = add_run(vectors, totals, sums, outputs.len());
            }
            let mut output = output.part(rows, outputs.clone());
            if all_fit {
                vectors.round_channels(sums, &Channels { bias: None, ..channels }, &mut output);
                continue;
            }
            for (row, totals) in totals.iter().enumerate() {
                for (to, (&total, multiplier)) in
                    output.row(row).iter_mut().zip(totals.iter().zip(channels.multipliers))
                {
                    *to = O::saturate(multiplier.apply_long(total));
                }
            }
        }
    }
}

/// Adds the first `cols` sums of each row to the totals, and leaves those in their place. Returns
/// whether they all fit there, as they nearly always do.
#[inline(never)]
fn add_run(vectors: Vectors, totals: &mut [[i64; TILE]], sums: &mut [Row], cols: usize) -> bool {
    let mut lost = 0;
    vectors.vectorise(
        #[inline(always)]
        || {
            let mut bits = 0;
            for (totals, sums) in totals.iter_mut().zip(sums) {
                for (total, sum) in totals.iter_mut().zip(sums).take(cols) {
                    *total += i64::from(*sum);
                    *sum = *total as i32;
                    bits |= *total ^ i64::from(*sum);
                }
            }
            lost = bits;
        },
    );
    lost == 0
}

/// The bytes of some columns, for each row of a block.
#[inline(always)]
fn bytes_of<'a, 'h, I: Input>(
    input: &Matrix<'a, I>,
    rows: Range<usize>,
    cols: Range<usize>,
    held: &'h mut [&'a [i8]; BLOCK],
) -> &'h [&'a [i8]] {
    let (part, held) =
        (input.part(rows.clone(), cols), held.get_mut(..rows.len()).unwrap_or_default());
    for (row, bytes) in held.iter_mut().enumerate() {
        *bytes = bytemuck::cast_slice(part.row(row));
    }
    held
}
