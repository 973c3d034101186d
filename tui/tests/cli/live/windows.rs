//! `--input` and `--expect` for networks, against the demo's own loop on a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use attnscope_app::{Board, Demo, NetworkProgram, Operator, Problem, Program, TextProgram};
use attnscope_convert::builtin;
use attnscope_host::port::Port;
use attnscope_host::{Feed, Reference, Session, Windows};
use serde_json::{Value, json};
use serialport::{SerialPort, TTYPort};

use crate::networks::{Converted, saved, tensor};
use crate::support::{Finished, Scratch, assert_close, fixtures, run};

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
        Self::new(fs::read(image).unwrap(), |image, arena| {
            NetworkProgram::new(image, Operator::ALL, arena)
        })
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
    for (name, store) in [
        ("kwt", "int8"),
        ("masked", "f32"),
        ("ids", "f16"),
        ("cross", "f32"),
        ("two_sizes", "int8"),
    ] {
        let scratch = Scratch::new();
        let (network, recording) = (Converted::new(name, store, &scratch), scratch.path("run.rec"));
        let files = ["--image", &network.image, "--input", &network.input];
        let board = Plugged::with_network(&network.image);
        let found = board.live(&[&files[..], &["--json", "--record", &recording]].concat()).json();
        let outputs = match name {
            "two_sizes" => {
                let [scores, features] = ["scores", "features"].map(|name| network.nested(name));
                (0..64).map(|at| json!([scores[at], features[at]])).collect()
            }
            _ => network.output(),
        };
        assert_close(&found["output"], &outputs, 0.0, name);

        let exported = run(&[&["export", "--window", "63", "-o", "-"], &files[..]].concat()).json();
        assert_close(&found["attention"], &exported["attention"], 1e-3, name);
        assert!(name == "ids" || found["tokens"] == exported["tokens"], "{name}");
        assert_eq!(found["input"], exported["input"], "{name}");
        assert!(found["board"]["largest_difference"].as_f64().unwrap() < 1e-3);
        assert_eq!(
            run(&["live", "--replay", &recording, "--image", &network.image, "--json"]).json(),
            found
        );
    }
}

#[test]
fn a_stream_is_fed_frame_by_frame_and_starts_again_with_each_signal() {
    for store in ["f32", "int8"] {
        let scratch = Scratch::new();
        let (network, recording) = (Converted::stream(store, &scratch), scratch.path("run.rec"));
        let files = ["--image", &network.image, "--input", &network.input];
        let found = Plugged::with_network(&network.image)
            .live(&[&files[..], &["--json", "--expect", "--record", &recording]].concat())
            .json();
        assert_eq!(found["expect"]["summary"], "the outputs of 80 windows match exactly");
        assert_eq!(flattened(&found["output"]), flattened(&network.output()), "{store}");
        let replayed =
            run(&["live", "--replay", &recording, "--image", &network.image, "--json"]).json();
        assert_eq!(replayed["output"], found["output"]);
        assert_eq!(replayed["attention"], found["attention"]);
    }
}

fn flattened(nested: &Value) -> Vec<f32> {
    match nested {
        Value::Array(items) => items.iter().flat_map(flattened).collect(),
        number => vec![number.as_f64().unwrap() as f32],
    }
}

#[test]
fn a_window_that_is_out_of_range_is_shown_so() {
    let scratch = Scratch::new();
    let network = Converted::new("kwt", "int8", &scratch);
    let mut x = tensor(&network.input, "x");
    (x.shape[0], x.values) = (3, x.values[..900].to_vec());
    x.values[300] = 1e4;
    let flags =
        ["--input", &saved(&scratch, "x", &[("x", &x)]), "--image", &network.image, "--expect"];
    let board = Plugged::with_network(&network.image);
    let flagged = Vec::from_iter(
        board.live(&flags).ok().lines().map(|line| line.contains("input 0 is out of range")),
    );
    assert_eq!(flagged, [false, true, false]);
    assert_eq!(
        board.live(&[&flags[..], &["--json"]].concat()).json()["windows_out_of_range"],
        json!([1])
    );
}

#[test]
fn a_log_has_a_line_for_each_window() {
    let scratch = Scratch::new();
    let network = Converted::new("kwt", "f32", &scratch);
    let flags = ["--input", &network.input, "--image", &network.image, "--expect"];
    let log = Plugged::with_network(&network.image).live(&flags).ok();
    assert_eq!(log.lines().count(), network.output().as_array().unwrap().len());
    assert!(log.starts_with("bench: window 0: output "), "{log}");
    assert!(log.lines().all(|line| line.ends_with("the output matches exactly")), "{log}");
    assert!(log.lines().last().unwrap().contains("of the PC"), "{log}");
}

/// The image with the first weight of one of its linear layers changed, and that operation's number.
fn altered(network: &Converted, layer: usize, scratch: &Scratch) -> (String, u32) {
    use attnscope_model::internal::{Outline, format, settings};
    let mut image = fs::read(&network.image).unwrap();
    let outline = Outline(attnscope_model::Network::parse(&image).unwrap());
    let operations = outline.operations(format::Detail::Stages);
    let linear =
        operations.filter(|it| it.head.operator == Operator::LINEAR.code()).nth(layer).unwrap();
    let (number, at) =
        (linear.head.number, linear.settings::<settings::Linear>().unwrap().weights.offset);
    image[at as usize..][..4].copy_from_slice(&3_f32.to_le_bytes());
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&image[20..]);
    image[16..20].copy_from_slice(&checksum.to_le_bytes());
    (scratch.write("altered.img", image), number)
}

#[test]
fn expect_names_the_first_operation_that_differs() {
    let scratch = Scratch::new();
    let (network, recording) = (Converted::new("kwt", "f32", &scratch), scratch.path("run.rec"));
    let flags = ["--input", &network.input, "--image", &network.image, "--record", &recording];
    for layer in [0, 6, 13] {
        let (image, number) = altered(&network, layer, &scratch);
        let board = Plugged::with_network(&image);
        let replayed = || run(&["live", "--replay", &recording, "--expect", &network.image]);
        for ended in [board.live(&[&flags[..], &["--expect"]].concat()), replayed()] {
            let said =
                format!("operation {number} (linear) differs from the PC in window 0, first at [");
            assert!(ended.status == Some(1) && ended.stderr.contains(&said), "{ended:?}");
            assert!(ended.stderr.contains("the board has another image"), "{ended:?}");
        }
    }
    // The stem is one layer, and a block has six.
    let (image, number) = altered(&network, 12, &scratch);
    let ended = Plugged::with_network(&image)
        .live(&[&flags[..], &["--expect", &network.saved, "--json"]].concat());
    let found: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!(ended.status, Some(1));
    let expected =
        json!({"matches": false, "operation": number, "layer": 1, "stage": "feed_forward"});
    assert_close(&found["expect"], &expected, 0.0, "expect");
}

#[test]
fn expect_takes_outputs_from_run_or_from_pytorch() {
    let scratch = Scratch::new();
    let network = Converted::new("kwt", "f32", &scratch);
    let board = Plugged::with_network(&network.image);
    let expecting = |file: &str, flags: &[&str]| {
        board.live(&[&["--input", &network.input, "--json", "--expect", file], flags].concat())
    };
    for file in [&network.saved, &network.input] {
        assert!(
            expecting(file, &[]).json()["expect"]["summary"]
                .as_str()
                .unwrap()
                .starts_with("the outputs of 64 windows match")
        );
    }
    let mut output = tensor(&network.saved, "output");
    output.values[2 * output.shape[1] + 1] += 1.0;
    let wrong = saved(&scratch, "wrong", &[("output", &output)]);
    for (flags, advice) in
        [(&[][..], "give --image"), (&["--image", &network.image], "every operation matches")]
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
    let network = Converted::new("kwt", "f32", &scratch);
    let (board, other) =
        (Plugged::with_network(&network.image), "stored/networks/every-part-example.safetensors");
    board.live(&["--json"]).fails(1, &["waits for windows", "--input"]);
    board.live(&["--prompt", "the"]).fails(1, &["waits for windows"]);
    board.live(&["--input", other]).fails(1, &["[11, 3]", "takes [12, 25]"]);
    board.live(&["--input", "pronouns.csv"]).fails(1, &["pronouns.csv"]);
    board.live(&["--input", &network.input, "--expect"]).fails(2, &["--expect needs"]);
    let reader = Plugged::new(builtin::image(), TextProgram::floats);
    reader.live(&["--input", &network.input]).fails(1, &["takes no windows"]);

    run(&["live", "--emulate", "--image", &network.image]).fails(2, &["--input"]);
    run(&["live", "--emulate", "--input", &network.input]).fails(2, &["--image"]);
    run(&["live", "--emulate", "--image", &network.image, "--input", other])
        .fails(1, &["[samples, 1, 12, 25]"]);
}

#[test]
fn the_explorer_is_fed_one_window_after_another_or_the_one_that_it_asks_for() {
    let scratch = Scratch::new();
    let network = Converted::new("kwt", "f32", &scratch);
    let (board, windows) = (
        Plugged::with_network(&network.image),
        Arc::new(Windows::open(&fixtures().join(&network.input), None).unwrap()),
    );
    let session =
        Session::new(Box::new(Port::open(&board.port, 115_200).unwrap()), Reference::new(None));
    let mut feed = Feed::spawn(session, Some(Arc::clone(&windows)));
    let wait_for = |feed: &mut Feed, index: usize| {
        let mut polls = (0..12_000).inspect(|_| thread::sleep(Duration::from_millis(5)));
        let signal = polls
            .find_map(|_| feed.poll()?.trace?.signal.clone().filter(|it| it.window >= index))
            .unwrap();
        assert_eq!(
            Vec::from_iter((0..12).flat_map(|at| signal.channel(at))),
            windows.get(signal.window).unwrap()
        );
        assert_eq!(json!(signal.outputs.values[..]), network.output()[signal.window]);
    };
    wait_for(&mut feed, 1);
    feed.show_window(windows.count() - 1).unwrap();
    wait_for(&mut feed, windows.count() - 1);
}
