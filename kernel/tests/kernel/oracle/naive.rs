//! The definitions, in `f64`, with no thought for speed.

use alloc::vec::Vec;

use attnscope_kernel::Matrix;

use super::Stored;

pub fn dot<T: Stored>(a: &[f32], b: &[T]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.exact() * b.exact()).sum()
}

pub fn softmax(scores: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut weights: Vec<f64> = scores.into_iter().collect();
    let max = weights.iter().fold(f64::MIN, |max, &score| max.max(score));
    weights.iter_mut().for_each(|score| *score = libm::exp(*score - max));
    let sum: f64 = weights.iter().sum();
    if sum > 0.0 {
        weights.iter_mut().for_each(|weight| *weight /= sum);
    }
    weights
}

pub fn mix<T: Stored>(weights: &[f64], values: Matrix<'_, T>) -> Vec<f64> {
    let term = |key: usize, col: usize| weights[key] * values.row(key)[col].exact();
    (0..values.cols()).map(|col| (0..weights.len()).map(|key| term(key, col)).sum()).collect()
}
