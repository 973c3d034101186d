//! Groups of flags that several subcommands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use attnscope_convert::open;
use attnscope_engine::catalog::BUILTIN;
use attnscope_engine::files::{Replace, model_files, protect, read_text};
use attnscope_engine::picture::Bitmap;
use attnscope_engine::saved::Batch;
use attnscope_engine::trace::{Compute, HeadId, Kind, Rules, Trace, kind_name};
use attnscope_engine::{Engine, MAX_TEXT, ModelFlags, Request, saved};

use super::output::{note, remark, usage};
use super::progress::{locate_model, open_model};
use super::settings::{ComputeFlags, LensFlags, ModelComputeFlags, RuleFlags};
use crate::explorer::{Input, Source, Start};

/// The flags of every command that hands tensors straight to the kernel.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct KernelFlags {
    /// Which keys a query sees, and how its scores are scaled.
    #[command(flatten)]
    pub rules: RuleFlags,
    /// The back end and the storage type.
    #[command(flatten)]
    pub compute: ComputeFlags,
}

/// The flags about a model's files.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct FileFlags {
    /// Run as if the weights lacked this tensor, or every module of this name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// The tokenizer of a checkpoint of llama2.c [default: the tok*.bin beside it]
    #[arg(long, short = 'z', value_name = "FILE")]
    pub tokenizer: Option<PathBuf>,
}

impl From<&FileFlags> for ModelFlags {
    fn from(flags: &FileFlags) -> Self {
        ModelFlags { ignored: flags.ignore.clone(), tokenizer: flags.tokenizer.clone() }
    }
}

/// The flags that name a model.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct ModelName {
    /// A hub id, a folder, an image from `pack`, a .bin of llama2.c, or one of builtin, bert,
    /// bert-tiny, distilbert, minilm, roberta, modernbert, gpt2, distilgpt2, pythia, stories, smollm2,
    /// qwen2, qwen3, gemma3, mistral, t5, vit and dinov2
    /// [default: builtin]
    #[arg(long, short, value_name = "MODEL")]
    pub model: Option<String>,
    #[command(flatten)]
    pub files: FileFlags,
}

impl ModelName {
    pub fn open(&self) -> Result<Engine> {
        open_model(self.model.as_deref().unwrap_or(BUILTIN), &(&self.files).into())
    }
}

/// A text, and how a model runs it.
#[derive(Debug, clap::Args)]
pub(super) struct ModelRun {
    /// The text to run through the model
    text: Option<String>,
    #[command(flatten)]
    model: ModelName,
    /// Read the text from a file, or from standard input for -
    #[arg(long, value_name = "PATH", conflicts_with = "text")]
    file: Option<PathBuf>,
    /// A PNG or a JPEG, for a model that reads pictures or under saved weights
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "file", "keep_newline", "chat", "pair", "target"])]
    picture: Option<PathBuf>,
    /// Keep the line break that ends that file's last line, which changes what a model predicts
    #[arg(long)]
    keep_newline: bool,
    /// Wrap the text in the model's chat template, as one turn of the user
    #[arg(long, conflicts_with = "pair")]
    chat: bool,
    /// A second text, joined to the first as the tokenizer joins a pair
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pair: Option<String>,
    /// What an encoder-decoder's decoder reads [default: its own output], or a chat's reply so far
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    target: Option<String>,
    /// Switch heads off. In an encoder-decoder, decoder:L.H and cross:L.H name the later ones
    #[arg(long, value_name = "L.H,L.H", value_delimiter = ',', value_parser = head)]
    ablate: Vec<HeadId>,
    /// Keep the model from knowing where its tokens stand
    #[arg(long)]
    no_positions: bool,
    #[command(flatten)]
    compute: ModelComputeFlags,
}

impl ModelRun {
    /// The model, and what it is asked about a text that must be given.
    pub fn open(mut self) -> Result<(Engine, Request)> {
        if !self.has_input() {
            return Err(usage("give a TEXT, --file PATH (- is standard input) or --picture FILE"));
        }
        let dropped = self.read_file()?;
        let model = self.model.clone();
        let request = self.request()?;
        let engine = model.open()?;
        dropped.into_iter().for_each(remark);
        Ok((engine, request))
    }

    /// Fails if writing to `output` would replace the text's file, or a model's.
    pub fn protect_input(&self, output: &Path, allowed: Replace) -> Result<()> {
        // A file that is not there yet is no reason to look for the model.
        let model = self.model.model.as_deref().filter(|_| output.exists());
        let folder = model.map(locate_model).transpose()?.flatten();
        let of_model = folder.as_deref().map(model_files).unwrap_or_default();
        let named = [&self.file, &self.picture, &self.model.files.tokenizer].into_iter().flatten();
        protect(named.chain(&of_model), "-o", output, allowed)
    }

    fn has_input(&self) -> bool {
        self.text.is_some() || self.file.is_some() || self.picture.is_some()
    }

    /// Takes the text from `--file`, and returns the note for what that left out.
    fn read_file(&mut self) -> Result<Option<&'static str>> {
        let Some(path) = &self.file else { return Ok(None) };
        let whole = read_text(path, MAX_TEXT as u64)?;
        // Editors end a file with a line break that is seldom meant as part of the text.
        let text =
            if self.keep_newline { &whole } else { whole.strip_suffix('\n').unwrap_or(&whole) };
        self.text = Some(text.to_owned());
        Ok((text.len() < whole.len())
            .then_some("the newline at the end of the text is dropped; --keep-newline keeps it"))
    }

    fn request(self) -> Result<Request> {
        let ModelRun { text, pair, target, chat, ablate, no_positions, .. } = self;
        let compute = Compute::from(self.compute);
        compute.store.require_floats().map_err(|error| usage(error.to_string()))?;
        ensure!(
            text.as_ref().is_none_or(|text| !text.trim().is_empty()),
            "the text is empty; give a few words"
        );
        let text = text.unwrap_or_default();
        let picture = self.picture.as_deref().map(Bitmap::open).transpose()?.map(Arc::new);
        Ok(Request {
            text,
            picture,
            pair,
            target,
            chat,
            ablate,
            no_positions,
            compute,
            ..Request::default()
        })
    }
}

/// What to look at: a text through a model, a signal through a network, or a file of tensors.
#[derive(Debug, clap::Args)]
pub(super) struct Subject {
    #[command(flatten)]
    run: ModelRun,

    #[command(flatten, next_help_heading = "What is shown")]
    pub view: View,

    /// In place of a model, open a network: an image that `convert` wrote, or an .onnx file
    #[arg(
        long,
        value_name = "IMAGE",
        help_heading = "Your own network",
        requires = "input",
        conflicts_with_all = [
            "text", "model", "ignore", "tokenizer", "file", "keep_newline", "chat", "pair", "target", "ablate",
            "no_positions", "tensors", "store", "picture",
        ],
    )]
    image: Option<PathBuf>,
    /// A .safetensors or .npz file with its inputs, each under its name
    #[arg(long, value_name = "FILE", help_heading = "Your own network", requires = "image")]
    input: Option<PathBuf>,
    /// The window to show, from 0
    #[arg(long, value_name = "N", help_heading = "Your own network", requires = "image")]
    window: Option<usize>,

    /// In place of a model, open saved weights (.npy, .npz, .safetensors or an export), or q, k and v
    #[arg(
        long,
        value_name = "FILE",
        help_heading = "Your own tensors",
        conflicts_with_all = [
            "text", "model", "ignore", "tokenizer", "file", "keep_newline", "chat", "pair", "target", "ablate",
            "no_positions",
        ],
    )]
    tensors: Option<PathBuf>,
    /// A label for each key: a JSON list, or a text file with one on each line
    #[arg(long, value_name = "FILE", help_heading = "Your own tensors")]
    tokens: Option<PathBuf>,
    /// The saved weights are a batch, such as one layer's [batch, heads, queries, keys]: show item N, from 0
    #[arg(long, value_name = "N", help_heading = "Your own tensors")]
    item: Option<usize>,
    /// The saved weights are no batch: they are [layers, heads, queries, keys], or one layer's heads
    #[arg(long, help_heading = "Your own tensors", conflicts_with = "item")]
    no_batch: bool,
    #[command(flatten, next_help_heading = "Your own tensors")]
    rules: RuleFlags,
}

/// Which map to show, and how.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(super) struct View {
    /// The layer, from 0
    #[arg(long, value_name = "L")]
    pub layer: Option<usize>,
    /// The head, from 0
    #[arg(long, value_name = "H")]
    pub head: Option<usize>,
    /// Which of an encoder-decoder's attentions: encoder, decoder or cross
    #[arg(long, value_name = "KIND", value_parser = kind)]
    pub attention: Option<Kind>,
    #[command(flatten)]
    pub lens: LensFlags,
}

impl Subject {
    /// Where the explorer begins. A model is left for it to open.
    pub fn start(mut self) -> Result<Start> {
        let remark = self.run.read_file()?;
        let View { layer, head, attention: kind, lens } = self.view;
        let flags = ModelFlags::from(&self.run.model.files);
        let source = self.source(&|_| Ok(()))?;
        Ok(Start { source, flags, kind, layer, head, lens: lens.into(), remark })
    }

    /// The trace of a subject that must have a text, a network or tensors. `fits` may refuse a
    /// file of tensors by its outline, before its weights are read.
    pub fn trace(mut self, fits: saved::Fits<'_>) -> Result<Trace> {
        if !self.run.has_input() && self.files().next().is_none() {
            return Err(usage(
                "give a TEXT, --file PATH (- is standard input), --picture FILE, --tensors FILE or --image IMAGE",
            ));
        }
        let remark = self.run.read_file()?;
        let model = self.run.model.clone();
        let trace = match self.source(fits)? {
            Source::Model { request, .. } => model.open()?.run(&request)?,
            Source::Window(input, window) => input.trace(window)?,
            Source::Trace(trace) => *trace,
        };
        let remarks = remark.into_iter().chain(trace.notes.iter().map(String::as_str));
        remarks.for_each(|remark| note(&format!("note: {remark}")));
        Ok(trace)
    }

    /// Fails if writing to `output` would replace a file that is read, or a model's.
    pub fn protect_input(&self, output: &Path, allowed: Replace) -> Result<()> {
        protect(self.files(), "-o", output, allowed)?;
        self.run.protect_input(output, allowed)
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.tensors, &self.tokens, &self.image, &self.input].into_iter().flatten()
    }

    fn source(self, fits: saved::Fits<'_>) -> Result<Source> {
        let (rules, compute) = (self.rules.into(), self.run.compute.into());
        let batch = match self.item {
            Some(item) => Batch::Item(item),
            None if self.no_batch => Batch::Absent,
            None => Batch::Unstated,
        };
        if let Some(path) = &self.tensors {
            let tokens = self.tokens.as_deref();
            let picture = self.run.picture.as_deref().map(Bitmap::open).transpose()?;
            let options =
                saved::Options { tokens, picture: picture.as_ref(), batch, rules, compute };
            return saved::open(path, options, fits).map(Box::new).map(Source::Trace);
        }
        if self.tokens.is_some() {
            return Err(usage("a model names its own tokens; --tokens goes with --tensors"));
        }
        if batch != Batch::Unstated {
            return Err(usage("--item and --no-batch go with --tensors"));
        }
        if rules != Rules::default() {
            return Err(usage(
                "a model sets its own mask and scale; those flags go with --tensors",
            ));
        }
        if let Some((image, input)) = self.image.as_ref().zip(self.input.as_ref()) {
            let (network, windows) = open::with_samples(image, input)?;
            return Ok(Source::Window(
                Arc::new(Input { network, windows }),
                self.window.unwrap_or(0),
            ));
        }
        // `clap` waives what a flag requires when that conflicts with another flag, such as a text.
        if self.input.is_some() || self.window.is_some() {
            return Err(usage("--input and --window go with --image"));
        }
        Ok(Source::Model { name: self.run.model.model.clone(), request: self.run.request()? })
    }
}

fn kind(name: &str) -> Result<Kind, &'static str> {
    let kinds = [Kind::Encoder, Kind::Decoder, Kind::Cross];
    kinds.into_iter().find(|&kind| kind_name(kind) == name).ok_or("give encoder, decoder or cross")
}

pub(super) fn head(text: &str) -> Result<HeadId, &'static str> {
    let (name, numbers) = text.trim().split_once(':').unwrap_or(("encoder", text.trim()));
    let parse = |(layer, head): (&str, &str)| layer.parse().ok().zip(head.parse().ok());
    let numbers = numbers.split_once('.').and_then(parse);
    let (layer, head) = numbers.ok_or("write a head as LAYER.HEAD, such as 6.10")?;
    Ok(kind(name)?.layer(layer).head(head))
}
