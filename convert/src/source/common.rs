//! What the Rust and the C that `convert` writes have in common.

use attnscope_model::Network;
use attnscope_model::network::Pooling;

use super::costs::Costs;
use super::literals::plain;
use crate::network::LoadedNetwork;
use crate::search::Example;

/// A network, and the first windows of its example, to check a chip with.
pub struct Source<'a> {
    pub(super) network: Network<'a>,
    pub(super) samples: usize,
    /// `[samples][frames][channels]`.
    pub(super) windows: &'a [f32],
    /// PyTorch's outputs for them.
    pub(super) outputs: &'a [f32],
}

impl<'a> Source<'a> {
    /// Holds `samples` windows, or as many as the example has.
    pub fn new(network: &'a LoadedNetwork, example: &'a Example, samples: usize) -> Self {
        let (design, samples) = (network.design(), samples.min(example.x.len()));
        Source {
            network: network.network(),
            samples,
            windows: &example.x.values()[..samples * design.input_len()],
            outputs: &example.y()[..samples * design.output_len()],
        }
    }

    /// The lines of the opening comment.
    pub(super) fn introduction(&self) -> Vec<String> {
        let origin = format!("Written by `attnscope convert` from {}.", plain(self.network.name()));
        [origin].into_iter().chain(Costs::of(&self.network).lines()).collect()
    }

    /// The constants that give the network's sizes, each with its meaning.
    pub(super) fn sizes(&self) -> [(&'static str, usize, &'static str); 8] {
        let design = self.network.design();
        [
            ("FRAMES", design.frames, "The frames in a window."),
            ("CHANNELS", design.channels, "The values in a frame."),
            (
                "ROWS",
                design.output_rows(),
                "The rows of the output: 1 if the network pools its tokens.",
            ),
            ("OUTPUTS", design.outputs, "The values in a row of the output."),
            ("TOKENS", design.tokens(), "The tokens that attend to one another."),
            ("LAYERS", design.layers, "The blocks."),
            ("HEADS", design.heads, "The heads in a block."),
            ("SAMPLES", self.samples, "The windows of the example that are in this file."),
        ]
    }

    /// Whether the output is one row, and so has one axis.
    pub(super) fn is_pooled(&self) -> bool {
        self.network.design().pooling != Pooling::None
    }

    /// The shapes of the sample windows and of their outputs.
    pub(super) fn sample_shapes(&self) -> [Vec<usize>; 2] {
        let (design, samples) = (self.network.design(), self.samples);
        let rows = (!self.is_pooled()).then(|| design.output_rows());
        let output = [Some(samples), rows, Some(design.outputs)].into_iter().flatten().collect();
        [vec![samples, design.frames, design.channels], output]
    }
}

/// The items of a nested array of `shape`, each innermost row on a line.
pub(super) fn nested(values: &[f32], shape: &[usize], style: &Style, depth: usize) -> String {
    let ([open, close], indent) = (style.brackets, style.indent.repeat(depth));
    let item = |part: &[f32]| match shape {
        [_, _] => {
            let numbers =
                Vec::from_iter(part.iter().map(|value| format!("{value:?}{}", style.suffix)));
            format!("{indent}{open}{}{close},\n", numbers.join(", "))
        }
        _ => format!(
            "{indent}{open}\n{}{indent}{close},\n",
            nested(part, &shape[1..], style, depth + 1)
        ),
    };
    values.chunks(shape[1..].iter().product()).map(item).collect()
}

/// How a language writes an array of floats.
pub(super) struct Style {
    pub brackets: [char; 2],
    pub indent: &'static str,
    pub suffix: &'static str,
}
