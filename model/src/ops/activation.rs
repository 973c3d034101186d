//! The non-linearities, each as one call to the kernel's vector `exp` between two branch-free loops.

use attnscope_kernel::Backend;
use attnscope_kernel::internal::vectorise;

use super::vector::take;

/// The feed-forward network's non-linearity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// `x · Φ(x)`, with the normal distribution's Φ.
    Gelu,
    /// GELU's approximation by `tanh`.
    GeluTanh,
    /// `x · sigmoid(x)`.
    Silu,
    /// `max(x, 0)`.
    Relu,
}

/// The exponentials held at once, on the stack.
const CHUNK: usize = if cfg!(target_os = "none") { 32 } else { 1024 };

impl Activation {
    /// Applies the function in place. The error is under `3e-7 · max(|x|, 1)`.
    pub fn apply(self, values: &mut [f32]) {
        self.apply_on(Backend::best(), values);
    }

    /// Like [`apply`](Self::apply), on the given back end.
    pub fn apply_on(self, backend: Backend, values: &mut [f32]) {
        match self {
            Self::Relu => values.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x }),
            Self::Silu => gate(backend, values, |x| -x.abs(), logistic_tail),
            // (1 + tanh u) / 2 is the logistic function of 2u.
            Self::GeluTanh => {
                const TWICE_ROOT_TWO_OVER_PI: f32 = 1.595_769_2;
                let exponent =
                    |x: f32| -TWICE_ROOT_TWO_OVER_PI * x.abs() * (1.0 + 0.044_715 * x * x);
                gate(backend, values, exponent, logistic_tail);
            }
            Self::Gelu => gate(backend, values, |x| -0.5 * x * x, normal_tail),
        }
    }
}

/// `x · F(x)` for a symmetric distribution, whose tail `F(−|x|)` is `tail(x, exp(exponent(x)))`.
fn gate(
    backend: Backend,
    mut values: &mut [f32],
    exponent: impl Fn(f32) -> f32,
    tail: impl Fn(f32, f32) -> f32,
) {
    let mut powers = [0.0; CHUNK];
    while !values.is_empty() {
        let len = values.len().min(CHUNK);
        let (values, powers) = (take(&mut values, len), take(&mut &mut powers[..], len));
        vectorise(
            backend,
            #[inline(always)]
            || powers.iter_mut().zip(&*values).for_each(|(power, &x)| *power = exponent(x)),
        );
        backend.exp(powers);
        vectorise(
            backend,
            #[inline(always)]
            || {
                for (x, &power) in values.iter_mut().zip(&*powers) {
                    let tail = tail(*x, power);
                    *x *= if *x < 0.0 { tail } else { 1.0 - tail };
                }
            },
        );
    }
}

#[inline]
fn logistic_tail(_: f32, power: f32) -> f32 {
    power / (1.0 + power)
}

/// `Φ(−|x|) = exp(−x²/2) · P(t)` with `t = 1 / (1 + 0.3|x|)`. `P` is a minimax fit on `|x| ≤ 13`, where
/// its relative error is under 1e-6.
#[inline]
fn normal_tail(x: f32, power: f32) -> f32 {
    const P: [f32; 8] = [
        0.035_262_577,
        -0.154_731_38,
        0.200_619_58,
        -0.046_882_853,
        0.124_079_27,
        0.101_554_796,
        0.120_445_94,
        0.119_652_085,
    ];
    let t = 1.0 / (1.0 + 0.3 * x.abs());
    power * P[1..].iter().fold(P[0] * t, |sum, coefficient| (sum + coefficient) * t)
}

#[cfg(test)]
mod tests {
    use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};
    use std::vec::Vec;

    use super::*;

    fn exact(activation: Activation, x: f64) -> f64 {
        x * match activation {
            Activation::Relu => f64::from(x > 0.0),
            Activation::Silu => 1.0 / (1.0 + (-x).exp()),
            Activation::Gelu => 0.5 * libm::erfc(-x * FRAC_1_SQRT_2),
            Activation::GeluTanh => {
                0.5 + 0.5 * (FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3))).tanh()
            }
        }
    }

    #[test]
    fn every_activation_is_within_its_bound_on_every_back_end() {
        let huge = [1e3, 1e10, 1e30, f32::MAX].into_iter().flat_map(|x| [x, -x]);
        let inputs: Vec<f32> = (-100_000..=100_000).map(|i| i as f32 * 2e-4).chain(huge).collect();
        for backend in Backend::available() {
            for activation in
                [Activation::Gelu, Activation::GeluTanh, Activation::Silu, Activation::Relu]
            {
                let mut outputs = inputs.clone();
                activation.apply_on(backend, &mut outputs);
                for (&x, &y) in inputs.iter().zip(&outputs) {
                    let error = (f64::from(y) - exact(activation, x.into())).abs();
                    let bound = 3e-7 * f64::from(x.abs().max(1.0));
                    assert!(error < bound, "{activation:?}({x}) is {y} on {backend:?}");
                }
                let mut nan = [f32::NAN];
                activation.apply_on(backend, &mut nan);
                assert!(nan[0].is_nan());
            }
        }
    }
}
