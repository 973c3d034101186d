//! From a folder's tokenizer files to a board's tokenizer.

use attnscope_convert::pack::{PackOptions, pack};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_model::{Image, builtin};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::helpers::vocabulary;
use crate::strategies::{replace, value};
use crate::support::Fixture;

fn pieces(image: &[u8], text: &str) -> String {
    let tokenizer = Image::parse(image).unwrap().tokenizer();
    let mut ids = heapless::Vec::<u32, 128>::new();
    tokenizer.encode(text.as_bytes(), &mut ids).unwrap();
    ids.iter().map(|&id| tokenizer.piece(id).unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_vocab_txt_may_be_cased_and_saved_on_windows() {
    let lines = format!("\u{feff}{}\r\n\r\n", vocabulary().pieces().join("\r\n"));
    let cased =
        Vocabulary::from_vocab_txt(lines.as_bytes(), Some(br#"{"do_lower_case": false}"#)).unwrap();
    assert_eq!(cased.pieces(), vocabulary().pieces());
    let image = pack(&Fixture::open("bert").checkpoint, &cased, &PackOptions::new("")).unwrap();
    assert_eq!(pieces(&image, "Cat cat CAT"), "[CLS] Cat cat [UNK] [SEP]");
}

#[test]
fn a_folders_other_tokenizer_files_are_heeded() {
    let folder = tempfile::tempdir().unwrap();
    let add = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    add("vocab.txt", vocabulary().pieces().join("\n").as_bytes());
    add("added_tokens.json", br#"{"[CLS]": 2, "covid": 417}"#);
    assert!(Vocabulary::open(&folder).unwrap_err().to_string().contains("adds \"covid\""));

    add("tokenizer.json", builtin::TOKENIZER);
    assert!(Vocabulary::open(&folder).unwrap_err().to_string().contains("adds \"covid\""));

    add("added_tokens.json", b"{}");
    add("tokenizer_config.json", br#"{"do_lower_case": false}"#);
    let cased = Vocabulary::open(&folder).unwrap();
    let image = pack(&builtin::checkpoint(), &cased, &PackOptions::new("")).unwrap();
    assert_eq!(pieces(&image, "dog Dog"), "[BOS] dog [UNK]");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_tokenizer_file_with_any_values_is_refused_or_packs_to_a_valid_image(
        path in vec(any::<Index>(), 1..5),
        value in value(),
    ) {
        let mut file = serde_json::from_slice(builtin::TOKENIZER).unwrap();
        replace(&mut file, &path, value);
        if let Ok(vocabulary) = Vocabulary::from_tokenizer_json(file.to_string().as_bytes(), None)
            && let Ok(bytes) = pack(&builtin::checkpoint(), &vocabulary, &PackOptions::new(""))
        {
            prop_assert!(Image::parse(&bytes).is_ok());
        }
    }
}
