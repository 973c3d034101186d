//! What a network read and what it answered, for one window of a signal.

use std::ops::Range;

use attnscope_model::internal::format::Framing;

use super::{Size, Token, Vectors};

/// One window of a signal, and a network's outputs for it.
#[derive(Clone, Debug, Default)]
pub struct Signal {
    /// The first input, as a vector of channels for each frame. It is empty unless that is a signal.
    pub frames: Vectors,
    /// The first output: one vector for the window or, without pooling, one for each token.
    pub outputs: Vectors,
    /// Which window this is, from 0.
    pub window: usize,
    /// How many windows there are.
    pub windows: usize,
    /// In int8, the input or the operation that was out of range, so that the outputs may be wrong.
    pub out_of_range: Option<String>,
    /// Whether these are the latest frames of a stream, which has a token for each.
    pub is_stream: bool,
}

impl Signal {
    /// The frames of an input that is `[planes][frames][channels]`.
    pub fn frames_of(input: &[f32], planes: usize, channels: usize) -> Vectors {
        let plane = input.len() / planes.max(1);
        let frame =
            |start| input.chunks(plane).flat_map(move |plane| &plane[start..start + channels]);
        let starts = (0..plane / channels.max(1)).map(|frame| frame * channels);
        Vectors {
            width: planes * channels,
            values: Vec::from_iter(starts.flat_map(frame).copied()).into(),
        }
    }

    /// An output as a row of `width` for each token if every layer has that many, or else as one row.
    pub fn outputs_of(values: Vec<f32>, width: usize, layers: &[Size]) -> Vectors {
        let is_by_token = layers.iter().all(|layer| layer.queries.len() * width == values.len());
        Vectors { width: if is_by_token { width } else { values.len() }, values: values.into() }
    }

    /// What to say of a window that was out of range.
    pub fn note(&self) -> Option<String> {
        let what = self.out_of_range.as_ref()?;
        Some(format!("{what} is out of range in this window, so the outputs may be wrong"))
    }

    /// How many frames the window has.
    pub fn length(&self) -> usize {
        self.frames.values.len() / self.frames.width.max(1)
    }

    /// One channel's value in each frame.
    pub fn channel(&self, channel: usize) -> impl Iterator<Item = f32> + Clone {
        self.frames.values.iter().copied().skip(channel).step_by(self.frames.width.max(1))
    }

    /// Whether each token has outputs of its own.
    pub fn is_by_token(&self) -> bool {
        self.outputs.values.len() > self.outputs.width
    }

    /// The window's outputs, or those of `token` if each has its own.
    pub fn scores(&self, token: usize) -> &[f32] {
        self.outputs.row(if self.is_by_token() { token } else { 0 }).unwrap_or_default()
    }
}

impl Token {
    /// The first `count` tokens that a network makes of a signal of so many `frames`.
    pub fn framed(framing: Framing, frames: usize, count: usize) -> Vec<Token> {
        let class_tokens = count.min(framing.class_tokens as usize);
        Token::of_frames(
            class_tokens,
            (class_tokens..count).map(|token| framing.frames_of(token, frames)),
        )
    }

    /// A network's tokens: any class tokens, then one for each stretch of frames, which is its span.
    /// Each is named after its first frame.
    pub fn of_frames(
        class_tokens: usize,
        spans: impl IntoIterator<Item = Range<usize>>,
    ) -> Vec<Token> {
        let class = vec![None; class_tokens];
        let token = |(word, span): (usize, Option<Range<usize>>)| {
            let text = span.as_ref().map_or("[CLS]".to_owned(), |span| format!("t{}", span.start));
            Token {
                id: word as u32,
                piece: text.clone(),
                text,
                special: span.is_none(),
                span: span.unwrap_or_default(),
                space_before: word > 0,
                word,
                ..Token::default()
            }
        };
        class.into_iter().chain(spans.into_iter().map(Some)).enumerate().map(token).collect()
    }
}
