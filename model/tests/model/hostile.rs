//! Seeded hostile input for each parser. `tests/fuzz` in the repository searches for longer.

use attnscope_model::{Checkpoint, Image, Model, Plan, Store, TokenizeError};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::images::{OF_VERSION_1, VERSION_1};
use crate::strategies::{replace, value, word};
use crate::support::{Recorder, edited_config, read, session};

const MODELS: [&str; 6] = ["bert", "distilbert", "roberta", "gpt2", "llama-bf16", "t5"];

/// Whatever loads must also run.
fn run(model: &Model<'_>) {
    let config = model.config();
    let ids = &[0, config.vocab as u32 - 1, 0][..config.positions.min(3)];
    let mut session = session(Plan::new(config, ids.len(), Store::F16).unwrap());
    if config.encoder_layers > 0 {
        session.encode(model, ids, &[], &mut Recorder::default()).unwrap();
    }
    if config.decoder_layers > 0 {
        session.decode(model, ids, &mut Recorder::default()).unwrap();
    }
    assert_eq!(session.logits(model, 0).is_ok(), model.predicts());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_image_with_a_good_checksum_and_bad_contents_is_refused_or_runs(
        file in prop_oneof![
            select(&OF_VERSION_1[..]).prop_map(|name| format!("{name}-v1.img")),
            select(&["bert", "t5-gated"][..]).prop_map(|name| format!("{name}-v2.img")),
        ],
        changes in vec((prop_oneof![5..37_usize, 37..300_usize, 300..700_usize], word()), 1..4),
    ) {
        let mut bytes = read(&file);
        for (at, word) in changes {
            bytes.as_chunks_mut().0[at] = word.to_le_bytes();
        }
        let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&bytes[20..]);
        bytes[16..20].copy_from_slice(&checksum.to_le_bytes());
        if let Ok(image) = Image::parse(&bytes) {
            let mut ids = heapless::Vec::<u32, 32>::new();
            let encoded = image.tokenizer().encode(b"the unaffable [MASK] zoo!", &mut ids);
            prop_assert_eq!(encoded.is_ok(), image.has_tokenizer());
            prop_assert!(ids.iter().all(|&id| image.tokenizer().piece(id).is_some()));
            run(&image.model());
        }
    }

    #[test]
    fn the_tokenizer_takes_any_bytes(text in prop_oneof![vec(any::<u8>(), 0..9), vec(0..128_u8, 0..99)]) {
        let tokenizer = Image::parse(VERSION_1).unwrap().tokenizer();
        let mut ids = heapless::Vec::<u32, 20>::new();
        match tokenizer.encode(&text, &mut ids) {
            Ok(()) => prop_assert!(text.is_ascii() && ids.len() >= 2 && ids.iter().all(|&id| id < 41)),
            Err(TokenizeError::TooLong { tokens, .. }) => prop_assert!((21..=text.len() + 2).contains(&tokens)),
            Err(_) => prop_assert!(!text.is_ascii()),
        }
    }

    #[test]
    fn a_config_with_any_values_is_refused_or_runs(
        name in select(&MODELS[..]),
        changes in vec((vec(any::<Index>(), 1..3), value()), 1..4),
    ) {
        let mut config = serde_json::from_slice(&edited_config(name, &json!({}))).unwrap();
        for (path, value) in changes {
            replace(&mut config, &path, value);
        }
        let weights = read(&format!("{name}/model.safetensors"));
        if let Ok(checkpoint) = Checkpoint::from_bytes(config.to_string().as_bytes(), weights) {
            run(&checkpoint.model());
        }
    }
}
