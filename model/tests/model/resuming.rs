//! Runs that start partway through a model, several variants at once.

use attnscope_model::internal::direct_direction;
use attnscope_model::{Error, Kind, Stage, Store};

use crate::support::{FIXTURES, Fixture, Recorder, assert_close, session};

#[test]
fn every_variant_resumed_from_any_layer_ends_as_the_whole_run_did() {
    for name in FIXTURES.into_iter().filter(|name| !name.starts_with("t5")) {
        let fixture = Fixture::open(name);
        let (model, plan) = (fixture.checkpoint.model(), fixture.plan(Store::F32));
        let (_, whole) = fixture.run(&model, plan);
        let kind = model.config().sites().next().unwrap().kind;
        let layers = model.config().layers(kind);
        for layer in 0..=layers {
            let entering = match layer.checked_sub(1) {
                Some(before) => whole.stage(kind.layer(before), Stage::Hidden),
                None => whole.stage(kind.layer(0), Stage::Input),
            };
            let (mut session, mut resumed) = (session(plan.with_variants(3)), Recorder::default());
            session.resume(&model, layer, entering, &[None; 3], &mut resumed).unwrap();
            let [found, expected] =
                [&resumed, &whole].map(|run| run.stage(kind.layer(layers - 1), Stage::Output));
            assert_close(found, &expected.repeat(3), 1e-5, name);
            if model.predicts() {
                let one = session.logit(&model, 30, 7).unwrap();
                assert_close(&[one], &session.logits(&model, 30).unwrap()[7..8], 1e-5, name);
            }
        }
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let fixture = Fixture::open("gpt2");
    let model = fixture.checkpoint.model();
    let mut session = session(fixture.plan(Store::F32).with_variants(2));
    let vectors = vec![0.5; 19 * model.config().width];
    let mut refused = |layer, values: usize, variants| match session.resume(
        &model,
        layer,
        &vectors[..values],
        &vec![None; variants],
        &mut (),
    ) {
        Err(Error::Size { what, .. }) => what,
        other => panic!("{other:?}"),
    };
    assert_eq!(refused(3, 15, 1), "layer");
    assert_eq!([refused(0, 0, 1), refused(0, 19 * 15, 1)], ["number of tokens"; 2]);
    assert_eq!([refused(0, 15, 0), refused(0, 18 * 15, 3)], ["number of variants"; 2]);
    assert!(refused(0, 16, 1).contains("whole vector"));

    session.resume(&model, 2, &vectors[..15], &[None; 2], &mut ()).unwrap();
    assert_eq!(session.logit(&model, 2, 0), Err(Error::Position(2)));
    assert_eq!(session.logit(&model, 1, 41), Err(Error::Token { id: 41, vocab: 41 }));
    let site = Kind::Decoder.layer(0);
    assert!(direct_direction(&model, site, [0, 41], &vectors[..15], &vectors[..15]).is_err());

    let t5 = Fixture::open("t5");
    let mut session = crate::support::session(t5.plan(Store::F32));
    let outcome = session.resume(&t5.checkpoint.model(), 0, &vectors[..10], &[None], &mut ());
    assert!(matches!(outcome, Err(Error::Config(_))));
}
