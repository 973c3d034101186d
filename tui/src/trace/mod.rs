//! What every source yields and every view reads: tokens, attention and predictions.

mod attention;
mod lens;
mod map;
mod rows;
mod settings;
mod token;

pub use attention::Attention;
pub use lens::{Lens, Measure};
pub use map::{Axis, Cell, Map};
pub use rows::Rows;
pub use settings::{BackendChoice, Compute, Rules, Store};
pub use token::{CONTINUED, Token, sentence};

/// Which of a model's attentions is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// An encoder's self-attention.
    Encoder,
    /// A decoder's causal self-attention.
    Decoder,
    /// A decoder's attention to the encoder's output.
    Cross,
}

/// One candidate for a token.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// The candidate.
    pub token: Token,
    /// Its probability.
    pub p: f32,
}

/// The likeliest words at one `[MASK]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Blank {
    /// Where the `[MASK]` stands among the tokens.
    pub position: usize,
    /// The candidates, likeliest first.
    pub candidates: Vec<Prediction>,
}

/// One run of a model, one tensor file, or one sequence from a board.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// The name of the model or the file. Safe for a terminal.
    pub model: String,
    /// A decoder's candidates for the next token, likeliest first.
    pub next: Vec<Prediction>,
    /// An encoder's candidates at each `[MASK]`, if it has the head for that.
    pub blanks: Vec<Blank>,
    /// Never empty.
    attentions: Vec<Attention>,
}

impl Trace {
    /// A trace of one attention, without predictions.
    pub fn new(model: &str, attention: Attention) -> Self {
        let model = crate::text::safe(model).into_owned();
        Trace { model, next: Vec::new(), blanks: Vec::new(), attentions: vec![attention] }
    }

    /// Self-attention among `tokens`, from rows that were computed elsewhere.
    pub fn from_rows(model: &str, tokens: Vec<Token>, rows: Rows) -> Self {
        let tokens: std::sync::Arc<[Token]> = tokens.into();
        let kind = if rows.causal { Kind::Decoder } else { Kind::Encoder };
        Trace::new(model, Attention::from_rows(kind, tokens.clone(), tokens, rows))
    }

    /// The one attention or, of an encoder-decoder, the encoder's, the decoder's and the cross.
    pub fn attentions(&self) -> &[Attention] {
        &self.attentions
    }

    /// The attention over the input text.
    pub fn primary(&self) -> &Attention {
        &self.attentions[0]
    }

    /// The attention of one kind, if the source has it.
    pub fn attention(&self, kind: Kind) -> Option<&Attention> {
        self.attentions.iter().find(|attention| attention.kind() == kind)
    }

    /// The tokens of the input text.
    pub fn tokens(&self) -> &[Token] {
        self.primary().keys()
    }
}
