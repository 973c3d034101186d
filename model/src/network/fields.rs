//! Reads the fields of a network's image.

use super::design::{Design, Pooling};
use crate::Activation;
use crate::image::error::ImageError;
use crate::image::v2::directory::Directory;
use crate::image::v2::fields::Fields;
use crate::image::v2::read::sections;
use crate::image::v2::tags::{ACTIVATIONS, FLAG, Tag};

/// A code is a place in this list or the next, so they only ever grow at the end.
pub const STEM_ACTIVATIONS: [Option<Activation>; 5] = [
    None,
    Some(Activation::Gelu),
    Some(Activation::GeluTanh),
    Some(Activation::Silu),
    Some(Activation::Relu),
];
/// The codes of the poolings.
pub const POOLINGS: [Pooling; 5] =
    [Pooling::None, Pooling::Mean, Pooling::Max, Pooling::First, Pooling::Last];

/// The design and the directory. Neither is checked yet.
pub(super) fn read_network(image: &[u8]) -> Result<(Design, Directory<'_>), ImageError> {
    let (mut fields, data) = sections(image).ok_or(ImageError::Malformed("list of fields"))?;
    let (_, records) = (fields.bytes(Tag::Name), fields.records(Tag::Tensors));
    let design = design(&mut fields);
    if design.frames == 0 {
        return Err(ImageError::NotANetwork);
    }
    fields.finish()?;
    Ok((design, Directory::unchecked(records, data)))
}

/// The bytes of an image's name.
pub(super) fn name(image: &[u8]) -> Option<&[u8]> {
    Some(sections(image)?.0.bytes(Tag::Name))
}

fn design(fields: &mut Fields<'_>) -> Design {
    Design {
        width: fields.size(Tag::Width),
        inner: fields.size(Tag::Inner),
        heads: fields.size(Tag::Heads),
        layers: fields.size(Tag::EncoderLayers),
        norm_first: fields.choice(Tag::NormFirst, &FLAG),
        activation: fields.choice(Tag::Activation, &ACTIVATIONS),
        head_activation: fields.choice(Tag::HeadActivation, &ACTIVATIONS),
        frames: fields.size(Tag::Frames),
        channels: fields.size(Tag::Channels),
        kernel: fields.size(Tag::Kernel),
        stride: fields.size(Tag::Stride),
        padding: [fields.size(Tag::PaddingBefore), fields.size(Tag::PaddingAfter)],
        stem_activation: fields.choice(Tag::StemActivation, &STEM_ACTIVATIONS),
        scale_stem: fields.choice(Tag::ScaleStem, &FLAG),
        class_token: fields.choice(Tag::ClassToken, &FLAG),
        positions: fields.choice(Tag::PositionTable, &FLAG),
        causal: fields.choice(Tag::Causal, &FLAG),
        final_norm: fields.choice(Tag::FinalNorm, &FLAG),
        pooling: fields.choice(Tag::Pooling, &POOLINGS),
        skip_class_token: fields.choice(Tag::SkipClassToken, &FLAG),
        head_norm: fields.choice(Tag::HeadNorm, &FLAG),
        head_inner: fields.size(Tag::HeadInner),
        outputs: fields.size(Tag::Outputs),
    }
}
