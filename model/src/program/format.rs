//! The records of a network's image, which a chip reads where they lie and a PC writes as they are.
//!
//! This is version 3 of the flash image. `docs/formats.md` describes it, and a stored number keeps
//! its meaning.

use core::ops::Range;

use bytemuck::{Pod, try_cast_slice};

pub use crate::image::envelope::NETWORK_VERSION as VERSION;
use crate::{Kind, Stage};

/// The axes of an operation. It loops over the first three, and works on a row of the last.
pub const RANK: usize = 4;

/// The most values that one operation gives.
pub const MAX_RESULT: usize = 1 << 28;

/// Stands for no axis, and for no limit.
pub const NONE: u32 = u32::MAX;

/// Declares records whose fields are all public, and which are read from an image in place.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }
    )*};
}
pub(super) use records;

records! {
    /// What follows the preamble.
    Header {
        /// UTF-8.
        name: Span,
        /// A [`PortRecord`] for each input.
        inputs: Span,
        /// One for each output.
        outputs: Span,
        /// For each operation, a [`Head`] and then the settings of its operator.
        operations: Span,
        /// The words of the arena.
        arena: u32,
        /// The words of scratch that the operations need on every target.
        scratch: u32,
        /// The widest keys and values of an attention in floats, whose scratch depends on the target.
        head_dims: [u32; 2],
        /// How many attentions there are.
        layers: u32,
        /// 1 if every attention is causal.
        is_causal: u32,
        /// The bits of a weight: 32 or 16 for a program in floats, and 8 for one in integers.
        weight_bits: u32,
        /// How the first attention's keys lie along the first input.
        framing: Framing,
        /// Zeros, unless a run is one step of a stream.
        stream: Stream,
    }

    /// Says that a run takes one frame, and that the arena keeps what later frames need of it. The
    /// arena's last word counts the frames.
    Stream {
        /// A multiple of every ring's length. The count goes back by this when it reaches twice this.
        period: u32,
        /// The most frames between resets, or [`NONE`].
        limit: u32,
    }

    /// Some bytes of the image.
    Span {
        /// From the start of the image.
        offset: u32,
        /// In bytes.
        len: u32,
    }

    /// Says that each token is made from some frames of a signal.
    Framing {
        /// The input's axis of time, or [`NONE`] if the tokens do not lie along one axis.
        axis: u32,
        /// How many tokens that cover no frames come first.
        class_tokens: u32,
        /// The frames that one token covers.
        kernel: u32,
        /// The frames from one token to the next.
        stride: u32,
        /// How many frames before the signal the first of those tokens starts.
        padding: u32,
    }

    /// An input or an output.
    PortRecord {
        /// UTF-8.
        name: Span,
        /// The size of each axis, as a `u32`.
        shape: Span,
        /// The product of those.
        size: u32,
        /// 0 for real numbers, 1 for whole ones and 2 for flags.
        kind: u32,
        /// The axis along which a file stacks its samples, or [`NONE`] for a new first axis.
        batch_axis: u32,
        /// In a stream, the axis of size 1 along which a file has its frames.
        time_axis: u32,
        /// In a program of integers, one [`Channel`] or more, which the values take in turn.
        channels: Span,
        /// How many neighbouring values share a channel.
        channel_stride: u32,
        /// A unit of an output that is taken as integers is 2 to this power.
        exponent: i32,
    }

    /// Says that a 16-bit `x` stands for `(x + centre) · 2^exponent`.
    Channel {
        /// The power of two of one unit.
        exponent: i32,
        /// In those units.
        centre: i32,
    }

    /// What every operation starts with.
    Head {
        /// The code of its [`Operator`](super::Operator).
        operator: u8,
        /// A bit for each [`Detail`] at which it runs.
        details: u8,
        /// [`Head::IS_SHOWN`], [`Head::HIDES`] and [`Head::NEEDS_KEYS`].
        flags: u8,
        /// Its length in words, with its settings.
        words: u8,
        /// Its number in the report. Operations that do more or less of one job share it.
        number: u32,
        /// The sizes of its loops.
        shape: [u32; RANK],
        /// Where it writes. Each row is contiguous.
        output: View,
        /// The byte of the arena after the last that it writes.
        end: u32,
    }

    /// Some numbers of the arena or the image, along an operation's axes.
    View {
        /// [`View::ABSENT`], [`View::ARENA`], [`View::IMAGE`] or [`View::OUTPUT`].
        place: u8,
        /// 1 for 16-bit integers, and 0 for whatever else the operator reads.
        is_integers: u8,
        /// One unit of those integers is 2 to this power.
        exponent: i16,
        /// The first number's byte.
        offset: u32,
        /// How many numbers apart the neighbours along each axis are.
        strides: [u32; RANK],
    }
}

impl Header {
    pub(super) fn kind(&self) -> Kind {
        if self.is_causal == 1 { Kind::Decoder } else { Kind::Encoder }
    }
}

impl Framing {
    /// Which of a signal's `frames` a token is made from. A class token has none.
    pub fn frames_of(&self, token: usize, frames: usize) -> Range<usize> {
        let Some(index) = token.checked_sub(self.class_tokens as usize) else { return 0..0 };
        let start = index.saturating_mul(self.stride as usize);
        let frame = |padded: usize| padded.saturating_sub(self.padding as usize).min(frames);
        frame(start)..frame(start.saturating_add(self.kernel as usize))
    }
}

impl Head {
    /// An observer is shown its result.
    pub const IS_SHOWN: u8 = 1;
    /// Its result is a mask or masked scores, in which the least integer stands for −∞.
    pub const HIDES: u8 = 2;
    /// It is an attention or a softmax in integers, and is out of range if a mask leaves a query no key.
    /// Integers hide keys wholly, where a graph that masks with a finite number would still weigh them.
    pub const NEEDS_KEYS: u8 = 4;

    #[inline]
    pub(super) fn sizes(&self) -> [usize; RANK] {
        self.shape.map(|size| size as usize)
    }
}

impl View {
    /// An operand that is left out.
    pub const ABSENT: u8 = 0;
    /// An earlier result.
    pub const ARENA: u8 = 1;
    /// A constant.
    pub const IMAGE: u8 = 2;
    /// The operation's own output, so that it works in place.
    pub const OUTPUT: u8 = 3;
}

impl Span {
    /// Its bytes as `T`s, if they are in `image`, aligned and whole.
    #[inline]
    pub fn of<T: Pod>(self, image: &[u8]) -> Option<&[T]> {
        try_cast_slice(image.get(self.offset as usize..)?.get(..self.len as usize)?).ok()
    }
}

/// How much an observer asks to see. Rows that no output needs are computed only as far as it asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Nothing.
    Outputs = 0,
    /// Every attention's weights.
    Weights = 1,
    /// Those, each stage and the result of each operation.
    Stages = 2,
}

impl Detail {
    /// From the least to the most.
    pub const ALL: [Self; 3] = [Self::Outputs, Self::Weights, Self::Stages];

    /// Its bit in [`Head::details`].
    pub const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// The stages that a program can show. A stage's place here is its code, so this only grows at the end.
pub const STAGES: [Stage; 16] = [
    Stage::Embedding,
    Stage::Input,
    Stage::AttentionNorm,
    Stage::Query,
    Stage::Key,
    Stage::Value,
    Stage::Mask,
    Stage::Joined,
    Stage::Projected,
    Stage::AttentionResidual,
    Stage::FeedForwardNorm,
    Stage::Inner,
    Stage::FeedForward,
    Stage::FeedForwardResidual,
    Stage::Hidden,
    Stage::Output,
];

/// One operation of a list.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    /// What all operations have.
    pub head: &'a Head,
    /// The rest.
    pub settings: &'a [u8],
}

impl<'a> Operation<'a> {
    /// Takes the first operation off `list`, unless that is empty or damaged.
    #[inline]
    pub fn take(list: &mut &'a [u8]) -> Option<Self> {
        let head: &Head = first(list)?;
        let bytes = list.split_off(..usize::from(head.words) * size_of::<u32>())?;
        Some(Self { head, settings: bytes.get(size_of::<Head>()..)? })
    }

    /// Its settings, as its operator's record.
    #[inline]
    pub fn settings<T: Pod>(&self) -> Option<&'a T> {
        first(self.settings)
    }
}

/// The record at the start of `bytes`.
#[inline]
pub(super) fn first<T: Pod>(bytes: &[u8]) -> Option<&T> {
    bytemuck::try_from_bytes(bytes.get(..size_of::<T>())?).ok()
}
