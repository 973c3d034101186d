//! Writes an image's tagged fields: its design, its directory of tensors and its tokenizer.

use std::collections::BTreeMap;

use attnscope_model::internal::tags::{
    ACTIVATIONS, CUTS, FAMILIES, FLAG, NORMS, PREFIXES, SCHEMES, SPELLINGS, Scheme, TOKENIZERS,
    Tag, TokenizerKind,
};
use attnscope_model::internal::{Element, Method, Role, Rules, Shape, Word, tensor_id};
use attnscope_model::{Config, Position, Rotary, Window, Yarn};

use super::pieces::Tables;
use super::writer::{Placed, Tensors, Typed, Writer};

/// Writes all but the tensors themselves.
pub(crate) fn write(
    name: &str,
    config: &Config,
    tokenizer: Option<&Tables>,
    tensors: &Tensors,
) -> Writer {
    let mut fields = FieldWriter::default();
    fields.bytes(Tag::Name, name.as_bytes());
    fields.words(Tag::Tensors, &directory(tensors));
    write_config(&mut fields, config);
    if let Some(tokenizer) = tokenizer {
        write_tokenizer(&mut fields, tokenizer);
    }
    fields.into_image(tensors.element)
}

/// For each tensor, in the order of the ids: its id, type, rows, columns and offset, the number of
/// its scales, and their offset.
fn directory(tensors: &Tensors) -> Vec<Word> {
    let mut records = Vec::new();
    let mut add = |id: u32,
                   element: Element,
                   Shape { rows, cols },
                   offset,
                   scale: Option<usize>| {
        let (scales, scales_offset) = scale.map_or((0, 0), |offset| (1, offset));
        records.push([id as usize, element as usize, rows, cols, offset, scales, scales_offset]);
    };
    for &Placed { slot, shape, weight, bias } in &tensors.placed {
        add(tensor_id(slot, Role::Weight), tensors.element, shape, weight, None);
        if let Some(bias) = bias {
            let shape = Shape { cols: 1, ..shape };
            add(tensor_id(slot, Role::Bias), tensors.element, shape, bias, None);
        }
    }
    for &Typed { slot, role, element, shape, offset, scale } in &tensors.typed {
        add(tensor_id(slot, role), element, shape, offset, scale);
    }
    records.sort_unstable();
    records.as_flattened().iter().map(|&word| (word as u32).to_le_bytes()).collect()
}

fn write_config(fields: &mut FieldWriter, config: &Config) {
    #[rustfmt::skip]
    let Config {
        family, vocab, positions, token_types, width, inner, heads, kv_heads, head_dim,
        encoder_layers, decoder_layers, norm, norm_first, epsilon, activation, gated,
        head_activation, position, scale_scores, scale_by_layer, scale_logits, start_token,
        end_tokens, scale_input, norm_input, norm_queries_and_keys, norm_outputs, parallel_residual,
        unrotated_dims, score_dim, window, ..
    } = *config;
    fields.choice(Tag::Family, &FAMILIES, family);
    fields.size(Tag::Vocab, vocab);
    fields.size(Tag::Positions, positions);
    fields.size(Tag::TokenTypes, token_types);
    fields.size(Tag::Width, width);
    fields.size(Tag::Inner, inner);
    fields.size(Tag::Heads, heads);
    fields.size(Tag::KvHeads, kv_heads);
    fields.size(Tag::HeadDim, head_dim);
    fields.size(Tag::EncoderLayers, encoder_layers);
    fields.size(Tag::DecoderLayers, decoder_layers);
    fields.choice(Tag::Norm, &NORMS, norm);
    fields.choice(Tag::NormFirst, &FLAG, norm_first);
    fields.float(Tag::Epsilon, epsilon);
    fields.choice(Tag::Activation, &ACTIVATIONS, activation);
    fields.choice(Tag::Gated, &FLAG, gated);
    fields.choice(Tag::HeadActivation, &ACTIVATIONS, head_activation);
    fields.choice(Tag::ScaleScores, &FLAG, scale_scores);
    fields.choice(Tag::ScaleByLayer, &FLAG, scale_by_layer);
    fields.choice(Tag::ScaleLogits, &FLAG, scale_logits);
    fields.tokens(Tag::StartToken, &[start_token]);
    fields.tokens(Tag::EndTokens, &end_tokens);
    fields.choice(Tag::ScaleInput, &FLAG, scale_input);
    fields.choice(Tag::NormInput, &FLAG, norm_input);
    fields.choice(Tag::NormQueriesAndKeys, &FLAG, norm_queries_and_keys);
    fields.choice(Tag::NormOutputs, &FLAG, norm_outputs);
    fields.choice(Tag::ParallelResidual, &FLAG, parallel_residual);
    fields.size(Tag::UnrotatedDims, unrotated_dims);
    fields.float(Tag::ScoreDim, score_dim.unwrap_or(0.0));
    write_position(fields, position);
    if let Some(window) = window {
        write_window(fields, window);
    }
}

fn write_window(fields: &mut FieldWriter, window: Window) {
    let Window { reach, rotary, .. } = window;
    let mut layers = [0; Window::MAX_LAYERS / 8];
    for layer in (0..Window::MAX_LAYERS).filter(|&layer| window.is_in(layer)) {
        layers[layer / 8] |= 1 << (layer % 8);
    }
    fields.bytes(Tag::WindowLayers, &layers);
    fields.size(Tag::WindowReach, reach);
    if let Some(Rotary { theta, factor, slow_turns, fast_turns, yarn, .. }) = rotary {
        let values = [theta, factor, slow_turns, fast_turns];
        fields.words(Tag::WindowRotary, &values.map(f32::to_le_bytes));
        write_yarn(fields, Tag::WindowYarn, yarn);
    }
}

fn write_yarn(fields: &mut FieldWriter, tag: Tag, yarn: Option<Yarn>) {
    if let Some(Yarn { start, end, gain, .. }) = yarn {
        fields.words(tag, &[start, end, gain].map(f32::to_le_bytes));
    }
}

fn write_position(fields: &mut FieldWriter, position: Position) {
    let scheme = match position {
        Position::Learned => Scheme::Learned,
        Position::AfterPadding { padding } => {
            fields.word(Tag::Padding, padding);
            Scheme::AfterPadding
        }
        Position::Rotary(Rotary { theta, factor, slow_turns, fast_turns, yarn, .. }) => {
            fields.float(Tag::Theta, theta);
            fields.float(Tag::Factor, factor);
            fields.float(Tag::SlowTurns, slow_turns);
            fields.float(Tag::FastTurns, fast_turns);
            write_yarn(fields, Tag::Yarn, yarn);
            Scheme::Rotary
        }
        Position::Relative { buckets, max_distance } => {
            fields.size(Tag::Buckets, buckets);
            fields.size(Tag::MaxDistance, max_distance);
            Scheme::Relative
        }
        _ => unreachable!("every position scheme has its fields here"),
    };
    fields.choice(Tag::Scheme, &SCHEMES, scheme);
}

fn write_tokenizer(fields: &mut FieldWriter, tokenizer: &Tables) {
    let Tables { rules, ends, sorted, source_ids, specials, text, merges, classes } = tokenizer;
    let Rules { method, unknown, opening, closing } = *rules;
    match method {
        Method::WordPiece { lowercase, longest_word } => {
            fields.choice(Tag::Tokenizer, &TOKENIZERS, TokenizerKind::WordPiece);
            fields.choice(Tag::Lowercase, &FLAG, lowercase);
            fields.size(Tag::LongestWord, longest_word);
        }
        Method::Pairs(rules) => {
            fields.choice(Tag::Tokenizer, &TOKENIZERS, TokenizerKind::Pairs);
            fields.words(Tag::Merges, merges.as_flattened());
            fields.choice(Tag::Spelling, &SPELLINGS, rules.spelling);
            fields.choice(Tag::Prefix, &PREFIXES, rules.prefix);
            fields.choice(Tag::Cuts, &CUTS, rules.cuts);
            fields.words(Tag::Classes, classes);
            fields.choice(Tag::Trims, &FLAG, rules.trims);
            fields.choice(Tag::ByteFallback, &FLAG, rules.byte_fallback);
            fields.choice(Tag::FusesUnknown, &FLAG, rules.fuses_unknown);
            fields.choice(Tag::SpellsSpecials, &FLAG, rules.spells_specials);
        }
    }
    fields.word(Tag::Unknown, unknown);
    fields.tokens(Tag::Opening, &[opening]);
    fields.tokens(Tag::Closing, &[closing]);
    fields.words(Tag::PieceEnds, ends);
    fields.words(Tag::PieceOrder, sorted);
    fields.words(Tag::SourceIds, source_ids);
    fields.words(Tag::Specials, specials);
    fields.bytes(Tag::Text, text);
}

/// Values by tag. It leaves out what is 0 or empty, so that a model which does not use a new field
/// still opens in a reader that does not know it.
#[derive(Default)]
struct FieldWriter(BTreeMap<u32, Vec<u8>>);

impl FieldWriter {
    fn bytes(&mut self, tag: Tag, value: &[u8]) {
        if !value.is_empty() {
            self.0.insert(tag as u32, value.into());
        }
    }

    fn words(&mut self, tag: Tag, words: &[Word]) {
        self.bytes(tag, words.as_flattened());
    }

    fn tokens(&mut self, tag: Tag, ids: &[Option<u32>]) {
        self.words(tag, &Vec::from_iter(ids.iter().flatten().map(|id| id.to_le_bytes())));
    }

    fn word(&mut self, tag: Tag, word: u32) {
        if word != 0 {
            self.bytes(tag, &word.to_le_bytes());
        }
    }

    fn size(&mut self, tag: Tag, size: usize) {
        self.word(tag, size as u32);
    }

    fn float(&mut self, tag: Tag, value: f32) {
        self.word(tag, value.to_bits());
    }

    fn choice<T: PartialEq>(&mut self, tag: Tag, choices: &[T], chosen: T) {
        let code = choices.iter().position(|choice| *choice == chosen);
        self.size(tag, code.expect("every choice is in its list in tags.rs"));
    }

    fn into_image(self, element: Element) -> Writer {
        let mut fields = Writer(Vec::new());
        for (tag, mut value) in self.0 {
            fields.words([tag, value.len() as u32]);
            value.resize(value.len().next_multiple_of(size_of::<Word>()), 0);
            fields.0.extend(value);
        }
        let mut image = Writer::new(element);
        image.words([fields.0.len() as u32]);
        image.0.extend(fields.0);
        image
    }
}
