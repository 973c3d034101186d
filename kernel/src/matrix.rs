//! Strided two-dimensional views.
//!
//! Back ends rely on one invariant, which only this module can break: for every `row < rows` and
//! `col < cols`, `row * stride + col` is an index into `data`. Taking part of a view clips the
//! range instead of panicking.

use core::ops::Range;

use crate::Error;

#[derive(Clone, Copy, Debug)]
struct Extent {
    rows: usize,
    cols: usize,
    stride: usize,
}

impl Extent {
    const EMPTY: Self = Self { rows: 0, cols: 0, stride: 0 };

    #[inline]
    fn dense(rows: usize, cols: usize, len: usize) -> Result<Self, Error> {
        let needed = rows.checked_mul(cols).ok_or(Error::Overflow)?;
        Error::unless_equal("the matrix's length", needed, len)?;
        Ok(Self { rows, cols, stride: cols })
    }

    #[inline]
    fn strided(rows: usize, cols: usize, stride: usize, len: usize) -> Result<Self, Error> {
        let needed = span(rows, stride, cols).ok_or(Error::Overflow)?;
        Error::unless_holds("the matrix", needed, len)?;
        Ok(Self { rows, cols, stride })
    }

    /// Returns where the part starts, and its extent. An empty part may start anywhere.
    #[inline(always)]
    fn part(self, rows: Range<usize>, cols: Range<usize>) -> (usize, Self) {
        let start = rows.start.wrapping_mul(self.stride).wrapping_add(cols.start);
        let rows = rows.end.min(self.rows).saturating_sub(rows.start);
        let cols = cols.end.min(self.cols).saturating_sub(cols.start);
        (start, Self { rows, cols, ..self })
    }

    #[inline(always)]
    fn row(self, row: usize) -> Range<usize> {
        let start = row.wrapping_mul(self.stride);
        if row < self.rows { start..start.wrapping_add(self.cols) } else { 0..0 }
    }
}

/// How many elements `count` runs of `len` reach over, when they start `stride` apart.
#[inline]
pub(crate) fn span(count: usize, stride: usize, len: usize) -> Option<usize> {
    match count.checked_sub(1) {
        Some(last) if len > 0 => last.checked_mul(stride)?.checked_add(len),
        _ => Some(0),
    }
}

/// A borrowed `[rows, cols]` matrix whose rows may lie further apart than their length.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T = f32> {
    data: &'a [T],
    extent: Extent,
}

impl<'a, T> Matrix<'a, T> {
    pub(crate) const EMPTY: Self = Self { data: &[], extent: Extent::EMPTY };

    /// Views exactly `rows * cols` elements, row after row.
    #[inline]
    pub fn new(data: &'a [T], rows: usize, cols: usize) -> Result<Self, Error> {
        Ok(Self { data, extent: Extent::dense(rows, cols, data.len())? })
    }

    /// Views rows that start `stride` elements apart.
    #[inline]
    pub fn strided(data: &'a [T], rows: usize, cols: usize, stride: usize) -> Result<Self, Error> {
        Ok(Self { data, extent: Extent::strided(rows, cols, stride, data.len())? })
    }

    /// Views a slice as one row.
    #[inline]
    pub const fn from_row(data: &'a [T]) -> Self {
        Self { data, extent: Extent { rows: 1, cols: data.len(), stride: data.len() } }
    }

    /// Views an array of rows.
    #[inline]
    pub const fn from_rows<const COLS: usize>(rows: &'a [[T; COLS]]) -> Self {
        let extent = Extent { rows: rows.len(), cols: COLS, stride: COLS };
        Self { data: rows.as_flattened(), extent }
    }

    /// The number of rows.
    #[inline(always)]
    pub const fn rows(&self) -> usize {
        self.extent.rows
    }

    /// The length of a row.
    #[inline(always)]
    pub const fn cols(&self) -> usize {
        self.extent.cols
    }

    /// One row, or an empty slice past the last.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        self.data.get(self.extent.row(row)).unwrap_or_default()
    }

    /// The given rows and columns, clipped to those that exist.
    #[inline(always)]
    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (start, extent) = self.extent.part(rows, cols);
        Self { data: self.data.get(start..).unwrap_or_default(), extent }
    }

    /// The distance from the start of one row to the start of the next, in elements.
    #[inline(always)]
    pub(crate) const fn stride(&self) -> usize {
        self.extent.stride
    }

    /// All that may be read from the first element on, which includes what lies between the rows.
    #[cfg(int8_vectors)]
    #[inline(always)]
    pub(crate) const fn data(&self) -> &'a [T] {
        self.data
    }

    /// A pointer to the first element.
    #[inline(always)]
    pub(crate) const fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }
}

#[cfg(portable)]
impl<'a, T: bytemuck::NoUninit> Matrix<'a, T> {
    /// The same bytes, as elements of the same size.
    #[inline(always)]
    pub(crate) fn cast<U: bytemuck::Pod>(self) -> Matrix<'a, U> {
        const { assert!(size_of::<T>() == size_of::<U>() && align_of::<U>() == 1) };
        Matrix { data: bytemuck::cast_slice(self.data), extent: self.extent }
    }
}

#[cfg(portable)]
impl<'a, T: crate::element::Element> Matrix<'a, T> {
    /// Forgets the elements' alignment.
    #[inline(always)]
    pub(crate) fn raw(self) -> Matrix<'a, T::Raw> {
        self.cast()
    }

    /// The matrix itself, if its elements need no widening.
    #[inline(always)]
    pub(crate) fn as_f32(self) -> Option<Matrix<'a>> {
        use crate::element::Format;
        let data = match T::FORMAT {
            Format::F32 => bytemuck::try_cast_slice(self.data).ok()?,
            Format::F16 | Format::Bf16 | Format::Flag => return None,
        };
        Some(Matrix { data, extent: self.extent })
    }
}

/// A [`Matrix`] that can be written to.
#[derive(Debug)]
pub struct MatrixMut<'a, T = f32> {
    data: &'a mut [T],
    extent: Extent,
}

impl<'a, T> MatrixMut<'a, T> {
    /// Views exactly `rows * cols` elements, row after row.
    #[inline]
    pub fn new(data: &'a mut [T], rows: usize, cols: usize) -> Result<Self, Error> {
        Ok(Self { extent: Extent::dense(rows, cols, data.len())?, data })
    }

    /// Views rows that start `stride` elements apart, and do not overlap.
    #[inline]
    pub fn strided(
        data: &'a mut [T],
        rows: usize,
        cols: usize,
        stride: usize,
    ) -> Result<Self, Error> {
        if rows > 1 && stride < cols {
            return Err(Error::Overlap);
        }
        Ok(Self { extent: Extent::strided(rows, cols, stride, data.len())?, data })
    }

    /// Views a slice as one row.
    #[inline]
    pub const fn from_row(data: &'a mut [T]) -> Self {
        Self { extent: Extent { rows: 1, cols: data.len(), stride: data.len() }, data }
    }

    /// Views an array of rows.
    #[inline]
    pub const fn from_rows<const COLS: usize>(rows: &'a mut [[T; COLS]]) -> Self {
        let extent = Extent { rows: rows.len(), cols: COLS, stride: COLS };
        Self { data: rows.as_flattened_mut(), extent }
    }

    /// The number of rows.
    #[inline(always)]
    pub const fn rows(&self) -> usize {
        self.extent.rows
    }

    /// The length of a row.
    #[inline(always)]
    pub const fn cols(&self) -> usize {
        self.extent.cols
    }

    /// One row, or an empty slice past the last.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        self.data.get_mut(self.extent.row(row)).unwrap_or_default()
    }

    /// The given rows and columns, clipped to those that exist.
    #[inline(always)]
    pub fn part(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatrixMut<'_, T> {
        let (start, extent) = self.extent.part(rows, cols);
        MatrixMut { data: self.data.get_mut(start..).unwrap_or_default(), extent }
    }

    /// Lends the whole matrix, to pass it on and keep it.
    #[inline(always)]
    pub const fn reborrow(&mut self) -> MatrixMut<'_, T> {
        MatrixMut { data: self.data, extent: self.extent }
    }

    /// Lends the whole matrix for reading.
    #[inline(always)]
    pub const fn view(&self) -> Matrix<'_, T> {
        Matrix { data: self.data, extent: self.extent }
    }

    /// The distance from the start of one row to the start of the next, in elements.
    #[inline(always)]
    pub(crate) const fn stride(&self) -> usize {
        self.extent.stride
    }

    /// A pointer to the first element.
    #[inline(always)]
    pub(crate) const fn as_mut_ptr(&mut self) -> *mut T {
        self.data.as_mut_ptr()
    }
}

/// Every row or column, for [`Matrix::part`].
pub(crate) const ALL: Range<usize> = 0..usize::MAX;

/// Cuts a range into pieces of at most `size`. Unlike `step_by`, this has no panic path.
#[inline]
pub(crate) fn pieces(mut range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    core::iter::from_fn(move || {
        let start = range.start;
        range.start = start.saturating_add(size).min(range.end);
        (start < range.start).then_some(start..range.start)
    })
}
