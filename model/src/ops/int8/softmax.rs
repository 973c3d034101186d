//! The probabilities of 16-bit logits, with no float arithmetic.

use super::scale::{Scale, compose};

/// The softmax of some 16-bit logits. A probability of 10⁻⁵ or more is within 0.06% of itself,
/// and a smaller one within 0.3%, down to the least normal `f32`.
#[derive(Clone, Copy, Debug)]
pub struct Softmax {
    largest: i16,
    /// `scale · log₂e` in units of 2⁻¹⁵, as a factor and then a shift to the right.
    factor: u32,
    shift: i32,
    /// One over the sum of the powers, as a mantissa and an exponent.
    inverse: u32,
    exponent: i32,
}

impl Softmax {
    /// Finds the largest of `logits` and the sum of their powers.
    pub fn new(logits: &[i16], scale: Scale) -> Self {
        let softmax = Self::unnormalised(logits, scale);
        softmax.over(logits.iter().fold(0, |sum, &logit| add(sum, softmax.power(logit))))
    }

    /// Replaces the logits that lie at the start of `words`, two in each, with a probability in each.
    pub(crate) fn in_place(words: &mut [u32], scale: Scale) {
        let logits = bytemuck::try_cast_slice(words).unwrap_or_default();
        let softmax = Self::unnormalised(logits.get(..words.len()).unwrap_or_default(), scale);
        let mut sum = 0;
        // From the end, so that a word covers only logits that have been read.
        for at in (0..words.len()).rev() {
            let logits: &[i16] = bytemuck::try_cast_slice(words).unwrap_or_default();
            let (power, halvings) = softmax.power(logits.get(at).copied().unwrap_or(0));
            // After that many halvings, nothing is left of a float.
            (words[at], sum) = (halvings.min(0xffff) << 16 | power, add(sum, (power, halvings)));
        }
        let softmax = softmax.over(sum);
        words.iter_mut().for_each(|word| *word = softmax.share((*word & 0xffff, *word >> 16)));
    }

    fn unnormalised(logits: &[i16], scale: Scale) -> Self {
        const LOG2_E: u32 = (core::f64::consts::LOG2_E * (1 << 23) as f64) as u32;
        let (mantissa, exponent) = scale.parts();
        let largest = logits.iter().copied().max().unwrap_or(0);
        let (factor, shift) = ((mantissa * LOG2_E + (1 << 15)) >> 16, -exponent - 8);
        Self { largest, factor, shift, inverse: 0, exponent: 0 }
    }

    fn over(self, mut sum: u64) -> Self {
        let mut exponent = -16;
        while sum >> 16 != 0 {
            (sum, exponent) = (sum >> 1, exponent - 1);
        }
        Self { inverse: (1_u32 << 31).checked_div(sum as u32).unwrap_or(0), exponent, ..self }
    }

    /// The probability of one of those logits.
    pub fn probability(&self, logit: i16) -> f32 {
        f32::from_bits(self.share(self.power(logit)))
    }

    /// The bits of a power's probability.
    #[inline(always)]
    fn share(&self, (power, halvings): (u32, u32)) -> u32 {
        // The product has at least 29 bits. Raising it here spares a Cortex-M0 counting its zeros.
        let (mut product, mut exponent) =
            (power.wrapping_mul(self.inverse), self.exponent - halvings as i32);
        while product.cast_signed() > 0 {
            (product, exponent) = (product << 1, exponent - 1);
        }
        if product == 0 { 0 } else { compose(product | 1 << 31, exponent) }
    }

    /// `exp(logit − largest)` is the first, from 2¹⁴ to 2¹⁵, over 2¹⁵ and halved by the second.
    fn power(&self, logit: i16) -> (u32, u32) {
        let product = u32::from(self.largest.abs_diff(logit)) * self.factor;
        let below = match self.shift {
            shift @ 0.. => product.checked_shr(shift as u32).unwrap_or(0),
            shift => product.min(1 << 23).saturating_mul(1 << shift.unsigned_abs().min(23)),
        };
        // A cubic fit of 2^−f for f from 0 to 1.
        let f = below & 0x7fff;
        let slope = 22_660 - ((f * (7_572 - ((f * 1_297) >> 15))) >> 15);
        ((1 << 15) - ((f * slope) >> 15), below >> 15)
    }
}

#[inline(always)]
fn add(sum: u64, (power, halvings): (u32, u32)) -> u64 {
    sum.wrapping_add((power << 15).checked_shr(halvings).unwrap_or(0).into())
}
