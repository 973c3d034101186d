//! A board's BPE against the PC's, on seeded texts.

use std::fs;

use attnscope_convert::pack::{PackOptions, pack};
use attnscope_convert::tokenizer::{Vocabulary, setup_of_packed};
use attnscope_model::internal::Spelling;
use attnscope_model::{Image, TokenizeError};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::tests::{fixture, folder, items, made_folder, text};
use super::*;

/// What the random vocabularies have merges for: some of each class of character.
const LETTERS: &str = "   'strel1٣.\né";

/// What else the texts have.
const OTHERS: [&str; 16] = [
    "<s>",
    "</s>",
    "<unk>",
    "<|endoftext|>",
    "<0x41>",
    "▁",
    "\t",
    "\u{a0}",
    "\u{3000}",
    "王",
    "👩",
    "'ll",
    "'ve",
    "Ⅷ",
    " the",
    " cat",
];

fn any_text(rng: &mut Rng) -> String {
    let part = |_| match rng.u8(..12) {
        0 => rng.char(..).to_string(),
        1 => rng.char(..'\u{250}').to_string(),
        2 | 3 => rng.choice(OTHERS).unwrap().to_owned(),
        _ => rng.choice(Vec::from_iter(LETTERS.chars())).unwrap().to_string(),
    };
    (0..40).map(part).collect::<Vec<_>>()[..rng.usize(..40)].concat()
}

fn image(vocabulary: &Vocabulary, options: PackOptions) -> Vec<u8> {
    pack(&builtin::checkpoint(), vocabulary, &options).unwrap()
}

fn on_board(image: &Image<'_>, text: &[u8]) -> Result<Vec<u32>, TokenizeError> {
    let mut ids = heapless::Vec::<u32, 1024>::new();
    image.tokenizer().encode(text, &mut ids).map(|()| ids.to_vec())
}

/// Holds an image's tokenizer to the PC's for that image, and to the `source` that it was packed from.
fn assert_agree(bytes: &[u8], source: Option<&Tokenizer>, name: &str) {
    let (image, mut rng) = (Image::parse(bytes).unwrap(), Rng::with_seed(26));
    let opened = Tokenizer::new(setup_of_packed(&image.tokenizer()), None).unwrap();
    let mut compared = 0;
    for _ in 0..150 {
        let text = any_text(&mut rng);
        let found = on_board(&image, text.as_bytes()).unwrap();
        for pc in source.into_iter().chain([&opened]) {
            let wanted = pc.encode(&text, None, true).unwrap().ids;
            // A marker that only the class knows of has no row in the weights, on the PC either.
            let has_rows = wanted.iter().all(|&id| (id as usize) < image.config().vocab);
            assert!(found == wanted || !has_rows, "{name}: {text:?} is {found:?}, not {wanted:?}");
            compared += usize::from(has_rows);
        }
    }
    assert!(compared >= if source.is_some() { 250 } else { 150 }, "{name}: {compared}");
}

/// A `tokenizer.json` with random merges, which cross the ends of words unless `in_words`.
fn random_file(spelling: Spelling, in_words: bool, steps: &Value) -> Value {
    let spelled = |c: char| {
        let mut letters = Vec::new();
        spelling.encode(c, &mut |letter| letters.push(letter.to_string()));
        letters
    };
    let mut pieces = Vec::from(["<unk>", "<s>", "</s>"].map(String::from));
    match spelling {
        // These have every byte of UTF-8 between them.
        Spelling::Bytes => pieces.extend(
            ('\0'..'\u{800}').chain(('\u{800}'..).step_by(0x7ff).take(540)).flat_map(spelled),
        ),
        _ if steps["model"]["byte_fallback"] == false => {}
        _ => pieces.extend((0..=255).map(|byte| format!("<0x{byte:02X}>"))),
    }
    let (mut parts, mut merges) = (Vec::from_iter(LETTERS.chars().flat_map(spelled)), Vec::new());
    let (mut rng, letters, space) = (Rng::with_seed(1), parts.len(), spelled(' ').concat());
    while merges.len() < 140 {
        let [left, right] = [(); 2].map(|()| {
            let among = if rng.bool() { letters } else { parts.len() };
            parts[rng.usize(..among)].clone()
        });
        if !in_words || left.ends_with(&space) || !right.starts_with(&space) {
            parts.push(format!("{left}{right}"));
            merges.push([left, right]);
        }
    }
    let mut vocab = Map::new();
    for piece in pieces.into_iter().chain(parts) {
        let id = vocab.len();
        vocab.entry(piece).or_insert(id.into());
    }
    let added = ["<unk>", "<s>", "</s>"].iter().zip(0..).map(|(content, id)| {
        json!({
            "id": id, "content": content, "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false,
        })
    });
    let mut file = steps.clone();
    file["added_tokens"] = added.collect();
    for (key, value) in [("type", json!("BPE")), ("vocab", vocab.into()), ("merges", json!(merges))]
    {
        file["model"][key] = value;
    }
    file
}

/// The ways in which published files cut a text.
fn pipelines() -> Vec<(Spelling, Value)> {
    let replace =
        |pattern, content| json!({"type": "Replace", "pattern": pattern, "content": content});
    let (marks, prepend) =
        (replace(json!({"String": " "}), "▁"), json!({"type": "Prepend", "prepend": "▁"}));
    let trims =
        [replace(json!({"Regex": r"\A +| +\z"}), ""), replace(json!({"Regex": " {2,}"}), " ")];
    let doubles = replace(json!({"Regex": r"\A▁"}), "▁▁");
    let meta = |scheme, split| json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split});
    let marked = |normalizers: &[&Value], step: Value, model: &Value| {
        let normalizer = json!({"type": "Sequence", "normalizers": normalizers});
        (Spelling::Marked, json!({"normalizer": normalizer, "pre_tokenizer": step, "model": model}))
    };
    let bytes = json!({"byte_fallback": true});
    let mut all = vec![
        marked(&[&prepend, &marks], Value::Null, &bytes),
        marked(&[&marks], Value::Null, &bytes),
        marked(&[&marks], meta("first", false), &bytes),
        marked(&[&trims[0], &trims[1], &marks, &doubles], meta("always", false), &bytes),
        marked(&[&trims[0], &trims[1]], meta("always", true), &bytes),
    ];
    for scheme in ["first", "always", "never"] {
        all.extend([false, true].map(|split| marked(&[], meta(scheme, split), &bytes)));
    }
    for (unknown, fuses) in [(json!("<unk>"), true), (json!("<unk>"), false), (Value::Null, false)]
    {
        let model = json!({"byte_fallback": false, "unk_token": unknown, "fuse_unk": fuses});
        all.push(marked(&[], meta("first", false), &model));
    }
    let digits = json!({"type": "Digits", "individual_digits": true});
    for prefix in [false, true] {
        let level = |regex| json!({"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": true, "use_regex": regex});
        for steps in [json!([level(true)]), json!([level(false)]), json!([digits, level(true)])] {
            let step = json!({"type": "Sequence", "pretokenizers": steps});
            all.push((Spelling::Bytes, json!({"pre_tokenizer": step})));
        }
    }
    all
}

#[test]
fn each_way_to_cut_a_text_gives_the_pcs_ids_and_so_does_a_trimmed_image() {
    for (index, (spelling, steps)) in pipelines().iter().enumerate() {
        let file = random_file(*spelling, index % 2 == 0, steps).to_string();
        let folder = folder(&[("tokenizer.json", &file)]);
        let vocabulary =
            Vocabulary::open(&folder).unwrap_or_else(|error| panic!("{steps}: {error}"));
        let (source, name) = (Tokenizer::open(folder.path()).unwrap(), steps.to_string());
        assert_agree(&image(&vocabulary, PackOptions::new("")), Some(&source), &name);
        let fewer = PackOptions::new("").vocab(vocabulary.pieces().len() - 60);
        assert_agree(&image(&vocabulary, fewer), None, &name);
    }
}

#[test]
fn a_folder_of_any_class_gives_the_pcs_ids_or_is_refused() {
    let (made, alone) = (fixture("made.json"), fixture("alone.json"));
    let is_bpe = |case: &&Value| ["bytes", "llama"].contains(&text(&case["vocabulary"]));
    let with_json = items(&made["cases"])
        .filter(is_bpe)
        .map(|case| (made_folder(&made, text(&case["vocabulary"]), &case["files"]), case));
    let without = items(&alone["cases"]).map(|case| (alone_tests::folder_of(case), case));
    let mut packed = 0;
    for (folder, case) in with_json.chain(without) {
        match Vocabulary::open(&folder) {
            Ok(vocabulary) => {
                let source = Tokenizer::open(folder.path()).unwrap();
                let name = case["files"].to_string();
                assert_agree(&image(&vocabulary, PackOptions::new("")), Some(&source), &name);
                packed += 1;
            }
            Err(error) => assert!(error.to_string().starts_with("a board cannot run"), "{error}"),
        }
    }
    assert!(packed >= 20, "only {packed} were packed");
}

#[test]
fn llama2cs_tokenizer_gives_the_pcs_ids_and_its_text_back() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/llama2c/v0.bin");
    let (_, setup) = attnscope_convert::llama2c::open(&path, None).unwrap();
    let bytes = image(&Vocabulary::new(&setup).unwrap(), PackOptions::new(""));
    assert_agree(&bytes, Some(&Tokenizer::new(setup, None).unwrap()), "llama2.c");

    let (image, mut rng) = (Image::parse(&bytes).unwrap(), Rng::with_seed(0));
    for text in (0..100).map(|_| format!("a{}", any_text(&mut rng))) {
        let mut spelled = Vec::new();
        for id in on_board(&image, text.as_bytes()).unwrap() {
            image.tokenizer().decode(id, &mut |byte| spelled.push(byte));
        }
        assert_eq!(String::from_utf8(spelled).unwrap(), format!(" {text}"));
    }
    assert_eq!(on_board(&image, b"caf\xe9"), Err(TokenizeError::NotUtf8 { at: 3 }));
    assert!(
        on_board(&image, &[b'x'; 512]).is_ok() && on_board(&image, &b"the ".repeat(500)).is_ok()
    );
    assert_eq!(on_board(&image, &[b'x'; 600]), Err(TokenizeError::LongWord));
}

#[test]
fn what_a_board_would_cut_otherwise_is_refused_by_name() {
    let (spelling, steps) = &pipelines()[0];
    let split = json!({"type": "Split", "pattern": {"String": "a"}, "behavior": "Isolated", "invert": false});
    for (place, value, cause) in [
        ("/normalizer", json!({"type": "NFC"}), "\"NFC\""),
        ("/pre_tokenizer", split, "\"Split\""),
        ("/model/ignore_merges", json!(true), "ignore_merges"),
        ("/added_tokens/1/lstrip", json!(true), "spaces beside it"),
        ("/added_tokens/1/normalized", json!(true), "normalized text"),
        ("/model/merges/0", json!(["no", "such"]), "a merge needs"),
    ] {
        let mut file = random_file(*spelling, true, steps);
        file["model"]["ignore_merges"] = false.into();
        *file.pointer_mut(place).unwrap() = value;
        let folder = folder(&[]);
        fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
        let message = Vocabulary::open(&folder).expect_err(place).to_string();
        assert!(message.contains(cause), "{message}");
    }
}
