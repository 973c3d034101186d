//! The real firmware, in its emulators.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use attnscope_boards::{AN547, BOARDS, Board, Emulator, NUCLEO_F4, PICO, PICO_2, RISCV_VIRT};
use attnscope_convert::builtin;
use attnscope_model::Image;
use serde_json::{Value, json};

use crate::networks::{Converted, example, saved, tensor};
use crate::support::{Finished, Scratch, assert_close, command, finish, fixtures, run};

const PROMPT: &str = "The dog scared the giraffe, because it";

/// The file that flashes a board with a model.
fn built(board: &Board, model: &str, scratch: &Scratch) -> String {
    let file = scratch.path(&format!("firmware.{}", board.format.extension()));
    run(&["pack", "--model", model, "--board", board.folder, "-o", &file]).ok();
    file
}

/// `cargo build --release` in a board's folder.
fn cargo_build(board: &Board, image: &str) -> Finished {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]);
    let folder = format!("../firmware-demo/boards/{}", board.folder);
    finish(cargo.env("ATTNSCOPE_IMAGE", image).current_dir(folder), b"")
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// QEMU with its serial port on a pseudo-terminal, as a board's is on a device.
struct Plugged {
    _qemu: Killed,
    port: String,
}

impl Plugged {
    fn boot(board: &Board, file: &str) -> Self {
        let Emulator::Qemu { program, flags, .. } = board.machine.unwrap().emulator else {
            panic!("only QEMU makes a pseudo-terminal");
        };
        let mut qemu = Command::new(program);
        qemu.args(flags)
            .args(["-serial", "pty", "-display", "none", "-monitor", "none", "-nic", "none"]);
        let qemu = qemu.arg("-kernel").arg(file).stdin(Stdio::null()).stdout(Stdio::piped());
        let mut qemu = Killed(qemu.spawn().unwrap());
        let said = BufReader::new(qemu.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let port = said.split(' ').find(|word| word.starts_with("/dev/")).unwrap().to_owned();
        Plugged { _qemu: qemu, port }
    }

    fn ask(&self, prompt: &str) -> Finished {
        run(&["live", "--port", &self.port, "--prompt", prompt, "--json", "--timeout", "60"])
    }
}

fn exported(model: &str, text: &str, scratch: &Scratch) -> Value {
    let path = scratch.path("pc.json");
    online(&["export", text, "--model", model, "-o", &path], scratch).ok();
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn online(args: &[&str], scratch: &Scratch) -> Finished {
    finish(command(args).env("HF_HUB_CACHE", scratch.path("hub")).env_remove("HF_HUB_OFFLINE"), b"")
}

#[track_caller]
fn assert_agrees(board: &Value, pc: &Value, tolerance: f64) {
    let expected = json!({"version": 1, "ids": pc["ids"], "pieces": pc["pieces"], "attention": pc["attention"]});
    assert_close(board, &expected, tolerance, "the board's");
}

fn check_built_in_model(board: &Board) {
    let scratch = Scratch::new();
    let plugged = Plugged::boot(board, &built(board, "builtin", &scratch));
    plugged.ask("café").fails(1, &["not ASCII"]);
    plugged.ask(&"the ".repeat(64)).fails(1, &["65 tokens", "64"]);
    plugged.ask(&"x".repeat(3000)).fails(1, &["3000 bytes", "512"]);
    for prompt in [PROMPT, &"the cat saw the old dog . ".repeat(9)] {
        let (found, pc) = (plugged.ask(prompt).json(), exported("builtin", prompt, &scratch));
        assert_agrees(&found, &pc, 2e-3);
        assert_close(&found["next"][0], &pc["next"][0], 2e-3, "next");
        assert_eq!(found["board"]["name"], board.name);
        let difference = found["board"]["largest_difference"].as_f64().unwrap();
        assert!(0.0 < difference && difference < 2e-3, "{difference}");
    }
}

#[test]
#[ignore = "needs QEMU and thumbv7em-none-eabihf; tests/run runs it"]
fn the_nucleo_agrees_with_the_pc() {
    check_built_in_model(&NUCLEO_F4);
}

#[test]
#[ignore = "needs QEMU and thumbv8m.main-none-eabihf; tests/run runs it"]
fn the_an547_agrees_with_the_pc() {
    check_built_in_model(&AN547);
}

#[test]
#[ignore = "needs QEMU, Node.js and the boards' targets; tests/run runs it"]
fn the_boards_without_an_fpu_agree_with_the_pc_and_count_their_instructions() {
    let scratch = Scratch::new();
    let pc = exported("builtin", PROMPT, &scratch);
    for board in [PICO, RISCV_VIRT] {
        let recording = scratch.path("run.rec");
        let live = ["live", "--emulate", "--board", board.folder, "--timeout", "60"];
        let found =
            run(&[&live[..], &["--prompt", PROMPT, "--json", "--record", &recording]].concat())
                .json();
        assert_agrees(&found, &pc, 0.1);
        assert_eq!(found["next"][0]["id"], pc["next"][0]["id"]);
        // Against the same image on the PC, all that differs is the line's rounding to f16.
        assert!(
            found["board"]["largest_difference"].as_f64().unwrap() < 5e-4,
            "{}",
            found["board"]
        );
        assert_eq!(found["board"]["name"], board.name);
        assert!(found["board"]["instructions"].as_u64().unwrap() > 100_000, "{}", found["board"]);
        assert_eq!(
            run(&["live", "--replay", &recording, "--json"]).json()["board"]["instructions"],
            found["board"]["instructions"]
        );
    }
}

#[test]
#[ignore = "needs QEMU and riscv32imc-unknown-none-elf; tests/run runs it"]
fn an_old_int8_encoder_is_migrated_for_a_board_and_gives_the_pcs_bits() {
    const TEXT: &str = "the cat sat , a [MASK] can";
    let image = "stored/text/bert-v2.img";
    let live = ["live", "--emulate", "--board", RISCV_VIRT.folder, "--timeout", "60", "--json"];
    let found = run(&[&live[..], &["--image", image, "--prompt", TEXT]].concat()).json();
    let pc = run(&["export", TEXT, "--model", image, "-o", "-"]).json();
    // The line rounds the weights to f16, and leaves the probabilities as they are.
    assert_agrees(&found, &pc, 5e-4);
    for place in 0..5 {
        let [board, pc] = [&found, &pc].map(|it| &it["masks"][0]["candidates"][place]);
        assert_eq!(
            (&board["id"], board["p"].as_f64().unwrap()),
            (&pc["id"], pc["p"].as_f64().unwrap())
        );
    }
}

#[test]
#[ignore = "needs QEMU, both Cortex-M targets and the Hugging Face hub; tests/run runs it"]
fn bert_tiny_fits_a_pico_2_and_agrees_with_the_pc() {
    const TEXT: &str = "The animal didn't cross the street because it was too tired";
    let scratch = Scratch::new();
    let path = scratch.path("bert-tiny.img");
    online(&["pack", "--model", "bert-tiny", "--vocab", "11600", "-o", &path], &scratch).ok();
    let bytes = fs::read(&path).unwrap();
    let image = Image::parse(&bytes).unwrap();
    assert_eq!(image.config().positions, 32);
    built(&PICO_2, &path, &scratch);

    let pc = exported("bert-tiny", TEXT, &scratch);
    let plugged = Plugged::boot(&AN547, &built(&AN547, &path, &scratch));
    assert_agrees(&plugged.ask(TEXT).json(), &pc, 5e-3);
    const MASKED: &str = "the [MASK] of france is [MASK].";
    let (guessed, wanted) = (plugged.ask(MASKED).json(), exported("bert-tiny", MASKED, &scratch));
    for mask in 0..2 {
        let likeliest = |run: &Value| {
            (
                run["masks"][mask]["position"].as_u64().unwrap(),
                run["masks"][mask]["candidates"][0]["id"].as_u64().unwrap(),
            )
        };
        assert_eq!(likeliest(&guessed), likeliest(&wanted));
    }

    let found = run(&["live", "--emulate", "--image", &path, "--prompt", TEXT, "--json"]).json();
    assert_agrees(&found, &pc, 5e-3);
    assert_eq!(found["board"]["name"], AN547.name);
    assert!(found["board"]["largest_difference"].as_f64().unwrap() < 5e-3);

    let sizes = format!("needs {} bytes of flash and the firmware leaves 344064", bytes.len());
    run(&["convert", &path, "--board", "nucleo-f4", "-o", &scratch.path("a.bin")])
        .fails(1, &[&sizes]);
    let refusal = cargo_build(&NUCLEO_F4, &path).stderr;
    let sizes = format!("needs {} bytes of flash and the firmware leaves 393216", bytes.len());
    assert!(refusal.contains(&sizes), "{refusal}");
}

#[test]
#[ignore = "needs QEMU, Node.js and the boards' targets; tests/run runs it"]
fn each_emulated_board_gives_the_pcs_bits_and_status_in_int8() {
    let scratch = Scratch::new();
    let vowels = "../../firmware-demo/sensor/window";
    for (folder, input) in [("networks/kwt", "x"), (vowels, "x"), ("networks/ids", "input_ids")] {
        let [graph, example] =
            ["model.onnx", "example.safetensors"].map(|name| format!("{folder}/{name}"));
        let image = scratch.path("network.img");
        run(&["convert", &graph, "--example", &example, "--store", "int8", "-o", &image]).ok();
        let mut x = tensor(&example, input);
        let each = x.values.len() / x.shape[0];
        (x.shape[0], x.values) = (3, x.values[..3 * each].to_vec());
        let flagged = if input == "x" { json!([1]) } else { Value::Null };
        x.values[each] *= if input == "x" { 1e4 } else { 1.0 };
        let windows = saved(&scratch, "windows", &[(input, &x)]);

        for board in BOARDS.iter().filter(|board| board.emulated) {
            let live = ["live", "--emulate", "--board", board.folder, "--timeout", "60", "--json"];
            let found =
                run(&[&live[..], &["--image", &image, "--input", &windows, "--expect"]].concat())
                    .json();
            assert_eq!(found["expect"]["summary"], "the outputs of 3 windows match exactly");
            assert_eq!(found["windows_out_of_range"], flagged, "{}", board.name);
            let figures = &found["board"];
            assert!(figures["largest_difference"].as_f64().unwrap() < 1e-3, "{figures}");
            assert!(figures["instructions"].as_u64().unwrap() > 10_000, "{figures}");
        }
    }
}

#[test]
#[ignore = "needs QEMU, Node.js and the boards' targets; tests/run runs it"]
fn each_emulated_board_streams_the_pcs_bits() {
    let scratch = Scratch::new();
    let Converted { image, input, .. } = Converted::stream("int8", &scratch);
    for board in BOARDS.iter().filter(|board| board.emulated) {
        let live = ["live", "--emulate", "--board", board.folder, "--timeout", "60", "--json"];
        let found =
            run(&[&live[..], &["--image", &image, "--input", &input, "--expect"]].concat()).json();
        assert_eq!(
            found["expect"]["summary"], "the outputs of 80 windows match exactly",
            "{}",
            board.name
        );
    }
}

#[test]
#[ignore = "needs QEMU and thumbv7em-none-eabihf; tests/run runs it"]
fn a_model_that_is_missing_or_unusable_in_flash_is_reported() {
    let scratch = Scratch::new();
    let good = fs::read(built(&NUCLEO_F4, "builtin", &scratch)).unwrap();
    let (firmware, image) = good.split_at(good.len() - builtin::image().len());
    let changed = |at: usize, byte| [&image[..at], &[byte], &image[at + 1..]].concat();
    let network = fs::read(fixtures().join("stored/networks/kwt-int8-v3.img")).unwrap();
    for (model, phrase) in [
        (vec![], "no model in flash"),
        (changed(100_000, !image[100_000]), "image is corrupt"),
        (changed(8, 99), "format version 99"),
        (changed(15, 1), "bytes of flash and the firmware leaves 344064"),
        (builtin::image_int8(), "another kind of model"),
        (network, "another kind of model"),
    ] {
        let file = scratch.write("bad.bin", [firmware, &model].concat());
        run(&["live", "--emulate", &file, "--json", "--timeout", "60"]).fails(1, &[phrase]);
    }
}

#[test]
#[ignore = "needs QEMU, Node.js and the boards' targets; tests/run runs it"]
fn a_network_in_floats_runs_from_the_file_that_convert_writes() {
    let scratch = Scratch::new();
    let (image, mut x) = ("stored/networks/kwt-f16-v3.img", tensor(&example("kwt"), "x"));
    x.values.truncate(x.values.len() / x.shape[0]);
    x.shape[0] = 1;
    let window = saved(&scratch, "window", &[("x", &x)]);
    for board in BOARDS.iter().filter(|board| board.emulated) {
        let file = scratch.path(&format!("network.{}", board.format.extension()));
        run(&["convert", image, "--board", board.folder, "-o", &file]).ok();
        let live = ["live", "--emulate", &file, "--input", &window, "--timeout", "60", "--json"];
        let found = run(&[&live[..], &["--expect", image]].concat()).json();
        assert_eq!(found["expect"]["matches"], true, "{}", board.name);
        assert!(found["board"]["instructions"].as_u64().unwrap() > 10_000, "{}", found["board"]);
    }
}

#[test]
#[ignore = "needs QEMU and thumbv7em-none-eabihf; tests/run runs it"]
fn cargo_links_a_model_into_the_elf_that_it_hands_to_a_probe() {
    let scratch = Scratch::new();
    // Another test's build may take the ELF's place before it is read.
    let elf = (0..5).find_map(|_| {
        let printed = cargo_build(&NUCLEO_F4, "").ok();
        let mut messages = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let elf = messages.find_map(|message| fs::read(message["executable"].as_str()?).ok())?;
        let start = &builtin::image()[..20];
        elf.windows(start.len()).any(|window| window == start).then_some(elf)
    });
    let elf = scratch.write("demo.elf", elf.unwrap());
    let found =
        run(&["live", "--emulate", &elf, "--prompt", PROMPT, "--json", "--timeout", "60"]).json();
    assert_agrees(&found, &exported("builtin", PROMPT, &scratch), 2e-3);
}

#[test]
#[ignore = "needs QEMU and thumbv7em-none-eabihf; tests/run runs it"]
fn qemu_does_not_outlive_a_killed_explorer() {
    let scratch = Scratch::new();
    let elf = built(&NUCLEO_F4, "builtin", &scratch);
    let is_running = || {
        let listed = Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().unwrap().stdout;
        String::from_utf8_lossy(&listed).contains(&format!("-kernel {elf}"))
    };
    let mut live = command(["live", "--emulate", &elf, "--timeout", "60"]);
    let mut explorer = Killed(live.stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(explorer.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(line.starts_with("Nucleo-F4: ") && line.ends_with("of the PC"), "{line}");
    assert!(is_running());
    drop(explorer);
    let mut looks = (0..600).inspect(|_| thread::sleep(Duration::from_millis(100)));
    assert!(looks.any(|_| !is_running()));
}

#[test]
#[ignore = "needs QEMU and riscv32imc-unknown-none-elf; tests/run runs it"]
fn a_board_reads_any_text_with_bpe_and_gives_the_pcs_bits() {
    const TEXT: &str = " the café ☕ 王\n";
    let scratch = Scratch::new();
    let image = scratch.path("story.img");
    run(&["pack", "--model", "llama2c/v0.bin", "--store", "int8", "-o", &image]).ok();
    let live = ["live", "--emulate", "--board", RISCV_VIRT.folder, "--timeout", "60", "--json"];
    let found = run(&[&live[..], &["--image", &image, "--prompt", TEXT]].concat()).json();
    let pc = run(&["export", TEXT, "--model", &image, "-o", "-"]).json();
    assert_agrees(&found, &pc, 5e-4);
    assert_eq!(found["next"][0]["p"], pc["next"][0]["p"]);
    assert!(found["board"]["instructions"].as_u64().unwrap() > 10_000, "{}", found["board"]);
}
