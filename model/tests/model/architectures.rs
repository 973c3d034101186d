//! Every architecture against `transformers`, by way of `fixtures/make.py`.

use attnscope_kernel::Backend;
use attnscope_model::internal::position_bias;
use attnscope_model::{Error, Kind, Stage, Store};

use crate::support::{FIXTURES, Fixture, Recorder, assert_close, distance};

const KINDS: [(Kind, &str); 3] =
    [(Kind::Encoder, "encoder"), (Kind::Decoder, "decoder"), (Kind::Cross, "cross")];

/// As `transformers` lists them: the input, then each layer's output, the last after the final norm.
fn hidden_states(recorder: &Recorder, kind: Kind, layers: usize) -> Vec<f32> {
    let stages = (0..layers)
        .map(|layer| (layer, if layer + 1 < layers { Stage::Hidden } else { Stage::Output }));
    let stages = [(0, Stage::Input)].into_iter().take(layers).chain(stages);
    stages.flat_map(|(layer, stage)| recorder.stage(kind.layer(layer), stage)).copied().collect()
}

fn assert_weights(fixture: &Fixture, recorder: &Recorder, tolerance: f32, what: &str) {
    assert!(!recorder.rows.is_empty());
    for (kind, key) in KINDS {
        let expected = fixture.floats(&format!("{key}.weights"));
        assert_close(
            &recorder.weights(kind),
            &expected,
            tolerance,
            &format!("{what}: {key}.weights"),
        );
    }
}

#[test]
fn weights_hidden_states_and_logits_match_on_every_back_end() {
    for name in FIXTURES {
        let fixture = Fixture::open(name);
        for backend in Backend::available() {
            let what = format!("{name} on {backend:?}");
            let model = fixture.checkpoint.model().with_backend(backend);
            let (mut session, recorder) = fixture.run(&model, fixture.plan(Store::F32));
            assert_weights(&fixture, &recorder, 1e-5, &what);
            for (kind, key) in &KINDS[..2] {
                let found = hidden_states(&recorder, *kind, model.config().layers(*kind));
                assert_close(&found, &fixture.floats(&format!("{key}.hidden")), 1e-5, &what);
            }
            match &fixture.floats("logits")[..] {
                [] => assert_eq!(session.logits(&model, 0), Err(Error::NoPredictions), "{what}"),
                expected => {
                    assert_close(&fixture.logits(&model, &mut session), expected, 1e-5, &what)
                }
            }
        }
    }
}

#[test]
fn f16_storage_rounds_and_stays_close() {
    for name in FIXTURES {
        let fixture = Fixture::open(name);
        let model = fixture.checkpoint.model();
        let [(_, full), (_, half)] =
            [Store::F32, Store::F16].map(|store| fixture.run(&model, fixture.plan(store)));
        assert_weights(&fixture, &half, 5e-3, name);
        assert_ne!(full.rows, half.rows, "{name}");
    }
}

#[test]
fn decoding_in_batches_of_any_size_and_generating_match() {
    for name in FIXTURES {
        let fixture = Fixture::open(name);
        let (model, expected) = (fixture.checkpoint.model(), fixture.ids("generated"));
        assert_eq!(expected.is_empty(), model.config().decoder_layers == 0);
        for batch in [1, 4, 18] {
            let (mut session, recorder) =
                fixture.run(&model, fixture.plan(Store::F32).with_batch(batch));
            assert_weights(&fixture, &recorder, 1e-5, name);
            let generated = expected.iter().map(|_| session.generate(&model, &mut ()).unwrap().id);
            assert_eq!(generated.collect::<Vec<_>>(), expected, "{name} in batches of {batch}");
        }
    }
}

#[test]
fn ablation_matches_a_hook_before_the_output_projection() {
    for name in ["gpt2", "llama-bf16", "llama3-sharded", "qwen3", "gemma3", "gpt-neox"] {
        let fixture = Fixture::open(name);
        let heads = [Kind::Decoder.layer(0).head(1)];
        let model = fixture.checkpoint.model().with_ablated(&heads);
        let logits = fixture.logits(&model, &mut fixture.run(&model, fixture.plan(Store::F32)).0);
        assert_close(&logits, &fixture.floats("ablated_logits"), 1e-5, name);
        assert!(distance(&logits, &fixture.floats("logits")) > 1e-2);
    }
}

#[test]
fn the_relative_bias_matches_at_every_distance() {
    for name in ["t5", "t5-gated"] {
        let fixture = Fixture::open(name);
        for (kind, key) in &KINDS[..2] {
            let mut row = [0.0; 301];
            position_bias(&fixture.checkpoint.model(), kind.layer(0).head(1), 150, &mut row)
                .unwrap();
            assert_eq!(row[..], fixture.floats(&format!("{key}.bias")), "{name}: {key}");
        }
    }
}
