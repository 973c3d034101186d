//! Chooses the scale of every stage, from how far calibration saw it reach.

use attnscope_model::int8::Scale;
use attnscope_model::internal::Slot;
use attnscope_model::{Error, Stage};

use super::calibration::Calibration;
use super::round::{byte_scale, wide_scale};
use super::source::{Point, Source};

pub(super) struct Scales<'a> {
    source: &'a Source<'a>,
    seen: &'a Calibration<'a>,
    /// The residual stream has one scale from the first layer to the last, so a sum needs no scaling.
    pub stream: Scale,
    /// That of the embedding tables. Their rows may be much smaller, if a norm follows.
    pub tables: Scale,
}

impl<'a> Scales<'a> {
    pub fn new(source: &'a Source<'a>, seen: &'a Calibration<'a>) -> Result<Self, Error> {
        // Any rows may meet, whichever calibration saw.
        let mut tables = 0.0;
        for &(slot, _) in source.slots.iter().filter(|(slot, _)| slot.is_table()) {
            tables +=
                source.read(slot)?.0.iter().fold(0.0, |peak: f64, &x| peak.max(x.abs().into()));
        }
        let is_normed = source.has(Slot::EmbeddingNorm);
        let is_in_stream = |stage| match stage {
            Stage::Embedding => !is_normed,
            Stage::AttentionNorm | Stage::FeedForwardNorm => !source.config().norm_first,
            Stage::Input | Stage::Projected | Stage::AttentionResidual => true,
            Stage::FeedForward | Stage::FeedForwardResidual => true,
            _ => false,
        };
        let points = seen.stages.keys().filter(|(_, stage)| is_in_stream(*stage));
        let least = if is_normed { 0.0 } else { tables };
        let stream = wide_scale(points.map(|&point| seen.peak(point)).fold(least, f64::max));
        Ok(Self {
            source,
            seen,
            stream,
            tables: if is_normed { wide_scale(tables) } else { stream },
        })
    }

    pub fn at(&self, point @ (site, stage): Point) -> Scale {
        let source = self.source;
        match stage {
            Stage::Query | Stage::Key | Stage::Value => {
                byte_scale(self.seen.peak(point), self.seen.samples)
            }
            Stage::Joined => self.at((site, Stage::Value)).shifted(-8),
            Stage::AttentionNorm | Stage::FeedForwardNorm if source.config().norm_first => {
                wide_scale(self.seen.peak(point))
            }
            Stage::Output if source.has(Slot::FinalNorm(site.kind)) => {
                wide_scale(self.seen.peak(point))
            }
            Stage::Inner | Stage::FeedForwardOutputNorm => wide_scale(self.seen.peak(point)),
            _ => self.stream,
        }
    }
}
