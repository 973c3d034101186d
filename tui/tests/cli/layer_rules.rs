//! Which keys a frame sees in what `attnscope layer` writes: masks, and the ring cache.

use std::fs;

use attnscope_engine::tensors::{Tensor, TensorFile};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::layer::{NO_BIAS, altered, assert_near, layer, read, run_c, run_rust};
use crate::support::{Scratch, run};

/// The rules under which PyTorch computed the stages of [`NO_BIAS`].
const BAND: &str = "--heads 1 --causal --look-back 2";

/// The fixture's six frames, with those rules as a boolean mask or an additive one.
fn with_band(scratch: &Scratch, dtype: Dtype) -> String {
    let allowed = (0..36).map(|at| (0..=2).contains(&(at / 6 - at % 6)));
    let term = |allowed| if allowed { 0.0 } else { f32::NEG_INFINITY };
    let mask: Vec<u8> = match dtype {
        Dtype::BOOL => allowed.map(u8::from).collect(),
        _ => allowed.map(term).flat_map(f32::to_le_bytes).collect(),
    };
    let x: Vec<u8> = read(NO_BIAS, "x").values.into_iter().flat_map(f32::to_le_bytes).collect();
    let tensors = [
        ("x", TensorView::new(Dtype::F32, vec![6, 8], &x).unwrap()),
        ("mask", TensorView::new(dtype, vec![6, 6], &mask).unwrap()),
    ];
    scratch.write("band.safetensors", safetensors::serialize(tensors, None).unwrap())
}

fn with_tensor(scratch: &Scratch, name: &str, values: &[f32]) -> String {
    let tensor = (name.into(), Tensor::new([values.len()], values.into()));
    altered(scratch, "x.safetensors", NO_BIAS, |all| all.push(tensor))
}

/// The source that `flags` give, and what was said about it.
fn source(flags: &str, name: &str) -> (String, String) {
    let scratch = Scratch::new();
    let run = layer(NO_BIAS, flags, &["-o", &scratch.path(name)]);
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    (fs::read_to_string(scratch.path(name)).unwrap(), run.stderr)
}

#[test]
fn a_mask_is_applied_and_saved_with_the_stages() {
    let scratch = Scratch::new();
    let [stages, again] = ["stages", "again"].map(|it| scratch.path(&format!("{it}.safetensors")));
    for dtype in [Dtype::BOOL, Dtype::F32] {
        layer(NO_BIAS, "--heads 1", &["--input", &with_band(&scratch, dtype), "-o", &stages]).ok();
        run(&["attend", &stages, "-o", &again]).ok();
        for (file, name) in [(&stages, "weights"), (&stages, "output"), (&again, "weights")] {
            assert_near(&read(file, name).values, &read(NO_BIAS, name).values, 2e-6);
        }
    }
    // A mask of keys alone serves every frame, and the rules still hold.
    let padded = with_tensor(&scratch, "mask", &[0.0, 0.0, 0.0, 0.0, -1e9, -1e9]);
    layer(NO_BIAS, BAND, &["--input", &padded, "-o", &stages]).ok();
    assert_near(&read(&stages, "weights").values[30..], &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0], 0.0);
}

#[test]
fn a_mask_that_cannot_be_applied_is_named() {
    let scratch = Scratch::new();
    let given = |name, values: &[f32], output| {
        let input = with_tensor(&scratch, name, values);
        layer(NO_BIAS, "--heads 1", &["--input", &input, "-o", &scratch.path(output)])
    };
    given("mask", &[0.0; 5], "a.safetensors").fails(1, &["mask is [5]", "[1, 6, 6]"]);
    given("mask", &[f32::NAN; 6], "a.safetensors").fails(1, &["mask[0] is NaN"]);
    given("mask", &[0.5; 6], "a.rs").fails(1, &["mask adds to the scores", ".h"]);
    given("key_padding_mask", &[1.0; 6], "a.safetensors")
        .fails(1, &["key_padding_mask looks like"]);
    given("attention_mask", &[1.0, 1.0, 1.0, 1.0, 1.0, 0.0], "a.safetensors").ok();
    let stages = TensorFile::open(scratch.path("a.safetensors").as_ref()).unwrap();
    assert!(stages.require("weights").unwrap().values.chunks(6).all(|row| row[5] == 0.0));
}

#[test]
fn only_a_layer_that_a_ring_computes_exactly_has_one() {
    let scratch = Scratch::new();
    let band = with_band(&scratch, Dtype::BOOL);
    let memory = altered(&scratch, "memory.safetensors", NO_BIAS, |all| {
        all.push(("memory".into(), Tensor::new([6, 8], vec![1.0; 48])));
    });
    for (flags, has_ring) in [
        ("--causal", true),
        ("--look-ahead 0 --offset 0", true),
        (&format!("--causal --look-back 2 --input {band}"), true),
        ("--frames 8", false),
        ("--look-back 4", false),
        ("--look-ahead 1", false),
        ("--causal --offset=-1", false),
        (&format!("--causal --input {band}"), false),
        (&format!("--causal --input {memory}"), false),
    ] {
        for (name, ring) in [("a.rs", "type Cache"), ("a.h", "A_STEP_LEN")] {
            let (text, _) = source(&format!("--heads 1 {flags}"), name);
            assert_eq!(
                [ring, "bytes of cache"].map(|it| text.contains(it)),
                [has_ring; 2],
                "{flags}"
            );
        }
    }
    assert!(source("--heads 1", "a.rs").1.contains("give --causal"));
}

#[test]
fn the_ring_holds_all_that_a_frame_looks_back_on() {
    for (look_back, ring) in [(100, 101), (32, 33), (31, 32), (4, 32)] {
        let flags = format!("--heads 1 --causal --look-back {look_back}");
        let ((rust, said), (c, _)) = (source(&flags, "a.rs"), source(&flags, "a.h"));
        assert!(rust.contains(&format!("const CACHE_FRAMES: usize = {ring};")));
        assert!(rust.contains("const FRAMES: usize = 32;"));
        assert!(c.contains(&format!("ATTNSCOPE_CACHE_LEN(1, {ring}, 8, 8)")));
        assert!(c.contains(&format!("ATTNSCOPE_LAYER_STEP_LEN(8, {ring})")));
        assert!(said.contains(&format!("{} bytes of cache", 2 * 4 * 8 * ring)), "{said}");
        assert_eq!(said.contains("CACHE_FRAMES"), ring > 32, "{said}");
    }
}

/// Writes `masked`, whose rules are in its mask, and `ring`, whose window is shorter than its rules.
fn generate(scratch: &Scratch, extension: &str) {
    let [masked, ring] = ["masked", "ring"].map(|it| scratch.path(&format!("{it}.{extension}")));
    layer(NO_BIAS, "--heads 1", &["--input", &with_band(scratch, Dtype::BOOL), "-o", &masked]).ok();
    layer(NO_BIAS, BAND, &["--frames", "2", "-o", &ring]).ok();
}

#[track_caller]
fn assert_both_match_pytorch(printed: &str) {
    let found: Vec<f32> = printed.split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert_near(&found, &read(NO_BIAS, "output").values.repeat(2), 2e-6);
}

#[test]
#[ignore = "needs a build of its own; tests/run runs it"]
fn generated_rust_matches_pytorch_with_a_mask_and_through_the_ring() {
    let scratch = Scratch::new();
    generate(&scratch, "rs");
    let program = r#"#![deny(warnings)] mod masked; mod ring; use masked::*;
        fn main() {
            let (mut output, mut cache) = ([[0.0; WIDTH]; FRAMES], ring::Cache::new());
            LAYER.masked(&INPUT, &INPUT, &MASK, &mut output, &mut [0.0; WORK_LEN]);
            let stepped = INPUT.map(|frame| ring::LAYER.step(&frame, &mut cache));
            output.iter().chain(&stepped).flatten().for_each(|x| println!("{x}"));
        }"#;
    assert_both_match_pytorch(&run_rust(&scratch, "rules", program));
}

#[test]
#[ignore = "needs CMake and a C and C++ compiler; tests/run runs it"]
fn generated_headers_match_pytorch_with_a_mask_and_through_the_ring() {
    let scratch = Scratch::new();
    generate(&scratch, "h");
    let program = r#"#include <stdio.h>
        #include "masked.h"
        #include "ring.h"
        static float y[12][8], work[MASKED_WORK_LEN], held[RING_CACHE_LEN], step[RING_STEP_LEN];
        int main(void) {
          attnscope_tensor x = ATTNSCOPE_TENSOR(masked_input, 1, 6, 8);
          attnscope_output out = ATTNSCOPE_OUTPUT(y, 1, 6, 8);
          attnscope_cache cache;
          if (attnscope_layer_run(&masked_layer, &x, NULL, &out, work, sizeof work)) return 1;
          if (attnscope_cache_init(&cache, ATTNSCOPE_F32, 1, RING_CACHE_FRAMES, 8, 8, held, sizeof held)) return 2;
          for (int i = 0; i < 6; i++) {
            attnscope_tensor frame = ATTNSCOPE_TENSOR(masked_input[i], 1, 1, 8);
            attnscope_output row = ATTNSCOPE_OUTPUT(y[6 + i], 1, 1, 8);
            if (attnscope_layer_stream(&ring_layer, &cache, &frame, &row, step, sizeof step)) return 3;
          }
          for (int i = 0; i < 96; i++) printf("%.9g\n", y[i / 8][i % 8]);
          return 0;
        }
    "#;
    run_c(&scratch, program).iter().for_each(|printed| assert_both_match_pytorch(printed));
}
