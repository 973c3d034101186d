//! `attnscope pack`, and the board's tokenizer against the one that `transformers` uses.

use std::fs;
use std::process::Command;

use attnscope_convert::builtin;
use attnscope_model::Image;
use tokenizers::Tokenizer;

use crate::support::{Scratch, finish, run};

/// Seeded ASCII text: words of the vocabulary, run together with special tokens and any byte.
fn assert_tokenizes_like(image: &Image<'_>, reference: &Tokenizer) {
    let (tokenizer, mut random) = (image.tokenizer(), fastrand::Rng::with_seed(3));
    let vocab = image.config().vocab as u32;
    let specials: Vec<u32> = (0..vocab).filter(|&id| tokenizer.is_special(id)).collect();
    for _ in 0..400 {
        let mut text = String::new();
        for _ in 0..random.usize(..12) {
            let word = tokenizer.piece(random.u32(..vocab)).unwrap();
            match random.u8(..16) {
                0 => text += tokenizer.piece(*random.choice(&specials).unwrap()).unwrap(),
                1 => text += &"z".repeat(random.usize(98..103)),
                2 => text += &word.to_uppercase(),
                3..6 => text.push(char::from(random.u8(..128))),
                6..10 => text.push(' '),
                _ => text += word,
            }
        }
        text.retain(|c| c.is_ascii());
        let mut ids = heapless::Vec::<u32, 2048>::new();
        tokenizer.encode(text.as_bytes(), &mut ids).unwrap();
        assert_eq!(ids[..], *reference.encode(&*text, true).unwrap().get_ids(), "{text:?}");
    }
}

#[test]
fn the_built_in_model_packs_to_the_boards_default_image_and_fits_them_all() {
    let scratch = Scratch::new();
    let report = run(&["pack", "--model", "builtin", "-o", &scratch.path("a.img")]).ok();
    assert!(fs::read(scratch.path("a.img")).unwrap() == builtin::image());
    for board in attnscope_boards::BOARDS {
        let line = report.lines().find(|line| line.starts_with(board.name)).unwrap();
        assert!(
            line.contains(&format!(" of {} ", board.flash / 1024)) && line.ends_with("fits"),
            "{line}"
        );
    }
}

#[test]
fn in_int8_it_packs_to_the_built_in_image_unless_a_file_calibrates_it() {
    let (scratch, int8) = (Scratch::new(), ["pack", "--model", "builtin", "--store", "int8", "-o"]);
    let image = scratch.path("a.img");
    let pack = |flags: &[&str]| run(&[&int8[..], &[&image], flags].concat());
    let report = pack(&[]).ok();
    assert!(report.contains("did not see") && report.contains("next words change"), "{report}");
    assert!(fs::read(&image).unwrap() == builtin::image_int8());

    let calibrated = |text: &str| {
        pack(&["--calibrate", &scratch.write("texts", text)]).ok();
        fs::read(&image).unwrap()
    };
    let clean = calibrated("the dog saw the cat\nthe bell rang");
    assert!(clean != builtin::image_int8());
    assert!(clean == calibrated("\u{feff}the dog  saw the cat\r\n\r\nthe bell rang\r\n"));

    let blank = scratch.write("blank", "\n");
    pack(&["--calibrate", &blank]).fails(1, &["nothing to calibrate"]);
    pack(&["--max-error", "0.01%"]).fails(1, &["the limit is 0.01%", "arises in"]);
    assert!(fs::read(&image).unwrap() == clean);
    run(&["pack", "--model", "builtin", "--calibrate", &blank, "-o", &image])
        .fails(2, &["--store int8"]);
}

#[test]
fn the_boards_tokenizer_agrees_with_the_reference() {
    let reference = Tokenizer::from_bytes(builtin::TOKENIZER).unwrap();
    assert_tokenizes_like(&Image::parse(&builtin::image()).unwrap(), &reference);
}

#[test]
fn a_folder_is_trimmed_as_asked_and_its_path_stays_private() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("bert")).unwrap();
    scratch.write("bert/config.json", builtin::CONFIG);
    scratch.write("bert/model.safetensors", builtin::WEIGHTS);
    scratch.write("bert/tokenizer.json", builtin::TOKENIZER);
    let (folder, output) = (scratch.path("bert"), scratch.path("a.img"));
    run(&["pack", "--model", &folder, "--vocab", "300", "--tokens", "16", "-o", &output]).ok();
    let bytes = fs::read(output).unwrap();
    let image = Image::parse(&bytes).unwrap();
    assert_eq!((image.name(), image.config().vocab, image.config().positions), ("bert/", 300, 16));
}

#[test]
fn trimming_says_how_many_answers_change_and_is_never_refused() {
    let scratch = Scratch::new();
    let changed = |vocab| {
        let report =
            run(&["pack", "-m", "builtin", "--vocab", vocab, "-o", &scratch.path("a.img")]).ok();
        let (_, figures) = report.split_once("With these pieces, ")?;
        let [changed, answers] =
            [0, 2].map(|at| figures.split(' ').nth(at).unwrap().parse::<f64>().unwrap());
        Some(changed / answers)
    };
    // The last pieces of this vocabulary only spell words that it never writes.
    let [few, all] = ["150", "417"].map(changed);
    assert!(few.unwrap() > 0.3 && all.is_none(), "{few:?}");
}

#[test]
fn a_task_head_is_refused_in_every_store_unless_it_is_ignored() {
    let scratch = Scratch::new();
    for (name, module) in [("bert-text", "classifier"), ("distilbert-span", "qa_outputs")] {
        let (model, image) = (scratch.model(&format!("why/{name}"), name), scratch.path("a.img"));
        scratch.write(&format!("{name}/vocab.txt"), "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nthe\na\n");
        for store in ["f16", "int8"] {
            let pack = ["pack", "-m", &model, "--store", store, "-o", &image];
            run(&pack).fails(1, &["task head", &format!("--ignore {module}")]);
            run(&[&pack[..], &["--ignore", module]].concat()).ok();
        }
    }
}

#[test]
fn a_refusal_keeps_the_old_image() {
    let scratch = Scratch::new();
    let output = scratch.write("a.img", "old");
    let pack = |flag, value| run(&["pack", "--model", "builtin", flag, value, "-o", &output]);
    pack("--vocab", "10").fails(1, &["vocabulary of 10", "single-character"]);
    pack("--tokens", "65").fails(1, &["65 tokens", "1 to 64"]);
    assert_eq!(fs::read(output).unwrap(), b"old");
}

#[test]
#[ignore = "needs bert-tiny from the hub; tests/run runs it"]
fn bert_tiny_tokenizes_like_bert_and_fits_a_pico_2_when_trimmed_as_advised() {
    let scratch = Scratch::new();
    let pack = |flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_attnscope"));
        command.args(["pack", "--model", "bert-tiny", "-o", &scratch.path("a.img")]).args(flags);
        let report = finish(&mut command, b"").ok();
        report.lines().find(|line| line.starts_with("Pico 2")).unwrap().to_owned()
    };
    let advice = pack(&[]);
    let bytes = fs::read(scratch.path("a.img")).unwrap();
    let image = Image::parse(&bytes).unwrap();
    assert_eq!((image.config().vocab, image.config().positions), (30522, 32));
    assert_tokenizes_like(&image, &bert_tokenizer(&image));
    assert!(pack(&["--vocab", advice.split_once("try --vocab ").unwrap().1]).ends_with("fits"));
}

/// The `tokenizers` pipeline that `transformers` builds for an uncased `vocab.txt`.
fn bert_tokenizer(image: &Image<'_>) -> Tokenizer {
    let mut file: serde_json::Value = serde_json::from_slice(builtin::TOKENIZER).unwrap();
    let pieces = (0..).map_while(|id| Some((image.tokenizer().piece(id)?, id)));
    file["model"]["vocab"] = pieces.collect();
    file["added_tokens"] = serde_json::json!([]);
    file["post_processor"] =
        serde_json::json!({"type": "BertProcessing", "cls": ["[CLS]", 101], "sep": ["[SEP]", 102]});
    let mut tokenizer = Tokenizer::from_bytes(file.to_string()).unwrap();
    let specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];
    tokenizer
        .add_special_tokens(specials.map(|token| tokenizers::AddedToken::from(token, true)))
        .unwrap();
    tokenizer
}
