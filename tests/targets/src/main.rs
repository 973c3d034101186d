//! Holds every back end of this target to the kernel's own oracle tests. `run` starts it in QEMU.

#![cfg_attr(target_os = "none", no_std, no_main)]

extern crate alloc;

#[cfg(mpu)]
mod fences;
#[path = "../../../kernel/tests/kernel/oracle/mod.rs"]
mod oracle;

use attnscope_kernel::{Backend, f16, int8};
#[cfg(target_os = "none")]
use emulated_runtime::println;
use oracle::Effort;
use oracle::int8::Number;

/// Many small, ragged cases, then a few that span several tiles and blocks.
const EFFORTS: [Effort; 3] = [
    Effort { cases: 150, rows: 13, width: 20 },
    Effort { cases: 20, rows: 40, width: 52 },
    Effort { cases: 6, rows: 300, width: 5 },
];

fn check(backend: Backend) {
    for effort in EFFORTS {
        // The PC tests the scalar loops at length, and emulated `f64` is slow.
        let share = if backend == Backend::SCALAR { 4 } else { 1 };
        let effort = Effort { cases: effort.cases.div_ceil(share), ..effort };
        oracle::attention::<f32>(backend, effort);
        oracle::attention::<f16>(backend, effort);
        oracle::ring::<f32>(backend, effort);
        oracle::ring::<f16>(backend, effort);
        oracle::linear(backend, effort);
        oracle::primitives(backend, effort);
    }
    oracle::special_numbers::<f32>(backend);
    oracle::special_numbers::<f16>(backend);
    oracle::special_masks(backend);
    oracle::softcap(backend);
    // A microcontroller cannot hold so many keys.
    if cfg!(not(target_os = "none")) {
        oracle::long_sums(backend, 1);
    }
    oracle::conversions(backend, 1);
    oracle::exp(backend, if backend == Backend::SCALAR { 49_999 } else { 1_999 });
}

fn check_integers<I: Number>() {
    for effort in EFFORTS {
        let effort = Effort { cases: effort.cases.div_ceil(2), ..effort };
        oracle::int8::attention::<I>(effort);
        oracle::int8::ring::<I>(Effort { cases: effort.cases.div_ceil(4), ..effort });
        oracle::int8::linear::<I>(effort);
    }
    // These layers are wide enough to be summed in runs.
    oracle::int8::linear::<I>(Effort { cases: 12, rows: 60, width: 220 });
    // Only 64-bit processors take whole blocks of rows.
    if cfg!(not(target_os = "none")) {
        oracle::int8::whole_blocks::<I>(8);
    }
    assert_eq!(oracle::int8::digest::<I>(), I::DIGEST, "the bits differ from the PC's");
}

fn main() {
    println!("best back end: {}", Backend::best());
    for backend in Backend::available() {
        check(backend);
        println!("{backend} matches the oracle");
    }
    check_integers::<i8>();
    check_integers::<i16>();
    oracle::int8::passes(200);
    oracle::int8::faintest_keys();
    oracle::int8::multipliers(2000);
    oracle::int8::largest_sums(&[0, 1, 511, 512, 769]);
    oracle::int8::largest_scores();
    int8::Backend::available().for_each(|backend| println!("{backend} gives the integers' bits"));
    #[cfg(mpu)]
    fences::check(Backend::best());
}

#[cfg(target_os = "none")]
mod bare_metal {
    #[global_allocator]
    static HEAP: embedded_alloc::LlffHeap = embedded_alloc::LlffHeap::empty();

    fn start() {
        // SAFETY: this runs once, before anything is allocated.
        unsafe {
            embedded_alloc::init!(HEAP, 400 * 1024);
        }
        super::main();
    }

    emulated_runtime::entry!(start);
}
