//! Reshapes the layers of a program: its linear layers, convolutions and norms.

use std::ops::Range;

use attnscope_model::internal::Arithmetic;

use super::program::{Job, Operation, Program, Uses, View};
use crate::graph::Kind;

/// Folds each sum or product with a constant for each channel into the layer before it. That takes
/// in biases, a batch norm and a layer's own scale, whatever reshapes lie between.
pub fn fold_constants(program: &mut Program) {
    let (mut uses, mut is_folded) = (program.uses(), vec![false; program.operations.len()]);
    for (index, is_folded) in is_folded.iter_mut().enumerate() {
        let Some((layer, terms)) = foldable(program, &uses, index) else { continue };
        let buffer = program.operations[index].output.buffer;
        apply(program, layer, &terms);
        program.operations[layer].output.buffer = buffer;
        (uses[buffer].writers, *is_folded) = (vec![layer], true);
    }
    let mut is_folded = is_folded.into_iter();
    program.operations.retain(|_| is_folded.next() == Some(false));
}

/// Which input of an operation is a result, if the operation is `factor · that + offset`, and those
/// two for each of its values.
pub fn affine(
    program: &Program,
    operation: &Operation,
) -> Option<(usize, impl Iterator<Item = [f32; 2]> + use<>)> {
    let Job::Arithmetic(function) = operation.job else { return None };
    let x = usize::from(program.constant(&operation.inputs[0]).is_some());
    let constants = program.constant(&operation.inputs[1 - x])?.clone();
    let term: fn(f32) -> [f32; 2] = match (function, x) {
        (Arithmetic::Add, _) => |c| [1.0, c],
        (Arithmetic::Subtract, 0) => |c| [1.0, -c],
        (Arithmetic::Subtract, _) => |c| [-1.0, c],
        (Arithmetic::Multiply, _) => |c| [c, 0.0],
        (Arithmetic::Divide, 0) => |c| [1.0 / c, 0.0],
        _ => return None,
    };
    let is_finite = constants.iter().all(|&c| term(c).iter().all(|part| part.abs() < 1e30));
    is_finite.then(|| (x, operation.reads(1 - x).map(move |at| term(constants[at]))))
}

/// The layer that an operation can be folded into, and the factor and offset of each of its outputs.
fn foldable(program: &Program, uses: &[Uses], index: usize) -> Option<(usize, Vec<[f32; 2]>)> {
    let operation = &program.operations[index];
    let (x, terms) = affine(program, operation)?;
    let [from, to] = [operation.inputs[x].buffer, operation.output.buffer];
    let (&[writer], &[_]) = (&uses[from].writers[..], &uses[from].readers[..]) else { return None };
    let layer = &program.operations[writer];
    let is_layer = matches!(layer.job, Job::Norm(_)) || program.weights(layer).is_some();
    let is_whole = [from, to].iter().all(|&buffer| program.buffers[buffer].len == operation.size());
    if !(is_layer && is_whole && operation.is_aligned_with(x)) {
        return None;
    }
    let mut channels = vec![None; layer.shape[3]];
    for (at, term) in operation.results().zip(terms) {
        (*channels[at % layer.shape[3]].get_or_insert(term) == term).then_some(())?;
    }
    Some((writer, channels.into_iter().collect::<Option<_>>()?))
}

fn apply(program: &mut Program, layer: usize, terms: &[[f32; 2]]) {
    let scaled = |values: &[f32]| {
        let rows = values.chunks(values.len() / terms.len()).zip(terms);
        Vec::from_iter(
            rows.flat_map(|(row, [factor, _])| row.iter().map(move |value| value * factor)),
        )
    };
    if let Some(weights) = program.weights(&program.operations[layer])
        && terms.iter().any(|&[factor, _]| factor != 1.0)
    {
        program.operations[layer].inputs[1].buffer =
            program.add_constant(scaled(weights), Kind::Float);
    }
    let biases = match &mut program.operations[layer].job {
        Job::Linear { biases, .. } | Job::Convolution { biases, .. } => biases,
        Job::Norm(norm) => {
            norm.gains = scaled(&norm.gains);
            &mut norm.biases
        }
        _ => unreachable!("only layers take constants in"),
    };
    biases.resize(terms.len(), 0.0);
    biases
        .iter_mut()
        .zip(terms)
        .for_each(|(bias, [factor, offset])| *bias = *bias * factor + offset);
}

/// Makes a layer of each part of a linear layer whose outputs are read apart, as packed queries, keys
/// and values are. Each can then have its own scale, and skip the rows that it does not need.
pub fn split_packed(program: &mut Program) {
    let (uses, mut layers) = (program.uses(), Vec::new());
    for index in 0..program.operations.len() {
        let layer = program.operations[index].clone();
        let Uses { writers, readers } = &uses[layer.output.buffer];
        let parts =
            parts(program, &layer, readers).filter(|_| writers.len() == 1).unwrap_or_default();
        layers.push(Vec::from_iter(
            parts.into_iter().map(|part| split_off(program, &layer, readers, part)),
        ));
    }
    // A part is a copy of its layer, whose own input an earlier split has already moved.
    let each = std::mem::take(&mut program.operations).into_iter().zip(layers);
    program.operations = each
        .flat_map(|(whole, parts)| if parts.is_empty() { vec![whole] } else { parts })
        .collect();
}

/// The columns that an input reads of rows of `width`, unless it runs from one row into the next.
fn columns(reader: &Operation, input: usize, width: usize) -> Option<Range<usize>> {
    let (view, shape) = (reader.inputs[input], reader.input_shape(input));
    let within: usize =
        shape.iter().zip(view.strides).map(|(size, stride)| (size - 1) * (stride % width)).sum();
    Some(view.offset % width..view.offset % width + within + 1)
        .filter(|columns| columns.end <= width)
}

fn parts(program: &Program, layer: &Operation, readers: &[usize]) -> Option<Vec<Range<usize>>> {
    const MOST: usize = 6;
    program.weights(layer).filter(|_| matches!(layer.job, Job::Linear { .. }))?;
    let mut read = Vec::new();
    for reader in readers.iter().map(|&reader| &program.operations[reader]) {
        for input in
            (0..reader.inputs.len()).filter(|&at| reader.inputs[at].buffer == layer.output.buffer)
        {
            read.push(columns(reader, input, layer.shape[3])?);
        }
    }
    read.sort_by_key(|columns| columns.start);
    let mut parts: Vec<Range<usize>> = Vec::new();
    for columns in read {
        match parts.last_mut() {
            Some(last) if columns.start < last.end => last.end = last.end.max(columns.end),
            _ => parts.push(columns),
        }
    }
    (parts.len() <= MOST && parts.first()?.len() < layer.shape[3]).then_some(parts)
}

/// The layer for some of the outputs, to whose result their readers are moved.
fn split_off(
    program: &mut Program,
    layer: &Operation,
    readers: &[usize],
    part: Range<usize>,
) -> Operation {
    let (Job::Linear { inputs, biases }, Some(weights)) = (&layer.job, program.weights(layer))
    else {
        unreachable!("only a linear layer has parts")
    };
    let (whole, width, weights) = (
        layer.output.buffer,
        layer.shape[3],
        weights[part.start * inputs..part.end * inputs].to_vec(),
    );
    let kind = program.buffers[whole].kind;
    let (buffer, weights) = (
        program.buffer(program.buffers[whole].len / width * part.len(), kind),
        program.add_constant(weights, kind),
    );
    let narrow = |at: usize| at / width * part.len() + at % width;
    let moved = |view: View, offset| View {
        buffer,
        offset: narrow(offset),
        strides: view.strides.map(narrow),
    };
    for &reader in readers {
        let reader = &mut program.operations[reader];
        for view in reader.inputs.iter_mut().chain([&mut reader.output]) {
            if view.buffer == whole && part.contains(&(view.offset % width)) {
                *view = moved(*view, view.offset - part.start);
            }
        }
    }
    let mut own = layer.clone();
    own.job = Job::Linear {
        inputs: *inputs,
        biases: biases.get(part.clone()).unwrap_or_default().to_vec(),
    };
    (own.shape[3], own.output, own.inputs[1].buffer) =
        (part.len(), moved(layer.output, 0), weights);
    own
}
