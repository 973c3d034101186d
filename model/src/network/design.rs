//! The sizes and choices of a network that reads windows of a signal.

use core::ops::Range;

use attnscope_kernel::Linear;

use crate::text::weights::slot::{Shape, Slot};
use crate::{Activation, Config, Error, Family, Kind, Model};

/// How a network turns its tokens' vectors into those that its head reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pooling {
    /// The head reads each token.
    None,
    /// The mean of the tokens.
    Mean,
    /// The largest value in each dimension.
    Max,
    /// The first token, which is the class token if there is one.
    First,
    /// The last token.
    Last,
}

/// A network's sizes and choices, in the order of its forward pass.
///
/// Every norm is a LayerNorm with an ε of 1e-5. To make a design, change the fields of the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Design {
    /// The frames in a window.
    pub frames: usize,
    /// The values in a frame.
    pub channels: usize,
    /// The frames that the stem reads for one token. A linear stem reads 1.
    pub kernel: usize,
    /// The frames from one token to the next.
    pub stride: usize,
    /// The frames of zeros before the window, and after it.
    pub padding: [usize; 2],
    /// What follows the stem.
    pub stem_activation: Option<Activation>,
    /// Whether that is then multiplied by `√width`.
    pub scale_stem: bool,
    /// Whether a learned token goes in front.
    pub class_token: bool,
    /// Whether a row of a table is added to each token, the class token too.
    pub positions: bool,
    /// The size of the vector that passes from block to block.
    pub width: usize,
    /// The size of the feed-forward network's inner vector.
    pub inner: usize,
    /// The number of blocks.
    pub layers: usize,
    /// The heads in each block.
    pub heads: usize,
    /// Whether a norm comes before each step of a block, or after its residual sum.
    pub norm_first: bool,
    /// The feed-forward network's non-linearity.
    pub activation: Activation,
    /// Whether a token sees only those up to itself.
    pub causal: bool,
    /// Whether a norm follows the last block.
    pub final_norm: bool,
    /// Which vectors the head reads.
    pub pooling: Pooling,
    /// Whether the pooling leaves out the class token.
    pub skip_class_token: bool,
    /// Whether the head starts with a norm.
    pub head_norm: bool,
    /// The size of the head's inner vector, or 0 if the head is one linear layer.
    pub head_inner: usize,
    /// The non-linearity of the head's inner vector.
    pub head_activation: Activation,
    /// The values that the head gives for each vector.
    pub outputs: usize,
}

/// Every size is 1, and every optional part is absent.
impl Default for Design {
    fn default() -> Self {
        Self {
            frames: 1,
            channels: 1,
            kernel: 1,
            stride: 1,
            padding: [0, 0],
            stem_activation: None,
            scale_stem: false,
            class_token: false,
            positions: false,
            width: 1,
            inner: 1,
            layers: 1,
            heads: 1,
            norm_first: false,
            activation: Activation::Relu,
            causal: false,
            final_norm: false,
            pooling: Pooling::None,
            skip_class_token: false,
            head_norm: false,
            head_inner: 0,
            head_activation: Activation::Relu,
            outputs: 1,
        }
    }
}

/// The slots outside a network's blocks.
const ENDS: [Slot; 8] = [
    Slot::Stem,
    Slot::ClassToken,
    Slot::Positions,
    Slot::FinalNorm(Kind::Encoder),
    Slot::FinalNorm(Kind::Decoder),
    Slot::HeadNorm,
    Slot::HeadDense,
    Slot::Unembedding,
];

impl Design {
    /// The most tokens in a window.
    pub const MAX_TOKENS: usize = 4096;

    /// The largest of any other size. With it, no product of two sizes overflows 32 bits.
    pub const MAX_SIZE: usize = (1 << 16) - 1;

    /// The values in a window: `[frames][channels]`.
    pub const fn input_len(&self) -> usize {
        self.frames.saturating_mul(self.channels)
    }

    /// The tokens that the blocks see, the class token among them.
    pub fn tokens(&self) -> usize {
        self.stem_tokens().saturating_add(self.class_token.into())
    }

    /// The rows of the output: one if the tokens are pooled, and else one for each.
    pub fn output_rows(&self) -> usize {
        match self.pooling {
            Pooling::None => self.tokens().saturating_sub(self.skip_class_token.into()),
            _ => 1,
        }
    }

    /// The values in the output: `[rows][outputs]`.
    pub fn output_len(&self) -> usize {
        self.output_rows().saturating_mul(self.outputs)
    }

    /// The size of one head's query, key and value.
    pub fn head_dim(&self) -> usize {
        self.width.checked_div(self.heads).unwrap_or(0)
    }

    /// The kind of every attention in the network.
    pub const fn kind(&self) -> Kind {
        if self.causal { Kind::Decoder } else { Kind::Encoder }
    }

    /// The frames of the window that a token is made from. The class token has none.
    pub fn frames_of(&self, token: usize) -> Range<usize> {
        let Some(index) = token.checked_sub(self.class_token.into()) else { return 0..0 };
        let start = index.saturating_mul(self.stride);
        let frame = |padded: usize| padded.saturating_sub(self.padding[0]).min(self.frames);
        frame(start)..frame(start.saturating_add(self.kernel))
    }

    /// Checks all that the forward pass takes for granted.
    ///
    /// # Errors
    ///
    /// If a size is 0 or too large, or the heads do not divide the width.
    pub fn check(&self) -> Result<(), Error> {
        #[inline(never)]
        fn within(
            what: &'static str,
            value: usize,
            least: usize,
            most: usize,
        ) -> Result<(), Error> {
            let is_within = (least..=most).contains(&value);
            is_within.then_some(()).ok_or(Error::Size { what, value, least, most })
        }
        let size = |what, value| within(what, value, 1, Self::MAX_SIZE);
        size("number of frames", self.frames)?;
        size("number of channels", self.channels)?;
        size("kernel size", self.kernel)?;
        size("stride", self.stride)?;
        size("length of the padded window", self.padded_frames())?;
        size("number of values in a kernel", self.kernel.saturating_mul(self.channels))?;
        size("width", self.width)?;
        size("feed-forward size", self.inner)?;
        size("number of heads", self.heads)?;
        size("number of outputs", self.outputs)?;
        within("head's inner size", self.head_inner, 0, Self::MAX_SIZE)?;
        within("number of layers", self.layers, 1, Config::MAX_LAYERS)?;
        within(
            "number of tokens",
            self.tokens(),
            1 + usize::from(self.class_token),
            Self::MAX_TOKENS,
        )?;
        if !self.width.is_multiple_of(self.heads) {
            return Err(Error::Config("the heads divide the width"));
        }
        if self.skip_class_token && !self.class_token {
            return Err(Error::Config("only a class token is left out of the pooling"));
        }
        Ok(())
    }

    #[doc(hidden)]
    pub const fn padded_frames(&self) -> usize {
        self.frames.saturating_add(self.padding[0]).saturating_add(self.padding[1])
    }

    /// The tokens that the stem makes.
    #[doc(hidden)]
    pub fn stem_tokens(&self) -> usize {
        let room = self.padded_frames().checked_sub(self.kernel);
        room.and_then(|room| room.checked_div(self.stride))
            .map_or(0, |steps| steps.saturating_add(1))
    }

    /// What the blocks need to know.
    #[doc(hidden)]
    pub fn config(&self) -> Config {
        let layers = |kind| if self.kind() == kind { self.layers } else { 0 };
        Config {
            family: Family::Network,
            vocab: self.outputs,
            positions: self.tokens(),
            width: self.width,
            inner: self.inner,
            heads: self.heads,
            kv_heads: self.heads,
            head_dim: self.head_dim(),
            encoder_layers: layers(Kind::Encoder),
            decoder_layers: layers(Kind::Decoder),
            norm_first: self.norm_first,
            activation: self.activation,
            head_activation: self.head_activation,
            epsilon: 1e-5,
            ..Config::PLAIN
        }
    }

    /// Each slot that the network uses, with its shape.
    #[doc(hidden)]
    pub fn slots(&self) -> impl Iterator<Item = (Slot, Shape)> {
        let blocks = (0..self.layers).flat_map(|layer| Slot::of(self.kind().layer(layer)));
        ENDS.into_iter().chain(blocks).filter_map(|slot| Some((slot, self.shape(slot)?)))
    }

    /// A slot's shape, if the network uses it.
    pub(crate) fn shape(&self, slot: Slot) -> Option<Shape> {
        if matches!(slot, Slot::Block(..)) {
            slot.shape(&self.config())
        } else {
            self.end_shape(slot)
        }
    }

    /// The same, for a slot outside the blocks.
    pub(crate) fn end_shape(&self, slot: Slot) -> Option<Shape> {
        let Self { width, head_inner, .. } = *self;
        let (is_used, rows, cols) = match slot {
            Slot::Stem => (true, width, self.kernel.saturating_mul(self.channels)),
            Slot::ClassToken => (self.class_token, 1, width),
            Slot::Positions => (self.positions, self.tokens(), width),
            Slot::FinalNorm(kind) => (self.final_norm && kind == self.kind(), width, 1),
            Slot::HeadNorm => (self.head_norm, width, 1),
            Slot::HeadDense => (head_inner > 0, head_inner, width),
            Slot::Unembedding => {
                (true, self.outputs, if head_inner > 0 { head_inner } else { width })
            }
            _ => (false, 0, 0),
        };
        is_used.then_some(Shape { rows, cols })
    }
}

impl<'a> Model<'a> {
    /// A linear layer of a network's stem or head, whose shape only its design knows.
    #[doc(hidden)]
    pub fn network_linear(&self, design: &Design, slot: Slot) -> Result<Linear<'a>, Error> {
        self.shaped(slot, design.end_shape(slot))
    }
}
