//! Finds how far back each of a graph's attentions sees, for the nodes between its two products.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use crate::compile::fuse::{Fused, fuse};
use crate::graph::{Graph, Id};

/// For each node inside an attention, how many keys before its own a query sees, or `None` for all.
///
/// Each softmax that the graph spelled out becomes one node.
pub fn find(graph: &mut Graph) -> Result<HashMap<Id, Option<usize>>> {
    let (count, fusions) = (graph.nodes.len(), fuse(graph)?);
    let mut bands = HashMap::new();
    for id in 0..count {
        let Some(Fused::Attention(attention)) = fusions.get(id) else { continue };
        ensure!(
            attention.band.look_ahead == Some(0),
            "the attention at the node {:?} reads later frames; export it with a constant mask that is \
             causal or a band",
            graph.nodes[id].name
        );
        let mut waiting = vec![id];
        while let Some(inside) = waiting.pop() {
            let is_operand = attention.operands[..3].contains(&inside);
            if !is_operand && bands.insert(inside, attention.band.look_back).is_none() {
                waiting.extend(&graph.nodes[inside].inputs);
            }
        }
    }
    Ok(bands)
}
