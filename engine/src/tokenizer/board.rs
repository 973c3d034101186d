//! The `tokenizer.json` that cuts ASCII text as a flash image's own tokenizer does.

use attnscope_model::WordPiece;
use attnscope_model::internal::{CONTINUES, Rules, tables_of};
use serde_json::{Map, Value, json};

pub(super) fn tokenizer_json(tokenizer: &WordPiece<'_>) -> Vec<u8> {
    let Rules { lowercase, longest_word, unknown, opening, closing } = tables_of(tokenizer).0;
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
    let file = json!({
        "version": "1.0",
        "added_tokens": Vec::from_iter(added),
        "normalizer": {
            "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
            "strip_accents": null, "lowercase": lowercase,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing", "single": template(&pair[..3]), "pair": template(&pair),
            "special_tokens": Map::from_iter(markers),
        },
        "decoder": {"type": "WordPiece", "prefix": CONTINUES, "cleanup": true},
        "model": {
            "type": "WordPiece", "unk_token": piece(unknown), "continuing_subword_prefix": CONTINUES,
            "max_input_chars_per_word": longest_word,
            "vocab": Map::from_iter(pieces.iter().map(|&(piece, id)| (piece.into(), id.into()))),
        },
    });
    file.to_string().into()
}
