//! Each ONNX operator, spelled once in the graph's primitives. A file holds one family, and starts
//! with its table. In all of them, `g` is the graph and `n` the node that is being spelled.

mod activations;
mod arithmetic;
mod attention;
mod constants;
mod indexing;
mod linear;
mod norms;
mod reductions;
mod resize;
mod sequences;
mod shapes;
mod spelling;
mod windows;

use anyhow::{Context, Result, bail};

use self::spelling::Operator;
use super::call::Call;
use super::refusals::cure;

fn all() -> impl Iterator<Item = &'static Operator> {
    let families = [
        activations::OPERATORS,
        arithmetic::OPERATORS,
        attention::OPERATORS,
        constants::OPERATORS,
        indexing::OPERATORS,
        linear::OPERATORS,
        norms::OPERATORS,
        reductions::OPERATORS,
        resize::OPERATORS,
        sequences::OPERATORS,
        shapes::OPERATORS,
        windows::OPERATORS,
    ];
    families.into_iter().flatten()
}

/// The name of every operator that can be read.
pub fn operators() -> impl Iterator<Item = &'static str> {
    all().map(|operator| operator.0).chain(["If"])
}

/// Makes the checks that need no shapes, so that they reach the nodes after a refused one too.
pub(super) fn find(name: &str, n: &Call<'_>) -> Result<&'static Operator> {
    let operator = all().find(|operator| operator.0 == name).with_context(|| cure(name))?;
    let is_known = |name| operator.1.split_whitespace().any(|known| known == name);
    if let Some((name, _)) = n.attributes.iter().find(|(name, _)| !is_known(*name)) {
        bail!("its attribute {name:?} is not supported; export it without that");
    }
    windows::check_dimensions(n.integers("kernel_shape")?.map_or(1, |sizes| sizes.len()))?;
    Ok(operator)
}
