//! What a network gives for all the samples of a file, and how right that is.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result};
use safetensors::Dtype;

use crate::conversion::Errors;
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;
use crate::report;
use crate::samples::Samples;
use crate::tensors::{write_header, write_values};
use crate::text::counted;

/// The most samples that a message lists for one cause.
const LISTED: usize = 8;

pub struct Answers<'a> {
    network: &'a LoadedNetwork,
    samples: &'a Samples,
    /// For each sample, each output.
    outputs: Vec<Vec<Tensor>>,
    /// For each input or operation that was the first out of range, the samples in which it was.
    out_of_range: BTreeMap<usize, Vec<usize>>,
}

impl<'a> Answers<'a> {
    pub fn new(network: &'a LoadedNetwork, samples: &'a Samples) -> Result<Self> {
        let (mut outputs, mut out_of_range) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (at, sample) in samples.inputs.iter().enumerate() {
            let answer =
                network.run(sample, &mut ()).with_context(|| format!("cannot run sample {at}"))?;
            answer.check_numbers(at)?;
            answer.out_of_range.inspect(|&number| out_of_range.entry(number).or_default().push(at));
            outputs.push(answer.outputs);
        }
        Ok(Self { network, samples, outputs, out_of_range })
    }

    /// Writes a safetensors file: a lone output as `output`, and several under their own names. If any
    /// sample was out of range, `out_of_range` has a flag for each.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let frames = self.network.steps(&self.samples.inputs[0]).count();
        let [_, ports] = self.network.ports(frames);
        let mut tensors = Vec::from_iter(ports.iter().enumerate().map(|(at, port)| {
            let own = Vec::from_iter(self.outputs.iter().map(|outputs| outputs[at].clone()));
            (if ports.len() == 1 { "output" } else { &*port.name }, port.stack(&own))
        }));
        if !self.out_of_range.is_empty() && tensors.iter().all(|(name, _)| *name != "out_of_range")
        {
            let mut flags = vec![false; self.outputs.len()];
            self.out_of_range.values().flatten().for_each(|&at| flags[at] = true);
            tensors.push(("out_of_range", Tensor::bools(&[flags.len()], flags)));
        }
        let dtype = |tensor: &Tensor| match tensor.kind() {
            Kind::Integer => Dtype::I64,
            Kind::Float => Dtype::F32,
            Kind::Bool => Dtype::BOOL,
        };
        // With the widest first, each is aligned.
        tensors.sort_by_key(|(_, tensor)| std::cmp::Reverse(dtype(tensor).bitsize()));
        let entries =
            tensors.iter().map(|(name, tensor)| (*name, dtype(tensor), tensor.shape.clone()));
        write_header(out, &Vec::from_iter(entries), &[])?;
        for (_, tensor) in &tensors {
            if tensor.kind() == Kind::Float {
                write_values(out, &tensor.to_floats())?;
                continue;
            }
            for value in tensor.to_integers().iter() {
                out.write_all(&value.to_le_bytes()[..dtype(tensor).bitsize() / 8])?;
            }
        }
        Ok(())
    }

    /// A line for each output that the file has, and one for its labels.
    pub fn lines(&self) -> Result<Vec<String>> {
        let errors = Errors::of_file(self.network, self.samples, &self.outputs);
        let errors = errors.iter().flat_map(|errors| &errors.outputs);
        let on = counted(self.outputs.len(), "sample");
        let mut lines = Vec::from_iter(
            errors.map(|(name, distance)| format!("On {on}, {}.", report::error(name, distance))),
        );
        if let Some(labels) = &self.samples.labels {
            let [right, all] = self.accuracy(labels).context(
                "\"labels\" must have a class for each row of an output; leave it out, or give it that shape",
            )?;
            let percent = 100.0 * right as f64 / all.max(1) as f64;
            lines.push(format!(
                "It is right on {right} of {} ({percent:.1}%).",
                counted(all, "label")
            ));
        }
        Ok(lines)
    }

    /// How many labels the first output that fits them predicts, and how many there are. A label below
    /// 0 is padding, as in PyTorch's losses.
    fn accuracy(&self, labels: &[Tensor]) -> Option<[usize; 2]> {
        let rows = labels[0].size();
        let width = |output: &Tensor| match output.kind() {
            _ if output.size() == rows => Some(1),
            Kind::Float => {
                output.shape.last().copied().filter(|width| rows * width == output.size())
            }
            _ => None,
        };
        let mut fitting = self.outputs[0].iter().enumerate();
        let (at, width) = fitting.find_map(|(at, output)| Some((at, width(output)?)))?;
        // A lone score is a probability if none leaves 0 to 1, and a logit otherwise.
        let is_share = self
            .outputs
            .iter()
            .all(|it| it[at].to_floats().iter().all(|x| (0.0..=1.0).contains(x)));
        let class = |row: &[f32]| match (row, self.outputs[0][at].kind()) {
            ([score], Kind::Float) => i64::from(*score > if is_share { 0.5 } else { 0.0 }),
            ([class], _) => *class as i64,
            _ => (0..width).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0) as i64,
        };
        let [mut right, mut all] = [0; 2];
        for (outputs, labels) in self.outputs.iter().zip(labels) {
            for (row, &label) in
                outputs[at].to_floats().chunks(width).zip(labels.to_integers().iter())
            {
                all += usize::from(label >= 0);
                right += usize::from(label >= 0 && class(row) == label);
            }
        }
        Some([right, all])
    }

    /// Names the samples that were out of range, and where, if any were.
    pub fn complaint(&self) -> Option<String> {
        let cause = |(&number, samples): (&usize, &Vec<usize>)| {
            let listed =
                Vec::from_iter(samples.iter().take(LISTED).map(usize::to_string)).join(", ");
            let more =
                samples.len().checked_sub(LISTED + 1).map(|more| format!(" and {} more", more + 1));
            let noun = if samples.len() == 1 { "sample" } else { "samples" };
            format!(
                "{} in {noun} {listed}{}",
                self.network.describe(number),
                more.unwrap_or_default()
            )
        };
        let count: usize = self.out_of_range.values().map(Vec::len).sum();
        (count > 0).then(|| {
            format!(
                "in {count} of {}, a value is out of range for int8, so their outputs may be wrong: {}. Convert \
                 with an example that has such samples, or with --store f16",
                counted(self.outputs.len(), "sample"),
                Vec::from_iter(self.out_of_range.iter().map(cause)).join("; ")
            )
        })
    }
}
