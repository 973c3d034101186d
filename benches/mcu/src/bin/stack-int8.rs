//! Prints the most stack that integer attention takes, by painting the stack and running every path.

#![no_std]
#![no_main]

#[path = "../paint.rs"]
mod paint;

use core::hint::black_box;

use attnscope_kernel::int8::{Backend, Multiplier, Options, scratch_len};
use attnscope_kernel::internal::TILE;
use attnscope_kernel::{Tensor, TensorMut};
use emulated_runtime::println;
use mcu_bench::IntegerCall;

/// Ragged in every direction, with more keys than a tile holds.
const QUERIES: usize = 6;
const KEYS: usize = TILE + 7;

/// The bytes of stack that `Attention::run` writes to, and those of the `Attention` itself.
#[inline(never)]
fn depth(call: &mut IntegerCall<'_>) -> usize {
    let attention = call.prepare().unwrap();
    paint::depth(|| assert!(black_box(call).run(black_box(&attention)).is_ok()))
        + size_of_val(&attention)
}

fn deepest<const DIM: usize>() -> usize {
    let keys = [core::array::from_fn::<_, KEYS, _>(|key| [(key / 2) as i8; DIM])];
    let (queries, keys) = (Tensor::from_heads(&[[[1; DIM]; QUERIES]]), Tensor::from_heads(&keys));
    let (mut output, mut scratch) = ([[[0; DIM]; QUERIES]], [0; scratch_len(24, 24)]);
    let mut most = 0;
    for backend in Backend::available() {
        let plain = Options::new(Multiplier::for_scores(0.1, 0.1, DIM).unwrap()).backend(backend);
        for options in [plain, plain.causal().look_back(KEYS - 5)] {
            for mask in [None, Some(Tensor::from_heads(&[[[true; KEYS]]]))] {
                let (output, scratch) = (TensorMut::from_heads(&mut output), &mut scratch[..]);
                let inputs = [queries, keys, keys];
                most = most.max(depth(&mut IntegerCall { inputs, mask, options, output, scratch }));
            }
        }
    }
    most
}

fn main() {
    // Rows narrower than a tile of registers take another path.
    println!("{}", deepest::<22>().max(deepest::<1>()));
}

emulated_runtime::entry!(main);
