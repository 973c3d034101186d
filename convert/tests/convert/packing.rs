//! Packing text models, and reading them back.

use attnscope_convert::builtin;
use attnscope_convert::pack::{PackError, PackOptions, Precision, pack, pack_without_tokenizer};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_model::{Checkpoint, Image};
use serde_json::json;

use crate::helpers::{packed, vocabulary};
use crate::support::{
    FIXTURES, Fixture, assert_close, assert_computes, edited_config, read, session,
};

#[test]
fn every_architecture_survives_packing() {
    for name in FIXTURES {
        let bytes = packed(name, &PackOptions::new(name)).unwrap();
        let image = Image::parse(&bytes).unwrap();
        let mut config = *Fixture::open(name).checkpoint.config();
        config.positions = config.positions.min(32);
        assert_eq!((image.name(), image.config()), (name, &config));
        assert_computes(&image, name);
    }
}

#[test]
fn an_image_keeps_each_kind_of_layers_yarn() {
    let yarn = |factor| json!({"rope_type": "yarn", "rope_theta": 20, "factor": factor});
    let ropes = json!({"full_attention": yarn(4), "sliding_attention": yarn(2)});
    let config = edited_config("gemma3", &json!({"rope_parameters": ropes}));
    let checkpoint = Checkpoint::from_bytes(&config, read("gemma3/model.safetensors")).unwrap();
    let bytes = pack_without_tokenizer(&checkpoint, &PackOptions::new("")).unwrap();
    assert_eq!(Image::parse(&bytes).unwrap().config(), checkpoint.config());
}

#[test]
fn trimming_keeps_special_and_single_characters_then_the_lowest_ids() {
    let pieces = |count| {
        let bytes = packed("bert", &PackOptions::new("").vocab(count))?;
        let tokenizer = Image::parse(&bytes).unwrap().tokenizer();
        Ok::<_, PackError>((0..).map_while(|id| tokenizer.piece(id)).collect::<Vec<_>>().join(" "))
    };
    assert!(matches!(pieces(22), Err(PackError::Vocab { asked: 22, least: 23 })));
    assert_eq!(
        pieces(25).unwrap(),
        "[PAD] [UNK] [CLS] [SEP] [MASK] ! ' , . a b c n s t u the cat ##a ##b ##c ##n ##s ##t ##u"
    );
    // No text on a board has an accent or, once it is lowered, a capital.
    let readable = pieces(34).unwrap();
    assert!(!readable.contains('é') && !readable.contains("Cat") && !readable.contains("[unused"));
    assert!(pieces(35).unwrap().contains("[unused0]"));
    assert_eq!(pieces(1000).unwrap(), vocabulary().pieces().join(" "));
}

#[test]
fn a_trimmed_model_gives_the_same_logits_for_the_pieces_that_it_kept() {
    let logits = |options: PackOptions| {
        let bytes = packed("bert", &options).unwrap();
        let image = Image::parse(&bytes).unwrap();
        let mut ids = heapless::Vec::<u32, 8>::new();
        image.tokenizer().encode(b"the cats [MASK].", &mut ids).unwrap();
        let mut session = session(image.plan().unwrap());
        session.encode(&image.model(), &ids, &[], &mut ()).unwrap();
        let source_ids: Vec<_> = (0..).map_while(|id| image.tokenizer().source_id(id)).collect();
        (source_ids, session.logits(&image.model(), 4).unwrap().to_vec())
    };
    let (_, whole) = logits(PackOptions::new(""));
    let (kept, trimmed) = logits(PackOptions::new("").vocab(27).tokens(7));
    let expected: Vec<f32> = kept.iter().map(|&id| whole[id as usize]).collect();
    assert_close(&trimmed, &expected, 1e-6, "logits");
}

#[test]
fn what_cannot_be_packed_is_refused() {
    let options = PackOptions::new("");
    for asked in [0, 21] {
        assert!(matches!(
            packed("bert", &options.clone().tokens(asked)),
            Err(PackError::Tokens { most: 20, .. })
        ));
    }
    let mismatched = pack(&Fixture::open("bert").checkpoint, &builtin::vocabulary(), &options);
    assert!(matches!(mismatched, Err(PackError::Mismatch { vocab: 41, .. })));

    let mut weights = read("gpt2/model.safetensors");
    *weights.last_chunk_mut().unwrap() = 70_000_f32.to_le_bytes();
    let checkpoint = Checkpoint::from_bytes(&read("gpt2/config.json"), weights).unwrap();
    let message = pack(&checkpoint, &vocabulary(), &options).unwrap_err().to_string();
    assert!(message.starts_with("wte holds 70000, which does not fit f16"), "{message}");

    let byte_pairs =
        Vocabulary::from_tokenizer_json(br#"{"model": {"type": "BPE", "vocab": {}}}"#, None);
    assert!(byte_pairs.unwrap_err().to_string().contains("no list of merges"));
}

#[test]
fn a_name_is_made_safe_to_print() {
    let bytes = packed("bert", &PackOptions::new(&format!("é\x1b[2J{}", "x".repeat(99)))).unwrap();
    assert_eq!(Image::parse(&bytes).unwrap().name(), format!("??[2J{}", "x".repeat(59)));
}

fn without_tokenizer(name: &str, options: &PackOptions) -> Result<Vec<u8>, PackError> {
    pack_without_tokenizer(&Fixture::open(name).checkpoint, options)
}

#[test]
fn every_architecture_survives_in_f32_and_without_a_tokenizer() {
    for name in FIXTURES {
        let options = PackOptions::new(name);
        let halves = packed(name, &options).unwrap();
        let exact = packed(name, &options.clone().precision(Precision::F32));
        for (bytes, has_tokenizer) in [(exact, true), (without_tokenizer(name, &options), false)] {
            let bytes = bytes.unwrap();
            let image = Image::parse(&bytes).unwrap();
            assert_eq!((image.version(), image.has_tokenizer()), (2, has_tokenizer));
            assert_eq!(image.name(), name);
            assert_eq!(image.config(), Image::parse(&halves).unwrap().config());
            assert_computes(&image, name);
        }
    }
}

#[test]
fn f32_holds_any_finite_weight() {
    let pack_with_last_weight = |value: f32| {
        let mut weights = read("gpt2/model.safetensors");
        *weights.last_chunk_mut().unwrap() = value.to_le_bytes();
        let checkpoint = Checkpoint::from_bytes(&read("gpt2/config.json"), weights).unwrap();
        pack_without_tokenizer(&checkpoint, &PackOptions::new("").precision(Precision::F32))
    };
    // The embedding is also the output matrix, and is stored once.
    let image = pack_with_last_weight(70_000.1).unwrap();
    assert_eq!(image.chunks(4).filter(|&word| word == 70_000.1_f32.to_le_bytes()).count(), 1);
    let message = pack_with_last_weight(f32::NAN).unwrap_err().to_string();
    assert!(message.starts_with("wte holds NaN, which is not finite"), "{message}");
}

#[test]
fn an_image_without_a_tokenizer_cannot_be_trimmed() {
    let trimmed = without_tokenizer("gpt2", &PackOptions::new("").vocab(40));
    assert!(matches!(trimmed, Err(PackError::Untrimmable { asked: 40, vocab: 41 })));
}

#[test]
fn the_same_input_gives_the_bytes_of_the_stored_images() {
    let exact = PackOptions::new("bert").precision(Precision::F32);
    assert!(packed("bert", &exact).unwrap() == read("bert-v2.img"));
    let bare = without_tokenizer("t5-gated", &PackOptions::new("t5")).unwrap();
    assert!(bare == read("t5-gated-v2.img"));
}
