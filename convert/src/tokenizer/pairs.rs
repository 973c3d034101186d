//! The steps of a BPE `tokenizer.json` as a board's rules and merges, if it can take the same ones.

use std::collections::BTreeMap;

use attnscope_model::internal::{Cuts, PairRules, Prefix, Spelling, piece_of_byte};
use serde_json::{Map, Value, json};

use super::error::{TokenizerError as E, refuse};
use super::steps::{SPACE, doubling, flattened, replace, trimming};

/// The rules, and the merges as an image lists them.
pub fn read(
    file: &Value,
    vocab: &Map<String, Value>,
    added: &[&Value],
    spells_specials: bool,
) -> Result<(PairRules, Vec<[u32; 4]>), E> {
    let model = &file["model"];
    for key in ["continuing_subword_prefix", "end_of_word_suffix", "ignore_merges"] {
        if ![Value::Null, json!(""), json!(false)].contains(&model[key]) {
            return Err(refuse(&format!("it sets {key}")));
        }
    }
    let normalizers = flattened(&file["normalizer"], "normalizers");
    let mut rules = PairRules {
        spelling: Spelling::Plain,
        prefix: Prefix::Never,
        cuts: Cuts::Nowhere,
        trims: false,
        byte_fallback: model["byte_fallback"] == true && has_bytes(vocab)?,
        fuses_unknown: model["fuse_unk"] == true,
        spells_specials,
    };
    match flattened(&file["pre_tokenizer"], "pretokenizers")[..] {
        [ref before @ .., last] if last["type"] == "ByteLevel" && normalizers.is_empty() => {
            read_byte_level(&mut rules, before, last)?;
        }
        ref steps => read_spaces(&mut rules, &normalizers, steps)?,
    }
    check_added(vocab, added, rules, !normalizers.is_empty())?;
    let pairs = pairs(&model["merges"])?;
    if rules.cuts == Cuts::Nowhere && ends_at_spaces(vocab, &pairs, rules.spelling) {
        rules.cuts = Cuts::BeforeSpaces;
    }
    Ok((rules, merges(vocab, &pairs)?))
}

fn read_byte_level(rules: &mut PairRules, before: &[&Value], step: &Value) -> Result<(), E> {
    rules.spelling = Spelling::Bytes;
    if step["add_prefix_space"] != false {
        rules.prefix = Prefix::IfAbsent;
    }
    let parts_digits = |step: &Value| step["type"] == "Digits" && step["individual_digits"] == true;
    rules.cuts = match (before, step["use_regex"] != false) {
        ([], false) => Cuts::Nowhere,
        ([], true) => Cuts::ByClass,
        ([digits], true) if parts_digits(digits) => Cuts::ByClassAndNumeral,
        ([other, ..], _) => return Err(unknown_step("pre_tokenizer", other)),
    };
    Ok(())
}

/// Reads what SentencePiece does with spaces, which files spell in several ways.
fn read_spaces(
    rules: &mut PairRules,
    mut normalizers: &[&Value],
    steps: &[&Value],
) -> Result<(), E> {
    let mut take = |wanted: &[Value]| {
        let is_next = normalizers.iter().copied().take(wanted.len()).eq(wanted);
        is_next && normalizers.split_off(..wanted.len()).is_some()
    };
    let prepend = |text| [json!({"type": "Prepend", "prepend": text})];
    rules.trims = take(&trimming());
    let (adds_space, adds_mark) = (take(&prepend(" ")), take(&prepend(SPACE)));
    let mut marks = take(&[replace(" ", SPACE)]);
    let doubles = marks && take(&[doubling()]);
    let adds_late = marks && take(&prepend(SPACE));
    if let [other, ..] = normalizers {
        return Err(unknown_step("normalizer", other));
    }
    match steps {
        [] => {}
        [step] if step["type"] == "Metaspace" && step["replacement"] == SPACE => {
            marks = true;
            rules.prefix = match step["prepend_scheme"].as_str() {
                _ if step["add_prefix_space"] == false => Prefix::Never,
                Some("never") => Prefix::Never,
                Some("first") => Prefix::FirstIfAbsent,
                _ => Prefix::IfAbsent,
            };
            if step["split"] != false {
                rules.cuts = Cuts::BeforeEachSpace;
            }
        }
        [.., other] => return Err(unknown_step("pre_tokenizer", other)),
    }
    let additions = [adds_space, adds_mark, doubles, adds_late].iter().filter(|&&it| it).count();
    // A text that has lost its first space no longer counts as the first.
    let is_unsure = rules.trims && additions == 0 && rules.prefix == Prefix::FirstIfAbsent;
    let is_partial = (adds_mark && !marks) || (doubles && rules.prefix != Prefix::IfAbsent);
    if additions > 1 || is_unsure || is_partial {
        return Err(refuse("it puts a space before some texts in a way of its own"));
    }
    rules.prefix = if additions == 1 { Prefix::Always } else { rules.prefix };
    rules.spelling = if marks { Spelling::Marked } else { Spelling::Plain };
    Ok(())
}

fn unknown_step(key: &str, step: &Value) -> E {
    refuse(&format!("its {key} has the step {}", step["type"]))
}

/// Whether the vocabulary has a piece for every byte that a text can need, or for none.
fn has_bytes(vocab: &Map<String, Value>) -> Result<bool, E> {
    let has = |piece: &[u8]| str::from_utf8(piece).is_ok_and(|piece| vocab.contains_key(piece));
    let mut in_utf8 = (0..0xc0).chain(0xc2..0xf5);
    match in_utf8.find(|&byte| !has(&piece_of_byte(byte)) && !has(&[byte])) {
        None => Ok(true),
        Some(_) if !(0..=255).any(|byte| has(&piece_of_byte(byte))) => Ok(false),
        Some(byte) => {
            Err(refuse(&format!("it has pieces for some bytes, but not for {byte:#04x}")))
        }
    }
}

/// A board finds an added token wherever the text has exactly its bytes, in one search for them all.
fn check_added(
    vocab: &Map<String, Value>,
    added: &[&Value],
    rules: PairRules,
    normalizes: bool,
) -> Result<(), E> {
    let content = |token: &Value| token["content"].as_str().unwrap_or_default().to_owned();
    let runs_into = |a: &str, b: &str| {
        a.char_indices().any(|(at, _)| b.starts_with(&a[at..]) || a[at..].starts_with(b))
    };
    for token in added.iter().rev() {
        let piece = content(token);
        // Those that are not normalized are looked for first.
        let raw = added.iter().filter(|other| other["normalized"] != true);
        let yields = || raw.map(|it| content(it)).any(|it| runs_into(&piece, &it));
        let is_letter = piece.parse().is_ok_and(|c: char| !c.is_ascii_control());
        let problem = match () {
            () if token["normalized"] == true && (normalizes || yields()) => {
                "is looked for in the normalized text"
            }
            () if token["single_word"] == true => "counts only as a single_word",
            () if token["lstrip"] == true || token["rstrip"] == true => {
                "takes the spaces beside it"
            }
            () if rules.spells_specials && token["special"] != true => {
                "is not special, while split_special_tokens is set"
            }
            () if is_letter && !vocab.contains_key(&piece) => "would be taken for a letter",
            () => continue,
        };
        return Err(refuse(&format!("it adds {piece:?}, which {problem}")));
    }
    Ok(())
}

/// The two pieces of each merge, by rank. Older files have them in one string.
fn pairs(merges: &Value) -> Result<Vec<(&str, &str)>, E> {
    let is_comment = |merge: &&Value| merge.as_str().is_some_and(|it| it.starts_with("#version"));
    let merges = merges.as_array().ok_or_else(|| refuse("it has no list of merges"))?;
    let pairs = merges.iter().filter(|merge| !is_comment(merge)).map(|merge| {
        let pair = merge[0].as_str().zip(merge[1].as_str());
        let pair = pair.or_else(|| merge.as_str()?.split_once(' '));
        pair.ok_or_else(|| refuse(&format!("its merge {merge} is not two pieces")))
    });
    pairs.collect()
}

/// Whether no merge joins a space to the end of a word.
fn ends_at_spaces(vocab: &Map<String, Value>, pairs: &[(&str, &str)], spelling: Spelling) -> bool {
    let mut space = String::new();
    spelling.encode(' ', &mut |letter| space.push(letter));
    let crosses =
        |(left, right): &(&str, &str)| !left.ends_with(&space) && right.starts_with(&space);
    vocab.contains_key(&space) && !pairs.iter().any(crosses)
}

fn merges(vocab: &Map<String, Value>, pairs: &[(&str, &str)]) -> Result<Vec<[u32; 4]>, E> {
    let id = |piece: &str| {
        let id = vocab.get(piece).and_then(Value::as_u64).and_then(|id| u32::try_from(id).ok());
        id.ok_or_else(|| {
            refuse(&format!("a merge needs {piece:?}, which is not in its vocabulary"))
        })
    };
    // A pair that is listed twice has its later rank.
    let mut merges = BTreeMap::new();
    for (rank, &(left, right)) in (0..).zip(pairs) {
        merges.insert((id(left)?, id(right)?), (id(&[left, right].concat())?, rank));
    }
    Ok(merges.into_iter().map(|((left, right), (id, rank))| [left, right, id, rank]).collect())
}
