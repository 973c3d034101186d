//! The tiny checkpoints in `fixtures/`, and an observer that keeps all that it sees.
//!
//! The converter's tests include this file too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use attnscope_model::{
    Activations, Checkpoint, HeadId, Image, Kind, Model, Observer, Plan, Session, Site, Stage,
    Store,
};
use safetensors::SafeTensors;
use serde_json::Value;

pub const FIXTURES: [&str; 20] = [
    "bert",
    "bert-bare-f16",
    "distilbert",
    "roberta",
    "gpt2",
    "gpt2-untied-f16",
    "llama-bf16",
    "llama3-sharded",
    "llama-linear",
    "t5",
    "t5-gated",
    "qwen2",
    "qwen3",
    "mistral",
    "gemma3",
    "gemma3-encoder",
    "gpt-neox",
    "gpt-neox-serial",
    "modernbert",
    "modernbert-biased",
];

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../model/tests/fixtures").join(name)
}

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

/// A fixture's `config.json` with some keys replaced.
pub fn edited_config(name: &str, changes: &Value) -> Vec<u8> {
    let mut config: Value = serde_json::from_slice(&read(&format!("{name}/config.json"))).unwrap();
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config.to_string().into()
}

/// A checkpoint, and what `transformers` computed with it.
pub struct Fixture {
    pub checkpoint: Checkpoint,
    expected: Vec<u8>,
}

impl Fixture {
    pub fn open(name: &str) -> Self {
        let checkpoint =
            Checkpoint::open(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        Self { checkpoint, expected: read(&format!("{name}/expected.safetensors")) }
    }

    /// A tensor's values, or none if this architecture has no such result.
    pub fn floats(&self, name: &str) -> Vec<f32> {
        self.elements(name).into_iter().map(f32::from_le_bytes).collect()
    }

    pub fn ids(&self, name: &str) -> Vec<u32> {
        self.elements(name).into_iter().map(|id| u64::from_le_bytes(id) as u32).collect()
    }

    fn elements<const N: usize>(&self, name: &str) -> Vec<[u8; N]> {
        let tensor = SafeTensors::deserialize(&self.expected).unwrap().tensor(name);
        tensor.map(|tensor| tensor.data().as_chunks().0.into()).unwrap_or_default()
    }

    pub fn plan(&self, store: Store) -> Plan {
        Plan::new(self.checkpoint.config(), 18, store).unwrap()
    }

    /// Runs the fixture's tokens through `model`.
    pub fn run(&self, model: &Model<'_>, plan: Plan) -> (Session<Vec<f32>>, Recorder) {
        let mut recorder = Recorder::default();
        (self.observe(model, plan, &mut recorder), recorder)
    }

    /// The same, for any observer.
    pub fn observe(
        &self,
        model: &Model<'_>,
        plan: Plan,
        observer: &mut dyn Observer,
    ) -> Session<Vec<f32>> {
        let mut session = session(plan);
        let (source, target) = (self.ids("source"), self.ids("target"));
        if !source.is_empty() {
            session.encode(model, &source, &self.ids("types"), observer).unwrap();
        }
        if !target.is_empty() {
            session.decode(model, &target, observer).unwrap();
        }
        session
    }

    /// The logits at every position of the sequence that ran last.
    pub fn logits(&self, model: &Model<'_>, session: &mut Session<Vec<f32>>) -> Vec<f32> {
        let tokens =
            if session.decoded() > 0 { session.decoded() } else { self.ids("source").len() };
        (0..tokens).flat_map(|position| session.logits(model, position).unwrap().to_vec()).collect()
    }
}

/// A session whose arena is poisoned, so that reading what was never written shows.
pub fn session(plan: Plan) -> Session<Vec<f32>> {
    Session::new(plan, vec![f32::NAN; plan.words()]).unwrap()
}

#[derive(Default)]
pub struct Recorder {
    pub stages: BTreeMap<(Site, Stage), Vec<f32>>,
    pub order: Vec<(Site, Stage)>,
    pub rows: BTreeMap<(HeadId, usize), Vec<f32>>,
}

impl Recorder {
    /// `[layer][head][query][key]`, with causal rows filled up with zeros.
    pub fn weights(&self, kind: Kind) -> Vec<f32> {
        let rows =
            || self.rows.iter().filter(|((head, _), _)| head.site.kind == kind).map(|(_, row)| row);
        let keys = rows().map(Vec::len).max().unwrap_or(0);
        rows()
            .flat_map(|row| row.iter().copied().chain(std::iter::repeat(0.0)).take(keys))
            .collect()
    }

    pub fn stage(&self, site: Site, stage: Stage) -> &[f32] {
        &self.stages[&(site, stage)]
    }
}

impl Observer for Recorder {
    fn stage(&mut self, seen: Activations<'_>) {
        let values = self.stages.entry((seen.site, seen.stage)).or_default();
        assert_eq!(
            values.len(),
            seen.first * seen.width,
            "{:?} skips or repeats a token",
            seen.stage
        );
        values.extend(seen.values);
        self.order.push((seen.site, seen.stage));
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, head: HeadId, position: usize, weights: &[f32]) {
        assert!(self.rows.insert((head, position), weights.into()).is_none());
    }
}

/// The largest difference, relative to the largest expected value if that is over 1. NaN wins.
#[track_caller]
pub fn distance(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let scale = expected.iter().fold(1.0, |largest, x| x.abs().max(largest));
    let differences = found.iter().zip(expected).map(|(a, b)| (a - b).abs() / scale);
    differences.max_by(f32::total_cmp).unwrap_or(0.0)
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    let distance = distance(found, expected);
    assert!(distance <= tolerance, "{what} is off by {distance}");
}

/// Checks an image against what `transformers` computed. The fixtures' weights are exact in f16.
pub fn assert_computes(image: &Image<'_>, name: &str) {
    let (fixture, model) = (Fixture::open(name), image.model());
    let (mut session, recorder) =
        fixture.run(&model, Plan::new(image.config(), 18, Store::F32).unwrap());
    for (kind, key) in
        [(Kind::Encoder, "encoder"), (Kind::Decoder, "decoder"), (Kind::Cross, "cross")]
    {
        assert_close(
            &recorder.weights(kind),
            &fixture.floats(&format!("{key}.weights")),
            1e-5,
            name,
        );
    }
    let logits = if model.predicts() { fixture.logits(&model, &mut session) } else { vec![] };
    assert_close(&logits, &fixture.floats("logits"), 1e-5, name);
}
