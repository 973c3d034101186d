//! Recognises an activation by its values.

use attnscope_model::internal::Function;

use super::pointwise::{arguments, values_at};
use crate::graph::{Graph, Id, Kind};

/// Those that a chip computes at once, and a graph spells in several nodes or as a power. Each gives 0
/// for 0.
const KNOWN: [Function; 8] = [
    Function::Relu,
    Function::Gelu,
    Function::GeluTanh,
    Function::Silu,
    Function::Elu,
    Function::HardSwish,
    Function::Square,
    Function::Sqrt,
];

/// As a share of the value, or of 1. The two GELUs differ by a hundred times this.
const TOLERANCE: f32 = 3e-6;

/// The furthest node of which `id` is a known function, and that function.
pub fn find(graph: &Graph, id: Id) -> Option<(Id, Function)> {
    if graph.kind(id) != Kind::Float {
        return None;
    }
    let is_real = |&x: &Id| graph.kind(x) == Kind::Float;
    arguments(graph, id).into_iter().rev().filter(is_real).find_map(|x| {
        let probes = probes();
        let found = values_at(graph, id, x, &probes)?;
        let is_same = |&function: &Function| {
            let close = |(&a, b): (&f32, f32)| {
                (a - b).abs() <= TOLERANCE * b.abs().max(1.0) || (a.is_nan() && b.is_nan())
            };
            // A tiny constant that keeps a divisor from 0 shows only at 0, which is the first probe.
            found[0] == 0.0 && found.iter().zip(apply(function, &probes)).all(close)
        };
        KNOWN.into_iter().find(is_same).map(|function| (x, function))
    })
}

/// Close together where activations bend, and then far enough out to show any clipping.
fn probes() -> Vec<f32> {
    let sizes =
        (0..100).map(|at| at as f32 * 0.0813).chain((1..=12).map(|power| 10_f32.powi(power)));
    sizes.flat_map(|size| [size, -size]).collect()
}

/// A function's values, as a chip computes them.
pub fn apply(function: Function, values: &[f32]) -> Vec<f32> {
    let mut results = values.to_vec();
    match (function.activation(), function.plain().or(function.wave())) {
        // The plain back end gives the same bits on every PC.
        (Some(activation), _) => {
            activation.apply_on(attnscope_kernel::Backend::SCALAR, &mut results)
        }
        (_, plain) => {
            results.iter_mut().for_each(|x| *x = plain.expect("it is one or the other")(*x))
        }
    }
    results
}
