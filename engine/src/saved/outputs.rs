//! What an export holds beside its attention: a model's guesses, a task's logits, or a signal,
//! and what was special, masked or switched off.

use attnscope_model::Scoring;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;

use crate::text::safe;
use crate::trace::{
    Blank, Changes, Masked, Prediction, Signal, Token, Trace, Vectors, Verdict, Visible,
};

/// Other people's files may use these names for anything, so what does not fit is passed over.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Outputs {
    next: Value,
    masks: Value,
    labels: Value,
    logits: Value,
    window: Value,
    windows: Value,
    input: Value,
    frames: Value,
    output: Value,
    sizes: Value,
    out_of_range: Value,
    ablated: Value,
    no_positions: Value,
    special: Value,
    decoder_special: Value,
    visible: Value,
    masked: Value,
    positions: Value,
    scoring: Value,
    read_token: Value,
    answers: Value,
    answer_tokens: Value,
}

#[derive(Deserialize)]
struct Candidate {
    id: u32,
    token: String,
    p: f32,
}

#[derive(Deserialize)]
struct Mask {
    position: usize,
    candidates: Vec<Candidate>,
}

fn parsed<'a, T: Deserialize<'a>>(value: &'a Value) -> Option<T> {
    T::deserialize(value).ok()
}

/// One list of numbers, or several of one length.
fn vectors(value: &Value) -> Option<Vectors> {
    let rows: Vec<Vec<f32>> = parsed(value).or_else(|| Some(vec![parsed(value)?]))?;
    let width = rows.first()?.len();
    let is_even = width > 0 && rows.iter().all(|row| row.len() == width);
    is_even.then(|| Vectors { width, values: rows.concat().into() })
}

fn predictions(candidates: Vec<Candidate>) -> Vec<Prediction> {
    let prediction = |Candidate { id, token: piece, p }| {
        let text = safe(&piece).into_owned();
        Prediction { token: Token { id, text, piece, ..Token::default() }, p }
    };
    candidates.into_iter().map(prediction).collect()
}

impl Outputs {
    /// A network's tokens, each with the frames that it was made from.
    pub fn with_frames(&self, mut tokens: Vec<Token>) -> Vec<Token> {
        let length = self.input.as_array().map_or(0, Vec::len);
        let spans: Vec<[usize; 2]> = parsed(&self.frames).unwrap_or_default();
        for (token, [start, end]) in tokens.iter_mut().zip(spans) {
            token.span = start.min(end).min(length)..end.min(length);
        }
        tokens
    }

    /// Each layer's `[heads, queries, keys]`, if a network's differ. All lie within `axes`.
    pub fn sizes(&self, [layers, most @ ..]: [usize; 4]) -> Option<Vec<[usize; 3]>> {
        let fits = |sizes: &[usize; 3]| {
            sizes.iter().zip(most).all(|(size, most)| (1..=most).contains(size))
        };
        parsed::<Vec<_>>(&self.sizes).filter(|all| all.len() == layers && all.iter().all(fits))
    }

    /// The special tokens of the text and of a decoder, where they are listed.
    pub fn special(&self) -> [Option<Vec<usize>>; 2] {
        [parsed(&self.special), parsed(&self.decoder_special)]
    }

    /// The keys that the queries of the attention `name` see.
    pub fn visible(&self, name: &str) -> Visible {
        parsed(&self.visible[name]).unwrap_or_default()
    }

    /// The masked cells of the attention `name`, in the layers where those keys do not tell all.
    pub fn masked(&self, name: &str) -> Masked {
        let layers: Vec<Option<Vec<String>>> = parsed(&self.masked[name]).unwrap_or_default();
        let decoded = |heads: Vec<_>| heads.iter().map(|head| STANDARD.decode(head).ok()).collect();
        layers.into_iter().map(|heads| decoded(heads?)).collect()
    }

    /// Of a row for each token of the run, those of the tokens that were not hidden or merged away.
    fn kept(&self, all: Vectors) -> Option<Vectors> {
        let Some(positions) = parsed::<Vec<usize>>(&self.positions) else { return Some(all) };
        let rows = positions.iter().map(|&at| all.values.chunks(all.width).nth(at));
        let rows = rows.collect::<Option<Vec<_>>>().filter(|rows| !rows.is_empty())?;
        Some(Vectors { width: all.width, values: rows.concat().into() })
    }

    pub fn restore(&self, trace: &mut Trace) {
        let positions: Vec<usize> = parsed(&self.positions).unwrap_or_default();
        let blank = |Mask { position, candidates }| Blank {
            position: positions.iter().position(|&at| at == position).unwrap_or(position),
            candidates: predictions(candidates),
        };
        let masks: Vec<Mask> = parsed(&self.masks).unwrap_or_default();
        trace.blanks = masks.into_iter().map(blank).collect();
        trace.next = predictions(parsed(&self.next).unwrap_or_default());
        let is_query = |at: &usize| trace.attentions().iter().all(|it| *at < it.queries().len());
        let verdict = self.verdict(trace.tokens());
        let verdict = verdict.map(|it| Verdict { position: it.position.filter(is_query), ..it });
        if verdict.is_none() && !self.logits.is_null() {
            trace
                .notes
                .push("its logits do not fit its labels and tokens, and are left out".into());
        }
        trace.verdict = verdict.map(Into::into);
        trace.signal = self.signal();
        trace.notes.extend(trace.signal.as_ref().and_then(Signal::note));

        let ablated: Vec<String> = parsed(&self.ablated).unwrap_or_default();
        let ablated = ablated.iter().map(|name| safe(name).into_owned()).collect();
        trace.saved_changes = Changes { ablated, no_positions: self.no_positions == true };
        let changes = trace.saved_changes.phrases().join(" and ");
        trace.notes.extend((!changes.is_empty()).then(|| format!("this was saved with {changes}")));
    }

    /// Unless the file says how a text's logits become probabilities, they stay scores.
    fn verdict(&self, tokens: &[Token]) -> Option<Verdict> {
        let labels: Vec<String> = parsed(&self.labels)?;
        let logits = vectors(&self.logits).filter(|it| it.width == labels.len())?;
        if self.logits[0].is_number() {
            let scoring = match self.scoring.as_str() {
                Some("softmax") => Scoring::Softmax,
                Some("sigmoid") => Scoring::Sigmoid,
                _ => Scoring::Plain,
            };
            let position = parsed(&self.read_token);
            return Some(Verdict::of_text(&labels, logits.values.to_vec(), scoring, position));
        }
        let logits = self.kept(logits)?.values.to_vec();
        (logits.len() == tokens.len() * labels.len()).then(|| {
            if labels != ["start", "end"] {
                return Verdict::of_tokens(&labels, logits, tokens);
            }
            // The passage is the last stretch without special tokens.
            let end = tokens.iter().rposition(|token| !token.special).map_or(0, |last| last + 1);
            let start =
                tokens[..end].iter().rposition(|token| token.special).map_or(0, |at| at + 1);
            let verdict = Verdict::of_span(&labels, logits, tokens, start..end);
            // An export lists the answers, which depend on tokens that it may have left out.
            let Some(answers) = parsed(&self.answers) else { return verdict };
            let mut marked: Vec<usize> = parsed(&self.answer_tokens).unwrap_or_default();
            marked.retain(|&at| at < tokens.len());
            let (candidates, position) = (predictions(answers), marked.first().copied());
            Verdict { candidates, marked, position, ..verdict }
        })
    }

    fn signal(&self) -> Option<Signal> {
        let (frames, outputs) = (vectors(&self.input).unwrap_or_default(), vectors(&self.output)?);
        let outputs = if self.output[0].is_array() { self.kept(outputs)? } else { outputs };
        Some(Signal {
            frames,
            outputs,
            window: parsed(&self.window)?,
            windows: parsed(&self.windows)?,
            is_stream: false,
            out_of_range: self.out_of_range.as_str().map(|what| safe(what).into_owned()),
        })
    }
}
