//! Scales, as integers.

use core::fmt;

/// A scale that is 0 or positive, with 16 significant bits. Applying it takes no float.
///
/// ```
/// use attnscope_kernel::int8::Multiplier;
///
/// const THIRD: Multiplier = Multiplier::new(1.0 / 3.0).unwrap();
/// assert_eq!(THIRD.apply(-200), -67);
/// ```
///
/// It is stored as a `u32`. Bits 15 to 30 are a mantissa `m`, and bits 0 to 7 a signed exponent
/// `e`; its value is `m · 2^(e − 16)`. The other bits are ignored.
#[derive(Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Multiplier(u32);

impl Multiplier {
    /// Makes everything 0.
    pub const ZERO: Self = Self(0);
    /// Changes nothing.
    pub const ONE: Self = Self::power_of_two(0);

    /// The multiplier nearest to `scale`, unless that is negative, infinite or NaN. A scale under
    /// 2⁻¹²⁶ counts as 0.
    pub const fn new(scale: f32) -> Option<Self> {
        let bits = scale.to_bits();
        match (bits >> 23) as i32 {
            _ if bits << 1 >> 24 == 0 => Some(Self::ZERO),
            exponent @ 1..0xff => {
                let mantissa = ((bits & 0x7f_ffff | 0x80_0000) + 0x80) >> 8;
                let carry = mantissa >> 16;
                Some(Self::from_parts(mantissa >> carry, exponent - 126 + carry as i32))
            }
            _ => None,
        }
    }

    /// What turns the dot product of a query and a key into their score:
    /// `query_scale · key_scale / √key_dim`. Both scales must be finite and not negative.
    pub const fn for_scores(query_scale: f32, key_scale: f32, key_dim: usize) -> Option<Self> {
        if Self::new(query_scale).is_none() || Self::new(key_scale).is_none() {
            return None;
        }
        let key_dim = if key_dim == 0 { 1 } else { key_dim as u64 };
        let root = key_dim.saturating_mul(1 << 40).isqrt() as f32 / (1 << 20) as f32;
        Self::new((query_scale * key_scale / root).min(f32::MAX))
    }

    /// `2^exponent`, held within 2⁻¹²⁹ and 2¹²⁶.
    #[inline(always)]
    pub const fn power_of_two(exponent: i32) -> Self {
        Self::from_parts(1 << 15, exponent.saturating_add(1))
    }

    /// The multiplier nearest to `numerator / denominator`, unless the denominator is 0.
    ///
    /// ```
    /// use attnscope_kernel::int8::Multiplier;
    ///
    /// let scale = Multiplier::ratio(3, 5).unwrap().times(Multiplier::power_of_two(-4));
    /// assert_eq!(Some(scale), Multiplier::new(0.0375));
    /// ```
    pub const fn ratio(numerator: u32, denominator: u32) -> Option<Self> {
        if denominator == 0 {
            return None;
        } else if numerator == 0 {
            return Some(Self::ZERO);
        }
        let (above, below) = (numerator.leading_zeros(), denominator.leading_zeros());
        let (mut rest, divisor) = (numerator << above, denominator << below);
        let (mut quotient, mut carry, mut exponent) = (0, false, below as i32 - above as i32 + 18);
        // A bit at a time, since a 64-bit division would link a large routine.
        while quotient >> 16 == 0 {
            (quotient, exponent) = (quotient << 1, exponent - 1);
            if carry || rest >= divisor {
                (quotient, rest) = (quotient + 1, rest.wrapping_sub(divisor));
            }
            (carry, rest) = (rest >> 31 == 1, rest << 1);
        }
        Some(Self::rounded(quotient, exponent))
    }

    /// The multiplier nearest to the product of the two. Past either end of the range of
    /// [`power_of_two`](Self::power_of_two), it stays within a factor of 2 of that end.
    #[must_use]
    pub const fn times(self, other: Self) -> Self {
        let product = self.mantissa() * other.mantissa();
        if product == 0 {
            return Self::ZERO;
        }
        let spare = product.leading_zeros();
        Self::rounded(product << spare >> 15, self.exponent() + other.exponent() - spare as i32)
    }

    /// The multiplier that [`to_bits`](Self::to_bits) stored.
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// The form in which it is stored.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// Its value.
    pub fn to_f32(self) -> f32 {
        libm::ldexpf(self.mantissa() as f32, self.exponent() - 16)
    }

    /// The product, rounded to the nearest integer, and upwards from a half. One that is beyond
    /// ±2²⁹ may come out nearer to 0, but still beyond ±(2²⁹ − 1).
    #[inline]
    pub const fn apply(self, value: i32) -> i32 {
        match self.reduction() {
            Some(reduction) => reduction.apply(value),
            None => self.apply_any(value),
        }
    }

    /// The short way to apply it, if it is from 2⁻³² to under ¼, as nearly all are.
    #[inline(always)]
    pub(super) const fn reduction(self) -> Option<Reduction> {
        let shift = (-2 - self.exponent()) as u32;
        if shift < 30 { Some(Reduction { bits: self.0 & 0xffff << 15, shift }) } else { None }
    }

    /// The steps that define the result, and that Helium takes.
    #[inline(never)]
    pub(super) const fn apply_any(self, value: i32) -> i32 {
        let (left, right) = match self.exponent() {
            ..-32 => return 0,
            exponent @ ..0 => (0, !exponent as u32),
            exponent => (exponent as u32 + 1, 0),
        };
        let shifted = value.unbounded_shl(left);
        let fits = shifted.wrapping_shr(left) == value;
        let value = if fits { shifted } else { (value >> 31) ^ i32::MAX };
        (by_halves(value, self.mantissa()).wrapping_shr(right) + 1) >> 1
    }

    /// Like [`apply`](Self::apply), for a value within ±2⁴⁶.
    #[inline(always)]
    pub(super) fn apply_long(self, value: i64) -> i32 {
        if let Ok(value) = i32::try_from(value) {
            return self.apply(value);
        }
        // With no shift left to make, any product but 0 is past 2³⁰ as it is.
        let shift = (15 - self.exponent()).clamp(0, 63);
        let rounded = (((value * i64::from(self.mantissa())) >> shift) + 1) >> 1;
        rounded.clamp(i32::MIN.into(), i32::MAX.into()) as i32
    }

    /// The nearest to `mantissa · 2^(exponent − 17)`, for a mantissa of 17 bits.
    const fn rounded(mantissa: u32, exponent: i32) -> Self {
        let mantissa = (mantissa + 1) >> 1;
        let carry = mantissa >> 16;
        Self::from_parts(mantissa >> carry, exponent + carry as i32)
    }

    /// `mantissa · 2^(exponent − 16)`, for a mantissa of 16 bits.
    #[inline(always)]
    pub(super) const fn from_parts(mantissa: u32, exponent: i32) -> Self {
        let exponent = if exponent > 127 { 127 } else { exponent };
        let exponent = if exponent < -128 { -128 } else { exponent };
        Self(mantissa << 15 | exponent as u8 as u32)
    }

    #[inline(always)]
    pub(super) const fn mantissa(self) -> u32 {
        self.0 >> 15 & 0xffff
    }

    #[inline(always)]
    pub(super) const fn exponent(self) -> i32 {
        self.0 as i8 as i32
    }

    /// `self · 2^shift / divisor`, for a divisor under 2²³. Dividing by 0 gives 0.
    #[inline]
    pub(super) const fn over(self, divisor: u32, shift: i32) -> Self {
        if divisor == 0 {
            return Self::ZERO;
        }
        let (quotient, raised) = divide(self.mantissa(), divisor);
        // The quotient has 17 bits or 18.
        let extra = quotient >> 17;
        let rounded = ((quotient >> extra) + 1) >> 1;
        let exponent = self.exponent() + shift + (raised + extra) as i32 - 23;
        Self::from_parts(rounded - (rounded >> 16), exponent)
    }
}

impl fmt::Debug for Multiplier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Multiplier({} * 2^{})", self.mantissa(), self.exponent() - 16)
    }
}

/// A small [`Multiplier`], unpacked.
#[derive(Clone, Copy)]
pub struct Reduction {
    /// The mantissa, in its place.
    bits: u32,
    /// Of the product's high word, besides the last shift by 1, which rounds.
    shift: u32,
}

impl Reduction {
    #[inline(always)]
    pub const fn apply(self, value: i32) -> i32 {
        if cfg!(thumb1) {
            return (by_halves(value, self.bits >> 15).wrapping_shr(self.shift + 1) + 1) >> 1;
        }
        let high = ((value as i64 * self.bits as i32 as i64) >> 32) as i32;
        (high + 1_i32.wrapping_shl(self.shift)).wrapping_shr(self.shift + 1)
    }
}

/// `value · mantissa / 2¹⁶`, rounded down, with a multiplier that gives only the low word.
#[inline(always)]
const fn by_halves(value: i32, mantissa: u32) -> i32 {
    (value >> 16) * mantissa as i32 + ((value as u16 as u32 * mantissa) >> 16) as i32
}

/// Doubles a `divisor` that is not 0 until it has 23 bits, and divides `mantissa · 2²⁴` by that.
/// Returns the quotient and the number of doublings.
#[inline(always)]
const fn divide(mantissa: u32, mut divisor: u32) -> (u32, u32) {
    if cfg!(thumb1) {
        // The same bits, one at a time, on a core that can neither divide nor count zeros.
        let mut raised = 0;
        while divisor >> 22 == 0 {
            (divisor, raised) = (divisor << 1, raised + 1);
        }
        // The 1 that the quotient starts from reaches the sign after eighteen steps.
        let (mut rest, mut quotient) = (mantissa << 6, 1_i32 << 13);
        while quotient > 0 {
            (rest, quotient) = (rest << 1, quotient << 1);
            if rest >= divisor {
                (rest, quotient) = (rest - divisor, quotient + 1);
            }
        }
        return ((quotient & i32::MAX) as u32, raised);
    }
    // Two steps of long division spare a 32-bit core the 64-bit routine.
    let raised = divisor.leading_zeros().saturating_sub(9);
    let (dividend, divisor) = (mantissa << 15, divisor.wrapping_shl(raised));
    let Some(high) = dividend.checked_div(divisor) else { return (0, 0) };
    ((high << 9) + ((dividend - high * divisor) << 9) / divisor, raised)
}
