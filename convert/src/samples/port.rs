//! How a file stacks the samples of one input or output.

use anyhow::{Result, bail, ensure};

use crate::graph::limits::at_most;
use crate::graph::{Graph, Kind, Port, Tensor};

/// The most samples in a file.
pub const MAX_SAMPLES: usize = 1 << 20;

/// An input or an output of a graph or of a program, for one sample.
#[derive(Clone, Debug, PartialEq)]
pub struct PortShape {
    /// Its name, as the model has it. Print it with `{:?}`, since it may hold any character.
    pub name: String,
    /// Its shape, with a size of 1 on the batch axis.
    pub shape: Vec<usize>,
    /// What its numbers are.
    pub kind: Kind,
    /// The axis along which a file stacks its samples. With none, it is a new first axis.
    pub batch_axis: Option<usize>,
}

impl PortShape {
    /// The shapes of `graph.inputs` or `graph.outputs`.
    pub fn of(graph: &Graph, ports: &[Port]) -> Vec<Self> {
        let shape = |Port { name, node, batch_axis }: &Port| Self {
            name: name.clone(),
            shape: graph.shape(*node),
            kind: graph.kind(*node),
            batch_axis: *batch_axis,
        };
        ports.iter().map(shape).collect()
    }

    /// The shape of `count` samples.
    pub fn stacked_shape(&self, count: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        match self.batch_axis {
            Some(axis) => shape[axis] = count,
            None => shape.insert(0, count),
        }
        shape
    }

    /// Stacks samples of one kind, each with as many numbers as the port, as a file holds them.
    pub fn stack(&self, samples: &[Tensor]) -> Tensor {
        if samples.is_empty() {
            return Tensor::floats(&self.stacked_shape(0), Vec::new()).into_kind(self.kind);
        }
        let samples: Vec<_> =
            samples.iter().map(|x| x.clone().reshape(&self.stacked_shape(1))).collect();
        Tensor::concat(&samples.iter().collect::<Vec<_>>(), self.batch_axis.unwrap_or(0))
    }

    /// The axis of `given` that holds its samples, or `None` if it is just one.
    fn samples_axis(&self, given: &[usize]) -> Result<Option<usize>> {
        let axis = self.batch_axis.unwrap_or(0);
        let mut bare = self.stacked_shape(1);
        bare.remove(axis);
        let found = match given {
            _ if given.get(axis).is_some_and(|&count| given == self.stacked_shape(count)) => {
                Some(axis)
            }
            [_, each @ ..] if each == self.shape => Some(0),
            _ if given == bare => None,
            _ => {
                let mut wanted: Vec<_> = bare.into_iter().map(Some).collect();
                wanted.insert(axis, None);
                let shown =
                    wanted.iter().map(|size| size.map_or("samples".into(), |x| x.to_string()));
                let (shown, hint) =
                    (shown.collect::<Vec<_>>().join(", "), transposition_hint(given, &wanted));
                bail!("{:?} is {given:?}, but the network's is [{shown}]{hint}", self.name);
            }
        };
        ensure!(found.is_none_or(|axis| given[axis] > 0), "{:?} has no samples", self.name);
        Ok(found)
    }

    fn sample(&self, all: &Tensor, axis: Option<usize>, at: usize) -> Tensor {
        let sample = axis.map_or_else(|| all.clone(), |axis| all.slice(axis, at, 1, 1));
        sample.reshape(&self.shape).into_kind(self.kind)
    }

    /// Undoes [`stack`](Self::stack). One sample may also come without its batch axis.
    pub fn split(&self, all: &Tensor) -> Result<Vec<Tensor>> {
        let axis = self.samples_axis(&all.shape)?;
        let count = axis.map_or(1, |axis| all.shape[axis]);
        at_most(count, MAX_SAMPLES, "samples")?;
        Ok((0..count).map(|at| self.sample(all, axis, at)).collect())
    }

    /// The two ends of what [`split`](Self::split) gives.
    pub fn first_and_last(&self, all: &Tensor) -> Result<[Tensor; 2]> {
        let axis = self.samples_axis(&all.shape)?;
        Ok([0, axis.map_or(0, |axis| all.shape[axis] - 1)].map(|at| self.sample(all, axis, at)))
    }
}

/// The end of a message about a wrong shape: how to transpose `given` to `wanted`, if that can be
/// done. A size that is `None` may be any.
pub fn transposition_hint(given: &[usize], wanted: &[Option<usize>]) -> String {
    let mut unused: Vec<_> = (0..given.len()).collect();
    // From the last axis on, so that the samples stay first where sizes are equal.
    let mut take = |size: usize| {
        let at = unused.iter().rposition(|&axis| given[axis] == size)?;
        Some(unused.remove(at))
    };
    let mut fixed: Vec<_> = wanted.iter().rev().map(|size| size.map(&mut take)).collect();
    fixed.reverse();
    let mut unused = unused.into_iter();
    let order: Option<Vec<_>> =
        fixed.into_iter().map(|axis| axis.unwrap_or_else(|| unused.next())).collect();
    match order {
        Some(order) if given.len() == wanted.len() && !order.is_sorted() => {
            format!("; it would fit if transposed, as with np.transpose(x, {order:?})")
        }
        _ => String::new(),
    }
}
