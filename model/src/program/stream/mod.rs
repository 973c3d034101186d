//! What a stream has beyond other programs: a count of its frames, and operators with a memory.
//!
//! A history holds the latest frames in order, for a convolution. A ring holds an attention's keys or
//! values, each in the place that its frame's number gives, since their order does not matter there.

pub(crate) mod columns;
pub(super) mod floats;
pub(super) mod history;
pub(super) mod integers;
mod ring;

use super::format::Stream;
use crate::Error;

/// How many frames came before this one, unless there is no room for it. Other programs have had 0.
#[inline]
pub(super) fn frame(stream: Stream, arena: &[f32]) -> Result<u32, Error> {
    match arena.last().map(|count| count.to_bits()).filter(|_| stream.period != 0) {
        Some(count) if count >= stream.limit => Err(Error::Full(stream.limit as usize)),
        count => Ok(count.unwrap_or(0)),
    }
}

/// Counts a frame that has run.
#[inline]
pub(super) fn end_frame(stream: Stream, frame: u32, arena: &mut [u8]) {
    if let Some(count) = arena.last_chunk_mut().filter(|_| stream.period != 0) {
        let next = frame.wrapping_add(1);
        *count = u32::to_ne_bytes(if next / 2 == stream.period { stream.period } else { next });
    }
}
