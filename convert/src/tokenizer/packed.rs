//! The tokenizer for a PC that cuts text as a flash image's own does.

use attnscope_model::Tokenizer;
use attnscope_model::internal::{
    CONTINUES, Cuts, Method, PairRules, Prefix, Rules, Spelling, tables_of,
};
use serde_json::{Map, Value, json};

use super::setup::TokenizerSetup;
use super::steps::{SPACE, decoder, metaspace, replace, trimming};

/// The set-up that gives the ids of an image's `tokenizer`.
pub fn setup_of_packed(tokenizer: &Tokenizer<'_>) -> TokenizerSetup {
    let Rules { method, unknown, opening, closing } = tables_of(tokenizer).rules;
    let pieces = Vec::from_iter((0..).map_while(|id| Some((tokenizer.piece(id)?, id))));
    let piece = |id: u32| pieces[id as usize].0;
    let added = pieces.iter().filter(|&&(_, id)| tokenizer.is_special(id)).map(|(piece, id)| {
        json!({
            "id": id, "content": piece, "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false,
        })
    });
    let marker =
        |id: Option<u32>, kind| Some(json!({"SpecialToken": {"id": piece(id?), "type_id": kind}}));
    let text = |name, kind| Some(json!({"Sequence": {"id": name, "type_id": kind}}));
    let pair =
        [marker(opening, 0), text("A", 0), marker(closing, 0), text("B", 1), marker(closing, 1)];
    let template = |items: &[Option<Value>]| Vec::from_iter(items.iter().flatten().cloned());
    let markers = opening
        .into_iter()
        .chain(closing)
        .map(|id| (piece(id).into(), json!({"id": piece(id), "ids": [id], "tokens": [piece(id)]})));

    let mut json = match method {
        Method::WordPiece { lowercase, longest_word } => word_piece(lowercase, longest_word),
        Method::Pairs(rules) => pairs(tokenizer, rules),
    };
    json["version"] = "1.0".into();
    json["added_tokens"] = added.collect();
    json["post_processor"] = json!({
        "type": "TemplateProcessing", "single": template(&pair[..3]), "pair": template(&pair),
        "special_tokens": Map::from_iter(markers),
    });
    json["model"]["unk_token"] = tokenizer.piece(unknown).into();
    json["model"]["vocab"] = pieces.iter().copied().collect();
    TokenizerSetup::bare(json, matches!(method, Method::Pairs(rules) if rules.spells_specials))
}

fn word_piece(lowercase: bool, longest_word: usize) -> Value {
    json!({
        "normalizer": {
            "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
            "strip_accents": null, "lowercase": lowercase,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": CONTINUES, "cleanup": true},
        "model": {
            "type": "WordPiece", "continuing_subword_prefix": CONTINUES,
            "max_input_chars_per_word": longest_word,
        },
    })
}

fn pairs(tokenizer: &Tokenizer<'_>, rules: PairRules) -> Value {
    let mut merges =
        Vec::from_iter(tables_of(tokenizer).merges.iter().map(|it| it.map(u32::from_le_bytes)));
    merges.sort_by_key(|&[.., rank]| rank);
    let merges =
        merges.iter().map(|&[left, right, ..]| [left, right].map(|id| tokenizer.piece(id)));

    let PairRules { spelling, prefix, cuts, .. } = rules;
    let mut normalizers = Vec::from_iter(trimming().into_iter().filter(|_| rules.trims));
    normalizers
        .extend((prefix == Prefix::Always).then(|| json!({"type": "Prepend", "prepend": " "})));
    normalizers.extend((spelling == Spelling::Marked).then(|| replace(" ", SPACE)));
    let digits = json!({"type": "Digits", "individual_digits": true});
    let mut steps = Vec::from_iter((cuts == Cuts::ByClassAndNumeral).then_some(digits));
    let scheme = match prefix {
        Prefix::IfAbsent => "always",
        Prefix::FirstIfAbsent => "first",
        Prefix::Never | Prefix::Always => "never",
    };
    steps.extend(match spelling {
        Spelling::Plain => None,
        Spelling::Marked => Some(metaspace(scheme, cuts == Cuts::BeforeEachSpace)),
        Spelling::Bytes => Some(json!({
            "type": "ByteLevel", "add_prefix_space": prefix == Prefix::IfAbsent, "trim_offsets": true,
            "use_regex": matches!(cuts, Cuts::ByClass | Cuts::ByClassAndNumeral),
        })),
    });
    json!({
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": decoder(spelling, prefix != Prefix::Never),
        "model": {
            "type": "BPE", "merges": Vec::from_iter(merges), "byte_fallback": rules.byte_fallback,
            "fuse_unk": rules.fuses_unknown,
        },
    })
}
