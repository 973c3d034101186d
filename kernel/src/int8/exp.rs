//! From scores to weights, through a table of powers of two.

use super::input::Input;
use super::multiplier::Multiplier;

/// The score of a masked key.
pub const HIDDEN: i32 = i32::MIN;

/// Where the search for a tile's largest score starts: under any score, and at least any
/// [`Rate::cutoff`] above [`HIDDEN`].
pub const FLOOR: i32 = -1 << 30;

/// The fraction bits of a logarithm to base 2. Five whole bits are left under the sign.
pub const FRACTION: u32 = 26;
/// The fraction bits that choose an entry of [`POWERS`].
pub const INDEX: u32 = 8;
/// Rounds a logarithm to the nearest entry.
pub const HALF_ENTRY: u32 = 1 << (FRACTION - INDEX - 1);

/// `65534 · 2^(−i/256)`. Half of the first entry is the largest weight, and fits an `i16`.
pub static POWERS: [u16; 1 << INDEX] = {
    const RATIO: f64 = 0.997_296_056_085_470_1; // 2^(−1/256)
    let (mut table, mut power, mut index) = ([0; _], 65534.0, 0);
    #[allow(clippy::indexing_slicing, reason = "runs in the compiler")]
    while index < table.len() {
        table[index] = (power + 0.5) as u16;
        (power, index) = (power * RATIO, index + 1);
    }
    table
};

/// Gives every entry of [`POWERS`] exactly, which is faster than vectors can look them up.
///
/// It takes the index in its place in a logarithm. Its steps are fused, in `f32`, and the result is
/// truncated. The coefficients were searched for so that this holds however the steps are rounded.
#[cfg(int8_vectors)]
pub const POWERS_AS_POLYNOMIAL: [f32; 6] = {
    const ONE: f32 = (1 << FRACTION) as f32;
    [
        -51.343_822 / ONE / ONE / ONE / ONE / ONE,
        575.954_8 / ONE / ONE / ONE / ONE,
        -3_598.553_5 / ONE / ONE / ONE,
        15_729.966 / ONE / ONE,
        -45_422.926 / ONE,
        65_534.43,
    ]
};

/// How fast the logarithm of a weight falls with its score: by `(gap >> shift) * factor`, in units
/// of `2^−FRACTION`. Routines in assembly load the fields in this order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rate {
    pub shift: u32,
    pub factor: u32,
    /// From this gap on, a weight rounds to 0. Under it, the product plus `HALF_ENTRY` is under
    /// 2³¹, so its whole part is a shift that every core can make.
    pub cutoff: u32,
}

impl Rate {
    /// The rate for the scores of queries of type `Q`.
    #[inline]
    pub const fn new<Q: Input>(scale: Multiplier) -> Self {
        const LOG2_E: u32 = 47_274; // In units of 2⁻¹⁵.
        let product = scale.mantissa() * LOG2_E;
        // This keeps the factor under 32767, which leaves `HALF_ENTRY` its room.
        let extra = (product + (3 << 15)) >> 31;
        let factor = ((product >> (15 + extra)) + 1) >> 1;
        // The factor is about 2¹⁴ or more, and is still to be multiplied by 2 to this power.
        let power = scale.exponent() + (extra + FRACTION) as i32 - 15;
        let (shift, factor) = match power {
            // Every gap gives the same weight, to within the table's resolution.
            _ if factor == 0 || power < if Q::WIDE { -30 } else { -24 } => {
                return Self { shift: 0, factor: 0, cutoff: 1 << 30 };
            }
            ..0 => (power.unsigned_abs(), factor),
            0..16 => (0, factor << power),
            // Any gap at all leaves no weight.
            16.. => return Self { shift: 0, factor: 1 << 31, cutoff: 1 },
        };
        Self { shift, factor, cutoff: 1 << if power < -14 { 30 } else { 16 - power } }
    }

    /// The weight of a score that is `gap` under the largest, from 0 to 32767.
    #[inline(always)]
    pub fn weight(self, gap: u32) -> u32 {
        if gap >= self.cutoff {
            return 0;
        }
        let (power, halvings) = look_up(gap.wrapping_shr(self.shift) * self.factor + HALF_ENTRY);
        (power.unbounded_shr(halvings) + 1) >> 1
    }

    /// How many times heavier a score is than one that is `rise` under it, as the mantissa and the
    /// exponent of a [`Multiplier`]. This refines the table's entry along its tangent.
    ///
    /// The scores of 8-bit queries keep the exponent within ±2³⁰, and the others are held to that.
    #[inline]
    pub fn power<Q: Input>(self, rise: i32) -> (u32, i32) {
        const LN_2: u32 = 177; // In units of 2⁻⁸.
        let half = 1_i32.wrapping_shl(self.shift) >> 1;
        let logarithm = i64::from((rise + half).wrapping_shr(self.shift)) * i64::from(self.factor);
        // How far it is under the next whole number.
        let under = !(logarithm as u32) & ((1 << FRACTION) - 1);
        let (entry, _) = look_up(under);
        let rest = (under & (2 * HALF_ENTRY - 1)) >> (FRACTION - 16);
        let whole = logarithm >> FRACTION;
        let whole = if Q::WIDE { whole.clamp(-1 << 30, 1 << 30) } else { whole };
        (entry + 1 - ((entry * rest * LN_2) >> 24), whole as i32 + 1)
    }
}

/// Splits a logarithm into its entry of the table and its whole part.
#[inline(always)]
fn look_up(logarithm: u32) -> (u32, u32) {
    let entry = POWERS.get(usize::from((logarithm >> (FRACTION - INDEX)) as u8));
    (entry.map_or(0, |&power| power.into()), logarithm >> FRACTION)
}
