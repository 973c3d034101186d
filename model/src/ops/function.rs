//! The functions of a converted network, in floats. Images hold their codes, so each keeps its meaning.

use bytemuck::Contiguous;

use super::activation::Activation;

/// A function of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Contiguous)]
#[repr(u32)]
#[allow(missing_docs, reason = "each is the function of that name")]
pub enum Function {
    Relu,
    Gelu,
    GeluTanh,
    Silu,
    Elu,
    HardSwish,
    Sigmoid,
    Tanh,
    Softplus,
    Erf,
    Abs,
    Square,
    Sqrt,
    Exp,
    Log,
    Floor,
    Trunc,
    /// To the nearest whole number, and a half to the even one.
    Round,
    IsNan,
    Sin,
    Cos,
}

impl Function {
    /// The same function, if it is one that the kernel's vector `exp` serves.
    pub fn activation(self) -> Option<Activation> {
        match self {
            Self::Relu => Some(Activation::Relu),
            Self::Gelu => Some(Activation::Gelu),
            Self::GeluTanh => Some(Activation::GeluTanh),
            Self::Silu => Some(Activation::Silu),
            _ => None,
        }
    }

    /// The function, unless it is an [`activation`](Self::activation) or a [`wave`](Self::wave).
    pub fn plain(self) -> Option<fn(f32) -> f32> {
        Some(match self {
            Self::Elu => |x| if x > 0.0 { x } else { libm::expm1f(x) },
            Self::HardSwish => |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
            Self::Sigmoid => |x| 1.0 / (1.0 + libm::expf(-x)),
            Self::Tanh => libm::tanhf,
            Self::Softplus => |x| x.max(0.0) + libm::log1pf(libm::expf(-x.abs())),
            Self::Erf => libm::erff,
            Self::Abs => f32::abs,
            Self::Square => |x| x * x,
            Self::Sqrt => libm::sqrtf,
            Self::Exp => libm::expf,
            Self::Log => libm::logf,
            Self::Floor => libm::floorf,
            Self::Trunc => libm::truncf,
            Self::Round => libm::rintf,
            Self::IsNan => |x| x.is_nan().into(),
            _ => return None,
        })
    }

    /// The function, if it is a sine or a cosine. Those take as much flash as all the others.
    pub fn wave(self) -> Option<fn(f32) -> f32> {
        match self {
            Self::Sin => Some(libm::sinf),
            Self::Cos => Some(libm::cosf),
            _ => None,
        }
    }
}

/// A function of two values. A comparison gives 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Contiguous)]
#[repr(u32)]
#[allow(missing_docs, reason = "each is the function of that name")]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Equal,
    Less,
    LessOrEqual,
}

impl Arithmetic {
    /// Its result.
    #[inline]
    pub fn of(self, left: f32, right: f32) -> f32 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            // Unlike `f32::min` and `f32::max`, these hide no NaN.
            Self::Min if left < right || left.is_nan() => left,
            Self::Max if left > right || left.is_nan() => left,
            Self::Min | Self::Max => right,
            Self::Equal => (left == right).into(),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
        }
    }
}

/// One value from many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Contiguous)]
#[repr(u32)]
#[allow(missing_docs, reason = "each is the function of that name")]
pub enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
    Product,
    /// The first place of the largest.
    ArgMax,
}

impl Reduction {
    /// Its result for one value or more.
    pub fn of(self, values: impl ExactSizeIterator<Item = f32>) -> f32 {
        let count = values.len() as f32;
        match self {
            Self::Sum => sum(values),
            Self::Mean => sum(values) / count,
            Self::Max => values.fold(f32::NEG_INFINITY, |most, x| Arithmetic::Max.of(most, x)),
            Self::Min => values.fold(f32::INFINITY, |least, x| Arithmetic::Min.of(least, x)),
            Self::Product => values.product(),
            Self::ArgMax => first_largest(values) as f32,
        }
    }
}

/// Sums in short runs, since each addition rounds at the size of the sum so far.
fn sum(mut values: impl ExactSizeIterator<Item = f32>) -> f32 {
    const RUN: usize = 256;
    (0..values.len().div_ceil(RUN)).map(|_| values.by_ref().take(RUN).sum::<f32>()).sum()
}

pub(crate) fn first_largest<T: PartialOrd>(values: impl Iterator<Item = T>) -> usize {
    let best = values.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.map_or(0, |(index, _)| index)
}
