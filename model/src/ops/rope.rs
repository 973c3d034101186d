//! RoPE in floats.

use core::f32::consts::TAU;

/// RoPE's frequencies. Of a head's `n` pairs, pair `i` turns by `theta^(−i / n)` radians a position.
///
/// A model stretched to longer texts slows its pairs down by `factor`: wholly those that make fewer
/// than `slow_turns` turns a position, not at all those that make more than `fast_turns`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rotary {
    /// The base of the frequencies.
    pub theta: f32,
    /// 1 unless the model was stretched.
    pub factor: f32,
    /// Where the stretch starts to fade.
    pub slow_turns: f32,
    /// Where it has faded out.
    pub fast_turns: f32,
    /// YaRN's fade, which takes the place of that one.
    pub yarn: Option<Yarn>,
}

/// How YaRN fades the stretch in: evenly from pair to pair, where pair `i` of `n` stands at `i / n`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Yarn {
    /// The pairs up to here are not slowed down.
    pub start: f32,
    /// The pairs from here on are wholly slowed down.
    pub end: f32,
    /// What every turned pair is multiplied by.
    pub gain: f32,
}

impl Rotary {
    /// The frequencies of a model that was not stretched.
    pub const fn new(theta: f32) -> Self {
        Self { theta, factor: 1.0, slow_turns: 0.0, fast_turns: 0.0, yarn: None }
    }

    /// Fills one row of `dims` for each position from `first`: the cosines, then the sines.
    ///
    /// They are kept from layer to layer, because `libm`'s are slow on a microcontroller.
    pub(crate) fn fill_angles(&self, first: usize, dims: usize, rows: &mut [f32]) {
        let pairs = dims / 2;
        for pair in 0..pairs {
            let frequency = self.frequency(pair as f32 / pairs as f32);
            for (position, row) in (first..).zip(rows.chunks_exact_mut(dims)) {
                (row[pairs + pair], row[pair]) = self.sin_cos(position as f32 * frequency);
            }
        }
    }

    /// The sine and cosine that turn a pair by `angle`, with any gain.
    pub(crate) fn sin_cos(&self, angle: f32) -> (f32, f32) {
        let (sin, cos) = libm::sincosf(angle);
        self.yarn.map_or((sin, cos), |Yarn { gain, .. }| (gain * sin, gain * cos))
    }

    pub(crate) fn frequency(&self, exponent: f32) -> f32 {
        let plain = 1.0 / libm::powf(self.theta, exponent);
        let kept = match plain / TAU {
            _ if let Some(Yarn { start, end, .. }) = self.yarn => {
                1.0 - ((exponent - start) / (end - start)).clamp(0.0, 1.0)
            }
            turns if turns <= self.slow_turns => 0.0,
            turns if turns >= self.fast_turns => 1.0,
            turns => (turns - self.slow_turns) / (self.fast_turns - self.slow_turns),
        };
        (1.0 - kept) * plain / self.factor + kept * plain
    }
}

/// Turns the first `dims` of every head of every token by that token's `angles`.
/// The first half of those dimensions pairs with the second, as in `transformers`.
pub(crate) fn rotate(
    [dims, head_dim]: [usize; 2],
    tokens: &mut [f32],
    width: usize,
    angles: &[f32],
) {
    for (token, angles) in tokens.chunks_exact_mut(width).zip(angles.chunks_exact(dims)) {
        let (cosines, sines) = angles.split_at(dims / 2);
        for head in token.chunks_exact_mut(head_dim) {
            let (xs, ys) = head.split_at_mut_checked(dims / 2).unwrap_or_default();
            for ((x, y), (&cos, &sin)) in xs.iter_mut().zip(ys).zip(cosines.iter().zip(sines)) {
                turn(x, y, cos, sin);
            }
        }
    }
}

/// Turns one pair of dimensions.
#[inline]
pub(crate) fn turn(x: &mut f32, y: &mut f32, cos: f32, sin: f32) {
    (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
}
