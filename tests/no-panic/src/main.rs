//! A program that links only if no public function of the kernel can panic or allocate, and nor
//! can the run of a network.
//!
//! It takes each function's address, so the compiler must keep the whole function and can assume
//! nothing about its arguments. The panic handler calls a symbol that does not exist, which the
//! linker minds only if the handler is reachable. There is no allocator to link at all.
//!
//! `tests/checks/no-panic` holds the lists below to the kernel's documentation.

#![no_std]
#![no_main]

use attnscope_kernel::*;

/// Keeps a type's methods, or free functions. `as` picks the type of an `impl Trait` argument.
macro_rules! keep {
    (fn: $($function:expr),* $(,)?) => {
        $(core::hint::black_box($function as *const ());)*
    };
    ($type:ty: $($name:ident $(<$($argument:tt),*>)? $(as $signature:ty)?),* $(,)?) => {
        keep!(fn: $(<$type>::$name $(::<$($argument),*>)? $(as $signature)?),*)
    };
}

fn run_time_shapes<T: Storage>() {
    keep!(fn: dot::<T>, softmax, exp, causal_mask, narrow, widen);
    keep!(fn: scratch_len, internal::microcontroller_scratch_len);
    keep!(Backend: available, best, by_name, name, dot<T>, softmax, exp, narrow, widen);
    keep!(fn: internal::vectorise as fn(_, fn()));
    keep!(Options: new, causal, look_back, look_ahead, offset, scale, softcap, backend);
    keep!(Attention<T>: new, with_options, with_mask, output_shape, weights_shape, allowed_keys,
        select_heads, select_queries, run, weights, inspect as fn(_, _, _, _, fn(Stage, &[f32])) -> _);
    keep!(Cursor: at, len, is_empty);
    keep!(KvCache<T>: new, len, is_empty, capacity, clear, append, slide, attention, stream);
    keep!(Shape: new, elements);
    keep!(Tensor<T>: new, interleaved, strided, from_heads<3, 5>, shape, head, heads, rows);
    keep!(TensorMut<T>: new, interleaved, strided, from_heads<3, 5>, shape, view, reborrow, rows,
        split_heads, split_rows);
    keep!(Matrix<T>: new, strided, from_row, from_rows<5>, rows, cols, row, part);
    keep!(MatrixMut<T>: new, strided, from_row, from_rows<5>, rows, cols, row, part, reborrow, view);
    keep!(Dtype: size);
    keep!(Weights: from_f32, from_f16, from_le_bytes, dtype, len, is_empty, slice, read);
    keep!(Linear: new, with_bias, inputs, outputs, select_outputs, select_inputs, apply, apply_on);
    keep!(layer::Layer: new, with_options, options, heads, head_dim,
        key_shape, value_shape, work_len, buffers, run, stream<T>, project, split, attention,
        attend<T>, finish, stages, step_stages<T>);
    keep!(layer::Stages<T>: attention, try_for_each as fn(_, fn(layer::Piece) -> Result<(), u8>) -> _);
    keep!(layer::Step<T>: at, attention);
}

fn fixed_shapes<T: Storage>() {
    const WORK: usize = fixed::Layer::<10, 2>::work_len(7, 7);
    keep!(fixed::Attention<5, 3>: new, run<T, 4, 2, 7, 9>);
    keep!(fixed::KvCache<T, 2, 9, 5, 3>: new, len, is_empty, is_full, clear, step<4>, try_step<4>,
        stream<4, 7>, attention<4>, view);
    keep!(fixed::Projection<3, 10>: from_f32, from_f16, with_bias);
    keep!(fixed::Layer<10, 2>: new, with_options, work_len, run<7, WORK>, cross<3, 7, WORK>,
        masked<3, 7, WORK>, step<T, 9, 5>,
        inspect_step<T, 9, 5, u8> as fn(_, _, _, fn(layer::Step<T>) -> u8) -> _);
}

fn integers<I: int8::Input, O: int8::Output>() {
    keep!(fn: int8::scratch_len, int8::linear_scratch_len);
    keep!(int8::Backend: best, available, name);
    keep!(int8::Multiplier: new, for_scores, power_of_two, ratio, times, from_bits, to_bits, to_f32, apply);
    keep!(int8::Options: new, rescale, causal, look_back, look_ahead, offset, window_of, backend);
    keep!(int8::Attention: new);
    keep!(int8::Attention<i16>: with_bias);
    keep!(int8::Attention<I>: for_queries, with_mask, output_shape, weights_shape, score_scale,
        allowed_keys, run<O>, weights, inspect as fn(_, _, _, _, _, fn(Stage, &[i32])) -> _);
    keep!(int8::KvCache: new, for_queries<I>);
    keep!(int8::KvCache<I>: len, is_empty, capacity, clear, append, slide, attention, stream<O>);
    keep!(int8::Linear: new, for_input<I>);
    keep!(int8::Linear<I>: with_bias, inputs, outputs, select_outputs, apply<O>, apply_on<O>);
    keep!(int8::fixed::Attention<5, 3>: new, run<O, 4, 2, 7, 9>);
    keep!(int8::fixed::KvCache<2, 9, 5, 3>: new, len, is_empty, is_full, clear, step<O, 4>,
        try_step<O, 4>, attention<4>, view);
    keep!(int8::fixed::Linear<5, 3>: new, with_bias, apply<O>, view);
}

/// The run of a network with every operator, and the public steps of a block.
fn networks() {
    use attnscope_model::program::{self, Operator, Port, Values, ValuesMut};
    use attnscope_model::{Activation, Network, int8 as ops, primitives};
    core::hint::black_box(Operator::ALL);
    keep!(fn: program::buffer_len);
    keep!(Network: parse, parse_with, in_program, words, run<f32, f32>, run<i32, i32>, run<bool, bool>,
        run<Values, ValuesMut>);
    keep!(Port: name, shape, size, kind, exponent);
    keep!(fn: primitives::layer_norm, primitives::rms_norm, primitives::rope);
    keep!(Activation: apply, apply_on);
    keep!(fn: ops::add, ops::multiply, ops::narrow, ops::rotate);
    keep!(fn: ops::Normaliser::apply, ops::Curve::apply, ops::Softmax::new, ops::Softmax::probability);
    keep!(fn: ops::Scale::at_least, ops::Scale::to_float, ops::Scale::to_integer);
    // A network calls its observer through a pointer, so the one that does nothing is kept too.
    core::hint::black_box(&mut () as &mut dyn attnscope_model::Observer);
}

#[cfg_attr(target_os = "none", unsafe(export_name = "_start"))]
#[cfg_attr(not(target_os = "none"), unsafe(no_mangle))]
extern "C" fn main() -> i32 {
    run_time_shapes::<f32>();
    run_time_shapes::<f16>();
    fixed_shapes::<f32>();
    fixed_shapes::<f16>();
    integers::<i8, i8>();
    integers::<i8, i16>();
    integers::<i16, i8>();
    integers::<i16, i16>();
    networks();
    0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}

/// On Linux, `core` comes built for unwinding, and takes `memcpy` from the C library.
#[cfg(not(target_os = "none"))]
mod hosted {
    #[link(name = "c")]
    unsafe extern "C" {}

    #[unsafe(no_mangle)]
    extern "C" fn rust_eh_personality() {}
}
