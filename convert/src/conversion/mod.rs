//! Converts a graph for a chip, and refuses a result that is not the graph's.

mod blame;
mod check;
mod guards;
mod halves;
mod integers;
mod narrowing;
mod precision;
mod restore;
mod strays;

use anyhow::Result;

pub use self::check::Errors;
pub use self::integers::LEAST_SAMPLES;
use self::narrowing::Reference;
pub use self::narrowing::Rounding;
pub use self::precision::Precision;
pub(crate) use self::restore::restore;
use crate::compile::image::{Floats, Image, Writer};
use crate::compile::{Program, compile, compile_step};
use crate::graph::Graph;
use crate::loaded::LoadedNetwork;
use crate::samples::Samples;

pub struct Converted {
    pub network: LoadedNetwork,
    /// The operations in floats, for a report. The image's costs say which is which.
    pub program: Program,
    pub image: Image,
    /// Of the program in f32, against a plain evaluation of the graph.
    pub from_graph: Errors,
    /// Of that program, against those outputs that the example has.
    pub from_example: Option<Errors>,
    /// In f16 or int8, what that does to the outputs.
    pub rounding: Option<Rounding>,
}

/// What the user asks of a conversion.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub precision: Precision,
    /// A share, as [`Errors`] measures them. By default it is the precision's own.
    pub max_error: Option<f64>,
    /// Whether the network is to take a frame at a time.
    pub stream: bool,
}

/// `name` is stored in the image.
pub fn convert(
    graph: &Graph,
    example: &Samples,
    name: &str,
    options: Options,
) -> Result<Converted> {
    let Options { precision, max_error, stream } = options;
    let max_error = max_error.unwrap_or(precision.max_error());
    let program = if stream { compile_step(graph)? } else { compile(graph)? };
    let writer = Writer::new(&program, name);
    let image = writer.write(&Floats::default())?;
    let network = LoadedNetwork::new(image.bytes.clone())?;
    let outputs = check::run_all(&network, &example.inputs)?;
    let from_graph =
        check::against_graph(graph, &example.inputs, &outputs, (&network, &image), max_error)?;
    let from_example = check::against_example(&network, example, &outputs, max_error)?;

    let floats = Reference {
        writer: &writer,
        network: &network,
        image: &image,
        inputs: &example.inputs,
        outputs: &outputs,
        typical: &outputs,
    };
    let rounded = match precision {
        Precision::F32 => None,
        Precision::F16 => Some(halves::convert(&floats, max_error)?),
        Precision::Int8 => Some(integers::convert(&floats, max_error)?),
    };
    let (image, rounding) =
        rounded.map_or((image, None), |(image, rounding)| (image, Some(rounding)));
    let network = LoadedNetwork::new(image.bytes.clone())?;
    Ok(Converted { network, program, image, from_graph, from_example, rounding })
}
