//! `--model FILE.img`: a packed text model on the PC.

use std::process::Command;
use std::{env, fs};

use attnscope_convert::builtin;
use attnscope_engine::{Engine, Request};
use attnscope_model::{HeadId, Image, Observer, Session, Site};
use serde_json::{Value, json};

use crate::loud::loud_image;
use crate::support::{Scratch, assert_close, finish, fixtures, run};

const TEXT: &str = "The dog scared the giraffe, because it";

fn export(text: &str, model: &str) -> Value {
    run(&["export", text, "--model", model, "-o", "-"]).json()
}

/// Fails on a row of weights that is not in an export, bit for bit.
struct Expect(Value);

impl Observer for Expect {
    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, HeadId { site, head }: HeadId, query: usize, weights: &[f32]) {
        let row = self.0["attention"][site.layer][head][query].take();
        assert_eq!(serde_json::from_value::<Vec<f32>>(row).unwrap()[..=query], *weights);
    }
}

#[test]
fn an_image_in_int8_gives_the_bits_that_a_chip_computes() {
    let (scratch, bytes) = (Scratch::new(), builtin::image_int8());
    let path = scratch.write("a.img", &bytes);
    let (found, image) = (export(TEXT, &path), Image::parse(&bytes).unwrap());
    let mut ids = heapless::Vec::<u32, 64>::new();
    image.tokenizer().encode(TEXT.as_bytes(), &mut ids).unwrap();
    assert_eq!((&found["ids"], &found["model"]), (&json!(ids[..]), &json!("a.img")));

    let (model, plan) = (image.integer_model(), image.plan().unwrap());
    let mut session = Session::new(plan, vec![0.0; plan.board_words()]).unwrap();
    let next = found["next"][0].clone();
    session.decode(&model, &ids, &mut Expect(found)).unwrap();
    let wanted = session.generate(&model, &mut ()).unwrap();
    assert_eq!((&next["id"], next["p"].as_f64().unwrap() as f32), (&json!(wanted.id), wanted.p));

    let mut writing = Engine::open(&path, |_| ()).unwrap().generate(&Request::new(TEXT)).unwrap();
    assert!(writing.step(None).unwrap());
    assert_eq!(writing.trace().unwrap().tokens().last().unwrap().id, wanted.id);
    assert!(run(&["show", TEXT, "--model", &path]).ok().contains("because"));
    run(&["why", TEXT, "--model", &path]).fails(1, &["int8", "packed from"]);
}

#[test]
fn an_image_of_floats_and_one_of_version_2_give_their_models_answers() {
    const MASKED: &str = "the Cat was [MASK].";
    let mut wanted = export(MASKED, "./bert");
    wanted["model"] = "bert.img".into();
    assert_close(&export(MASKED, "stored/bert.img"), &wanted, 5e-3, "f16");

    let (scratch, old) = (Scratch::new(), "stored/text/bert-v2.img");
    let new = scratch.path("bert-v2.img");
    assert!(run(&["convert", old, "-o", &new]).ok().contains("migrated from version 2"));
    assert_eq!(Image::parse(&fs::read(&new).unwrap()).unwrap().version(), 4);
    assert_eq!(export("the [MASK] sat", old), export("the [MASK] sat", &new));
    run(&["convert", old, "-o", &scratch.path("a.rs")]).fails(1, &["only be migrated"]);
}

#[test]
fn what_an_image_cannot_do_is_refused() {
    let scratch = Scratch::new();
    let refuses = |text, model: &str, phrase| {
        run(&["export", text, "--model", model, "-o", "-"]).fails(1, &[phrase]);
    };
    refuses(
        TEXT,
        &scratch.write("loud.img", loud_image()),
        "feed_forward of layer 1 is out of range",
    );
    refuses("café", "stored/bert.img", "only ASCII");
    refuses(TEXT, "stored/networks/units-int8.img", "--image");
    refuses(TEXT, "absent.img", "no file");
    run(&["pack", "--model", "stored/bert.img", "-o", &scratch.path("a.img")])
        .fails(1, &["already"]);
    let own = scratch.write("own.json", builtin::image());
    run(&["export", TEXT, "--model", &own, "-o", &own]).fails(1, &["own.json"]);
    assert!(fs::read(own).unwrap() == builtin::image());
}

/// `docs/benchmarks.md` has the figures of larger models, which `MODELS` names.
#[test]
#[ignore = "needs bert-tiny from the hub; tests/run runs it"]
fn in_int8_the_masked_word_stays_the_same_in_95_of_100_sentences() {
    let sentences = fs::read_to_string(fixtures().join("masked-words.txt")).unwrap();
    let (scratch, mut counts) = (Scratch::new(), Vec::new());
    for model in env::var("MODELS").as_deref().unwrap_or("bert-tiny").split_whitespace() {
        let (mut pack, image) =
            (Command::new(env!("CARGO_BIN_EXE_attnscope")), scratch.path("a.img"));
        let report =
            finish(pack.args(["pack", "-m", model, "--store", "int8", "-o", &image]), b"").ok();
        let engines = [model, &image].map(|name| Engine::open(name, |_| ()).unwrap());
        let agrees = |sentence: &&str| {
            let [exact, found] =
                engines.each_ref().map(|it| it.run(&Request::new(*sentence)).unwrap());
            exact.blanks[0].candidates[0].token.id == found.blanks[0].candidates[0].token.id
        };
        counts.push(sentences.lines().filter(agrees).count());
        println!(
            "{report}\n{model}: the same word in {} of 200 sentences\n",
            counts[counts.len() - 1]
        );
    }
    assert!(
        sentences.lines().count() == 200 && counts.iter().all(|&count| count >= 190),
        "{counts:?}"
    );
}
