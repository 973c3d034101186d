//! A bias on the scores of 16-bit queries.
//!
//! The dot products and the bias are brought to one scale: the finest on which neither can pass
//! ±2²⁸. That depends on the key width and the two multipliers, and not on the numbers.

use super::exp::HIDDEN;
use super::lanes::Lanes;
use super::limits::{MAX_BIASED_SCORE, PRODUCT_BITS};
use super::multiplier::Multiplier;
use crate::mask::entries;
use crate::tensor::RowSet;
use crate::{Error, Tensor};

/// The bits that a dot product and a bias each have on their common scale, without the sign.
const TERM_BITS: i32 = 28;

/// A score is `(dot << dot_left >> dot_right) + (entry * factor >> entry_right)`.
#[derive(Clone, Copy, Debug)]
pub struct Bias<'a> {
    pub(super) entries: Tensor<'a, i16>,
    /// What one unit of such a score is worth.
    pub scale: Multiplier,
    pub(super) dot_left: u8,
    pub(super) dot_right: u8,
    pub(super) entry_right: u8,
    pub(super) factor: u16,
    /// Only [`new`](Self::new) names the loop, so a program that has no bias does not link it.
    add: fn(&Bias<'_>, &RowSet, usize, &mut [i32]),
}

impl<'a> Bias<'a> {
    /// One unit of an entry is worth `unit`, and one of a dot product `dots`.
    pub fn new(
        entries: Tensor<'a, i16>,
        unit: Multiplier,
        dots: Multiplier,
        key_dim: usize,
    ) -> Result<Self, Error> {
        let largest_dot = (key_dim.max(1) as i32) << PRODUCT_BITS;
        let largest = dots.apply(largest_dot).max(unit.apply(1 << 15)) as usize;
        Error::unless_within("the largest score that the scales allow", largest, MAX_BIASED_SCORE)?;

        // With no scale, the dot products count for as little as a multiplier can say.
        let dots = if dots.mantissa() == 0 { Multiplier::power_of_two(i32::MIN) } else { dots };
        // An entry is worth `factor · 2^(exponent − 16)` units of a dot product.
        let ratio = Multiplier::ratio(unit.mantissa(), dots.mantissa()).unwrap_or(Multiplier::ZERO);
        let (factor, exponent) = match ratio.mantissa() {
            0 => (0, -TERM_BITS),
            factor => (factor, ratio.exponent() + unit.exponent() - dots.exponent()),
        };
        let dot_bits = (i32::BITS - (largest_dot - 1).leading_zeros()) as i32;
        let coarser = dot_bits.max(15 + exponent) - TERM_BITS;
        let shift = |bits: i32| bits.clamp(0, 31) as u8;
        Ok(Self {
            entries,
            scale: Multiplier::from_parts(dots.mantissa(), dots.exponent() + coarser),
            dot_left: shift(-coarser),
            dot_right: shift(coarser),
            entry_right: shift(16 + coarser - exponent),
            factor: factor as u16,
            add,
        })
    }

    /// Turns the dot products of `queries` into scores. The keys go round from `first_key` on.
    #[inline(always)]
    pub(super) fn add(&self, queries: &RowSet, first_key: usize, scores: &mut [i32]) {
        (self.add)(self, queries, first_key, scores);
    }

    /// The score of a dot product with this entry.
    #[inline(always)]
    pub(super) fn score(&self, dot: i32, entry: i16) -> i32 {
        let term =
            (i32::from(entry) * i32::from(self.factor)).wrapping_shr(self.entry_right.into());
        let sum = dot.wrapping_shl(self.dot_left.into()).wrapping_shr(self.dot_right.into()) + term;
        if entry == i16::MIN { HIDDEN } else { sum }
    }
}

fn add(bias: &Bias<'_>, queries: &RowSet, first_key: usize, scores: &mut [i32]) {
    let lanes = Lanes::Four.filled_by(queries.len);
    for lane in 0..lanes.count() {
        let row = entries(&bias.entries, queries.at(lane), 0..bias.entries.shape().cols);
        let (mut rest, mut at) = (row.get(first_key..).unwrap_or_default(), lane);
        // Starting the row again follows a ring, and lets a single entry stand for every key.
        while at < scores.len() && !row.is_empty() {
            for &entry in core::mem::replace(&mut rest, row) {
                let Some(score) = scores.get_mut(at) else { break };
                *score = bias.score(*score, entry);
                at += lanes.count();
            }
        }
    }
}
