//! What one unit of an integer stands for, and conversions that use no float arithmetic.

/// What one unit of an integer stands for.
///
/// A scale has 8 significant bits, so a 16-bit integer times a scale is an `f32` exactly. Both
/// conversions work on the float's bits, and need neither an FPU nor a soft-float library.
///
/// ```
/// use attnscope_model::int8::Scale;
///
/// const SCALE: Scale = Scale::at_least(1.0 / 4096.0);
/// assert_eq!(SCALE.to_integer(0.75), 3072);
/// assert_eq!(SCALE.to_float(-1024), -0.25);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scale(
    /// The upper half of the `f32`.
    u16,
);

impl Scale {
    /// 2⁻⁶⁴ and 2⁶⁴. Between them, no product with a 16-bit integer leaves the normal floats.
    const LEAST: u32 = (127 - 64) << 7;
    const MOST: u32 = (127 + 64) << 7;

    /// The smallest scale that is at least the size of `scale`, kept between 2⁻⁶⁴ and 2⁶⁴.
    pub const fn at_least(scale: f32) -> Self {
        let upper = (scale.to_bits() & !SIGN).div_ceil(1 << 16);
        let upper = if upper < Self::LEAST { Self::LEAST } else { upper };
        Self(if upper > Self::MOST { Self::MOST } else { upper } as u16)
    }

    /// The scale as a float.
    pub const fn get(self) -> f32 {
        f32::from_bits((self.0 as u32) << 16)
    }

    /// `value · scale`, exactly.
    pub fn to_float(self, value: i16) -> f32 {
        let (mantissa, exponent) = self.parts();
        let size = compose(u32::from(value.unsigned_abs()) * mantissa, exponent);
        f32::from_bits(size | if value < 0 { SIGN } else { 0 })
    }

    /// The integer nearest to `value / scale`, with halves away from zero. It saturates at ±32,767,
    /// as does a NaN.
    pub fn to_integer(self, value: f32) -> i16 {
        let (bits, (mantissa, exponent)) = (value.to_bits(), self.parts());
        let quotient = ((bits << 8 | SIGN) >> 1) / mantissa;
        let size = match exponent + 157 - (bits >> 23 & 0xff) as i32 {
            ..1 => i16::MAX,
            shift @ 1..32 => (quotient >> (shift - 1)).div_ceil(2).min(i16::MAX as u32) as i16,
            _ => 0,
        };
        if bits & SIGN == 0 { size } else { -size }
    }

    /// The scale times `2^power`.
    pub const fn shifted(self, power: i16) -> Self {
        Self(self.0.wrapping_add_signed(power << 7))
    }

    /// How often `finer` must be doubled to give this, or 0. Both are powers of two.
    pub(crate) const fn doublings_from(self, finer: Self) -> u32 {
        (self.0.saturating_sub(finer.0) >> 7) as u32
    }

    /// The scale is the first, from 128 to 255, times 2 to the power of the second.
    pub(super) const fn parts(self) -> (u32, i32) {
        (self.0 as u32 & 0x7f | 0x80, (self.0 >> 7) as i32 - 134)
    }
}

const SIGN: u32 = 1 << 31;

/// The bits of `mantissa · 2^exponent`, cut to a float's 24. What is too small to be normal is 0.
#[inline]
pub(crate) fn compose(mantissa: u32, exponent: i32) -> u32 {
    let Some(top) = mantissa.checked_ilog2() else { return 0 };
    match u32::try_from(exponent + top as i32 + 127) {
        Ok(biased @ 1..) => biased << 23 | mantissa << (31 - top) << 1 >> 9,
        _ => 0,
    }
}
