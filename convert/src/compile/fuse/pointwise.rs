//! Treats some nodes as a function of one value, and evaluates that.

use std::collections::{BTreeSet, HashMap};

use crate::graph::{Graph, Id, Op, Tensor};

/// The most nodes in one such function.
const MOST_NODES: usize = 16;

/// A node's one value, if it is a constant that has no other.
pub fn number(graph: &Graph, id: Id) -> Option<f32> {
    let values = graph.value(id)?.to_floats();
    values.first().copied().filter(|&first| values.iter().all(|&value| value == first))
}

pub fn is_elementwise(op: &Op) -> bool {
    matches!(op, Op::Cast | Op::Unary(_) | Op::Binary(_) | Op::Where)
}

/// The nodes of which `id` is a function value by value, the nearest first.
pub fn arguments(graph: &Graph, id: Id) -> Vec<Id> {
    let (mut open, mut arguments) = (BTreeSet::from([id]), Vec::new());
    for _ in 0..MOST_NODES {
        let node =
            &graph.nodes[open.pop_last().expect("a node that is not constant has such an input")];
        let varying =
            Vec::from_iter(node.inputs.iter().filter(|&&input| number(graph, input).is_none()));
        let is_whole =
            |&&input: &&Id| graph.value(input).is_none() && graph.nodes[input].shape == node.shape;
        if !is_elementwise(&node.op) || varying.is_empty() || !varying.iter().all(is_whole) {
            break;
        }
        open.extend(varying);
        arguments.extend(open.first().filter(|_| open.len() == 1));
    }
    arguments
}

/// What `id` gives where `argument`, one of its [`arguments`] or itself, has each of `values`.
pub fn values_at(graph: &Graph, id: Id, argument: Id, values: &[f32]) -> Option<Vec<f32>> {
    let mut folded = Graph::default();
    let probe = Tensor::floats(&[values.len()], values.to_vec()).into_kind(graph.kind(argument));
    let mut known = HashMap::from([(argument, folded.constant(probe))]);
    let result = fold(graph, id, &mut folded, &mut known, values.len())?;
    Some(folded.value(result)?.to_floats().into_owned())
}

fn fold(
    graph: &Graph,
    id: Id,
    folded: &mut Graph,
    known: &mut HashMap<Id, Id>,
    len: usize,
) -> Option<Id> {
    if let Some(&result) = known.get(&id) {
        return Some(result);
    }
    let node = &graph.nodes[id];
    let result = match number(graph, id) {
        Some(value) => folded.constant(Tensor::floats(&[1], vec![value]).into_kind(node.kind)),
        None => {
            let inputs = node.inputs.iter().map(|&input| fold(graph, input, folded, known, len));
            let inputs = inputs.collect::<Option<Vec<_>>>()?;
            folded.add(node.op.clone(), &inputs, &[len], node.kind).ok()?
        }
    };
    known.insert(id, result);
    Some(result)
}
