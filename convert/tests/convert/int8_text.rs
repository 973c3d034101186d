//! Text models in integers, against the same models in floats.

use attnscope_convert::builtin;
use attnscope_convert::pack::{PackError, PackOptions, Precision, calibration_ids, pack};
use attnscope_model::internal::any_model;
use attnscope_model::{
    ActivationsMut, Error, Image, ImageError, Kind, Model, Observer, Plan, Session, Stage, Store,
};

use crate::helpers::{relative_error, vocabulary};
use crate::support::{Fixture, Recorder, distance, read};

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

/// The logits of every position, from an arena that starts out poisoned.
fn run(model: &Model<'_>, plan: Plan, ids: &[u32], observer: &mut dyn Observer) -> Vec<f32> {
    let plan = plan.with_batch(ids.len());
    let mut session = Session::new(plan, vec![f32::NAN; plan.words()]).unwrap();
    match model.config().decoder_layers {
        0 => session.encode(model, ids, &[], observer).unwrap(),
        _ => session.decode(model, ids, observer).unwrap(),
    }
    let positions = 0..if model.predicts() { ids.len() } else { 0 };
    positions.flat_map(|at| session.logits(model, at).unwrap().to_vec()).collect()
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
                (run(&any_model(&image), image.plan().unwrap(), &sample(&image), &mut seen), seen)
            });
        let error = relative_error(&integers, &floats);
        assert!(error < 0.1, "{name} is off by {error}");
        rounded.assert_near(&exact, 0.1, name);
    }
}

#[test]
fn a_decoder_gives_the_same_bits_token_by_token() {
    let bytes = builtin::image_int8();
    let image = Image::parse(&bytes).unwrap();
    let (model, plan, ids) = (image.integer_model(), image.plan().unwrap(), sample(&image));
    let mut session = Session::new(plan, vec![0.0; plan.board_words()]).unwrap();
    let mut logits = Vec::new();
    for (at, &id) in ids.iter().enumerate() {
        session.decode(&model, &[id], &mut ()).unwrap();
        logits.extend(session.logits(&model, at).unwrap());
    }
    assert_eq!(logits, run(&model, plan, &ids, &mut Recorder::default()));

    let mut softmax = logits.split_off(logits.len() - model.config().vocab);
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
    let ablated = run(&model.with_ablated(&head), plan, &ids, &mut ());
    assert_eq!(ablated, run(&model, plan, &ids, &mut Zero));
    assert_ne!(ablated, run(&model, plan, &ids, &mut ()));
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

/// The stored image must give these very bits in every release, as it does on every chip.
#[test]
fn an_image_of_integers_as_it_was_first_written_gives_the_same_logits() {
    let bytes = read("llama-int8-v2.img");
    let image = Image::parse(&bytes).unwrap();
    let logits = run(&image.integer_model(), image.plan().unwrap(), &[2, 17, 18, 19], &mut ());
    assert_eq!(logits[logits.len() - 4..], [-0.522171, -0.9232025, 0.4861145, 0.7626343]);
}
