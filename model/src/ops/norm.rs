//! LayerNorm and RMSNorm in floats.

use attnscope_kernel::Backend;
use attnscope_kernel::internal::vectorise;

use super::vector::{multiply, rows};

/// How a vector is normalised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// Subtract the mean, and divide by the standard deviation.
    Layer,
    /// Divide by the root mean square.
    Rms,
}

/// Normalises each of `vectors`, which are as long as `gain`, and multiplies it by that.
pub fn normalise_each(
    backend: Backend,
    vectors: &mut [f32],
    gain: &[f32],
    norm: Norm,
    epsilon: f32,
) {
    vectorise(
        backend,
        #[inline(always)]
        || {
            for vector in rows(vectors, gain.len()) {
                normalise(vector, norm, epsilon);
                multiply(vector, gain);
            }
        },
    );
}

/// Gives `vector` a mean square of 1, and for [`Norm::Layer`] a mean of 0 first.
#[inline(always)]
pub(crate) fn normalise(vector: &mut [f32], norm: Norm, epsilon: f32) {
    let centre = match norm {
        Norm::Layer => mean(vector, |x| x),
        Norm::Rms => 0.0,
    };
    let scale = 1.0 / libm::sqrtf(mean(vector, |x| (x - centre) * (x - centre)) + epsilon);
    vector.iter_mut().for_each(|x| *x = (*x - centre) * scale);
}

/// The compiler may not reorder one running sum, but it keeps eight in vector registers.
#[inline(always)]
fn mean(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (chunks, tail) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &x)| *sum += term(x));
    }
    (sums.iter().sum::<f32>() + tail.iter().map(|&x| term(x)).sum::<f32>()) / values.len() as f32
}
