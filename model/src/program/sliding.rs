//! The loops of convolution and pooling, which floats and integers share.

use attnscope_kernel::{Matrix, MatrixMut};
use bytemuck::Pod;

use super::call::{Call, Done, Fault, Memory, Place, Row, carve, cast_mut, places, start};
use super::settings::{Convolution, Sliding};
use crate::ops::vector::{rows, take};

/// Calls `work` for each tap of the window at `place`, with the channels under it, or with none in
/// the padding.
#[inline(never)]
pub(super) fn each_tap<T: Pod>(
    memory: &Memory<'_>,
    sliding: &Sliding,
    [batch, y, x]: Place,
    work: &mut dyn FnMut(Option<Row<'_, T>>) -> Done,
) -> Done {
    let along = |axis: usize, place: usize, tap: u32| {
        let of = |pair: &[u32; 2]| pair[axis % 2];
        let moved = (place as u32).wrapping_mul(of(&sliding.stride));
        let padded = moved.wrapping_add(tap.wrapping_mul(of(&sliding.dilation)));
        let at = padded.wrapping_add_signed(sliding.origin[axis % 2]);
        (at < of(&sliding.extent)).then_some(at as usize)
    };
    for down in 0..sliding.size[0] {
        for across in 0..sliding.size[1] {
            let under = along(0, y, down).zip(along(1, x, across));
            work(under.map(|(y, x)| memory.row(&sliding.input, [batch, y, x])))?;
        }
    }
    Ok(())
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
pub(super) fn convolve<T: Pod>(
    call: &mut Call<'_>,
    convolution: &Convolution,
    multiply: &mut Multiply<'_, T>,
) -> Done {
    let (head, [patch, outputs]) = (call.head(), group_sizes(call, convolution)?);
    let ([batch, height, width, _], at_once) = (head.sizes(), (convolution.places as usize).max(1));
    let (output, mut scratch) = (cast_mut::<T>(call.output), &mut *call.scratch);
    let patches = carve::<T>(&mut scratch, at_once.saturating_mul(patch))?;
    for [batch, y, part] in places([batch, height, width.div_ceil(at_once), 1]) {
        let first = part * at_once;
        let count = at_once.min(width - first);
        for group in 0..convolution.groups as usize {
            for (x, patch) in (first..first + count).zip(rows(patches, patch)) {
                gather_patch(&call.memory, convolution, group, [batch, y, x], patch)?;
            }
            let start = start(&head.output, [batch, y, first]).wrapping_add(group * outputs);
            let to = output.get_mut(start..).unwrap_or_default();
            let to = MatrixMut::strided(to, count, outputs, head.output.strides[2] as usize)?;
            multiply(group, Matrix::strided(patches, count, patch, patch)?, to, scratch)?;
        }
    }
    Ok(())
}

fn gather_patch<T: Pod>(
    memory: &Memory<'_>,
    convolution: &Convolution,
    group: usize,
    place: Place,
    mut patch: &mut [T],
) -> Done {
    let channels = convolution.channels as usize;
    each_tap::<T>(memory, &convolution.sliding, place, &mut |under| {
        let zero = Row { values: &[T::zeroed()], stride: 0 };
        let row = under.map_or(zero, |row| row.skip(group.wrapping_mul(channels)));
        row.zip(take(&mut patch, channels), |to, from| *to = from)
    })
}
