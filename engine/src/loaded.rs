//! A model's weights and tokenizer, and what may be asked of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_convert::model_files::{ModelFlags, Stored};
use attnscope_convert::tokenizer::setup_of_packed;
use attnscope_convert::{llama2c, open};
use attnscope_model::{Checkpoint, Config, Family, ImageError, Network, builtin};

use crate::catalog::{self, BUILTIN, Origin};
use crate::locate::locate;
use crate::picture::{Bitmap, Photo, Preparation};
use crate::progress::Progress;
use crate::text::{counted, safe};
use crate::tokenizer::{Encoded, Tokenizer};
use crate::trace::{HeadId, Kind, Request, Store, kind_name};
use crate::weights::Weights;

/// The most tokens in one sequence, however many positions a model has. A map grows with the
/// square of it.
pub const MAX_TOKENS: usize = 2048;

/// The advice for a tokenizer and weights that disagree.
pub const SAME_MODEL: &str = "check that all the files come from the same model";

/// A model that is ready to run.
pub struct LoadedModel {
    /// `builtin`, the hub id, or the own name of a folder or a file. Safe for a terminal, and to share.
    pub name: String,
    /// Or its one file.
    pub folder: Option<PathBuf>,
    pub weights: Arc<Weights>,
    pub tokenizer: Tokenizer,
    /// How it takes a picture, if that is what it reads.
    pub preparation: Option<Preparation>,
}

impl LoadedModel {
    pub fn open(name: &str, flags: &ModelFlags, progress: impl Fn(Progress)) -> Result<Self> {
        let path = locate(name, progress)?;
        let failure = |path: &Path| match path.is_file() {
            true => format!("cannot open {}", path.display()),
            false => format!("cannot open the model in {}", path.display()),
        };
        let (folder, parts) = match Stored::at(path.as_deref(), flags)? {
            Stored::Builtin => return Self::builtin(),
            Stored::Image(file) => return Self::packed(file).with_context(|| failure(file)),
            Stored::Folder(folder) => (folder, open_folder(folder, flags)),
            Stored::Llama2c(file) => (file, open_llama2c(file, flags)),
        };
        let (checkpoint, tokenizer, preparation) = parts.with_context(|| failure(folder))?;
        let (pieces, vocab) = (tokenizer.pieces(), checkpoint.config().vocab);
        ensure!(
            pieces <= vocab,
            "{}: its tokenizer has {pieces} tokens, and its weights only {vocab}; {SAME_MODEL}",
            failure(folder)
        );
        let name = match catalog::origin(name)? {
            Origin::Hub(id) => id.into(),
            _ => catalog::folder_name(name.as_ref()),
        };
        Ok(LoadedModel {
            name: safe(&name).into_owned(),
            folder: Some(folder.into()),
            weights: Weights::Checkpoint(checkpoint.into()).into(),
            tokenizer,
            preparation,
        })
    }

    fn packed(path: &Path) -> Result<Self> {
        let bytes = open::bytes(path)?;
        ensure!(
            !matches!(Network::parse(&bytes), Ok(_) | Err(ImageError::OldNetwork)),
            "it holds a network; give it as --image, with samples as --input"
        );
        let weights = Weights::packed(open::text(bytes)?.bytes)?;
        let image = weights.image().filter(|image| image.has_tokenizer());
        let image = image.context("it has no tokenizer, and so reads no text")?;
        Ok(LoadedModel {
            name: safe(&catalog::folder_name(path)).into_owned(),
            folder: Some(path.into()),
            tokenizer: Tokenizer::new(setup_of_packed(&image.tokenizer()), None)?,
            weights: weights.into(),
            preparation: None,
        })
    }

    pub fn builtin() -> Result<Self> {
        let tokenizer = Tokenizer::builtin()?;
        Ok(LoadedModel {
            name: BUILTIN.into(),
            folder: None,
            weights: Weights::Checkpoint(builtin::checkpoint().into()).into(),
            tokenizer,
            preparation: None,
        })
    }

    pub fn config(&self) -> &Config {
        self.weights.config()
    }

    /// What the user should know about the model's files, whatever the text.
    pub fn notes(&self) -> Vec<String> {
        let head = self.weights.checkpoint().and_then(Checkpoint::task_note);
        Vec::from_iter(head.map(|note| format!("{} opens, but {}", self.name, safe(note))))
    }

    /// The most tokens that a text may have.
    pub fn capacity(&self) -> usize {
        self.config().positions.min(MAX_TOKENS)
    }

    /// Fails unless it reads texts.
    pub fn require_text(&self) -> Result<()> {
        let name = &self.name;
        ensure!(
            self.preparation.is_none(),
            "{name} reads a picture, and no text; give it --picture FILE in the explorer, show, export or why"
        );
        Ok(())
    }

    /// A token for the class and one for each patch of `picture`, as the model is to see it.
    pub fn cut(&self, picture: &Bitmap) -> Result<Encoded> {
        let (name, config) = (&self.name, self.config());
        let (preparation, (side, _)) = (self.preparation.as_ref())
            .zip(self.weights.checkpoint().and_then(Checkpoint::patch_projection))
            .with_context(|| {
                format!("{name} reads a text, and no picture; try --model vit or --model dinov2")
            })?;
        let framed = preparation.frame(picture)?;
        let (rows, columns, own) =
            (framed.height / side, framed.width / side, (config.positions - 1).isqrt());
        let most = self.capacity() - 1;
        // Only DINOv2 was trained to have its positions stretched.
        let (fits, takes) = match config.family {
            Family::Dinov2 => ((1..=most).contains(&(rows * columns)), format!("from 1 to {most}")),
            _ => (own > 0 && [rows, columns] == [own; 2], format!("{own} × {own}")),
        };
        ensure!(
            fits,
            "its preprocessor_config.json makes {columns} × {rows} patches of this picture, and {name} takes {takes}"
        );
        let bitmap = Bitmap::from_fn(columns * side, rows * side, |x, y| framed.at(x, y));
        let mut input = Encoded {
            photo: Some(Photo { bitmap, rows, columns, first: 1 }.into()),
            ..Encoded::default()
        };
        (0..=rows * columns).for_each(|_| input.push(0));
        Ok(input)
    }

    /// `request`, with its heads named as the model names them.
    pub fn resolve(&self, request: &Request) -> Result<Request> {
        let (config, name) = (self.config(), &self.name);
        if request.picture.is_none() {
            self.require_text()?;
        }
        ensure!(
            !request.chat || self.tokenizer.has_chat_template(),
            "{name} has no chat template; leave out --chat, or try --model smollm2"
        );
        ensure!(!request.chat || request.pair.is_none(), "a chat takes one text, and no pair");
        ensure!(
            request.target.is_none() || request.chat || config.layers(Kind::Cross) > 0,
            "--target needs --chat or an encoder-decoder such as t5, and {name} is not one"
        );
        let mut request = request.clone();
        if let Some(image) = self.weights.image() {
            // A board keeps floats in f16, and integers are not rounded again.
            request.compute.store = if image.has_integers() { Store::F32 } else { Store::F16 };
        }
        for HeadId { site, head } in &mut request.ablate {
            if site.kind == Kind::Encoder && config.encoder_layers == 0 {
                site.kind = Kind::Decoder;
            }
            let (layers, heads) = (config.layers(site.kind), config.heads);
            ensure!(
                site.layer < layers && *head < heads,
                "cannot switch off {}.{head}: {name} has {} of {}; both count from 0",
                site.layer,
                counted(layers, &format!("{} layer", kind_name(site.kind))),
                counted(heads, "head"),
            );
        }
        Ok(request)
    }
}

/// The weights, what reads a text, and what prepares a picture.
type Parts = (Checkpoint, Tokenizer, Option<Preparation>);

fn open_folder(folder: &Path, flags: &ModelFlags) -> Result<Parts> {
    let checkpoint = Checkpoint::open_ignoring(folder, &flags.ignored)?;
    let family = checkpoint.config().family;
    Ok(match family.reads_pictures() {
        true => (checkpoint, Tokenizer::none(), Some(Preparation::open(folder, family)?)),
        false => (checkpoint, Tokenizer::open(folder)?, None),
    })
}

fn open_llama2c(file: &Path, flags: &ModelFlags) -> Result<Parts> {
    let (checkpoint, setup) = llama2c::open(file, flags.tokenizer.as_deref())?;
    Ok((checkpoint, Tokenizer::new(setup, None)?, None))
}
