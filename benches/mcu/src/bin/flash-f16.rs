//! Fused attention over `f16` keys and values, and nothing else.

#![no_std]
#![no_main]

mcu_bench::flash_image!(attnscope_kernel::f16);
