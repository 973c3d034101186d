//! The page, the sheet of heads and a network's window, as files. `tests/page` drives the page in a browser.

use std::process::Command;

use attnscope_engine::tensors::TensorFile;
use serde_json::json;

use crate::support::{Scratch, assert_close, finish, fixtures, npy_header, page_data, run};

#[test]
fn a_long_text_keeps_the_rows_that_fit_and_the_whole_mean() {
    let scratch = Scratch::new();
    let zeros = [npy_header("<f2", &[12, 12, 171, 171]), vec![0; 2 * 144 * 171 * 171]];
    let (weights, page) = (scratch.write("long.npy", zeros.concat()), scratch.path("page.html"));
    run(&["export", "--tensors", &weights, "--no-batch", "-o", &page]).ok();
    let data = page_data(&page);
    let expected = json!({"long": true, "rows": [1, 171], "mean": {"rows": [0, 171]}});
    assert_close(&data["attentions"][0], &expected, 0.0, "the page");
    assert_eq!(data["opening"]["mean"], true);
}

#[test]
fn the_sheet_has_a_thumbnail_of_each_head_with_its_masked_cells_left_out() {
    let scratch = Scratch::new();
    let path = scratch.path("heads.svg");
    run(&["export", "-m", "./gpt2", "a cat.", "--all-heads", "-o", &path]).ok();
    let svg = std::fs::read_to_string(path).unwrap();
    assert_eq!(svg.matches(r#"viewBox="0 -0.5 3 3""#).count(), 4);
    // The first token gives itself all of its weight, and sees no other.
    assert_eq!(svg.matches(r##"stroke="#4a1a6e" d="M0 0h1"##).count(), 4, "{svg}");
    assert!(!svg.contains("M1 0h"));
    run(&["export", "a", "--all-heads", "-o", &scratch.path("heads.csv")]).fails(2, &[".svg"]);
}

#[test]
fn a_networks_window_is_shown_and_exported() {
    let (scratch, example) = (Scratch::new(), "stored/networks/plain-example.safetensors");
    let image = "stored/networks/plain-f32.img";
    let on = |flags: &[&str]| run(&[flags, &["--image", image, "--input", example]].concat());
    let (found, pytorch) =
        (on(&["export", "-o", "-", "--window=2"]).json(), fixtures().join(example));
    let of_window = |name| {
        let tensor = TensorFile::open(&pytorch).unwrap().require(name).unwrap();
        tensor.values.chunks(tensor.values.len() / tensor.shape[0]).nth(2).unwrap().to_vec()
    };
    let expected = json!({"window": 2, "tokens": ["t0", "t1", "t2"], "output": of_window("y")});
    assert_close(&found, &expected, 1e-5, "the export");
    assert_close(&found["attention"][0][0][0], &json!(of_window("attention")[..3]), 1e-5, "a row");

    let saved = scratch.path("window.safetensors");
    on(&["export", "-o", &saved, "--window=2"]).ok();
    assert_close(&run(&["export", "--tensors", &saved, "-o", "-"]).json(), &found, 1e-6, "again");

    assert!(on(&["show", "--window=2"]).ok().contains("window 2  layer 0"));
    on(&["show", "--window=8"]).fails(1, &["no window 8", "8 windows"]);
    on(&["show", "--store=f16"]).fails(2, &["--store"]);
    run(&["show", "a text", "--input", example]).fails(2, &["--image"]);
}

fn drive_the_page_in(browser: &str) {
    let mut node = Command::new("node");
    node.arg("page.test.js").current_dir(fixtures().with_file_name("page"));
    node.env("ATTNSCOPE", env!("CARGO_BIN_EXE_attnscope")).env("PAGE_BROWSER", browser);
    let run = finish(&mut node, b"");
    assert_eq!(run.status, Some(0), "{}{}", run.stdout, run.stderr);
}

#[test]
#[ignore = "needs Chromium and Node.js; tests/run runs it"]
fn the_page_works_in_chromium() {
    drive_the_page_in("chromium");
}

#[test]
#[ignore = "needs Firefox and Node.js; tests/run runs it"]
fn the_page_works_in_firefox() {
    drive_the_page_in("firefox");
}
