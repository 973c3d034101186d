//! What the parts of the forward pass hand to each other.

use super::reporter::Reporter;
use crate::text::plan::Memory;
use crate::{Config, Error, Model, Observer, Site, Stage};

/// Some consecutive tokens on their way through the model.
pub(crate) struct Batch<'a> {
    pub(crate) model: &'a Model<'a>,
    pub(crate) config: &'a Config,
    pub(crate) attender: &'a dyn Attender,
    /// Its `stream` and `branch` are cut to the batch.
    pub(crate) memory: Memory<'a>,
    pub(crate) reporter: Reporter<'a>,
    /// The position of the first token.
    pub(crate) first: usize,
    pub(crate) tokens: usize,
    /// The tokens that a cross-attention sees.
    pub(crate) source: usize,
}

/// Where an attention's keys and values are kept: in a session's cache, or with a text's variants.
pub(crate) trait Attender {
    /// Gives a self-attention's projected queries and keys their positions.
    fn place(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error>;
    /// Fills the attention's buffers with the heads' outputs, and shows the observer the weights.
    fn attend(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error>;
}

impl<'a> Batch<'a> {
    /// `tokens` tokens from the position `first`, for which `memory` is cut.
    #[inline]
    pub(crate) fn new(
        model: &'a Model<'a>,
        attender: &'a dyn Attender,
        memory: Memory<'a>,
        (first, tokens): (usize, usize),
        observer: &'a mut dyn Observer,
    ) -> Self {
        let (config, reporter) = (model.config(), Reporter::new(model, observer, first));
        Self { model, config, attender, memory, reporter, first, tokens, source: 0 }
    }

    pub(crate) fn report_stream(&mut self, site: Site, stage: Stage) {
        self.reporter.report(site, stage, self.config.width, self.memory.stream);
    }

    pub(crate) fn report_branch(&mut self, site: Site, stage: Stage) {
        self.reporter.report(site, stage, self.config.width, self.memory.branch);
    }
}
