//! A no_std, fixed-size attention kernel: SIMD dot products, stable softmax, f16 storage.

#![no_std]
