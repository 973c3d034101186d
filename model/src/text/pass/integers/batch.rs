//! What the parts of the pass in integers hand to each other.

use super::reporter::{Audience, Reporter};
use crate::ops::int8::Scale;
use crate::text::plan::integers::{Layout, Memory};
use crate::text::weights::integers::Fault;
use crate::text::weights::slot::Part;
use crate::{Config, Model, Site};

/// Some consecutive tokens on their way through the model.
pub(crate) struct Batch<'a> {
    pub model: &'a Model<'a>,
    pub config: &'a Config,
    pub stream: Scaled<'a>,
    pub branch: Scaled<'a>,
    pub cache: &'a mut [i8],
    pub half_cache: usize,
    pub wide: &'a mut [f32],
    pub work: Work<'a>,
    pub reporter: Reporter<'a>,
    pub text: Option<&'static dyn TextSteps>,
    /// The position of the first token.
    pub first: usize,
    pub tokens: usize,
}

/// A vector for each token, and what one unit of them stands for.
pub(crate) struct Scaled<'a> {
    pub values: &'a mut [i16],
    pub scale: Scale,
}

/// What a linear layer works in.
pub(crate) struct Work<'a> {
    pub bytes: &'a mut [i8],
    pub scratch: &'a mut [i32],
}

/// The steps that only text models have. A program that runs only networks does not link them.
pub(crate) trait TextSteps {
    /// Turns the queries or the keys by their rows of `angles`, and drops their extra bits.
    fn turn(
        &self,
        model: &Model<'_>,
        reporter: &mut Reporter<'_>,
        at: (Site, Part),
        angles: &[i16],
        vectors: Scaled<'_>,
    ) -> Result<(), Fault>;

    /// Starts the wide buffer with one projection of the branch times the activation of another,
    /// and gives its scale.
    fn gate(&self, batch: &mut Batch<'_>, site: Site) -> Result<Scale, Fault>;
}

impl<'a> Batch<'a> {
    /// `buffer` has the layout's words, and the layout has room for the tokens.
    #[inline]
    pub fn new(
        model: &'a Model<'a>,
        layout: &Layout,
        buffer: &'a mut [f32],
        (first, tokens): (usize, usize),
        audience: Audience<'a>,
    ) -> Self {
        let Memory { cache, half_cache, stream, branch, bytes, wide, row, scratch } =
            layout.divide(buffer);
        let config = model.config();
        let scaled = |values: &'a mut [i16]| Scaled {
            values: values.get_mut(..tokens * config.width).unwrap_or_default(),
            scale: const { Scale::at_least(1.0) },
        };
        Self {
            model,
            config,
            stream: scaled(stream),
            branch: scaled(branch),
            cache,
            half_cache,
            wide,
            work: Work { bytes, scratch },
            reporter: Reporter::new(audience, row, first),
            text: None,
            first,
            tokens,
        }
    }
}
