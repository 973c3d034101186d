//! The numbers of version 2's fields and of their codes. A released number keeps its meaning.

#![allow(missing_docs, reason = "`docs/formats.md` says what each stands for")]

use crate::text::tokenizer::rules::{Cuts, Prefix};
use crate::text::tokenizer::spelling::Spelling;
use crate::{Activation, Family, Norm};

pub const VERSION: u32 = 2;

/// A text model in integers has the same fields under this version, and other tensors.
pub const INTEGER_VERSION: u32 = 4;

/// A field with this tag or a higher one never changes a result, so a reader may skip it.
pub const FIRST_SKIPPABLE: u32 = 1 << 31;

/// Every [`Tag`] is below this.
pub const LIMIT: usize = 128;

/// The tag of a field. One that is absent reads as 0 or as empty, so a new field's 0 must mean what
/// images without it have always meant.
#[derive(Clone, Copy)]
pub enum Tag {
    Name = 1,
    Tensors = 2,

    Family = 10,
    Vocab = 11,
    Positions = 12,
    TokenTypes = 13,
    Width = 14,
    Inner = 15,
    Heads = 16,
    KvHeads = 17,
    HeadDim = 18,
    EncoderLayers = 19,
    DecoderLayers = 20,
    Norm = 21,
    NormFirst = 22,
    Epsilon = 23,
    Activation = 24,
    Gated = 25,
    HeadActivation = 26,
    ScaleScores = 27,
    ScaleByLayer = 28,
    ScaleLogits = 29,
    StartToken = 30,
    EndTokens = 31,
    ScaleInput = 32,
    NormInput = 33,
    NormQueriesAndKeys = 34,
    NormOutputs = 35,
    ParallelResidual = 36,
    ScoreDim = 37,
    WindowLayers = 38,
    WindowReach = 39,

    // Only networks have these, and only their migration reads more than the first.
    Frames = 50,
    Channels = 51,
    Kernel = 52,
    Stride = 53,
    PaddingBefore = 54,
    PaddingAfter = 55,
    StemActivation = 56,
    ScaleStem = 57,
    ClassToken = 58,
    PositionTable = 59,
    Causal = 60,
    FinalNorm = 61,
    Pooling = 62,
    SkipClassToken = 63,
    HeadNorm = 64,
    HeadInner = 65,
    Outputs = 66,

    Scheme = 70,
    Padding = 71,
    Theta = 72,
    Factor = 73,
    SlowTurns = 74,
    FastTurns = 75,
    Buckets = 76,
    MaxDistance = 77,
    UnrotatedDims = 78,
    WindowRotary = 79,
    Yarn = 80,
    WindowYarn = 81,

    Tokenizer = 100,
    Lowercase = 101,
    LongestWord = 102,
    Unknown = 103,
    Opening = 104,
    Closing = 105,
    PieceEnds = 106,
    PieceOrder = 107,
    SourceIds = 108,
    Specials = 109,
    Text = 110,
    Merges = 111,
    Spelling = 112,
    Prefix = 113,
    Cuts = 114,
    Classes = 115,
    Trims = 116,
    ByteFallback = 117,
    FusesUnknown = 118,
    SpellsSpecials = 119,
}

/// A [`Position`](crate::Position) without its values, which have fields of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Learned,
    AfterPadding,
    Rotary,
    Relative,
}

/// The kind of an image's tokenizer.
#[derive(Clone, Copy, PartialEq)]
pub enum TokenizerKind {
    None,
    WordPiece,
    Pairs,
}

// A code is a place in one of these lists, so they only ever grow at the end.
pub const FLAG: [bool; 2] = [false, true];
pub const FAMILIES: [Family; 12] = [
    Family::Bert,
    Family::DistilBert,
    Family::Roberta,
    Family::Gpt2,
    Family::Llama,
    Family::T5,
    Family::Qwen2,
    Family::Qwen3,
    Family::Mistral,
    Family::Gemma3,
    Family::GptNeoX,
    Family::ModernBert,
];
pub const NORMS: [Norm; 2] = [Norm::Layer, Norm::Rms];
pub const ACTIVATIONS: [Activation; 4] =
    [Activation::Gelu, Activation::GeluTanh, Activation::Silu, Activation::Relu];
pub const SCHEMES: [Scheme; 4] =
    [Scheme::Learned, Scheme::AfterPadding, Scheme::Rotary, Scheme::Relative];
pub const TOKENIZERS: [TokenizerKind; 3] =
    [TokenizerKind::None, TokenizerKind::WordPiece, TokenizerKind::Pairs];
pub const SPELLINGS: [Spelling; 3] = [Spelling::Plain, Spelling::Marked, Spelling::Bytes];
pub const PREFIXES: [Prefix; 4] =
    [Prefix::Never, Prefix::Always, Prefix::IfAbsent, Prefix::FirstIfAbsent];
pub const CUTS: [Cuts; 5] = [
    Cuts::Nowhere,
    Cuts::BeforeSpaces,
    Cuts::BeforeEachSpace,
    Cuts::ByClass,
    Cuts::ByClassAndNumeral,
];
