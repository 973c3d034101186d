//! The fixed-size types agree with the run-time-shaped core.

use std::array::from_fn;
use std::sync::Mutex;

use attnscope_kernel::{Attention, Error, Options, Tensor, TensorMut, f16, fixed, scratch_len};
use fastrand::Rng;

/// Multiples of 1/16, which `f16` holds exactly.
fn random<const H: usize, const N: usize, const D: usize>(seed: u64) -> [[[f32; D]; N]; H] {
    let mut rng = Rng::with_seed(seed);
    from_fn(|_| from_fn(|_| from_fn(|_| f32::from(rng.i8(-32..32)) / 16.0)))
}

#[test]
fn the_fixed_types_equal_the_core() {
    let (q, k, v) = (random::<4, 21, 9>(1), random::<2, 21, 9>(2), random::<2, 21, 11>(3));
    let window = Options::new().causal().look_back(7);
    let [mut expected, mut whole, mut streamed] = [[[[0.0; 11]; 21]; 4]; 3];
    let core =
        Attention::new(Tensor::from_heads(&q), Tensor::from_heads(&k), Tensor::from_heads(&v));
    let (core, scratch) = (core.unwrap().with_options(window), &mut [0.0; scratch_len(9, 11)]);
    core.run(TensorMut::from_heads(&mut expected), scratch).unwrap();

    fixed::Attention::<9, 11>::new().run(&q, &k, &v, &mut whole, window);
    assert_eq!(whole, expected);

    let close = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-5);
    let mut cache = fixed::KvCache::<f16, 2, 8, 9, 11>::new();
    cache.stream(&q, &k, &v, &mut streamed, Options::new());
    assert!(close(streamed.as_flattened().as_flattened(), expected.as_flattened().as_flattened()));

    cache.clear();
    for t in 0..21 {
        let output =
            cache.step(&q.map(|h| h[t]), &k.map(|h| h[t]), &v.map(|h| h[t]), Options::new());
        assert!(close(output.as_flattened(), expected.map(|head| head[t]).as_flattened()));
    }
    let (mut held, mut all) = ([0.0; 8], [0.0; 21]);
    cache.attention(&q.map(|head| head[20])).weights(3, 0, &mut held).unwrap();
    core.weights(3, 20, &mut all).unwrap();
    assert!(close(&held, &all[13..]));
}

#[test]
fn try_step_reports_a_full_cache() {
    let mut cache = fixed::KvCache::<f16, 1, 1, 1>::new();
    let mut step = |value| cache.try_step(&[[0.0]], &[[0.0]], &[[value]], Options::new());
    assert_eq!(step(1e9), Ok([[65504.0]]));
    assert_eq!(step(1.0), Err(Error::Full { capacity: 1 }));
}

#[test]
fn a_static_cache_never_passes_through_the_stack() {
    static LARGE: Mutex<fixed::KvCache<f32, 2, 8192, 64>> = Mutex::new(fixed::KvCache::new());
    let small_stack = std::thread::Builder::new().stack_size(128 << 10);
    let token = [[1.5; 64]; 2];
    let step = move || LARGE.lock().unwrap().step(&token, &token, &token, Options::new());
    assert_eq!(small_stack.spawn(step).unwrap().join().unwrap(), token);
}
