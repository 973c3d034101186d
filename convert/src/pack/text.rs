//! Packs a text model.

use attnscope_model::internal::{MAX_TOKENS, model_of, task_module};
use attnscope_model::{Checkpoint, Config};

use super::error::PackError;
use super::int8::{self, Rounding};
use super::options::{PackOptions, Precision};
use super::pieces::{self, new_id};
use super::weights;
use crate::image::fields;
use crate::image::pieces::Tables;
use crate::image::writer::Tensors;
use crate::tokenizer::Vocabulary;

/// Writes a model and its tokenizer as a flash image. The same input always gives the same bytes.
///
/// # Errors
///
/// If the options cannot be met, a weight does not fit their [`Precision`], or the model has a task
/// head. In int8, if too many of its predictions change.
pub fn pack(
    checkpoint: &Checkpoint,
    vocabulary: &Vocabulary,
    options: &PackOptions,
) -> Result<Vec<u8>, PackError> {
    Ok(pack_and_report(checkpoint, vocabulary, options)?.0)
}

/// Like [`pack`], and in int8 also says what that did to the model.
///
/// # Errors
///
/// As [`pack`].
pub fn pack_and_report(
    checkpoint: &Checkpoint,
    vocabulary: &Vocabulary,
    options: &PackOptions,
) -> Result<(Vec<u8>, Option<Rounding>), PackError> {
    let kept = pieces::keep(checkpoint.config(), vocabulary, options.vocab)?;
    write(checkpoint, &kept, Some(&pieces::tables(vocabulary, &kept)), options)
}

/// Writes a model alone, for a program that is given token ids.
///
/// # Errors
///
/// As [`pack`]. The vocabulary cannot be trimmed, since the ids must keep their meaning.
pub fn pack_without_tokenizer(
    checkpoint: &Checkpoint,
    options: &PackOptions,
) -> Result<Vec<u8>, PackError> {
    let vocab = checkpoint.config().vocab;
    if let Some(asked) = options.vocab.filter(|&asked| asked < vocab) {
        return Err(PackError::Untrimmable { asked, vocab });
    }
    Ok(write(checkpoint, &Vec::from_iter(0..vocab as u32), None, options)?.0)
}

fn write(
    checkpoint: &Checkpoint,
    kept: &[u32],
    tables: Option<&Tables>,
    options: &PackOptions,
) -> Result<(Vec<u8>, Option<Rounding>), PackError> {
    let source = checkpoint.config();
    if let Some(module) = task_module(checkpoint) {
        return Err(PackError::TaskHead(module));
    }
    if checkpoint.end_tokens().len() > source.end_tokens.len() {
        return Err(PackError::EndTokens(checkpoint.end_tokens().len()));
    }
    let mut config = *source;
    config.vocab = kept.len();
    config.positions = positions(source, options.tokens)?;
    config.start_token = source.start_token.and_then(|id| new_id(kept, id));
    config.end_tokens = source.end_tokens.map(|id| new_id(kept, id?));
    let image = |tensors: &Tensors| {
        fields::write(&options.name, &config, tables, tensors)
            .finish(tensors)
            .ok_or(PackError::TooLarge)
    };
    if options.precision != Precision::Int8 {
        return Ok((
            image(&weights::convert(checkpoint, &config, kept, options.precision)?)?,
            None,
        ));
    }
    let floats = weights::convert(checkpoint, &config, kept, Precision::F32)?;
    let tokenizer = tables.ok_or(PackError::Uncalibrated)?.tokenizer();
    int8::pack(model_of(&config, &floats), tokenizer, options, &image)
}

fn positions(config: &Config, asked: Option<usize>) -> Result<usize, PackError> {
    let most = config.positions.min(MAX_TOKENS);
    match asked {
        None => Ok(most.min(if config.encoder_layers > 0 { 32 } else { 64 })),
        Some(asked) if (1..=most).contains(&asked) => Ok(asked),
        Some(asked) => Err(PackError::Tokens { asked, most }),
    }
}
