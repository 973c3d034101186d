//! From a graph over many frames to the graph of one step, which takes the newest frame alone.
//!
//! Time is followed from axis 1 of the inputs through every node. Whatever reads earlier frames reads
//! an [`Op::History`] instead, and whatever could read a later one is refused.

mod bands;
mod constants;
mod form;
mod nodes;
mod rings;
mod scores;
mod windows;

use anyhow::{Context, Result, bail, ensure};

use self::form::{Form, Stepper, Timed};
pub use self::rings::make_rings;
use super::program::Stream;
use crate::graph::{Graph, Op, Port};

pub fn step(mut graph: Graph) -> Result<(Graph, Stream)> {
    let frames = graph.shape(graph.inputs[0].node).get(1).copied().unwrap_or(0);
    ensure!(
        frames > 1,
        "--stream takes time along axis 1 of the first input; export it with several frames there"
    );
    let bands = bands::find(&mut graph)?;
    let mut is_needed = vec![false; graph.nodes.len()];
    graph.outputs.iter().for_each(|port| is_needed[port.node] = true);
    for id in (0..graph.nodes.len()).rev() {
        let inputs = graph.nodes[id].inputs.iter().filter(|_| is_needed[id]);
        Vec::from_iter(inputs).into_iter().for_each(|&input| is_needed[input] = true);
    }

    let mut stepper = Stepper::new(&graph, frames, bands);
    for Port { name, node, batch_axis } in &graph.inputs {
        let mut shape = graph.shape(*node);
        ensure!(
            shape.get(1) == Some(&frames),
            "the input {name:?} is {shape:?}; every input of a stream needs the {frames} frames along its axis 1"
        );
        shape[1] = 1;
        let id = stepper.step.input(name, &shape, graph.kind(*node), *batch_axis)?;
        stepper.forms[*node] = Form::Timed(Timed { id, axis: 1, delay: 0 });
    }
    for (id, node) in graph.nodes.iter().enumerate() {
        if is_needed[id] && !matches!(node.op, Op::Input | Op::Constant(_)) {
            stepper.step.name(&node.name);
            stepper.forms[id] = stepper
                .node(id)
                .with_context(|| format!("the node {:?} cannot stream", node.name))?;
        }
    }
    let mut time_axes = Vec::new();
    for Port { name, node, batch_axis } in &graph.outputs {
        let timed = match stepper.forms[*node] {
            Form::Timed(timed) if graph.nodes[*node].shape[timed.axis] == frames => timed,
            _ => {
                bail!("the output {name:?} does not have a row for each frame, as a stream's must")
            }
        };
        let node = stepper.now(timed)?;
        stepper.step.outputs.push(Port { name: name.clone(), node, batch_axis: *batch_axis });
        time_axes.push(timed.axis);
    }
    let Stepper { step: mut graph, limit, .. } = stepper;
    graph.prune();
    Ok((graph, Stream { limit, time_axes }))
}
