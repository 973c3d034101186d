//! Writes each network as source, with `attnscope convert`, and tells the linker about the board.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    convert("window", &["--samples", "9"]);
    convert("stream", &["--stream"]);

    let board = match &*env::var("TARGET").unwrap() {
        "thumbv7em-none-eabihf" => "nucleo",
        "thumbv6m-none-eabi" => "pico",
        "thumbv8m.main-none-eabihf" => "an547",
        other => panic!("no board of this example has the target {other}"),
    };
    println!("cargo::rustc-check-cfg=cfg(nucleo, pico, an547)");
    println!("cargo::rustc-cfg={board}");
    println!("cargo::rustc-link-search={}/memory/{board}", env::current_dir().unwrap().display());
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rerun-if-changed=memory");
}

/// Writes `NAME.rs` from the folder `NAME`, and again whenever something in that changes.
fn convert(name: &str, flags: &[&str]) {
    let (folder, out) = (format!("../{name}"), env::var("OUT_DIR").unwrap());
    println!("cargo::rerun-if-changed={folder}");
    let status = Command::new(attnscope())
        .args(["convert", "model.onnx", "--example", "example.safetensors"])
        .args(["--store", &setting("STORE", "int8"), "-o", &format!("{out}/{name}.rs")])
        .args(flags)
        .current_dir(folder)
        .status()
        .expect("cannot run attnscope");
    assert!(status.success(), "attnscope did not convert the {name}");
}

/// Finds the command. A new version of it writes the source again.
fn attnscope() -> PathBuf {
    let name = setting("ATTNSCOPE_COMMAND", &format!("attnscope{}", env::consts::EXE_SUFFIX));
    let path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(&name))
        .find(|path| path.is_file())
        .expect("install attnscope, or set ATTNSCOPE_COMMAND to its full path");
    println!("cargo::rerun-if-changed={}", path.display());
    path
}

fn setting(variable: &str, default: &str) -> String {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var(variable).unwrap_or_else(|_| default.into())
}
