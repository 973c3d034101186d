//! What is refused, where external data may lie, and which axis holds the samples.

use std::fs;
use std::path::Path;

use anyhow::Result;
use attnscope_convert::graph::{Graph, Tensor, evaluate};
use attnscope_convert::onnx;
use attnscope_convert::samples::{PortShape, SampleFile};

use crate::cases::{CASES, counting, file, import, refused};

fn example() -> SampleFile {
    file(&[("x", counting(&[3, 4]))])
}

#[test]
fn one_message_names_every_node_that_cannot_run_and_is_needed() {
    let named = [
        "7 of its nodes",
        "TopK: \"sorter\"\n    sorting",
        "GRU: \"memory\"\n    a recurrent layer",
        "Conv: \"volume\"\n    it slides in 3 dimensions",
        "Relu: \"odd\"\n    its attribute \"leak\"",
        "other.Magic: \"foreign\"\n    its domain",
        "Reshape: \"reshaper\"\n    its shape or its places depend on the data",
        "If: \"chooser\"\n    its condition depends on the data",
    ];
    assert!(!refused(import("cannot run", &example()), &named).contains("unneeded"));
}

#[test]
fn a_quantised_graph_and_an_old_opset_are_refused_with_their_cures() {
    refused(import("quantised", &example()), &["already quantised", "--store int8"]);
    refused(import("opset 10", &example()), &["its opset is 10", "opset_version"]);
}

#[test]
fn names_cannot_steer_a_terminal() {
    let message = refused(import("escapes", &example()), &[r"name\u{1b}[2J\n", r"Op\u{1b}]0;"]);
    assert!(message.chars().all(|letter| letter == '\n' || !letter.is_control()));
}

#[test]
fn a_small_file_cannot_ask_for_endless_work() {
    for (name, what) in [
        ("huge tensor", "numbers in a tensor of [1000000, 1000000]"),
        ("huge folding", "steps of arithmetic on constants"),
        ("endless function", "functions and branches inside each other"),
        ("doubling functions", "nodes and initializers"),
    ] {
        refused(import(name, &example()), &[what, "than the limit"]);
    }
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let model = tempfile::NamedTempFile::new().unwrap();
    model.as_file().set_len(onnx::MAX_FILE_BYTES + 1).unwrap();
    refused(onnx::import(model.path(), &example()), &["more bytes than the limit"]);
}

#[test]
fn weights_without_a_graph_get_the_line_that_exports_one() {
    let model = tempfile::NamedTempFile::new().unwrap();
    for start in [&b"\x02\0\0\0\0\0\0\0{}"[..], b"PK\x03\x04", b"\x80\x02\x8a\x0a"] {
        fs::write(&model, start).unwrap();
        refused(onnx::import(model.path(), &example()), &["torch.onnx.export(model.eval()"]);
    }
}

/// Eight bytes that the model skips, and its four floats.
fn weights() -> Vec<u8> {
    [0.0_f32, 0.0, 10.0, 20.0, 30.0, 40.0].map(f32::to_le_bytes).concat()
}

fn run(model: &Path) -> Result<Vec<f32>> {
    let outputs =
        evaluate(&onnx::import(model, &example())?, &[counting(&[1, 4])], &mut |_, _| {})?;
    Ok(outputs[0].to_floats().into_owned())
}

#[test]
fn external_data_must_lie_beside_the_model() {
    let root = tempfile::tempdir().unwrap();
    let (model, data) = (root.path().join("in/model.onnx"), root.path().join("in/weights"));
    fs::create_dir(root.path().join("in")).unwrap();
    fs::write(root.path().join("weights"), weights()).unwrap();
    for name in ["external above", "external absolute"] {
        fs::write(&model, &CASES[name].model).unwrap();
        refused(run(&model), &["does not lie beside it"]);
    }
    fs::write(&model, &CASES["external"].model).unwrap();
    refused(run(&model), &["\"weights\"; copy that file beside it"]);
    fs::write(&data, &weights()[..20]).unwrap();
    refused(run(&model), &["it has 20 of at least 24 bytes"]);
    fs::write(&data, weights()).unwrap();
    assert_eq!(run(&model).unwrap(), [10.0, 21.0, 32.0, 43.0]);
}

#[test]
#[cfg(unix)]
fn a_link_to_external_data_may_lead_only_where_the_models_own_does() {
    use std::os::unix::fs::symlink;
    let root = tempfile::tempdir().unwrap();
    let at = |path| root.path().join(path);
    ["blobs", "snapshot"].into_iter().for_each(|folder| fs::create_dir(at(folder)).unwrap());
    fs::write(at("blobs/1"), &CASES["external"].model).unwrap();
    fs::write(at("blobs/2"), weights()).unwrap();
    symlink("../blobs/2", at("snapshot/weights")).unwrap();
    symlink("../blobs/1", at("snapshot/linked.onnx")).unwrap();
    assert_eq!(run(&at("snapshot/linked.onnx")).unwrap(), [10.0, 21.0, 32.0, 43.0]);
    fs::copy(at("blobs/1"), at("snapshot/copied.onnx")).unwrap();
    refused(run(&at("snapshot/copied.onnx")), &["a link that leads elsewhere"]);
}

/// The shape and the batch axis of each input, and then of each output.
fn ports(graph: &Graph) -> Vec<(Vec<usize>, Option<usize>)> {
    let ports = PortShape::of(graph, &[&graph.inputs[..], &graph.outputs].concat());
    ports.into_iter().map(|port| (port.shape, port.batch_axis)).collect()
}

#[test]
fn an_unnamed_batch_axis_is_one_whose_samples_do_not_mix_even_in_an_example_of_zeros() {
    for (name, given, shape, axis) in [
        ("batch first", &[5, 3, 2][..], &[1, 3, 2][..], Some(0)),
        ("time first", &[5, 3, 2], &[5, 1, 2], Some(1)),
        ("time first", &[5, 1, 2], &[5, 1, 2], Some(1)),
        ("no batch", &[5, 2], &[5, 2], None),
        ("no batch", &[7, 5, 2], &[5, 2], None),
    ] {
        let zeros = Tensor::floats(given, vec![0.0; given.iter().product()]);
        let found = ports(&import(name, &file(&[("x", zeros)])).unwrap());
        assert_eq!(found, vec![(shape.to_vec(), axis); 2], "{name} {given:?}");
    }
}

#[test]
fn each_port_has_its_own_batch_axis() {
    let graph =
        import("masked", &file(&[("mask", counting(&[3, 3])), ("x", counting(&[3, 3, 3]))]));
    let expected = [(vec![3, 3], None), (vec![3, 1, 3], Some(1)), (vec![1, 3, 3], Some(0))];
    assert_eq!(ports(&graph.unwrap()), expected);
}

#[test]
fn an_example_that_does_not_fit_is_refused_with_the_cure() {
    let given = |name, shape: &[usize]| import(name, &file(&[("x", counting(shape))]));
    refused(given("batch of 4", &[8, 3, 2]), &["export it again with a batch of 1"]);
    refused(given("batch first", &[8, 2, 3]), &["np.transpose(x, [0, 2, 1])"]);
    refused(given("masked", &[3, 1, 3]), &["lacks the input \"mask\"; it has [\"x\"]"]);
}
