//! In int8, `convert` and `run` are right or say that they are not.

use std::path::Path;

use attnscope_engine::tensors::Tensor;

use crate::networks::{Converted, convert, error, example, saved, tensor};
use crate::support::{Scratch, run};

/// The example of `kwt`, with each value changed by its sample's number.
fn changed(change: impl Fn(usize, f32) -> f32) -> Tensor {
    let Tensor { shape, values } = tensor(&example("kwt"), "x");
    let each = values.len() / shape[0];
    Tensor::new(shape, values.iter().enumerate().map(|(at, &x)| change(at / each, x)).collect())
}

#[test]
fn twice_as_loud_is_as_right_and_far_louder_fails_by_name() {
    let scratch = Scratch::new();
    let [floats, integers] = ["f32", "int8"].map(|store| Converted::new("kwt", store, &scratch));
    let on = |network: &Converted, x: &Tensor| {
        run(&[
            "run",
            &network.image,
            "--input",
            &saved(&scratch, "x", &[("x", x)]),
            "-o",
            &network.saved,
        ])
    };
    let louder = changed(|_, x| 2.0 * x);
    let [found, wanted] = [&integers, &floats].map(|network| {
        on(network, &louder).ok();
        tensor(&network.saved, "output")
    });
    assert!(error(&found, &wanted) < 0.015, "{}", error(&found, &wanted));

    let spiked = changed(|sample, x| if [3, 40].contains(&sample) { 50.0 * x } else { x });
    on(&integers, &spiked).fails(1, &["2 of 64 samples", "the input \"x\" in samples 3, 40"]);
    let flags = tensor(&integers.saved, "out_of_range").values;
    assert_eq!(Vec::from_iter((0..64).filter(|&at| flags[at] == 1.0)), [3, 40]);

    let input = saved(&scratch, "x", &[("x", &spiked)]);
    let shown = run(&["show", "--image", &integers.image, "--input", &input, "--window", "3"]);
    assert!(shown.ok().contains("out of range"));
}

#[test]
fn an_example_of_few_distinct_samples_is_refused() {
    let scratch = Scratch::new();
    let x = tensor(&example("kwt"), "x");
    let repeated = Tensor::new(&x.shape[..], x.values[..x.values.len() / 4].repeat(4));
    let input = saved(&scratch, "x", &[("x", &repeated)]);
    convert("kwt", &input, &["--store", "int8", "-o", &scratch.path("a.img")])
        .fails(1, &["at least 32 distinct samples", "has 16"]);
}

#[test]
fn a_glitch_is_left_out_and_named() {
    let scratch = Scratch::new();
    let mut x = tensor(&example("kwt"), "x");
    x.values[5 * 300 + 7] = 9999.0;
    let [image, out] = ["a.img", "out"].map(|name| scratch.path(name));
    let said =
        convert("kwt", &saved(&scratch, "x", &[("x", &x)]), &["--store", "int8", "-o", &image])
            .ok();
    assert!(said.contains("left out samples [5]"), "{said}");
    run(&["run", &image, "--input", &example("kwt"), "-o", &out]).ok();
    assert!(error(&tensor(&out, "output"), &tensor(&example("kwt"), "y")) < 0.015);
}

#[test]
fn past_the_largest_error_nothing_is_written_and_operations_are_blamed() {
    let scratch = Scratch::new();
    let image = scratch.path("a.img");
    convert("kwt", &example("kwt"), &["--store", "int8", "--max-error", "0.0001", "-o", &image])
        .fails(1, &["calibration did not see", "arises in operation"]);
    assert!(!Path::new(&image).exists());
}
