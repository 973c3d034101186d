//! The primitives, and the promises about infinities, NaN and `f16`.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::{
    Attention, Backend, Mask, Options, Shape, Stage, Strides, Tensor, TensorMut, f16, scratch_len,
};
use fastrand::Rng;

use super::{Effort, Stored, assert_close, naive, random};

pub fn primitives(backend: Backend, effort: Effort) {
    for seed in 0..effort.cases {
        let rng = &mut Rng::with_seed(seed);
        let len = rng.usize(..=effort.rows + effort.width);
        let (a, b, halves) = (random(rng, len), random::<f32>(rng, len), random::<f16>(rng, len));
        let dots = [backend.dot(&a, &b).unwrap(), backend.dot(&a, &halves).unwrap()];
        let expected = [naive::dot(&a, &b), naive::dot(&a, &halves)];
        assert_close(&dots, &expected, 4e-7 * len as f64, (backend, seed));

        let spread = [1.0, 30.0, 1e30][rng.usize(..3)];
        let mut scores: Vec<f32> = a.iter().map(|score| score * spread).collect();
        let expected = naive::softmax(scores.iter().map(|&score| score.into()));
        backend.softmax(&mut scores);
        assert_close(&scores, &expected, 1e-6, (backend, seed));
    }
}

/// `exp` is documented to be accurate down to here.
const EXP_CUTOFF: f32 = -87.0;

/// Checks every `step`th `f32` from −0 down to the cut-off.
pub fn exp(backend: Backend, step: usize) {
    let mut inputs = ((-0.0_f32).to_bits()..=EXP_CUTOFF.to_bits()).step_by(step).peekable();
    while inputs.peek().is_some() {
        let xs: [f32; 61] =
            core::array::from_fn(|_| inputs.next().map_or(EXP_CUTOFF, f32::from_bits));
        let mut ys = xs;
        backend.exp(&mut ys);
        for (x, y) in xs.into_iter().zip(ys) {
            // Most floats are tiny, and there the series' third term is below 1e-12.
            let exact = if x > -1e-6 { 1.0 + f64::from(x) } else { libm::exp(x.into()) };
            assert!(
                (f64::from(y) - exact).abs() < 1e-6 * exact,
                "{backend}: exp({x:e}) gave {y:e}"
            );
        }
    }
    let mut edges = [0.0, -200.0, -1e30, f32::MIN, f32::NEG_INFINITY, f32::NAN];
    backend.exp(&mut edges);
    assert!(edges[..5] == [1.0, 0.0, 0.0, 0.0, 0.0] && edges[5].is_nan(), "{backend}: {edges:?}");
}

/// Checks every `step`th `f16`, the ties between neighbours, and saturation.
pub fn conversions(backend: Backend, step: usize) {
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    let (mut wide, mut narrow) = ([0.0; 11], [f16::ZERO; 11]);
    for first in (0..=u16::MAX).step_by(step * wide.len()) {
        let halves: [f16; 11] =
            core::array::from_fn(|i| f16::from_bits(first.wrapping_add(i as u16)));
        backend.widen(&halves, &mut wide).unwrap();
        assert!(halves.iter().zip(wide).all(|(h, w)| same(h.to_f32(), w)), "{backend}: {halves:?}");

        for factor in [1.0, 1.0 + 1.0 / 2048.0, 1.0007, 1e9] {
            let values = wide.map(|value| value * factor);
            backend.narrow(&values, &mut narrow).unwrap();
            for (value, found) in values.into_iter().zip(narrow) {
                let expected = f16::from_f32(value.clamp(-65504.0, 65504.0));
                assert!(same(found.to_f32(), expected.to_f32()), "{backend}: {value} gave {found}");
            }
        }
    }
}

/// Puts a special number at each of several keys, for one query (read in place) and for nine
/// (transposed).
pub fn special_numbers<T: Stored>(backend: Backend) {
    const KEYS: usize = 141;
    let values: Vec<T> = (0..KEYS).map(|key| T::nearest(key as f32)).collect();
    let mut scratch = vec![f32::NAN; scratch_len(1, 1)];
    let mut attend = |queries: usize, query: f32, keys: &[T], options: Options| {
        let (queries, mut output) = (vec![query; queries], vec![7.0; queries]);
        let attention = Attention::new(column(&queries), column(keys), column(&values)).unwrap();
        let output_view = TensorMut::new(&mut output, attention.output_shape()).unwrap();
        attention.with_options(options.backend(backend)).run(output_view, &mut scratch).unwrap();
        output[0]
    };

    let all = Options::new();
    for (queries, at) in [1, 9].into_iter().flat_map(|n| [0, 7, 33, 128, 140].map(|at| (n, at))) {
        let keys = |usual: f32, special: f32| -> Vec<T> {
            (0..KEYS).map(|key| T::nearest(if key == at { special } else { usual })).collect()
        };
        let case = (backend, queries, at);
        for (query, usual, special) in
            [(1e30, -1.0, 1.0), (3e38, 1.0, 6e4), (1.0, f32::NEG_INFINITY, -6e4)]
        {
            assert_eq!(attend(queries, query, &keys(usual, special), all), at as f32, "{case:?}");
        }
        let hidden = f32::NEG_INFINITY;
        assert_eq!(attend(queries, 1.0, &keys(hidden, hidden), all), 0.0, "{case:?}");
        assert!(attend(queries, f32::NAN, &keys(1.0, 1.0), all).is_nan(), "{case:?}");
        assert!(attend(queries, 1.0, &keys(1.0, f32::NAN), all).is_nan(), "{case:?}");
        assert!(attend(queries, 1.0, &keys(hidden, f32::NAN), all).is_nan(), "{case:?}");

        let only_the_one_before = all.causal().look_back(0).offset(at as isize - 1);
        let found = attend(queries, 1.0, &keys(1.0, f32::NAN), only_the_one_before);
        assert_eq!(found, at.saturating_sub(1) as f32, "{case:?}");
    }
}

/// Extreme biases, for a query by itself and for a block, with ragged values and whole ones.
pub fn special_masks(backend: Backend) {
    const KEYS: usize = 21;
    for (queries, dim) in [(1, 3), (17, 3), (17, 32)] {
        let values: Vec<f32> = (0..KEYS * dim).map(|at| (at / dim) as f32).collect();
        let values = Tensor::new(&values, Shape::new(1, KEYS, dim)).unwrap();
        let (ones, mut keys) = (vec![1.0; queries], [1.0; KEYS]);
        let check = |keys: &[f32], bias: &dyn Fn(usize) -> f32, expected: f64| {
            let biases: Vec<f32> = (0..queries * KEYS).map(|at| bias(at % KEYS)).collect();
            let mask = Tensor::new(&biases, Shape::new(1, queries, KEYS)).unwrap();
            let attention = Attention::new(column(&ones), column(keys), values).unwrap();
            let attention = attention.with_options(Options::new().backend(backend));
            let mut output = vec![f32::NAN; queries * dim];
            let view = TensorMut::new(&mut output, attention.output_shape()).unwrap();
            let mut scratch = vec![f32::NAN; scratch_len(1, dim)];
            attention.with_mask(Mask::Additive(mask)).unwrap().run(view, &mut scratch).unwrap();
            assert_close(&output, &vec![expected; output.len()], 1e-5, (backend, queries, dim));
        };
        // A row that is padded throughout with the least `f32` is even, as in PyTorch.
        check(&keys, &|_| f32::MIN, 10.0);
        check(&keys, &|key| if key < 5 { 0.0 } else { f32::MIN }, 2.0);
        check(&keys, &|_| f32::NEG_INFINITY, 0.0);
        check(&keys, &|key| if key == 19 { f32::INFINITY } else { 0.0 }, 19.0);
        (keys[3], keys[20]) = (f32::NAN, f32::INFINITY);
        check(&keys, &|key| if key < 3 { 0.0 } else { f32::NEG_INFINITY }, 1.0);
    }
}

/// A softcap keeps a score's relative precision, however far the cap is above it or below it.
pub fn softcap(backend: Backend) {
    let sizes = (-300..=300).map(|step| libm::exp10f(step as f32 / 60.0));
    let mut keys: Vec<f32> = sizes.flat_map(|size| [size, -size]).collect();
    keys.extend([0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    for cap in [0.5, 50.0, 1e9] {
        let attention = Attention::new(column(&[1.0]), column(&keys), column(&keys)).unwrap();
        let attention = attention.with_options(Options::new().softcap(cap).backend(backend));
        let mut scores: Vec<f32> = Vec::new();
        let keep =
            |stage, row: &[f32]| scores.extend(row.iter().filter(|_| stage == Stage::Scaled));
        attention.inspect(0, 0, &mut vec![0.0; keys.len()], keep).unwrap();
        assert_eq!(scores.len(), keys.len());
        for (&key, score) in keys.iter().zip(scores) {
            let exact = f64::from(cap) * libm::tanh(f64::from(key) / f64::from(cap));
            let is_close = (f64::from(score) - exact).abs() <= 4e-7 * exact.abs();
            assert!(
                is_close || (key.is_nan() && score.is_nan()),
                "{backend}: {key}, {cap}: {score}"
            );
        }
    }
}

/// The mean of 65,536 equal values is that value.
pub fn long_sums(backend: Backend, queries: usize) {
    let (zeros, value) = (vec![0.0; queries], [0.1, 0.3, 0.7, 0.9, 0.6]);
    let (shape, same) = (Shape::new(1, 65_536, 1), Strides { head: 0, row: 0 });
    let keys = Tensor::strided(&[0.0], shape, same).unwrap();
    let values = Tensor::strided(&value, Shape { cols: value.len(), ..shape }, same).unwrap();
    let attention = Attention::new(column(&zeros), keys, values).unwrap();
    let mut output = vec![f32::NAN; queries * value.len()];
    let view = TensorMut::new(&mut output, attention.output_shape()).unwrap();
    let mut scratch = vec![f32::NAN; scratch_len(1, value.len())];
    attention.with_options(Options::new().backend(backend)).run(view, &mut scratch).unwrap();
    for row in output.chunks(value.len()) {
        assert_close(row, &value.map(f64::from), 3e-5, (backend, queries));
    }
}

fn column<T>(data: &[T]) -> Tensor<'_, T> {
    Tensor::new(data, Shape::new(1, data.len(), 1)).unwrap()
}
