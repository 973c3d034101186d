//! What `attnscope pack` does: it opens a model, packs it, and says which boards the image fits.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use attnscope_boards::{Board, Kind, Needs};
use attnscope_model::internal::tags::Tag;
use attnscope_model::internal::{ALIGN, Element, Entry, Role, Slot, Word, sections, tensor_id};
use attnscope_model::{Activations, Checkpoint, Image, Observer, Session, Stage};

use crate::model_files::{ModelFlags, Stored};
use crate::pack::{PackOptions, Precision, Rounding, Trimming, keep, merges, pack_and_report};
use crate::settings::beyond_f16;
use crate::tokenizer::Vocabulary;
use crate::{builtin, llama2c};

/// The most tokens that an image is tried on.
const SAMPLE_TOKENS: usize = 32;

/// A model to pack.
pub struct Packer {
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    options: PackOptions,
    /// The user's texts, for int8.
    calibration: Option<String>,
}

impl Packer {
    /// Opens the model named `model` from its folder or file, or the built-in one if it has none.
    /// `tokens` is the most in a text.
    pub fn open(
        model: &str,
        folder: Option<&Path>,
        flags: &ModelFlags,
        tokens: Option<usize>,
    ) -> Result<Self> {
        let (checkpoint, vocabulary) = match Stored::at(folder, flags)? {
            Stored::Builtin => (builtin::checkpoint(), builtin::vocabulary()),
            Stored::Image(_) => {
                bail!("it is a flash image already; give the model that it was packed from")
            }
            Stored::Folder(folder) => {
                (Checkpoint::open_ignoring(folder, &flags.ignored)?, Vocabulary::open(folder)?)
            }
            Stored::Llama2c(file) => {
                let (checkpoint, setup) = llama2c::open(file, flags.tokenizer.as_deref())?;
                (checkpoint, Vocabulary::new(&setup)?)
            }
        };
        let name = folder.map_or(builtin::NAME.into(), |folder| label(model, folder));
        let options = tokens.into_iter().fold(PackOptions::new(&name), PackOptions::tokens);
        Ok(Self { checkpoint, vocabulary, options, calibration: None })
    }

    /// Packs it in int8, calibrated on any `text`, and with at most `max_error` of its answers changed.
    pub fn in_int8(self, text: Option<String>, max_error: f64) -> Self {
        let options = self.options.precision(Precision::Int8).max_error(max_error);
        let options = text.as_deref().into_iter().fold(options, PackOptions::calibration);
        Self { options, calibration: text, ..self }
    }

    /// How many pieces the whole vocabulary has.
    pub fn pieces(&self) -> usize {
        self.vocabulary.pieces().len()
    }

    /// The image, with `vocab` pieces or all of them, and what int8 did to the model.
    pub fn pack(&self, vocab: Option<usize>) -> Result<(Vec<u8>, Option<Rounding>)> {
        let options = vocab.into_iter().fold(self.options.clone(), PackOptions::vocab);
        Ok(pack_and_report(&self.checkpoint, &self.vocabulary, &options)?)
    }

    /// How many answers `image`, which it packed, changes if its vocabulary was trimmed.
    pub fn trimming(&self, image: &Image<'_>) -> Result<Option<Trimming>> {
        Ok(Trimming::measure(
            &self.checkpoint,
            &self.vocabulary,
            image,
            self.calibration.as_deref(),
        )?)
    }

    /// Whether `image` fits `board`, or what to try so that it does.
    pub fn verdict(&self, board: &Board, image: &Image<'_>, needs: Needs) -> String {
        if board.fits(needs).is_ok() {
            "fits".into()
        } else if board.used_by(needs)[0] <= board.flash {
            "try fewer --tokens".into()
        } else if let Some(vocab) = self.vocab_for(board, image, needs) {
            format!("try --vocab {vocab}")
        } else {
            "too large".into()
        }
    }

    /// The largest round size of vocabulary with which the image fits a board's flash, if any does.
    fn vocab_for(&self, board: &Board, image: &Image<'_>, needs: Needs) -> Option<usize> {
        let (pieces, each) = (self.vocabulary.pieces(), bytes_a_piece(image)?);
        let bytes = |size| {
            let kept = keep(self.checkpoint.config(), &self.vocabulary, Some(size)).ok()?;
            let merges = size_of_val(&merges(&self.vocabulary, &kept)[..]);
            Some(merges + kept.iter().map(|&id| each + pieces[id as usize].len()).sum::<usize>())
        };
        // Padding may differ, and so may the tables of another calibration.
        let slack = if image.has_integers() { 1024 } else { 8 * ALIGN };
        let [flash, _] = board.used_by(needs);
        let room = bytes(image.config().vocab)?.checked_sub(flash - board.flash + slack)?;
        let sizes: Vec<usize> = (100..image.config().vocab).step_by(100).collect();
        // A size that is too small to pack counts as fitting until the search is over.
        let fitting = sizes.partition_point(|&size| bytes(size).is_none_or(|bytes| bytes <= room));
        sizes[..fitting].last().copied().filter(|&size| bytes(size).is_some())
    }
}

/// What each piece takes in an image besides its text: its rows, and three words of the tokenizer.
fn bytes_a_piece(image: &Image<'_>) -> Option<usize> {
    let has_rows = |entry: &Entry| {
        let ids = [Slot::Tokens, Slot::Unembedding]
            .map(|slot| Role::ALL.map(|role| tensor_id(slot, role)));
        ids.as_flattened().contains(&entry.id)
    };
    let entries = sections(image.bytes())?.0.records(Tag::Tensors).iter().map(Entry::decode);
    let row = |entry: Entry| {
        Some((entry.offset, entry.shape.cols * Element::from_code(entry.element)?.size()))
    };
    // Tied tensors share their offset.
    let rows: BTreeMap<usize, usize> = entries.filter(has_rows).map(row).collect::<Option<_>>()?;
    Some(rows.values().sum::<usize>() + 3 * size_of::<Word>())
}

/// The name that a board announces. A path gives only its last part, and a folder a slash that keeps it
/// from being taken for an alias.
fn label(model: &str, folder: &Path) -> String {
    if !folder.starts_with(model) {
        return model.into();
    }
    if folder.is_file() {
        return folder.file_name().unwrap_or_default().display().to_string();
    }
    let whole = folder.canonicalize().unwrap_or_default();
    format!("{}/", whole.file_name().unwrap_or_default().display())
}

/// Runs `image` as a board does, on tokens from all over its vocabulary, and fails if its f16 cache
/// clamps a key or a value. The weights can fit f16 when these do not.
pub fn refuse_saturation(image: &Image<'_>) -> Result<()> {
    /// The first layer that does.
    struct Clamped(Option<usize>);
    impl Observer for Clamped {
        fn stage(&mut self, Activations { site, stage, values, .. }: Activations<'_>) {
            if matches!(stage, Stage::Key | Stage::Value) && beyond_f16(values) > 0 {
                self.0.get_or_insert(site.layer);
            }
        }
    }
    if image.has_integers() {
        return Ok(());
    }
    let (config, model, plan) = (image.config(), image.model(), image.plan()?);
    let tokens = config.positions.min(SAMPLE_TOKENS);
    let ids: Vec<_> = (0..tokens).map(|at| (at * config.vocab / tokens) as u32).collect();
    let (mut session, mut clamped) = (Session::new(plan, vec![0.0; plan.words()])?, Clamped(None));
    if config.encoder_layers > 0 {
        session.encode(&model, &ids, &[], &mut clamped)?;
    }
    if config.decoder_layers > 0 {
        session.decode(&model, &ids, &mut clamped)?;
    }
    let Some(layer) = clamped.0 else { return Ok(()) };
    bail!(
        "a board keeps keys and values in f16, which saturates at ±65504 in layer {layer} of this \
         model, so its results would be wrong; try --store int8"
    )
}

/// The flash and RAM that `image` needs beside the demo firmware.
pub fn needs(image: &Image<'_>) -> Result<Needs> {
    let arena = image.plan()?.board_words() * size_of::<f32>();
    Ok(Needs { kind: Kind::text(image.has_integers()), image: image.bytes().len(), arena })
}
