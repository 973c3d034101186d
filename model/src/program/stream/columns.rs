//! A ring of keys or values in integers.
//!
//! It keeps each frame in 16 bits, and again in the 8 that the kernel takes. Each column is narrowed
//! by the range that it has in the ring, with some room. It is narrowed anew when a value leaves that
//! range, and otherwise in its turn, so that the range can shrink again.

use attnscope_kernel::internal::passes::{self, Column, GAIN_BITS};
use attnscope_kernel::{Matrix, MatrixMut};

use super::ring::Ring;
use crate::ops::int8::narrowing::Range;
use crate::program::call::{Call, Done, Fault, cast_mut};
use crate::program::settings::Map;

/// The bytes of a ring of `len` frames: its columns' ranges follow the frames, and then their bytes.
pub const fn ring_bytes(len: usize, width: usize) -> usize {
    let [frames, columns] = parts(len, width);
    frames.saturating_add(columns).saturating_add(len.saturating_mul(width).saturating_add(3) & !3)
}

/// The bytes of the 16-bit frames, and of the columns.
#[inline(always)]
pub(super) const fn parts(len: usize, width: usize) -> [usize; 2] {
    let frames = len.saturating_mul(width).saturating_mul(size_of::<i16>());
    [frames.saturating_add(3) & !3, width.saturating_mul(size_of::<Column>())]
}

#[inline(always)]
pub(super) fn range(&Column { centre, reach, .. }: &Column) -> Range {
    Range { centre, reach }
}

pub(in crate::program) fn ring(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, [.., len, width]) = (call.settings()?, call.head().sizes());
    let (ring, [frames, columns]) = (Ring::new(call.frame, len)?, parts(len, width));
    let (frames, rest) = call.output.split_at_mut_checked(frames).ok_or(Fault::Damaged)?;
    let (columns, bytes) = rest.split_at_mut_checked(columns).ok_or(Fault::Damaged)?;
    let (columns, bytes) = (cast_mut::<Column>(columns), cast_mut::<i8>(bytes));
    let (frames, first) = (cast_mut::<i16>(frames), ring.newest.wrapping_mul(width));
    let newest = call.memory.first::<i16>(input, width)?;
    passes::copy(frames.get_mut(first..).unwrap_or_default(), newest);

    let frames = &Matrix::strided(frames, ring.filled, width, width)?;
    let (bytes, mut done) = (&mut MatrixMut::strided(bytes, ring.filled, width, width)?, 0);
    while let Some(rest @ [_, ..]) = columns.get_mut(done..) {
        let row = bytes.row(ring.newest).get_mut(done..).unwrap_or_default();
        let count = passes::narrow_row(newest.get(done..).unwrap_or_default(), rest, row);
        let Some(column) = rest.get_mut(count) else { break };
        refit(column, done + count, frames, bytes);
        done += count + 1;
    }
    let turn = (call.frame as usize).checked_rem(width).unwrap_or(0);
    if let Some(column) = columns.get_mut(turn) {
        refit(column, turn, frames, bytes);
    }
    Ok(())
}

/// Fits the range of the column `at` to all that the ring holds of it, and narrows that again.
#[inline(never)]
fn refit(column: &mut Column, at: usize, frames: &Matrix<'_, i16>, bytes: &mut MatrixMut<'_, i8>) {
    let (rows, own) = (0..usize::MAX, at..at + 1);
    let (from, to) = (&frames.part(rows.clone(), own.clone()), &mut bytes.part(rows, own));
    passes::narrow_columns(
        from,
        to,
        (core::slice::from_mut(column), GAIN_BITS),
        |column, [least, most]| {
            let centre = (least + most) >> 1;
            let reach = (((most - centre) * 11) >> 3).clamp(1, 1 << 15);
            let line = Range { centre: centre as i16, reach: reach as u16 }.line();
            *column = Column { centre: centre as i16, reach: reach as u16, gain: line.gain };
            line
        },
    );
}
