//! The one design that a network had in version 2: a stem, blocks, a pooling and a head.

use anyhow::{Result, ensure};
use attnscope_model::Activation;
use attnscope_model::internal::Fields;
use attnscope_model::internal::tags::{ACTIVATIONS, FLAG, Tag};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    None,
    Mean,
    Max,
    First,
    Last,
}

#[derive(Clone, Copy, Debug)]
pub struct Design {
    pub frames: usize,
    pub channels: usize,
    pub kernel: usize,
    pub stride: usize,
    pub padding: [usize; 2],
    pub stem_activation: Option<Activation>,
    /// Whether the stem's result is multiplied by √width.
    pub scale_stem: bool,
    pub class_token: bool,
    pub positions: bool,
    pub width: usize,
    pub inner: usize,
    pub layers: usize,
    pub heads: usize,
    pub norm_first: bool,
    pub activation: Activation,
    pub causal: bool,
    pub final_norm: bool,
    pub pooling: Pooling,
    pub skip_class_token: bool,
    pub head_norm: bool,
    /// The width between the head's two linear layers, or 0 if it has one.
    pub head_inner: usize,
    pub head_activation: Activation,
    pub outputs: usize,
}

impl Design {
    pub fn read(fields: &mut Fields<'_>) -> Result<Self> {
        use Activation::{Gelu, GeluTanh, Relu, Silu};
        use Pooling::{First, Last, Max, Mean};
        let after_stem = [None, Some(Gelu), Some(GeluTanh), Some(Silu), Some(Relu)];
        let design = Self {
            frames: fields.size(Tag::Frames),
            channels: fields.size(Tag::Channels),
            kernel: fields.size(Tag::Kernel),
            stride: fields.size(Tag::Stride),
            padding: [fields.size(Tag::PaddingBefore), fields.size(Tag::PaddingAfter)],
            stem_activation: fields.choice(Tag::StemActivation, &after_stem),
            scale_stem: fields.choice(Tag::ScaleStem, &FLAG),
            class_token: fields.choice(Tag::ClassToken, &FLAG),
            positions: fields.choice(Tag::PositionTable, &FLAG),
            width: fields.size(Tag::Width),
            inner: fields.size(Tag::Inner),
            layers: fields.size(Tag::EncoderLayers),
            heads: fields.size(Tag::Heads),
            norm_first: fields.choice(Tag::NormFirst, &FLAG),
            activation: fields.choice(Tag::Activation, &ACTIVATIONS),
            causal: fields.choice(Tag::Causal, &FLAG),
            final_norm: fields.choice(Tag::FinalNorm, &FLAG),
            pooling: fields.choice(Tag::Pooling, &[Pooling::None, Mean, Max, First, Last]),
            skip_class_token: fields.choice(Tag::SkipClassToken, &FLAG),
            head_norm: fields.choice(Tag::HeadNorm, &FLAG),
            head_inner: fields.size(Tag::HeadInner),
            head_activation: fields.choice(Tag::HeadActivation, &ACTIVATIONS),
            outputs: fields.size(Tag::Outputs),
        };
        fields.finish()?;
        ensure!(design.is_possible(), "its design is not one that any release wrote");
        Ok(design)
    }

    fn is_possible(&self) -> bool {
        let Self { frames, channels, kernel, stride, width, inner, layers, heads, outputs, .. } =
            *self;
        let sizes = [frames, channels, kernel, stride, width, inner, layers, heads, outputs];
        let padded = frames + self.padding[0] + self.padding[1];
        sizes
            .iter()
            .chain([&padded, &(self.head_inner + 1)])
            .all(|size| (1..1 << 16).contains(size))
            && kernel <= padded
            && width.is_multiple_of(heads)
            && (self.class_token || !self.skip_class_token)
    }

    /// How many tokens the stem makes.
    pub fn places(&self) -> usize {
        (self.frames + self.padding[0] + self.padding[1] - self.kernel) / self.stride + 1
    }
}
