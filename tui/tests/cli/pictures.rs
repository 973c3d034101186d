//! Models for pictures, against NumPy and Pillow, and pictures under other sources.

use serde_json::{Value, json};

use crate::support::{Finished, Scratch, assert_close, fixtures, page_data, run};

const WAVES: &str = "pictures/waves.png";

fn expected() -> Value {
    serde_json::from_slice(&std::fs::read(fixtures().join("pictures/expected.json")).unwrap())
        .unwrap()
}

fn vit(args: &[&str]) -> Finished {
    run(&[args, &["--model", "pictures/vit", "--picture", WAVES]].concat())
}

#[test]
fn each_family_reads_each_kind_of_file_as_pillow_and_numpy_do() {
    let cases = expected()["cases"].take();
    assert_eq!(cases.as_array().unwrap().len(), 8);
    for case in cases.as_array().unwrap() {
        let [model, picture] =
            ["model", "picture"].map(|key| format!("pictures/{}", case[key].as_str().unwrap()));
        let finished = run(&["export", "--model", &model, "--picture", &picture, "-o", "-"]);
        assert_eq!(finished.stderr, "");
        // Two decoders of JPEG may differ by one in a byte.
        let (found, tolerance) =
            (finished.json(), if picture.ends_with("jpg") { 2e-2 } else { 1e-5 });
        assert_close(&found["attention"][1][1][0], &case["row"], tolerance, &picture);
        assert_close(&found["logits"], &case["logits"], tolerance, &picture);
    }
}

#[test]
fn why_hides_the_regions_of_a_picture_from_a_classifier() {
    let found = vit(&["why", "--answer", "cat", "--foil", "eel", "--json"]).json();
    assert_close(&found, &expected()["why"], 1e-5, "why");
    assert_eq!((&found["by"], &found["spans"][1]), (&json!("region"), &json!("r0-1 c2-3")));
    assert_eq!(found["ablated"].as_array().unwrap().len(), 2);
    assert_eq!(vit(&["why", "--by", "token", "--json"]).json()["spans"][10], "r1c0");
    vit(&["why", "--by", "paragraph"]).fails(1, &["no paragraph"]);
    vit(&["why", "--against", "a cat"]).fails(1, &["two texts"]);
}

#[test]
fn the_page_and_the_svg_hold_the_picture() {
    let scratch = Scratch::new();
    let [page, svg] = ["page.html", "head.svg"].map(|name| scratch.path(name));
    vit(&["export", "-o", &page]).ok();
    let data = page_data(&page);
    assert_close(&data["photo"], &json!({"rows": 9, "columns": 9, "width": 336}), 0.0, "photo");
    assert_eq!(data["photo"]["pixels"].as_str().unwrap().len(), 336 * 336 * 4);
    for (args, count) in [
        (&["export", "-o", &svg][..], 2),
        (&["export", "--all-heads", "-o", &svg], 4),
        (&["why", "-o", &svg], 2),
    ] {
        vit(args).ok();
        assert_eq!(std::fs::read_to_string(&svg).unwrap().matches("data:image/png").count(), count);
    }
    assert!(vit(&["show"]).ok().contains("9 × 9 patches"));
}

#[test]
fn saved_weights_take_a_picture_if_their_keys_are_a_grid() {
    let scratch = Scratch::new();
    let [saved, text] = ["vit.safetensors", "text.safetensors"].map(|name| scratch.path(name));
    vit(&["export", "-o", &saved]).ok();
    let shown = run(&["show", "--tensors", &saved, "--picture", WAVES]);
    assert!(shown.stderr.contains("another shape than its grid"), "{shown:?}");
    assert!(shown.ok().contains("[CLS] in head"));
    run(&["export", &"the ".repeat(59), "-o", &text]).ok();
    run(&["show", "--tensors", &text, "--picture", WAVES]).fails(1, &["60 keys are no grid"]);
}

#[test]
fn a_network_has_a_picture_only_if_its_tokens_are_the_patches_row_by_row() {
    let export = |name| {
        run(&["export", "--image", name, "--input", "pictures/example.safetensors", "-o", "-"])
            .json()
    };
    let found = export("pictures/patches.onnx");
    assert_eq!((&found["grid"], &found["tokens"][5]), (&json!([3, 4]), &json!("r1c0")));
    assert!(export("pictures/patches-by-column.onnx")["grid"].is_null());
}

#[test]
fn a_picture_that_cannot_be_used_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    let on = |picture: &str| run(&["show", "--model", "pictures/vit", "--picture", picture]);
    on("pronouns.csv").fails(1, &["not a PNG or a JPEG"]);
    on("absent.png").fails(1, &["cannot read absent.png"]);
    for name in ["waves.png", "turned.jpg"] {
        let bytes = std::fs::read(fixtures().join("pictures").join(name)).unwrap();
        on(&scratch.write(name, &bytes[..bytes.len() * 2 / 3]))
            .fails(1, &["cannot read the picture"]);
    }
    let mut huge = std::fs::read(fixtures().join(WAVES)).unwrap();
    huge[16..24].copy_from_slice(&[0, 1, 0, 0, 0, 1, 0, 0]);
    let sum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&huge[12..29]);
    huge[29..33].copy_from_slice(&sum.to_be_bytes());
    on(&scratch.write("huge.png", huge)).fails(1, &["65536 × 65536 pixels", "limit"]);

    run(&["show", "--picture", WAVES]).fails(1, &["reads a text", "--model vit"]);
    for command in [&["show", "a cat"][..], &["show"], &["heads"], &["probe"]] {
        run(&[command, &["--model", "pictures/vit"]].concat()).fails(1, &["reads a picture"]);
    }
    run(&["pack", "-m", "pictures/vit", "-o", &scratch.path("vit.img")]).fails(1, &[]);
    let folder = scratch.model("pictures/vit", "vit");
    for (keys, phrase) in [
        (json!({"size": 20}), "10 × 10 patches"),
        (json!({"size": 18, "resample": 0}), "resample is 0"),
        (json!({"size": "large"}), "size must be"),
        (json!({"size": 18, "image_processor_type": "ConvNextImageProcessor"}), "not implemented"),
    ] {
        scratch.write("vit/preprocessor_config.json", keys.to_string());
        run(&["show", "--model", &folder, "--picture", WAVES]).fails(1, &[phrase]);
    }
}
