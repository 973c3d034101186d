//! An attention that was found, as one call of the fused kernel for each place in its batch.

use super::builder::{Builder, view_of};
use crate::compile::fuse::Attention;
use crate::compile::layout::Layout;
use crate::compile::program::{Job, Rules};
use crate::graph::Kind;

impl Builder {
    /// `operands` are those of [`Attention::operands`].
    pub fn attention(&mut self, attention: &Attention, operands: &[Layout]) -> Layout {
        let route = &attention.route;
        // An observer may replace these, so they are in the arena.
        let [queries, keys, values] = [0, 1, 2].map(|at| match self.is_constant(&operands[at]) {
            true => self.copied(&operands[at]),
            false => operands[at].clone(),
        });
        let queries = self.viewed(&queries, |queries| route.queries(queries));
        let keys = self.viewed(&keys, |keys| route.keys(keys));
        let values = self.viewed(&values, |values| route.values(values));
        let mask = operands.get(3).map(|mask| route.mask(mask));

        let group = gcd(shared_by(&keys), shared_by(&values));
        let [keys, values] = [keys, values].map(|layout| {
            let shape = [layout.size(0) / group, group, layout.size(1), layout.size(2)];
            layout.reshape(&shape).expect("the group divides the last run").transpose(&[0, 2, 3])
        });
        let mut tensors = Vec::from_iter([queries, keys, values].into_iter().chain(mask));
        let tensors = self.batched(&mut tensors);

        let [batch, heads, queries, key_dim] = [0, 1, 2, 3].map(|axis| tensors[0].size(axis));
        let shape = [batch, heads, queries, tensors[2].size(3)];
        // With the heads side by side, the projection that follows needs no copy.
        let side_by_side = self.room(&shape, &[0, 2, 1, 3], Kind::Float);
        let one_by_one = Layout::dense(side_by_side.buffer, &shape);
        let result =
            |output: Layout| Some((route.result(&output.joined(&[&[0, 1], &[2], &[3]]))?, output));
        let (result, output) =
            result(side_by_side).or_else(|| result(one_by_one)).expect("a dense result was tried");

        let Attention { scale, softcap, band, .. } = *attention;
        let (layer, kv_heads, keys) =
            (self.program.attentions().count(), tensors[1].size(1), tensors[1].size(2));
        let rules = Rules { layer, kv_heads, keys, key_dim, scale, softcap, band };
        self.add(
            Job::Attention(rules),
            shape,
            view_of(&output),
            tensors.iter().map(view_of).collect(),
        );
        result
    }

    /// Parts the heads of each `[heads, rows, columns]` into a batch and heads that have one stride
    /// each. The batch is as small as it can be, and only what lies too unevenly is copied.
    fn batched(&mut self, tensors: &mut [Layout]) -> Vec<Layout> {
        for tensor in tensors.iter_mut() {
            if !tensor.ends_dense(1) || tensor.stride(1).is_none() {
                *tensor = self.dense(&tensor.once(2)).expand(&tensor.shape());
            }
        }
        let (kv_heads, mut copied) = (tensors[1].size(0), 0);
        loop {
            let parted = |batch: usize| {
                let part = |tensor: &Layout| {
                    let shape = [batch, tensor.size(0) / batch, tensor.size(1), tensor.size(2)];
                    let heads = tensor.transpose(&[0]).reshape(&shape[..2])?;
                    let axes = heads.axes.into_iter().chain(tensor.axes[1..].iter().cloned());
                    Some(Layout { axes: axes.collect(), ..tensor.clone() })
                        .filter(Layout::is_simple)
                };
                tensors.iter().map(part).collect::<Option<Vec<_>>>()
            };
            if let Some(parted) =
                (1..=kv_heads).filter(|&batch| kv_heads.is_multiple_of(batch)).find_map(parted)
            {
                return parted;
            }
            tensors[copied] = self.suited(&tensors[copied], Layout::is_simple);
            copied += 1;
        }
    }
}

/// How many neighbouring heads have the very same numbers.
fn shared_by(tensor: &Layout) -> usize {
    tensor.axes[0].last().filter(|run| run.stride == 0).map_or(1, |run| run.size)
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
