//! `--input` and `--expect` for networks, against the demo's own loop on a pseudo-terminal.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use attnscope_app::{Board, Demo, NetworkProgram, Problem, Program, TextProgram};
use attnscope_convert::builtin;
use attnscope_convert::network::{LoadedNetwork, Windows};
use attnscope_engine::tensors::{self, TensorFile};
use attnscope_engine::trace::Lens;
use attnscope_host::port::Port;
use attnscope_host::{Feed, Reference, Session, read_windows};
use serde_json::{Value, json};
use serialport::{SerialPort, TTYPort};

use crate::support::{Finished, Scratch, assert_close, fixtures, run};

/// One of the tiny networks, converted.
pub struct Converted {
    pub image: String,
    /// Its example, which has x and y.
    pub input: String,
    /// The file that `run` wrote.
    pub saved: String,
}

impl Converted {
    pub fn new(name: &str, store: &str, scratch: &Scratch) -> Self {
        let (image, saved) = (
            scratch.path(&format!("{name}-{store}.img")),
            scratch.path(&format!("{name}-{store}.out")),
        );
        let (weights, input) = (
            format!("networks/{name}.safetensors"),
            format!("networks/{name}-example.safetensors"),
        );
        run(&["convert", &weights, "--example", &input, "--store", store, "-o", &image]).ok();
        run(&["run", &image, "--input", &input, "-o", &saved]).ok();
        Converted { image, input, saved }
    }

    /// What `run` gave, nested as JSON.
    pub fn output(&self) -> Value {
        let output = TensorFile::open(Path::new(&self.saved)).unwrap().require("output").unwrap();
        let flat: Vec<Value> = output.values.iter().map(|&value| json!(value)).collect();
        let nest = |items: Vec<Value>, &size: &usize| items.chunks(size).map(Value::from).collect();
        output.shape[1..].iter().rev().fold(flat, nest).into()
    }
}

struct Terminal {
    line: TTYPort,
    started: Instant,
}

impl embedded_io::ErrorType for Terminal {
    type Error = embedded_io::ErrorKind;
}

impl embedded_io::ReadReady for Terminal {
    fn read_ready(&mut self) -> Result<bool, Self::Error> {
        Ok(self.line.bytes_to_read().is_ok_and(|count| count > 0))
    }
}

impl embedded_io::Read for Terminal {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Self::Error> {
        self.line.read(buffer).or(Err(embedded_io::ErrorKind::Other))
    }
}

impl embedded_io::Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        self.line.write(bytes).or(Err(embedded_io::ErrorKind::Other))
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl Board for Terminal {
    fn name(&self) -> &'static str {
        "bench"
    }

    fn micros(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }

    fn set_led(&mut self, _: bool) {}

    fn idle(&mut self) {
        thread::sleep(Duration::from_millis(1));
    }

    fn stack_high_water(&self) -> Option<usize> {
        None
    }
}

/// A board that runs until this is dropped.
struct Plugged {
    port: String,
    is_unplugged: Arc<AtomicBool>,
}

type Load<P> = fn(&'static [u8], &'static mut [f32]) -> Result<P, Problem>;

impl Plugged {
    fn with_network(image: &str) -> Self {
        Self::new(fs::read(image).unwrap(), NetworkProgram::floats)
    }

    fn new<P: Program + 'static>(image: Vec<u8>, load: Load<P>) -> Self {
        let (mut line, far_end) = TTYPort::pair().unwrap();
        line.set_timeout(Duration::from_secs(5)).unwrap();
        let (port, is_unplugged) = (far_end.name().unwrap(), Arc::new(AtomicBool::new(false)));
        let stop = Arc::clone(&is_unplugged);
        thread::spawn(move || {
            let _held_open = far_end;
            let program = load(image.leak(), vec![0.0; 1 << 17].leak());
            let mut demo = Demo::new(Terminal { line, started: Instant::now() }, program);
            while !stop.load(Relaxed) {
                demo.step();
            }
        });
        Plugged { port, is_unplugged }
    }

    fn live(&self, flags: &[&str]) -> Finished {
        run(&[&["live", "--port", &self.port, "--timeout", "60"], flags].concat())
    }
}

impl Drop for Plugged {
    fn drop(&mut self) {
        self.is_unplugged.store(true, Relaxed);
    }
}

#[test]
fn every_output_and_the_last_attention_come_and_replay() {
    for name in ["every-part", "by-frame", "last-token"] {
        let scratch = Scratch::new();
        let (network, recording) = (Converted::new(name, "f32", &scratch), scratch.path("run.rec"));
        let board = Plugged::with_network(&network.image);
        let found =
            board.live(&["--input", &network.input, "--json", "--record", &recording]).json();
        assert_close(&found["output"], &network.output(), 0.0, name);

        let pc = LoadedNetwork::open(Path::new(&network.image)).unwrap();
        let windows = Windows::open(&fixtures().join(&network.input), pc.design()).unwrap();
        let mut exported = Vec::new();
        let last = attnscope_engine::network::trace(&pc, &windows, windows.len() - 1).unwrap();
        attnscope_engine::export::json(&mut exported, &last, Lens::default()).unwrap();
        let exported: Value = serde_json::from_slice(&exported).unwrap();
        assert_close(&found["attention"], &exported["attention"], 1e-3, name);
        assert_eq!(found["tokens"], exported["tokens"]);
        assert_eq!(run(&["live", "--replay", &recording, "--json"]).json(), found);
    }
}

#[test]
fn a_log_has_a_line_for_each_window() {
    let scratch = Scratch::new();
    let network = Converted::new("plain", "f32", &scratch);
    let flags = ["--input", &network.input, "--image", &network.image, "--expect"];
    let log = Plugged::with_network(&network.image).live(&flags).ok();
    assert_eq!(log.lines().count(), network.output().as_array().unwrap().len());
    assert!(log.starts_with("bench: window 0: output "), "{log}");
    assert!(log.lines().all(|line| line.ends_with("the output matches exactly")), "{log}");
    assert!(log.lines().last().unwrap().contains("of the PC"), "{log}");
}

/// The image with one weight of one of its tensors changed.
fn altered(network: &Converted, tensor: &str, scratch: &Scratch) -> String {
    let weights = TensorFile::open(&fixtures().join("networks/plain.safetensors")).unwrap();
    let weight = weights.require(tensor).unwrap().values[0];
    let mut image = fs::read(&network.image).unwrap();
    let at = image.windows(4).position(|bytes| bytes == weight.to_le_bytes()).unwrap();
    image[at..][..4].copy_from_slice(&(weight + 1.0).to_le_bytes());
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&image[20..]);
    image[16..20].copy_from_slice(&checksum.to_le_bytes());
    scratch.write("altered.img", image)
}

#[test]
fn expect_names_the_first_layer_and_stage_that_differ() {
    let scratch = Scratch::new();
    let (network, recording) = (Converted::new("plain", "f32", &scratch), scratch.path("run.rec"));
    let flags = ["--input", &network.input, "--image", &network.image, "--record", &recording];
    for (tensor, place) in [
        ("stem.weight", "stage embedding, before layer 0,"),
        ("blocks.0.linear2.bias", "layer 0, stage feed_forward,"),
        ("blocks.1.self_attn.in_proj_weight", "layer 1, stage query,"),
        ("out.bias", "the output"),
    ] {
        let board = Plugged::with_network(&altered(&network, tensor, &scratch));
        let replayed = || run(&["live", "--replay", &recording, "--expect", &network.image]);
        for ended in [board.live(&[&flags[..], &["--expect"]].concat()), replayed()] {
            let said = format!("{place} differs from the PC in window 0, first at [");
            assert!(ended.status == Some(1) && ended.stderr.contains(&said), "{ended:?}");
            assert!(ended.stderr.contains("the board has another image"), "{ended:?}");
        }
    }
    let board = Plugged::with_network(&altered(&network, "blocks.1.linear2.bias", &scratch));
    let ended = board.live(&[&flags[..], &["--expect", &network.saved, "--json"]].concat());
    let found: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!(ended.status, Some(1));
    assert_close(
        &found["expect"],
        &json!({"matches": false, "layer": 1, "stage": "feed_forward"}),
        0.0,
        "expect",
    );
}

#[test]
fn expect_takes_outputs_from_run_or_from_pytorch() {
    let scratch = Scratch::new();
    let network = Converted::new("plain", "f32", &scratch);
    let board = Plugged::with_network(&network.image);
    let expecting = |file: &str, flags: &[&str]| {
        board.live(&[&["--input", &network.input, "--json", "--expect", file], flags].concat())
    };
    for file in [&network.saved, &network.input] {
        assert!(
            expecting(file, &[]).json()["expect"]["summary"]
                .as_str()
                .unwrap()
                .starts_with("the outputs of 8 windows match")
        );
    }
    let mut output =
        TensorFile::open(Path::new(&network.saved)).unwrap().require("output").unwrap();
    output.values[2 * output.shape[1] + 1] += 1.0;
    let mut wrong = Vec::new();
    tensors::write(&mut wrong, &[("output", &output)], &[]).unwrap();
    let wrong = scratch.write("wrong", wrong);
    for (flags, advice) in
        [(&[][..], "give --image"), (&["--image", &network.image], "every stage matches")]
    {
        let said = expecting(&wrong, flags).stderr;
        assert!(
            said.contains("the output differs from the file in window 2, first at [1]"),
            "{said}"
        );
        assert!(said.contains(advice), "{said}");
    }
}

#[test]
fn input_that_does_not_suit_the_board_is_refused() {
    let scratch = Scratch::new();
    let network = Converted::new("plain", "f32", &scratch);
    let (board, other) =
        (Plugged::with_network(&network.image), "networks/every-part-example.safetensors");
    board.live(&["--json"]).fails(1, &["waits for windows", "--input"]);
    board.live(&["--prompt", "the"]).fails(1, &["waits for windows"]);
    board.live(&["--input", other]).fails(1, &["11, 3]", "takes [n, 3, 3]"]);
    board.live(&["--input", "pronouns.csv"]).fails(1, &["pronouns.csv"]);
    board.live(&["--input", &network.input, "--expect"]).fails(2, &["--expect needs"]);
    let reader = Plugged::new(builtin::image(), TextProgram::floats);
    reader.live(&["--input", &network.input]).fails(1, &["takes no windows"]);

    run(&["live", "--emulate", "--image", &network.image]).fails(2, &["--input"]);
    run(&["live", "--emulate", "--input", &network.input]).fails(2, &["--image"]);
    run(&["live", "--emulate", "--image", &network.image, "--input", other])
        .fails(1, &["[n, 3, 3]"]);
}

#[test]
fn the_explorer_is_fed_one_window_after_another_or_the_one_that_it_asks_for() {
    let scratch = Scratch::new();
    let network = Converted::new("every-part", "f32", &scratch);
    let (board, windows) = (
        Plugged::with_network(&network.image),
        read_windows(&fixtures().join(&network.input), None).unwrap(),
    );
    let session =
        Session::new(Box::new(Port::open(&board.port, 115_200).unwrap()), Reference::new(None));
    let mut feed = Feed::spawn(session, Some(Arc::clone(&windows)));
    let wait_for = |feed: &mut Feed, index: usize| {
        let mut polls = (0..12_000).inspect(|_| thread::sleep(Duration::from_millis(5)));
        let signal = polls
            .find_map(|_| feed.poll()?.trace?.signal.clone().filter(|it| it.window >= index))
            .unwrap();
        assert_eq!(Some(&signal.frames.values[..]), windows.get(signal.window));
        assert_eq!(json!(signal.outputs.values[..]), network.output()[signal.window]);
    };
    wait_for(&mut feed, 1);
    feed.show_window(windows.len() - 1).unwrap();
    wait_for(&mut feed, windows.len() - 1);
}
