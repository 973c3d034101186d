//! The models that have short names, and where a name leads.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use attnscope_convert::open::is_image;
use attnscope_model::CheckpointError;
use attnscope_model::internal::is_llama2c;

use crate::cache::{Repository, STORIES, Settings};
use crate::files::{extension, own_name};

/// The name of the model inside the program.
pub const BUILTIN: &str = "builtin";

/// The advice for a model that lacks a file.
pub(crate) const SAVE_AGAIN: &str =
    "load it in transformers, and give the folder that save_pretrained() writes";

/// A model with a short name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias {
    /// What `--model` calls it.
    pub name: &'static str,
    /// Its id on the Hugging Face hub.
    pub id: &'static str,
    /// One line about it.
    pub blurb: &'static str,
    /// The size of its download.
    pub megabytes: u32,
}

const fn alias(name: &'static str, id: &'static str, megabytes: u32, blurb: &'static str) -> Alias {
    Alias { name, id, blurb, megabytes }
}

/// Every short name, the built-in model's first.
#[rustfmt::skip]
pub const ALIASES: &[Alias] = &[
    alias(BUILTIN, BUILTIN, 0, "tiny teaching model, reads left to right"),
    alias("bert", "google-bert/bert-base-uncased", 441, "encoder, 12 × 12 heads, fills in [MASK]"),
    alias("bert-tiny", "google/bert_uncased_L-2_H-128_A-2", 18, "encoder, 2 × 2 heads, fits a board"),
    alias("distilbert", "distilbert/distilbert-base-uncased", 268, "BERT distilled to 6 layers"),
    alias("minilm", "sentence-transformers/all-MiniLM-L6-v2", 91, "sentence encoder, 6 × 12 heads"),
    alias("roberta", "FacebookAI/roberta-base", 500, "encoder, 12 × 12 heads, fills in <mask>"),
    alias("modernbert", "answerdotai/ModernBERT-base", 601, "encoder with windows, 22 × 12 heads"),
    alias("gpt2", "openai-community/gpt2", 549, "decoder, 12 × 12 heads"),
    alias("distilgpt2", "distilbert/distilgpt2", 354, "GPT-2 distilled to 6 layers"),
    alias("pythia", "EleutherAI/pythia-70m", 168, "GPT-NeoX decoder, 6 × 8 heads"),
    alias("stories", STORIES, 1, "llama2.c's storyteller, 5 × 8 heads, fits a board"),
    alias("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", 271, "Llama-shaped chat, 30 × 9 heads"),
    alias("qwen2", "Qwen/Qwen2.5-0.5B-Instruct", 995, "chat, 24 × 14 heads"),
    alias("qwen3", "Qwen/Qwen3-0.6B", 1515, "chat, 28 × 16 heads"),
    alias("gemma3", "unsloth/gemma-3-270m-it", 571, "chat with windows, 18 × 4 heads"),
    alias("mistral", "M4-ai/TinyMistral-248M-v3", 498, "decoder with a window, 12 × 32 heads"),
    alias("t5", "google-t5/t5-small", 243, "encoder-decoder that translates"),
    alias("vit", "google/vit-base-patch16-224", 347, "names what is in a picture, 12 × 12 heads"),
    alias("dinov2", "facebook/dinov2-small", 89, "finds the parts of a picture, 12 × 6 heads"),
];

impl Alias {
    /// Whether it reads a picture, and no text.
    pub fn reads_pictures(&self) -> bool {
        matches!(self.name, "vit" | "dinov2")
    }
}

/// What a model's name stands for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Origin<'a> {
    Builtin,
    Folder(PathBuf),
    /// A flash image from `pack`, or a checkpoint of llama2.c.
    File(PathBuf),
    Hub(&'a str),
}

/// An alias comes before a folder of the same name, and a folder before a hub id.
pub(crate) fn origin(name: &str) -> Result<Origin<'_>> {
    let path = Path::new(name);
    match ALIASES.iter().find(|alias| alias.name.eq_ignore_ascii_case(name)) {
        Some(alias) if alias.name == BUILTIN => Ok(Origin::Builtin),
        Some(alias) => Ok(Origin::Hub(alias.id)),
        None if path.is_dir() => Ok(Origin::Folder(path.to_owned())),
        None if let Some(page) = hub_page(name) => {
            id_on(page).map(Origin::Hub).with_context(|| {
                format!(
                    "{name:?} is not the address of a model's main branch; give one that ends in \
                 owner/name, or download the files and give their folder"
                )
            })
        }
        None if path.is_file()
            && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gguf")) =>
        {
            Err(CheckpointError::Gguf).with_context(|| format!("cannot open {name}"))
        }
        None if path.is_file()
            && (is_image(path)? || extension(path) == "bin" || is_llama2c(path)) =>
        {
            Ok(Origin::File(path.to_owned()))
        }
        None if path.is_file() => {
            bail!("{name} is a file; give the folder that holds config.json and model.safetensors")
        }
        None if !name.contains('/') && ["img", "bin"].contains(&&*extension(path)) => {
            bail!("there is no file {name:?}")
        }
        None if is_hub_id(name) => Ok(Origin::Hub(name)),
        None => bail!("there is no model or folder {name:?}; {}", choices()),
    }
}

/// What exports call the model in `folder`. They are for sharing, so this is only its own name. The
/// slash that tells `./bert` or `bert/` from the alias gives nothing away, and stays.
pub(crate) fn folder_name(folder: &Path) -> String {
    let typed = folder.to_string_lossy();
    match own_name(&typed) {
        "." | ".." => {
            own_name(&folder.canonicalize().unwrap_or_default().to_string_lossy()).to_owned()
        }
        _ => without_path(&typed).to_owned(),
    }
}

/// The name of a model as a stored export has it, which may be a hub id or a whole path.
pub(crate) fn stored_name(name: &str) -> &str {
    if is_hub_id(name) { name } else { without_path(name) }
}

fn without_path(path: &str) -> &str {
    let name = own_name(path);
    if path.trim_start_matches("./").trim_end_matches('/') == name { path } else { name }
}

/// What follows the host, if `name` is an address on the hub.
fn hub_page(name: &str) -> Option<&str> {
    let (scheme, rest) = name.trim().split_once("://").unwrap_or(("", name.trim()));
    let (host, page) = rest.split_once('/').unwrap_or((rest, ""));
    match (scheme, host.trim_start_matches("www.")) {
        ("hf", _) => Some(rest),
        ("" | "http" | "https", "huggingface.co" | "hf.co") => Some(page),
        _ => None,
    }
}

/// The id of the model that a page of the hub shows, unless it shows another branch or a subfolder.
fn id_on(page: &str) -> Option<&str> {
    let page = page.split(['?', '#']).next()?.trim_end_matches('/');
    let parts: Vec<_> = page.split('/').collect();
    let is_main = |view: &[&str]| {
        matches!(
            view,
            [] | ["tree" | "commits", "main"]
                | ["blob" | "resolve" | "raw", "main", _]
                | ["discussions", ..]
        )
    };
    let is_model =
        !["datasets", "spaces", "collections", "docs", "papers", "models"].contains(&parts[0]);
    // The oldest models have no owner.
    let length = [2, 1].into_iter().find(|&length| parts.get(length..).is_some_and(is_main))?;
    Some(&page[..parts[..length].join("/").len()]).filter(|id| is_model && is_hub_id(id))
}

fn is_hub_id(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split('/').count() <= 2 && name.split('/').all(is_part)
}

/// What to tell someone who named a model that cannot be found.
pub(crate) fn choices() -> String {
    let names: Vec<_> = ALIASES.iter().map(|alias| alias.name).collect();
    format!("--model takes a hub id such as owner/name, a folder, or one of {}", names.join(", "))
}

/// Whether the model opens without a download.
pub fn is_cached(name: &str) -> bool {
    match origin(name) {
        Ok(Origin::Builtin | Origin::Folder(_) | Origin::File(_)) => true,
        Ok(Origin::Hub(id)) => {
            Repository::new(&Settings::from_env().cache, id).snapshot().is_some()
        }
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lead_to_their_origins() {
        assert_eq!(origin("builtin").unwrap(), Origin::Builtin);
        assert_eq!(origin("GPT2").unwrap(), Origin::Hub("openai-community/gpt2"));
        assert_eq!(origin("someone/model-1.5").unwrap(), Origin::Hub("someone/model-1.5"));
        assert_eq!(origin("src").unwrap(), Origin::Folder("src".into()));
    }

    #[test]
    fn a_pasted_address_leads_to_its_model_and_never_to_another_branch() {
        for start in ["https://huggingface.co/", "www.huggingface.co/", "hf.co/", "hf://"] {
            for id in ["someone/model-1.5", "gpt2"] {
                for end in ["", "/", "/tree/main", "/blob/main/config.json", "?library=x", "#use\n"]
                {
                    assert_eq!(origin(&format!("{start}{id}{end}")).unwrap(), Origin::Hub(id));
                }
            }
            for page in ["", "a/b/tree/step100", "a/b/tree/main/inner", "datasets/a", "spaces/a/b"]
            {
                let message = origin(&format!("{start}{page}")).unwrap_err().to_string();
                assert!(message.contains("main branch"), "{message}");
            }
        }
        assert!(origin("https://example.com/someone/model").is_err());
    }

    #[test]
    fn a_mistyped_path_is_never_sent_to_the_hub() {
        for name in ["", "./absent", "../absent", "/absent", "a/b/c", "my model", "Cargo.toml"] {
            assert!(origin(name).is_err(), "{name}");
        }
    }
}
