//! What the passes between the products take. Those that hold pointers are checked once, here.

use core::marker::PhantomData;

use crate::matrix::span;
use crate::{Error, Matrix, MatrixMut};

/// A region of a table covers 2 to this power of inputs.
pub const REGION_BITS: u32 = 11;

/// From the least inputs to the greatest: where a region's points start, and the power of two by
/// which their inputs differ, which is at most [`REGION_BITS`].
pub type Regions = [[u16; 2]; 1 << (16 - REGION_BITS)];

/// `(x · gain + offset) >> shift`, where the product and the sum wrap.
#[derive(Clone, Copy)]
pub struct Line {
    /// What a value is multiplied by.
    pub gain: i32,
    /// What is then added.
    pub offset: i32,
}

/// The bits after the point in a [`Column`]'s gain.
pub const GAIN_BITS: u32 = 23;

/// How the values of one column become bytes. Routines in assembly load the fields in this order.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Column {
    /// What becomes 0.
    pub centre: i16,
    /// How far from that a value may be.
    pub reach: u16,
    /// What that distance is multiplied by. The product is under 2³⁰.
    pub gain: i32,
}

/// How a norm scales one vector. Routines in assembly load the fields in this order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Scaling {
    /// A value becomes `(x · inverse + offset) >> 15`, which must be within ±2¹⁵.
    pub inverse: i32,
    /// See `inverse`.
    pub offset: i32,
    /// That times its gain is divided by 2 to this power, which is at most 30.
    pub shift: u32,
}

/// A vector, and as many gains and biases. Routines in assembly load the fields in this order.
#[cfg(any(int8 = "dsp", int8 = "helium", int8 = "thumb"))]
#[repr(C)]
pub struct Normalising {
    values: *mut i16,
    gains: *const i16,
    /// May be null.
    biases: *const i16,
    len: usize,
    scaling: Scaling,
}

#[cfg(any(int8 = "dsp", int8 = "helium", int8 = "thumb"))]
impl Normalising {
    #[inline(always)]
    pub fn new(values: &mut [i16], gains: &[i16], biases: &[i16], &scaling: &Scaling) -> Self {
        let len = values.len().min(gains.len());
        let biases = biases.get(..len).map_or(core::ptr::null(), <[_]>::as_ptr);
        Self { values: values.as_mut_ptr(), gains: gains.as_ptr(), biases, len, scaling }
    }
}

/// A table with at least one line. Routines in assembly load the fields in this order.
#[cfg(any(int8 = "helium", int8 = "thumb"))]
#[repr(C)]
pub struct Table<'a> {
    regions: &'a Regions,
    points: *const i16,
    /// No index may go past this one, which has a point after it.
    last: usize,
}

#[cfg(any(int8 = "helium", int8 = "thumb"))]
impl<'a> Table<'a> {
    #[inline(always)]
    pub fn new(regions: &'a Regions, points: &'a [i16]) -> Option<Self> {
        let last = points.len().checked_sub(2)?.min(u16::MAX.into());
        Some(Self { regions, points: points.as_ptr(), last })
    }
}

/// The columns that are still to be mapped, with at least one row. Routines in assembly load the
/// fields in this order.
#[repr(C)]
pub struct Strip<'a, O> {
    pub(super) from: *const i16,
    pub(super) to: *mut O,
    /// In bytes, from a row to the next.
    pub(super) from_step: usize,
    pub(super) to_step: usize,
    pub(super) rows: usize,
    pub(super) cols: usize,
    /// Under 32.
    pub(super) shift: u32,
    memory: PhantomData<&'a mut O>,
}

impl<'a, O> Strip<'a, O> {
    /// At most `cols` columns, unless there is no row. Without `from`, 16-bit ones are mapped in place.
    #[inline(always)]
    pub fn new(
        from: Option<&Matrix<'a, i16>>,
        to: &'a mut MatrixMut<'_, O>,
        cols: usize,
        shift: u32,
    ) -> Option<Self> {
        let (start, to_step) = (to.as_mut_ptr(), to.stride().wrapping_mul(size_of::<O>()));
        let (from, from_step, rows, own_cols) = match from {
            Some(from) => (from.as_ptr(), from.stride().wrapping_mul(2), from.rows(), from.cols()),
            None if size_of::<O>() == 2 => (start.cast_const().cast(), to_step, to.rows(), cols),
            None => return None,
        };
        let (rows, cols) = (rows.min(to.rows()), cols.min(own_cols).min(to.cols()));
        let (shift, memory) = (shift % 32, PhantomData);
        (rows > 0).then_some(Self {
            from,
            to: start,
            from_step,
            to_step,
            rows,
            cols,
            shift,
            memory,
        })
    }

    /// Leaves out the first columns.
    #[inline(always)]
    pub(super) fn skip(&mut self, cols: usize) {
        (self.from, self.to) = (self.from.wrapping_add(cols), self.to.wrapping_add(cols));
        self.cols = self.cols.saturating_sub(cols);
    }
}

/// The channels under each tap of a window, or their weights.
#[derive(Clone, Copy)]
pub struct Taps<'a, T> {
    /// From the first tap's first channel on.
    pub values: &'a [T],
    /// How many numbers apart the taps are, downwards and across.
    pub steps: [usize; 2],
}

impl<T> Taps<'_, T> {
    /// The bytes from a tap to the next across, and from the end of a row of taps to the next row.
    #[inline(always)]
    fn moves(&self, [height, width]: [usize; 2], channels: usize) -> Result<[usize; 2], Error> {
        let [down, across] = self.steps;
        let all = span(width, across, channels).and_then(|row| span(height, down, row));
        Error::unless_holds("the window", all.ok_or(Error::Overflow)?, self.values.len())?;
        let moves = [across, down.wrapping_sub(across.wrapping_mul(width))];
        Ok(moves.map(|step| step.wrapping_mul(size_of::<T>())))
    }
}

/// `sums[c] = Σ inputs[tap][c] · weights[tap][c]`, for at least one tap and one channel. Routines in
/// assembly load the fields in this order.
#[repr(C)]
pub struct Window<'a> {
    pub(super) inputs: *const i16,
    pub(super) weights: *const i8,
    pub(super) sums: *mut i32,
    pub(super) channels: usize,
    pub(super) size: [usize; 2],
    pub(super) input_moves: [usize; 2],
    pub(super) weight_moves: [usize; 2],
    memory: PhantomData<&'a mut i32>,
}

impl<'a> Window<'a> {
    /// A window of this height and width, unless there is nothing to add.
    #[inline(always)]
    pub fn new(
        inputs: Taps<'a, i16>,
        weights: Taps<'a, i8>,
        size: [usize; 2],
        sums: &'a mut [i32],
    ) -> Result<Option<Self>, Error> {
        let channels = sums.len();
        let window = Self {
            input_moves: inputs.moves(size, channels)?,
            weight_moves: weights.moves(size, channels)?,
            inputs: inputs.values.as_ptr(),
            weights: weights.values.as_ptr(),
            sums: sums.as_mut_ptr(),
            channels,
            size,
            memory: PhantomData,
        };
        Ok((size[0] > 0 && size[1] > 0 && channels > 0).then_some(window))
    }
}

/// What makes weights of 15 bits add up to 1: each becomes `(weight · factor >> 7) · unit`, exactly.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Share {
    pub factor: u32,
    /// The bits of a float that is a power of two.
    pub unit: u32,
}

impl Share {
    /// The share of weights with this total. It is rounded down, so that no weight passes 1.
    #[inline(always)]
    pub fn of(total: u32) -> Self {
        let excess = 16_u32.saturating_sub(total.leading_zeros());
        let divisor = total.wrapping_add((1 << excess) - 1) >> excess;
        Self { factor: (1_u32 << 31).checked_div(divisor).unwrap_or(0), unit: (103 - excess) << 23 }
    }
}
