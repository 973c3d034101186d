//! The plain evaluation of matrix products and of sliding windows.

use super::tensor::{places, strides};
use super::{Tensor, Window};

pub(super) fn matmul(a: &Tensor, b: &Tensor, shape: &[usize]) -> Tensor {
    let rank = shape.len();
    let (depth, width) = (a.shape[rank - 1], shape[rank - 1]);
    let mut b_strides = strides(&b.shape);
    b_strides[rank - 2] = 0;
    let rows = places(&shape[..rank - 1], &strides(&a.shape));
    let matrices = places(&shape[..rank - 1], &b_strides);
    let (a, b, mut result) = (a.to_floats(), b.to_floats(), Vec::new());
    for (row, matrix) in rows.zip(matrices) {
        let mut sums = vec![0.0; width];
        for (&a, b) in a[row..][..depth].iter().zip(b[matrix..].chunks_exact(width)) {
            sums.iter_mut().zip(b).for_each(|(sum, &b)| *sum += f64::from(a) * f64::from(b));
        }
        result.extend(sums.iter().map(|&sum| sum as f32));
    }
    Tensor::floats(shape, result)
}

/// For one place of a window, each of its taps that is not in the padding: the tap's number, and
/// its place in a plane of `height` by `width`.
fn taps(window: &Window, [height, width]: [usize; 2], at: [usize; 2]) -> Vec<(usize, usize)> {
    let along = |axis: usize, size: usize| {
        (0..window.size[axis]).filter_map(move |tap| {
            let padded = at[axis] * window.stride[axis] + tap * window.dilation[axis];
            Some((tap, padded.checked_sub(window.padding[axis]).filter(|&place| place < size)?))
        })
    };
    let row = |(i, y)| along(1, width).map(move |(j, x)| (i * window.size[1] + j, y * width + x));
    along(0, height).flat_map(row).collect()
}

/// Fills `[n, channels, height, width]` with `value(n, channel, taps)`.
fn slide(
    x: &Tensor,
    window: &Window,
    shape: &[usize],
    value: impl Fn(usize, usize, &[(usize, usize)]) -> f64,
) -> Tensor {
    let (channels, area) = (shape[1], shape[2] * shape[3]);
    let mut result = vec![0.0; shape[0] * channels * area];
    for at in 0..area {
        let taps = taps(window, [x.shape[2], x.shape[3]], [at / shape[3], at % shape[3]]);
        for plane in 0..shape[0] * channels {
            result[plane * area + at] = value(plane / channels, plane % channels, &taps) as f32;
        }
    }
    Tensor::floats(shape, result)
}

pub(super) fn conv(
    x: &Tensor,
    weights: &Tensor,
    window: &Window,
    groups: usize,
    shape: &[usize],
) -> Tensor {
    let (area, tap_count) = (x.shape[2] * x.shape[3], window.size[0] * window.size[1]);
    let (group_inputs, group_outputs) = (weights.shape[1], shape[1] / groups);
    let (values, weights) = (x.to_floats(), weights.to_floats());
    slide(x, window, shape, |n, output, taps| {
        let first_plane = n * x.shape[1] + output / group_outputs * group_inputs;
        let mut sum = 0.0;
        for input in 0..group_inputs {
            let plane = &values[(first_plane + input) * area..];
            let filter = &weights[(output * group_inputs + input) * tap_count..];
            for &(tap, place) in taps {
                sum += f64::from(filter[tap]) * f64::from(plane[place]);
            }
        }
        sum
    })
}

pub(super) fn pool(
    x: &Tensor,
    window: &Window,
    shape: &[usize],
    start: f64,
    step: fn(f64, f64) -> f64,
) -> Tensor {
    let (values, area) = (x.to_floats(), x.shape[2] * x.shape[3]);
    slide(x, window, shape, |n, channel, taps| {
        let plane = &values[(n * shape[1] + channel) * area..];
        taps.iter().map(|&(_, place)| plane[place].into()).fold(start, step)
    })
}
