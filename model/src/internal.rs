//! What attnscope's own converter, command and demo need of this crate, and users do not.
//!
//! Any release may change it.

#[cfg(feature = "std")]
use std::string::String;

use attnscope_kernel::Linear;

#[cfg(feature = "std")]
pub use crate::checkpoint::{llama2c::is_llama2c, model_folder, shard_names, subfolder, text};
pub use crate::image::contents::{MAX_NAME, MAX_TOKENS, as_name};
pub use crate::image::element::Element;
pub use crate::image::envelope::{ALIGN, CRC, Envelope, MAGIC, PREAMBLE};
pub use crate::image::v2::directory::Entry;
pub use crate::image::v2::fields::Fields;
pub use crate::image::v2::id::of as tensor_id;
pub use crate::image::v2::read::sections;
pub use crate::image::v2::tags;
pub use crate::ops::function::{Arithmetic, Function, Reduction};
pub use crate::ops::int8::narrowing::Range;
pub use crate::ops::int8::table::{Region, Table};
pub use crate::ops::norm::normalise_each;
pub use crate::ops::vector::{add, rows};
pub use crate::program::outline::{Layer, Outline, Timeline};
pub use crate::program::stream::columns::ring_bytes;
pub use crate::program::{each_size, format, settings};
#[cfg(feature = "std")]
pub use crate::text::direct::{direct_direction, stream_direction};
use crate::text::numbers::InFloats;
pub use crate::text::tokenizer::MAX_SPECIALS;
use crate::text::tokenizer::pairs::Pairs;
use crate::text::tokenizer::pieces::Pieces;
pub use crate::text::tokenizer::pieces::Word;
pub use crate::text::tokenizer::rules::{
    CONTINUES, Class, Cuts, MAX_WORD, Merge, Method, NO_TOKEN, PairRules, Prefix, Rules,
};
pub use crate::text::tokenizer::spelling::{Spelling, byte_of_piece, piece_of_byte};
pub use crate::text::weights::integers::{Fault, Role};
pub use crate::text::weights::parameter::{Columns, Parameter, Parameters};
pub use crate::text::weights::slot::{Part, Shape, Slot};
use crate::{Config, Error, HeadId, Image, Model, Rotary, Site, Tokenizer};

/// A model in floats, over weights that the caller has checked against `config`.
pub fn model_of<'a>(config: &'a Config, parameters: &'a dyn Parameters) -> Model<'a> {
    Model::new(config, parameters, &InFloats)
}

/// A slot's numbers, as they are stored.
pub fn parameter<'a>(model: &Model<'a>, slot: Slot) -> Result<Parameter<'a>, Error> {
    model.parameter(slot)
}

/// A slot's numbers, as a linear layer.
pub fn linear<'a>(model: &Model<'a>, slot: Slot) -> Result<Linear<'a>, Error> {
    model.linear(slot)
}

/// Fills one row of `dims` for each position from 0: RoPE's cosines, then its sines.
pub fn fill_angles(rotary: &Rotary, dims: usize, rows: &mut [f32]) {
    rotary.fill_angles(0, dims, rows);
}

/// The model of an image of either kind of number. This links both passes.
pub fn any_model<'a>(image: &'a Image<'_>) -> Model<'a> {
    if image.has_integers() { image.integer_model() } else { image.model() }
}

/// Whether an attention adds a [`position_bias`] to its scores.
pub fn has_position_bias(model: &Model<'_>, site: Site) -> bool {
    model.has_position_bias(site)
}

/// Fills `row` with what a head adds to the scores of the query at `position`.
pub fn position_bias(
    model: &Model<'_>,
    head: HeadId,
    position: usize,
    row: &mut [f32],
) -> Result<(), Error> {
    model.position_bias(head, position, row)
}

/// One head's share of the output projection, without the bias.
pub fn output_projection<'a>(model: &Model<'a>, head: HeadId) -> Result<Linear<'a>, Error> {
    model.output_projection(head)
}

/// What a checkpoint calls a slot.
#[cfg(feature = "std")]
pub fn module_name(checkpoint: &crate::Checkpoint, slot: Slot) -> String {
    checkpoint.module_name(slot)
}

/// The module of a checkpoint that makes a task's logits, whether or not it runs.
#[cfg(feature = "std")]
pub fn task_module(checkpoint: &crate::Checkpoint) -> Option<&'static str> {
    checkpoint.task_module()
}

/// The name, design and tokenizer of a text model in version 2, even one that no longer runs.
pub fn contents_of_version_2(
    image: &[u8],
) -> Result<(&str, Config, Tokenizer<'_>), crate::ImageError> {
    let (contents, _) = crate::image::v2::read::read(image)?;
    Ok((contents.name, contents.config, contents.tokenizer))
}

/// The first thing in a design that the pass in integers lacks, if it lacks any.
pub fn beyond_integers(config: &Config) -> Option<&'static str> {
    config.beyond_integers()
}

/// A tokenizer's tables, as they are laid out in an image.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "`docs/formats.md` says what each holds")]
pub struct TokenizerTables<'a> {
    pub rules: Rules,
    pub ends: &'a [Word],
    pub sorted: &'a [Word],
    pub source_ids: &'a [Word],
    pub specials: &'a [Word],
    pub text: &'a [u8],
    pub merges: &'a [Merge],
    pub classes: &'a [Word],
}

/// The tokenizer over some tables.
pub fn tokenizer_of(tables: TokenizerTables<'_>) -> Tokenizer<'_> {
    let TokenizerTables { rules, ends, sorted, source_ids, specials, text, merges, classes } =
        tables;
    Tokenizer {
        rules,
        pieces: Pieces { ends, sorted, text },
        source_ids,
        specials,
        merges,
        classes,
    }
}

/// The tables of a tokenizer.
pub fn tables_of<'a>(tokenizer: &Tokenizer<'a>) -> TokenizerTables<'a> {
    let Tokenizer { rules, pieces, source_ids, specials, merges, classes } = *tokenizer;
    let Pieces { ends, sorted, text } = pieces;
    TokenizerTables { rules, ends, sorted, source_ids, specials, text, merges, classes }
}

/// Emits the tokens in which a BPE tokenizer spells a piece that was trimmed from its vocabulary.
pub fn respell(tokenizer: &Tokenizer<'_>, piece: &str, emit: &mut dyn FnMut(u32)) -> Option<()> {
    let Tokenizer { rules: Rules { method, unknown, .. }, ref pieces, merges, .. } = *tokenizer;
    let Method::Pairs(rules) = method else { return None };
    // A piece is in the vocabulary's letters already.
    let rules = PairRules { spelling: Spelling::Plain, ..rules };
    Pairs { pieces, unknown, rules, merges }.split(&mut piece.chars(), emit)
}
