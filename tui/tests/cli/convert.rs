//! `attnscope convert` and `run`. The fixtures are PyTorch's, from `fixtures/networks/make.py`.

use std::fs;
use std::path::Path;

use attnscope_convert::network::{LoadedNetwork, Windows};
use attnscope_engine::tensors::Tensor;
use attnscope_engine::trace::{Lens, Measure, WhatIf};
use attnscope_kernel::dot;

use crate::layer::{altered, assert_near, entry, read};
use crate::support::{Finished, Scratch, fixtures, run};

/// Flags that spare a refusal the search through every stride.
const LINEAR: &str = "--stride 1 --padding 0";

type Tensors = Vec<(String, Tensor)>;

/// A network and its example, either of which a test may change, and a folder for the results.
struct Case {
    scratch: Scratch,
    weights: String,
    example: String,
}

impl Case {
    fn new(name: &str) -> Self {
        let [weights, example] =
            ["", "-example"].map(|end| format!("networks/{name}{end}.safetensors"));
        Case { scratch: Scratch::new(), weights, example }
    }

    fn with_weights(self, change: impl FnOnce(&mut Tensors)) -> Self {
        Case {
            weights: altered(&self.scratch, "weights.safetensors", &self.weights, change),
            ..self
        }
    }

    fn with_example(self, change: impl FnOnce(&mut Tensors)) -> Self {
        Case {
            example: altered(&self.scratch, "example.safetensors", &self.example, change),
            ..self
        }
    }

    /// Adds `offset` to every output, in the head's bias and in the example.
    fn with_offset(self, offset: f32) -> Self {
        let add = |all: &mut Tensors, name| {
            entry(all, name).values.iter_mut().for_each(|it| *it += offset)
        };
        self.with_weights(|all| add(all, "out.bias")).with_example(|all| add(all, "y"))
    }

    /// Makes the example `count` windows long, by cutting it short or repeating it.
    fn with_windows(self, count: usize) -> Self {
        self.with_example(|all| {
            for name in ["x", "y"] {
                let Tensor { shape, values, .. } = entry(all, name);
                let len = values.len() / shape[0] * count;
                (shape[0], *values) = (count, values.iter().copied().cycle().take(len).collect());
            }
        })
    }

    fn image(&self) -> String {
        self.scratch.path("network.img")
    }

    fn convert(&self, flags: &str) -> Finished {
        let usual = ["convert", &self.weights, "--example", &self.example, "-o", &self.image()];
        run(&Vec::from_iter(usual.into_iter().chain(flags.split_whitespace())))
    }

    fn run(&self, image: &str) -> Finished {
        run(&["run", image, "--input", &self.example, "-o", &self.scratch.path("out.safetensors")])
    }

    #[track_caller]
    fn assert_runs_as_pytorch(&self, image: &str, bound: f32) {
        self.run(image).ok();
        let (found, wanted) =
            (read(&self.scratch.path("out.safetensors"), "output"), read(&self.example, "y"));
        assert_eq!(found.shape, wanted.shape);
        assert_near(&found.values, &wanted.values, bound);
    }

    #[track_caller]
    fn is_refused(&self, flags: &str, phrases: &[&str]) {
        self.convert(flags).fails(1, phrases);
        assert!(!Path::new(&self.image()).exists());
    }
}

#[test]
fn each_design_is_found_and_runs_as_in_pytorch() {
    let designs: [(&str, &[&str]); 4] = [
        (
            "plain",
            &["Linear 3 → 8 (stem)\n", "2 heads, norm last, ReLU of 6\n", "pooling      mean\n"],
        ),
        (
            "every-part",
            &[
                "kernel 4, stride 3, padding 2, GELU, × √8",
                "class token  cls",
                "a table (pos)",
                "4 heads, norm first, GELU",
                "LayerNorm (norm)",
                "max, without the class token",
                "LayerNorm (before_head), Linear 8 → 8 (hidden), GELU, Linear 8 → 4 (out)",
            ],
        ),
        ("by-frame", &["padding 1,2, ReLU", "sinusoids", "3 heads, norm last, ReLU of 7, causal"]),
        (
            "one-of-each",
            &["Linear 1 → 8", "1 head,", "LayerNorm without parameters", "first token"],
        ),
    ];
    for (name, phrases) in designs {
        let case = Case::new(name);
        let report = case.convert("").ok();
        for phrase in phrases.iter().chain(&["Flash: ", "RAM: ", "Stack: ", "Nucleo-F4", "fits"]) {
            assert!(report.contains(phrase), "no {phrase:?} in {report}");
        }
        case.assert_runs_as_pytorch(&case.image(), 1e-5);
        assert!(
            case.convert("--store f16")
                .ok()
                .contains("In f16, on the example, the outputs move by 0.")
        );
        case.assert_runs_as_pytorch(&case.image(), 1e-2);
    }
}

#[test]
fn names_and_axes_of_size_one_do_not_matter_outside_the_blocks() {
    let case = Case::new("every-part").with_weights(|all| {
        let loose = all.iter_mut().filter(|(name, _)| !name.starts_with("blocks"));
        for (index, (name, tensor)) in loose.enumerate() {
            // Only their last letters tell which go together.
            let (module, part) = name.split_once('.').unwrap_or((name, ""));
            *name = format!("{}{}", part.len(), &module[module.len() - 2..]);
            tensor.shape.insert(index % 2, 1);
        }
    });
    case.convert("").ok();
    case.assert_runs_as_pytorch(&case.image(), 1e-5);
}

#[test]
fn of_equal_designs_the_simplest_is_taken_and_other_attention_is_named() {
    // In one block, the last token sees everything with or without a causal mask.
    let case = Case::new("last-token");
    let simplest = case.convert("");
    assert!(simplest.stderr.contains("--causal yes gives the same outputs with other attention"));
    assert!(!simplest.ok().contains("causal"));
    let pinned = case.convert("--causal");
    assert_eq!(pinned.stderr, "");
    assert!(pinned.ok().contains("causal"));
}

#[test]
fn designs_that_fit_and_differ_elsewhere_need_a_flag() {
    // Where a window's frames are all alike, so is the attention of any number of heads.
    let alike = Case::new("alike");
    let case = Case { example: alike.example, ..Case::new("plain") };
    let others = "--stride 1 --causal no --pooling mean";
    case.is_refused("", &["cannot tell", "leaves open --causal, --heads, --pooling, --stride"]);
    case.is_refused(others, &["give --heads 1 or --heads 2"]);
    case.convert(&format!("{others} --heads 2")).ok();
    Case::new("plain").assert_runs_as_pytorch(&case.image(), 1e-5);
}

#[test]
fn an_offset_in_the_outputs_lets_no_wrong_design_through() {
    for windows in [8, 1] {
        let case = || Case::new("plain").with_windows(windows);
        for offset in [0.0, 1000.0] {
            let found = case().with_offset(offset).convert("");
            assert!(!found.stderr.contains("same outputs"), "{}", found.stderr);
            assert!(found.ok().contains("2 heads, norm last, ReLU"));
        }
        // As dropout would, this moves each output a little.
        let noisy = case().with_offset(1000.0).with_example(|all| {
            let y = entry(all, "y").values.iter_mut().enumerate();
            y.for_each(|(at, y)| *y += 0.02 * (at as f32).sin());
        });
        noisy.is_refused(LINEAR, &["reproduces the example", "dropout"]);
    }
}

#[test]
fn what_the_rounding_of_large_outputs_hides_is_said() {
    let found = Case::new("plain").with_offset(101_325.0).convert("--heads 2");
    assert!(found.stderr.contains("rounding can hide") && !found.stderr.contains("same outputs"));
    assert!(found.ok().contains("2 heads, norm last, ReLU"));
    Case::new("plain").with_offset(3e6).is_refused(LINEAR, &["cannot tell", "rounding can hide"]);
}

#[test]
fn outputs_that_an_offset_makes_coarse_get_a_warning() {
    let warning = "more than 5%, likely because they are far from zero";
    let found = Case::new("plain").with_offset(10_000.0).convert("--store int8");
    assert!(found.stderr.contains(warning), "{}", found.stderr);
    assert!(!found.ok().contains("move by 0."));
    assert_eq!(Case::new("plain").convert("--store f16").stderr, "");
}

#[test]
fn calibration_on_few_windows_gets_a_note() {
    let convert = |windows| Case::new("plain").with_windows(windows).convert("--store int8");
    assert!(convert(199).stderr.contains("calibrated on only 199 windows"));
    assert!(!convert(200).stderr.contains("calibrated"));
    // One window has no variation to give a share of.
    assert!(convert(1).ok().contains("on the example, the outputs move by an RMS of "));
}

#[test]
fn the_code_and_stack_in_the_report_are_a_little_over_the_benchmarks() {
    let figures = fs::read(fixtures().join("../../benches/mcu/network.json")).unwrap();
    let figures: serde_json::Value = serde_json::from_slice(&figures).unwrap();
    for store in ["f32", "int8"] {
        let report = Case::new("plain").convert(&format!("--store {store}")).ok();
        for (name, before) in [("code", "and up to "), ("stack", "Stack: up to ")] {
            let said = report.split_once(before).unwrap().1.split(' ').next().unwrap();
            let measured = figures[store]["m4 (C, opt-level s)"][name].as_f64().unwrap();
            let ratio = said.parse::<f64>().unwrap() / measured;
            assert!((1.0..1.2).contains(&ratio), "{store} {name}: {said} for {measured}");
        }
    }
}

#[test]
fn a_refusal_names_the_padding_that_is_never_tried() {
    let case = Case::new("every-part");
    let wrong = "--stride 3 --heads 2 --norm first --activation gelu --causal no --scale-stem";
    case.is_refused(wrong, &["causes:\n- the stem's padding is over 4", "give --padding"]);
    assert!(!case.convert(&format!("{wrong} --padding 2")).stderr.contains("never tried"));
}

#[test]
fn flags_pin_every_choice() {
    let case = Case::new("every-part");
    let right = [
        ("--stride 3", "--stride 2"),
        ("--padding 2", "--padding 1,2"),
        ("--stem-activation gelu", "--stem-activation none"),
        ("--scale-stem", "--scale-stem no"),
        ("--heads 4", "--heads 2"),
        ("--norm first", "--norm last"),
        ("--activation gelu", "--activation relu"),
        ("--causal no", "--causal"),
        ("--pooling max", "--pooling mean"),
        ("--skip-class-token", "--skip-class-token no"),
        ("--head-activation gelu", "--head-activation relu"),
        ("--tensor final-norm=norm", "--tensor final-norm=before_head"),
    ];
    let all = right.map(|(right, _)| right).join(" ") + " --positions table";
    for (right, wrong) in right {
        case.is_refused(&all.replace(right, wrong), &["reproduces the example"]);
    }
    case.is_refused("--heads 3", &["width of 8", "1, 2, 4, 8"]);
    case.is_refused("--positions sinusoids", &["a table of positions"]);
    case.is_refused("--tensor stem=out", &["it may be stem.weight"]);
    case.is_refused("--pooling none", &["no design leads", "--pooling"]);
    case.convert("--tensor tail=out").fails(2, &["PART=NAME"]);
    case.convert(&all).ok();
}

#[test]
fn a_refusal_gives_the_nearest_design_and_the_likely_cause() {
    Case::new("silu")
        .is_refused(LINEAR, &["The nearest is off by", "2 heads", "dropout", "convert lacks"]);
    let swap_axes = |all: &mut Tensors| {
        let x = entry(all, "x");
        let (frames, channels, old) = (x.shape[1], x.shape[2], x.values.clone());
        for (at, value) in x.values.iter_mut().enumerate() {
            let within = at % (frames * channels);
            *value = old[at - within + within % frames * channels + within / frames];
        }
        x.shape.swap(1, 2);
    };
    for name in ["plain", "every-part"] {
        Case::new(name)
            .with_example(swap_axes)
            .is_refused(LINEAR, &["channels first", "transpose"]);
    }
    let softmax = |all: &mut Tensors| {
        entry(all, "y").values.chunks_mut(4).for_each(attnscope_kernel::softmax)
    };
    Case::new("plain").with_example(softmax).is_refused(LINEAR, &["the result of a softmax"]);
}

#[test]
fn a_tensor_that_is_not_used_is_refused_until_it_is_ignored() {
    let extra = |all: &mut Tensors| all.push(("gate".into(), Tensor::new([5, 7], vec![0.5; 35])));
    let case = Case::new("plain").with_weights(extra);
    case.is_refused(LINEAR, &["gate [5, 7]", "--ignore"]);
    case.is_refused("--ignore gat", &["--ignore gat names none"]);
    case.convert("--ignore gate").ok();

    // This one has the shape of a class token, so only the outputs show that it is none.
    let mean = |all: &mut Tensors| all.push(("mean".into(), Tensor::new([8], vec![0.1; 8])));
    Case::new("plain").with_weights(mean).is_refused(LINEAR, &["class token  mean"]);

    let case = Case::new("plain").with_weights(|all| {
        let first = |(name, tensor): &(String, Tensor)| {
            Some((format!("layer.{}", name.strip_prefix("blocks.0.")?), tensor.clone()))
        };
        all.extend(Vec::from_iter(all.iter().filter_map(first)));
    });
    case.is_refused(LINEAR, &["--ignore layer"]);
    case.convert("--ignore layer").ok();
}

#[test]
fn bad_files_are_explained() {
    let weights = |change: fn(&mut Tensors), phrase| {
        Case::new("plain").with_weights(change).is_refused("", &[phrase])
    };
    weights(
        |all| all.retain(|(name, _)| !name.starts_with("blocks")),
        "no nn.TransformerEncoderLayer",
    );
    weights(
        |all| all.retain(|(name, _)| name != "blocks.1.norm2.weight"),
        "no blocks.1.norm2.weight",
    );
    weights(|all| entry(all, "blocks.1.linear1.weight").shape.reverse(), "call for [6, 8]");
    weights(|all| entry(all, "out.bias").values[2] = f32::NAN, "out.bias[2] is NaN");
    weights(|all| all.retain(|(name, _)| !name.starts_with("stem")), "x has 3 channels");

    let example = |change: fn(&mut Tensors), phrase| {
        Case::new("plain").with_example(change).is_refused("", &[phrase])
    };
    example(|all| all.retain(|(name, _)| name != "y"), "no tensor \"y\"");
    example(|all| entry(all, "x").shape = vec![24, 3], "must be [n, frames, channels]");
    example(|all| entry(all, "x").values[4] = f32::INFINITY, "x[0, 1, 1] is inf");
    example(|all| entry(all, "y").shape.reverse(), "the number of windows");
    example(|all| entry(all, "y").values.fill(0.0), "all zeros");

    let Case { weights, example, scratch } = Case::new("plain");
    run(&["convert", &weights, "--example", &example, "-o", &scratch.path("a.txt")])
        .fails(2, &[".img, .rs or .h"]);
}

#[test]
fn run_refuses_other_windows_and_other_files() {
    let (case, stored) = (Case::new("plain"), "networks/every-part-v2.img");
    case.run(stored).fails(1, &["x is [8, 3, 3]", "[n, 11, 3]"]);
    case.run(&case.weights).fails(1, &["not a flash image"]);
    case.run("stored/bert.img").fails(1, &["a text model"]);
    let mut damaged = fs::read(fixtures().join(stored)).unwrap();
    damaged[2000] ^= 1;
    case.run(&case.scratch.write("damaged.img", damaged)).fails(1, &["checksum"]);
    let huge =
        Case::new("every-part").with_example(|all| entry(all, "x").values[40..50].fill(3e38));
    huge.run(stored).fails(1, &["NaN or infinity for window 1"]);
}

/// The file is as version 2 first wrote a network. Never make it again.
#[test]
fn a_stored_image_still_runs() {
    Case::new("every-part").assert_runs_as_pytorch("networks/every-part-v2.img", 1e-5);
}

#[test]
fn the_trace_of_a_window_has_pytorchs_attention_and_outputs() {
    let case = Case::new("plain");
    case.convert("").ok();
    let network = LoadedNetwork::open(Path::new(&case.image())).unwrap();
    let windows = Windows::open(&fixtures().join(&case.example), network.design()).unwrap();
    let trace = attnscope_engine::network::trace(&network, &windows, 5).unwrap();
    let wanted = read(&case.example, "attention").values;
    for (row, wanted) in wanted[5 * 18..][..18].chunks(3).enumerate() {
        let head = trace.primary().head(0, row / 3).unwrap();
        assert_near(&head.stages(row % 3, WhatIf::default()).unwrap().weights, wanted, 1e-6);
    }
    // A key contributes its weight times the size of its value after the output projection.
    let value = trace.primary().head(0, 0).unwrap().value(0);
    let projection = read(&case.weights, "blocks.0.self_attn.out_proj.weight").values;
    let squares = projection.chunks(8).map(|row| dot(value, &row[..4]).unwrap().powi(2));
    let lens = Lens { measure: Measure::Contribution, ..Lens::default() };
    let contribution = trace.primary().map(0, 0, lens).unwrap().row(0).unwrap()[0];
    assert_near(&[contribution], &[wanted[5 * 18] * squares.sum::<f32>().sqrt()], 1e-5);

    assert_near(trace.signal.unwrap().scores(0), &read(&case.example, "y").values[20..24], 1e-5);
    assert!(
        attnscope_engine::network::trace(&network, &windows, 8)
            .unwrap_err()
            .to_string()
            .contains("has 8 windows")
    );
}
