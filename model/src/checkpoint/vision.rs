//! The tensors that only a model for pictures has.

use std::format;
use std::string::String;
use std::vec::Vec;

use super::error::CheckpointError as E;
use super::files::Files;
use super::layout::{Located, Span};
use super::locate::Finder;
use super::unused::Known;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Family};

/// What turns a patch of a picture into a vector.
pub(super) struct Stem {
    /// The pixels along a side of a patch.
    pub patch: usize,
    /// As `[width, colour, row, column]`.
    pub projection: Located,
    /// DINOv2's LayerScale: a gain for each output of a slot.
    gains: Vec<(Slot, Span)>,
}

/// The stem, if the model reads pictures. Its tensors become `known`.
pub(super) fn find(finder: &Finder<'_>, known: &mut Known) -> Result<Option<Stem>, E> {
    let (Some(patch), config) = (finder.description.patch, &finder.description.config) else {
        return Ok(None);
    };
    // Only training uses it.
    known.tensors.insert(format!("{}embeddings.mask_token", finder.prefix));
    let mut span = |name: &str, shape: &[usize]| {
        let name: String = format!("{}{name}", finder.prefix);
        known.tensors.insert(name.clone());
        finder.span(&[name], shape)
    };
    let width = config.width;
    let weight = span("embeddings.patch_embeddings.projection.weight", &[width, 3, patch, patch])?;
    let bias = Some(span("embeddings.patch_embeddings.projection.bias", &[width])?);
    let mut gains = Vec::new();
    for site in config.sites().filter(|_| config.family == Family::Dinov2) {
        for (number, part) in [(1, Part::Output), (2, Part::Down)] {
            let name = format!("encoder.layer.{}.layer_scale{number}.lambda1", site.layer);
            gains.push((Slot::Block(site, part), span(&name, &[width])?));
        }
    }
    Ok(Some(Stem { patch, projection: Located { weight, transposed: None, bias }, gains }))
}

impl Stem {
    /// Multiplies each gain into the layer before it, so that the pass need not know of it.
    pub fn fold_gains(
        &self,
        config: &Config,
        slots: &mut [Option<Located>],
        files: &mut Files,
    ) -> Result<(), Error> {
        for (slot, gains) in &self.gains {
            let Some(located) = slot.index(config).and_then(|at| slots[at].as_mut()) else {
                continue;
            };
            let gains = gains.floats(files)?;
            for span in std::iter::once(&mut located.weight).chain(&mut located.bias) {
                let values = span.floats(files)?;
                let rows = values.chunks(values.len() / gains.len()).zip(&gains);
                *span = Span::hold_floats(
                    rows.flat_map(|(row, gain)| row.iter().map(move |x| x * gain)),
                    files,
                );
            }
        }
        Ok(())
    }
}
