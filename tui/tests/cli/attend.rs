//! `attend` and `--tensors`, on files whose results can be worked out by hand.

use attnscope_engine::tensors::{Tensor, TensorFile};
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use crate::support::{Finished, Scratch, assert_close, run};

type Stored = (Dtype, Vec<usize>, Vec<u8>);

fn floats(shape: &[usize], values: &[f32]) -> Stored {
    (Dtype::F32, shape.to_vec(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

fn zeros(shape: &[usize]) -> Stored {
    floats(shape, &vec![0.0; shape.iter().product()])
}

/// Two queries that look alike at three keys, whose values are 3, 6 and 9, but for `changes`.
fn save(scratch: &Scratch, changes: &[(&str, Stored)], metadata: &[(&str, &str)]) -> String {
    let usual =
        [("q", zeros(&[2, 4])), ("k", zeros(&[3, 4])), ("v", floats(&[3, 1], &[3.0, 6.0, 9.0]))];
    let tensors = usual.iter().chain(changes).map(|(name, (dtype, shape, bytes))| {
        (*name, TensorView::new(*dtype, shape.clone(), bytes).unwrap())
    });
    let tensors: std::collections::HashMap<_, _> = tensors.collect();
    let metadata =
        metadata.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    scratch.write("in.safetensors", safetensors::serialize(tensors, Some(metadata)).unwrap())
}

fn attend(scratch: &Scratch, changes: &[(&str, Stored)], flags: &[&str]) -> Finished {
    run(&[&["attend", &save(scratch, changes, &[]), "-o", &scratch.path("out")], flags].concat())
}

#[track_caller]
fn assert_output(changes: &[(&str, Stored)], flags: &[&str], expected: &[f32]) -> Tensor {
    let scratch = Scratch::new();
    attend(&scratch, changes, flags).ok();
    let file = TensorFile::open(scratch.path("out").as_ref()).unwrap();
    assert_close(&json!(file.require("output").unwrap().values), &json!(expected), 1e-5, "output");
    file.require("weights").unwrap()
}

#[test]
fn windows_follow_the_contract() {
    assert_eq!(assert_output(&[], &[], &[6.0, 6.0]).shape, [1, 2, 3]);
    assert_eq!(assert_output(&[], &["--causal"], &[4.5, 6.0]).values[..3], [0.5, 0.5, 0.0]);
    assert_eq!(
        assert_output(&[], &["--causal", "--offset", "-1"], &[0.0, 3.0]).values[..3],
        [0.0; 3]
    );
    assert_output(&[], &["--look-back", "0"], &[7.5, 9.0]);
    assert_output(&[], &["--offset=0", "--look-ahead=1"], &[4.5, 6.0]);
}

fn integers(shape: &[usize], values: &[i8]) -> Stored {
    (Dtype::I8, shape.to_vec(), values.iter().map(|value| value.cast_unsigned()).collect())
}

/// One query whose scores are 0, 1 and -2, with values of 5, -64 and 63.5, but for `changes`.
fn int8_file(changes: &[(&'static str, Stored)]) -> Vec<(&'static str, Stored)> {
    let usual = [
        ("q", integers(&[1, 4], &[4, 0, 0, 0])),
        ("k", integers(&[3, 4], &[0, 0, 0, 0, 64, 0, 0, 0, -128, 0, 0, 0])),
        ("v", integers(&[3, 1], &[10, -128, 127])),
        ("q_scale", floats(&[], &[0.25])),
        ("k_scale", floats(&[1], &[1.0 / 32.0])),
        ("v_scale", floats(&[1], &[0.5])),
    ];
    usual.into_iter().chain(changes.iter().cloned()).collect()
}

/// The one output, and the weights.
fn results(changes: &[(&str, Stored)], flags: &[&str]) -> (f32, Vec<f32>) {
    let scratch = Scratch::new();
    attend(&scratch, changes, flags).ok();
    let file = TensorFile::open(scratch.path("out").as_ref()).unwrap();
    (file.require("output").unwrap().values[0], file.require("weights").unwrap().values)
}

#[test]
fn int8_files_run_through_the_integer_kernel() {
    let powers = [0.0, 1.0, -2.0].map(f32::exp);
    let exact = powers.map(|power| power / powers.iter().sum::<f32>());
    let (output, weights) = results(&int8_file(&[]), &[]);
    assert_close(&json!(weights), &json!(exact), 2e-3, "weights");
    assert!((output - (5.0 * exact[0] - 64.0 * exact[1] + 63.5 * exact[2])).abs() < 0.1);
    assert_eq!((output * 512.0).fract(), 0.0, "{output} is not a multiple of v_scale / 256");

    let scratch = Scratch::new();
    let exported =
        run(&["export", "--tensors", &save(&scratch, &int8_file(&[]), &[]), "-o", "-"]).json();
    assert_close(&exported["attention"], &json!([[[weights]]]), 1e-6, "attention");
}

#[test]
fn int8_has_windows_and_masks_that_hide() {
    let alone = (63.5, vec![0.0, 0.0, 1.0]);
    assert_eq!(results(&int8_file(&[]), &["--look-back=0"]), alone);
    let boolean = (Dtype::BOOL, vec![3], vec![0, 0, 1]);
    for mask in [boolean, floats(&[3], &[f32::MIN, f32::NEG_INFINITY, 0.0])] {
        assert_eq!(results(&int8_file(&[("mask", mask)]), &[]), alone);
    }
    assert_eq!(results(&int8_file(&[]), &["--causal", "--offset=-1"]), (0.0, vec![0.0; 3]));
}

#[test]
fn store_int8_rounds_floats_to_their_largest_value() {
    let v = [("v", floats(&[3, 1], &[-127.0, 0.0, 3.4]))];
    assert!(
        (results(&v, &["--store=int8", "--look-back=0", "--offset=2", "--max-error=20%"]).0 - 3.0)
            .abs()
            < 1e-5
    );
    assert!((results(&v, &["--store=int8"]).0 + 124.0 / 3.0).abs() < 0.01);
}

#[test]
fn store_int8_is_refused_where_it_is_too_far_from_floats() {
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(4));
    let [q, mut k, mut v] =
        [(); 3].map(|()| Vec::from_iter((0..512).map(|_| 4.0 * rng.f32() - 2.0)));
    let attend = |k: &[f32], v: &[f32], flags: &[&str]| {
        let tensors =
            [("q", &q[..]), ("k", k), ("v", v)].map(|(name, it)| (name, floats(&[32, 16], it)));
        attend(&scratch, &tensors, flags)
    };
    attend(&k, &v, &["--store=int8", "--causal"]).ok();
    attend(&k, &v, &["--store=int8", "--max-error=0.1%"]).fails(1, &["the limit is 0.10%"]);
    attend(&k, &v, &["--max-error=1%"]).fails(2, &["--store int8"]);

    let usual = std::mem::replace(&mut k[3], 500.0);
    attend(&k, &v, &["--store=int8"]).fails(1, &["moves by 0.", "largest value of k"]);
    attend(&k, &v, &["--store=int8", "--max-error=1"]).ok();
    // The output is then near in size, and wrong in all that varies.
    k[3] = usual;
    v.iter_mut().for_each(|value| *value += 1000.0);
    attend(&k, &v, &["--store=int8"]).fails(1, &["the output is off by"]);
}

#[test]
fn what_int8_cannot_do_is_refused_with_the_cause() {
    let refuses = |changes: &[(&'static str, Stored)], flags: &[&str], phrase| {
        attend(&Scratch::new(), &int8_file(changes), flags).fails(1, &[phrase]);
    };
    refuses(&[("k", zeros(&[3, 4]))], &[], "q is I8, k is F32 and v is I8");
    refuses(&[("k_scale", floats(&[3], &[1.0; 3]))], &[], "k_scale is [3]");
    refuses(&[("v_scale", floats(&[1], &[f32::NAN]))], &[], "v_scale is NaN");
    refuses(&[("q_scale", floats(&[1], &[-1.0]))], &[], "q_scale is -1");
    refuses(&[("v_zero_point", integers(&[1], &[3]))], &[], "v_zero_point is not 0");
    refuses(&[("mask", floats(&[3], &[0.0, 0.5, 0.0]))], &[], "the mask holds 0.5");
    refuses(&[], &["--softcap=3"], "no softcap");
    refuses(&[], &["--scale=-1"], "cannot be negative");
    refuses(&[], &["--store=f16"], "the tensors are int8");
    attend(&Scratch::new(), &int8_file(&[])[..5], &[]).fails(1, &["needs a scale", "v_scale"]);
    run(&["show", "the dog", "--store=int8"]).fails(2, &["attnscope pack"]);
    run(&["heads", "--store=int8"]).fails(1, &["attnscope pack"]);
}

#[test]
fn the_order_is_scale_softcap_mask() {
    let scores = [("q", floats(&[1, 1], &[1.0])), ("k", floats(&[3, 1], &[0.0, 1.0, 50.0]))];
    let mask = ("mask", floats(&[3], &[1.0, 0.0, f32::NEG_INFINITY]));
    let odds = (2.0 * (3.0_f32 / 2.0).tanh() - 1.0).exp();
    let expected = (3.0 + 6.0 * odds) / (1.0 + odds);
    assert_output(
        &[&scores[..], &[mask]].concat(),
        &["--scale", "3", "--softcap", "2"],
        &[expected],
    );
}

#[test]
fn heads_share_keys_and_masks_broadcast() {
    let values = floats(&[2, 3, 1], &[1.0, 2.0, 3.0, 10.0, 20.0, 30.0]);
    let mask = (Dtype::BOOL, vec![1, 1, 1, 3], vec![1, 1, 0]);
    let grouped =
        [("q", zeros(&[1, 4, 1, 4])), ("k", zeros(&[2, 3, 4])), ("v", values), ("mask", mask)];
    assert_output(&grouped, &[], &[1.5, 1.5, 15.0, 15.0]);
}

#[test]
fn half_precision_is_read_and_stored() {
    let halves = [3.0, 6.0, 9.0].map(|value| f16::from_f32(value).to_le_bytes()).concat();
    assert_output(&[("v", (Dtype::F16, vec![3, 1], halves))], &[], &[6.0, 6.0]);
    let brains = [3.0, 6.0, 9.0].map(|value| bf16::from_f32(value).to_le_bytes()).concat();
    assert_output(&[("v", (Dtype::BF16, vec![3, 1], brains))], &[], &[6.0, 6.0]);
    let large = [("v", floats(&[3, 1], &[2049.0, 65500.0, 0.0]))];
    assert_output(
        &large,
        &["--store=f16", "--offset=0", "--causal", "--look-back=0"],
        &[2048.0, 65504.0],
    );
}

#[test]
fn bad_tensors_are_named_and_the_old_result_stays() {
    let scratch = Scratch::new();
    let old = scratch.write("out", "the old result");
    let huge = |rows| floats(&[rows, 1], &vec![1e30; rows]);
    for (changes, phrase) in [
        (vec![("k", zeros(&[3, 5]))], "q is [2, 4], k is [3, 5]"),
        (vec![("v", zeros(&[2, 1]))], "the same number of rows"),
        (
            vec![("q", zeros(&[3, 2, 4])), ("k", zeros(&[2, 3, 4])), ("v", zeros(&[2, 3, 1]))],
            "multiple",
        ),
        (vec![("q", zeros(&[2, 1, 2, 4]))], "a batch of 2"),
        (vec![("q", zeros(&[0, 4]))], "empty"),
        (vec![("v", floats(&[3, 1], &[0.0, f32::NAN, 0.0]))], "v[1, 0] is NaN"),
        (vec![("q", huge(2)), ("k", huge(3))], "query 0 and key 0 overflows f32"),
        (
            vec![("mask", zeros(&[2, 2]))],
            "does not broadcast to [heads, queries, keys] = [1, 2, 3]",
        ),
        (vec![("mask", floats(&[1], &[f32::INFINITY]))], "mask[0] is inf"),
        (vec![("mask", (Dtype::U8, vec![3], vec![1; 3]))], "save it as bool"),
        (vec![("k", (Dtype::I8, vec![3, 4], vec![0; 12]))], "is I8"),
        (
            vec![
                ("q", zeros(&[40_000, 1])),
                ("k", zeros(&[40_000, 1])),
                ("v", zeros(&[40_000, 1])),
            ],
            "limit",
        ),
    ] {
        attend(&scratch, &changes, &[]).fails(1, &[phrase]);
        assert_eq!(std::fs::read_to_string(&old).unwrap(), "the old result");
    }
}

#[test]
fn files_of_other_kinds_are_recognised() {
    let scratch = Scratch::new();
    let input = save(&scratch, &[], &[]);
    let whole = std::fs::read(&input).unwrap();
    for (bytes, phrase) in [
        (&whole[..whole.len() - 1], "cut short"),
        (b"PK\x03\x04 archive", "torch.save"),
        (b"", "0 bytes"),
    ] {
        run(&["attend", &scratch.write("bad", bytes), "-o", &scratch.path("out")])
            .fails(1, &[phrase]);
    }
    run(&["attend", "bert/model.safetensors", "-o", &scratch.path("out")])
        .fails(1, &["no tensor \"q\""]);
    run(&["attend", &input, "-o", &input]).fails(1, &["would replace the input"]);
}

#[test]
fn a_files_labels_and_rules_are_shown() {
    let scratch = Scratch::new();
    let export =
        |metadata: &[_]| run(&["export", "--tensors", &save(&scratch, &[], metadata), "-o", "-"]);
    let found =
        export(&[("tokens", r#"["a", "b", "\u001b"]"#), ("rules", r#"{"causal": true}"#)]).json();
    let third = 1.0 / 3.0;
    let expected = json!({
        "tokens": ["a", "b", r"\u{1b}"],
        "query_tokens": ["b", r"\u{1b}"],
        "attention": [[[[0.5, 0.5, 0.0], [third, third, third]]]],
    });
    assert_close(&found, &expected, 1e-6, "export");
    export(&[("tokens", r#"["a"]"#)]).fails(1, &["1 labels for 3 keys"]);
    export(&[("tokens", "a b c")]).fails(1, &["json.dumps"]);
}
