//! Networks: their images, their buffers and their stages. `attnscope convert`'s tests hold their
//! outputs to PyTorch's.

use attnscope_convert::builtin;
use attnscope_convert::pack::{Precision, pack_network};
use attnscope_model::internal::{BlockModules, Module, Modules};
use attnscope_model::network::{Design, Pooling};
use attnscope_model::primitives::{layer_norm, rms_norm, rope};
use attnscope_model::{
    Activation, Activations, Error, HeadId, Image, ImageError, Network, Observer, Rotary, Site,
    Stage,
};

/// A design with every optional part, and sizes that fill no vector.
fn design() -> Design {
    let mut design = Design::default();
    (design.frames, design.channels, design.kernel, design.stride) = (9, 3, 4, 2);
    (design.padding, design.stem_activation) = ([1, 2], Some(Activation::Gelu));
    (design.scale_stem, design.class_token, design.positions) = (true, true, true);
    (design.width, design.inner, design.layers, design.heads) = (6, 7, 2, 2);
    (design.norm_first, design.causal, design.final_norm) = (true, true, true);
    (design.pooling, design.skip_class_token, design.head_norm) = (Pooling::Mean, true, true);
    (design.head_inner, design.outputs) = (5, 2);
    design
}

fn numbers(len: usize) -> Vec<f32> {
    (0..len).map(|at| (at * 37 % 101) as f32 / 101.0 - 0.45).collect()
}

fn image(precision: Precision) -> Vec<u8> {
    let (all, mut used) = (numbers(1000), 0);
    let mut take = |len| {
        used = (used + len) % 900;
        &all[used..][..len]
    };
    let mut module = |rows, cols| Module { weight: take(rows * cols), bias: Some(take(rows)) };
    let blocks = [(); 2].map(|()| {
        let mut block = BlockModules::default();
        [block.query, block.key, block.value, block.output] = [(); 4].map(|()| module(6, 6));
        [block.attention_norm, block.feed_forward_norm] = [(); 2].map(|()| module(6, 1));
        (block.up, block.down) = (module(7, 6), module(6, 7));
        block
    });
    let mut modules = Modules::default();
    (modules.stem, modules.blocks) = (module(6, 12), &blocks);
    (modules.class_token, modules.positions) = (module(1, 6).weight, module(8, 6).weight);
    (modules.final_norm, modules.head_norm) = (module(6, 1), module(6, 1));
    (modules.head_inner, modules.output) = (module(5, 6), module(2, 5));
    pack_network("all parts", &design(), &modules, precision).unwrap()
}

fn run(network: &Network<'_>, observer: &mut dyn Observer) -> Result<[f32; 2], Error> {
    let (mut output, mut buffer) = ([0.0; 2], vec![f32::NAN; network.words()]);
    network.run(&numbers(27), &mut output, &mut buffer, observer).map(|()| output)
}

fn assert_close(found: &[f32], wanted: &[f32], bound: f32) {
    assert_eq!(found.len(), wanted.len());
    assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= bound), "{found:?} {wanted:?}");
}

#[test]
fn an_image_keeps_its_design_and_runs_alike_in_f16() {
    let (exact, rounded) = (image(Precision::F32), image(Precision::F16));
    let network = Network::parse(&exact).unwrap();
    assert_eq!((network.name(), *network.design()), ("all parts", design()));
    let output = run(&network, &mut ()).unwrap();
    assert_eq!(run(&Network::parse_trusted(&exact).unwrap(), &mut ()), Ok(output));
    assert_close(&run(&Network::parse(&rounded).unwrap(), &mut ()).unwrap(), &output, 2e-3);
}

#[test]
fn tokens_know_their_frames() {
    let spans: Vec<_> = (0..design().tokens()).map(|token| design().frames_of(token)).collect();
    assert_eq!(spans, [0..0, 0..3, 1..5, 3..7, 5..9, 7..9]);
}

#[test]
fn an_observer_sees_every_stage_and_every_row() {
    #[derive(Default)]
    struct Seen(Vec<Stage>, Vec<usize>);
    impl Observer for Seen {
        fn stage(&mut self, activations: Activations<'_>) {
            self.0.push(activations.stage);
        }
        fn wants_weights(&self, site: Site) -> bool {
            site.layer == 1
        }
        fn weights(&mut self, head: HeadId, _: usize, weights: &[f32]) {
            assert_close(&[weights.iter().sum()], &[1.0], 1e-5);
            self.1.extend((head.head == 0).then_some(weights.len()));
        }
    }
    let (bytes, mut seen) = (image(Precision::F32), Seen::default());
    run(&Network::parse(&bytes).unwrap(), &mut seen).unwrap();
    assert!(seen.0.starts_with(&[Stage::Embedding, Stage::Position, Stage::Input]));
    assert!(seen.0.ends_with(&[Stage::Output, Stage::Pooled, Stage::HeadNorm, Stage::HeadInner]));
    assert_eq!(seen.0.iter().filter(|&&stage| stage == Stage::Hidden).count(), 2);
    assert_eq!(seen.1, [1, 2, 3, 4, 5, 6]);
}

#[test]
fn wrong_lengths_are_refused() {
    let bytes = image(Precision::F32);
    let network = Network::parse(&bytes).unwrap();
    let run = |input, output, words| {
        network.run(&numbers(input), &mut numbers(output), &mut numbers(words), &mut ())
    };
    assert_eq!(run(26, 2, 1 << 16), Err(Error::Input { found: 26, needed: 27 }));
    assert_eq!(run(27, 3, 1 << 16), Err(Error::Output { found: 3, needed: 2 }));
    let Err(Error::Arena { found: 9, needed }) = run(27, 2, 9) else {
        panic!("9 words are too few")
    };
    assert_eq!(run(27, 2, needed), Ok(()));
}

#[test]
fn each_reader_names_the_other_kind_of_image() {
    let bytes = image(Precision::F32);
    assert_eq!(Image::parse(&bytes).unwrap_err(), ImageError::Network);
    assert_eq!(Network::parse(&builtin::image()).unwrap_err(), ImageError::NotANetwork);
    let shifted = [&[0], &bytes[..]].concat();
    assert_eq!(Network::parse(&shifted[1..]).unwrap_err(), ImageError::Misaligned);
}

/// `parse_trusted` lets damage through, and the run must then end without a panic.
#[test]
fn damage_is_found_by_the_checksum_and_survived_without_it() {
    let bytes = image(Precision::F32);
    let buffer = &mut vec![0.0; Network::parse(&bytes).unwrap().words()];
    for (at, flip) in (0..bytes.len().min(1700)).flat_map(|at| [(at, 1), (at, 0x80)]) {
        let mut damaged = bytes.clone();
        damaged[at] ^= flip;
        assert!(Network::parse(&damaged).is_err(), "byte {at}");
        if let Ok(network) = Network::parse_trusted(&damaged) {
            let _ = network.run_floats(&numbers(27), &mut [0.0; 2], buffer, &mut ());
        }
    }
}

#[test]
fn the_primitives_match_their_formulas() {
    let mut vectors = [3.0, 4.0, -6.0, 8.0];
    rms_norm(&mut vectors, &[1.0, 2.0], 0.0).unwrap();
    assert_close(&vectors, &[0.6, 1.6, -0.6, 1.6].map(|x| x * 2_f32.sqrt()), 1e-6);

    // The second pair of a head of four turns by theta^(−1/2) radians a position.
    let mut heads = [1.0, 0.0, 0.0, 2.0, 0.0, 1.0, 0.0, 0.0];
    rope(&mut heads, 4, 3, &Rotary::new(100.0)).unwrap();
    let ((fast_sin, fast_cos), (sin, cos)) = (3_f32.sin_cos(), 0.3_f32.sin_cos());
    assert_close(&heads, &[fast_cos, -2.0 * sin, fast_sin, 2.0 * cos, 0.0, cos, 0.0, sin], 1e-6);

    assert!(layer_norm(&mut vectors, &[1.0; 3], None, 0.0).is_err());
    assert!(layer_norm(&mut vectors, &[1.0; 2], Some(&[0.0]), 0.0).is_err());
    assert!(rms_norm(&mut vectors, &[], 0.0).is_err());
    assert!(rope(&mut heads[..3], 3, 0, &Rotary::new(100.0)).is_err());
}
