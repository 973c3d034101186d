//! Puts each buffer against memory that the MPU forbids, so that a load or store which strays by
//! one element faults. This is a microcontroller's guard page.

use attnscope_kernel::*;
use bytemuck::Pod;
use emulated_runtime::{cortex_m, println};

use crate::oracle::Stored;

/// The MPU's smallest region.
const FENCE: usize = 32;
const PEN: usize = 12 * 1024;
const PENS: usize = 5;

/// Pens for buffers, with a fence on either side of each.
#[repr(C, align(32))]
struct Field {
    pens: [Pen; PENS],
    last_fence: [u8; FENCE],
}

#[repr(C)]
struct Pen {
    fence: [u8; FENCE],
    room: [u8; PEN],
}

/// The fence that a buffer touches.
#[derive(Clone, Copy)]
enum Side {
    Start,
    End,
}

type Room = &'static mut [u8; PEN];

fn place<T: Pod>(room: &mut [u8; PEN], side: Side, len: usize, value: T) -> &mut [T] {
    let bytes = len * size_of::<T>();
    let buffer = bytemuck::cast_slice_mut(match side {
        Side::Start => &mut room[..bytes],
        Side::End => &mut room[PEN - bytes..],
    });
    buffer.fill(value);
    buffer
}

fn fenced_rooms() -> [Room; PENS] {
    static mut FIELD: Field =
        Field { pens: [const { Pen { fence: [0; _], room: [0; _] } }; _], last_fence: [0; _] };
    let mpu = cortex_m::Peripherals::take().unwrap().MPU;
    let field = &raw mut FIELD;
    // SAFETY: `take` succeeds only once, so these are the only references. None covers a fence, and
    // the rest of memory keeps its default attributes.
    unsafe {
        for index in 0..=PENS as u32 {
            let fence = field.addr() as u32 + index * size_of::<Pen>() as u32;
            #[cfg(mpu = "v7")]
            {
                mpu.rnr.write(index);
                mpu.rbar.write(fence);
                mpu.rasr.write((FENCE.ilog2() - 1) << 1 | 1); // No access, and enabled.
            }
            // Armv8-M cannot forbid a privileged read, but faults where two regions overlap.
            #[cfg(mpu = "v8")]
            for region in [2 * index, 2 * index + 1] {
                mpu.rnr.write(region);
                mpu.rbar.write(fence);
                mpu.rlar.write(fence | 1);
            }
        }
        mpu.ctrl.write(0b101); // The default map as background, and enabled.
        cortex_m::asm::dsb();
        cortex_m::asm::isb();
        core::array::from_fn(|index| &mut (*field).pens[index].room)
    }
}

/// Sizes on both sides of every tile's width and every loop's unrolling.
fn ragged_shapes() -> impl Iterator<Item = (Side, [usize; 3])> {
    const SIZES: [usize; 10] = [1, 2, 3, 4, 6, 8, 11, 16, 22, 37];
    let pairs = [1, 4, 5].into_iter().flat_map(|rows| SIZES.map(|size| (rows, size)));
    let triples = pairs.flat_map(|(rows, size)| SIZES.map(|other| [rows, size, other]));
    triples.flat_map(|sizes| [(Side::Start, sizes), (Side::End, sizes)])
}

fn attention<T: Stored + Pod>(backend: Backend, [q, k, v, o, s]: &mut [Room; PENS]) {
    for (side, [queries, keys, dim]) in ragged_shapes() {
        let (few, many) = (Shape::new(1, queries, dim), Shape::new(1, keys, dim));
        let attention = Attention::new(
            Tensor::new(place(q, side, queries * dim, 1.0), few).unwrap(),
            Tensor::new(place(k, side, keys * dim, T::nearest(1.0)), many).unwrap(),
            Tensor::new(place(v, side, keys * dim, T::nearest(3.0)), many).unwrap(),
        );
        let attention = attention.unwrap().with_options(Options::new().backend(backend));
        let output = place(o, side, queries * dim, 0.0);
        let scratch = place(s, side, scratch_len(dim, dim), 0.0);
        attention.run(TensorMut::new(output, few).unwrap(), scratch).unwrap();
        assert!(output.iter().all(|mean| (mean - 3.0).abs() < 1e-5));

        let row = place(o, side, keys, 0.0);
        attention.weights(0, queries - 1, row).unwrap();
        assert!(row.iter().all(|weight| (weight * keys as f32 - 1.0).abs() < 1e-5));
    }
}

fn linear_and_conversions(backend: Backend, [w, x, y, ..]: &mut [Room; PENS]) {
    for (side, [rows, inputs, outputs]) in ragged_shapes() {
        let input = Matrix::new(place(x, side, rows * inputs, 1.0), rows, inputs).unwrap();
        for orientation in [Orientation::OutputMajor, Orientation::InputMajor] {
            for dtype in [Dtype::F32, Dtype::F16, Dtype::Bf16] {
                let bytes = place(w, side, inputs * outputs * dtype.size(), 0_u8);
                let weights = Weights::from_le_bytes(dtype, bytes).unwrap();
                let layer = Linear::new(weights, inputs, outputs, orientation).unwrap();
                let sums = place(y, side, rows * outputs, 1.0);
                let output = MatrixMut::new(sums, rows, outputs).unwrap();
                layer.apply_on(backend, input, output).unwrap();
                assert!(sums.iter().all(|&sum| sum == 0.0));
            }
        }
        let (halves, floats) = (place(w, side, inputs, f16::ZERO), place(y, side, inputs, 0.0));
        backend.narrow(input.row(rows - 1), halves).unwrap();
        backend.widen(halves, floats).unwrap();
        assert_eq!(floats, input.row(0));
    }
}

fn integers<I: int8::Input + bytemuck::Pod + From<i8>>([q, k, v, o, s]: &mut [Room; PENS]) {
    for (side, [queries, keys, dim]) in ragged_shapes() {
        let (few, many) = (Shape::new(1, queries, dim), Shape::new(1, keys, dim));
        let attention = int8::Attention::for_queries(
            Tensor::new(place(q, side, queries * dim, I::from(1)), few).unwrap(),
            Tensor::new(place(k, side, keys * dim, 1), many).unwrap(),
            Tensor::new(place(v, side, keys * dim, 3), many).unwrap(),
            int8::Options::new(int8::Multiplier::ONE),
        );
        let output = place(o, side, queries * dim, 0_i16);
        let scratch = place(s, side, int8::scratch_len(dim, dim), 0);
        attention.unwrap().run(TensorMut::new(output, few).unwrap(), scratch).unwrap();
        assert!(output.iter().all(|&mean| mean == 3 * 256));

        // Twice as wide, so that one row takes several passes on Helium.
        let (rows, outputs, inputs) = (queries, keys, 2 * dim - 1);
        let input = Matrix::new(place(q, side, rows * inputs, I::from(1)), rows, inputs).unwrap();
        let weights = Matrix::new(place(k, side, outputs * inputs, 1), outputs, inputs).unwrap();
        let channels = place(v, side, outputs, int8::Multiplier::ONE);
        let layer = int8::Linear::new(weights, channels).unwrap().for_input();
        // Any words will do as a bias, and these touch the fence.
        let layer = layer.with_bias(bytemuck::cast_slice(channels)).unwrap();
        let output = place(o, side, rows * outputs, 0_i8);
        let scratch = place(s, side, int8::linear_scratch_len(inputs), 0);
        layer.apply(input, MatrixMut::new(output, rows, outputs).unwrap(), scratch).unwrap();
        assert!(output.iter().all(|&sum| sum == i8::MAX));
    }
}

/// Ends in a fault on purpose, to show that the fences were up.
pub fn check(backend: Backend) {
    let mut rooms = fenced_rooms();
    attention::<f32>(backend, &mut rooms);
    attention::<f16>(backend, &mut rooms);
    linear_and_conversions(backend, &mut rooms);
    integers::<i8>(&mut rooms);
    integers::<i16>(&mut rooms);

    println!("{backend} stays inside its buffers; one byte further is a");
    let fence = rooms[0].as_ptr_range().end;
    // SAFETY: the load changes only its register, and the fault handler does not return.
    unsafe { core::arch::asm!("ldrb {0}, [{0}]", inout(reg) fence => _) };
    panic!("a read of the fence went unnoticed");
}
