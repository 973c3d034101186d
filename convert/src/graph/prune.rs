//! Drops what a graph does not need.

use super::Graph;

impl Graph {
    /// Drops the nodes that no output needs, and numbers the others anew. Every input stays.
    pub fn prune(&mut self) {
        let mut is_needed = vec![false; self.nodes.len()];
        self.inputs.iter().chain(&self.outputs).for_each(|port| is_needed[port.node] = true);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if is_needed[id] {
                node.inputs.iter().for_each(|&input| is_needed[input] = true);
            }
        }
        let mut new_ids = Vec::new();
        for (mut node, is_needed) in std::mem::take(&mut self.nodes).into_iter().zip(is_needed) {
            new_ids.push(self.nodes.len());
            if is_needed {
                node.inputs.iter_mut().for_each(|input| *input = new_ids[*input]);
                self.nodes.push(node);
            }
        }
        let ports = self.inputs.iter_mut().chain(&mut self.outputs);
        ports.for_each(|port| port.node = new_ids[port.node]);
    }
}
