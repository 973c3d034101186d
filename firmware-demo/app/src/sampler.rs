//! Draws a decoder's next token. It uses only integers, so a seed gives one text on every processor.

use core::fmt;

use attnscope_model::Prediction;
use fastrand::Rng;

/// A token is drawn from this many likeliest ones.
pub const CHOICES: usize = 32;

/// The weight of the likeliest token. Those with under a twentieth of it are never drawn, since a
/// small model is mostly wrong about them.
const WHOLE: u32 = 1 << 15;
const LEAST: u32 = WHOLE / 20;

/// The bits of a logarithm's fraction.
const FRACTION: u32 = 12;

/// A number in hundredths. Formatting or parsing a float would cost more flash than a tokenizer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hundredths(pub u32);

impl Hundredths {
    /// Reads a number below 10 with up to two decimals.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let digits = match *text {
            [ones] | [ones, b'.'] => [ones, b'0', b'0'],
            [b'.', tenths] => [b'0', tenths, b'0'],
            [b'.', tenths, hundredths] => [b'0', tenths, hundredths],
            [ones, b'.', tenths] => [ones, tenths, b'0'],
            [ones, b'.', tenths, hundredths] => [ones, tenths, hundredths],
            _ => return None,
        };
        let add = |sum, &digit: &u8| Some(10 * sum + char::from(digit).to_digit(10)?);
        digits.iter().try_fold(0, add).map(Self)
    }
}

impl fmt::Display for Hundredths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.0 / 100, self.0 % 100)
    }
}

/// The draws of one text.
pub struct Sampler {
    /// At 0, the likeliest token always follows.
    pub temperature: Hundredths,
    pub seed: u32,
    rng: Rng,
}

impl Sampler {
    pub fn new(temperature: Hundredths, seed: u32) -> Self {
        Self { temperature, seed, rng: Rng::with_seed(seed.into()) }
    }

    /// Draws one of `likeliest`, which are in order, by its probability to the power of one over the
    /// temperature.
    pub fn draw(&mut self, likeliest: &[Prediction]) -> Option<u32> {
        let (top, temperature) = (log2(likeliest.first()?.p), self.temperature.0);
        let weight = |choice: &Prediction| {
            (top.saturating_sub(log2(choice.p)) * 100).checked_div(temperature).map_or(0, halved)
        };
        let weights = || likeliest.iter().map(weight).take_while(|&weight| weight >= LEAST);
        let mut left = self.rng.u32(..weights().sum::<u32>().max(1));
        let drawn = weights().position(|weight| {
            let is_drawn = left < weight;
            left = left.wrapping_sub(weight);
            is_drawn
        });
        likeliest.get(drawn.unwrap_or(0)).map(|choice| choice.id)
    }
}

/// The binary logarithm of a probability, plus 127, from its bits.
fn log2(p: f32) -> u32 {
    let bits = p.to_bits();
    let (mut log, mut mantissa) = (bits >> 23 & 0xff, WHOLE | (bits >> 8 & (WHOLE - 1)));
    // Squaring a number doubles its logarithm, which brings the next bit before the point.
    for _ in 0..FRACTION {
        mantissa = mantissa * mantissa / WHOLE;
        let bit = mantissa / (2 * WHOLE);
        (log, mantissa) = (2 * log + bit, mantissa >> bit);
    }
    log
}

/// [`WHOLE`], halved a fractional number of `times`, to within 0.3%.
fn halved(times: u32) -> u32 {
    let part = times % (1 << FRACTION);
    let slope = 21_982 - ((5_598 * part) >> FRACTION);
    (WHOLE - ((slope * part) >> FRACTION)).checked_shr(times >> FRACTION).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_drawn_by_their_tempered_probabilities() {
        let odds = [0.5_f32, 0.3, 0.12, 0.07, 0.01];
        let likeliest: [_; 5] =
            core::array::from_fn(|id| Prediction { id: id as u32, p: odds[id] });
        for (temperature, wanted) in [
            (0, [1.0, 0.0, 0.0, 0.0, 0.0]),
            (50, [0.705, 0.254, 0.041, 0.0, 0.0]),
            (100, [0.505, 0.303, 0.121, 0.071, 0.0]),
            (200, [0.360, 0.279, 0.176, 0.135, 0.051]),
        ] {
            let (mut sampler, mut shares) = (Sampler::new(Hundredths(temperature), 1), [0.0; 5]);
            (0..40_000)
                .for_each(|_| shares[sampler.draw(&likeliest).unwrap() as usize] += 1.0 / 4e4);
            let is_near = |(found, wanted): (&f64, f64)| (found - wanted).abs() < 0.008;
            assert!(shares.iter().zip(wanted).all(is_near), "{shares:?} at {temperature}");
        }
    }

    #[test]
    fn a_temperature_has_up_to_two_decimals() {
        let read = |text: &str| Hundredths::parse(text.as_bytes()).map(|it| it.0);
        assert_eq!(["0", "1.", ".8", "0.05", "9.99"].map(read), [0, 100, 80, 5, 999].map(Some));
        assert_eq!(["", ".", "-1", "10", "0,8", "0.125", "nan"].map(read), [None; 7]);
    }
}
