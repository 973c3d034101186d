//! A user's own mask: under any name, and through an export.

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use crate::support::{Finished, Scratch, page_data, run};

type Mask<'a> = (&'a str, Dtype, &'a [usize], &'a [f32]);

const HIDDEN: f32 = f32::NEG_INFINITY;

/// A file of two heads whose three queries weigh their three keys alike, but for `masks`.
fn with(scratch: &Scratch, masks: &[Mask]) -> String {
    let zeros = ["q", "k", "v"].map(|name| (name, Dtype::F32, &[2, 3, 1][..], &[0.0; 6][..]));
    let tensors = Vec::from_iter(zeros.iter().chain(masks).map(|&(name, dtype, shape, values)| {
        let element = |&value: &f32| match dtype {
            Dtype::BOOL => vec![value as u8],
            Dtype::I64 => (value as i64).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        (name, dtype, shape, Vec::from_iter(values.iter().flat_map(element)))
    }));
    let views = tensors.iter().map(|(name, dtype, shape, bytes)| {
        (name, TensorView::new(*dtype, shape.to_vec(), bytes).unwrap())
    });
    scratch.write("qkv.safetensors", safetensors::serialize(views, None).unwrap())
}

fn export(file: &str) -> Finished {
    run(&["export", "--tensors", file, "-o", "-"])
}

#[test]
fn a_mask_whose_meaning_is_certain_is_applied() {
    let scratch = Scratch::new();
    let result = scratch.path("result.safetensors");
    for mask in [
        ("attention_mask", Dtype::I64, &[1, 3][..], &[1.0, 1.0, 0.0][..]),
        ("attention_mask", Dtype::BOOL, &[3], &[1.0, 1.0, 0.0]),
        ("attention_mask", Dtype::F32, &[1, 3], &[1.0, 1.0, 0.0]),
        ("attention_mask", Dtype::F32, &[1, 1, 1, 3], &[0.0, 0.0, f32::MIN]),
        ("attn_mask", Dtype::F32, &[1, 3], &[0.0, 0.0, HIDDEN]),
        ("attn_bias", Dtype::F32, &[3], &[2.0, 2.0, HIDDEN]),
    ] {
        let file = with(&scratch, &[mask]);
        run(&["attend", &file, "-o", &result]).ok();
        for file in [&file, &result] {
            let expected = json!(vec![[[[0.5, 0.5, 0.0]; 3]; 2]]);
            assert_eq!(export(file).json()["attention"], expected, "{mask:?}");
        }
    }
}

#[test]
fn any_other_mask_is_refused_by_name() {
    let scratch = Scratch::new();
    let flags = |name, dtype, shape| (name, dtype, shape, &[1.0, 1.0, 0.0][..]);
    for masks in [
        &[flags("attn_mask", Dtype::BOOL, &[1, 3][..])][..],
        &[flags("attn_mask", Dtype::F32, &[1, 3])],
        &[flags("attention_mask", Dtype::BOOL, &[1, 1, 1, 3])],
        &[flags("attention_mask", Dtype::I64, &[3, 1])],
        &[flags("key_padding_mask", Dtype::BOOL, &[1, 3])],
        &[flags("Mask", Dtype::F32, &[3])],
        &[flags("keep", Dtype::BOOL, &[3])],
        &[flags("position_bias", Dtype::F32, &[3])],
        &[flags("rel_bias", Dtype::F32, &[3])],
        &[flags("cu_seqlens", Dtype::I64, &[3])],
        &[flags("lengths", Dtype::I64, &[3])],
        &[flags("attention_mask", Dtype::BOOL, &[3]), flags("mask", Dtype::BOOL, &[3])],
    ] {
        let (file, words) = (with(&scratch, masks), [masks[0].0, "under the name \"mask\""]);
        run(&["attend", &file, "-o", &scratch.path("result")]).fails(1, &words);
        export(&file).fails(1, &words);
    }
}

#[test]
fn an_export_opens_with_every_masked_cell_and_every_true_zero() {
    let scratch = Scratch::new();
    let gap = [0.0, HIDDEN, 0.0];
    // In the second head, the weight that underflows to 0 lies where the first head is masked.
    let by_head = [0.0, 0.0, HIDDEN, HIDDEN, 0.0, -1000.0];
    let [direct, page] = ["direct.html", "page.html"].map(|name| scratch.path(name));
    for (shape, terms, bitmaps) in
        [(&[3][..], &gap[..], json!(["SQA="])), (&[2, 1, 3], &by_head, json!(["JIA=", "kgA="]))]
    {
        let file = with(&scratch, &[("mask", Dtype::F32, shape, terms)]);
        run(&["export", "--tensors", &file, "-o", &direct]).ok();
        for saved in ["saved.json", "saved.safetensors"].map(|name| scratch.path(name)) {
            run(&["export", "--tensors", &file, "-o", &saved]).ok();
            run(&["export", "--tensors", &saved, "-o", &page]).ok();
            let [found, expected] = [&page, &direct].map(|path| page_data(path));
            assert_eq!(found["attentions"][0]["cells"], expected["attentions"][0]["cells"]);
            assert_eq!(export(&saved).json()["masked"]["attention"][0], bitmaps);
        }
    }
}
