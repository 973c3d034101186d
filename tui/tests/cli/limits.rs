//! Files past a limit are refused from their headers. They are sparse, and take no room.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::Write;
use std::process::Command;

use attnscope_engine::tensors::write_header;
use safetensors::Dtype;

use crate::support::{Finished, Scratch, finish, npy_header};

/// Runs `args` on a file whose q, k and v have `shape`, with too little memory to read one of them.
fn on_zeros(shape: &[usize], args: &[&str]) -> Finished {
    on_named_zeros(&["q", "k", "v"], shape, args)
}

fn on_named_zeros(names: &[&str], shape: &[usize], args: &[&str]) -> Finished {
    let mut header = Vec::new();
    let entries: Vec<_> = names.iter().map(|&name| (name, Dtype::F32, shape.to_vec())).collect();
    write_header(&mut header, &entries, &[]).unwrap();
    on_file(&header, names.len() * size_of::<f32>() * shape.iter().product::<usize>(), args)
}

fn on_file(header: &[u8], zeros: usize, args: &[&str]) -> Finished {
    let scratch = Scratch::new();
    let mut file = File::create(scratch.path("in")).unwrap();
    file.write_all(header).unwrap();
    file.set_len((header.len() + zeros) as u64).unwrap();

    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -d 200000 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_attnscope")]);
    finish(shell.args(args).arg("in").current_dir(scratch.path("")), b"")
}

#[test]
fn tensors_to_look_at() {
    on_zeros(&[32, 32768, 128], &["show", "--tensors"]).fails(1, &["32768 queries", "2048"]);
    on_zeros(&[1, 2048, 1 << 20], &["show", "--tensors"]).fails(1, &["q is", "1073741824"]);
}

#[test]
fn tensors_to_attend_to() {
    let attend = ["attend", "-o", "out"];
    on_zeros(&[64, 32, 2048, 128], &attend).fails(1, &["a batch of 64"]);
    on_zeros(&[32, 32768, 128], &attend).fails(1, &["[32, 32768, 32768]", "1073741824"]);
}

#[test]
fn tensors_to_export() {
    on_zeros(&[512, 2048, 128], &["export", "-o", "out.json", "--tensors"])
        .fails(1, &["2147483648 elements", "1073741824", ".csv"]);
}

#[test]
fn tensors_to_expect() {
    on_zeros(&[32, 32768, 128], &["live", "--replay", "absent", "--expect"])
        .fails(1, &["[32, 32768, 128]", "4194304"]);
}

#[test]
fn weights_for_a_page() {
    let page = ["export", "-o", "out.html", "--words", "--tensors"];
    on_zeros(&[512, 2048, 128], &page).fails(1, &["2048 tokens", "the limit for a page", "1448"]);
    let shape = [256, 1024, 1, 512];
    on_named_zeros(&["attention"], &shape, &page).fails(1, &["262144 heads", "limit for a page"]);

    let shape = [12, 12, 1024, 1024];
    let npy = |args| on_file(&npy_header("<f4", &shape), 4 * shape.iter().product::<usize>(), args);
    // Within the limits, too little memory is an error too.
    let show = ["show", "--no-batch", "--tensors"];
    npy(&show).fails(1, &["604 MB"]);
    on_named_zeros(&["attention"], &shape, &show).fails(1, &["604 MB"]);
}

#[test]
fn weights_in_json() {
    on_file(b"{", 1 << 32, &["show", "--tensors"]).fails(1, &["4294967297 bytes", "4294967296"]);
}
