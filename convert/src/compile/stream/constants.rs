//! The part of a constant that one step needs.

use anyhow::{Result, ensure};

use super::form::Stepper;
use crate::graph::{Id, Tensor};

impl Stepper<'_> {
    fn value(&self, id: Id) -> &Tensor {
        self.graph.value(id).expect("a node that has no time is constant")
    }

    /// All of a constant.
    pub fn whole(&mut self, id: Id) -> Id {
        self.step.constant(self.value(id).clone())
    }

    /// A constant that has a place for each frame along `axis`, or one for them all. If those places
    /// differ, it is a position table.
    pub fn beside_frames(&mut self, id: Id, axis: usize) -> Result<Id> {
        let value = self.value(id);
        let first = value.slice(axis, 0, 1, 1);
        if (1..value.shape[axis].min(self.frames)).all(|at| value.slice(axis, at, 1, 1) == first) {
            return Ok(self.step.constant(first));
        }
        self.ends();
        let position = *self.position.get_or_insert_with(|| self.step.position());
        let table = self.whole(id);
        self.step.gather(table, position, axis)
    }

    /// A mask or a bias, for the newest query and its latest `keys` keys.
    pub fn beside_scores(
        &mut self,
        id: Id,
        [queries, key_axis]: [usize; 2],
        keys: usize,
    ) -> Result<Id> {
        let value = self.value(id);
        let part = |tensor: &Tensor, axis: usize, end: usize, count: usize| match tensor.shape[axis]
        {
            1 => tensor.clone(),
            _ => tensor.slice(axis, end - count, 1, count),
        };
        let row = |query: usize, count| {
            part(&part(value, queries, query + 1, 1), key_axis, query + 1, count)
        };
        let last = self.frames - 1;
        ensure!(
            (0..last)
                .all(|query| row(query, keys.min(query + 1)) == row(last, keys.min(query + 1))),
            "its mask or bias depends on where a frame stands, and not only on how far back it is"
        );
        let newest = row(last, keys);
        Ok(self.step.constant(newest))
    }
}
