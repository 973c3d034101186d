//! Names the back ends that the target can have, so that each condition is written once.

use std::env;

fn main() {
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    let has = |feature| features.split(',').any(|enabled| enabled == feature);
    let arch = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    // Vector loads read checkpoints' little-endian bytes as they are.
    let little_endian = env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order == "little");

    declare("portable", little_endian && (has("sse2") || has("neon") || has("simd128")));
    let x86 = arch == "x86_64" && has("sse2");
    let neon = arch == "aarch64" && little_endian && has("neon");
    declare("x86", x86);
    declare("neon", neon);
    declare("int8_vectors", x86 || neon);

    // Stable Rust does not report Arm's target features, but a hard-float M-profile name implies them.
    let target = env::var("TARGET").unwrap_or_default();
    // A soft-float name does not, so there a cargo feature vouches for the FPU.
    let wants = |feature| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    let hard_abi = target.ends_with("eabihf");
    let has_fpu = |core| little_endian && target.starts_with(core) && (hard_abi || wants("FPU"));
    let cortex_m = has_fpu("thumbv7em") || has_fpu("thumbv8m.main");
    declare("cortex_m", cortex_m);
    let helium = has_fpu("thumbv8m.main") && wants("HELIUM");
    declare("helium", helium);
    declare("soft_abi", cortex_m && !hard_abi);
    declare("one_backend", cortex_m && wants("ONE_BACKEND"));

    // DSP instructions are optional on an M33, with or without an FPU: the RW612 has none.
    let has_dsp =
        target.starts_with("thumbv7em") || (target.starts_with("thumbv8m.main") && wants("DSP"));
    let int8 = match little_endian && target.starts_with("thumb") && target.contains("-none-") {
        true if helium => "helium",
        true if has_dsp => "dsp",
        true => "thumb",
        false if target.starts_with("riscv32im") => "riscv",
        false => "plain",
    };
    println!(
        r#"cargo::rustc-check-cfg=cfg(int8, values("helium", "dsp", "thumb", "riscv", "plain"))"#
    );
    println!(r#"cargo::rustc-cfg=int8="{int8}""#);
    declare("thumb1", target.starts_with("thumbv6m") || target.starts_with("thumbv8m.base"));
    declare("armv8m", target.starts_with("thumbv8m"));
    declare("optimize_size", env::var("OPT_LEVEL").is_ok_and(|level| level == "s" || level == "z"));
    println!("cargo::rerun-if-changed=build.rs");
}

fn declare(name: &str, enabled: bool) {
    println!("cargo::rustc-check-cfg=cfg({name})");
    if enabled {
        println!("cargo::rustc-cfg={name}");
    }
}
