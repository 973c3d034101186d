//! Which answer is explained, and against which foil.

use anyhow::{Context, Result, bail, ensure};

use crate::text::safe;
use crate::tokenizer::{Encoded, SPACES, Tokenizer};
use crate::trace::Token;

/// The most pieces or labels that a message lists.
const LISTED: usize = 12;

/// A token or a label, as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Its number in the vocabulary, or among the labels.
    Id(u32),
    /// Its text, in which a space at the start counts, or its spelling in the vocabulary.
    Exact(String),
    /// The same, but with a space at the start if the model finds that likelier.
    Word(String),
}

/// "Why this answer, and not that foil?"
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Question {
    /// By default, the model's first choice that is not the foil.
    pub answer: Option<Choice>,
    /// By default, its first choice that is not the answer.
    pub foil: Option<Choice>,
    /// Ids that take the place of the model's own order of choice, such as the order that it had
    /// before a head was switched off.
    pub preferred: Vec<u32>,
}

impl Question {
    /// The question about two tokens or labels, each named exactly.
    pub fn typed(answer: &str, foil: &str) -> Self {
        let [answer, foil] = [answer, foil].map(|text| Some(Choice::Exact(text.to_owned())));
        Question { answer, foil, ..Question::default() }
    }

    /// The ids of the answer and of any foil. `ranked` lists the model's own first choices.
    pub(super) fn resolve(&self, outputs: &Outputs, ranked: &[u32]) -> Result<(u32, Option<u32>)> {
        let find = |role, choice: &Option<Choice>| {
            choice.as_ref().map(|choice| outputs.find(role, choice)).transpose()
        };
        let (answer, foil) = (find("answer", &self.answer)?, find("foil", &self.foil)?);
        if outputs.len() == 1 {
            ensure!(foil.is_none(), "this model has one output, so its score has no foil");
            return Ok((0, None));
        }
        let first_but = |taken: Option<u32>| {
            let mut order = self.preferred.iter().chain(ranked).copied();
            order.find(|&id| Some(id) != taken).context("the model has no second choice")
        };
        let answer = answer.map_or_else(|| first_but(foil), Ok)?;
        let foil = foil.map_or_else(|| first_but(Some(answer)), Ok)?;
        ensure!(answer != foil, "the answer and the foil are the same, so the score is always 0");
        Ok((answer, Some(foil)))
    }

    /// Warns of a word that was typed without the space that it would have after the text.
    pub(super) fn notes(&self, outputs: &Outputs) -> Vec<String> {
        let note = |choice: &Choice| {
            let Choice::Exact(text) = choice else { return None };
            outputs.likelier_with_space(text)?;
            let text = safe(text);
            Some(format!(
                "\"{text}\" has no space before it; \" {text}\" is another, likelier token"
            ))
        };
        self.answer.iter().chain(&self.foil).filter_map(note).collect()
    }
}

/// All that a model can answer.
pub(super) enum Outputs<'a> {
    /// Its vocabulary, with each token's probability.
    Words(&'a Tokenizer, &'a [f32]),
    Labels(&'a [Token]),
}

impl Outputs<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Words(_, probabilities) => probabilities.len(),
            Self::Labels(labels) => labels.len(),
        }
    }

    fn find(&self, role: &str, choice: &Choice) -> Result<u32> {
        let id = match (choice, self) {
            (Choice::Id(id), _) => *id,
            (Choice::Word(text), _) if let Some(id) = self.likelier_with_space(text) => id,
            (Choice::Exact(text) | Choice::Word(text), Self::Words(tokenizer, _)) => {
                word(tokenizer, role, text)?
            }
            (Choice::Exact(text) | Choice::Word(text), Self::Labels(labels)) => {
                label(labels, role, text)?
            }
        };
        ensure!((id as usize) < self.len(), "the {role} is not among the model's outputs");
        Ok(id)
    }

    /// The token for `text` after a space, if the model prefers it to `text` as it stands.
    fn likelier_with_space(&self, text: &str) -> Option<u32> {
        let Self::Words(tokenizer, probabilities) = self else { return None };
        let chance = |id: u32| probabilities.get(id as usize);
        let spaced = word(tokenizer, "", &format!(" {text}")).ok()?;
        (chance(spaced) > word(tokenizer, "", text).ok().and_then(chance)).then_some(spaced)
    }
}

/// The one token that `text` is.
fn word(tokenizer: &Tokenizer, role: &str, text: &str) -> Result<u32> {
    ensure!(text.len() <= 1000, "the {role} has {} bytes, and must be one token", text.len());
    let encoded = tokenizer.encode(text, None, false)?;
    let one = |encoded: &Encoded| match encoded.ids[..] {
        [id] if Some(id) != tokenizer.unknown => Some(id),
        _ => None,
    };
    // A SentencePiece tokenizer may add a space of its own to the one that was typed.
    let after_space = || {
        let id = one(&tokenizer.encode(text.strip_prefix(' ')?, None, false).ok()?)?;
        tokenizer.token(id).space_before.then_some(id)
    };
    // It may also put one before a text that was typed without.
    let bare = match encoded.ids[..] {
        _ if text.starts_with(SPACES) => None,
        [id] => tokenizer.without_space(id),
        [space, id] if tokenizer.is_space(space) && Some(id) != tokenizer.unknown => Some(id),
        _ => None,
    };
    if let Some(id) = bare.or(one(&encoded)).or_else(|| tokenizer.id(text)).or_else(after_space) {
        return Ok(id);
    }
    let (shown, pieces) = (safe(text), tokenizer.tokens(&encoded));
    match pieces.len() {
        0 => bail!("the {role} \"{shown}\" has no token; give a word"),
        1 => bail!("the {role} \"{shown}\" is not in the model's vocabulary"),
        count => {
            let spaced = tokenizer.encode(&format!(" {text}"), None, false)?;
            let advice = match one(&spaced) {
                Some(_) => format!("with a space before it, \" {shown}\" is one"),
                None => "give one of them, or another word".to_owned(),
            };
            let pieces = listed(pieces.iter().map(|token| &*token.piece));
            bail!("the {role} \"{shown}\" is {count} tokens ({pieces}), and must be one; {advice}")
        }
    }
}

/// The label of that name or, failing that, of that name in another case.
fn label(labels: &[Token], role: &str, name: &str) -> Result<u32> {
    let loosely = name.trim().to_lowercase();
    let found = labels.iter().find(|label| label.piece == name);
    let found = found.or_else(|| labels.iter().find(|label| label.piece.to_lowercase() == loosely));
    found.map(|label| label.id).with_context(|| {
        let all = listed(labels.iter().map(|label| &*label.piece));
        format!("the {role} \"{}\" is none of the model's labels: {all}", safe(name))
    })
}

fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = if names.len() > LISTED { ", …" } else { "" };
    let quoted: Vec<_> = names.take(LISTED).map(|name| format!("\"{}\"", safe(name))).collect();
    quoted.join(", ") + more
}
