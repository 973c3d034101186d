//! The files of `--example` and `--input`: each of a graph's inputs, and perhaps its outputs and
//! `labels`, with the samples along the batch axis.

mod file;
mod port;

use anyhow::{Context, Result, bail, ensure};

pub use file::{MAX_NUMBERS, SampleFile};
pub use port::{MAX_SAMPLES, PortShape, transposition_hint};

use crate::graph::limits::at_most;
use crate::graph::{Kind, Tensor};

/// A file's tensors, cut into samples. There is at least one.
#[derive(Clone, Debug)]
pub struct Samples {
    /// For each sample, each input, in its port's shape and kind.
    pub inputs: Vec<Vec<Tensor>>,
    /// For each output that the file has, each sample's, in its port's shape.
    pub outputs: Vec<Option<Vec<Tensor>>>,
    /// Each sample's labels, as integers.
    pub labels: Option<Vec<Tensor>>,
}

impl Samples {
    /// Cuts `file` into samples for a graph or a program with these ports.
    pub fn read(file: &SampleFile, inputs: &[PortShape], outputs: &[PortShape]) -> Result<Self> {
        let is_port = |name: &str| inputs.iter().chain(outputs).any(|port| port.name == name);
        let name = file.name();
        if let Some(mask) = file.names().find(|name| looks_like_a_mask(name) && !is_port(name)) {
            let taken: Vec<_> = inputs.iter().map(|port| &port.name).collect();
            bail!(
                "{name} has {mask:?}, but the network takes only {taken:?}, so that mask would be \
                 ignored. Export the model with the mask as an input, or leave it out of the file"
            );
        }
        let given = inputs.iter().map(|port| file.input(&port.name, inputs.len() == 1));
        let given = given.collect::<Result<Vec<_>>>()?;
        let read = || {
            let inputs_by_sample = cut_inputs(inputs, &given)?;
            let count = inputs_by_sample.len();
            let expected = outputs.iter().map(|port| {
                let given = file.output(&port.name, outputs.len() == 1, inputs)?;
                given.map(|all| cut_output(port, all, count)).transpose()
            });
            let labels = if is_port("labels") { None } else { file.get("labels")? };
            anyhow::Ok(Self {
                outputs: expected.collect::<Result<_>>()?,
                labels: labels.map(|labels| cut_labels(labels, count)).transpose()?,
                inputs: inputs_by_sample,
            })
        };
        read().with_context(|| format!("cannot use {name}"))
    }
}

fn looks_like_a_mask(name: &str) -> bool {
    let is_mask =
        |word: &str| word.ends_with("mask") || word.ends_with("masks") || word == "padding";
    name.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(is_mask)
}

fn cut_inputs(ports: &[PortShape], given: &[&Tensor]) -> Result<Vec<Vec<Tensor>>> {
    let mut columns: Vec<Vec<Tensor>> = Vec::new();
    for (port, all) in ports.iter().zip(given) {
        columns.push(port.split(all)?);
        check_numbers(port, all)?;
    }
    // An input with no batch axis that is given once, as a causal mask is, serves every sample.
    let is_shared =
        |at: usize| ports[at].batch_axis.is_none() && given[at].shape == ports[at].shape;
    let mut counts = (0..ports.len())
        .filter(|&at| !is_shared(at))
        .map(|at| (&ports[at].name, columns[at].len()));
    let first = counts.next();
    let count = first.map_or(1, |(_, count)| count);
    if let Some(((first, _), (other, found))) = first.zip(counts.find(|&(_, found)| found != count))
    {
        bail!("{first:?} has {count} samples, but {other:?} has {found}");
    }
    let each: usize = columns.iter().map(|column| column[0].size()).sum();
    at_most(each.saturating_mul(count), MAX_NUMBERS, "numbers in its samples")?;
    let sample =
        |at: usize| columns.iter().map(|column| column[at % column.len()].clone()).collect();
    Ok((0..count).map(sample).collect())
}

/// Refuses a number that the input cannot take.
fn check_numbers(port: &PortShape, all: &Tensor) -> Result<()> {
    let values = all.to_floats();
    let is_mask = looks_like_a_mask(&port.name)
        || port.name.contains("bias")
        || values.iter().all(|&x| x == 0.0 || x <= f32::MIN);
    let (is_fine, wanted): (&dyn Fn(f32) -> bool, _) = match port.kind {
        Kind::Float if is_mask => (&|x| x < f32::MAX, "finite numbers and −∞"),
        Kind::Float => (&|x| x.abs() < f32::MAX, "finite numbers"),
        Kind::Integer => (&|x| x.fract() == 0.0, "whole numbers"),
        Kind::Bool => (&|x| x == 0.0 || x == 1.0, "only true and false, or 1 and 0"),
    };
    let Some(at) = values.iter().position(|&x| !is_fine(x)) else { return Ok(()) };
    let along =
        |axis: usize| at / all.shape[axis + 1..].iter().product::<usize>() % all.shape[axis];
    let place: Vec<_> = (0..all.shape.len()).map(along).collect();
    bail!(
        "{:?} holds {:?} at {place:?}, and the network takes {wanted} there",
        port.name,
        values[at]
    )
}

fn cut_output(port: &PortShape, all: &Tensor, count: usize) -> Result<Vec<Tensor>> {
    // A graph that merges the batch into its first axis gives its samples end to end.
    let mut merged = port.shape.clone();
    merged.iter_mut().take(1).for_each(|size| *size *= count);
    let port = PortShape { kind: all.kind(), ..port.clone() };
    let samples = match port.batch_axis {
        None if count > 1 && !merged.is_empty() && all.shape == merged => {
            (0..count).map(|at| all.slice(0, at * port.shape[0], 1, port.shape[0])).collect()
        }
        _ => port.split(all)?,
    };
    let (name, found) = (&port.name, samples.len());
    ensure!(found == count, "the inputs have {count} samples, but the output {name:?} has {found}");
    Ok(samples)
}

fn cut_labels(all: &Tensor, count: usize) -> Result<Vec<Tensor>> {
    let (&found, each) = all.shape.split_first().unwrap_or((&1, &[]));
    ensure!(found == count, "the inputs have {count} samples, but \"labels\" has {found}");
    let port = PortShape {
        name: "labels".into(),
        shape: each.to_vec(),
        kind: Kind::Integer,
        batch_axis: None,
    };
    check_numbers(&port, all)?;
    port.split(all)
}
