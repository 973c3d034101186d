//! What the converter's tests need beyond the model's.

use attnscope_convert::pack::{PackError, PackOptions, pack};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_model::{Kind, Model, Observer, Plan, Session, Stage};

use crate::support::{Fixture, Recorder};

/// A vocabulary as large as the fixtures' own.
pub fn vocabulary() -> Vocabulary {
    let pieces = "[PAD] [UNK] [CLS] [SEP] [MASK] [unused0] [unused1] ! ' , . a b c n s t u the cat \
                  sat un can cant ##able ##aff ##ab Cat [unused2] tab bat é été ##a ##b ##c ##n ##s \
                  ##t ##u ##é";
    Vocabulary::from_vocab_txt(pieces.replace(' ', "\n").as_bytes(), None).unwrap()
}

pub fn packed(name: &str, options: &PackOptions) -> Result<Vec<u8>, PackError> {
    pack(&Fixture::open(name).checkpoint, &vocabulary(), options)
}

impl Recorder {
    /// Fails unless this saw the stages and the rows that `exact` saw, in the same order, each with a
    /// [`relative_error`] under `bound`.
    #[track_caller]
    pub fn assert_near(&self, exact: &Self, bound: f32, what: &str) {
        // Integers finish the queries before they start on the keys.
        let order = |seen: &Self| {
            let mut order = seen.order.clone();
            order.retain(|(_, stage)| *stage != Stage::UnrotatedKey);
            order.dedup();
            order
        };
        assert_eq!(order(self), order(exact), "{what}");
        for (point, values) in &exact.stages {
            let error = relative_error(&self.stages[point], values);
            assert!(error < bound, "{point:?} is off by {error} in {what}");
        }
        for kind in [Kind::Encoder, Kind::Decoder] {
            let error = relative_error(&self.weights(kind), &exact.weights(kind));
            assert!(error < bound, "the weights are off by {error} in {what}");
        }
    }
}

/// The RMS of the differences, as a share of the RMS of what was expected.
#[track_caller]
pub fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let squares = found.iter().zip(expected).map(|(a, b)| [(a - b).powi(2), b * b]);
    let [error, size] = squares.fold([0.0, f32::MIN_POSITIVE], |[e, s], [a, b]| [e + a, s + b]);
    (error / size).sqrt()
}

/// The logits of every position, from an arena that starts out poisoned.
pub fn logits(model: &Model<'_>, plan: Plan, ids: &[u32], observer: &mut dyn Observer) -> Vec<f32> {
    let plan = plan.with_batch(ids.len());
    let mut session = Session::new(plan, vec![f32::NAN; plan.words()]).unwrap();
    match model.config().decoder_layers {
        0 => session.encode(model, ids, &[], observer).unwrap(),
        _ => session.decode(model, ids, observer).unwrap(),
    }
    let positions = 0..if model.predicts() { ids.len() } else { 0 };
    positions.flat_map(|at| session.logits(model, at).unwrap().to_vec()).collect()
}
