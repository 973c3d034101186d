//! Builds seeded graphs and samples, and compares their programs with the plain evaluation.

use anyhow::Result;
use attnscope_convert::conversion::{Converted, Options, Precision, convert};
use attnscope_convert::graph::{Formula, Graph, Id, Kind, Port, Tensor, evaluate};
use attnscope_convert::measure::{Distance, distance_among};
use attnscope_convert::samples::Samples;
use fastrand::Rng;

/// A graph that is being built. Its methods panic where the graph's would give an error.
pub struct Net {
    pub graph: Graph,
    pub rng: Rng,
}

/// Nearly normal, with a spread of 1.
pub fn noise(rng: &mut Rng) -> f32 {
    (0..3).map(|_| 2.0 * rng.f32() - 1.0).sum()
}

impl Net {
    pub fn new(seed: u64) -> Self {
        Self { graph: Graph::default(), rng: Rng::with_seed(seed) }
    }

    pub fn input(&mut self, shape: &[usize]) -> Id {
        self.input_of(shape, Kind::Float)
    }

    pub fn input_of(&mut self, shape: &[usize], kind: Kind) -> Id {
        self.graph.input(&format!("x{}", self.graph.inputs.len()), shape, kind, None).unwrap()
    }

    pub fn random(&mut self, shape: &[usize], spread: f32) -> Id {
        self.graph.floats(shape, |_| spread * noise(&mut self.rng)).unwrap()
    }

    pub fn of(&mut self, formula: Formula) -> Id {
        self.graph.formula(formula).unwrap()
    }

    pub fn matmul(&mut self, a: Id, b: Id) -> Id {
        self.graph.matmul(a, b).unwrap()
    }

    pub fn reshape(&mut self, x: Id, shape: &[usize]) -> Id {
        self.graph.reshape(x, shape).unwrap()
    }

    pub fn transpose(&mut self, x: Id, order: &[usize]) -> Id {
        self.graph.transpose(x, order).unwrap()
    }

    /// With its outputs last.
    pub fn softmax(&mut self, x: Id) -> Id {
        self.graph.softmax(x, self.graph.rank(x) - 1).unwrap()
    }

    pub fn finish(mut self, outputs: &[Id]) -> Graph {
        let port = |(at, &node)| Port { name: format!("y{at}"), node, batch_axis: None };
        self.graph.outputs = outputs.iter().enumerate().map(port).collect();
        self.graph
    }
}

/// Real inputs are noise, whole ones are under 7, and most flags are true, as is each first one.
pub fn samples(graph: &Graph, count: usize, seed: u64) -> Vec<Vec<Tensor>> {
    let mut rng = Rng::with_seed(seed);
    let mut input = |port: &Port| {
        let (shape, kind) = (graph.shape(port.node), graph.kind(port.node));
        let value = |at: usize| match kind {
            Kind::Float => noise(&mut rng),
            Kind::Integer => rng.u8(..7).into(),
            Kind::Bool => (at.is_multiple_of(shape[shape.len() - 1]) || rng.f32() < 0.7).into(),
        };
        Tensor::floats(&shape, (0..shape.iter().product()).map(value).collect()).into_kind(kind)
    };
    (0..count).map(|_| graph.inputs.iter().map(&mut input).collect()).collect()
}

/// The samples with each value of their first input changed, given its index.
pub fn changed(
    mut samples: Vec<Vec<Tensor>>,
    change: impl Fn(usize, f32) -> f32,
) -> Vec<Vec<Tensor>> {
    for sample in &mut samples {
        let values =
            sample[0].to_floats().iter().enumerate().map(|(at, &x)| change(at, x)).collect();
        sample[0] = Tensor::floats(&sample[0].shape, values);
    }
    samples
}

pub fn convert_on(
    graph: &Graph,
    inputs: Vec<Vec<Tensor>>,
    precision: Precision,
    max_error: f64,
) -> Result<Converted> {
    let example = Samples { inputs, outputs: vec![None; graph.outputs.len()], labels: None };
    convert(
        graph,
        &example,
        "test",
        Options { precision, max_error: Some(max_error), stream: false },
    )
}

pub fn in_floats(graph: &Graph) -> Converted {
    convert_on(graph, samples(graph, 4, 1), Precision::F32, 1e-5).unwrap()
}

pub fn in_integers(graph: &Graph, example: Vec<Vec<Tensor>>) -> Result<Converted> {
    convert_on(graph, example, Precision::Int8, Precision::Int8.max_error())
}

/// Adds some operations on one value to a network.
pub type Function = fn(&mut Net, Id) -> Id;

/// A network of one input and one output.
pub fn graph_of(seed: usize, shape: &[usize], function: Function) -> Graph {
    let mut net = Net::new(seed as u64);
    let x = net.input(shape);
    let y = function(&mut net, x);
    net.finish(&[y])
}

pub fn plain(graph: &Graph, sample: &[Tensor]) -> Vec<Tensor> {
    evaluate(graph, sample, &mut |_, _| ()).unwrap()
}

/// The worst output's error on those of `samples` that are in range, and how many are not. All of them
/// give the spread, so that even one is measured fairly.
pub fn error_on(
    graph: &Graph,
    converted: &Converted,
    samples: &[Vec<Tensor>],
) -> (Distance, usize) {
    let all = Vec::from_iter(samples.iter().map(|sample| plain(graph, sample)));
    let answers =
        samples.iter().map(|sample| converted.network.run(sample, &mut ()).unwrap()).zip(&all);
    let within = answers.filter(|(answer, _)| answer.out_of_range.is_none());
    let (found, wanted): (Vec<_>, Vec<_>) =
        within.map(|(answer, wanted)| (answer.outputs, wanted.clone())).unzip();
    let output = |at: usize| {
        let [found, wanted, all] = [&found, &wanted, &all]
            .map(|all| Vec::from_iter(all.iter().map(|outputs| &outputs[at])));
        distance_among(&found, &wanted, &all)
    };
    let errors = (0..graph.outputs.len()).filter(|_| !found.is_empty()).map(output);
    (
        errors.max_by(|a, b| a.whole.total_cmp(&b.whole)).unwrap_or_default(),
        samples.len() - found.len(),
    )
}

/// What each operation does, in order.
pub fn jobs(converted: &Converted) -> Vec<String> {
    (0..converted.image.costs.len()).map(|number| converted.network.job(number)).collect()
}
