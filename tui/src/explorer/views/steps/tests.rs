use attnscope_engine::tensors::{Inputs, Tensor};
use attnscope_engine::trace::{Compute, Kind, Lens, Rules, Token, WhatIf};
use attnscope_engine::{Engine, Request};

use super::arithmetic::{Arithmetic, Question, entropy, spread};
use super::order::Reversal;
use super::step::Step;
use super::worked::SUMS;
use crate::explorer::testing::Rig;
use crate::explorer::theme::{Depth, Theme};
use crate::explorer::widgets::wrap;
use crate::explorer::{Explorer, Source, Start};

/// On the tour's first text, "it" in head 1.1, at the first of the ten steps.
fn opening() -> Rig {
    let mut rig = Rig::builtin("The dog scared the cat because it barked at the moon.");
    rig.keys("3 Left Left");
    rig
}

fn on_model(name: &str, text: &str) -> Rig {
    let mut rig =
        Rig::new(Source::Model { name: Some(name.to_owned()), request: Request::new(text) });
    rig.keys("3 Left Left");
    rig
}

/// One query against three keys, with d = 4.
fn on_tensors(keys: [f32; 3], mask: Option<[f32; 3]>, rules: Rules) -> Rig {
    let q = Tensor::new([1, 4], vec![1.0, 0.0, 0.0, 0.0]);
    let k = Tensor::new([3, 4], keys.map(|key| [key, 0.0, 0.0, 0.0]).concat());
    let v = Tensor::new([3, 1], vec![1.0, 2.0, 3.0]);
    let inputs = Inputs::new(q, k, v, mask.map(|mask| Tensor::new([1, 3], mask.into()))).unwrap();
    let trace = inputs.into_trace(
        "file",
        rules,
        Compute::default(),
        Token::numbered(1),
        Token::numbered(3),
    );
    let mut rig = Rig::new(Source::Trace(trace.unwrap().into()));
    rig.keys("3");
    rig
}

fn arithmetic(rig: &Rig, what_if: WhatIf) -> Arithmetic {
    Question::new(rig.scope(), what_if).answer().unwrap()
}

/// Visits every step from the present one, at every size, and checks that its lesson fits.
fn walk(rig: &mut Rig) {
    for step in Step::all(rig.scope()) {
        let lesson = step.lesson(rig.scope());
        assert!(wrap(lesson, 78).len() <= 2, "{lesson}");
        rig.shows("╭").survives_any_size().keys("Right");
    }
}

#[test]
fn every_step_at_80_by_24() {
    let mut rig = opening();
    for step in Step::all(rig.scope()) {
        insta::assert_snapshot!(format!("{step:?}").to_lowercase(), rig.snapshot());
        rig.keys("Right");
    }
}

#[test]
fn a_large_screen_draws_q_and_k_too() {
    insta::assert_snapshot!("large", opening().keys("Right Right").resize(140, 44).text());
}

#[test]
fn every_step_fits_any_screen() {
    walk(&mut opening());
    walk(opening().keys("d U F w s v Left Left Left Left Left"));
    walk(&mut on_tensors([3e38, -3e38, 0.0], None, Rules::default()));
}

#[test]
fn the_toggles_give_the_largest_change() {
    // Softmax of 3, 1, 2 is 0.665, 0.090, 0.245, and of their halves 0.506, 0.186, 0.307.
    let mut rig = on_tensors([3.0, 1.0, 2.0], None, Rules::default());
    rig.keys("Right Right Right d").shows("largest change +0.159 at 0");
    rig.shows("spread 0.41 → 0.82 · entropy 1.47 → 1.20 bits");
    rig.keys("d U").shows("no weight changes");
    rig.keys("U").click("f16").shows("no weight changes");
}

#[test]
fn f16_moves_the_weights_a_little() {
    let rig = opening();
    let (_, change) =
        arithmetic(&rig, WhatIf { f16: true, ..WhatIf::default() }).largest_change().unwrap();
    assert!(change.abs() < 1e-3, "{change}");
}

#[test]
fn int8_rounds_the_operands_and_takes_the_place_of_f16() {
    // At a scale of 3/127 the keys are 127, 42 and 85, which moves the second score by -0.004.
    let mut rig = on_tensors([3.0, 1.0, 2.0], None, Rules::default());
    let rounded = arithmetic(&rig, WhatIf { int8: true, ..WhatIf::default() });
    let Arithmetic { shown, real, .. } = &rounded;
    assert!((rounded.products(1).iter().sum::<f32>() - shown.dots[1]).abs() < 1e-6, "{shown:?}");
    assert!((shown.scaled[1] - 42.0 * 3.0 / 127.0 / 2.0).abs() < 1e-5, "{shown:?}");
    assert!((0.0003..0.002).contains(&(real.weights[1] - shown.weights[1])), "{shown:?}");
    rig.keys("F B").shows("largest change +").keys("F").shows("no weight changes");
}

#[test]
fn int8_still_rounds_a_head_that_the_integer_kernel_cannot_run() {
    let rig = on_tensors([3.0, 1.0, 2.0], None, Rules { softcap: Some(2.0), ..Rules::default() });
    let rounded = arithmetic(&rig, WhatIf { int8: true, ..WhatIf::default() });
    assert!(rounded.largest_change().is_some_and(|(_, change)| change.abs() < 0.002));
}

#[test]
fn the_mask_step_says_what_the_hidden_keys_would_get() {
    let rules = Rules { causal: true, offset: Some(1), ..Rules::default() };
    let mut rig = on_tensors([0.0; 3], None, rules);
    rig.keys("Right Right").shows("-∞").shows("It sees 2 of 3 keys.").shows("33.3%");
    let even = arithmetic(&rig, WhatIf::default()).shown;
    assert_eq!((spread(&even), entropy(&even)), (0.0, 1.0));
    rig.keys("U").shows("It sees 3 of 3 keys.").shows("largest change +0.333 at 2");
}

#[test]
fn a_row_with_no_allowed_key_shows_zeros_and_no_nan() {
    let mut rig = on_tensors([3.0, 1.0, 2.0], Some([f32::NEG_INFINITY; 3]), Rules::default());
    for _ in 0..5 {
        assert!(!rig.text().contains("NaN"), "{}", rig.text());
        rig.keys("Right");
    }
    rig.keys("Left").shows("Every key is masked");
}

#[test]
fn a_custom_scale_a_softcap_and_a_bias_each_get_a_line() {
    let rules = Rules { scale: Some(0.1), softcap: Some(5.0), ..Rules::default() };
    let mut rig = on_tensors([3.0, 1.0, 2.0], Some([0.25; 3]), rules);
    rig.keys("Right").shows("× its own scale").shows("capped softly at");
    rig.keys("Right").shows("+ bias              0.25");
}

#[test]
fn the_tour_opens_each_worked_sum_on_its_answer() {
    let answers = ["4.00", "0.30   0.90", "3.00", "0.506"];
    let mut rig = Rig::builtin("");
    for (sum, answer) in SUMS.iter().zip(answers) {
        assert!(wrap(sum.caption, 76).len() <= 2, "{}", sum.caption);
        rig.resize(120, 60).keys("e").click(sum.title).resize(80, 24);
        rig.shows("invented numbers").shows(answer).survives_any_size();
    }
    insta::assert_snapshot!("worked", rig.snapshot());
}

#[test]
fn clicks_pick_a_step_and_a_key() {
    let mut rig = opening();
    rig.click("softmax").shows("for \"dog\"").shows("÷ total of exp");
    rig.click("0.060").shows("for \"cat\"").keys("Down").shows("for \"because\"");
}

#[test]
fn an_export_holds_the_numbers_of_the_step_on_screen() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("step.csv");
    on_tensors([3.0, 1.0, 2.0], None, Rules::default())
        .keys("Right o")
        .enter(path.to_str().unwrap());
    let table = std::fs::read_to_string(path).unwrap();
    let scores: Vec<_> = table.lines().skip(1).filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(scores, ["1.5", "0.5", "1.0"]);
}

#[test]
fn softmax_exports_its_whole_table_and_the_sum_its_output() {
    let folder = tempfile::tempdir().unwrap();
    let rules = Rules { causal: true, offset: Some(1), ..Rules::default() };
    let mut rig = on_tensors([2.0, 2.0, 4.0], None, rules);
    let mut export = |keys, name| {
        let path = folder.path().join(name);
        rig.keys(keys).keys("o").enter(path.to_str().unwrap());
        std::fs::read_to_string(path).unwrap()
    };
    assert_eq!(
        export("Right Right Right", "softmax.csv"),
        "\u{feff}key,q·k,score,masked,exp,weight\n\
         0,2.0,1.0,1.0,2.7182817,0.5\n1,2.0,1.0,1.0,2.7182817,0.5\n2,4.0,2.0,-inf,0.0,0.0\n"
    );
    assert!(export("Right", "sum.csv").ends_with("output,1.5\n"));
}

#[test]
fn the_positions_toggle_runs_the_model_again() {
    let mut rig = opening();
    let before = arithmetic(&rig, WhatIf::default()).real.weights;
    rig.keys("z");
    assert!(rig.scope().request().unwrap().no_positions);
    assert_ne!(arithmetic(&rig, WhatIf::default()).real.weights, before);
    rig.keys("z");
    assert_eq!(arithmetic(&rig, WhatIf::default()).real.weights, before);
}

#[test]
#[ignore = "needs bert-tiny from the hub; tests/run runs it"]
fn without_positions_an_encoder_is_blind_to_order() {
    let engine = Engine::open("bert-tiny", |_| ()).unwrap();
    let moved = |no_positions| {
        let request = Request { no_positions, ..Request::new("Customer refunded seller") };
        let reversal = Reversal::run(&engine, &engine.run(&request).unwrap()).unwrap();
        reversal.unwrap().moved[1]
    };
    assert!(moved(false) > 0.05 && moved(true) < 1e-5, "{} and {}", moved(false), moved(true));

    let mut rig = on_model("bert-tiny", "Customer refunded seller");
    walk(rig.shows("\"seller refunded Customer\"").keys("z").shows("comes out the same"));
}

#[test]
#[ignore = "needs t5-small from the hub; tests/run runs it"]
fn cross_attention_takes_its_keys_from_the_source() {
    let request = Request::new("translate English to German: The house is small.");
    let source = Source::Model { name: Some("t5".to_owned()), request };
    let start = Start {
        flags: Default::default(),
        remark: None,
        source,
        kind: Some(Kind::Cross),
        layer: Some(3),
        head: None,
        lens: Lens::default(),
    };
    let mut rig = Rig::around(Explorer::new(start, Theme::dark(Depth::Plain)));
    rig.keys("3").shows("translate").keys("Left").shows("in the source.").keys("Left");
    walk(&mut rig);
    rig.keys("6 Space").shows("Das Haus ist klein.");
}

#[test]
fn the_exp_column_is_e_raised_to_the_column_before_it() {
    let row = |rig: &mut Rig| {
        let screen = rig.keys("Right Right Right").text();
        let line = screen.lines().find(|line| line.starts_with("│ 0 ")).unwrap().to_owned();
        Vec::from_iter(line.split_whitespace().skip(2).map_while(|it| it.parse::<f32>().ok()))
    };
    for (keys, exponent) in [([14.68, 9.24, 0.0], 7.34), ([200.0, 198.0, 0.0], 0.0)] {
        let numbers = row(&mut on_tensors(keys, None, Rules::default()));
        let [.., before, exp, _] = numbers[..] else { panic!("{numbers:?}") };
        assert!(before == exponent && (exp / before.exp() - 1.0).abs() < 1e-3, "{numbers:?}");
    }
}

#[test]
fn a_picture_of_the_mask_has_its_minus_infinity() {
    let rules = Rules { causal: true, offset: Some(1), ..Rules::default() };
    let svg = on_tensors([2.0, 2.0, 4.0], None, rules).keys("Right Right").exported("mask.svg");
    assert_eq!(svg.matches(">−∞<").count(), 1);
}
