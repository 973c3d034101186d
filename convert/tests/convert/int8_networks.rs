//! Networks in integers, against the same networks in floats.

use attnscope_convert::pack::{PackError, Precision, pack_network, pack_network_int8};
use attnscope_model::internal::{BlockModules, Module, Modules, board_words};
use attnscope_model::network::{Design, Pooling};
use attnscope_model::{Activation, Error, Network, Observer};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::helpers::relative_error;
use crate::support::{Recorder, read};

fn random(seed: u8) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32])
}

/// Between them, the first 20 have every choice with most others.
fn design(seed: u8) -> Design {
    let (mut design, mut random) = (Design::default(), random(seed));
    let mut flag = || random.random_bool(0.5);
    let activation = |is_gelu| if is_gelu { Activation::Gelu } else { Activation::Relu };
    (design.frames, design.channels, design.outputs) = (11, 3, 5);
    (design.width, design.inner, design.layers, design.heads) = (18, 23, 2, 2);
    (design.kernel, design.stride, design.padding) =
        if flag() { (4, 2, [1, 2]) } else { (1, 1, [0, 0]) };
    design.stem_activation = flag().then(|| activation(flag()));
    (design.activation, design.head_activation) = (activation(flag()), activation(flag()));
    (design.scale_stem, design.class_token, design.positions) = (flag(), flag(), flag());
    (design.norm_first, design.causal, design.final_norm) = (flag(), flag(), flag());
    (design.skip_class_token, design.head_norm) = (design.class_token && flag(), flag());
    design.head_inner = if flag() { 29 } else { 0 };
    let poolings = [Pooling::None, Pooling::Mean, Pooling::Max, Pooling::First, Pooling::Last];
    design.pooling = poolings[usize::from(seed) % poolings.len()];
    design
}

/// The units of the three channels differ by a factor of a million.
const UNITS: [f32; 3] = [1.0, 1e3, 1e-3];

fn windows(design: &Design, count: usize, seed: u8) -> Vec<f32> {
    let (mut random, units) = (random(seed), UNITS.iter().cycle());
    units
        .take(count * design.input_len())
        .map(|unit| unit * random.random_range(-1.0..1.5))
        .collect()
}

/// Gives `pack` seeded weights of the size that PyTorch starts from.
fn with_weights<T>(design: &Design, pack: impl FnOnce(&Modules<'_>) -> T) -> T {
    let (Design { width, inner, head_inner, .. }, mut random) = (*design, random(200));
    let mut numbers = |len, centre: f32, reach: f32| -> &'static mut [f32] {
        Vec::from_iter((0..len).map(|_| centre + random.random_range(-reach..reach))).leak()
    };
    let stem = numbers(width * design.kernel * design.channels, 0.0, 0.3);
    stem.iter_mut().zip(UNITS.iter().cycle()).for_each(|(weight, unit)| *weight /= unit);
    let mut module = |rows, cols: usize| {
        let (centre, reach) = if cols == 1 { (1.0, 0.3) } else { (0.0, (cols as f32).powf(-0.5)) };
        Module { weight: numbers(rows * cols, centre, reach), bias: Some(numbers(rows, 0.0, 0.2)) }
    };
    let blocks = [(); 2].map(|()| {
        let mut block = BlockModules::default();
        [block.query, block.key, block.value, block.output] =
            [(); 4].map(|()| module(width, width));
        [block.attention_norm, block.feed_forward_norm] = [(); 2].map(|()| module(width, 1));
        (block.up, block.down) = (module(inner, width), module(width, inner));
        block
    });
    let mut modules = Modules::default();
    (modules.stem, modules.blocks) = (Module { weight: stem, ..module(width, 1) }, &blocks);
    (modules.class_token, modules.positions) = (module(1, width).weight, module(20, width).weight);
    (modules.final_norm, modules.head_norm) = (module(width, 1), module(width, 1));
    modules.head_inner = module(head_inner, width);
    modules.output = module(design.outputs, if head_inner > 0 { head_inner } else { width });
    pack(&modules)
}

fn in_integers(design: &Design, windows: &[f32]) -> Result<Vec<u8>, PackError> {
    with_weights(design, |modules| pack_network_int8("test", design, modules, windows))
}

fn run(image: &[u8], window: &[f32], observer: &mut dyn Observer) -> Result<Vec<f32>, Error> {
    let network = Network::parse(image).unwrap();
    let mut output = vec![0.0; network.design().output_len()];
    network
        .run(window, &mut output, &mut vec![f32::NAN; network.words()], observer)
        .map(|()| output)
}

/// The error on windows that calibration did not see.
fn error(design: &Design, integers: &[u8]) -> f32 {
    let floats =
        with_weights(design, |it| pack_network("test", design, it, Precision::F32).unwrap());
    let unseen = windows(design, 8, 101);
    let [found, wanted] = [integers, &floats].map(|image| {
        let outputs = unseen.chunks(design.input_len()).map(|it| run(image, it, &mut ()).unwrap());
        Vec::from_iter(outputs.flatten())
    });
    let [rounded, exact] = [integers, &floats].map(|image| {
        let mut seen = Recorder::default();
        run(image, &unseen[..design.input_len()], &mut seen).map(|_| seen).unwrap()
    });
    rounded.assert_near(&exact, 0.1, &format!("{design:?}"));
    relative_error(&found, &wanted)
}

#[test]
fn every_design_stays_near_its_floats() {
    let mut total = 0.0;
    for design in (0..20).map(design) {
        let error = error(&design, &in_integers(&design, &windows(&design, 64, 100)).unwrap());
        assert!(error < 0.05, "{error} in {design:?}");
        total += error;
    }
    assert!(total / 20.0 < 0.02, "the mean error is {}", total / 20.0);
}

#[test]
fn three_windows_calibrate_well_enough() {
    for design in (0..5).map(design) {
        let error = error(&design, &in_integers(&design, &windows(&design, 3, 100)).unwrap());
        assert!(error < 0.05, "{error} in {design:?}");
    }
}

#[test]
fn the_way_without_floats_gives_the_same_integers() {
    let design = design(0);
    let image = in_integers(&design, &windows(&design, 16, 100)).unwrap();
    let (network, window) = (Network::parse_trusted(&image).unwrap(), windows(&design, 1, 101));
    let scale = |at: usize| network.input_scale(at % design.channels).unwrap();
    let units = Vec::from_iter(window.iter().enumerate().map(|(at, &x)| scale(at).to_integer(x)));
    let (mut output, mut buffer) = (vec![0; design.output_len()], vec![-1; board_words(&network)]);
    network.run_i16(&units, &mut output, &mut buffer, &mut ()).unwrap();
    let floats = output.iter().map(|&x| f32::from(x) * network.output_scale().unwrap().get());
    assert_eq!(Ok(floats.collect()), run(&image, &window, &mut Recorder::default()));
    assert_eq!(network.input_scale(design.channels), None);

    let (found, needed) = (buffer.len() - 1, buffer.len());
    let cramped = network.run_i16(&units, &mut output, &mut buffer[1..], &mut ());
    assert_eq!(cramped, Err(Error::Arena { found, needed }));
}

#[test]
fn what_is_not_finite_is_refused_and_what_is_huge_saturates() {
    let design = design(1);
    let mut window = windows(&design, 1, 101);
    let image = in_integers(&design, &windows(&design, 16, 100)).unwrap();
    let [large, huge] = [1e6, f32::MAX].map(|value| {
        window[4] = value;
        run(&image, &window, &mut ()).unwrap()
    });
    assert_eq!(large, huge);
    window[4] = f32::NAN;
    assert_eq!(run(&image, &window, &mut ()), Err(Error::InputNotFinite(4)));
    assert!(matches!(in_integers(&design, &window), Err(PackError::Model(Error::NotFinite))));
    assert!(matches!(in_integers(&design, &[]), Err(PackError::Uncalibrated)));
}

/// Overflow checks are on here, so this also finds a sum that only wraps on a chip.
#[test]
fn a_damaged_image_that_is_trusted_never_panics() {
    let (whole, mut random) = (read("network-int8-v2.img"), random(7));
    let (window, mut output, mut buffer) = ([0.5; 33], [0.0; 5], vec![0.0; 4096]);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut image = whole.clone();
        for _ in 0..4 {
            image[random.random_range(20..whole.len())] = random.random();
        }
        let ran = Network::parse_trusted(&image).ok().and_then(|network| {
            network.run_integers(&window, &mut output, &mut buffer, &mut ()).ok()
        });
        refused += usize::from(ran.is_none());
    }
    assert!((1..3000).contains(&refused), "{refused}");
}

/// The stored image must give these very bits in every release, as it does on every chip.
#[test]
fn an_image_of_integers_as_it_was_first_written_gives_the_same_outputs() {
    let window =
        Vec::from_iter((0..33).map(|at| (at % 7 - 2) as f32 / 4.0 * UNITS[at as usize % 3]));
    assert_eq!(
        run(&read("network-int8-v2.img"), &window, &mut ()).unwrap(),
        [0.24773216, 0.31158066, -0.102894306, -0.2941451, 0.15038776]
    );
}
