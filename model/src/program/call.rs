//! What an operator is given, and its checked ways to the numbers.

use attnscope_kernel::internal::passes;
use attnscope_kernel::{Shape, Strides, Tensor};
use bytemuck::{Pod, try_cast_slice, try_cast_slice_mut};

use super::format::{Head, Header, Operation, RANK, Span, View};
use super::values::Ends;
use crate::{Observer, Site};

/// Why an operation stops the run. Unlike an [`Error`](crate::Error) it fits registers, which saves
/// flash and stack at every check.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// The operation reaches past its memory, or its sizes disagree.
    Damaged,
    /// This id is not in its table.
    Id(i32),
    /// The input's value at this index is not finite.
    NotFinite(u32),
    /// The input's value at this index is not a whole number that the network can hold.
    NotWhole(u32),
}

/// The kernel is given only sizes from the image.
impl From<attnscope_kernel::Error> for Fault {
    #[inline(always)]
    fn from(_: attnscope_kernel::Error) -> Self {
        Self::Damaged
    }
}

pub(super) type Done<T = ()> = Result<T, Fault>;

/// One operation, with all that it may touch.
pub(super) struct Call<'a> {
    pub header: &'a Header,
    pub operation: Operation<'a>,
    pub memory: Memory<'a>,
    /// From the first value that it writes to the last.
    pub output: &'a mut [u8],
    pub scratch: &'a mut [u8],
    pub ends: &'a mut dyn Ends,
    pub observer: &'a mut dyn Observer,
    /// In a stream, how many frames came before this one, less some whole periods.
    pub frame: u32,
    /// Set by an operation in integers whose result does not fit 16 bits.
    pub is_out_of_range: bool,
}

/// What an operation may read: the image, and the arena on either side of its output.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    pub image: &'a [u8],
    pub before: &'a [u8],
    pub after: &'a [u8],
    /// The byte of the arena at which `after` starts.
    pub after_start: usize,
}

impl<'a> Memory<'a> {
    /// The numbers from a view's first on, or none if it lies outside this memory.
    #[inline(never)]
    fn bytes(&self, view: &View) -> &'a [u8] {
        self.bytes_inline(view)
    }

    #[inline(always)]
    fn bytes_inline(&self, view: &View) -> &'a [u8] {
        let offset = view.offset as usize;
        let bytes = match (view.place, offset.checked_sub(self.after_start)) {
            (View::IMAGE, _) => self.image.get(offset..),
            (View::ARENA, Some(offset)) => self.after.get(offset..),
            (View::ARENA, None) => self.before.get(offset..),
            _ => None,
        };
        bytes.unwrap_or_default()
    }

    /// The numbers of a view, from the row at `place` on. Too few fail the next check of a length.
    #[inline]
    pub fn from<T: Pod>(&self, view: &View, place: Place) -> &'a [T] {
        cast(self.bytes(view)).get(start(view, place)..).unwrap_or_default()
    }

    /// The first `len` numbers of a view that has no gaps.
    #[inline(always)]
    pub fn first<T: Pod>(&self, view: &View, len: usize) -> Done<&'a [T]> {
        cast(self.bytes_inline(view)).get(..len).ok_or(Fault::Damaged)
    }

    /// One row of a view.
    #[inline]
    pub fn row<T: Pod>(&self, view: &View, place: Place) -> Row<'a, T> {
        Row { values: self.from(view, place), stride: view.strides[RANK - 1] as usize }
    }

    /// All rows of a view, for an operator that reads many.
    #[inline]
    pub fn rows<T: Pod>(&self, view: &'a View) -> Rows<'a, T> {
        Rows { values: cast(self.bytes(view)), view }
    }

    /// The last three axes of a view, at one place on the first.
    #[inline(never)]
    pub fn heads<T: Pod>(&self, view: &View, batch: usize, shape: Shape) -> Done<Tensor<'a, T>> {
        Ok(Tensor::strided(self.from(view, [batch, 0, 0]), shape, head_strides(view))?)
    }

    /// Some constants.
    #[inline]
    pub fn constants<T: Pod>(&self, span: Span) -> Done<&'a [T]> {
        span.of(self.image).ok_or(Fault::Damaged)
    }
}

/// A place on an operation's first three axes.
pub(super) type Place = [usize; RANK - 1];

/// A view, and the numbers from its first on.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, T> {
    pub values: &'a [T],
    view: &'a View,
}

impl<'a, T> Rows<'a, T> {
    #[inline(always)]
    pub fn at(&self, place: Place) -> Row<'a, T> {
        self.starting(start(self.view, place))
    }

    /// The row that starts this many numbers after the first.
    #[inline(always)]
    pub fn starting(&self, start: usize) -> Row<'a, T> {
        let values = self.values.get(start..).unwrap_or_default();
        Row { values, stride: self.view.strides[RANK - 1] as usize }
    }
}

/// Evenly spaced numbers.
#[derive(Clone, Copy)]
pub(super) struct Row<'a, T> {
    pub values: &'a [T],
    pub stride: usize,
}

impl<'a, T: Pod> Row<'a, T> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Done<T> {
        self.values.get(index.wrapping_mul(self.stride)).copied().ok_or(Fault::Damaged)
    }

    /// Its first `len` numbers, which are at least one.
    #[inline]
    pub fn first(self, len: usize) -> Done<impl ExactSizeIterator<Item = T> + Clone> {
        let last = self.get(len.checked_sub(1).ok_or(Fault::Damaged)?)?;
        Ok((0..len).map(move |index| self.get(index).unwrap_or(last)))
    }

    /// Its first `len` numbers, if they are there and have no gaps.
    #[inline(always)]
    pub fn dense(self, len: usize) -> Option<&'a [T]> {
        self.values.get(..len).filter(|_| self.stride == 1)
    }

    /// Fills `to` from it.
    #[inline(always)]
    pub fn copy_to(self, to: &mut [T]) -> Done {
        match self.dense(to.len()) {
            Some(from) => passes::copy(to, from),
            None => self.each(to, |to, from| *to = from)?,
        }
        Ok(())
    }

    /// Calls `work` on each of `to` with the number at the same index.
    #[inline(always)]
    pub fn zip<U>(self, to: &mut [U], mut work: impl FnMut(&mut U, T)) -> Done {
        let Some(from) = self.dense(to.len()) else { return self.each(to, work) };
        to.iter_mut().zip(from).for_each(|(to, &from)| work(to, from));
        Ok(())
    }

    /// Like [`zip`](Self::zip), in less code and with no faster loop for a row that has no gaps.
    #[inline(always)]
    pub fn each<U>(self, to: &mut [U], mut work: impl FnMut(&mut U, T)) -> Done {
        to.iter_mut().enumerate().try_for_each(|(at, to)| self.get(at).map(|from| work(to, from)))
    }
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn head(&self) -> &'a Head {
        self.operation.head
    }

    #[inline]
    pub fn settings<T: Pod>(&self) -> Done<&'a T> {
        self.operation.settings().ok_or(Fault::Damaged)
    }

    /// What an observer calls one of the attentions.
    pub fn site(&self, layer: u32) -> Site {
        self.header.kind().layer(layer as usize)
    }

    /// Calls `work` on each row of the output.
    #[inline(always)]
    pub fn each_row<T: Pod>(&mut self, work: &mut dyn FnMut(&mut [T], Place) -> Done) -> Done {
        self.visit_rows(None, work)
    }

    /// Fills each row of the output from `input`, unless it is already there, and calls `work` on it.
    #[inline(always)]
    pub fn map_rows<T: Pod>(
        &mut self,
        input: &'a View,
        work: &mut dyn FnMut(&mut [T], Place) -> Done,
    ) -> Done {
        self.visit_rows(Some(input).filter(|input| input.place != View::OUTPUT), work)
    }

    #[inline(never)]
    fn visit_rows<T: Pod>(
        &mut self,
        input: Option<&'a View>,
        work: &mut dyn FnMut(&mut [T], Place) -> Done,
    ) -> Done {
        let (head, output) = (self.head(), cast_mut(self.output));
        let (input, [.., len]) = (input.map(|view| self.memory.rows(view)), head.sizes());
        let mut next = Some([0; RANK - 1]);
        while let Some(place) = next {
            let row = output.get_mut(start(&head.output, place)..).and_then(|to| to.get_mut(..len));
            let row = row.ok_or(Fault::Damaged)?;
            if let Some(input) = &input {
                input.at(place).copy_to(row)?;
            }
            work(row, place)?;
            next = after(place, head.sizes());
        }
        Ok(())
    }
}

/// Every place on the first three axes of `shape`, with the third varying fastest. No size is 0.
#[inline]
pub(super) fn places(shape: [usize; RANK]) -> impl Iterator<Item = Place> {
    core::iter::successors(Some([0; RANK - 1]), move |&place| after(place, shape))
}

#[inline(always)]
fn after([i, j, k]: Place, [outer, middle, inner, _]: [usize; RANK]) -> Option<Place> {
    match (i + 1 < outer, j + 1 < middle, k + 1 < inner) {
        (_, _, true) => Some([i, j, k + 1]),
        (_, true, _) => Some([i, j + 1, 0]),
        (true, ..) => Some([i + 1, 0, 0]),
        _ => None,
    }
}

/// How many numbers after a view's first the row at `place` starts.
#[inline]
pub(super) fn start(view: &View, place: Place) -> usize {
    let terms = place.iter().zip(&view.strides);
    terms.fold(0, |sum, (&index, &stride)| sum.wrapping_add(index.wrapping_mul(stride as usize)))
}

/// The strides of a view's second and third axes, as the kernel takes them.
#[inline]
pub(super) fn head_strides(view: &View) -> Strides {
    Strides { head: view.strides[1] as usize, row: view.strides[2] as usize }
}

/// The whole `T`s in `bytes`, or none if they are not aligned.
#[inline]
pub(super) fn cast<T: Pod>(bytes: &[u8]) -> &[T] {
    let whole = bytes.get(..bytes.len() - bytes.len() % size_of::<T>()).unwrap_or_default();
    try_cast_slice(whole).unwrap_or_default()
}

/// Like [`cast`].
#[inline]
pub(super) fn cast_mut<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    let len = bytes.len() - bytes.len() % size_of::<T>();
    try_cast_slice_mut(bytes.get_mut(..len).unwrap_or_default()).unwrap_or_default()
}

/// Splits room for `len` numbers off the front of `scratch`, whose rest stays aligned for words.
#[inline]
pub(super) fn carve<'a, T: Pod>(scratch: &mut &'a mut [u8], len: usize) -> Done<&'a mut [T]> {
    let bytes = len.saturating_mul(size_of::<T>()).saturating_add(3) & !3;
    let room = scratch.split_off_mut(..bytes).ok_or(Fault::Damaged)?;
    cast_mut(room).get_mut(..len).ok_or(Fault::Damaged)
}
