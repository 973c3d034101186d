//! The loops of convolution and pooling, which floats and integers share.

use attnscope_kernel::{Matrix, MatrixMut};
use bytemuck::Pod;

use super::call::{Call, Done, Fault, Place, Row, Rows, carve, cast_mut, places, start};
use super::settings::{Convolution, Sliding};
use crate::ops::vector::rows;

/// The taps of a window that are over its input, and not over the padding.
pub(super) struct Cover {
    /// How many there are, downwards and across.
    pub size: [usize; 2],
    /// The first one's place among all of the window's taps.
    pub first_tap: usize,
    /// Where the input has the channels under that one.
    pub start: usize,
    /// How many numbers apart the input has the taps, downwards and across.
    pub steps: [usize; 2],
}

impl Cover {
    /// Of the window at `place`.
    #[inline(never)]
    pub fn new(sliding: &Sliding, [batch, y, x]: Place) -> Self {
        let along = |axis: usize, place: usize| {
            let of = |pair: &[u32; 2]| pair[axis % 2];
            let (extent, dilation) = (of(&sliding.extent), of(&sliding.dilation));
            let moved = (place as u32).wrapping_mul(of(&sliding.stride));
            let origin = moved.wrapping_add_signed(sliding.origin[axis % 2]);
            let at = |tap: u32| origin.wrapping_add(tap.wrapping_mul(dilation));
            let (mut first, mut end) = (0, of(&sliding.size));
            while first < end && at(first) >= extent {
                first += 1;
            }
            while first < end && at(end - 1) >= extent {
                end -= 1;
            }
            let step = dilation.wrapping_mul(sliding.input.strides[axis % 2 + 1]);
            [end - first, first, at(first), step].map(|number| number as usize)
        };
        let ([height, top, y, down], [width, left, x, across]) = (along(0, y), along(1, x));
        Self {
            size: [height, width],
            first_tap: top.wrapping_mul(sliding.size[1] as usize).wrapping_add(left),
            start: start(&sliding.input, [batch, y, x]),
            steps: [down, across],
        }
    }

    /// Calls `work` with each tap's place among all of the window's, and where its channels start.
    #[inline(always)]
    fn each(&self, sliding: &Sliding, mut work: impl FnMut(usize, usize) -> Done) -> Done {
        let (mut tap, mut start) = (self.first_tap, self.start);
        for _ in 0..self.size[0] {
            for across in 0..self.size[1] {
                let start = start.wrapping_add(across.wrapping_mul(self.steps[1]));
                work(tap.wrapping_add(across), start)?;
            }
            tap = tap.wrapping_add(sliding.size[1] as usize);
            start = start.wrapping_add(self.steps[0]);
        }
        Ok(())
    }
}

/// Calls `work` for each tap of the window at `place` that is over `input`, with its place among all
/// of the taps, and the channels under it.
#[inline(always)]
pub(super) fn each_tap<T>(
    input: &Rows<'_, T>,
    sliding: &Sliding,
    place: Place,
    mut work: impl FnMut(usize, Row<'_, T>) -> Done,
) -> Done {
    Cover::new(sliding, place).each(sliding, |tap, start| work(tap, input.starting(start)))
}

/// Multiplies some places' patches by one group's weights, given the group and the free scratch.
pub(super) type Multiply<'a, T> =
    dyn FnMut(usize, Matrix<'_, T>, MatrixMut<'_, T>, &mut [u8]) -> Done + 'a;

/// The length of a patch, and the outputs of one group.
pub(super) fn group_sizes(call: &Call<'_>, convolution: &Convolution) -> Done<[usize; 2]> {
    let [height, width] = convolution.sliding.size;
    let patch = height.checked_mul(width).and_then(|taps| taps.checked_mul(convolution.channels));
    let outputs = call.head().shape[3].checked_div(convolution.groups);
    let sizes = patch.zip(outputs).filter(|&(patch, outputs)| patch > 0 && outputs > 0);
    sizes.map(|sizes| <[u32; 2]>::from(sizes).map(|size| size as usize)).ok_or(Fault::Damaged)
}

/// A convolution as the kernel's products: it gathers the patches of a few neighbouring places in
/// scratch, and has `multiply` map them to their outputs.
pub(super) fn convolve<'a, T: Pod>(
    call: &mut Call<'a>,
    convolution: &'a Convolution,
    multiply: &mut Multiply<'_, T>,
) -> Done {
    let (head, [patch, outputs]) = (call.head(), group_sizes(call, convolution)?);
    let ([batch, height, width, _], at_once) = (head.sizes(), (convolution.places as usize).max(1));
    let (output, mut scratch) = (cast_mut::<T>(call.output), &mut *call.scratch);
    let patches = carve::<T>(&mut scratch, at_once.saturating_mul(patch))?;
    let (input, stride) = (call.memory.rows(&convolution.sliding.input), head.output.strides[2]);
    // Where each row of the output runs on into the next, only the last product is not full.
    let (bands, band) = match head.output.strides[1] == stride.wrapping_mul(head.shape[2]) {
        true => (1, height.wrapping_mul(width)),
        false => (height, width),
    };
    for [batch, mut y, group] in places([batch, bands, convolution.groups as usize, 1]) {
        let (mut x, mut left) = (0, band);
        while let count @ 1.. = left.min(at_once) {
            let start = start(&head.output, [batch, y, x]).wrapping_add(group * outputs);
            for patch in rows(patches, patch).take(count) {
                gather_patch(&input, convolution, group, [batch, y, x], patch)?;
                (y, x) = if x + 1 < width { (y, x + 1) } else { (y + 1, 0) };
            }
            let to = output.get_mut(start..).unwrap_or_default();
            let to = MatrixMut::strided(to, count, outputs, stride as usize)?;
            multiply(group, Matrix::strided(patches, count, patch, patch)?, to, scratch)?;
            left -= count;
        }
    }
    Ok(())
}

#[inline(never)]
fn gather_patch<T: Pod>(
    input: &Rows<'_, T>,
    Convolution { sliding, channels, .. }: &Convolution,
    group: usize,
    place: Place,
    patch: &mut [T],
) -> Done {
    let (mut cover, channels) = (Cover::new(sliding, place), *channels as usize);
    if cover.size != sliding.size.map(|size| size as usize) {
        patch.fill(T::zeroed());
    }
    let (mut len, mut stride) = (channels, sliding.input.strides[3] as usize);
    cover.start = cover.start.wrapping_add(group.wrapping_mul(channels).wrapping_mul(stride));
    if channels == 1 {
        stride = cover.steps[1];
    }
    // Usually the numbers under a whole row of taps are evenly spaced, and take one copy.
    if cover.size[1] > 0 && cover.steps[1] == channels.wrapping_mul(stride) {
        (len, cover.size[1]) = (channels.wrapping_mul(cover.size[1]), 1);
    }
    cover.each(sliding, |tap, start| {
        let to = patch.get_mut(tap.wrapping_mul(channels)..).and_then(|to| to.get_mut(..len));
        Row { stride, ..input.starting(start) }.copy_to(to.ok_or(Fault::Damaged)?)
    })
}
