//! The explorer's ids and a board's against those of `transformers`, which
//! `tests/fixtures/tokenizers/make.py` writes.

use std::fs;

use attnscope_convert::pack::{PackOptions, pack};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_model::Image;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

const LINES: &str = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nthe\ncat\n";

pub(super) fn fixture(name: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/tokenizers");
    serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap()
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub(super) fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}

/// A folder with one of the made-up vocabularies, and `files` beside it.
pub(super) fn made_folder(made: &Value, vocabulary: &str, files: &Value) -> TempDir {
    let vocabulary = &made["vocabularies"][vocabulary];
    let folder = folder(&[(text(&vocabulary[0]), text(&vocabulary[1]))]);
    for (name, contents) in files.as_object().unwrap() {
        fs::write(folder.path().join(name), contents.to_string()).unwrap();
    }
    folder
}

fn spelled(ids: &[u32]) -> String {
    ids.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

pub(super) fn ids(folder: &TempDir, text: &str) -> Vec<u32> {
    Tokenizer::open(folder.path()).unwrap().encode(text, None, true).unwrap().ids
}

/// The ids that a board gives an ASCII text.
fn board(vocabulary: &Vocabulary) -> impl Fn(&str) -> Vec<u32> + use<> {
    let image = pack(&builtin::checkpoint(), vocabulary, &PackOptions::new("")).unwrap();
    move |text| {
        let mut ids = heapless::Vec::<u32, 128>::new();
        Image::parse(&image).unwrap().tokenizer().encode(text.as_bytes(), &mut ids).unwrap();
        ids.to_vec()
    }
}

/// A line for each text of `fixture` whose ids are not those of `case`.
pub(super) fn differences(folder: &Path, fixture: &Value, case: &Value, name: &str) -> Vec<String> {
    let tokenizer = Tokenizer::open(folder).unwrap_or_else(|error| panic!("{name}: {error:#}"));
    let pair = (text(&fixture["pair"][0]), fixture["pair"][1].as_str());
    let texts: Vec<_> =
        items(&fixture["texts"]).map(|one| (text(one), None)).chain([pair]).collect();
    assert_eq!(texts.len(), items(&case["ids"]).count());
    let compare = |(&(first, second), expected): (&(&str, _), &Value)| {
        let encoded = tokenizer.encode(first, second, true).unwrap();
        assert_eq!(tokenizer.tokens(&encoded).len(), encoded.ids.len());
        let found = spelled(&encoded.ids);
        (found != text(expected)).then(|| format!("{name}: {first:?} is {found}, not {expected}"))
    };
    texts.iter().zip(items(&case["ids"])).filter_map(compare).collect()
}

#[test]
fn every_class_and_every_way_to_add_a_token_gives_the_ids_of_transformers() {
    let made = fixture("made.json");
    let wrong = items(&made["cases"]).flat_map(|case| {
        let folder = made_folder(&made, text(&case["vocabulary"]), &case["files"]);
        differences(
            folder.path(),
            &made,
            case,
            &format!("{} {}", case["vocabulary"], case["files"]),
        )
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_board_gives_the_same_ids_or_pack_names_what_it_cannot_do() {
    let made = fixture("made.json");
    for case in items(&made["cases"]).filter(|case| !case["board"].is_null()) {
        let folder = made_folder(&made, text(&case["vocabulary"]), &case["files"]);
        let (vocabulary, files) = (Vocabulary::open(&folder), &case["files"]);
        if let Some(cause) = case["board"].as_str() {
            let message = vocabulary.expect_err(&files.to_string()).to_string();
            assert!(message.contains(cause), "{files}: {message}");
            continue;
        }
        let board = board(&vocabulary.unwrap_or_else(|error| panic!("{files}: {error}")));
        let texts = items(&made["texts"]).map(text).zip(items(&case["ids"]));
        for (typed, expected) in texts.filter(|(typed, _)| typed.is_ascii()) {
            assert_eq!(spelled(&board(typed)), text(expected), "{files}: {typed:?}");
        }
    }
}

#[test]
#[cfg(feature = "hub")]
#[ignore = "needs thirteen tokenizers from the hub; tests/run runs it"]
fn published_tokenizers_give_the_ids_of_transformers() {
    let hub = fixture("hub.json");
    // Made-up tokenizers of their classes stand in for those of these.
    let is_made_up = |name| ["qwen2", "qwen3", "mistral", "gemma3", "stories"].contains(&name);
    for alias in crate::catalog::ALIASES[1..]
        .iter()
        .filter(|alias| !is_made_up(alias.name) && !alias.reads_pictures())
    {
        assert!(items(&hub["cases"]).any(|case| case["model"] == alias.id), "{}", alias.id);
    }
    let check = |case: &Value| {
        let (settings, id) = (crate::cache::Settings::from_env(), text(&case["model"]));
        differences(&crate::hub::locate_tokenizer(&settings, id).unwrap(), &hub, case, id)
    };
    let wrong: Vec<_> = std::thread::scope(|scope| {
        let checks: Vec<_> = items(&hub["cases"]).map(|case| scope.spawn(|| check(case))).collect();
        checks.into_iter().flat_map(|check| check.join().unwrap()).collect()
    });
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_vocab_txt_reads_alike_whatever_ends_its_lines() {
    for end in ["\n", "\r\n", "\r"] {
        for blanks in ["", "\n", "\n \n"] {
            let lines = format!("\u{feff}{LINES}{blanks}").replace('\n', end);
            let settings =
                r#"{"added_tokens_decoder": {"7": {"content": "<b>", "special": true}}}"#;
            let folder = folder(&[("vocab.txt", &lines), ("tokenizer_config.json", settings)]);
            let board = board(&Vocabulary::open(&folder).unwrap());
            assert_eq!([ids(&folder, "the <b>cat"), board("the <b>cat")], [[2, 5, 7, 6, 3]; 2]);
            assert_eq!(Tokenizer::open(folder.path()).unwrap().pieces(), 7, "{lines:?}");
        }
    }
}

#[test]
fn a_marker_that_no_file_has_stays_out_of_an_image() {
    let folder = folder(&[("vocab.txt", "[UNK]\n[CLS]\n[SEP]\ncat\n")]);
    assert_eq!(Vocabulary::open(&folder).unwrap().pieces(), ["[UNK]", "[CLS]", "[SEP]", "cat"]);
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    let settings = "tokenizer_config.json";
    for (name, contents, cause) in [
        (settings, r#"{"tokenizer_class": "BertJapaneseTokenizer"}"#, "BertJapaneseTokenizer"),
        ("config.json", r#"{"tokenizer_class": "PhobertTokenizer"}"#, "PhobertTokenizer"),
        (settings, r#"{"tokenizer_class": "HomeMade"}"#, "not enough for \"HomeMade\""),
        (settings, r#"{"cls_token": "<s>"}"#, "vocab.txt has no <s>"),
        (settings, r#"{"sep_token": null}"#, "has no sep_token"),
        (settings, r#"{"mask_token": 4}"#, "has 4 in place of a token"),
        (settings, r#"{"do_lower_case": "false"}"#, "do_lower_case = \"false\""),
        ("added_tokens.json", r#"{"owl": "7"}"#, "gives \"owl\" no whole number"),
        ("special_tokens_map.json", "[]", "special_tokens_map.json is not a JSON object"),
        ("tokenizer.json", r#"{"model": 1}"#, "has no model with a vocab"),
    ] {
        let folder = folder(&[("vocab.txt", LINES), (name, contents)]);
        let explorer = Tokenizer::open(folder.path()).err().expect(contents).to_string();
        assert!(explorer.contains(cause), "{explorer}");
        assert_eq!(Vocabulary::open(&folder).unwrap_err().to_string(), explorer);
    }
}

#[test]
fn a_tokenizer_json_runs_as_written_unless_a_class_would_change_its_steps() {
    let made = fixture("made.json");
    let open = |vocabulary, settings: Value| {
        let folder = made_folder(&made, vocabulary, &json!({"tokenizer_config.json": settings}));
        let tokenizer = Tokenizer::open(folder.path()).map_err(|error| error.to_string());
        tokenizer.map(|tokenizer| tokenizer.encode("The cat", None, true).unwrap().ids)
    };
    for settings in [
        json!({"tokenizer_class": "HomeMadeTokenizer"}),
        json!({"tokenizer_class": "GPT2Tokenizer"}),
        json!({"tokenizer_class": "BertTokenizer", "cls_token": "<b>"}),
    ] {
        assert_eq!(open("word pieces", settings), Ok(vec![6, 7]));
    }
    for (settings, cause) in [
        (json!({"tokenizer_class": "FunnelTokenizer"}), "FunnelTokenizer"),
        (json!({"auto_map": {"AutoTokenizer": ["own.Own", null]}}), "auto_map"),
    ] {
        let message = open("word pieces", settings).unwrap_err();
        assert!(message.contains(cause) && message.contains("TokenizersBackend"), "{message}");
    }
    // Dropout is off even where `transformers` leaves it on.
    let plain = json!({"tokenizer_class": "PreTrainedTokenizerFast"});
    for _ in 0..5 {
        assert_eq!(open("bytes with dropout", plain.clone()), open("bytes", plain.clone()));
    }
}

#[test]
fn a_sentence_transformers_folder_may_have_its_text_lowered() {
    let made = fixture("made.json");
    for (vocabulary, kind) in [("bytes", "roberta"), ("llama", "llama"), ("lines", "bert")] {
        let folder = |lowers: bool| {
            let files = json!({
                "config.json": {"model_type": kind},
                "tokenizer_config.json": {"do_lower_case": false},
                "sentence_bert_config.json": {"do_lower_case": lowers},
            });
            made_folder(&made, vocabulary, &files)
        };
        let (cased, lowered) = (folder(false), folder(true));
        assert_eq!(ids(&lowered, "The CAT É"), ids(&cased, "the cat é"), "{kind}");
        assert_ne!(ids(&cased, "The"), ids(&cased, "the"), "{kind}");
        if kind == "bert" {
            assert_eq!(board(&Vocabulary::open(&lowered).unwrap())("The"), ids(&cased, "the"));
        }
    }
}

#[test]
fn a_prompt_that_spells_out_its_start_token_gets_no_second() {
    let folder = made_folder(&fixture("made.json"), "llama", &json!({}));
    let tokenizer = Tokenizer::open(folder.path()).unwrap();
    let starts = |text| {
        let ids = tokenizer.encode_prompt(text, None).unwrap().ids;
        Vec::from_iter((0..ids.len()).filter(|&at| ids[at] == 1))
    };
    assert_eq!([starts("the"), starts("<s>the"), starts("</s>the")], [[0]; 3]);
    assert_eq!([starts("<s><s>the"), starts("the<s>")], [[0, 1], [0, 2]]);
}
