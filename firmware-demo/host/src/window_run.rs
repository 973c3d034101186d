//! What a board has said about one window of a network.

use attnscope_engine::scroll::Frame;
use attnscope_engine::trace::{Attention, Kind, Signal, Size, Token, Trace};

use crate::{BoardRun, Received};

impl BoardRun {
    /// Which window it answers, if it was sent one.
    pub fn window(&self) -> Option<usize> {
        self.place.map(|place| place.index as usize)
    }

    /// The network's outputs, up to the first that is not all here.
    pub fn outputs(&self) -> Vec<&Received> {
        self.ports("output")
    }

    /// The values of all inputs, if the board has sent them back.
    pub(crate) fn inputs(&self) -> Option<Vec<f32>> {
        let values = self.ports("x").into_iter().flat_map(|input| &input.values);
        Some(Vec::from_iter(values.copied())).filter(|values| !values.is_empty())
    }

    fn ports(&self, stem: &str) -> Vec<&Received> {
        (0..).map_while(|port| self.tensors.get(&port_name(stem, port))).collect()
    }

    /// The number of the first input or operation that was out of range, if one was.
    pub fn out_of_range(&self) -> Option<usize> {
        Some(*self.tensors.get("out_of_range")?.values.first()? as usize)
    }

    /// That, in words. The inputs come first, and a board need not say how many there are.
    pub fn what_is_out_of_range(&self) -> Option<String> {
        let number = self.out_of_range()?;
        let is_input = number < self.ports("x").len().max(1);
        Some(format!("{} {number}", if is_input { "input" } else { "operation" }))
    }

    /// In a stream, how many frames came before this one.
    pub fn position(&self) -> Option<usize> {
        Some(*self.tensors.get("position")?.values.first()? as usize)
            .filter(|_| self.board.is_stream())
    }

    /// A stream's frame, once the board has sent it with its attention.
    pub(crate) fn frame(&self) -> Option<Frame> {
        let is_signal = self.board.windows?.kernel > 0;
        Some(Frame {
            position: self.position()?,
            input: self.tensors.get("x")?.values.iter().copied().filter(|_| is_signal).collect(),
            output: self.tensors.get("output")?.values.clone(),
            rows: self
                .newest_rows
                .iter()
                .map(|(&(layer, head), row)| (layer, head, row.clone()))
                .collect(),
            out_of_range: self.what_is_out_of_range(),
        })
    }

    /// Each layer's `[heads, queries, keys]`: as the board sent them, or else as it described itself.
    pub(crate) fn sizes(&self) -> Vec<[usize; 3]> {
        let most = [self.board.heads, self.board.positions, self.board.positions];
        let sent =
            self.tensors.get("sizes").map_or(&[][..], |sizes| sizes.values.as_chunks::<3>().0);
        let within = |sent: &[f32; 3]| [0, 1, 2].map(|at| (sent[at] as usize).clamp(1, most[at]));
        (0..self.board.layers).map(|layer| sent.get(layer).map_or(most, within)).collect()
    }

    /// Its attention as far as that has come, with the signal once the window and an output have.
    pub(crate) fn window_trace(&self) -> Option<Trace> {
        let sizes = self.sizes();
        let [.., keys] = *sizes.first()?;
        let first = self.board.window_tokens(keys).unwrap_or_else(|| Token::numbered(keys));
        let sizes = Size::of_network(first.into(), &sizes);
        let signal = self.signal(&sizes);
        let kind = if self.board.causal { Kind::Decoder } else { Kind::Encoder };
        let mut trace = Trace::new(
            &self.board.model,
            Attention::from_sized_rows(kind, sizes, self.rows.clone()),
        );
        trace.notes.extend(signal.as_ref().and_then(Signal::note));
        trace.signal = signal;
        Some(trace)
    }

    fn signal(&self, sizes: &[Size]) -> Option<Signal> {
        let (input, output) = (self.tensors.get("x")?, self.tensors.get("output")?);
        let width = *output.shape.last().filter(|_| !output.values.is_empty())?;
        let frames = self.board.windows.filter(|shape| shape.kernel > 0).and_then(|shape| {
            let [planes, frames, channels] =
                [shape.planes, shape.frames, shape.channels].map(usize::from);
            let fits = !input.values.is_empty() && input.values.len() == planes * frames * channels;
            fits.then(|| Signal::frames_of(&input.values, planes, channels))
        });
        Some(Signal {
            frames: frames.unwrap_or_default(),
            outputs: Signal::outputs_of(output.values.clone(), width, sizes),
            window: self.window()?,
            windows: self.place?.count as usize,
            is_stream: false,
            out_of_range: self.what_is_out_of_range(),
        })
    }
}

/// The name of the tensor that holds an input or an output. The first has no number.
pub(crate) fn port_name(stem: &str, port: usize) -> String {
    if port == 0 { stem.to_owned() } else { format!("{stem}.{port}") }
}
