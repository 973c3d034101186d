//! Networks' images that earlier versions wrote. `tests/fixtures/stored/networks` has them.

use std::fs;

use attnscope_engine::tensors::Tensor;

use crate::networks::{STREAM, error, example, saved, tensor};
use crate::support::{Scratch, fixtures, run};

fn stored(name: &str) -> String {
    format!("stored/networks/{name}")
}

#[test]
fn an_image_of_version_2_gives_what_it_gave_in_each_store_and_migrates() {
    let scratch = Scratch::new();
    let [new, before, after] = ["new.img", "before", "after"].map(|name| scratch.path(name));
    for name in ["every-part", "by-frame", "plain", "last-token", "one-of-each"] {
        for (store, bound) in [("f32", 1e-4), ("f16", 1e-4), ("int8", 0.05)] {
            let [old, input, gave] = [
                format!("{store}.img"),
                "example.safetensors".into(),
                format!("{store}.safetensors"),
            ]
            .map(|end| stored(&format!("{name}-{end}")));
            run(&["run", &old, "--input", &input, "-o", &before]).ok();
            let error = error(&tensor(&before, "output"), &tensor(&gave, "output"));
            assert!(error < bound, "{name} in {store} moves by {error}");

            assert!(run(&["convert", &old, "-o", &new]).ok().contains("migrated from version 2"));
            let image = fs::read(&new).unwrap();
            assert_eq!(
                attnscope_model::Network::parse(&image).unwrap().has_integers(),
                store == "int8"
            );
            run(&["run", &new, "--input", &input, "-o", &after]).ok();
            assert_eq!(tensor(&after, "output").values, tensor(&before, "output").values);
        }
    }
}

#[test]
fn an_image_of_version_3_gives_what_it_gave() {
    let (scratch, signals) = (Scratch::new(), format!("{STREAM}/example.safetensors"));
    let cases = [
        ("kwt-f16", example("kwt")),
        ("kwt-int8", example("kwt")),
        ("masked-f32", example("masked")),
        ("masked-int8", example("masked")),
        ("ids-int8", example("ids")),
        ("stream-f32", signals.clone()),
        ("stream-int8", signals),
    ];
    for (name, input) in cases {
        let [image, gave] = ["img", "safetensors"].map(|end| stored(&format!("{name}-v3.{end}")));
        run(&["run", &image, "--input", &input, "-o", &scratch.path("y")]).ok();
        let (found, gave) = (tensor(&scratch.path("y"), "output"), tensor(&gave, "output"));
        let found = Tensor::new(&gave.shape[..], found.values[..gave.values.len()].to_vec());
        let bound = if name.ends_with("int8") { 0.0 } else { 1e-5 };
        assert!(error(&found, &gave) <= bound, "{name} moves by {}", error(&found, &gave));
    }
}

#[test]
fn channels_in_very_different_units_migrate() {
    let scratch = Scratch::new();
    let value = |at: usize| ((at % 7) as f32 - 2.0) / 4.0 * [1.0, 1e3, 1e-3][at % 3];
    let input =
        saved(&scratch, "x", &[("x", &Tensor::new([1, 11, 3], (0..33).map(value).collect()))]);
    run(&["run", &stored("units-int8.img"), "--input", &input, "-o", &scratch.path("y")]).ok();
    let gave = [0.247_732_16, 0.311_580_66, -0.102_894_306, -0.294_145_1, 0.150_387_76];
    for (found, gave) in tensor(&scratch.path("y"), "output").values.iter().zip(gave) {
        assert!((found - gave).abs() < 0.01, "{found} for {gave}");
    }
}

#[test]
fn an_old_recording_is_compared_with_the_migrated_image() {
    let replay = ["live", "--replay", "windows-1.rec", "--image", &stored("every-part-int8.img")];
    let found = run(&[&replay[..], &["--json"]].concat()).json();
    assert!(found["board"]["largest_difference"].as_f64().unwrap() < 0.05, "{}", found["board"]);
}

#[test]
fn no_damage_to_an_old_image_is_worse_than_a_refusal() {
    let whole = fs::read(fixtures().join(stored("last-token-int8.img"))).unwrap();
    let mut refused = 0;
    for at in (20..whole.len()).step_by(53) {
        let mut image = whole.clone();
        image[at] ^= 0x41;
        let checksum = attnscope_model::internal::CRC.checksum(&image[20..]);
        image[16..20].copy_from_slice(&checksum.to_le_bytes());
        refused += usize::from(attnscope_convert::open::stored(image).is_err());
    }
    assert!(refused > 5, "{refused}");
}
