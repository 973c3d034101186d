//! The kernel's tests. `oracle` needs no `std`, so the bare-metal test images run it too.

extern crate alloc;

mod edges;
mod fixed;
#[cfg(unix)]
mod guard_pages;
mod int8;
mod int8_wide;
mod oracle;
mod parts;
mod shapes;

use attnscope_kernel::{Backend, f16};
use oracle::Effort;

/// Many small cases, then a few that span several tiles and blocks.
const EFFORTS: [Effort; 3] = [
    Effort { cases: 1500, rows: 20, width: 20 },
    Effort { cases: 100, rows: 300, width: 70 },
    Effort { cases: 6, rows: 1700, width: 12 },
];

fn everywhere(check: fn(Backend, Effort)) {
    for backend in Backend::available() {
        EFFORTS.into_iter().for_each(|effort| check(backend, effort));
    }
}

#[test]
fn attention_over_f32_matches_the_oracle() {
    everywhere(oracle::attention::<f32>);
}

#[test]
fn attention_over_f16_matches_the_oracle() {
    everywhere(oracle::attention::<f16>);
}

#[test]
fn a_ring_matches_the_windowed_oracle() {
    everywhere(oracle::ring::<f32>);
    everywhere(oracle::ring::<f16>);
}

#[test]
fn linear_layers_match_the_oracle() {
    everywhere(oracle::linear);
    Backend::available()
        .for_each(|b| oracle::linear(b, Effort { cases: 40, rows: 150, width: 1600 }));
}

#[test]
fn primitives_match_the_oracle() {
    everywhere(oracle::primitives);
}

#[test]
fn special_numbers_behave_as_documented() {
    Backend::available().for_each(oracle::special_numbers::<f32>);
    Backend::available().for_each(oracle::special_numbers::<f16>);
}

#[test]
fn masks_and_softcaps_behave_as_documented() {
    Backend::available().for_each(oracle::special_masks);
    Backend::available().for_each(oracle::softcap);
}

#[test]
fn sums_over_many_keys_do_not_drift() {
    for backend in Backend::available() {
        [1, 16].into_iter().for_each(|queries| oracle::long_sums(backend, queries));
    }
}

#[test]
fn every_f16_converts_both_ways() {
    Backend::available().for_each(|backend| oracle::conversions(backend, 1));
}

#[test]
fn exp_keeps_its_bound_on_a_sample() {
    Backend::available().for_each(|backend| oracle::exp(backend, 997));
}

#[test]
#[ignore = "takes half a minute; tests/run runs it"]
fn exp_keeps_its_bound_on_every_f32() {
    let vectorised = Backend::available().filter(|&backend| backend != Backend::SCALAR);
    vectorised.for_each(|backend| oracle::exp(backend, 1));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_widest_vectors_that_the_processor_has_are_chosen() {
    use std::arch::is_x86_feature_detected as has;
    let avx2 = has!("avx2") && has!("fma") && has!("f16c");
    let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
    let all = [("avx512", avx2 && avx512), ("avx2", avx2), ("portable", true), ("scalar", true)];
    let expected = all.into_iter().filter(|&(_, runs)| runs).map(|(name, _)| name);
    assert!(Backend::available().map(Backend::name).eq(expected));

    use attnscope_kernel::int8::Backend as Integers;
    let vnni = avx2 && avx512 && has!("avx512vnni");
    let all = [("avx512-vnni", vnni), ("avx2", avx2), ("plain", true)];
    let expected = all.into_iter().filter(|&(_, runs)| runs).map(|(name, _)| name);
    assert!(Integers::available().map(Integers::name).eq(expected));
    assert_eq!(Integers::available().next(), Some(Integers::best()));
}
