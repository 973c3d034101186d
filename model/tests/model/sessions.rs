//! What a session shows an observer, and what it refuses.

use attnscope_kernel::{Attention, Mask, Matrix, MatrixMut, Shape, Tensor};
use attnscope_model::internal::{output_projection, position_bias};
use attnscope_model::{Error, Kind, Observer, Plan, Prediction, Session, Stage, Store};

use crate::support::{FIXTURES, Fixture, Recorder, assert_close, distance, session};

#[test]
fn observed_queries_and_keys_give_the_same_weights_through_the_kernel() {
    for name in FIXTURES {
        let fixture = Fixture::open(name);
        let (model, config) = (fixture.checkpoint.model(), fixture.checkpoint.config());
        let (_, recorder) = fixture.run(&model, fixture.plan(Store::F32));
        for (&(head, position), expected) in &recorder.rows {
            let tensor = |stage, heads| {
                let values = recorder.stage(head.site, stage);
                let shape =
                    Shape::new(heads, values.len() / heads / config.head_dim, config.head_dim);
                Tensor::interleaved(values, shape).unwrap()
            };
            let keys = tensor(Stage::Key, config.kv_heads);
            let mut bias = vec![f32::NAN; keys.shape().rows];
            position_bias(&model, head, position, &mut bias).unwrap();
            let mask = Mask::Additive(Tensor::new(&bias, Shape::new(1, 1, bias.len())).unwrap());

            let attention = Attention::new(tensor(Stage::Query, config.heads), keys, keys).unwrap();
            let attention =
                attention.with_options(model.attention_rules(head.site).options()).with_mask(mask);
            let mut row = vec![0.0; bias.len()];
            attention.unwrap().weights(head.head, position, &mut row).unwrap();
            assert_close(&row[..expected.len()], expected, 1e-6, name);
        }
    }
}

#[test]
fn the_heads_shares_of_the_output_projection_add_up_to_it_but_for_its_bias() {
    for name in ["bert", "gpt2", "llama-bf16", "t5"] {
        let fixture = Fixture::open(name);
        let (model, config) = (fixture.checkpoint.model(), fixture.checkpoint.config());
        let (_, recorder) = fixture.run(&model, fixture.plan(Store::F32));
        let site = config.sites().last().unwrap();
        let [first, second] = [0, 1].map(|token| {
            let mut rest = recorder.stage(site, Stage::Projected)[token * config.width..]
                [..config.width]
                .to_vec();
            let joined = recorder
                .stage(site, Stage::Joined)
                .chunks(config.head_dim)
                .skip(token * config.heads);
            for (head, output) in (0..config.heads).zip(joined) {
                let mut share = vec![0.0; config.width];
                let projection = output_projection(&model, site.head(head)).unwrap();
                projection
                    .apply(Matrix::from_row(output), MatrixMut::from_row(&mut share))
                    .unwrap();
                rest.iter_mut().zip(share).for_each(|(rest, share)| *rest -= share);
            }
            rest
        });
        assert_close(&first, &second, 1e-5, name);
        let has_bias = distance(&first, &vec![0.0; config.width]) > 1e-4;
        assert_eq!(has_bias, matches!(name, "bert" | "gpt2"), "{name}");
    }
}

#[test]
fn stages_come_in_the_order_of_computation() {
    let first_layer = |name| {
        let fixture = Fixture::open(name);
        let (_, recorder) = fixture.run(&fixture.checkpoint.model(), fixture.plan(Store::F32));
        let stages = recorder.order.iter().filter(|(site, _)| site.layer == 0);
        stages.map(|(_, stage)| format!("{stage:?}")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        first_layer("bert"),
        "Embedding Position TokenType Input Query Key Value Joined Projected AttentionResidual \
         AttentionNorm Inner FeedForward FeedForwardResidual FeedForwardNorm Hidden"
    );
    assert_eq!(
        first_layer("llama-bf16"),
        "Embedding Input AttentionNorm UnrotatedQuery UnrotatedKey Query Key Value Joined Projected \
         AttentionResidual FeedForwardNorm Inner FeedForward FeedForwardResidual Hidden"
    );
}

#[test]
fn without_positions_the_first_layer_cannot_tell_the_order_of_earlier_tokens() {
    for name in FIXTURES {
        let fixture = Fixture::open(name);
        let (with, config) = (fixture.checkpoint.model(), fixture.checkpoint.config());
        let change = |model| {
            let [a, b] = [[5, 6, 7, 8], [5, 7, 6, 8]].map(|ids| {
                let (mut session, mut recorder) =
                    (session(fixture.plan(Store::F32)), Recorder::default());
                let site = config.sites().next().unwrap();
                match site.kind {
                    Kind::Encoder => session.encode(&model, &ids, &[], &mut recorder).unwrap(),
                    _ => session.decode(&model, &ids, &mut recorder).unwrap(),
                }
                recorder.stage(site, Stage::Hidden)[3 * config.width..].to_vec()
            });
            distance(&a, &b)
        };
        assert!(change(with.without_positions()) < 1e-5, "{name}");
        assert!(change(with) > 1e-4, "{name}");
    }
}

#[test]
fn predictions_are_the_likeliest_in_order() {
    let fixture = Fixture::open("bert");
    let model = fixture.checkpoint.model();
    let (mut session, _) = fixture.run(&model, fixture.plan(Store::F32));
    let probabilities = session.probabilities(&model, 3).unwrap();
    assert!((probabilities.iter().sum::<f32>() - 1.0).abs() < 1e-5);
    let mut all: Vec<_> = (0..).zip(probabilities).map(|(id, &p)| Prediction { id, p }).collect();
    all.sort_by(|a, b| b.p.total_cmp(&a.p));
    for room in [0, 1, 5, 100] {
        let mut likeliest = vec![Prediction::default(); room];
        assert_eq!(
            session.predict(&model, 3, &mut likeliest).unwrap(),
            &all[..room.min(all.len())]
        );
    }
}

#[test]
fn a_plan_and_its_arena_are_checked() {
    let (bert, gpt2) = (Fixture::open("bert"), Fixture::open("gpt2"));
    let plan =
        |name, tokens| Plan::new(Fixture::open(name).checkpoint.config(), tokens, Store::F32);
    assert_eq!(plan("bert", 0), Err(Error::Empty));
    assert_eq!(plan("bert", 21), Err(Error::TooLong { tokens: 21, limit: 20 }));
    assert_eq!(plan("roberta", 19), Err(Error::TooLong { tokens: 19, limit: 18 }));

    let plan = gpt2.plan(Store::F16).with_batch(1);
    let (found, needed) = (plan.words() - 1, plan.words());
    assert_eq!(Session::new(plan, vec![0.0; found]).err(), Some(Error::Arena { found, needed }));
    assert_eq!(
        session(plan).encode(&bert.checkpoint.model(), &[1], &[], &mut ()),
        Err(Error::OtherModel)
    );
}

#[test]
fn an_encoder_refuses_what_it_cannot_run() {
    let fixture = Fixture::open("bert");
    let (model, mut session) = (fixture.checkpoint.model(), session(fixture.plan(Store::F32)));
    let mut encode = |ids: &[u32], types: &[u32]| session.encode(&model, ids, types, &mut ());
    assert_eq!(encode(&[], &[]), Err(Error::Empty));
    assert_eq!(encode(&[1; 19], &[]), Err(Error::TooLong { tokens: 19, limit: 18 }));
    assert_eq!(encode(&[1, 41], &[]), Err(Error::Token { id: 41, vocab: 41 }));
    assert_eq!(encode(&[1, 1], &[0]), Err(Error::TypeCount { types: 1, tokens: 2 }));
    assert_eq!(encode(&[1, 1], &[0, 2]), Err(Error::TokenType { found: 2, types: 2 }));
    assert_eq!(encode(&[1, 1], &[0, 1]), Ok(()));
    assert_eq!(session.logits(&model, 2), Err(Error::Position(2)));
    assert_eq!(session.decode(&model, &[1], &mut ()), Err(Error::Lacks(Kind::Decoder)));

    let heads = [Kind::Encoder.layer(2).head(0)];
    assert_eq!(
        session.encode(&model.with_ablated(&heads), &[1], &[], &mut ()).unwrap_err().to_string(),
        "there is no head 2.0: the model has 2 layers of 3 heads, counted from 0"
    );
}

#[test]
fn an_encoder_decoder_needs_a_source_and_predicts_only_from_its_decoder() {
    let fixture = Fixture::open("t5");
    let (model, mut session) = (fixture.checkpoint.model(), session(fixture.plan(Store::F32)));
    assert_eq!(session.decode(&model, &[0], &mut ()), Err(Error::NoSource));
    session.encode(&model, &[5, 6], &[], &mut ()).unwrap();
    assert_eq!(session.logits(&model, 0), Err(Error::Position(0)));
    session.reset();
    assert_eq!(session.decode(&model, &[0], &mut ()), Err(Error::NoSource));
}

#[test]
fn a_refused_or_stopped_decode_leaves_the_cache_as_it_was() {
    struct StopAfter(usize);
    impl Observer for StopAfter {
        fn should_stop(&mut self) -> bool {
            self.0 -= 1;
            self.0 == 0
        }
    }
    let fixture = Fixture::open("llama-bf16");
    let (model, ids) = (fixture.checkpoint.model(), fixture.ids("target"));
    let mut session = session(fixture.plan(Store::F32).with_batch(2));
    session.decode(&model, &ids[..5], &mut ()).unwrap();
    assert_eq!(
        session.decode(&model, &[9; 14], &mut ()),
        Err(Error::TooLong { tokens: 19, limit: 18 })
    );
    assert_eq!(session.decode(&model, &[9; 6], &mut StopAfter(4)), Err(Error::Stopped));
    session.decode(&model, &ids[5..], &mut ()).unwrap();
    assert_close(
        session.logits(&model, 10).unwrap(),
        &fixture.floats("logits")[10 * 41..],
        1e-5,
        "logits",
    );
}

#[test]
fn a_clone_goes_on_from_where_its_session_was() {
    let gpt2 = Fixture::open("gpt2");
    let (model, mut first) = (gpt2.checkpoint.model(), session(gpt2.plan(Store::F32)));
    first.decode(&model, &[1, 2, 3], &mut ()).unwrap();
    // What lies between the clones puts them at different places in a cache line.
    let clones: Vec<_> = (0..8).map(|gap| (vec![0_u8; 16 * gap + 4096], first.clone())).collect();
    first.decode(&model, &[4], &mut ()).unwrap();
    for (_, mut clone) in clones {
        clone.decode(&model, &[4], &mut ()).unwrap();
        assert_eq!(clone.logits(&model, 3).unwrap(), first.logits(&model, 3).unwrap());
    }
}
