//! The texts that a model is calibrated on, and the others that it is judged on.

use std::collections::BTreeSet;

use attnscope_model::internal::{MAX_TOKENS, Rules, tables_of};
use attnscope_model::{Error, Model, Plan, Session, Store, Tokenizer};
use fastrand::Rng;

/// Everyday English, model-written, for a model that cannot write. Each half serves one purpose.
const SENTENCES: &str = include_str!("sentences.txt");

/// The most tokens that are taken from a user's text. The ranges hardly move after this many.
const ENOUGH: usize = 4096;

/// How many tokens calibration wants, and how many random ones besides.
const CALIBRATED: usize = 640;
const RANDOM: usize = 128;

/// How many answers a judgement wants. A decoder gives one at every token, so its own come cheaper.
const MASKED_WORDS: usize = 400;
const NEXT_WORDS: usize = 2000;

/// The most tokens in a text that is made up here.
const LONGEST: usize = 128;

/// One word in this many is masked at a time.
const STRIDE: usize = 5;

/// A sequence of tokens, and the positions at which the model's answer counts.
#[derive(Clone)]
pub struct Text {
    pub ids: Vec<u32>,
    pub asked: Vec<usize>,
}

/// Gives each text out once, so that a judgement never meets one that calibration saw.
pub struct Texts<'a> {
    model: Model<'a>,
    tokenizer: Tokenizer<'a>,
    /// The most tokens in a text.
    positions: usize,
    /// The user's texts for calibration, and for the judgement.
    given: [Vec<Vec<u32>>; 2],
    known: BTreeSet<Vec<u32>>,
    /// Each start of a decoder's texts so far. Its answer there is the same whatever follows.
    starts: BTreeSet<Vec<u32>>,
    rng: Rng,
}

impl<'a> Texts<'a> {
    /// Every fourth of the `given` texts is held back for the judgement.
    pub fn new(
        model: Model<'a>,
        tokenizer: Tokenizer<'a>,
        positions: usize,
        given: Vec<Vec<u32>>,
    ) -> Self {
        let (mut known, mut parts) = (BTreeSet::new(), [Vec::new(), Vec::new()]);
        for (turn, ids) in given.into_iter().filter(|ids| known.insert(ids.clone())).enumerate() {
            parts[usize::from(turn % 4 == 3)].push(ids);
        }
        Self {
            model,
            tokenizer,
            positions,
            given: parts,
            known,
            starts: BTreeSet::new(),
            rng: Rng::with_seed(0),
        }
    }

    /// The user's texts, and then the model's own while there are too few.
    pub fn for_calibration(&mut self) -> Result<Vec<Text>, Error> {
        let all = self.gather(0, CALIBRATED)?;
        Ok(all.iter().enumerate().map(|(turn, ids)| self.ask(ids, turn % STRIDE)).collect())
    }

    /// Likewise, from the texts that are left. An encoder's come again with other words masked.
    pub fn for_judgement(&mut self) -> Result<Vec<Text>, Error> {
        if self.mask().is_none() {
            let wanted = if self.writes() { NEXT_WORDS } else { MASKED_WORDS };
            return Ok(self.gather(1, wanted)?.iter().map(|ids| self.ask(ids, 0)).collect());
        }
        let (all, mut texts) = (self.gather(1, MASKED_WORDS * 3 / 2)?, Vec::<Text>::new());
        for offset in 0..STRIDE {
            if texts.iter().map(|text| text.asked.len()).sum::<usize>() < MASKED_WORDS {
                let masked = all.iter().enumerate().map(|(at, ids)| self.ask(ids, at + offset));
                texts.extend(masked.filter(|text| !text.asked.is_empty()));
            }
        }
        Ok(texts)
    }

    /// Tokens from all over the vocabulary, which show how far an odd text can take each stage.
    pub fn odd(&mut self) -> Vec<Text> {
        let count = RANDOM.div_ceil(self.positions);
        (0..count).map(|_| Text { ids: self.random(), asked: Vec::new() }).collect()
    }

    /// One part of the given texts, with others after them until there are `tokens`.
    fn gather(&mut self, part: usize, tokens: usize) -> Result<Vec<Vec<u32>>, Error> {
        let mut all = std::mem::take(&mut self.given[part]);
        let mut count: usize = all.iter().map(Vec::len).sum();
        let sentences = calibration_ids(&self.tokenizer, self.positions, SENTENCES);
        let mut sentences = sentences.chunks(sentences.len().div_ceil(2).max(1)).nth(part);
        // A model may write the same text every time, and a tiny one has only so many.
        let mut repeats = 0;
        while count < tokens && repeats < 128 {
            let ids = match sentences.as_mut().and_then(|rest| rest.split_off_first()) {
                _ if self.writes() && repeats < 64 => self.write()?,
                Some(ids) => ids.clone(),
                None if count >= tokens / 2 => break,
                None => self.random(),
            };
            if self.known.insert(ids.clone()) {
                count += ids.len();
                all.push(ids);
            } else {
                repeats += 1;
            }
        }
        Ok(all)
    }

    fn writes(&self) -> bool {
        self.model.config().decoder_layers > 0 && self.model.predicts()
    }

    /// The token that asks an encoder for a word.
    fn mask(&self) -> Option<u32> {
        let fills_in = self.model.config().decoder_layers == 0 && self.model.predicts();
        ["[MASK]", "<mask>"]
            .into_iter()
            .find_map(|mask| self.tokenizer.id(mask))
            .filter(|_| fills_in)
    }

    /// Asks at some masked words, which `offset` chooses, or else wherever the question is new.
    fn ask(&mut self, ids: &[u32], offset: usize) -> Text {
        let mut text = Text { ids: ids.into(), asked: (0..ids.len()).collect() };
        if self.model.config().decoder_layers > 0 {
            text.asked.retain(|&at| self.starts.insert(ids[..=at].into()));
        }
        let Some(mask) = self.mask() else { return text };
        let is_word = |id| {
            let has_letter = |piece: &str| piece.contains(char::is_alphanumeric);
            !self.tokenizer.is_special(id) && self.tokenizer.piece(id).is_some_and(has_letter)
        };
        let words = (0..ids.len()).filter(|&at| is_word(ids[at]) || ids[at] == mask);
        text.asked = words.skip(offset % STRIDE).step_by(STRIDE).collect();
        text.asked.iter().for_each(|&at| text.ids[at] = mask);
        text
    }

    /// A decoder's own text, with each token drawn by its probability.
    fn write(&mut self) -> Result<Vec<u32>, Error> {
        let (model, config) = (self.model, self.model.config());
        let plan = Plan::new(config, self.positions.min(LONGEST), Store::F32)?.with_batch(1);
        let mut session = Session::new(plan, vec![0.0; plan.words()])?;
        let start = tables_of(&self.tokenizer).rules.opening.or(config.start_token);
        let mut ids = vec![start.unwrap_or_else(|| self.any_token())];
        while ids.len() < plan.tokens() {
            session.decode(&model, &ids[ids.len() - 1..], &mut ())?;
            let mut left = self.rng.f32();
            let drawn = session.probabilities(&model, ids.len() - 1)?.iter().position(|p| {
                left -= p;
                left < 0.0
            });
            match drawn.map(|id| id as u32) {
                Some(id) if !config.is_end(id) => ids.push(id),
                _ => break,
            }
        }
        Ok(ids)
    }

    fn random(&mut self) -> Vec<u32> {
        let mut ids = Vec::from_iter((0..self.positions.min(LONGEST)).map(|_| self.any_token()));
        let Rules { opening, closing, .. } = tables_of(&self.tokenizer).rules;
        if let [first, _, .., last] = &mut ids[..] {
            (*first, *last) = (opening.unwrap_or(*first), closing.unwrap_or(*last));
        }
        ids
    }

    fn any_token(&mut self) -> u32 {
        self.rng.u32(..tables_of(&self.tokenizer).ends.len() as u32)
    }
}

/// The ids that calibration runs for `text`: a sequence of up to `positions` tokens for each line,
/// or several for a long one, until there are 4,096 tokens. Words that the tokenizer cannot read
/// are left out.
pub fn calibration_ids(tokenizer: &Tokenizer<'_>, positions: usize, text: &str) -> Vec<Vec<u32>> {
    let mut ids = Box::new(heapless::Vec::<u32, MAX_TOKENS>::new());
    let mut encode = |words: &[&str]| {
        tokenizer.encode(words.join(" ").as_bytes(), &mut *ids).ok().map(|()| ids.to_vec())
    };
    let (mut sequences, mut tokens) = (Vec::new(), 0);
    for line in text.lines() {
        let words =
            Vec::from_iter(line.split_whitespace().filter(|word| encode(&[word]).is_some()));
        let mut rest = &words[..];
        while !rest.is_empty() {
            let counts = Vec::from_iter(1..=rest.len().min(positions));
            let fits =
                |&count: &usize| encode(&rest[..count]).is_some_and(|ids| ids.len() <= positions);
            let taken;
            (taken, rest) = rest.split_at(counts.partition_point(fits).max(1));
            let mut sequence = encode(taken).unwrap_or_default();
            sequence.truncate(positions);
            tokens += sequence.len();
            sequences.extend((!sequence.is_empty()).then_some(sequence));
            if tokens >= ENOUGH {
                return sequences;
            }
        }
    }
    sequences
}
