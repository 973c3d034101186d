//! Files of samples.

use std::path::{Path, PathBuf};

use anyhow::Result;
use attnscope_convert::graph::{Kind, Tensor};
use attnscope_convert::samples::{PortShape, SampleFile, Samples};

use crate::cases::{counting, file, refused};

fn port(name: &str, shape: &[usize], kind: Kind, batch_axis: Option<usize>) -> PortShape {
    PortShape { name: name.into(), shape: shape.into(), kind, batch_axis }
}

/// Reads one sample of two numbers, for an input of this name and kind.
fn read_pair(name: &str, kind: Kind, values: [f32; 2]) -> Result<Samples> {
    let given = file(&[(name, Tensor::floats(&[1, 2], values.into()))]);
    Samples::read(&given, &[port(name, &[1, 2], kind, Some(0))], &[])
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/samples").join(name)
}

#[test]
fn every_type_reads_the_same_from_each_format() {
    for name in ["types.safetensors", "types.npz", "compressed.npz"] {
        let file = SampleFile::open(&fixture(name)).unwrap();
        for dtype in "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split(' ') {
            let tensor = file.get(dtype).unwrap().unwrap();
            assert_eq!(tensor.clone().into_kind(Kind::Float), counting(&[2, 3]), "{name} {dtype}");
            assert_eq!(tensor.kind() == Kind::Float, dtype.starts_with('f'));
        }
        let flags = Tensor::bools(&[2, 3], [false, true, true, true, true, true]);
        assert_eq!(file.get("bool").unwrap(), Some(&flags));
    }
}

#[test]
fn an_array_that_is_not_numbers_matters_only_if_it_is_asked_for() {
    let file = SampleFile::open(&fixture("types.npz")).unwrap();
    refused(file.get("texts"), &["\"texts\"", "it holds texts"]);
    refused(file.get("objects"), &["Python objects"]);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let cut = tempfile::NamedTempFile::new().unwrap();
    for name in ["types.safetensors", "types.npz"] {
        let bytes = std::fs::read(fixture(name)).unwrap();
        std::fs::write(&cut, &bytes[..bytes.len() - 30]).unwrap();
        refused(SampleFile::open(cut.path()), &["cut short"]);
    }
}

#[test]
fn samples_are_cut_along_the_batch_axis_and_stack_again() {
    let (input, output) =
        (port("in", &[2, 1, 2], Kind::Float, Some(1)), port("out", &[2], Kind::Float, None));
    let labels = Tensor::integers(&[3], vec![7, 8, 9]);
    let given = file(&[("x", counting(&[2, 3, 2])), ("y", counting(&[3, 2])), ("labels", labels)]);
    let samples =
        Samples::read(&given, std::slice::from_ref(&input), std::slice::from_ref(&output)).unwrap();
    assert_eq!(samples.inputs[1], [Tensor::floats(&[2, 1, 2], vec![2.0, 3.0, 8.0, 9.0])]);
    assert_eq!(samples.labels.unwrap()[2], Tensor::integers(&[], vec![9]));
    assert_eq!(input.stack(&samples.inputs.concat()), counting(&[2, 3, 2]));
    assert_eq!(output.stack(samples.outputs[0].as_ref().unwrap()), counting(&[3, 2]));
}

#[test]
fn an_input_with_no_batch_axis_may_be_given_once_for_all() {
    let ports =
        [port("a", &[1, 2], Kind::Float, Some(0)), port("mask", &[2, 2], Kind::Float, None)];
    let given = file(&[("a", counting(&[3, 2])), ("mask", counting(&[2, 2]))]);
    assert_eq!(Samples::read(&given, &ports, &[]).unwrap().inputs[2][1], counting(&[2, 2]));
}

#[test]
fn shapes_and_counts_that_do_not_fit_are_refused() {
    let ports =
        [port("a", &[1, 2, 3], Kind::Float, Some(0)), port("b", &[1], Kind::Float, Some(0))];
    let outputs = [port("out", &[1, 2], Kind::Float, Some(0))];
    let read = |a: &[usize], name, other: &[usize]| {
        let given = [("a", counting(a)), ("b", counting(&[4])), (name, counting(other))];
        Samples::read(&file(&given), &ports, &outputs)
    };
    read(&[4, 2, 3], "unrelated", &[9]).unwrap();
    refused(read(&[4, 3, 2], "b", &[4]), &["[samples, 2, 3]", "np.transpose(x, [0, 2, 1])"]);
    assert!(!refused(read(&[4, 2, 5], "b", &[4]), &["\"a\" is [4, 2, 5]"]).contains("transpose"));
    refused(read(&[4, 2, 3], "b", &[5]), &["\"a\" has 4 samples, but \"b\" has 5"]);
    refused(read(&[0, 2, 3], "b", &[0]), &["\"a\" has no samples"]);
    refused(read(&[4, 2, 3], "y", &[3, 2]), &["the output \"out\" has 3"]);
    refused(read(&[4, 2, 3], "labels", &[3]), &["\"labels\" has 3"]);
    for mask in ["mask", "attention_mask", "src_key_padding_mask", "attnMask"] {
        refused(read(&[4, 2, 3], mask, &[4, 2]), &[mask, "would be ignored"]);
    }
    refused(
        Samples::read(&file(&[("x", counting(&[4, 2, 3]))]), &ports, &[]),
        &["lacks the input \"a\""],
    );
}

#[test]
fn numbers_that_an_input_cannot_take_are_refused() {
    const LOWEST: f32 = f32::NEG_INFINITY;
    refused(read_pair("x", Kind::Float, [1.0, f32::NAN]), &["NaN at [0, 1]"]);
    refused(read_pair("x", Kind::Float, [LOWEST, 1.0]), &["-inf at [0, 0]"]);
    refused(read_pair("mask", Kind::Float, [0.0, f32::INFINITY]), &["inf at [0, 1]"]);
    refused(read_pair("ids", Kind::Integer, [1.0, 2.5]), &["2.5", "whole numbers"]);
    refused(read_pair("mask", Kind::Bool, [0.0, LOWEST]), &["true and false"]);
    read_pair("mask", Kind::Float, [LOWEST, 1.0]).unwrap();
    read_pair("onnx::Add_1", Kind::Float, [LOWEST, 0.0]).unwrap();
    let ids = read_pair("ids", Kind::Integer, [1.0, 2.0]).unwrap();
    assert_eq!(ids.inputs, [[Tensor::integers(&[1, 2], vec![1, 2])]]);
}
