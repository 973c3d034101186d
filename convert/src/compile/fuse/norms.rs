//! Recognises a norm, or a softmax that is spelled out, by what it does to some probes.
//!
//! Each starts with a reduction. The nodes that follow from that reduction's argument alone are
//! evaluated, and any whose result is a norm of the argument, with some gains and biases, is one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use anyhow::Result;

use super::pointwise::{arguments, is_elementwise, number};
use crate::compile::program::Norm;
use crate::graph::{Graph, Id, Kind, Op, Tensor};

/// The most nodes that are evaluated for one norm.
const MOST_NODES: usize = 20;

/// The sizes of the probes, which show any ε from 10⁻¹² up. The first two give the gains and biases.
const SIZES: [f32; 7] = [64.0, -64.0, 0.0, 1e-4, 3e-3, 0.1, 3.0];

/// With a much larger ε, any multiple of the probes would pass for their norm.
const MOST_EPSILON: f32 = 16.0;

const TOLERANCE: f64 = 2e-5;

/// A node, the node that it is a norm of, the axes and the norm.
pub type Found = (Id, Id, Range<usize>, Norm);

/// Gives the norms, and respells each softmax as one node.
pub fn find(graph: &mut Graph) -> Result<Vec<Found>> {
    let mut users = vec![Vec::new(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter().enumerate() {
        node.inputs.iter().for_each(|&input| users[input].push(id));
    }
    let (mut found, mut explained) = (Vec::new(), HashSet::new());
    for id in 0..graph.nodes.len() {
        let Op::Reduce { axes, .. } = graph.nodes[id].op.clone() else { continue };
        let input = graph.nodes[id].inputs[0];
        for x in [input].into_iter().chain(arguments(graph, input).into_iter().take(2)) {
            if explained.contains(&id) || graph.kind(x) != Kind::Float {
                break;
            }
            let Some(region) = Region::probe(graph, &users, x, &axes)? else { continue };
            for node in region.candidates(graph) {
                if let Some(norm) = region.norm(node) {
                    found.push((node, x, axes.clone(), norm));
                } else if axes.len() == 1 && region.is_softmax(node) {
                    graph.nodes[node].op = Op::Softmax { axis: axes.start };
                    graph.nodes[node].inputs = vec![x];
                } else {
                    continue;
                }
                explained.extend(region.nodes.iter().copied().filter(|&part| part < node));
                // What follows a result with several uses would compute the norm a second time.
                if users[node].len() != 1 || matches!(graph.nodes[node].op, Op::Softmax { .. }) {
                    break;
                }
            }
        }
    }
    Ok(found)
}

/// Nodes that depend on one argument alone, and their results for each probe.
struct Region {
    x: Id,
    nodes: Vec<Id>,
    results: Vec<BTreeMap<Id, Vec<f32>>>,
    /// The length of a row, and how far apart its values are.
    len: usize,
    stride: usize,
    epsilons: Vec<f32>,
}

impl Region {
    /// Evaluates the region of `x`, unless nothing in it after a reduction has the shape of `x`.
    fn probe(graph: &Graph, users: &[Vec<Id>], x: Id, axes: &Range<usize>) -> Result<Option<Self>> {
        let (mut nodes, mut open) = (vec![x], BTreeSet::from_iter(&users[x]));
        while let Some(&id) = open.pop_first().filter(|_| nodes.len() <= MOST_NODES) {
            let node = &graph.nodes[id];
            let belongs = match &node.op {
                Op::Reduce { axes: own, .. } => own == axes,
                op => is_elementwise(op) || matches!(op, Op::Reshape | Op::Expand),
            };
            if belongs
                && node
                    .inputs
                    .iter()
                    .all(|&input| nodes.contains(&input) || graph.value(input).is_some())
            {
                nodes.push(id);
                open.extend(&users[id]);
            }
        }
        let shape = graph.shape(x);
        let [len, stride] =
            [&shape[axes.clone()], &shape[axes.end..]].map(|sizes| sizes.iter().product());
        let constants = nodes[1..]
            .iter()
            .flat_map(|&id| &graph.nodes[id].inputs)
            .filter_map(|&id| number(graph, id));
        // A constant may be ε itself, or be added to the sum of the squares in place of their mean.
        let epsilons = constants
            .filter(|&c| c > 0.0 && c <= MOST_EPSILON)
            .flat_map(|c| [c, c / len as f32])
            .chain([0.0])
            .collect();
        let mut region = Self { x, nodes, results: Vec::new(), len, stride, epsilons };
        if region.candidates(graph).is_empty() {
            return Ok(None);
        }
        for size in SIZES {
            let values = (0..shape.iter().product())
                .map(|at| size * region.pattern(at, size == 64.0 || size == -64.0));
            region.results.push(region.evaluate(graph, Tensor::floats(&shape, values.collect()))?);
        }
        Ok(Some(region))
    }

    /// Near ±1 in turn, which keeps every normalised value far from 0, or else uneven and off centre.
    fn pattern(&self, at: usize, is_even: bool) -> f32 {
        let noise = (at as u32).wrapping_add(1).wrapping_mul(0x9e37_79b9) as f32 / u32::MAX as f32;
        let sign = if (at / self.stride % self.len).is_multiple_of(2) { 1.0 } else { -1.0 };
        if is_even { sign } else { sign * (0.25 + noise) + 0.3 }
    }

    fn evaluate(&self, graph: &Graph, probe: Tensor) -> Result<BTreeMap<Id, Vec<f32>>> {
        let mut folded = Graph::default();
        let mut ids = BTreeMap::from([(self.x, folded.constant(probe))]);
        for &id in &self.nodes[1..] {
            let node = &graph.nodes[id];
            let operand = |input: &Id| {
                graph
                    .value(*input)
                    .map_or_else(|| ids[input], |value| folded.constant(value.clone()))
            };
            let inputs = Vec::from_iter(node.inputs.iter().map(operand));
            ids.insert(id, folded.add(node.op.clone(), &inputs, &node.shape, node.kind)?);
        }
        let result = |(id, own)| Some((id, folded.value(own)?.to_floats().into_owned()));
        Ok(ids.into_iter().filter_map(result).collect())
    }

    /// The nodes that come after a reduction, and have the argument's shape again.
    fn candidates(&self, graph: &Graph) -> Vec<Id> {
        let reduced = self.nodes[1..]
            .iter()
            .skip_while(|&&id| !matches!(graph.nodes[id].op, Op::Reduce { .. }));
        let is_like = |&id: &Id| {
            graph.nodes[id].shape == graph.nodes[self.x].shape && graph.kind(id) == Kind::Float
        };
        reduced.copied().filter(is_like).collect()
    }

    fn row(&self, values: &[f32], row: usize) -> Vec<f64> {
        let first = row / self.stride * self.stride * self.len + row % self.stride;
        (0..self.len).map(|at| values[first + at * self.stride].into()).collect()
    }

    /// Whether every row of every probe `agrees`, given that row of the argument and of the node.
    fn all_rows(&self, node: Id, agrees: impl Fn(&[f64], &[f64]) -> bool) -> bool {
        let rows = self.results[0][&self.x].len() / self.len;
        (0..rows).all(|row| {
            self.results.iter().all(|results| {
                agrees(&self.row(&results[&self.x], row), &self.row(&results[&node], row))
            })
        })
    }

    fn is_softmax(&self, node: Id) -> bool {
        self.all_rows(node, |x, found| {
            let sum: f64 = x.iter().map(|x| x.exp()).sum();
            x.iter()
                .zip(found)
                .all(|(x, found)| (x.exp() / sum - found).abs() <= TOLERANCE * found + 1e-30)
        })
    }

    fn norm(&self, node: Id) -> Option<Norm> {
        let [up, down] = [0, 1].map(|probe| self.row(&self.results[probe][&node], 0));
        let biases = Vec::from_iter(up.iter().zip(&down).map(|(up, down)| (up + down) / 2.0));
        let designs = self.epsilons.iter().flat_map(|&epsilon| [(true, epsilon), (false, epsilon)]);
        designs.into_iter().find_map(|(is_centred, epsilon)| {
            let unit = normalised(&self.row(&self.results[0][&self.x], 0), is_centred, epsilon);
            let gains = Vec::from_iter((0..self.len).map(|at| (up[at] - biases[at]) / unit[at]));
            let agrees = |x: &[f64], found: &[f64]| {
                normalised(x, is_centred, epsilon).iter().enumerate().all(|(at, unit)| {
                    let room =
                        TOLERANCE * (gains[at].abs() * (1.0 + unit.abs()) + biases[at].abs());
                    (gains[at] * unit + biases[at] - found[at]).abs() <= room
                        || (unit.is_nan() && found[at].is_nan())
                })
            };
            (gains.iter().all(|gain| gain.is_finite()) && self.all_rows(node, agrees)).then(|| {
                let round =
                    |values: &[f64]| Vec::from_iter(values.iter().map(|&value| value as f32));
                let biases = if biases.iter().all(|&bias| bias == 0.0) {
                    Vec::new()
                } else {
                    round(&biases)
                };
                Norm { is_centred, epsilon, gains: round(&gains), biases }
            })
        })
    }
}

fn normalised(row: &[f64], is_centred: bool, epsilon: f32) -> Vec<f64> {
    let mean =
        |term: &dyn Fn(f64) -> f64| row.iter().map(|&x| term(x)).sum::<f64>() / row.len() as f64;
    let centre = if is_centred { mean(&|x| x) } else { 0.0 };
    let spread = (mean(&|x| (x - centre).powi(2)) + f64::from(epsilon)).sqrt();
    row.iter().map(|x| (x - centre) / spread).collect()
}
