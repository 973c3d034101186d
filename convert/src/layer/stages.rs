//! Runs a layer on an input, and saves every stage.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use attnscope_kernel::layer::{Layer, Projections};
use attnscope_kernel::{Linear, Mask, Matrix, MatrixMut, Orientation, Weights, f16, narrow, widen};
use safetensors::Dtype;

use super::input::Input;
use super::state_dict::{Projection, StateDict};
use crate::settings::{Compute, Rules, Store, check_fits_f16};
use crate::tensors::{Tensor, check_size, write_header, write_values};

/// Fails, from its header, if the input in `path` gives too many weights to [`save`].
pub fn check_input(state: &StateDict, path: &Path) -> Result<()> {
    check_size("the result \"weights\"", &Input::peek(path, state)?)
}

/// Writes `q`, `k`, `v`, `output`, any `mask` and `weights`, the last a row at a time.
/// `output_file` is given what writes the result.
pub fn save(
    state: &StateDict,
    input: &Input,
    rules: Rules,
    compute: Compute,
    output_file: impl FnOnce(&dyn Fn(&mut dyn Write) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let (heads, frames, keys) = (state.heads, input.x.shape[0], input.keys().shape[0]);
    let options = rules.options().backend(compute.backend());
    let layer = view(state)?.with_options(options);
    let mut work = vec![0.0; layer.work_len(frames, keys)];
    let mut buffers = layer.buffers(&mut work, frames, keys)?;

    layer.project(matrix(&input.x)?, matrix(input.keys())?, &mut buffers)?;
    if compute.store == Store::F16 {
        store_as_f16("k", buffers.keys)?;
        store_as_f16("v", buffers.values)?;
    }
    let attention = layer.attention(buffers.queries, buffers.keys, buffers.values)?;
    let attention = match &input.mask {
        Some(mask) => attention
            .with_mask(Mask::Additive(attnscope_kernel::Tensor::new(&mask.terms, mask.shape)?))?,
        None => attention,
    };
    layer.attend(&attention, buffers.joined, buffers.scratch)?;
    let mut output = Tensor::new([frames, state.width], vec![0.0; frames * state.width]);
    layer.finish(buffers.joined, MatrixMut::new(&mut output.values, frames, state.width)?)?;

    let [q, k, v] = layer.split(buffers.queries, buffers.keys, buffers.values)?.map(by_head);
    let mut stages = vec![("q", q), ("k", k), ("v", v), ("output", output)];
    for (name, stage) in &stages {
        stage.check_finite(name).context("the layer overflows f32; scale its input down")?;
    }
    // With the mask, the explorer computes the same weights from the file's q and k.
    stages.extend(input.mask.iter().map(|mask| {
        let shape = [mask.shape.heads, mask.shape.rows, mask.shape.cols];
        ("mask", Tensor::new(shape, mask.terms.clone()))
    }));
    output_file(&|out| {
        let shapes = stages.iter().map(|(name, stage)| (*name, stage.shape.clone()));
        let shapes = shapes.chain([("weights", vec![heads, frames, keys])]);
        let entries: Vec<_> = shapes.map(|(name, shape)| (name, Dtype::F32, shape)).collect();
        write_header(out, &entries, &[("rules", &rules.to_json())])?;
        stages.iter().try_for_each(|(_, stage)| write_values(out, &stage.values))?;
        let mut row = vec![0.0; keys];
        (0..heads * frames).try_for_each(|index| {
            attention.weights(index / frames, index % frames, &mut row)?;
            write_values(out, &row)
        })
    })
}

/// Fails if an f16 cache would clamp the keys or the values of `input`.
pub(super) fn check_fits_cache(state: &StateDict, input: &Input) -> Result<()> {
    let frames = input.keys().shape[0];
    let mut projected = vec![0.0; frames * state.width];
    for (name, projection) in ["k", "v"].into_iter().zip(&state.projections[1..]) {
        let output = MatrixMut::new(&mut projected, frames, state.width)?;
        linear(projection)?.apply(matrix(input.keys())?, output)?;
        check_fits_f16(name, &projected)?;
    }
    Ok(())
}

fn view(state: &StateDict) -> Result<Layer<'_>> {
    let [query, key, value, output] = state.projections.each_ref().map(linear);
    let projections = Projections { query: query?, key: key?, value: value?, output: output? };
    Ok(Layer::new(projections, state.heads)?)
}

fn linear(projection: &Projection) -> Result<Linear<'_>> {
    let Projection { weight, bias, .. } = projection;
    let weights = Weights::from_f32(&weight.values);
    let linear = Linear::new(weights, weight.shape[1], weight.shape[0], Orientation::OutputMajor)?;
    Ok(bias.as_ref().map_or(Ok(linear), |bias| linear.with_bias(Weights::from_f32(bias)))?)
}

fn matrix(tensor: &Tensor) -> Result<Matrix<'_>> {
    Ok(Matrix::new(&tensor.values, tensor.shape[0], tensor.shape[1])?)
}

fn by_head(tensor: attnscope_kernel::Tensor<'_>) -> Tensor {
    let shape = tensor.shape();
    let rows =
        (0..shape.heads * shape.rows).map(|at| tensor.head(at / shape.rows).row(at % shape.rows));
    Tensor::new([shape.heads, shape.rows, shape.cols], rows.flatten().copied().collect())
}

/// Leaves in `values` what an f16 cache would give back.
fn store_as_f16(name: &str, values: &mut [f32]) -> Result<()> {
    check_fits_f16(name, values)?;
    let mut stored = vec![f16::ZERO; values.len()];
    narrow(values, &mut stored)?;
    Ok(widen(&stored, values)?)
}
