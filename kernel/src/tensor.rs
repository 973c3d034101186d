//! Strided three-dimensional views: a matrix for each head.

use core::ops::Range;

use crate::matrix::span;
use crate::{Error, Matrix, MatrixMut};

/// The sizes of a [`Tensor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of heads.
    pub heads: usize,
    /// The number of rows in each head: queries, or keys.
    pub rows: usize,
    /// The length of a row.
    pub cols: usize,
}

impl Shape {
    /// `[heads, rows, cols]`.
    pub const fn new(heads: usize, rows: usize, cols: usize) -> Self {
        Self { heads, rows, cols }
    }

    /// The number of elements, unless it overflows.
    #[inline]
    pub fn elements(self) -> Result<usize, Error> {
        let per_head = self.rows.checked_mul(self.cols);
        per_head.and_then(|len| len.checked_mul(self.heads)).ok_or(Error::Overflow)
    }
}

/// The distances, in elements, between a [`Tensor`]'s heads and between its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strides {
    /// From one head to the next.
    pub head: usize,
    /// From one row to the next.
    pub row: usize,
}

impl Strides {
    const fn by_head(shape: Shape) -> Self {
        Self { head: shape.rows.wrapping_mul(shape.cols), row: shape.cols }
    }

    const fn interleaved(shape: Shape) -> Self {
        Self { head: shape.cols, row: shape.heads.wrapping_mul(shape.cols) }
    }

    fn check_within(self, shape: Shape, len: usize) -> Result<(), Error> {
        let head = span(shape.rows, self.row, shape.cols);
        let needed = head.and_then(|head| span(shape.heads, self.head, head));
        Error::unless_holds("the tensor", needed.ok_or(Error::Overflow)?, len)
    }

    /// Whether rows nest within heads, or heads within rows, without touching.
    fn is_disjoint(self, shape: Shape) -> bool {
        let nests = |(inner, inner_stride), (outer, outer_stride)| {
            let block = span(inner, inner_stride, shape.cols);
            (inner <= 1 || inner_stride >= shape.cols)
                && (outer <= 1 || block.is_some_and(|block| outer_stride >= block))
        };
        let (heads, rows) = ((shape.heads, self.head), (shape.rows, self.row));
        shape.elements() == Ok(0) || nests(rows, heads) || nests(heads, rows)
    }

    /// Where a set of rows starts, and how far apart they lie.
    #[inline]
    fn locate(self, set: RowSet) -> (usize, usize) {
        let start = set.head.wrapping_mul(self.head).wrapping_add(set.row.wrapping_mul(self.row));
        (start, if set.across_heads { self.head } else { self.row })
    }
}

/// Evenly spaced rows of a tensor: down one head, or the same row of neighbouring heads.
#[derive(Clone, Copy)]
pub(crate) struct RowSet {
    pub head: usize,
    pub row: usize,
    pub len: usize,
    pub across_heads: bool,
}

impl RowSet {
    #[inline]
    pub const fn down(head: usize, rows: Range<usize>) -> Self {
        Self {
            head,
            row: rows.start,
            len: rows.end.saturating_sub(rows.start),
            across_heads: false,
        }
    }

    /// The head and row of the set's `index`th member.
    #[inline]
    pub const fn at(self, index: usize) -> (usize, usize) {
        if self.across_heads {
            (self.head + index, self.row)
        } else {
            (self.head, self.row + index)
        }
    }

    /// The row of the set's last member. There must be one.
    #[inline]
    pub const fn last_row(self) -> usize {
        self.at(self.len.wrapping_sub(1)).1
    }

    #[inline]
    pub const fn part(self, members: Range<usize>) -> Self {
        let (head, row) = self.at(members.start);
        Self { head, row, len: members.end.saturating_sub(members.start), ..self }
    }
}

/// Borrowed queries, keys, values or a mask: `[heads, rows, cols]`, with contiguous rows.
#[derive(Clone, Copy, Debug)]
pub struct Tensor<'a, T = f32> {
    data: &'a [T],
    shape: Shape,
    strides: Strides,
}

impl<'a, T> Tensor<'a, T> {
    /// Views data laid out as `[heads][rows][cols]`, with nothing left over.
    #[inline]
    pub fn new(data: &'a [T], shape: Shape) -> Result<Self, Error> {
        Error::unless_equal("the tensor's length", shape.elements()?, data.len())?;
        Ok(Self { data, shape, strides: Strides::by_head(shape) })
    }

    /// Views data laid out as `[rows][heads][cols]`, as a projection writes it.
    #[inline]
    pub fn interleaved(data: &'a [T], shape: Shape) -> Result<Self, Error> {
        Ok(Self { strides: Strides::interleaved(shape), ..Self::new(data, shape)? })
    }

    /// Views data with any strides. A stride of 0 repeats a head or a row.
    #[inline]
    pub fn strided(data: &'a [T], shape: Shape, strides: Strides) -> Result<Self, Error> {
        strides.check_within(shape, data.len())?;
        Ok(Self { data, shape, strides })
    }

    /// Views nested arrays, `[heads][rows][cols]`.
    #[inline]
    pub const fn from_heads<const ROWS: usize, const COLS: usize>(
        heads: &'a [[[T; COLS]; ROWS]],
    ) -> Self {
        let shape = Shape::new(heads.len(), ROWS, COLS);
        Self { data: heads.as_flattened().as_flattened(), shape, strides: Strides::by_head(shape) }
    }

    /// The sizes.
    #[inline]
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// One head, or an empty matrix past the last.
    #[inline]
    pub fn head(&self, head: usize) -> Matrix<'a, T> {
        if head < self.shape.heads {
            self.matrix(RowSet::down(head, 0..self.shape.rows)).unwrap_or(Matrix::EMPTY)
        } else {
            Matrix::EMPTY
        }
    }

    /// The given rows of every head, clipped to those that exist.
    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> Self {
        let set = RowSet::down(0, rows.start..rows.end.min(self.shape.rows));
        let data = self.data.get(self.strides.locate(set).0..).unwrap_or_default();
        Self { data, shape: Shape { rows: set.len, ..self.shape }, strides: self.strides }
    }

    /// The given heads, clipped to those that exist.
    #[inline]
    pub fn heads(&self, heads: Range<usize>) -> Self {
        let len = heads.end.min(self.shape.heads).saturating_sub(heads.start);
        let data = self.data.get(heads.start.wrapping_mul(self.strides.head)..).unwrap_or_default();
        Self { data, shape: Shape { heads: len, ..self.shape }, strides: self.strides }
    }

    /// A set of rows of a mask, whose only head or only row stands for all.
    #[cfg(portable)]
    #[inline]
    pub(crate) fn broadcast(&self, set: RowSet) -> Matrix<'a, T> {
        let stride = |len, stride| if len == 1 { 0 } else { stride };
        let head = stride(self.shape.heads, self.strides.head);
        let strides = Strides { head, row: stride(self.shape.rows, self.strides.row) };
        Self { strides, ..*self }.matrix(set).unwrap_or(Matrix::EMPTY)
    }

    /// Some rows of each head in turn. This checks the strides once for all of them.
    #[inline(always)]
    pub(crate) fn each_head(&self, rows: Range<usize>) -> impl Iterator<Item = Matrix<'a, T>> {
        let (Shape { heads, cols, .. }, step) = (self.shape, self.strides.head);
        let width = heads.saturating_sub(1).wrapping_mul(step).wrapping_add(cols);
        let all = Matrix::strided(self.data, self.shape.rows, width, self.strides.row);
        let all = all.unwrap_or(Matrix::EMPTY).part(rows, 0..width);
        let starts = (0..heads).map(move |head| head.wrapping_mul(step));
        starts.map(move |start| all.part(0..usize::MAX, start..start.wrapping_add(cols)))
    }

    /// One row, which must exist.
    #[inline]
    pub(crate) fn row(&self, head: usize, row: usize) -> &'a [T] {
        let (start, _) = self.strides.locate(RowSet { head, row, len: 1, across_heads: false });
        or_empty(self.data.get(start..).and_then(|rest| rest.get(..self.shape.cols)))
    }

    /// A set of rows, unless it reaches past the data.
    #[inline(always)]
    pub(crate) fn matrix(&self, set: RowSet) -> Option<Matrix<'a, T>> {
        let (start, stride) = self.strides.locate(set);
        let data = self.data.get(start..).unwrap_or_default();
        Matrix::strided(data, set.len, self.shape.cols, stride).ok()
    }
}

/// A [`Tensor`] that can be written to.
#[derive(Debug)]
pub struct TensorMut<'a, T = f32> {
    data: &'a mut [T],
    shape: Shape,
    strides: Strides,
}

impl<'a, T> TensorMut<'a, T> {
    /// Views data laid out as `[heads][rows][cols]`, with nothing left over.
    #[inline]
    pub fn new(data: &'a mut [T], shape: Shape) -> Result<Self, Error> {
        let strides = Tensor::new(data, shape)?.strides;
        Ok(Self { data, shape, strides })
    }

    /// Views data laid out as `[rows][heads][cols]`, as the output projection reads it.
    #[inline]
    pub fn interleaved(data: &'a mut [T], shape: Shape) -> Result<Self, Error> {
        Ok(Self { strides: Strides::interleaved(shape), ..Self::new(data, shape)? })
    }

    /// Views data with any strides that keep its rows apart.
    #[inline]
    pub fn strided(data: &'a mut [T], shape: Shape, strides: Strides) -> Result<Self, Error> {
        strides.check_within(shape, data.len())?;
        if strides.is_disjoint(shape) {
            Ok(Self { data, shape, strides })
        } else {
            Err(Error::Overlap)
        }
    }

    /// Views nested arrays, `[heads][rows][cols]`.
    #[inline]
    pub const fn from_heads<const ROWS: usize, const COLS: usize>(
        heads: &'a mut [[[T; COLS]; ROWS]],
    ) -> Self {
        let Tensor { shape, strides, .. } = Tensor::from_heads(heads);
        Self { data: heads.as_flattened_mut().as_flattened_mut(), shape, strides }
    }

    /// The sizes.
    #[inline]
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// Lends the whole tensor for reading.
    #[inline]
    pub const fn view(&self) -> Tensor<'_, T> {
        Tensor { data: self.data, shape: self.shape, strides: self.strides }
    }

    /// Lends the whole tensor, to pass it on and keep it.
    #[inline]
    pub const fn reborrow(&mut self) -> TensorMut<'_, T> {
        TensorMut { data: self.data, shape: self.shape, strides: self.strides }
    }

    /// The given rows of every head, clipped to those that exist.
    #[inline]
    pub fn rows(&mut self, rows: Range<usize>) -> TensorMut<'_, T> {
        let Tensor { data, shape, strides } = self.view().rows(rows);
        let start = self.data.len() - data.len();
        TensorMut { data: self.data.get_mut(start..).unwrap_or_default(), shape, strides }
    }

    /// The heads before `at` and those from it on, which two threads can write at once.
    ///
    /// Each head must lie before the next, as in [`new`](Self::new). Otherwise the halves would
    /// share a stretch of memory, which is an [`Error::Overlap`].
    pub fn split_heads(self, at: usize) -> Result<(Self, Self), Error> {
        Error::unless_holds("the tensor's list of heads", at, self.shape.heads)?;
        let shapes = [at, self.shape.heads - at].map(|heads| Shape { heads, ..self.shape });
        let middle = at.saturating_mul(self.strides.head);
        self.split(middle, shapes)
    }

    /// Every head's rows before `at` and those from it on, which two threads can write at once.
    ///
    /// Each row must lie before the next in all heads, as in [`interleaved`](Self::interleaved) or
    /// with one head. Otherwise it is an [`Error::Overlap`].
    pub fn split_rows(self, at: usize) -> Result<(Self, Self), Error> {
        Error::unless_holds("the tensor's list of rows", at, self.shape.rows)?;
        let shapes = [at, self.shape.rows - at].map(|rows| Shape { rows, ..self.shape });
        let middle = at.saturating_mul(self.strides.row);
        self.split(middle, shapes)
    }

    fn split(self, middle: usize, [first, second]: [Shape; 2]) -> Result<(Self, Self), Error> {
        let Self { data, strides, .. } = self;
        let middle = if second.elements() == Ok(0) { data.len() } else { middle };
        let (before, after) = data.split_at_mut_checked(middle).ok_or(Error::Overlap)?;
        strides.check_within(first, before.len()).or(Err(Error::Overlap))?;
        Ok((
            Self { data: before, shape: first, strides },
            Self { data: after, shape: second, strides },
        ))
    }

    /// One row, which must exist.
    #[inline]
    pub(crate) fn row(&mut self, head: usize, row: usize) -> &mut [T] {
        let (start, _) = self.strides.locate(RowSet { head, row, len: 1, across_heads: false });
        or_empty(self.data.get_mut(start..).and_then(|rest| rest.get_mut(..self.shape.cols)))
    }

    /// A set of rows, unless it reaches past the data.
    #[inline(always)]
    pub(crate) fn matrix(&mut self, set: RowSet) -> Option<MatrixMut<'_, T>> {
        let (start, stride) = self.strides.locate(set);
        let data = self.data.get_mut(start..).unwrap_or_default();
        MatrixMut::strided(data, set.len, self.shape.cols, stride).ok()
    }
}

/// A row that is all but certain to exist. A branch then costs less than choosing between the two.
#[inline(always)]
fn or_empty<Row: Default>(row: Option<Row>) -> Row {
    row.unwrap_or_else(|| {
        core::hint::cold_path();
        Row::default()
    })
}
