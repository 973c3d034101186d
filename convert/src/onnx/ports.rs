//! Settles one sample's shapes, from those that the file declares and those of the example.

use anyhow::{Context, Result, bail, ensure};

use super::limits::MAX_PORTS;
use super::stored;
use super::wire::Message;
use super::wire::fields::{axis, graph, port, port_type, shape, tensor, tensor_type};
use crate::graph::Kind;
use crate::graph::limits::{MAX_RANK, at_most};
use crate::samples::{PortShape, SampleFile, transposition_hint};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size<'a> {
    Fixed(usize),
    /// With its name, which may be empty.
    Free(&'a str),
}

/// An input or an output, as the file declares it.
pub struct Declared<'a> {
    pub name: &'a str,
    element: Option<i64>,
    sizes: Option<Vec<Size<'a>>>,
}

impl<'a> Declared<'a> {
    fn read(message: Message<'a>) -> Result<Self> {
        let tensor = message.child(port::TYPE)?.unwrap_or_default().child(port_type::TENSOR)?;
        let tensor = tensor.unwrap_or_default();
        let size = |axis: Result<Message<'a>>| {
            let axis = axis?;
            Ok(match axis.integer(axis::SIZE).map(usize::try_from) {
                Some(Ok(size @ 1..)) => Size::Fixed(size),
                _ => Size::Free(axis.text(axis::NAME)?),
            })
        };
        let sizes = tensor.child(tensor_type::SHAPE)?.map(|shape| {
            at_most(shape.bytes(shape::AXES).count(), MAX_RANK, "axes in one tensor")?;
            shape.children(shape::AXES).map(size).collect::<Result<_>>()
        });
        let (name, element) = (message.text(port::NAME)?, tensor.integer(tensor_type::ELEMENT));
        Ok(Self { name, element, sizes: sizes.transpose()? })
    }

    /// Older files list their initializers among the inputs, and those are left out.
    pub fn inputs(body: Message<'a>) -> Result<Vec<Self>> {
        let stored = body.children(graph::INITIALIZERS).map(|stored| stored?.text(tensor::NAME));
        let mut taken = stored.collect::<Result<std::collections::HashSet<_>>>()?;
        let mut inputs = Vec::new();
        for input in body.children(graph::INPUTS) {
            let input = Self::read(input?)?;
            if taken.insert(input.name) {
                inputs.push(input);
                at_most(inputs.len(), MAX_PORTS, "inputs")?;
            }
        }
        ensure!(!inputs.is_empty(), "it has no inputs");
        Ok(inputs)
    }

    pub fn outputs(body: Message<'a>) -> Result<Vec<Self>> {
        let count = body.bytes(graph::OUTPUTS).count();
        ensure!(count > 0, "it has no outputs");
        at_most(count, MAX_PORTS, "outputs")?;
        body.children(graph::OUTPUTS).map(|output| Self::read(output?)).collect()
    }

    /// Which axis of this output, of `shape` for one sample, holds the samples. `given` is its
    /// shape in the example, if it is there.
    pub fn batch_axis(
        &self,
        shape: &[usize],
        given: Option<&[usize]>,
        inputs: &[PortShape],
        batch: Batch<'_>,
    ) -> Option<usize> {
        let input_axis = inputs.iter().find_map(|input| input.batch_axis)?;
        let named = batch
            .map(|batch| batch.size)
            .filter(|size| matches!(size, Size::Free(name) if !name.is_empty()));
        let singles = || (0..shape.len()).filter(|&axis| shape[axis] == 1);
        let is_named = |&axis: &usize| {
            let size = self.sizes.as_ref().and_then(|sizes| sizes.get(axis));
            named.is_some() && size == named.as_ref()
        };
        let stacked = |given: &[usize]| singles().find(|&axis| given[axis] != 1);
        match given {
            Some(given) if given.len() > shape.len() => None,
            _ => (given.filter(|given| given.len() == shape.len()).and_then(stacked))
                .or_else(|| singles().find(is_named))
                .or_else(|| singles().find(|&axis| axis == input_axis))
                .or_else(|| singles().next()),
        }
    }
}

/// An input, and its shape in the example.
pub struct Input<'a> {
    name: &'a str,
    kind: Kind,
    sizes: Vec<Size<'a>>,
    given: &'a [usize],
}

/// The axis of one input that is taken to hold the samples. The others' follow from it.
#[derive(Clone, Copy)]
pub struct BatchAxis<'a> {
    input: usize,
    axis: usize,
    size: Size<'a>,
    /// How many samples the example then has.
    pub count: usize,
    /// Whether neither the file nor the example shows that this is so.
    pub is_guess: bool,
}

/// `None` if the graph has no batch axis.
pub type Batch<'a> = Option<BatchAxis<'a>>;

fn is_batch(size: Size<'_>) -> bool {
    matches!(size, Size::Free(name) if name.to_lowercase().contains("batch") && !name.contains('*'))
}

impl<'a> Input<'a> {
    pub fn new(declared: &Declared<'a>, file: &'a SampleFile, is_alone: bool) -> Result<Self> {
        let name = declared.name;
        let kind = (declared.element.context("it is not a tensor").and_then(stored::dtype))
            .with_context(|| format!("cannot take the input {name:?}"))?;
        let given = &file.input(name, is_alone)?.shape;
        let sizes = declared.sizes.clone().unwrap_or_else(|| vec![Size::Free(""); given.len()]);
        Ok(Self { name, kind: Kind::of(kind), sizes, given })
    }

    /// Each axis with its declared and its given size, if the example has just those axes.
    fn axes(&self) -> impl Iterator<Item = (usize, Size<'a>, usize)> {
        let rank = if self.sizes.len() == self.given.len() { self.sizes.len() } else { 0 };
        (0..rank).map(|axis| (axis, self.sizes[axis], self.given[axis]))
    }

    fn batch_axis(&self, inputs: &[Self], batch: BatchAxis<'_>) -> Option<usize> {
        let leader = &inputs[batch.input];
        let find = |wanted: &dyn Fn(Size<'_>, usize) -> bool| {
            self.axes().find(|&(_, size, given)| wanted(size, given)).map(|(axis, ..)| axis)
        };
        let is_new = |size: Size<'_>| size == Size::Free("") || !leader.sizes.contains(&size);
        (self.name == leader.name).then_some(batch.axis).or_else(|| {
            find(&|size, _| {
                matches!(size, Size::Free(name) if !name.is_empty()) && size == batch.size
            })
            .or_else(|| find(&|size, given| is_batch(size) || size == Size::Fixed(1) && given != 1))
            .or_else(|| {
                find(&|size, given| match size {
                    Size::Fixed(size) => size == 1 && given == batch.count,
                    Size::Free(_) => is_new(size) && given == batch.count,
                })
            })
            .or_else(|| find(&|size, _| size == Size::Fixed(1)).filter(|&axis| axis == 0))
        })
    }

    /// Its shape for one sample.
    pub fn port(&self, inputs: &[Self], batch: Batch<'_>) -> Result<PortShape> {
        let mut batch_axis = batch.and_then(|batch| self.batch_axis(inputs, batch));
        let (rank, mut shape) = (self.sizes.len(), self.given.to_vec());
        if shape.len() == rank + 1 {
            shape.remove(0);
        } else if shape.len() + 1 == rank {
            batch_axis =
                self.sizes.iter().position(|&size| is_batch(size) || size == Size::Fixed(1));
            shape.splice(batch_axis.map_or(0..0, |axis| axis..axis), batch_axis.map(|_| 1));
        }
        if let Some(axis) = batch_axis {
            shape[axis] = 1;
        }
        let fits =
            |(size, &given): (&Size<'_>, _)| !matches!(size, &Size::Fixed(size) if size != given);
        if shape.len() != rank || !self.sizes.iter().zip(&shape).all(fits) {
            bail!(self.misfit());
        }
        Ok(PortShape { name: self.name.to_owned(), shape, kind: self.kind, batch_axis })
    }

    fn misfit(&self) -> String {
        let shown = self.sizes.iter().map(|size| match size {
            Size::Fixed(size) => size.to_string(),
            Size::Free("") => "any".to_owned(),
            Size::Free(name) => name.escape_debug().to_string(),
        });
        let wanted = self.sizes.iter().enumerate().map(|(axis, &size)| match size {
            Size::Fixed(size) if size > 1 || axis > 0 => Some(size),
            _ => None,
        });
        let wrong = self
            .axes()
            .filter(|&(_, size, given)| matches!(size, Size::Fixed(size) if size != given));
        let has_no_batch = self.sizes.iter().all(|&size| size != Size::Fixed(1) && !is_batch(size));
        let hint = match wrong.collect::<Vec<_>>()[..] {
            [(0 | 1, Size::Fixed(size), _)]
                if has_no_batch && matches!(self.sizes[0], Size::Fixed(_)) =>
            {
                format!(
                    ". If {size} is the batch that it was exported with, export it again with a batch \
                 of 1, as with example[:1]"
                )
            }
            _ => transposition_hint(self.given, &wanted.collect::<Vec<_>>()),
        };
        let (name, given, shown) = (self.name, self.given, shown.collect::<Vec<_>>().join(", "));
        format!("its input {name:?} is [{shown}], but the example's is {given:?}{hint}")
    }
}

/// The axes that may hold the samples, the likeliest first. The last is none at all.
pub fn batches<'a>(inputs: &[Input<'a>]) -> Vec<Batch<'a>> {
    let all = inputs.iter().enumerate().flat_map(|(input, found)| {
        found.axes().map(move |(axis, size, count)| BatchAxis {
            input,
            axis,
            size,
            count,
            is_guess: false,
        })
    });
    let all: Vec<_> = all.filter(|axis| !matches!(axis.size, Size::Fixed(2..))).collect();
    let is_stacked = |axis: &&BatchAxis<'_>| axis.size == Size::Fixed(1) && axis.count != 1;
    if let Some(&certain) =
        all.iter().find(|axis| is_batch(axis.size)).or(all.iter().find(is_stacked))
    {
        return vec![Some(certain)];
    }
    // A batch comes first, or second after time.
    let likely = all.iter().filter(|axis| axis.input == all[0].input && axis.axis < 2);
    let guess = |&axis: &BatchAxis<'a>| Some(BatchAxis { is_guess: axis.count > 1, ..axis });
    likely.map(guess).chain([None]).collect()
}
