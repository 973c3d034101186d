//! Accounts for every tensor that the forward pass does not read.

use std::borrow::ToOwned;
use std::collections::BTreeSet;
use std::format;
use std::string::String;
use std::vec::Vec;

use super::alteration::Alteration;
use super::error::CheckpointError as E;
use super::files::Files;
use crate::Family;

/// How the names end of what `transformers` saves, or once saved, and computes without.
const BUFFERS: [&str; 7] = [
    "rotary_emb.inv_freq",
    "rotary_emb.original_inv_freq",
    "rotary_emb.cos_cached",
    "rotary_emb.sin_cached",
    "position_ids",
    "token_type_ids",
    "EncDecAttention.relative_attention_bias.weight",
];

/// The same for the causal masks of two families. In any other, such a tensor was learned.
fn saved_masks(family: Family) -> &'static [&'static str] {
    match family {
        Family::Gpt2 => &["attn.bias", "attn.masked_bias"],
        Family::GptNeoX => &["attention.bias", "attention.masked_bias"],
        _ => &[],
    }
}

/// The modules that `transformers` and TRL put after a base model: those that predict tokens, and
/// the others. They only read its output, so one that does not run changes nothing.
const TOKEN_HEADS: &str = "cls.predictions lm_head embed_out vocab_transform vocab_layer_norm \
                           vocab_projector head decoder";
const OTHER_HEADS: &str = "cls.seq_relationship pooler pre_classifier classifier score qa_outputs \
                           classification_head multiple_choice_head v_head";

/// The names that the forward pass knows in one checkpoint.
#[derive(Default)]
pub(super) struct Known {
    /// Every name that a weight or a bias which is read may have.
    pub tensors: BTreeSet<String>,
    /// The names of the biases that the config leaves out, with the key that would declare each.
    pub undeclared: Vec<(String, Option<&'static str>)>,
    /// The usual name of the weight of each module that runs.
    pub running: Vec<String>,
    /// What stands before the names of the base model, and before those of the modules beside it.
    pub prefixes: [String; 2],
}

impl Known {
    /// The one of `heads` that the tensor `name` is part of, unless that head runs.
    fn idle_head(&self, name: &str, heads: &'static str) -> Option<&'static str> {
        let [inner, outer] = &self.prefixes;
        let (head, module) = heads.split(' ').find_map(|head| {
            // A wrapper's own head, such as TRL's, stands outside every prefix.
            let places = [if head == "pooler" { inner } else { outer }, outer, ""];
            let mut modules = places.into_iter().map(|place| format!("{place}{head}."));
            Some((head, modules.find(|module| name.starts_with(module))?))
        })?;
        (!self.running.iter().any(|weight| weight.starts_with(&module))).then_some(head)
    }

    /// `name` without its prefix, which may be any word.
    fn own<'a>(&self, name: &'a str) -> &'a str {
        self.prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
    }
}

/// Whether `parts` is the name of a tensor, or a run of its dotted parts.
fn is_named(tensor: &str, parts: &str) -> bool {
    format!(".{tensor}.").contains(&format!(".{}.", parts.trim_matches('.')))
}

/// Takes the tensors that `ignored` names out of `files`, and returns their names.
pub(super) fn remove(files: &mut Files, ignored: &[String]) -> Result<Vec<String>, E> {
    let names_one = |parts: &&String| files.tensors.keys().any(|name| is_named(name, parts));
    if let Some(parts) = ignored.iter().find(|parts| !names_one(parts)) {
        return Err(E::NothingToIgnore(parts.to_owned()));
    }
    let is_ignored = |name: &str| ignored.iter().any(|parts| is_named(name, parts));
    Ok(files.tensors.extract_if(.., |name, _| is_ignored(name)).map(|(name, _)| name).collect())
}

/// Refuses every unread tensor that may change the result, and returns the heads that do not run.
pub(super) fn check(
    family: Family,
    known: &Known,
    files: &Files,
) -> Result<BTreeSet<&'static str>, E> {
    let (mut idle, mut unread) = (BTreeSet::new(), Vec::new());
    for (name, entry) in files.tensors.iter().filter(|(name, _)| !known.tensors.contains(*name)) {
        if let Some(&(_, key)) = known.undeclared.iter().find(|(bias, _)| bias == name) {
            if files.bytes(entry).iter().any(|&byte| byte != 0) {
                return Err(E::UndeclaredBias { name: name.clone(), key });
            }
        } else if let Some(head) = known.idle_head(name, OTHER_HEADS) {
            idle.insert(head);
        } else if let Some(alteration) = Alteration::of(known.own(name)) {
            // A head that predicts tokens may be idle only because this took its weight's place.
            return Err(E::Altered { name: name.clone(), alteration });
        } else if let Some(head) = known.idle_head(name, TOKEN_HEADS) {
            idle.insert(head);
        } else if !BUFFERS
            .iter()
            .chain(saved_masks(family))
            .any(|buffer| is_or_ends_with(name, buffer))
        {
            unread.push(name.clone());
        }
    }
    if unread.is_empty() { Ok(idle) } else { Err(E::Unread(unread)) }
}

fn is_or_ends_with(name: &str, parts: &str) -> bool {
    name.strip_suffix(parts).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Replaces the error for a missing tensor, if something in its module has taken its place.
pub(super) fn explain(error: E, files: &Files) -> E {
    let cause = if let E::TaskHead { cause, .. } = &error { cause } else { &error };
    let E::Missing(missing) = cause else { return error };
    let module = format!("{}.", missing.rsplit_once('.').map_or("", |(module, _)| module));
    let altered = files.tensors.keys().find_map(|name| {
        let alteration = Alteration::of(name.split_once(&module)?.1)?;
        Some(E::Altered { name: name.clone(), alteration })
    });
    altered.unwrap_or(error)
}
