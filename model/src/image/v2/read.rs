//! Reads an image of version 2 or 4.

use super::directory::Directory;
use super::fields::Fields;
use super::tags::{
    ACTIVATIONS, CUTS, FAMILIES, FLAG, NORMS, PREFIXES, SCHEMES, SPELLINGS, Scheme, TOKENIZERS,
    Tag, TokenizerKind,
};
use crate::image::contents::{Contents, MAX_TOKENS, as_name};
use crate::image::envelope::{self, ALIGN};
use crate::image::error::ImageError;
use crate::text::tokenizer::pieces::Pieces;
use crate::text::tokenizer::rules::{Method, PairRules, Rules};
use crate::{Config, Position, Rotary, Tokenizer, Window, Yarn};

pub(crate) fn read(image: &[u8]) -> Result<(Contents<'_>, Directory<'_>), ImageError> {
    let (mut fields, data) = sections(image).ok_or(ImageError::Malformed("list of fields"))?;
    if holds_network(image) {
        return Err(ImageError::Network);
    }
    let (name, records) = (fields.bytes(Tag::Name), fields.records(Tag::Tensors));
    let (config, tokenizer) = (config(&mut fields), tokenizer(&mut fields));
    // What is not known comes first, since it may be why the rest seems wrong.
    fields.finish()?;

    let name = as_name(name).ok_or(ImageError::Malformed("name"))?;
    config.check().map_err(ImageError::Config)?;
    if config.positions > MAX_TOKENS {
        return Err(ImageError::Malformed("number of positions"));
    }
    if tokenizer.is_some_and(|tokenizer| !fits(&tokenizer, &config)) {
        return Err(ImageError::Malformed("vocabulary"));
    }
    let contents = Contents { name, config, tokenizer: tokenizer.unwrap_or(Tokenizer::NONE) };
    let directory = Directory::new(records, data, &config)?;
    if directory.has_integers() && config.beyond_integers().is_some() {
        return Err(ImageError::Malformed("design, for integers,"));
    }
    Ok((contents, directory))
}

/// Whether it holds a network, which only a PC reads in this version, and not a text model.
pub(crate) fn holds_network(image: &[u8]) -> bool {
    sections(image).is_some_and(|(mut fields, _)| fields.size(Tag::Frames) > 0)
}

/// The fields, and the tensors' data.
pub fn sections(image: &[u8]) -> Option<(Fields<'_>, &[u8])> {
    let mut rest = envelope::body(image);
    let [len] = rest.array()?;
    let fields = Fields::new(rest.bytes(len as usize)?)?;
    Some((fields, image.get((image.len() - rest.0.len()).next_multiple_of(ALIGN)..)?))
}

fn config(fields: &mut Fields<'_>) -> Config {
    let mut end_tokens = [None; 4];
    for (token, word) in end_tokens.iter_mut().zip(fields.words(Tag::EndTokens, 4)) {
        *token = Some(u32::from_le_bytes(*word));
    }
    Config {
        family: fields.choice(Tag::Family, &FAMILIES),
        vocab: fields.size(Tag::Vocab),
        positions: fields.size(Tag::Positions),
        token_types: fields.size(Tag::TokenTypes),
        width: fields.size(Tag::Width),
        inner: fields.size(Tag::Inner),
        heads: fields.size(Tag::Heads),
        kv_heads: fields.size(Tag::KvHeads),
        head_dim: fields.size(Tag::HeadDim),
        encoder_layers: fields.size(Tag::EncoderLayers),
        decoder_layers: fields.size(Tag::DecoderLayers),
        norm: fields.choice(Tag::Norm, &NORMS),
        norm_first: fields.choice(Tag::NormFirst, &FLAG),
        epsilon: fields.float(Tag::Epsilon),
        activation: fields.choice(Tag::Activation, &ACTIVATIONS),
        gated: fields.choice(Tag::Gated, &FLAG),
        head_activation: fields.choice(Tag::HeadActivation, &ACTIVATIONS),
        position: position(fields),
        scale_scores: fields.choice(Tag::ScaleScores, &FLAG),
        scale_by_layer: fields.choice(Tag::ScaleByLayer, &FLAG),
        scale_logits: fields.choice(Tag::ScaleLogits, &FLAG),
        start_token: fields.token(Tag::StartToken),
        end_tokens,
        scale_input: fields.choice(Tag::ScaleInput, &FLAG),
        norm_input: fields.choice(Tag::NormInput, &FLAG),
        norm_queries_and_keys: fields.choice(Tag::NormQueriesAndKeys, &FLAG),
        norm_outputs: fields.choice(Tag::NormOutputs, &FLAG),
        parallel_residual: fields.choice(Tag::ParallelResidual, &FLAG),
        unrotated_dims: fields.size(Tag::UnrotatedDims),
        score_dim: fields.token(Tag::ScoreDim).map(f32::from_bits),
        window: window(fields),
    }
}

fn window(fields: &mut Fields<'_>) -> Option<Window> {
    let layers = fields.array(Tag::WindowLayers)?;
    let rotary = fields.array(Tag::WindowRotary).map(|words| {
        let [theta, factor, slow_turns, fast_turns] = words.map(f32::from_bits);
        Rotary { theta, factor, slow_turns, fast_turns, yarn: yarn(fields, Tag::WindowYarn) }
    });
    Some(Window { reach: fields.size(Tag::WindowReach), rotary, layers })
}

fn yarn(fields: &mut Fields<'_>, tag: Tag) -> Option<Yarn> {
    let [start, end, gain] = fields.array(tag)?.map(f32::from_bits);
    Some(Yarn { start, end, gain })
}

fn position(fields: &mut Fields<'_>) -> Position {
    match fields.choice(Tag::Scheme, &SCHEMES) {
        Scheme::Learned => Position::Learned,
        Scheme::AfterPadding => Position::AfterPadding { padding: fields.word(Tag::Padding) },
        Scheme::Rotary => Position::Rotary(Rotary {
            theta: fields.float(Tag::Theta),
            factor: fields.float(Tag::Factor),
            slow_turns: fields.float(Tag::SlowTurns),
            fast_turns: fields.float(Tag::FastTurns),
            yarn: yarn(fields, Tag::Yarn),
        }),
        Scheme::Relative => Position::Relative {
            buckets: fields.size(Tag::Buckets),
            max_distance: fields.size(Tag::MaxDistance),
        },
    }
}

fn tokenizer<'a>(fields: &mut Fields<'a>) -> Option<Tokenizer<'a>> {
    let (mut merges, mut classes) = Default::default();
    let method = match fields.choice(Tag::Tokenizer, &TOKENIZERS) {
        TokenizerKind::None => return None,
        TokenizerKind::WordPiece => Method::WordPiece {
            lowercase: fields.choice(Tag::Lowercase, &FLAG),
            longest_word: fields.size(Tag::LongestWord),
        },
        TokenizerKind::Pairs => {
            (merges, classes) =
                (fields.records(Tag::Merges), fields.words(Tag::Classes, usize::MAX));
            Method::Pairs(PairRules {
                spelling: fields.choice(Tag::Spelling, &SPELLINGS),
                prefix: fields.choice(Tag::Prefix, &PREFIXES),
                cuts: fields.choice(Tag::Cuts, &CUTS),
                trims: fields.choice(Tag::Trims, &FLAG),
                byte_fallback: fields.choice(Tag::ByteFallback, &FLAG),
                fuses_unknown: fields.choice(Tag::FusesUnknown, &FLAG),
                spells_specials: fields.choice(Tag::SpellsSpecials, &FLAG),
            })
        }
    };
    Some(Tokenizer {
        rules: Rules {
            method,
            unknown: fields.word(Tag::Unknown),
            opening: fields.token(Tag::Opening),
            closing: fields.token(Tag::Closing),
        },
        pieces: Pieces {
            ends: fields.words(Tag::PieceEnds, usize::MAX),
            sorted: fields.words(Tag::PieceOrder, usize::MAX),
            text: fields.bytes(Tag::Text),
        },
        source_ids: fields.words(Tag::SourceIds, usize::MAX),
        specials: fields.words(Tag::Specials, usize::MAX),
        merges,
        classes,
    })
}

/// Whether a tokenizer is sound, and has a piece for each of the model's tokens.
fn fits(tokenizer: &Tokenizer<'_>, config: &Config) -> bool {
    let Tokenizer { pieces: Pieces { ends, sorted, .. }, source_ids, .. } = tokenizer;
    [ends, sorted, source_ids].iter().all(|list| list.len() == config.vocab) && tokenizer.is_sound()
}
