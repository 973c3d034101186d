//! Links bare-metal images with their start-up crate's script, and says which have an MPU.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(mpu, values(none(), \"v7\", \"v8\"))");
    let target = env::var("TARGET").unwrap();
    if target.contains("-none") {
        println!("cargo::rustc-link-arg=-Tlink.x");
    }
    for version in ["v7", "v8"] {
        if target.starts_with(&format!("thumb{version}")) {
            println!("cargo::rustc-cfg=mpu\ncargo::rustc-cfg=mpu=\"{version}\"");
        }
    }
}
