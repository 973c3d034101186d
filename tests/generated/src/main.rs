//! Runs each module that `../convert` wrote into `$GENERATED`, on a PC or a board, and says whether
//! it gives the example's outputs. `../c/main.c` prints the same lines.

#![cfg_attr(target_os = "none", no_std, no_main)]

#[cfg(target_os = "none")]
#[path = "../../../firmware-demo/sensor/rust/src/board/mod.rs"]
mod board;

use attnscope_model::{Error, HeadId, Observer, Site};
#[cfg(target_os = "none")]
use panic_halt as _;

macro_rules! modules {
    ($($name:ident),*) => {
        $(mod $name {
            include!(concat!(env!("GENERATED"), "/", stringify!($name), ".rs"));
        })*
    };
}
modules!(kwt, masked, ids, two_sizes, halves, integers, stream, migrated, known);

/// How far a value may be from PyTorch's, as a share of the largest.
const F32: f32 = 1e-4;
const F16: f32 = 1e-2;
const INT8: f32 = 5e-2;

fn is_near(found: &[f32], wanted: &[f32], share: f32) -> bool {
    let allowed = share * wanted.iter().fold(0.0, |most, value| value.abs().max(most));
    found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= allowed)
}

/// Whether the network `$name` gives each output of `$samples`, by the judgement of `$agrees`.
macro_rules! gives {
    ($name:ident, $samples:ident, $agrees:expr) => {
        || {
            let agrees: fn(&$name::Output, &$name::Output) -> bool = $agrees;
            let (mut output, mut buffer) = ($name::ZERO_OUTPUT, [f32::NAN; $name::BUFFER_LEN]);
            let mut agreed = 0;
            for (window, wanted) in $samples::SAMPLE_WINDOWS.iter().zip(&$samples::SAMPLE_OUTPUTS) {
                $name::run(window, &mut output, &mut buffer)?;
                agreed += usize::from(agrees(&output, wanted));
            }
            Ok(agreed == 3)
        }
    };
}

fn in_whole_numbers() -> Result<bool, Error> {
    let network = integers::open()?;
    let (input, output) = (network.inputs().next().unwrap(), network.outputs().next().unwrap());
    let unit = |exponent: i32| f32::from_bits((127 + exponent).cast_unsigned() << 23);
    let window = integers::SAMPLE_WINDOWS[0].as_flattened().as_flattened();
    let counts: [i32; integers::FRAMES * integers::CHANNELS] =
        core::array::from_fn(|at| (window[at] / unit(input.exponent(at))) as i32);
    let mut scores = [0; integers::OUTPUTS];
    network.run(&counts, &mut scores, &mut [0.0; integers::BUFFER_LEN], &mut ())?;
    let scores = scores.map(|count: i32| count as f32 * unit(output.exponent(0)));
    Ok(is_near(&scores, &integers::SAMPLE_OUTPUTS[0], INT8))
}

/// The second pass shows that a reset forgets the first.
fn streams_twice() -> Result<bool, Error> {
    let (mut output, mut state, mut agreed) = (stream::ZERO_OUTPUT, [0.0; stream::STATE_LEN], 0);
    for _ in 0..2 {
        for (frame, wanted) in stream::SAMPLE_FRAMES.iter().zip(&stream::SAMPLE_OUTPUTS) {
            stream::step(frame, &mut output, &mut state)?;
            agreed += usize::from(is_near(&output, wanted, F32));
        }
        stream::reset(&mut state);
    }
    Ok(agreed == 2 * 80)
}

/// An observer needs more operators than `run` links.
fn is_observed() -> Result<bool, Error> {
    struct Rows(usize);
    impl Observer for Rows {
        fn wants_weights(&self, _: Site) -> bool {
            true
        }

        fn weights(&mut self, _: HeadId, _: usize, weights: &[f32]) {
            self.0 += usize::from(is_near(&[weights.iter().sum()], &[1.0], F32));
        }
    }
    let (mut output, mut buffer, mut rows) = (kwt::ZERO_OUTPUT, [0.0; kwt::BUFFER_LEN], Rows(0));
    kwt::observe(&kwt::SAMPLE_WINDOWS[0], &mut output, &mut buffer, &mut rows)?;
    Ok(rows.0 == kwt::LAYERS * kwt::HEADS * kwt::TOKENS
        && is_near(&output, &kwt::SAMPLE_OUTPUTS[0], F32))
}

type Case = fn() -> Result<bool, Error>;

const CASES: [(&str, Case); 9] = [
    ("kwt", gives!(kwt, kwt, |a, b| is_near(a, b, F32) && is_observed() == Ok(true))),
    ("masked", gives!(masked, masked, |a, b| is_near(a, b, F32))),
    ("ids", gives!(ids, ids, |a, b| is_near(a.as_flattened(), b.as_flattened(), F32))),
    (
        "two_sizes",
        gives!(two_sizes, two_sizes, |a, b| {
            is_near(&a.scores, &b.scores, F32) && is_near(&a.features, &b.features, F32)
        }),
    ),
    ("halves", gives!(halves, halves, |a, b| is_near(a.as_flattened(), b.as_flattened(), F16))),
    ("integers", gives!(integers, integers, |a, b| is_near(a, b, INT8))),
    ("whole_numbers", in_whole_numbers),
    ("stream", streams_twice),
    ("migrated", gives!(migrated, known, |a, b| is_near(a, b, F32))),
];

fn run_all(print: fn(core::fmt::Arguments<'_>)) {
    for (name, case) in CASES {
        match case() {
            Ok(true) => print(format_args!("{name}: ok")),
            Ok(false) => print(format_args!("{name}: wrong")),
            Err(error) => print(format_args!("{name}: {error}")),
        }
    }
}

#[cfg(target_os = "none")]
#[cortex_m_rt::entry]
fn main() -> ! {
    board::start();
    run_all(board::print);
    board::finish()
}

#[cfg(not(target_os = "none"))]
fn main() {
    run_all(|line| println!("{line}"));
}
