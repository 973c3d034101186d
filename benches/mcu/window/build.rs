//! Lists the networks' source, and links the image with its start-up crate's script.

use std::path::Path;
use std::{env, fs};

fn main() {
    let sources = env::var_os("NETWORKS").expect("../network sets NETWORKS to generated source");
    let each = env::split_paths(&sources).map(|source| {
        format!("measure!({:?}, {source:?}),\n", source.file_stem().expect("a file has a name"))
    });
    let list = Path::new(&env::var_os("OUT_DIR").unwrap()).join("networks.rs");
    fs::write(list, format!("(\n{})\n", String::from_iter(each))).unwrap();
    println!("cargo::rerun-if-env-changed=NETWORKS");
    println!("cargo::rustc-link-arg=-Tlink.x");
}
