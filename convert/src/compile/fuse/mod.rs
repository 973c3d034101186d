//! Finds the coarse operations in a graph by what its nodes mean, however they spell it.
//!
//! Activations and norms are recognised by what they do to some probes. Attention is followed from
//! one product to the other. What is not recognised still runs, one primitive at a time.

mod attention;
mod band;
mod functions;
mod norms;
mod pointwise;
mod route;
mod scores;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use attnscope_model::internal::Function;

pub use self::attention::Attention;
pub use self::functions::apply;
pub use self::scores::MASKING;
use super::program::Norm;
use crate::graph::{Graph, Id};

/// One operation that gives what a node does.
pub enum Fused {
    Function { x: Id, function: Function },
    Norm { x: Id, axes: Range<usize>, norm: Norm },
    Attention(Attention),
}

pub struct Fusions {
    found: HashMap<Id, Fused>,
    /// The nodes from this one on were added for the fusions, after others that use them.
    first_added: Id,
}

/// It may add nodes, and respell some.
pub fn fuse(graph: &mut Graph) -> Result<Fusions> {
    let (first_added, mut found) = (graph.nodes.len(), HashMap::new());
    for (id, x, axes, norm) in norms::find(graph)? {
        found.insert(id, Fused::Norm { x, axes, norm });
    }
    for id in 0..first_added {
        if let Some((x, function)) = functions::find(graph, id) {
            found.entry(id).or_insert(Fused::Function { x, function });
        } else if let Some(attention) = attention::find(graph, id)? {
            found.insert(id, Fused::Attention(attention));
        }
    }
    Ok(Fusions { found, first_added })
}

impl Fusions {
    pub fn get(&self, id: Id) -> Option<&Fused> {
        self.found.get(&id)
    }

    /// What a node's result is made from, once it is fused.
    pub fn operands(&self, graph: &Graph, id: Id) -> Vec<Id> {
        match self.get(id) {
            Some(Fused::Function { x, .. } | Fused::Norm { x, .. }) => vec![*x],
            Some(Fused::Attention(attention)) => attention.operands.clone(),
            None => graph.nodes[id].inputs.clone(),
        }
    }

    /// The graph's own nodes that an output still needs, in order.
    pub fn needed(&self, graph: &Graph) -> Vec<Id> {
        let mut is_needed = vec![false; graph.nodes.len()];
        let mut waiting = Vec::from_iter(graph.outputs.iter().map(|port| port.node));
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut is_needed[id], true) {
                waiting.extend(self.operands(graph, id));
            }
        }
        (0..self.first_added).filter(|&id| is_needed[id]).collect()
    }
}
