//! The latest frames of a stream, with the band of attention over them.

use std::collections::VecDeque;

use crate::trace::{Attention, Kind, Rows, Signal, Size, Token, Trace, Vectors};

/// What one step of a stream took, gave and attended to.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// How many frames came before it.
    pub position: usize,
    /// Its first input, if that is a signal.
    pub input: Vec<f32>,
    /// Its first output.
    pub output: Vec<f32>,
    /// For some layers and heads, its weights on the latest frames, up to itself.
    pub rows: Vec<(usize, usize, Vec<f32>)>,
    /// In int8, the input or the operation that was out of range.
    pub out_of_range: Option<String>,
}

/// Neighbouring frames of one stream.
#[derive(Clone, Debug)]
pub struct Scroll {
    most: usize,
    frames: VecDeque<Frame>,
}

impl Scroll {
    /// It keeps the `most` latest frames.
    pub fn new(most: usize) -> Self {
        Self { most, frames: VecDeque::new() }
    }

    /// Adds the next frame. One that does not follow the last, or is not like it, starts afresh.
    pub fn push(&mut self, frame: Frame) {
        let sizes = |frame: &Frame| [frame.input.len(), frame.output.len()];
        match self.frames.back() {
            Some(last) if last.position == frame.position && frame.position > 0 => return,
            Some(last) if last.position + 1 == frame.position && sizes(last) == sizes(&frame) => {}
            _ => self.frames.clear(),
        }
        self.frames.push_back(frame);
        self.frames.drain(..self.frames.len().saturating_sub(self.most));
    }

    /// Its frames as one of so many windows, if it has any. `heads` has each layer's count of them.
    pub fn trace(
        &self,
        model: &str,
        heads: &[usize],
        [window, windows]: [usize; 2],
    ) -> Option<Trace> {
        let (newest, count) = (self.frames.back()?, self.frames.len());
        let mut tokens =
            Token::labelled(self.frames.iter().map(|frame| format!("t{}", frame.position)));
        let mut rows = Rows::new(heads.len(), heads.iter().copied().max()?, true);
        for (query, (frame, token)) in self.frames.iter().zip(&mut tokens).enumerate() {
            token.span = query..query + 1;
            for (layer, head, row) in &frame.rows {
                // The oldest keys of the first queries have scrolled away.
                let shown = &row[row.len().saturating_sub(query + 1)..];
                rows.set(*layer, *head, query, query + 1 - shown.len(), shown);
            }
        }
        let sizes = Size::of_network(
            tokens.into(),
            &Vec::from_iter(heads.iter().map(|&heads| [heads, count, count])),
        );
        let joined = |of: fn(&Frame) -> &Vec<f32>| Vectors {
            width: of(newest).len(),
            values: Vec::from_iter(self.frames.iter().flat_map(of).copied()).into(),
        };
        let out_of_range = self.frames.iter().find_map(|frame| frame.out_of_range.clone());
        let (frames, outputs) = (joined(|frame| &frame.input), joined(|frame| &frame.output));
        let signal = Signal { frames, outputs, window, windows, out_of_range, is_stream: true };
        let mut trace = Trace::new(model, Attention::from_sized_rows(Kind::Decoder, sizes, rows));
        trace.notes.extend(signal.note());
        trace.signal = Some(signal);
        Some(trace)
    }
}
