//! Text models in int8 as each version of the format stored them, in `tests/fixtures/stored/text`.

use std::fs;
use std::path::Path;

use attnscope_convert::graph::Tensor;
use attnscope_convert::measure::distance;
use attnscope_convert::open;
use attnscope_convert::pack::{PackOptions, Precision};
use attnscope_model::internal::CRC;
use attnscope_model::{Image, ImageError};
use serde_json::Value;

use crate::helpers::{logits, packed, relative_error};
use crate::support::read;

fn stored(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/stored/text");
    fs::read(folder.join(name)).unwrap()
}

/// The logits that `image` gives now, and those that the file `name` has for the same ids.
fn now_and_then(image: &[u8], name: &str) -> [Vec<f32>; 2] {
    let gave: Value = serde_json::from_slice(&stored(name)).unwrap();
    let ids: Vec<u32> = serde_json::from_value(gave[0]["ids"].clone()).unwrap();
    let image = Image::parse(image).unwrap();
    let model = if image.has_integers() { image.integer_model() } else { image.model() };
    let now = logits(&model, image.plan().unwrap(), &ids, &mut ());
    [now, serde_json::from_value(gave[0]["logits"].clone()).unwrap()]
}

#[test]
fn version_2_is_refused_on_a_chip_and_migrates_to_nearly_the_same_logits() {
    for name in ["bert", "gpt2", "modernbert", "qwen2"] {
        let old = stored(&format!("{name}-v2.img"));
        let refusal = Image::parse(&old).unwrap_err();
        assert!(
            refusal == ImageError::OldIntegers && refusal.to_string().contains("convert OLD.img")
        );

        let new = open::text(old.clone()).unwrap();
        assert_eq!(new.migrated_from.unwrap().to_le_bytes(), old[16..20]);
        let [now, then] = now_and_then(&new.bytes, &format!("{name}-v2.json"));
        let error = relative_error(&now, &then);
        assert!(error < 0.05, "{name} moves by {error}");
        let image = Image::parse(&new.bytes).unwrap();
        assert_eq!((image.version(), image.tokenizer().id("cat")), (4, Some(19)));
        assert!(new.bytes.len() < old.len() + 2048, "{name} grows to {}", new.bytes.len());
    }
}

/// Version 2 rounded every layer's input to 8 bits. Most of what a migration changes is that error.
#[test]
fn a_migrated_image_is_closer_to_its_model_in_floats_than_it_was() {
    for name in ["bert", "gpt2", "modernbert", "qwen2"] {
        let floats = packed(name, &PackOptions::new(name).tokens(12).precision(Precision::F32));
        let new = open::text(stored(&format!("{name}-v2.img"))).unwrap().bytes;
        let vocab = Image::parse(&new).unwrap().config().vocab;
        let [[exact, _], [now, then]] =
            [floats.unwrap(), new].map(|image| now_and_then(&image, &format!("{name}-v2.json")));
        let [exact, now, then] = [exact, now, then].map(|all| {
            Vec::from_iter(all.chunks(vocab).map(|row| Tensor::floats(&[vocab], row.to_vec())))
        });
        let [now, then] =
            [now, then].map(|rows| distance(&Vec::from_iter(&rows), &Vec::from_iter(&exact)).whole);
        assert!(now < 0.05 && now < 0.85 * then, "{name} is off by {now}, and was by {then}");
    }
}

#[test]
fn the_first_image_of_integers_migrates() {
    let bytes = open::text(read("llama-int8-v2.img")).unwrap().bytes;
    let image = Image::parse(&bytes).unwrap();
    let now = logits(&image.integer_model(), image.plan().unwrap(), &[2, 17, 18, 19], &mut ());
    let error =
        relative_error(&now[now.len() - 4..], &[-0.522171, -0.9232025, 0.4861145, 0.7626343]);
    assert!(error < 0.05, "{error}");
}

/// A stored image must give these very bits in every release, as it does on every chip.
#[test]
fn version_4_gives_the_logits_that_it_first_gave() {
    for name in ["bert", "qwen2"] {
        let opened = open::text(stored(&format!("{name}-v4.img"))).unwrap();
        let [now, then] = now_and_then(&opened.bytes, &format!("{name}-v4.json"));
        assert!(opened.migrated_from.is_none() && now == then, "{name}");
    }
}

#[test]
fn no_damage_to_a_stored_image_is_worse_than_an_error() {
    for (name, step) in [("modernbert-v2.img", 199), ("qwen2-v4.img", 7)] {
        let (whole, mut refused) = (stored(name), 0);
        for at in (20..whole.len()).step_by(step) {
            let mut bytes = whole.clone();
            bytes[at] ^= 0xc1;
            let checksum = CRC.checksum(&bytes[20..]);
            bytes[16..20].copy_from_slice(&checksum.to_le_bytes());
            refused += usize::from(open::text(bytes).and_then(|it| try_out(&it.bytes)).is_err());
        }
        assert!(refused > 5, "{name}: {refused}");
    }
}

fn try_out(bytes: &[u8]) -> anyhow::Result<()> {
    let image = Image::parse(bytes)?;
    let (model, plan) = (image.integer_model(), image.plan()?);
    let mut session = attnscope_model::Session::new(plan, vec![0.0; plan.words()])?;
    match image.config().decoder_layers {
        0 => session.encode(&model, &[2, 18, 3], &[], &mut ())?,
        _ => session.decode(&model, &[2, 18, 3], &mut ())?,
    }
    Ok(session.probabilities(&model, 2).map(drop)?)
}
