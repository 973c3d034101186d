//! What a layer computed on the way, in pieces small enough for a serial port.

use super::{Buffers, Layer};
use crate::call::Call;
use crate::element::Element;
use crate::matrix::pieces;
use crate::{Attention, Error, KvCache, Mask, Matrix, Storage, Tensor};

/// The most values of a key or a value that are widened at once, on the stack.
const PIECE: usize = 32;

/// Consecutive values of one row-major stage. The fields are the arguments of
/// `attnscope_wire::Sender::tensor_part`, so sizes and offsets saturate at what it can carry.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Piece<'a> {
    /// `q`, `k`, `v`, `weights` or `output`.
    pub name: &'static str,
    /// `[heads, frames, _]`, or `[frames, width]` for the output.
    pub shape: &'a [u16],
    /// The index of the first value.
    pub offset: u32,
    /// The values.
    pub values: &'a [f32],
}

/// The stages of a layer's latest call, as `attnscope live --expect` checks them.
/// They cost nothing until they are read.
#[derive(Debug)]
pub struct Stages<'a, T: Storage = f32> {
    attention: Attention<'a, T>,
    output: Matrix<'a>,
    /// Room for one query's weights.
    row: &'a mut [f32],
    /// The position of the only query, and the length of the run that it is part of.
    step: Option<(usize, usize)>,
}

/// Where some rows belong in their stage.
#[derive(Clone, Copy)]
struct Place {
    name: &'static str,
    /// The stage's number of heads, unless it has no such axis.
    heads: Option<usize>,
    rows: usize,
    cols: usize,
    first_row: usize,
}

impl Layer<'_> {
    /// The stages that [`run`](Self::run) left in `buffers`, given the same mask and its output.
    /// The scratch must have an element for each key.
    pub fn stages<'a>(
        &self,
        buffers: Buffers<'a>,
        mask: Option<Mask<'a>>,
        output: Matrix<'a>,
    ) -> Result<Stages<'a>, Error> {
        let attention =
            self.masked_attention(buffers.queries, buffers.keys, buffers.values, &mask)?;
        Stages::new(attention, output, buffers.scratch)
    }

    /// The stages that [`stream`](Self::stream) left in `buffers` and `cache` after one frame.
    /// The scratch must have an element for each key held.
    pub fn step_stages<'a, T: Storage>(
        &self,
        buffers: Buffers<'a>,
        cache: &'a KvCache<'_, T>,
        output: Matrix<'a>,
    ) -> Result<Step<'a, T>, Error> {
        let query = Tensor::interleaved(buffers.queries, self.query_shape(1))?;
        let attention = cache.attention(query)?.with_options(self.options.streaming());
        Stages::new(attention, output, buffers.scratch).map(Step)
    }
}

/// The stages of one frame that went through a cache.
#[derive(Debug)]
pub struct Step<'a, T: Storage = f32>(pub(crate) Stages<'a, T>);

impl<'a, T: Storage> Step<'a, T> {
    /// The stages as row `position` of a causal run over `frames` frames. The steps from a cleared
    /// cache on then add up to the same tensors as one call over all of the frames.
    pub fn at(self, position: usize, frames: usize) -> Stages<'a, T> {
        Stages { step: Some((position, frames)), ..self.0 }
    }

    /// The frame's attention to the frames held, oldest first.
    pub const fn attention(&self) -> &Attention<'a, T> {
        &self.0.attention
    }
}

impl<'a, T: Storage> Stages<'a, T> {
    fn new(
        attention: Attention<'a, T>,
        output: Matrix<'a>,
        scratch: &'a mut [f32],
    ) -> Result<Self, Error> {
        let shape = attention.weights_shape();
        Error::unless_equal("the number of output rows", shape.rows, output.rows())?;
        Error::unless_holds("the scratch", shape.cols, scratch.len())?;
        let row = scratch.get_mut(..shape.cols).unwrap_or_default();
        Ok(Self { attention, output, row, step: None })
    }

    /// No frames at all.
    pub(crate) fn none() -> Self {
        let attention = Attention(Call {
            queries: Tensor::from_heads::<0, 0>(&[]),
            keys: Tensor::from_heads::<0, 0>(&[]),
            values: Tensor::from_heads::<0, 0>(&[]),
            mask: None,
            options: crate::Options::new(),
            group: 1,
            oldest: 0,
        });
        Self { attention, output: Matrix::EMPTY, row: &mut [], step: None }
    }

    /// The attention among the projected frames: the way to its [`weights`](Attention::weights).
    pub const fn attention(&self) -> &Attention<'a, T> {
        &self.attention
    }

    /// Shows `visit` every value of `q`, `k`, `v`, `weights` and `output`, in that order, and stops
    /// at its first error. The weights are computed again, a row at a time.
    pub fn try_for_each<E>(
        mut self,
        mut visit: impl FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Call { queries, keys, values, .. } = self.attention.0;
        self.place("q", queries).visit_heads(queries, &mut visit)?;
        for (name, held) in [("k", keys), ("v", values)] {
            let new = if self.step.is_some() { self.newest(held) } else { held };
            self.place(name, new).visit_heads(new, &mut visit)?;
        }
        self.visit_weights(&mut visit)?;
        let place =
            Place { heads: None, cols: self.output.cols(), ..self.place("output", queries) };
        place.visit_rows(0, self.output, &mut visit)
    }

    fn place<U>(&self, name: &'static str, tensor: Tensor<'_, U>) -> Place {
        let shape = tensor.shape();
        let (first_row, rows) = self.step.unwrap_or((0, shape.rows));
        Place { name, heads: Some(shape.heads), rows, cols: shape.cols, first_row }
    }

    /// The row that the latest frame put in the ring.
    fn newest(&self, held: Tensor<'a, T>) -> Tensor<'a, T> {
        let end =
            if self.attention.0.oldest == 0 { held.shape().rows } else { self.attention.0.oldest };
        held.rows(end.saturating_sub(1)..end)
    }

    fn visit_weights<E>(&mut self, visit: &mut Visit<'_, E>) -> Result<(), E> {
        let shape = self.attention.weights_shape();
        // A step's keys end at its own position, and those outside the ring have no weight.
        let (end, cols) = match self.step {
            Some((position, frames)) => (position.saturating_add(1), frames),
            None => (shape.cols, shape.cols),
        };
        let (start, skipped) = (end.saturating_sub(shape.cols), shape.cols.saturating_sub(end));
        let place = Place { cols, ..self.place("weights", self.attention.0.queries) };
        for query in 0..shape.rows {
            for head in 0..shape.heads {
                // `new` and the loops' bounds have ruled out every error.
                let _ = self.attention.weights(head, query, self.row);
                place.visit([head, query, start], self.row.get(skipped..).unwrap_or(&[]), visit)?;
                for hidden in pieces(0..start, PIECE).chain(pieces(end..cols, PIECE)) {
                    let zeros = [0.0; PIECE].get(..hidden.len()).unwrap_or(&[]);
                    place.visit([head, query, hidden.start], zeros, visit)?;
                }
            }
        }
        Ok(())
    }
}

type Visit<'v, E> = dyn FnMut(Piece<'_>) -> Result<(), E> + 'v;

impl Place {
    fn visit_heads<U: Element, E>(
        self,
        tensor: Tensor<'_, U>,
        visit: &mut Visit<'_, E>,
    ) -> Result<(), E> {
        (0..tensor.shape().heads)
            .try_for_each(|head| self.visit_rows(head, tensor.head(head), visit))
    }

    fn visit_rows<U: Element, E>(
        self,
        head: usize,
        rows: Matrix<'_, U>,
        visit: &mut Visit<'_, E>,
    ) -> Result<(), E> {
        let mut wide = [0.0; PIECE];
        for row in 0..rows.rows() {
            for cols in pieces(0..rows.cols(), PIECE) {
                let stored = rows.row(row).get(cols.clone()).unwrap_or(&[]);
                wide.iter_mut().zip(stored).for_each(|(to, from)| *to = from.widen());
                self.visit(
                    [head, row, cols.start],
                    wide.get(..stored.len()).unwrap_or(&[]),
                    visit,
                )?;
            }
        }
        Ok(())
    }

    fn visit<E>(
        self,
        [head, row, col]: [usize; 3],
        values: &[f32],
        visit: &mut Visit<'_, E>,
    ) -> Result<(), E> {
        let size = |size| u16::try_from(size).unwrap_or(u16::MAX);
        let sizes = [size(self.heads.unwrap_or(1)), size(self.rows), size(self.cols)];
        let [_, matrix @ ..] = &sizes;
        let shape: &[u16] = if self.heads.is_some() { &sizes } else { matrix };
        let row = head.saturating_mul(self.rows).saturating_add(self.first_row).saturating_add(row);
        let offset = row.saturating_mul(self.cols).saturating_add(col);
        visit(Piece {
            name: self.name,
            shape,
            offset: offset.try_into().unwrap_or(u32::MAX),
            values,
        })
    }
}
