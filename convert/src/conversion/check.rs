//! Holds a program to a plain evaluation of its graph, and to the outputs in the example.

use anyhow::{Context, Result, bail, ensure};

use crate::compile::image::Image;
use crate::graph::{Graph, Tensor, evaluate};
use crate::loaded::LoadedNetwork;
use crate::measure::{COLUMN_ALLOWANCE, Distance, distance_among, shown};
use crate::samples::{PortShape, Samples};

/// The plain evaluation is slow, so it gets as many samples as take about this many multiply-adds.
const PLAIN_WORK: usize = 200_000_000;

/// How far some outputs are from the true ones.
#[derive(Clone, Debug)]
pub struct Errors {
    /// How many samples were compared.
    pub samples: usize,
    /// The name and the error of each output that was.
    pub outputs: Vec<(String, Distance)>,
}

impl Errors {
    /// Each of `found`, `wanted` and `all` has every output of some samples. `all` gives their spread.
    pub(super) fn between(
        ports: &[PortShape],
        found: &[Vec<Tensor>],
        wanted: &[&[Tensor]],
        all: &[Vec<Tensor>],
    ) -> Self {
        let output = |(at, port): (usize, &PortShape)| {
            let [found, all] = [found, all]
                .map(|samples| Vec::from_iter(samples.iter().map(|outputs| &outputs[at])));
            (
                port.name.clone(),
                distance_among(
                    &found,
                    &Vec::from_iter(wanted.iter().map(|outputs| &outputs[at])),
                    &all,
                ),
            )
        };
        Self { samples: found.len(), outputs: ports.iter().enumerate().map(output).collect() }
    }

    /// The largest error of a whole output.
    pub fn worst(&self) -> f64 {
        self.outputs.iter().map(|(_, distance)| distance.whole).fold(0.0, f64::max)
    }

    /// That of the worst output.
    pub fn severity(&self) -> f64 {
        self.outputs.iter().map(|(_, distance)| distance.severity()).fold(0.0, f64::max)
    }

    /// Says which output is the furthest off, and which limit that passes.
    pub(super) fn complaint(&self, max_error: f64) -> String {
        let worst = self.outputs.iter().max_by(|a, b| a.1.severity().total_cmp(&b.1.severity()));
        let (name, Distance { whole, worst_column: (column, error) }) =
            worst.expect("there is an output");
        match *whole > max_error {
            true => format!(
                "the output {name:?} is off by {}, and --max-error is {}",
                shown(*whole),
                shown(max_error)
            ),
            false => format!(
                "column {column} of the output {name:?} is off by {}, and --max-error allows a column {}",
                shown(*error),
                shown(COLUMN_ALLOWANCE * max_error)
            ),
        }
    }
}

/// Each sample's outputs, whether or not it was in range.
pub fn run_all<'a>(
    network: &LoadedNetwork,
    samples: impl IntoIterator<Item = &'a Vec<Tensor>>,
) -> Result<Vec<Vec<Tensor>>> {
    let run = |(at, sample): (usize, &Vec<Tensor>)| {
        Ok(network.run(sample, &mut ()).with_context(|| format!("cannot run sample {at}"))?.outputs)
    };
    samples.into_iter().enumerate().map(run).collect()
}

/// Compares the program's `outputs` with the graph's, on samples from all over the example.
pub fn against_graph(
    graph: &Graph,
    inputs: &[Vec<Tensor>],
    outputs: &[Vec<Tensor>],
    (network, image): (&LoadedNetwork, &Image),
    max_error: f64,
) -> Result<Errors> {
    // A step of a stream has the work of one frame.
    let work = image.work() * if network.network().is_stream() { inputs[0][0].shape[1] } else { 1 };
    let count = (PLAIN_WORK / work.max(1)).max(2).min(inputs.len());
    let (mut found, mut wanted, ports) =
        (Vec::new(), Vec::new(), PortShape::of(graph, &graph.outputs));
    for at in (0..count).map(|turn| turn * inputs.len() / count) {
        let plain = evaluate(graph, &inputs[at], &mut |_, _| ())
            .with_context(|| format!("cannot run sample {at}"))?;
        if let Some((port, _)) = ports
            .iter()
            .zip(&plain)
            .find(|(_, output)| output.to_floats().iter().any(|x| x.is_nan()))
        {
            bail!(
                "the graph itself gives NaN in {:?} for sample {at}; check that the example is scaled as in \
                 training, and that its masks leave every query a key",
                port.name
            );
        }
        found.push(outputs[at].clone());
        wanted.push(plain);
    }
    let errors =
        Errors::between(&ports, &found, &Vec::from_iter(wanted.iter().map(Vec::as_slice)), outputs);
    ensure!(
        errors.worst() <= max_error,
        "the converted network does not give what a plain evaluation of its graph does: {}. Either the \
         graph turns f32's rounding into large errors, or this is a fault of attnscope",
        errors.complaint(max_error)
    );
    Ok(errors)
}

/// Compares the program's `outputs` with those that the example has, if it has any.
pub fn against_example(
    network: &LoadedNetwork,
    example: &Samples,
    outputs: &[Vec<Tensor>],
    max_error: f64,
) -> Result<Option<Errors>> {
    let Some(errors) = Errors::of_file(network, example, outputs) else { return Ok(None) };
    ensure!(
        errors.worst() <= max_error,
        "the graph does not give the outputs that are in the example: {}. Make both from the same weights, \
         after `model.eval()`, or leave the outputs out of the example",
        errors.complaint(max_error)
    );
    Ok(Some(errors))
}

impl Errors {
    /// Of each sample's `outputs`, against those outputs that its file has, if it has any.
    pub fn of_file(
        network: &LoadedNetwork,
        file: &Samples,
        outputs: &[Vec<Tensor>],
    ) -> Option<Self> {
        let compare = |(at, (port, wanted)): (usize, (PortShape, &Option<Vec<Tensor>>))| {
            let (found, wanted) = (
                Vec::from_iter(outputs.iter().map(|all| &all[at])),
                Vec::from_iter(wanted.as_ref()?),
            );
            Some((port.name, distance_among(&found, &wanted, &wanted)))
        };
        let compared = Vec::from_iter(
            network.outputs().into_iter().zip(&file.outputs).enumerate().filter_map(compare),
        );
        (!compared.is_empty()).then_some(Self { samples: outputs.len(), outputs: compared })
    }
}
