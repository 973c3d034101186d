//! What `attnscope pack` does: it opens a model, packs it, and says which boards the image fits.

mod drift;

use std::path::Path;

use anyhow::{Result, bail};
use attnscope_boards::{Board, Needs};
use attnscope_kernel::f16;
use attnscope_model::{Activations, Checkpoint, Image, Observer, Session, Stage};

pub use self::drift::Drift;
use crate::builtin;
use crate::pack::{CALIBRATION_TEXT, PackOptions, Precision, pack};
use crate::settings::beyond_f16;
use crate::tokenizer::Vocabulary;

/// The most tokens that an image is tried on.
const SAMPLE_TOKENS: usize = 32;

/// A model to pack.
pub struct Packer {
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    options: PackOptions,
    /// What it is calibrated on, if it is packed in int8.
    calibration: Option<String>,
}

impl Packer {
    /// Opens the model named `model` from its `folder`, or the built-in one if it has none.
    /// `ignored` names tensors to leave out, and `tokens` is the most in a text.
    pub fn open(
        model: &str,
        folder: Option<&Path>,
        ignored: &[String],
        tokens: Option<usize>,
    ) -> Result<Self> {
        let (checkpoint, vocabulary, name) = match folder {
            None if !ignored.is_empty() => bail!(builtin::NOTHING_TO_IGNORE),
            None => (builtin::checkpoint(), builtin::vocabulary(), builtin::NAME.into()),
            Some(folder) => {
                let checkpoint = Checkpoint::open_ignoring(folder, ignored)?;
                (checkpoint, Vocabulary::open(folder)?, label(model, folder))
            }
        };
        let options = tokens.into_iter().fold(PackOptions::new(&name), PackOptions::tokens);
        Ok(Self { checkpoint, vocabulary, options, calibration: None })
    }

    /// Packs it in int8, calibrated on `text` or else on the built-in text.
    pub fn in_int8(self, text: Option<String>) -> Self {
        Self { calibration: Some(text.unwrap_or_else(|| CALIBRATION_TEXT.into())), ..self }
    }

    /// How many pieces the whole vocabulary has.
    pub fn pieces(&self) -> usize {
        self.vocabulary.pieces().len()
    }

    /// The image, with `vocab` pieces or all of them.
    pub fn pack(&self, vocab: Option<usize>) -> Result<Vec<u8>> {
        self.pack_with(vocab, self.calibration.as_deref())
    }

    fn pack_with(&self, vocab: Option<usize>, calibration: Option<&str>) -> Result<Vec<u8>> {
        let mut options = vocab.into_iter().fold(self.options.clone(), PackOptions::vocab);
        if let Some(text) = calibration {
            options = options.precision(Precision::Int8).calibration(text);
        }
        Ok(pack(&self.checkpoint, &self.vocabulary, &options)?)
    }

    /// How far `image`, which it packed, is from the model in floats, if it is in int8.
    pub fn drift(&self, image: &Image<'_>, vocab: Option<usize>) -> Result<Option<Drift>> {
        let Some(text) = &self.calibration else { return Ok(None) };
        let options = vocab.into_iter().fold(self.options.clone(), PackOptions::vocab);
        let floats = pack(&self.checkpoint, &self.vocabulary, &options.precision(Precision::F32))?;
        Drift::measure(&Image::parse(&floats)?, image, text).map(Some)
    }

    /// Whether `image` fits `board`, or what to try so that it does.
    pub fn verdict(&self, board: &Board, image: &Image<'_>, needs: Needs) -> String {
        if board.fits(needs).is_ok() {
            "fits".into()
        } else if needs.flash <= board.flash {
            "try fewer --tokens".into()
        } else if let Some(vocab) = self.vocab_for(board, image, needs) {
            format!("try --vocab {vocab}")
        } else {
            "too large".into()
        }
    }

    /// The largest round size of vocabulary with which the image fits a board's flash, if any does.
    fn vocab_for(&self, board: &Board, image: &Image<'_>, needs: Needs) -> Option<usize> {
        let (config, room) = (image.config(), image.bytes().len() - (needs.flash - board.flash));
        // A large model is ruled out by its feed-forward weights, without packing it again.
        let layers = config.encoder_layers + config.decoder_layers;
        let element = if image.has_integers() { 1 } else { size_of::<f16>() };
        room.checked_sub(layers * 2 * config.width * config.inner * element)?;
        let sizes: Vec<usize> = (100..config.vocab).step_by(100).collect();
        // A size that is too small to pack counts as fitting until the search is over.
        // One word calibrates well enough to learn a size.
        let pack = |size| self.pack_with(Some(size), image.has_integers().then_some("a"));
        let fitting =
            sizes.partition_point(|&size| !pack(size).is_ok_and(|bytes| bytes.len() > room));
        sizes[..fitting].last().copied().filter(|&size| pack(size).is_ok())
    }
}

/// The name that a board announces. A folder gives only its last part, and a slash that keeps it
/// from being taken for an alias.
fn label(model: &str, folder: &Path) -> String {
    if !folder.starts_with(model) {
        return model.into();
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

/// The flash and RAM that the demo firmware needs with `image`.
pub fn needs(image: &Image<'_>) -> Result<Needs> {
    Ok(Needs::new(image.bytes().len(), image.plan()?.board_words() * size_of::<f32>()))
}
