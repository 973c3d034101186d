//! Whether two tensors are near enough.

use attnscope_engine::tensors::Tensor;

use super::verdict::{Difference, Finding};

/// How far a value may be off, as a share of its stage's largest.
pub const TOLERANCE: f32 = 1e-4;
/// The same, from the first stage on that either side holds in f16.
pub const F16_TOLERANCE: f32 = 1e-2;

pub fn compare(name: &str, found: &Tensor, wanted: Tensor, tolerance: f32) -> Finding {
    let Some(values) = arranged_like(found, &wanted, name) else {
        return Finding::WrongShape { expected: wanted.shape, found: found.shape.clone() };
    };
    // Masks and masked scores hold −∞.
    let largest = values
        .iter()
        .filter(|value| value.is_finite())
        .fold(0.0_f32, |largest, value| largest.max(value.abs()));
    let allowed = tolerance * largest;
    let errors = found
        .values
        .iter()
        .zip(&values)
        .map(|(found, wanted)| if found == wanted { 0.0 } else { (found - wanted).abs() });
    let errors = errors.map(|error| if error.is_nan() { f32::INFINITY } else { error });
    let largest_difference = errors.clone().fold(0.0, f32::max);
    let Some(at) = errors.clone().position(|error| error > allowed) else {
        return Finding::Agrees { largest_difference, allowed };
    };
    let mut index = found.index(at);
    let has_heads = index.len() == 3 && ["q", "k", "v", "weights"].contains(&name);
    let head = has_heads.then(|| index.remove(0));
    Finding::Differs(Difference {
        head,
        index,
        expected: values[at],
        found: found.values[at],
        count: errors.filter(|&error| error > allowed).count(),
        total: values.len(),
        largest_difference,
        allowed,
        is_slight: largest_difference <= F16_TOLERANCE * largest,
    })
}

/// The values of `wanted` in the order of `found`, if they are the same tensor. Axes of size 1 do
/// not count, and `q`, `k` or `v` may be as a projection gives it, with its heads side by side.
fn arranged_like(found: &Tensor, wanted: &Tensor, name: &str) -> Option<Vec<f32>> {
    let squeezed = |shape: &[usize]| shape.iter().copied().filter(|&n| n != 1).collect::<Vec<_>>();
    let given = squeezed(&wanted.shape);
    if given == squeezed(&found.shape) {
        return Some(wanted.values.clone());
    }
    let ("q" | "k" | "v", &[heads, rows, size @ (1..)]) = (name, &found.shape[..]) else {
        return None;
    };
    let head = |head| wanted.values.chunks(size).skip(head).step_by(heads).flatten().copied();
    (given == squeezed(&[rows, heads * size])).then(|| (0..heads).flat_map(head).collect())
}
