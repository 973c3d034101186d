//! Masks given element by element.

use core::ops::Range;

use crate::{Error, Shape, Tensor};

/// A mask of shape `[heads, queries, keys]`, where any size may be 1 to apply to all.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Mask<'a> {
    /// `true` means attend, as in PyTorch's `scaled_dot_product_attention`. Its
    /// `nn.MultiheadAttention` means the opposite.
    Boolean(Tensor<'a, bool>),
    /// Added to the scaled scores. −∞ hides a key, whatever its score.
    Additive(Tensor<'a>),
}

impl Mask<'_> {
    pub(crate) fn check(&self, scores: Shape) -> Result<(), Error> {
        let shape = match self {
            Self::Boolean(mask) => mask.shape(),
            Self::Additive(mask) => mask.shape(),
        };
        let broadcasts = |what, expected, found| match found {
            1 => Ok(()),
            _ => Error::unless_equal(what, expected, found),
        };
        broadcasts("the mask's number of heads", scores.heads, shape.heads)?;
        broadcasts("the mask's number of queries", scores.rows, shape.rows)?;
        broadcasts("the mask's number of keys", scores.cols, shape.cols)
    }

    /// Whether one query may see none of `keys`.
    pub(crate) fn hides(&self, at: (usize, usize), keys: Range<usize>) -> bool {
        match self {
            Self::Boolean(mask) => entries(mask, at, keys).iter().all(|&attend| !attend),
            Self::Additive(mask) => entries(mask, at, keys).iter().all(|&bias| bias == HIDDEN),
        }
    }

    /// Masks one query's `scores` for `keys`.
    pub(crate) fn apply(&self, at: (usize, usize), keys: Range<usize>, scores: &mut [f32]) {
        match self {
            Self::Boolean(mask) => {
                combine(
                    scores,
                    entries(mask, at, keys),
                    |score, attend| {
                        if attend { score } else { HIDDEN }
                    },
                )
            }
            Self::Additive(mask) => combine(scores, entries(mask, at, keys), |score, bias| {
                if bias == HIDDEN { HIDDEN } else { score + bias }
            }),
        }
    }
}

/// The score of a masked key.
pub(crate) const HIDDEN: f32 = f32::NEG_INFINITY;

/// Hides every score outside `allowed`.
#[inline]
pub(crate) fn hide_outside(scores: &mut [f32], allowed: Range<usize>) {
    scores.iter_mut().take(allowed.start).for_each(|score| *score = HIDDEN);
    scores.get_mut(allowed.end..).unwrap_or_default().fill(HIDDEN);
}

/// The mask's entries for `keys`, or the single one that stands for them all.
fn entries<'a, T>(
    mask: &Tensor<'a, T>,
    (head, query): (usize, usize),
    keys: Range<usize>,
) -> &'a [T] {
    let shape = mask.shape();
    let index = |index, len| if len == 1 { 0 } else { index };
    let row = mask.row(index(head, shape.heads), index(query, shape.rows));
    if shape.cols == 1 { row } else { row.get(keys).unwrap_or_default() }
}

#[inline]
fn combine<T: Copy>(scores: &mut [f32], entries: &[T], masked: impl Fn(f32, T) -> f32) {
    match *entries {
        [entry] => scores.iter_mut().for_each(|score| *score = masked(*score, entry)),
        _ => scores.iter_mut().zip(entries).for_each(|(score, &e)| *score = masked(*score, e)),
    }
}
