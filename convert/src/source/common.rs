//! What the Rust and the C that `convert` writes have in common.

use anyhow::Result;
use attnscope_model::internal::Timeline;
use attnscope_model::program::Port;

use super::costs::Costs;
use super::literals::plain;
use super::names::fields;
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;
use crate::samples::{PortShape, Samples};

/// A network, and the first samples of its example, to check a chip with.
pub struct Source<'a> {
    pub(super) network: &'a LoadedNetwork,
    pub(super) inputs: Side,
    pub(super) outputs: Side,
}

/// All of the inputs, or all of the outputs. One alone is an array, and several are a struct.
pub(super) struct Side {
    pub fields: Vec<Field>,
    /// For each sample, each field's values.
    pub samples: Vec<Vec<Tensor>>,
}

/// An input or an output, as an array.
pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    /// Its shape without the batch, or a stream's time. It has an axis at least.
    pub shape: Vec<usize>,
}

/// How a language writes an array.
pub(super) struct Style {
    pub brackets: [char; 2],
    pub indent: &'static str,
    /// What follows a float.
    pub suffix: &'static str,
    /// −∞, ∞, false and true.
    pub words: [&'static str; 4],
}

impl<'a> Source<'a> {
    /// Holds `count` samples, or as many as there are, or for a stream each frame of the first. Outputs
    /// that the example lacks are the PC's.
    pub fn new(
        network: &'a LoadedNetwork,
        example: Option<&Samples>,
        count: usize,
    ) -> Result<Self> {
        let (ports, is_stream) = (network.network(), network.network().is_stream());
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        let samples =
            example.iter().flat_map(|it| it.inputs.iter().take(if is_stream { 1 } else { count }));
        for (at, sample) in samples.enumerate() {
            let mut whole = network.run(sample, &mut ())?.outputs;
            for (own, given) in whole.iter_mut().zip(example.iter().flat_map(|it| &it.outputs)) {
                *own =
                    given.as_ref().map_or(own.clone(), |all| all[at].clone().into_kind(own.kind()));
            }
            for (frame, step) in network.steps(sample).enumerate() {
                let part = |(all, port): (&Tensor, Port<'_>)| {
                    port.time_axis()
                        .map_or_else(|| all.clone(), |axis| all.slice(axis, frame, 1, 1))
                };
                inputs.push(step);
                outputs.push(whole.iter().zip(ports.outputs()).map(part).collect());
            }
        }
        Ok(Source {
            network,
            inputs: Side::new(network.inputs().iter().zip(ports.inputs()), "input", inputs),
            outputs: Side::new(network.outputs().iter().zip(ports.outputs()), "output", outputs),
        })
    }

    pub(super) fn is_stream(&self) -> bool {
        self.network.network().is_stream()
    }

    /// What one call takes, and what the call is named.
    pub(super) fn words(&self) -> [&'static str; 2] {
        if self.is_stream() { ["frame", "step"] } else { ["window", "run"] }
    }

    /// The lines of the opening comment.
    pub(super) fn introduction(&self) -> Vec<String> {
        let name = plain(self.network.network().name());
        let origin = format!("Written by `attnscope convert` from {name}.");
        [origin].into_iter().chain(Costs::of(self.network).lines()).collect()
    }

    /// The constants that give the network's sizes, each with its meaning.
    pub(super) fn sizes(&self) -> Vec<(&'static str, usize, &'static str)> {
        let (outline, mut sizes) = (self.network.outline(), Vec::new());
        if self.inputs.lone().is_some() {
            let Timeline { planes, frames, channels, .. } = outline.timeline();
            let channels = if self.is_stream() { self.inputs.size() } else { planes * channels };
            sizes.extend((!self.is_stream()).then_some((
                "FRAMES",
                frames,
                "The frames in a window.",
            )));
            sizes.push(("CHANNELS", channels, "The values in a frame."));
        }
        if let Some((&width, rows)) = self.outputs.lone().and_then(|it| it.shape.split_last()) {
            let meaning = "The rows of the output: 1 if the network pools its tokens.";
            sizes.push(("ROWS", rows.iter().product(), meaning));
            sizes.push(("OUTPUTS", width, "The values in a row of the output."));
        }
        let [heads, queries, keys] = outline.most();
        sizes.extend([
            ("TOKENS", queries.max(keys), "The most tokens in an attention."),
            ("LAYERS", outline.layers().count(), "The attentions."),
            ("HEADS", heads, "The most heads in one."),
            (
                "SAMPLES",
                self.inputs.samples.len(),
                "The windows or frames of the example that are in this file.",
            ),
        ]);
        sizes
    }

    pub(super) fn is_causal(&self) -> bool {
        self.network.network().kind() == attnscope_model::Kind::Decoder
    }
}

impl Side {
    fn new<'a>(
        ports: impl Iterator<Item = (&'a PortShape, Port<'a>)>,
        prefix: &str,
        samples: Vec<Vec<Tensor>>,
    ) -> Self {
        let ports = Vec::from_iter(ports);
        let field = |((port, stored), name): (&(&PortShape, Port<'_>), String)| {
            let is_kept =
                |&axis: &usize| ![port.batch_axis, stored.time_axis()].contains(&Some(axis));
            let mut shape =
                Vec::from_iter((0..port.shape.len()).filter(is_kept).map(|axis| port.shape[axis]));
            shape.extend(shape.is_empty().then_some(1));
            Field { name, kind: port.kind, shape }
        };
        let names = fields(ports.iter().map(|(port, _)| &*port.name), prefix);
        Self { fields: ports.iter().zip(names).map(field).collect(), samples }
    }

    /// Its field, if it has only one.
    pub fn lone(&self) -> Option<&Field> {
        self.fields.first().filter(|_| self.fields.len() == 1)
    }

    /// How many values it has in all.
    pub fn size(&self) -> usize {
        self.fields.iter().map(|field| field.shape.iter().product::<usize>()).sum()
    }
}

impl Field {
    /// One sample's values as a nested array, each innermost row on a line.
    pub fn literal(&self, values: &Tensor, style: &Style, depth: usize) -> String {
        let [lowest, highest, no, yes] = style.words;
        let number = |&value: &f32| match self.kind {
            Kind::Float if value.is_finite() => format!("{value:?}{}", style.suffix),
            Kind::Float => if value < 0.0 { lowest } else { highest }.to_owned(),
            Kind::Integer => (value as i32).to_string(),
            Kind::Bool => if value == 0.0 { no } else { yes }.to_owned(),
        };
        nested(&Vec::from_iter(values.to_floats().iter().map(number)), &self.shape, style, depth)
    }
}

fn nested(numbers: &[String], shape: &[usize], style: &Style, depth: usize) -> String {
    let ([open, close], indent) = (style.brackets, style.indent.repeat(depth));
    let [count, inner @ ..] = shape else { unreachable!("a field has an axis") };
    if inner.is_empty() {
        return format!("{open}{}{close}", numbers.join(", "));
    }
    let item =
        |part| format!("{indent}{}{},\n", style.indent, nested(part, inner, style, depth + 1));
    format!(
        "{open}\n{}{indent}{close}",
        String::from_iter(numbers.chunks(numbers.len() / count).map(item))
    )
}
