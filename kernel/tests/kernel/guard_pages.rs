//! Every buffer ends at a page that may not be touched, so a vector that strays kills the test.

#![allow(unsafe_code, reason = "maps memory")]

use attnscope_kernel::*;

use crate::oracle::Stored;
use crate::oracle::int8::Number;

/// Mapped memory, followed by an inaccessible guard. It lives until the process ends.
struct Guarded(&'static mut [u8]);

impl Guarded {
    /// A multiple of any page size.
    const LEN: usize = 1 << 19;

    fn new() -> Self {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: the mapping is fresh and never unmapped, and the slice is its accessible half.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 2 * Self::LEN, access, kind, -1, 0);
            assert_ne!(start, libc::MAP_FAILED);
            assert_eq!(libc::mprotect(start.add(Self::LEN), Self::LEN, libc::PROT_NONE), 0);
            Self(std::slice::from_raw_parts_mut(start.cast(), Self::LEN))
        }
    }

    /// The last `len` elements before the guard, set to `value`.
    fn last<T: bytemuck::Pod>(&mut self, len: usize, value: T) -> &mut [T] {
        let slice = bytemuck::cast_slice_mut(&mut self.0[Self::LEN - len * size_of::<T>()..]);
        slice.fill(value);
        slice
    }
}

fn ragged_sizes() -> impl Iterator<Item = [usize; 3]> {
    const SIZES: [usize; 10] = [1, 2, 3, 7, 8, 9, 16, 17, 33, 131];
    let pairs = SIZES.into_iter().flat_map(|a| SIZES.map(|b| (a, b)));
    pairs.flat_map(|(a, b)| SIZES.map(|c| [a, b, c]))
}

fn ragged_shapes() -> impl Iterator<Item = (Backend, [usize; 3])> {
    Backend::available().flat_map(|backend| ragged_sizes().map(move |sizes| (backend, sizes)))
}

fn attention_stays_inside<T: Stored + bytemuck::Pod>() {
    let [mut q, mut k, mut v, mut o, mut s, mut m] = std::array::from_fn(|_| Guarded::new());
    for (backend, [queries, keys, dim]) in ragged_shapes() {
        let (few, many) = (Shape::new(1, queries, dim), Shape::new(1, keys, dim));
        let attention = Attention::new(
            Tensor::new(q.last(queries * dim, 1.0), few).unwrap(),
            Tensor::new(k.last(keys * dim, T::nearest(1.0)), many).unwrap(),
            Tensor::new(v.last(keys * dim, T::nearest(3.0)), many).unwrap(),
        );
        let attention = attention.unwrap().with_options(Options::new().backend(backend));
        let output = o.last(queries * dim, 0.0);
        let scratch = s.last(scratch_len(dim, dim), 0.0);
        attention.run(TensorMut::new(output, few).unwrap(), scratch).unwrap();
        assert!(output.iter().all(|mean| (mean - 3.0).abs() < 1e-5));

        // The head's size decides which of the masks' forms a shape meets.
        let shape =
            Shape::new(1, if dim % 3 == 0 { 1 } else { queries }, if dim == 7 { 1 } else { keys });
        let len = shape.rows * shape.cols;
        let mask = match dim % 2 {
            0 => Mask::Additive(Tensor::new(m.last(len, 0.5), shape).unwrap()),
            _ => Mask::Boolean(
                Tensor::new(bytemuck::checked::cast_slice(m.last(len, 1_u8)), shape).unwrap(),
            ),
        };
        let options = Options::new().backend(backend).softcap(9.0);
        let masked = attention.with_options(options).with_mask(mask).unwrap();
        masked.run(TensorMut::new(output, few).unwrap(), scratch).unwrap();
        assert!(output.iter().all(|mean| (mean - 3.0).abs() < 1e-5));

        let row = o.last(keys, 0.0);
        attention.weights(0, queries - 1, row).unwrap();
        assert!(row.iter().all(|weight| (weight * keys as f32 - 1.0).abs() < 1e-5));
    }
}

#[test]
fn attention_stays_inside_its_buffers() {
    attention_stays_inside::<f32>();
    attention_stays_inside::<f16>();
}

#[test]
fn linear_layers_and_conversions_stay_inside_their_buffers() {
    let [mut w, mut x, mut y] = std::array::from_fn(|_| Guarded::new());
    // Weights this large are streamed, or packed panel by panel.
    let large =
        Backend::available().flat_map(|backend| [3, 49].map(|rows| (backend, [rows, 323, 325])));
    for (backend, [rows, inputs, outputs]) in ragged_shapes().chain(large) {
        let input = Matrix::new(x.last(rows * inputs, 1.0), rows, inputs).unwrap();
        for orientation in [Orientation::OutputMajor, Orientation::InputMajor] {
            for dtype in [Dtype::F32, Dtype::F16, Dtype::Bf16] {
                let bytes = w.last(inputs * outputs * dtype.size(), 0_u8);
                let weights = Weights::from_le_bytes(dtype, bytes).unwrap();
                let layer = Linear::new(weights, inputs, outputs, orientation).unwrap();
                let output = y.last(rows * outputs, 1.0);
                layer
                    .apply_on(backend, input, MatrixMut::new(output, rows, outputs).unwrap())
                    .unwrap();
                assert!(output.iter().all(|&sum| sum == 0.0));
            }
        }
        let (halves, floats) = (w.last(inputs, f16::ZERO), y.last(inputs, 0.0));
        backend.narrow(input.row(rows - 1), halves).unwrap();
        backend.widen(halves, floats).unwrap();
        assert_eq!(floats, input.row(0));
    }
}

fn integers_stay_inside<I: Number + int8::Output + bytemuck::Pod>() {
    use int8::{Attention, Backend, Linear, Multiplier, Options, scratch_len};
    let [mut q, mut k, mut v, mut o, mut m, mut b] = std::array::from_fn(|_| Guarded::new());
    let all_are = |outputs: &[I], expected| outputs.iter().all(|&found| found.into() == expected);
    // The last few are wide enough to be read in place.
    let sizes = || ragged_sizes().chain([[1, 7, 64], [3, 7, 256], [3, 8, 256]]);
    for (backend, [rows, keys, dim]) in
        Backend::available().flat_map(|b| sizes().map(move |s| (b, s)))
    {
        let (few, many) = (Shape::new(1, rows, dim), Shape::new(1, keys, dim));
        let (queries, key_rows) = (&*q.last(rows * dim, I::from(1)), &*k.last(keys * dim, 1_i8));
        let attention = Attention::for_queries(
            Tensor::new(queries, few).unwrap(),
            Tensor::new(key_rows, many).unwrap(),
            Tensor::new(v.last(keys * dim, 3), many).unwrap(),
            Options::new(Multiplier::power_of_two(-20)).backend(backend),
        );
        let (scores, unit) = (Shape::new(1, rows, keys), Multiplier::power_of_two(-8));
        let flags = bytemuck::checked::cast_slice(m.last(rows * keys, 1_u8));
        let attention = attention.unwrap().with_mask(Tensor::new(flags, scores).unwrap()).unwrap();
        let attention =
            I::biased(attention, Tensor::new(b.last(rows * keys, 5), scores).unwrap(), unit);
        let (output, scratch) = (o.last(rows * dim, I::from(0)), &mut [0; scratch_len(256, 256)]);
        attention.run(TensorMut::new(output, few).unwrap(), scratch).unwrap();
        assert!(all_are(output, 3 << I::EXTRA_BITS));

        let multipliers = m.last(keys, Multiplier::ONE);
        let layer = Linear::new(Matrix::new(key_rows, keys, dim).unwrap(), multipliers).unwrap();
        let layer = layer.with_bias(b.last(keys, 7 - dim as i32)).unwrap().for_input();
        let (input, output) =
            (Matrix::new(queries, rows, dim).unwrap(), o.last(rows * keys, I::from(0)));
        layer
            .apply_on(backend, input, MatrixMut::new(output, rows, keys).unwrap(), scratch)
            .unwrap();
        assert!(all_are(output, 7));
    }
}

#[test]
fn integers_stay_inside_their_buffers() {
    integers_stay_inside::<i8>();
    integers_stay_inside::<i16>();
}
