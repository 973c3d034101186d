//! The channels of a signal over time: a few as lines, and many as rows of colour.

use std::ops::Range;

use super::canvas::Canvas;
use super::pixels::{pixels, pooled, share};
use super::scale::{Scale, Value};

/// The most channels that are drawn as lines.
const CURVES: usize = 3;

/// Frames to draw from left to right.
pub struct Waveform<'a, F> {
    /// The frames, end to end.
    pub values: &'a [f32],
    /// The values in a frame.
    pub channels: usize,
    /// The time at a share of the width, if any. Frame `i` lasts from `i` to `i + 1`.
    pub time: F,
}

/// The lines in which so many channels look best.
pub fn waveform_height(channels: usize) -> usize {
    if channels <= CURVES { 3 * channels + 2 } else { channels.div_ceil(2).clamp(4, 12) }
}

impl<F: Fn(f32) -> Option<f32>> Waveform<'_, F> {
    /// Fills the canvas.
    pub fn draw(&self, canvas: &mut Canvas) {
        if self.values.is_empty() || canvas.area().is_empty() {
            return;
        }
        if self.channels <= CURVES {
            self.draw_curves(canvas);
        } else {
            self.draw_colours(canvas);
        }
    }

    fn value(&self, frame: usize, channel: usize) -> f32 {
        let last = self.values.len() / self.channels - 1;
        self.values[frame.min(last) * self.channels + channel]
    }

    /// The times within step `x` of `steps` across.
    fn times(&self, x: usize, steps: usize) -> Option<Range<f32>> {
        let [start, end] =
            [0.01, 0.99].map(|within| (self.time)((x as f32 + within) / steps as f32));
        Some(start?..end?)
    }

    /// All on one scale. Where channels or frames share a pixel, it shows the largest.
    fn draw_colours(&self, canvas: &mut Canvas) {
        let (room, columns) = (2 * canvas.height(), canvas.width());
        let rows = if self.channels <= room { room / self.channels * self.channels } else { room };
        let scale = Scale::Signed(self.values.iter().fold(0.0, |most, x| x.abs().max(most)));
        pixels(canvas, (rows, columns), scale, |y, x| {
            let Some(times) = self.times(x, columns) else { return Value::Masked };
            let first = times.start.round() as usize;
            let frames = match times.end.round() as usize {
                end if end > first + 1 => first..end,
                _ => times.start as usize..times.start as usize + 1,
            };
            let value = |channel, frame| Value::Number(self.value(frame, channel));
            pooled(share(y, rows, self.channels), frames, value)
        });
    }

    /// In Braille dots, each on its own scale, and in its own lane if there is room.
    fn draw_curves(&self, canvas: &mut Canvas) {
        const DOTS: [[u8; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];
        let (columns, lines) = (canvas.width(), canvas.height());
        let lanes = if lines >= self.channels { self.channels } else { 1 };
        let lane = 4 * lines / lanes;
        let mut cells = vec![0; columns * lines];
        for channel in 0..self.channels {
            let (least, most) =
                extent(self.values.iter().copied().skip(channel).step_by(self.channels));
            let dot = |value: f32| {
                let below = if most > least { (most - value) / (most - least) } else { 0.5 };
                channel % lanes * lane
                    + (below.clamp(0.0, 1.0) * (lane - 1) as f32).round() as usize
            };
            let between = |time: f32| {
                let at = (time - 0.5).max(0.0);
                let [before, after] = [0, 1].map(|next| self.value(at as usize + next, channel));
                before + (after - before) * at.fract()
            };
            for x in 0..2 * columns {
                let Some(Range { start, end }) = self.times(x, 2 * columns) else { continue };
                let passed = start.round() as usize..end.round() as usize;
                let passed = passed.map(|frame| self.value(frame, channel));
                let (low, high) = extent(passed.chain([between(start), between(end)]));
                for y in dot(high)..=dot(low) {
                    cells[y / 4 * columns + x / 2] |= DOTS[x % 2][y % 4];
                }
            }
        }
        let glyph = |&dots: &u8| char::from_u32(0x2800 + u32::from(dots)).filter(|_| dots > 0);
        for (y, line) in cells.chunks(columns).enumerate() {
            let line: String = line.iter().map(|dots| glyph(dots).unwrap_or(' ')).collect();
            canvas.text(0, y, &line, canvas.theme.text());
        }
    }
}

fn extent(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::MAX, f32::MIN), |(least, most), value| (least.min(value), most.max(value)))
}
