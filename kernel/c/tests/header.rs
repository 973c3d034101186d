//! Generates the C header, and fails if the committed one differs.

use std::path::Path;
use std::{env, fs};

use attnscope_kernel::internal::*;
use attnscope_kernel::{MIN_SCRATCH_LEN, int8, scratch_len};
use attnscope_model::program::Operator;

/// A scratch length, which is linear in both sizes, as a C expression.
fn formula(len: fn(usize, usize) -> usize) -> String {
    let base = len(0, 0);
    let (per_key, per_value) = (len(1, 0) - base, len(0, 1) - base);
    for (key_dim, value_dim) in [(7, 3), (64, 64), (1, 500)] {
        assert_eq!(len(key_dim, value_dim), base + per_key * key_dim + per_value * value_dim);
    }
    format!("{base} + {per_key} * (key_dim) + {per_value} * (value_dim)")
}

fn generate(folder: &Path) -> String {
    let mut config = cbindgen::Config::from_file(folder.join("header/cbindgen.toml")).unwrap();
    config.header = Some(include_str!("../header/start.h").trim_end().into());
    let linear =
        formula(|inputs, _| int8::linear_scratch_len(inputs)).replace(" + 0 * (value_dim)", "");
    let symbol = |operator: &&Operator| format!("attnscope_operator_{}", operator.name());
    let line =
        |some: &[&Operator]| format!("    {}", Vec::from_iter(some.iter().map(symbol)).join(", "));
    let macros = include_str!("../header/macros.h")
        .replace("@OPERATORS@", &Vec::from_iter(Operator::ALL.chunks(2).map(line)).join(",\n"))
        .replace("@PC_SCRATCH@", &formula(scratch_len))
        .replace("@PC_MIN_SCRATCH@", &MIN_SCRATCH_LEN.to_string())
        .replace("@HELIUM_SCRATCH@", &formula(microcontroller_scratch_len))
        .replace("@INT8_SCRATCH@", &formula(int8::scratch_len))
        .replace("@INT8_LINEAR_SCRATCH@", &linear.replace("key_dim", "inputs"))
        .replace("@MAX_KEY_DIM@", &MAX_KEY_DIM.to_string())
        .replace("@MAX_KEYS@", &MAX_KEYS.to_string())
        .replace("@MAX_INPUTS@", &MAX_INPUTS.to_string())
        .replace("@MICROCONTROLLER_SCRATCH@", &MICROCONTROLLER_MIN_SCRATCH_LEN.to_string());
    config.after_includes = Some(macros.trim_end().into());

    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_header_is_up_to_date() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, fresh) = (folder.join("include/attnscope.h"), generate(folder));
    if env::var_os("UPDATE").is_some() {
        fs::write(&path, &fresh).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap().lines().eq(fresh.lines()),
        "include/attnscope.h is stale: run `UPDATE=1 cargo test -p attnscope-c`"
    );
}
