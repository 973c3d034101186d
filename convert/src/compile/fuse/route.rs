//! How an attention's operands line up with its scores, through whatever reshapes and transposes lie
//! between its two products and its softmax.
//!
//! An operand is given the shape of the scores and one more axis, repeating where it does not vary.
//! The scores' own rearrangements then apply to it too.

use crate::compile::layout::Layout;

/// One rearrangement of the scores or of the weights.
#[derive(Clone, Debug)]
pub enum Move {
    Reshape { from: Vec<usize>, to: Vec<usize> },
    Transpose(Vec<usize>),
}

impl Move {
    /// Moves all but a layout's last axis.
    fn apply(&self, layout: &Layout) -> Option<Layout> {
        let last = layout.rank() - 1;
        let mut moved = match self {
            Self::Reshape { to, .. } => layout.transpose(&Vec::from_iter(0..last)).reshape(to)?,
            Self::Transpose(order) => layout.transpose(order),
        };
        moved.axes.push(layout.axes[last].clone());
        Some(moved)
    }

    fn undone(&self) -> Self {
        match self {
            Self::Reshape { from, to } => Self::Reshape { from: to.clone(), to: from.clone() },
            Self::Transpose(order) => {
                let mut inverse = Vec::from_iter(0..order.len());
                inverse.sort_by_key(|&axis| order[axis]);
                Self::Transpose(inverse)
            }
        }
    }
}

fn through(layout: Layout, moves: &[Move]) -> Option<Layout> {
    moves.iter().try_fold(layout, |layout, step| step.apply(&layout))
}

/// A product, and the rearrangements between it and the softmax, in the graph's order.
#[derive(Clone, Debug)]
pub struct Side {
    /// The shape of the scores that it gives, or of the weights that it takes.
    pub shape: Vec<usize>,
    pub moves: Vec<Move>,
    /// Whether the queries, or the weights, are its left operand.
    pub is_left: bool,
}

#[derive(Clone, Debug)]
pub struct Route {
    first: Side,
    second: Side,
    /// The shape of the softmax.
    scores: Vec<usize>,
    pub query_axis: usize,
    pub key_axis: usize,
}

impl Route {
    /// The route, if the softmax's axis runs over one side of the first product and is summed by the
    /// second. `shapes` are those of the first product's operands and of the values.
    pub fn new(
        first: Side,
        second: Side,
        scores: &[usize],
        key_axis: usize,
        shapes: [&[usize]; 3],
    ) -> Option<Self> {
        let mut route = Self { first, second, scores: scores.to_vec(), query_axis: 0, key_axis };
        let [left, right, values] = shapes.map(|shape| Layout::dense(0, shape));
        let [left, right] = [route.of_first(&left, true)?, route.of_first(&right, false)?];
        route.first.is_left = left.repeats(key_axis);
        let (keys, count) = match route.first.is_left {
            true => (right, route.first.shape[route.first.shape.len() - 1]),
            false if right.repeats(key_axis) => {
                (left, route.first.shape[route.first.shape.len() - 2])
            }
            false => return None,
        };
        let (weights, values) =
            (Layout::dense(0, scores).with_axis(scores.len(), 1), route.of_values(&values)?);
        let summed =
            through(weights.clone(), &route.second.moves)?.axes.swap_remove(route.summed_axis());
        if count != scores[key_axis] || summed != weights.axes[key_axis] {
            return None;
        }

        // The queries are usually beside the keys. If that axis has one place, there is one query.
        let beside = (key_axis + 2 >= scores.len()).then(|| 2 * scores.len() - 3 - key_axis);
        let others = (0..scores.len()).rev().filter(|&axis| axis != key_axis && scores[axis] > 1);
        let is_of_queries = |&axis: &usize| keys.repeats(axis) && values.repeats(axis);
        route.query_axis = beside.into_iter().chain(others).find(is_of_queries)?;
        let output =
            Layout::dense(0, &[route.heads(), scores[route.query_axis], values.size(scores.len())]);
        route.result(&output).is_some().then_some(route)
    }

    /// Whether the queries are the left operand of the first product.
    pub fn has_queries_first(&self) -> bool {
        self.first.is_left
    }

    fn batch_axes(&self) -> Vec<usize> {
        (0..self.scores.len())
            .filter(|&axis| axis != self.query_axis && axis != self.key_axis)
            .collect()
    }

    fn heads(&self) -> usize {
        self.batch_axes().iter().map(|&axis| self.scores[axis]).product()
    }

    /// The axis of the weights that the second product sums over.
    fn summed_axis(&self) -> usize {
        self.second.shape.len() - if self.second.is_left { 1 } else { 2 }
    }

    fn of_first(&self, operand: &Layout, is_left: bool) -> Option<Layout> {
        let rank = operand.rank();
        let lifted = if is_left {
            operand.with_axis(rank - 1, 1)
        } else {
            operand.swapped().with_axis(rank - 2, 1)
        };
        through(lifted.expand(&self.first.shape), &self.first.moves)
    }

    fn of_values(&self, values: &Layout) -> Option<Layout> {
        let rank = values.rank();
        let lifted = if self.second.is_left {
            values.with_axis(rank - 2, 1)
        } else {
            values.swapped().with_axis(rank - 1, 1)
        };
        through(
            lifted.expand(&self.second.shape),
            &Vec::from_iter(self.second.moves.iter().rev().map(Move::undone)),
        )
    }

    fn by_head(&self, layout: &Layout, rows: usize, columns: usize) -> Layout {
        layout.joined(&[&self.batch_axes(), &[rows], &[columns]])
    }

    /// `[heads, queries, key_dim]`, unless the operand must be copied first.
    pub fn queries(&self, operand: &Layout) -> Option<Layout> {
        Some(self.by_head(
            &self.of_first(operand, self.first.is_left)?,
            self.query_axis,
            self.scores.len(),
        ))
    }

    /// `[heads, keys, key_dim]`, likewise.
    pub fn keys(&self, operand: &Layout) -> Option<Layout> {
        Some(self.by_head(
            &self.of_first(operand, !self.first.is_left)?,
            self.key_axis,
            self.scores.len(),
        ))
    }

    /// `[heads, keys, value_dim]`, likewise.
    pub fn values(&self, operand: &Layout) -> Option<Layout> {
        Some(self.by_head(&self.of_values(operand)?, self.key_axis, self.scores.len()))
    }

    /// `[heads, queries, keys]`, of what is added to the scores.
    pub fn mask(&self, mask: &Layout) -> Layout {
        self.by_head(&mask.expand(&self.scores), self.query_axis, self.key_axis)
    }

    /// The second product's result, from the kernel's `[heads, queries, value_dim]`.
    pub fn result(&self, output: &Layout) -> Option<Layout> {
        let batch_axes = self.batch_axes();
        let sizes = Vec::from_iter(batch_axes.iter().map(|&axis| self.scores[axis]));
        let mut lifted = Layout { axes: vec![Vec::new(); self.scores.len()], ..output.clone() };
        for (&axis, runs) in batch_axes.iter().zip(output.transpose(&[0]).reshape(&sizes)?.axes) {
            lifted.axes[axis] = runs;
        }
        lifted.axes[self.query_axis].clone_from(&output.axes[1]);
        lifted.axes.push(output.axes[2].clone());
        let mut result = through(lifted.expand(&self.scores), &self.second.moves)?;
        result.axes.remove(self.summed_axis());
        Some(if self.second.is_left { result } else { result.swapped() })
    }
}
