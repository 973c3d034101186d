//! `attnscope layer`. The fixtures are PyTorch's, from `fixtures/layers/make.py`.

use std::fs;
use std::path::Path;
use std::process::Command;

use attnscope_engine::tensors::{self, Tensor, TensorFile};
use safetensors::Dtype;

use crate::support::{Finished, Scratch, finish, fixtures, run};

pub const ENCODER: &str = "layers/encoder.safetensors";
const CROSS: &str = "layers/cross.safetensors";
pub const NO_BIAS: &str = "layers/no-bias.safetensors";

/// Each fixture holds a state dict, an input and the stages that these flags give.
const CASES: [(&str, &str); 3] = [
    (ENCODER, "--heads 2 --prefix layers.1"),
    (CROSS, "--heads 4"),
    (NO_BIAS, "--heads 1 --causal --look-back 2"),
];

pub fn layer(weights: &str, flags: &str, more: &[&str]) -> Finished {
    run(&[&["layer", weights], &flags.split(' ').collect::<Vec<_>>()[..], more].concat())
}

pub fn read(path: &str, name: &str) -> Tensor {
    TensorFile::open(&fixtures().join(path)).unwrap().require(name).unwrap()
}

/// Saves a copy of a file as `name`, with its tensors changed.
pub fn altered(
    scratch: &Scratch,
    name: &str,
    original: &str,
    change: impl FnOnce(&mut Vec<(String, Tensor)>),
) -> String {
    let file = TensorFile::open(&fixtures().join(original)).unwrap();
    let read = |name: String| (name.clone(), file.require(&name).unwrap());
    let mut all: Vec<_> = file.names().into_iter().map(read).collect();
    change(&mut all);
    let mut bytes = Vec::new();
    let entries: Vec<_> = all.iter().map(|(name, tensor)| (&name[..], tensor)).collect();
    tensors::write(&mut bytes, &entries, &[]).unwrap();
    scratch.write(name, bytes)
}

pub fn entry<'a>(all: &'a mut [(String, Tensor)], wanted: &str) -> &'a mut Tensor {
    &mut all.iter_mut().find(|(name, _)| name == wanted).unwrap().1
}

#[track_caller]
pub fn assert_near(found: &[f32], expected: &[f32], bound: f32) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= bound), "{found:?}");
}

#[test]
fn every_stage_matches_pytorch_and_the_explorer_opens_the_result() {
    let scratch = Scratch::new();
    let result = scratch.path("stages.safetensors");
    for (file, flags) in CASES {
        for (store, bound) in [("f16", 5e-3), ("f32", 2e-6)] {
            layer(file, flags, &["--input", file, "--store", store, "-o", &result]).ok();
            for name in ["q", "k", "v", "weights", "output"] {
                let (found, expected) = (read(&result, name), read(file, name));
                assert_eq!(found.shape, expected.shape, "{name} of {file}");
                assert_near(&found.values, &expected.values, bound);
            }
        }
        assert!(run(&["--tensors", &result]).ok().contains("stages.safetensors"));
    }
}

#[test]
fn a_batch_of_one_is_dropped_on_either_axis() {
    let scratch = Scratch::new();
    let result = scratch.path("out.safetensors");
    let with_x = |shape: &[usize]| {
        let input =
            altered(&scratch, "x.safetensors", NO_BIAS, |all| entry(all, "x").shape = shape.into());
        layer(NO_BIAS, CASES[2].1, &["--input", &input, "-o", &result])
    };
    for shape in [[1, 6, 8], [6, 1, 8]] {
        with_x(&shape).ok();
        assert_near(&read(&result, "output").values, &read(NO_BIAS, "output").values, 2e-6);
    }
    with_x(&[2, 3, 8]).fails(1, &["a batch", "[frames, 8]"]);
    with_x(&[8, 6]).fails(1, &["x is [8, 6]", "[frames, 8]"]);
}

#[test]
fn several_layers_are_listed_and_any_spelling_of_a_prefix_picks_one() {
    let scratch = Scratch::new();
    let out = ["-o", &scratch.path("a.rs")];
    let both = ["layers.0.self_attn\n", "layers.1.self_attn\n"];
    layer(ENCODER, "--heads 2", &out).fails(1, &["--prefix", both[0], both[1]]);
    layer(ENCODER, "--heads 2 --prefix layers.7", &out).fails(1, &["layers.7", both[0], both[1]]);
    for prefix in ["layers.1", "layers.1.self_attn", "layers.1.self_attn."] {
        layer(ENCODER, &format!("--heads 2 --prefix {prefix}"), &out).ok();
        assert!(fs::read_to_string(out[1]).unwrap().contains("from layers.1.self_attn in"));
    }
}

#[test]
fn what_cannot_be_converted_is_explained_and_writes_nothing() {
    let scratch = Scratch::new();
    let out = ["-o", &scratch.path("a.h")];
    let changed = |change: fn(&mut Vec<(String, Tensor)>), flags| {
        layer(&altered(&scratch, "w.safetensors", NO_BIAS, change), flags, &out)
    };
    fn one(name: &str) -> (String, Tensor) {
        (name.into(), Tensor::new([1], vec![0.0]))
    }
    layer(NO_BIAS, "--heads 3", &out).fails(1, &["--heads 3", "width of 8", "1, 2, 4, 8"]);
    layer(NO_BIAS, "--heads 0", &out).fails(1, &["--heads 0"]);
    changed(|all| all.push(one("bias_k")), "--heads 1").fails(1, &["add_bias_kv=False"]);
    changed(|all| all.push(one("out_proj.scale")), "--heads 1").fails(1, &["quantised", "int8"]);
    changed(|all| *all = vec![one("a.linear_Q.scale")], "--heads 1").fails(1, &["quantised"]);
    changed(|all| *all = vec![one("fc.weight")], "--heads 1")
        .fails(1, &["no nn.Multi", "fc.weight"]);
    changed(|all| entry(all, "in_proj_weight").shape.reverse(), "--heads 1").fails(1, &["[24, 8]"]);
    changed(|all| entry(all, "out_proj.weight").values[9] = f32::NAN, "--heads 1")
        .fails(1, &["out_proj.weight[1, 1] is NaN"]);
    changed(|all| entry(all, "in_proj_weight").values[66] = -7e4, "--heads 1 --store f16")
        .fails(1, &["key projection's weight[0, 2] is -70000", "--store f32"]);

    let mut int8 = Vec::new();
    tensors::write_header(&mut int8, &[("in_proj_weight", Dtype::I8, vec![3, 1])], &[]).unwrap();
    int8.extend([0; 3]);
    layer(&scratch.write("int8.safetensors", int8), "--heads 1", &out).fails(1, &["quantised"]);
    let pickle = scratch.write("model.pt", b"PK\x03\x04 an archive of pickles");
    layer(&pickle, "--heads 1", &out).fails(1, &["pickle", "save_file"]);
    layer(CROSS, "--heads 4", &["--input", NO_BIAS, out[0], out[1]])
        .fails(1, &["width 3", "memory"]);
    assert!(!Path::new(out[1]).exists());

    let own = altered(&scratch, "own.safetensors", NO_BIAS, |_| ());
    layer(&own, "--heads 1", &["--input", NO_BIAS, "-o", &own]).fails(1, &["would replace"]);
    layer(NO_BIAS, "--heads 1", &["-o", &own]).fails(2, &["--input"]);
    layer(NO_BIAS, "--heads 1", &["-o", "layer.txt"]).fails(2, &[".rs, .h or .safetensors"]);
}

#[test]
fn flash_and_ram_are_stated() {
    let scratch = Scratch::new();
    for (store, flash) in [("f32", "Flash: 1024 bytes"), ("f16", "Flash: 512 bytes")] {
        let path = scratch.path("a.rs");
        let run = layer(NO_BIAS, "--heads 1 --frames 10", &["--store", store, "-o", &path]);
        let work = 4 * (4 * 8 * 10 + attnscope_kernel::internal::microcontroller_scratch_len(8, 8));
        for text in [run.stderr, fs::read_to_string(path).unwrap()] {
            assert!(
                text.contains(flash) && text.contains(&format!("{work} bytes of work")),
                "{text}"
            );
        }
    }
}

/// The cross-attention fixture under a name that would end a comment in either language.
fn awkwardly_named(scratch: &Scratch) -> String {
    altered(scratch, "a*\n#error.safetensors", CROSS, |all| {
        for (name, _) in all.iter_mut().filter(|(name, _)| name.contains("_proj")) {
            name.insert_str(0, "*/ ??/\\\n#error\r\"\u{202e}.");
        }
    })
}

#[test]
fn names_stay_inside_the_opening_comment() {
    let scratch = Scratch::new();
    for output in ["a.rs", "a.h"].map(|name| scratch.path(name)) {
        let [plain, awkward] = [CROSS, &awkwardly_named(&scratch)].map(|weights| {
            layer(weights, "--heads 4", &["-o", &output]).ok();
            fs::read_to_string(&output).unwrap()
        });
        let (first, rest) = awkward.split_once('\n').unwrap();
        assert_eq!(rest, plain.split_once('\n').unwrap().1);
        assert!(
            first[2..].chars().all(|c| c.is_ascii_alphanumeric() || " `._-".contains(c)),
            "{first}"
        );
    }
}

/// Writes each case in each type as `layerN.EXTENSION`, and returns their outputs' bounds.
fn generate_all(scratch: &Scratch, extension: &str) -> Vec<(&'static str, f32)> {
    let mut cases = Vec::new();
    for (file, flags) in CASES {
        for (store, bound) in [("f32", 2e-6), ("f16", 5e-3)] {
            let path = scratch.path(&format!("layer{}.{extension}", cases.len()));
            let weights = if file == CROSS { &awkwardly_named(scratch) } else { file };
            layer(weights, flags, &["--input", file, "--store", store, "-o", &path]).ok();
            cases.push((file, bound));
        }
    }
    cases
}

/// Checks a program's output: one line of numbers for each case.
fn check_printed(printed: &str, cases: &[(&str, f32)]) {
    assert_eq!(printed.lines().count(), cases.len());
    for (line, (file, bound)) in printed.lines().zip(cases) {
        let found: Vec<f32> =
            line.split_whitespace().map(|number| number.parse().unwrap()).collect();
        assert_near(&found, &read(file, "output").values, *bound);
    }
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Where the checks of linking share their builds.
pub fn cargo_dir() -> String {
    checkout().join("target/cross").to_str().unwrap().to_owned()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    finish(command, b"").ok()
}

#[test]
#[ignore = "needs a build of its own; tests/run runs it"]
fn generated_rust_compiles_without_warnings_and_matches_pytorch() {
    let scratch = Scratch::new();
    let cases = generate_all(&scratch, "rs");
    let (mut modules, mut calls) = (String::new(), String::new());
    for (n, &(file, _)) in cases.iter().enumerate() {
        let memory = if file == CROSS { "MEMORY" } else { "INPUT" };
        modules += &format!("mod layer{n};");
        calls += &format!(
            "{{ use layer{n}::*; let mut output = [[0.0; WIDTH]; FRAMES];
               LAYER.cross(&INPUT, &{memory}, &mut output, &mut [0.0; WORK_LEN]);
               output.as_flattened().iter().for_each(|x| print!(\"{{x}} \")); println!(); }}"
        );
    }
    let included = "mod unused { include!(\"layer5.rs\"); }";
    let program = format!("#![deny(warnings)] {modules} {included} fn main() {{ {calls} }}");
    check_printed(&run_rust(&scratch, "generated", &program), &cases);
}

/// Builds `program` against the kernel, under a `name` that no other test uses, and runs it.
pub fn run_rust(scratch: &Scratch, name: &str, program: &str) -> String {
    scratch.write("main.rs", program);
    let kernel = checkout().join("kernel");
    let manifest = format!(
        "package = {{ name = '{name}', edition = '2021' }}\nworkspace = {{}}\n\
         bin = [{{ name = '{name}', path = 'main.rs' }}]\n\
         dependencies.attnscope-kernel.path = {kernel:?}"
    );
    let manifest = scratch.write("Cargo.toml", manifest);
    fs::copy(checkout().join("Cargo.lock"), scratch.path("Cargo.lock")).unwrap();
    let flags = ["run", "--release", "--offline", "--manifest-path", &manifest, "--target-dir"];
    succeed(Command::new(env!("CARGO")).args(flags).arg(cargo_dir()))
}

#[test]
#[ignore = "needs CMake and a C and C++ compiler; tests/run runs it"]
fn generated_headers_compile_as_c_and_cpp_and_match_pytorch() {
    let scratch = Scratch::new();
    let cases = generate_all(&scratch, "h");
    let mut program = "#include <stdio.h>\n".to_owned();
    let mut calls = String::new();
    for (n, &(file, _)) in cases.iter().enumerate() {
        let memory = if file == CROSS { "memory" } else { "input" };
        program += &format!("#include \"layer{n}.h\"\n");
        calls += &format!(
            "{{ static float y[LAYER{n}_FRAMES * 8], work[LAYER{n}_WORK_LEN];
               attnscope_tensor x = ATTNSCOPE_TENSOR(layer{n}_input, 1, LAYER{n}_FRAMES, 8);
               attnscope_tensor m = ATTNSCOPE_TENSOR(layer{n}_{memory}, 1, LAYER{n}_MEMORY_FRAMES,
                                                     LAYER{n}_MEMORY_WIDTH);
               attnscope_output out = ATTNSCOPE_OUTPUT(y, 1, LAYER{n}_FRAMES, 8);
               if (attnscope_layer_run(&layer{n}_layer, &x, &m, &out, work, sizeof work)) return 1;
               for (int i = 0; i < LAYER{n}_FRAMES * 8; i++) printf(\"%.9g \", y[i]);
               puts(\"\"); }}\n"
        );
    }
    program += &format!("int main(void) {{ {calls} return 0; }}\n");
    run_c(&scratch, &program).iter().for_each(|printed| check_printed(printed, &cases));
}

/// Builds `program` against the library as C and as C++, and runs both.
pub fn run_c(scratch: &Scratch, program: &str) -> [String; 2] {
    scratch.write("main.c", program);
    scratch.write("main.cpp", program);
    let library = checkout().join("kernel/c");
    scratch.write(
        "CMakeLists.txt",
        format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(generated C CXX)
             set(CMAKE_C_STANDARD 99)\nset(CMAKE_CXX_STANDARD 11)
             add_subdirectory({library:?} attnscope)\nlink_libraries(attnscope::attnscope)
             add_compile_options(-Wall -Wextra -Wpedantic -Werror)
             add_executable(c main.c)\nadd_executable(cpp main.cpp)"
        ),
    );
    build_with_cmake(&scratch.path(""), &scratch.path("build"));
    ["build/c", "build/cpp"].map(|program| succeed(&mut Command::new(scratch.path(program))))
}

pub fn build_with_cmake(source: &str, build: &str) {
    let checkout = format!("-DATTNSCOPE={}", checkout().display());
    let cargo_dir = format!("-DATTNSCOPE_CARGO_DIR={}", cargo_dir());
    succeed(Command::new("cmake").args(["-S", source, "-B", build, &checkout, &cargo_dir]));
    succeed(Command::new("cmake").args(["--build", build]));
}
