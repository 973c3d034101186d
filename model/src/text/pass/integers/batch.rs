//! What the parts of the pass in integers hand to each other.

use super::reporter::Reporter;
use crate::ops::int8::Scale;
use crate::ops::vector::take;
use crate::text::plan::integers::{Caches, Memory, cast};
use crate::{Config, Model, Observer};

/// Some consecutive tokens on their way through the model.
pub(super) struct Batch<'a> {
    pub model: &'a Model<'a>,
    pub config: &'a Config,
    pub stream: Scaled<'a>,
    pub branch: Scaled<'a>,
    pub caches: Caches<'a>,
    pub work: &'a mut [i16],
    pub scratch: &'a mut [i32],
    pub reporter: Reporter<'a>,
    /// The position of the first token.
    pub first: usize,
    pub tokens: usize,
}

/// A vector for each token, and what one unit of them stands for.
pub(super) struct Scaled<'a> {
    pub values: &'a mut [i16],
    pub scale: Scale,
}

impl<'a> Batch<'a> {
    /// `memory` has room for the tokens.
    #[inline]
    pub fn new(
        model: &'a Model<'a>,
        Memory { caches, stream, branch, work, row, scratch }: Memory<'a>,
        (first, tokens): (usize, usize),
        observer: &'a mut dyn Observer,
    ) -> Self {
        let config = model.config();
        let [stream, branch] = [stream, branch].map(|mut all| Scaled {
            values: take(&mut all, tokens * config.width),
            scale: const { Scale::at_least(1.0) },
        });
        let (work, reporter) = (cast(work), Reporter::new(observer, row, first));
        Self { model, config, stream, branch, caches, work, scratch, reporter, first, tokens }
    }
}
