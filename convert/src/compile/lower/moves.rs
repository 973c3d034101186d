//! The rearrangements that a layout cannot express: joining, and looking up.

use super::builder::{Builder, view_of};
use crate::compile::layout::Layout;
use crate::compile::program::Job;
use crate::graph::Kind;

impl Builder {
    /// The result's axes nest as those of the largest part that is not constant, so that padding a
    /// signal leaves its channels side by side.
    pub fn concat(&mut self, parts: &[Layout], axis: usize, kind: Kind) -> Layout {
        let lead = parts.iter().rev().max_by_key(|part| (!self.is_constant(part), part.size(axis)));
        let lead = lead.expect("there is a part");
        let mut order = Vec::from_iter(0..lead.rank());
        if !self.is_constant(lead) && lead.axes.iter().flatten().all(|run| run.stride != 0) {
            // An axis of size 1 stays just outside the next one.
            let stride = |&axis: &usize| {
                lead.axes[axis..].iter().find_map(|runs| runs.last()).map_or(0, |run| run.stride)
            };
            order.sort_by_key(|axis| std::cmp::Reverse(stride(axis)));
        }
        self.concat_in_order(parts, axis, &order, kind)
    }

    pub fn concat_in_order(
        &mut self,
        parts: &[Layout],
        axis: usize,
        order: &[usize],
        kind: Kind,
    ) -> Layout {
        let mut shape = parts[0].shape();
        shape[axis] = parts.iter().map(|part| part.size(axis)).sum();
        let (whole, mut start) = (self.room(&shape, order, kind), 0);
        for part in parts {
            self.copy(part, &whole.slice(axis, start, 1, part.size(axis)).expect("it has one run"));
            start += part.size(axis);
        }
        whole
    }

    pub fn gather(&mut self, table: &Layout, ids: &Layout, axis: usize, shape: &[usize]) -> Layout {
        let axes = Vec::from_iter(0..table.rank());
        let table = table.joined(&[&axes[..axis], &[axis], &axes[axis + 1..]]);
        let table = if self.is_constant(&table) {
            self.dense(&table)
        } else {
            self.suited(&table, Layout::is_simple)
        };
        let ids = self.suited(&ids.joined(&[&Vec::from_iter(0..ids.rank())]), Layout::is_simple);
        let sizes = [1, table.size(0), ids.size(0), table.size(2)];
        let result = self.room(&sizes, &[0, 1, 2, 3], self.kind(&table));
        let inputs = vec![view_of(&table), view_of(&ids.with_axis(1, 1))];
        self.add(Job::Gather { rows: table.size(1) }, sizes, view_of(&result), inputs);
        Layout::dense(result.buffer, shape)
    }
}
