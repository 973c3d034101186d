//! What the Rust and the C that `convert` writes have in common.

use anyhow::Result;
use attnscope_model::internal::Timeline;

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
    /// Its shape without the batch. It has an axis at least.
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
    /// Holds `count` samples, or as many as there are. Outputs that the example lacks are the PC's.
    pub fn new(
        network: &'a LoadedNetwork,
        example: Option<&Samples>,
        count: usize,
    ) -> Result<Self> {
        let inputs =
            Vec::from_iter(example.iter().flat_map(|it| it.inputs.iter().take(count)).cloned());
        let mut outputs = Vec::new();
        for (at, sample) in inputs.iter().enumerate() {
            let mut own = network.run(sample, &mut ())?.outputs;
            for (own, given) in own.iter_mut().zip(example.iter().flat_map(|it| &it.outputs)) {
                *own =
                    given.as_ref().map_or(own.clone(), |all| all[at].clone().into_kind(own.kind()));
            }
            outputs.push(own);
        }
        Ok(Source {
            network,
            inputs: Side::new(&network.inputs(), "input", inputs),
            outputs: Side::new(&network.outputs(), "output", outputs),
        })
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
            sizes.push(("FRAMES", frames, "The frames in a window."));
            sizes.push(("CHANNELS", planes * channels, "The values in a frame."));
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
                "The samples of the example that are in this file.",
            ),
        ]);
        sizes
    }

    pub(super) fn is_causal(&self) -> bool {
        self.network.network().kind() == attnscope_model::Kind::Decoder
    }
}

impl Side {
    fn new(ports: &[PortShape], prefix: &str, samples: Vec<Vec<Tensor>>) -> Self {
        let field = |(port, name): (&PortShape, String)| {
            let mut shape = port.shape.clone();
            port.batch_axis.map(|axis| shape.remove(axis));
            shape.extend(shape.is_empty().then_some(1));
            Field { name, kind: port.kind, shape }
        };
        let names = fields(ports.iter().map(|port| &*port.name), prefix);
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
