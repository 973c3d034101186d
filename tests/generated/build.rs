//! Links for the sensor example's board, if `BOARD` names one.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(nucleo, pico, an547)");
    println!("cargo::rerun-if-env-changed=BOARD");
    if let Ok(board) = std::env::var("BOARD") {
        let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../firmware-demo/sensor/rust");
        println!("cargo::rustc-cfg={board}");
        println!("cargo::rustc-link-search={example}/memory/{board}");
        println!("cargo::rustc-link-arg=-Tlink.x");
    }
}
