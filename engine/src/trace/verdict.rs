//! What a fine-tuned model's task head says: a label, a tag for each token, or an answer's span.

use std::ops::Range;

use attnscope_model::{Scoring, Task};

use super::token::{Prediction, Token, sentence};

/// The most tokens in an answer's span.
const LONGEST_ANSWER: usize = 30;
/// How many spans are listed.
const SPANS: usize = 10;
/// The tag of a token that is part of no entity.
const OUTSIDE: &str = "O";

/// The output of a task head.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// What the head was trained for.
    pub task: Task,
    /// One token for each of the head's outputs, with its name and its index.
    pub labels: Vec<Token>,
    /// A logit for each label: one row for a text, or else a row for each token.
    pub logits: Vec<f32>,
    /// A text's labels, or the likeliest spans of an answer, likeliest first.
    pub candidates: Vec<Prediction>,
    /// Whether the candidates have probabilities. A reranker or a regression has plain scores.
    pub has_probabilities: bool,
    /// Each token's likeliest tag, if tokens are classified.
    pub tags: Vec<Prediction>,
    /// The tokens that are tagged as something, or that make up the answer.
    pub marked: Vec<usize>,
    /// The token that the head reads, or the first that it marks. A mean over all tokens has none.
    pub position: Option<usize>,
    /// How a text's logits became its candidates' numbers.
    pub(crate) scoring: Scoring,
}

impl Verdict {
    fn new(task: Task, labels: &[String], logits: Vec<f32>) -> Self {
        Verdict {
            task,
            labels: Token::labelled(labels),
            logits,
            candidates: Vec::new(),
            has_probabilities: true,
            tags: Vec::new(),
            marked: Vec::new(),
            position: None,
            scoring: Scoring::Softmax,
        }
    }

    /// The labels of a whole text, read at `position`.
    pub(crate) fn of_text(
        labels: &[String],
        logits: Vec<f32>,
        scoring: Scoring,
        position: Option<usize>,
    ) -> Self {
        let verdict = Verdict::new(Task::Text, labels, logits);
        let values = match scoring {
            Scoring::Softmax => softmax(&verdict.logits),
            Scoring::Sigmoid => verdict.logits.iter().map(|x| 1.0 / (1.0 + (-x).exp())).collect(),
            _ => verdict.logits.clone(),
        };
        // Probabilities that round to 1 would tie, and their logits do not.
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.sort_by(|&a, &b| verdict.logits[b].total_cmp(&verdict.logits[a]));
        let candidate =
            |label: usize| Prediction { token: verdict.labels[label].clone(), p: values[label] };
        Verdict {
            candidates: order.into_iter().map(candidate).collect(),
            has_probabilities: scoring != Scoring::Plain,
            position,
            scoring,
            ..verdict
        }
    }

    /// A tag for each of `tokens`.
    pub(crate) fn of_tokens(labels: &[String], logits: Vec<f32>, tokens: &[Token]) -> Self {
        let verdict = Verdict::new(Task::Tokens, labels, logits);
        let likeliest = |row: &[f32]| {
            let all = verdict.labels.iter().zip(softmax(row));
            let (token, p) = all.max_by(|a, b| a.1.total_cmp(&b.1))?;
            Some(Prediction { token: token.clone(), p })
        };
        let tags: Vec<_> = verdict.rows().filter_map(likeliest).collect();
        let is_marked = |&at: &usize| !tokens[at].special && tags[at].token.text != OUTSIDE;
        let marked: Vec<_> = (0..tokens.len()).filter(is_marked).collect();
        Verdict { position: marked.first().copied(), marked, tags, ..verdict }
    }

    /// The answers within `passage`. A span's probability is that of its start times that of its
    /// end. The first token competes with the passage, since it stands for no answer in SQuAD 2.
    pub(crate) fn of_span(
        labels: &[String],
        logits: Vec<f32>,
        tokens: &[Token],
        passage: Range<usize>,
    ) -> Self {
        let verdict = Verdict::new(Task::Span, labels, logits);
        let [starts, ends] = [0, 1].map(|side| {
            let logit = |(at, row): (usize, &[f32])| {
                if at == 0 || passage.contains(&at) { row[side] } else { f32::NEG_INFINITY }
            };
            softmax(&verdict.rows().enumerate().map(logit).collect::<Vec<_>>())
        });
        let within = passage.clone().flat_map(|start| {
            (start..passage.end.min(start + LONGEST_ANSWER)).map(move |end| (start, end))
        });
        let mut spans: Vec<_> = within.chain(tokens[0].special.then_some((0, 0))).collect();
        let chance = |&(start, end): &(usize, usize)| starts[start] * ends[end];
        spans.sort_by(|a, b| chance(b).total_cmp(&chance(a)));
        let candidate = |span @ &(start, end): &(usize, usize)| {
            let text = Some(sentence(&tokens[start..=end])).filter(|text| !text.is_empty());
            let text = text.unwrap_or_else(|| "(no answer)".to_owned());
            let id = (start * tokens.len() + end) as u32;
            let token = Token { id, piece: text.clone(), text, ..Token::default() };
            Prediction { token, p: chance(span) }
        };
        Verdict {
            candidates: spans.iter().take(SPANS).map(candidate).collect(),
            marked: spans.first().map_or(Vec::new(), |&(start, end)| (start..=end).collect()),
            position: spans.first().map(|&(start, _)| start),
            ..verdict
        }
    }

    /// The logits, a row at a time.
    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.logits.chunks(self.labels.len())
    }
}

fn softmax(logits: &[f32]) -> Vec<f32> {
    let mut probabilities = logits.to_vec();
    attnscope_kernel::Backend::SCALAR.softmax(&mut probabilities);
    probabilities
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(labels: &str) -> Vec<String> {
        labels.split(' ').map(str::to_owned).collect()
    }

    fn tokens(pieces: &str) -> Vec<Token> {
        Token::from_word_pieces((0..).zip(pieces.split(' ')))
    }

    #[test]
    fn labels_are_scored_as_they_were_trained() {
        let best = |scoring| {
            let verdict = Verdict::of_text(&names("a b"), vec![0.0, 3_f32.ln()], scoring, None);
            assert_eq!(verdict.candidates[0].token.text, "b");
            verdict.candidates.iter().map(|it| (it.p * 1e3).round()).collect::<Vec<_>>()
        };
        assert_eq!(best(Scoring::Softmax), [750.0, 250.0]);
        assert_eq!(best(Scoring::Sigmoid), [750.0, 500.0]);
        assert_eq!(best(Scoring::Plain), [1099.0, 0.0]);
    }

    #[test]
    fn neither_a_special_token_nor_an_outside_one_is_marked() {
        let logits = vec![0.0, 1.0, 1.0, 0.0, 0.0, 1.0];
        let verdict = Verdict::of_tokens(&names("O LOC"), logits, &tokens("[CLS] in peru"));
        assert_eq!((&verdict.marked[..], verdict.position), (&[2][..], Some(2)));
    }

    #[test]
    fn an_answer_lies_in_the_passage_and_ends_after_it_starts() {
        let tokens = tokens("[CLS] who [SEP] the gi ##raffe ran [SEP]");
        let answer = |logits: [[f32; 2]; 8]| {
            let verdict = Verdict::of_span(&names("start end"), logits.concat(), &tokens, 3..7);
            (verdict.candidates[0].token.text.clone(), verdict.marked)
        };
        let mut logits = [[0.0; 2]; 8];
        (logits[1], logits[3], logits[4], logits[5]) =
            ([9.0; 2], [0.0, 4.0], [5.0, 0.0], [0.0, 3.0]);
        assert_eq!(answer(logits), ("giraffe".to_owned(), vec![4, 5]));
        logits[0] = [7.0; 2];
        assert_eq!(answer(logits), ("(no answer)".to_owned(), vec![0]));
    }
}
