//! What frames say.

use heapless::Vec;

use crate::{Place, Values, WindowPiece, WindowShape};

/// The most candidates that a [`Next`] holds.
pub const MAX_CANDIDATES: usize = 5;

/// The most dimensions that a tensor has.
pub const MAX_RANK: usize = 4;

/// The content of one frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message<'a> {
    /// The board and its model.
    Description(Description<'a>),
    /// A run begins: one sequence of tokens or time steps.
    Begin(Begin),
    /// One token of the run.
    Token(Token<'a>),
    /// Attention weights.
    Row(RowPiece<'a>),
    /// What a decoder expects next, or an encoder at a masked position.
    Next(Next<'a>),
    /// How long the arithmetic took.
    Timing(Timing),
    /// The run is over.
    End {
        /// How many tokens it had.
        tokens: u16,
    },
    /// Something went wrong on the board.
    Fault(Fault<'a>),
    /// Part of a named tensor.
    Tensor(TensorPiece<'a>),
    /// To the board: describe yourself, and send frames instead of text.
    Greet,
    /// To the board: run this text.
    Prompt(PromptPiece<'a>),
    /// To the board: go back to text.
    Leave,
    /// A kind of frame that is newer than this crate. Skip it.
    Unknown {
        /// Its kind byte.
        kind: u8,
    },
    /// The window that the run answers.
    Place(Place),
    /// To the board: run this window.
    Window(WindowPiece<'a>),
}

/// A board and the model on it. Names are cut to 64 bytes when they are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description<'a> {
    /// The board's name.
    pub board: &'a str,
    /// The model's name.
    pub model: &'a str,
    /// Attention layers.
    pub layers: u16,
    /// Heads in each layer.
    pub heads: u16,
    /// The most queries, and the most keys, in one run.
    pub positions: u16,
    /// Whether a query sees only itself and earlier keys.
    pub causal: bool,
    /// Whether the board runs text that it is sent.
    pub takes_prompts: bool,
    /// The checksum of the model's flash image, or 0.
    pub checksum: u32,
    /// The windows that the board runs when it is sent them, if it does.
    pub windows: Option<WindowShape>,
    /// How its tokens join up into a text.
    pub spelling: Spelling,
}

/// How the spellings of a board's tokens make a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spelling {
    /// Each is a word, unless `##` joins it to the one before.
    Words,
    /// They hold their own spaces, as such or as `▁`. One such as `<0x0A>` is that byte.
    Spaces,
    /// Each of their letters stands for a byte, as in GPT-2.
    Bytes,
}

impl<'a> Description<'a> {
    /// A board whose queries see every key, and which takes no prompts.
    pub const fn new(
        board: &'a str,
        model: &'a str,
        layers: u16,
        heads: u16,
        positions: u16,
    ) -> Self {
        let (causal, takes_prompts, checksum) = (false, false, 0);
        Self {
            board,
            model,
            layers,
            heads,
            positions,
            causal,
            takes_prompts,
            checksum,
            windows: None,
            spelling: Spelling::Words,
        }
    }

    /// Says whether a query sees only itself and earlier keys.
    pub const fn with_causal(self, causal: bool) -> Self {
        Self { causal, ..self }
    }

    /// Says that the board runs text that it is sent.
    pub const fn with_prompts(self) -> Self {
        Self { takes_prompts: true, ..self }
    }

    /// Says that the board runs windows that it is sent.
    pub const fn with_windows(self, shape: WindowShape) -> Self {
        Self { windows: Some(shape), ..self }
    }

    /// Says how its tokens join up into a text.
    pub const fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// Names the flash image, so that a PC that has the same one can check the weights.
    pub const fn with_checksum(self, checksum: u32) -> Self {
        Self { checksum, ..self }
    }
}

/// The start of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Begin {
    /// The tokens or time steps that are given. Any later ones are generated.
    pub given: u16,
    /// The prompt or window that this run answers, or 0 when the board chose the input.
    pub request: u16,
    /// How many of the given tokens are carried over from the run before, whose text this one
    /// continues. They need have no rows.
    pub carried: u16,
}

impl Begin {
    /// A run over `given` tokens or time steps that the board chose itself.
    pub const fn new(given: u16) -> Self {
        Self { given, request: 0, carried: 0 }
    }

    /// Marks the run as the sequel of the last, from which its first `carried` tokens come.
    pub const fn carrying(self, carried: u16) -> Self {
        Self { carried, ..self }
    }

    /// Marks the run as the answer to a [`PromptPiece::request`].
    pub const fn answering(self, request: u16) -> Self {
        Self { request, ..self }
    }
}

/// One token, or the label of one time step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token<'a> {
    /// Its place in the run.
    pub position: u16,
    /// Its place in the vocabulary.
    pub id: u32,
    /// Its spelling.
    pub text: &'a str,
}

/// Which row of which attention map. All three count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowId {
    /// The layer.
    pub layer: u16,
    /// The head within the layer.
    pub head: u16,
    /// The position that is looking.
    pub query: u16,
}

/// Consecutive weights of one row. A row of up to 115 keys comes in one piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowPiece<'a> {
    /// The row.
    pub id: RowId,
    /// The length of the whole row. Later keys are masked.
    pub keys: u16,
    /// The key of the first weight here. The piece ends at or before `keys`.
    pub offset: u16,
    /// The weights.
    pub weights: Values<'a>,
}

/// A token that may come next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Candidate<'a> {
    /// Its place in the vocabulary.
    pub id: u32,
    /// Its probability, from 0 to 1.
    pub probability: f32,
    /// Its spelling, which is cut to 32 bytes when it is sent.
    pub text: &'a str,
}

/// The likeliest tokens to follow a position or, from an encoder, to stand at it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Next<'a> {
    /// The position.
    pub position: u16,
    /// Likeliest first.
    pub candidates: Vec<Candidate<'a>, MAX_CANDIDATES>,
}

/// The time that the board spent computing, without the time that it spent sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// How many tokens were computed.
    pub tokens: u16,
    /// How long they took.
    pub micros: u32,
}

/// An error on the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault<'a> {
    /// Its kind.
    pub code: FaultCode,
    /// The prompt that caused it, or 0.
    pub request: u16,
    /// What happened, for a person to read.
    pub text: &'a str,
}

/// The kind of a [`Fault`]. Firmware may use 128 and above for its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultCode(pub u8);

impl FaultCode {
    /// Bytes arrived that were not a frame, or some were lost. Sending again may work.
    pub const GARBLED: Self = Self(1);
    /// A frame arrived in another version of the protocol.
    pub const VERSION: Self = Self(2);
    /// The prompt is empty, too long or not text that the model reads, or the window is not one that the model takes.
    pub const PROMPT: Self = Self(3);
    /// The model cannot run: its flash image is corrupt, for example.
    pub const MODEL: Self = Self(4);
}

/// Consecutive values of a named, row-major tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorPiece<'a> {
    /// The explorer knows `q`, `k`, `v`, `weights` and `output`.
    pub name: &'a str,
    /// The shape of the whole tensor, whose size fits a `u32`.
    pub shape: Vec<u16, MAX_RANK>,
    /// The index of the first value here. The piece ends within the tensor.
    pub offset: u32,
    /// The values.
    pub values: Values<'a>,
}

/// Consecutive bytes of a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PromptPiece<'a> {
    /// A number other than 0 that the board repeats in its answer.
    pub request: u16,
    /// The length of the whole prompt.
    pub length: u16,
    /// Where these bytes start. The piece ends at or before `length`.
    pub offset: u16,
    /// The bytes.
    pub bytes: &'a [u8],
}

/// How many values a tensor of this shape holds, if that fits a `u32`.
pub(crate) fn volume(shape: &[u16]) -> Option<u32> {
    shape.iter().try_fold(1u32, |volume, &size| volume.checked_mul(size.into()))
}

/// Whether `count` values from `offset` on lie within `total`.
pub(crate) fn within(offset: u32, count: usize, total: u32) -> bool {
    let end = u32::try_from(count).ok().and_then(|count| offset.checked_add(count));
    end.is_some_and(|end| end <= total)
}
