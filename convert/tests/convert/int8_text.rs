//! Text models in integers, against the same models in floats.

use attnscope_convert::builtin;
use attnscope_convert::pack::{
    PackError, PackOptions, Precision, calibration_ids, pack, pack_and_report,
};
use attnscope_model::internal::any_model;
use attnscope_model::{
    ActivationsMut, Error, Image, ImageError, Kind, Model, Observer, Plan, Session, Stage, Store,
};

use crate::helpers::{logits, relative_error, vocabulary};
use crate::loud::loud_image;
use crate::support::{Fixture, Recorder, distance};

/// 64 lines of ten words, in no order.
fn samples() -> String {
    let words =
        Vec::from_iter("the cat sat , a bat can ' t un tab ! b c n s [MASK] cant .".split(' '));
    let line = |line: usize| {
        (0..10)
            .map(|at| words[(line * 10 + at).pow(2) / 7 % words.len()])
            .collect::<Vec<_>>()
            .join(" ")
    };
    Vec::from_iter((0..64).map(line)).join("\n")
}

fn packed(name: &str, precision: Precision) -> Result<Vec<u8>, PackError> {
    let options = PackOptions::new(name).tokens(12).precision(precision).calibration(&samples());
    pack(&Fixture::open(name).checkpoint, &vocabulary(), &options)
}

fn sample(image: &Image<'_>) -> Vec<u32> {
    calibration_ids(&image.tokenizer(), 12, "the bat sat , a cat can").remove(0)
}

#[test]
fn every_stage_of_every_family_stays_near_its_floats() {
    for name in [
        "bert",
        "bert-bare-f16",
        "distilbert",
        "roberta",
        "gpt2",
        "gpt2-untied-f16",
        "llama-bf16",
        "llama3-sharded",
        "qwen2",
        "mistral",
        "modernbert",
        "modernbert-biased",
    ] {
        let [(floats, exact), (integers, rounded)] =
            [Precision::F32, Precision::Int8].map(|precision| {
                let (bytes, mut seen) = (packed(name, precision).unwrap(), Recorder::default());
                let image = Image::parse(&bytes).unwrap();
                assert_eq!(image.has_integers(), precision == Precision::Int8);
                (
                    logits(&any_model(&image), image.plan().unwrap(), &sample(&image), &mut seen),
                    seen,
                )
            });
        let error = relative_error(&integers, &floats);
        assert!(error < 0.04, "{name} is off by {error}");
        rounded.assert_near(&exact, 0.06, name);
    }
}

#[test]
fn a_decoder_gives_the_same_bits_token_by_token() {
    let bytes = builtin::image_int8();
    let image = Image::parse(&bytes).unwrap();
    let (model, plan, ids) = (image.integer_model(), image.plan().unwrap(), sample(&image));
    let mut session = Session::new(plan, vec![0.0; plan.board_words()]).unwrap();
    let mut all = Vec::new();
    for (at, &id) in ids.iter().enumerate() {
        session.decode(&model, &[id], &mut ()).unwrap();
        all.extend(session.logits(&model, at).unwrap());
    }
    assert_eq!(all, logits(&model, plan, &ids, &mut Recorder::default()));

    let mut softmax = all.split_off(all.len() - model.config().vocab);
    model.backend().softmax(&mut softmax);
    assert!(distance(session.probabilities(&model, ids.len() - 1).unwrap(), &softmax) < 6e-4);
}

#[test]
fn ablating_a_head_is_replacing_its_output_with_zeros() {
    struct Zero;
    impl Observer for Zero {
        fn replace(&mut self, seen: ActivationsMut<'_>) {
            if (seen.site.layer, seen.stage) == (1, Stage::Joined) {
                seen.values[16..32].fill(0.0);
            }
        }
    }
    let bytes = builtin::image_int8();
    let image = Image::parse(&bytes).unwrap();
    let (model, plan, ids) = (image.integer_model(), image.plan().unwrap(), sample(&image));
    let head = [Kind::Decoder.layer(1).head(1)];
    let ablated = logits(&model.with_ablated(&head), plan, &ids, &mut ());
    assert_eq!(ablated, logits(&model, plan, &ids, &mut Zero));
    assert_ne!(ablated, logits(&model, plan, &ids, &mut ()));
}

#[test]
fn neither_kind_of_number_is_run_as_the_other() {
    let [floats, integers] =
        [Precision::F16, Precision::Int8].map(|it| packed("bert", it).unwrap());
    let [floats, integers] = [&floats, &integers].map(|bytes| Image::parse(bytes).unwrap());
    let encode = |model: &Model<'_>, store| {
        let plan = Plan::new(model.config(), 4, store).unwrap();
        Session::new(plan, vec![0.0; plan.words()]).unwrap().encode(model, &[2, 3], &[], &mut ())
    };
    assert_eq!(encode(&integers.model(), Store::F32), Err(Error::Integers));
    assert_eq!(encode(&integers.model(), Store::Int8), Err(Error::Integers));
    assert_eq!(encode(&integers.integer_model(), Store::F32), Err(Error::Floats));
    assert_eq!(encode(&floats.model(), Store::Int8), Err(Error::Integers));
    assert_eq!(encode(&floats.integer_model(), Store::Int8), Err(Error::Floats));

    let shifted = [&[0], integers.bytes()].concat();
    assert_eq!(Image::parse(&shifted[1..]).err(), Some(ImageError::Misaligned));
}

#[test]
fn what_cannot_be_rounded_is_refused_with_the_cause() {
    for (name, cause) in [("t5", "cross-attention"), ("qwen3", "a norm of the queries")] {
        assert!(packed(name, Precision::Int8).unwrap_err().to_string().contains(cause), "{name}");
    }
    let options = PackOptions::new("").precision(Precision::Int8).calibration(" \n\n日本語");
    let error = pack(&builtin::checkpoint(), &builtin::vocabulary(), &options);
    assert!(matches!(error, Err(PackError::Uncalibrated)));
}

#[test]
fn a_long_line_is_cut_into_sequences_that_fit() {
    let bytes = builtin::image();
    let tokenizer = Image::parse(&bytes).unwrap().tokenizer();
    let lengths =
        |text: &str| Vec::from_iter(calibration_ids(&tokenizer, 4, text).iter().map(Vec::len));
    assert_eq!(lengths("the dog saw é the cat\r\n\r\nxyzxyzxyz"), [4, 3, 4]);
    assert_eq!(lengths(&"the dog saw\n".repeat(5000)).len(), 1024);
}

#[test]
fn a_stage_out_of_range_is_an_error_that_lasts_and_leaves_its_results() {
    let bytes = loud_image();
    let image = Image::parse(&bytes).unwrap();
    let (model, plan) = (image.integer_model(), image.plan().unwrap());
    let mut session = Session::new(plan, vec![0.0; plan.words()]).unwrap();
    let error = Err(Error::StageOutOfRange { stage: Stage::FeedForward, layer: 1 });
    assert_eq!(session.decode(&model, &[1, 6], &mut ()), error);
    assert_eq!((session.decoded(), session.logits(&model, 1).unwrap().len()), (2, 417));

    let bytes = builtin::image_int8();
    let sound = Image::parse(&bytes).unwrap();
    assert_eq!(session.decode(&sound.integer_model(), &[7], &mut ()), error);
    session.reset();
    assert_eq!(session.decode(&sound.integer_model(), &[1, 6, 7], &mut ()), Ok(()));
}

/// Calibration saw short sentences, so these take the keys and values far past their first ranges.
#[test]
fn long_and_odd_texts_are_in_range_and_near_their_floats() {
    let (bytes, floats) = (builtin::image_int8(), builtin::checkpoint());
    let (image, mut rng) = (Image::parse(&bytes).unwrap(), fastrand::Rng::with_seed(5));
    for turn in 0..40 {
        let period = [1, 2, 5, 64][turn % 4];
        let round = Vec::from_iter((0..period).map(|_| rng.u32(..417)));
        let ids = Vec::from_iter([1].into_iter().chain(round.into_iter().cycle()).take(64));
        let found = logits(&image.integer_model(), image.plan().unwrap(), &ids, &mut ());
        let plan = Plan::new(floats.config(), 64, Store::F32).unwrap();
        let error = relative_error(&found, &logits(&floats.model(), plan, &ids, &mut ()));
        assert!(error < 0.05, "{ids:?} is off by {error}");
    }
}

#[test]
fn a_layer_that_costs_too_much_is_widened_and_what_is_still_too_far_is_refused() {
    let within = |share| {
        let options = PackOptions::new("").precision(Precision::Int8).max_error(share);
        let packed = pack_and_report(&builtin::checkpoint(), &builtin::vocabulary(), &options);
        packed.map(|(_, rounding)| rounding.unwrap())
    };
    let (plain, widened) = (within(0.1).unwrap(), within(0.01).unwrap());
    assert!(plain.widened.is_empty() && (0.005..0.02).contains(&plain.error()), "{plain}");
    assert!(widened.error() < plain.error() * 0.7, "{widened}");
    assert!(widened.to_string().contains("\n  the output matrix"), "{widened}");
    let refusal = within(1e-4).unwrap_err().to_string();
    assert!(
        refusal.contains("next words change")
            && refusal.contains("arises in the attention of layer"),
        "{refusal}"
    );
}

#[test]
fn an_encoder_is_judged_on_masked_words_or_without_a_head_on_its_vectors() {
    for (name, phrase) in [("bert", "masked words change"), ("bert-bare-f16", "final vectors")] {
        let options = PackOptions::new("").precision(Precision::Int8).calibration(&samples());
        let packed = pack_and_report(&Fixture::open(name).checkpoint, &vocabulary(), &options);
        let rounding = packed.unwrap().1.unwrap();
        assert!(rounding.to_string().contains(phrase), "{rounding}");
    }
}

#[test]
fn very_short_texts_are_judged_unless_calibration_has_seen_them_all() {
    let packed = |name, tokens| {
        let options = PackOptions::new("").precision(Precision::Int8).tokens(tokens);
        pack(&Fixture::open(name).checkpoint, &vocabulary(), &options)
    };
    assert!(packed("bert", 4).is_ok() && packed("qwen2", 2).is_ok());
    assert!(matches!(packed("gpt2", 1), Err(PackError::Unjudged)));
}
