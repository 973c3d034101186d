//! Reads an ONNX file as a [`Graph`] for one sample.
//!
//! `ports` settles the inputs' shapes, `walk` goes through the nodes, and `operators` spells each
//! in primitives. Every shape is known as its node is added, since constants fold at once.

mod call;
mod file;
mod limits;
mod operators;
mod ports;
mod refusals;
mod stored;
mod walk;
pub(crate) mod wire;

use std::path::Path;

use anyhow::{Context, Result, bail};

pub use file::EXPORT;
pub use limits::{MAX_DEPTH, MAX_FILE_BYTES, MAX_FILE_NODES, MAX_LIST, MAX_PORTS, OPSETS};
pub use operators::operators;

use self::call::Value;
use self::ports::{Batch, Declared, Input};
use self::walk::Walk;
use self::wire::Message;
use self::wire::fields::{graph, model};
use crate::graph::limits::at_most;
use crate::graph::{Graph, Kind, Port, Tensor, evaluate};
use crate::samples::{PortShape, SampleFile};

/// The model's graph for one sample. `example` gives the sizes of its free axes.
pub fn import(path: &Path, example: &SampleFile) -> Result<Graph> {
    let graph = file::read(path).and_then(|bytes| import_bytes(&bytes, Some(path), example));
    graph.with_context(|| format!("cannot convert {}", path.display()))
}

/// Refuses what is often given in a model's place, by how it starts, and says what to do.
pub fn check_file(path: &Path) -> Result<()> {
    file::start(path).map(drop).with_context(|| format!("cannot convert {}", path.display()))
}

/// Like [`import`], for a file that has been read. Its external data lies beside `path`.
pub fn import_bytes(bytes: &[u8], path: Option<&Path>, example: &SampleFile) -> Result<Graph> {
    let file = Message::new(bytes)?;
    let body = file.required(model::GRAPH)?;
    let count = body.bytes(graph::NODES).chain(body.bytes(graph::INITIALIZERS)).count();
    at_most(count, MAX_FILE_NODES, "nodes and initializers")?;
    let declared = Declared::inputs(body)?;
    let inputs = declared.iter().map(|input| Input::new(input, example, declared.len() == 1));
    let (inputs, outputs) = (inputs.collect::<Result<Vec<_>>>()?, Declared::outputs(body)?);
    let model = Model { file, path, example, inputs, outputs };

    let mut first_error = None;
    for batch in ports::batches(&model.inputs) {
        match model.for_one_sample(batch) {
            Ok(Some(graph)) => return Ok(graph),
            Ok(None) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.context("it has no batch axis")?)
}

struct Model<'a> {
    file: Message<'a>,
    path: Option<&'a Path>,
    example: &'a SampleFile,
    inputs: Vec<Input<'a>>,
    outputs: Vec<Declared<'a>>,
}

impl Model<'_> {
    /// `None` if `batch` proves to be some other axis, such as time.
    fn for_one_sample(&self, batch: Batch<'_>) -> Result<Option<Graph>> {
        let ports = self.inputs.iter().map(|input| input.port(&self.inputs, batch));
        let ports = ports.collect::<Result<Vec<_>>>()?;
        let mut graph = self.build(&ports, 1)?;
        let is_alone = self.outputs.len() == 1;
        for (port, declared) in graph.outputs.iter_mut().zip(&self.outputs) {
            let given = self.example.output(&port.name, is_alone, &ports)?.map(|x| &x.shape[..]);
            port.batch_axis =
                declared.batch_axis(&graph.nodes[port.node].shape, given, &ports, batch);
        }
        let is_wrong = batch.is_some_and(|batch| batch.is_guess) && self.mixes(&graph, &ports)?;
        Ok((!is_wrong).then_some(graph))
    }

    fn build(&self, inputs: &[PortShape], samples: usize) -> Result<Graph> {
        let mut graph = Graph::default();
        for PortShape { name, shape, kind, batch_axis } in inputs {
            let mut shape = shape.clone();
            batch_axis.iter().for_each(|&axis| shape[axis] = samples);
            graph.input(name, &shape, *kind, *batch_axis)?;
        }
        let (mut graph, outputs) = Walk::model(graph, self.file, self.path)?;
        for (Declared { name, .. }, value) in self.outputs.iter().zip(outputs) {
            let Value::Tensor(node) = value else {
                bail!("its output {name:?} is a sequence; stack its tensors into one");
            };
            graph.outputs.push(Port { name: (*name).to_owned(), node, batch_axis: None });
        }
        graph.prune();
        Ok(graph)
    }

    /// Whether two samples give other results together than apart.
    fn mixes(&self, single: &Graph, ports: &[PortShape]) -> Result<bool> {
        // A graph that takes only a size of 1 on this axis was exported with one sample there.
        let Ok(double) = self.build(ports, 2) else { return Ok(false) };
        let (mut first, mut second, mut both) = (Vec::new(), Vec::new(), Vec::new());
        for port in ports {
            let all = self.example.input(&port.name, ports.len() == 1)?;
            let [a, mut b] = port.first_and_last(all)?;
            if port.kind == Kind::Float && port.batch_axis.is_some() {
                // Equal samples, as in an example of zeros, would hide the mixing.
                let values = b.to_floats().into_owned().into_iter().enumerate();
                b = Tensor::floats(
                    &b.shape,
                    values.map(|(at, x)| x + (at as f32).cos().abs()).collect(),
                );
            }
            both.push(port.batch_axis.map_or(a.clone(), |axis| Tensor::concat(&[&a, &b], axis)));
            first.push(a);
            second.push(b);
        }
        let [first, second, both] = [(single, first), (single, second), (&double, both)]
            .map(|(graph, inputs)| evaluate(graph, &inputs, &mut |_, _| {}));
        let is_apart = |((a, b), both): ((&Tensor, &Tensor), &Tensor)| {
            let is_close = |x: &Tensor| {
                let (x, y) = (x.to_floats(), both.to_floats());
                let bound = 1e-4 * x.iter().fold(0.0, |largest, x| x.abs().max(largest));
                x.len() == y.len() && !x.iter().zip(&*y).any(|(x, y)| (x - y).abs() > bound)
            };
            let mut joined = (0..a.shape.len().max(1)).map(|axis| match a.shape.len() {
                0 => Tensor::floats(&[2], [a.to_floats(), b.to_floats()].concat()),
                _ => Tensor::concat(&[a, b], axis),
            });
            is_close(a) && is_close(b) || joined.any(|joined| is_close(&joined))
        };
        Ok(!first?.iter().zip(&second?).zip(&both?).all(is_apart))
    }
}
