//! How a checkpoint or a flash image lends its weights to a model.

use attnscope_kernel::Weights;

use super::integers::{Fault, Integers};
use super::slot::Slot;
use crate::Error;

/// Somewhere that weights live. Whoever implements this has checked them against the config.
pub trait Parameters: Sync {
    /// Only the prediction head can be missing, which is [`Error::NoPredictions`].
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error>;

    /// The same, in an image of integers.
    fn integers(&self, _: Slot) -> Result<Integers<'_>, Fault> {
        Err(Fault::Floats)
    }
}

/// A slot's numbers, where they lie.
#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub weight: Weights<'a>,
    pub bias: Option<Weights<'a>>,
    /// Set if the weight is stored as `[inputs, outputs]`.
    pub transposed: Option<Columns>,
}

/// Where a slot's outputs start, in a stored layer that may hold other slots' too.
#[derive(Clone, Copy, Debug)]
pub struct Columns {
    pub first: usize,
    pub of: usize,
}
