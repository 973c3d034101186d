//! The header of a version 1 image: a model's [`Config`] and its tokenizer's rules as 32 words.

use crate::text::tokenizer::rules::{Method, Rules};
use crate::{Activation, Config, Family, Norm, Position, Rotary};

const WORDS: usize = 32;

/// Stands for an absent token id.
const NONE: u32 = u32::MAX;

// A code is a place in one of these lists. The version has no others.
const FAMILIES: [Family; 6] =
    [Family::Bert, Family::DistilBert, Family::Roberta, Family::Gpt2, Family::Llama, Family::T5];
const ACTIVATIONS: [Activation; 4] =
    [Activation::Gelu, Activation::GeluTanh, Activation::Silu, Activation::Relu];

const FLAGS: usize = 7;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub config: Config,
    pub rules: Rules,
    pub specials: usize,
    pub name_len: usize,
    pub text_len: usize,
}

impl Header {
    /// `None` if a code or a flag is not known.
    #[rustfmt::skip]
    pub fn decode(words: [u32; WORDS]) -> Option<Self> {
        let [
            family, vocab, positions, token_types, width, inner, heads, kv_heads, head_dim,
            encoder_layers, decoder_layers, flags, epsilon, activation, head_activation,
            scheme, a, b, c, d,
            start, end0, end1, end2, end3,
            longest_word, unknown, opening, closing, specials, name_len, text_len,
        ] = words;
        let [rms, norm_first, gated, scale_scores, scale_by_layer, scale_logits, lowercase]: [bool; FLAGS] =
            core::array::from_fn(|bit| flags >> bit & 1 == 1);
        let token = |id| (id != NONE).then_some(id);
        let config = Config {
            family: *FAMILIES.get(family as usize)?,
            vocab: vocab as usize,
            positions: positions as usize,
            token_types: token_types as usize,
            width: width as usize,
            inner: inner as usize,
            heads: heads as usize,
            kv_heads: kv_heads as usize,
            head_dim: head_dim as usize,
            encoder_layers: encoder_layers as usize,
            decoder_layers: decoder_layers as usize,
            norm: if rms { Norm::Rms } else { Norm::Layer },
            norm_first,
            epsilon: f32::from_bits(epsilon),
            activation: *ACTIVATIONS.get(activation as usize)?,
            gated,
            head_activation: *ACTIVATIONS.get(head_activation as usize)?,
            position: decode_position(scheme, [a, b, c, d])?,
            scale_scores,
            scale_by_layer,
            scale_logits,
            start_token: token(start),
            end_tokens: [end0, end1, end2, end3].map(token),
            ..Config::PLAIN
        };
        let (opening, closing) = (token(opening), token(closing));
        let method = Method::WordPiece { lowercase, longest_word: longest_word as usize };
        let rules = Rules { method, unknown, opening, closing };
        let [specials, name_len, text_len] = [specials, name_len, text_len].map(|len| len as usize);
        (flags >> FLAGS == 0).then_some(Self { config, rules, specials, name_len, text_len })
    }
}

fn decode_position(scheme: u32, values: [u32; 4]) -> Option<Position> {
    let [theta, factor, slow_turns, fast_turns] = values.map(f32::from_bits);
    Some(match scheme {
        0 => Position::Learned,
        1 => Position::AfterPadding { padding: values[0] },
        2 => Position::Rotary(Rotary { theta, factor, slow_turns, fast_turns, yarn: None }),
        3 => Position::Relative { buckets: values[0] as usize, max_distance: values[1] as usize },
        _ => return None,
    })
}
