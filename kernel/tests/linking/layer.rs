//! The fixed-size layer and its stages, against the formulas in f64.

use std::collections::BTreeMap;
use std::convert::Infallible;

use attnscope_kernel::fixed::{KvCache, Layer, Projection};
use attnscope_kernel::layer::Stages;
use attnscope_kernel::{Options, Storage, f16};

/// Heads of 35 numbers take more than one piece a row.
const WIDTH: usize = 70;
const HEADS: usize = 2;
const D: usize = WIDTH / HEADS;
const FRAMES: usize = 41;

/// Numbers that f16 holds exactly, so that one oracle serves both kinds of weight.
fn random<const ROWS: usize, const COLS: usize>(seed: u64) -> [[f32; COLS]; ROWS] {
    let mut rng = fastrand::Rng::with_seed(seed);
    [[0.0; COLS]; ROWS].map(|row| row.map(|_| f32::from(rng.i8(..)) / 256.0))
}

struct Parameters<const MEMORY: usize> {
    square: [[[f32; WIDTH]; WIDTH]; 2],
    memory: [[[f32; MEMORY]; WIDTH]; 2],
    biases: [[f32; WIDTH]; 4],
}

impl<const MEMORY: usize> Parameters<MEMORY> {
    fn new() -> Self {
        Self { square: [1, 2].map(random), memory: [3, 4].map(random), biases: random(5) }
    }

    fn layer(&self) -> Layer<'_, WIDTH, HEADS, MEMORY> {
        Layer::new(
            Projection::from_f32(&self.square[0]).with_bias(&self.biases[0]),
            Projection::from_f32(&self.memory[0]).with_bias(&self.biases[1]),
            Projection::from_f32(&self.memory[1]).with_bias(&self.biases[2]),
            Projection::from_f32(&self.square[1]).with_bias(&self.biases[3]),
        )
    }

    fn oracle(
        &self,
        input: &[[f32; WIDTH]],
        memory: &[[f32; MEMORY]],
        allowed: impl Fn(usize, usize) -> bool,
    ) -> Tensors {
        let q = project(&self.square[0], &self.biases[0], input);
        let k = project(&self.memory[0], &self.biases[1], memory);
        let v = project(&self.memory[1], &self.biases[2], memory);
        let (mut weights, mut joined) = (Vec::new(), vec![[0.0; WIDTH]; input.len()]);
        for dims in (0..HEADS).map(|head| head * D..(head + 1) * D) {
            for (i, joined) in joined.iter_mut().enumerate() {
                let score = |j: usize| dims.clone().map(|d| q[i][d] * k[j][d]).sum::<f64>();
                let term = |j| f64::from(allowed(i, j)) * (score(j) / (D as f64).sqrt()).exp();
                let sum: f64 = (0..memory.len()).map(term).sum();
                for (j, weight) in (0..memory.len()).map(|j| (j, term(j) / sum)) {
                    weights.push(weight);
                    dims.clone().for_each(|d| joined[d] += weight * v[j][d]);
                }
            }
        }
        let by_head = |rows: &[[f64; WIDTH]]| {
            let head = |head| rows.iter().flat_map(move |row| row.as_chunks::<D>().0[head]);
            (vec![HEADS, rows.len(), D], (0..HEADS).flat_map(head).collect())
        };
        let output = project(&self.square[1], &self.biases[3], &joined).concat();
        Tensors(BTreeMap::from([
            ("q", by_head(&q)),
            ("k", by_head(&k)),
            ("v", by_head(&v)),
            ("weights", (vec![HEADS, input.len(), memory.len()], weights)),
            ("output", (vec![input.len(), WIDTH], output)),
        ]))
    }
}

fn project<X: Copy + Into<f64>, const N: usize>(
    weights: &[[f32; N]; WIDTH],
    bias: &[f32; WIDTH],
    rows: &[[X; N]],
) -> Vec<[f64; WIDTH]> {
    let dot = |w: &[f32; N], x: &[X; N]| (0..N).map(|i| f64::from(w[i]) * x[i].into()).sum::<f64>();
    let apply = |x| std::array::from_fn(|o| dot(&weights[o], x) + f64::from(bias[o]));
    rows.iter().map(apply).collect()
}

#[derive(Default)]
struct Tensors(BTreeMap<&'static str, (Vec<usize>, Vec<f64>)>);

impl Tensors {
    fn of(stages: Stages<'_>) -> Self {
        let mut tensors = Self::default();
        tensors.add(stages);
        tensors
    }

    fn add<T: Storage>(&mut self, stages: Stages<'_, T>) {
        let Ok(()) = stages.try_for_each(|piece| {
            let shape: Vec<usize> = piece.shape.iter().map(|&size| size.into()).collect();
            let unset = vec![f64::NAN; shape.iter().product()];
            let (_, values) = self.0.entry(piece.name).or_insert((shape, unset));
            for (at, &value) in (piece.offset as usize..).zip(piece.values) {
                assert!(values[at].is_nan(), "{}[{at}] came twice", piece.name);
                values[at] = value.into();
            }
            Ok::<(), Infallible>(())
        });
    }

    #[track_caller]
    fn assert_near(&self, expected: &Self, bound: f64) {
        for (name, (shape, wanted)) in &expected.0 {
            let (found_shape, found) = &self.0[name];
            assert_eq!(found_shape, shape, "{name}");
            for (at, (found, wanted)) in found.iter().zip(wanted).enumerate() {
                assert!((found - wanted).abs() < bound, "{name}[{at}] is {found}, not {wanted}");
            }
        }
    }
}

const WORK: usize = Layer::<WIDTH, HEADS>::work_len(FRAMES, FRAMES);

#[test]
fn a_window_matches_at_every_stage_with_either_kind_of_weight() {
    let (parameters, frames) = (Parameters::<WIDTH>::new(), random::<FRAMES, WIDTH>(6));
    let expected = parameters.oracle(&frames, &frames, |_, _| true);
    let Parameters { square: [q, o], memory: [k, v], biases } = &parameters;
    let narrow = [q, k, v, o].map(|matrix| matrix.map(|row| row.map(f16::from_f32)));
    let [q, k, v, o] = [0, 1, 2, 3].map(|i| Projection::from_f16(&narrow[i]).with_bias(&biases[i]));
    for layer in [parameters.layer(), Layer::new(q, k, v, o)] {
        let (mut output, mut work) = ([[f32::NAN; WIDTH]; FRAMES], [f32::NAN; WORK]);
        Tensors::of(layer.run(&frames, &mut output, &mut work)).assert_near(&expected, 1e-5);
    }
}

#[test]
fn cross_attention_reads_a_long_memory_of_another_width_through_a_mask() {
    // More keys than any target's scratch has elements.
    const KEYS: usize = 13_000;
    type Cross = Layer<'static, WIDTH, HEADS, 3>;
    let run = || {
        let (parameters, input, memory) = (Parameters::<3>::new(), random::<2, _>(6), random(7));
        let allowed = [0, 1].map(|i| std::array::from_fn::<_, KEYS, _>(|j| j % 3 != i));
        let (mut output, mut work) = ([[0.0; WIDTH]; 2], [0.0; Cross::work_len(2, KEYS)]);
        let stages = parameters.layer().masked(&input, &memory, &allowed, &mut output, &mut work);
        let mut found = BTreeMap::new();
        let Ok(()) = stages.try_for_each(|piece| {
            found.entry(piece.name).or_insert_with(Vec::new).extend_from_slice(piece.values);
            Ok::<(), Infallible>(())
        });
        let expected = parameters.oracle(&input, &memory, |i, j| allowed[i][j]);
        assert_eq!(found["weights"].len(), HEADS * 2 * KEYS);
        for (&found, wanted) in found["output"].iter().zip(&expected.0["output"].1) {
            assert!((f64::from(found) - wanted).abs() < 1e-5);
        }
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap();
}

fn steps_add_up_to_a_window<T: Storage>(bound: f64) {
    let (parameters, frames) = (Parameters::<WIDTH>::new(), random::<FRAMES, WIDTH>(6));
    let layer = parameters.layer().with_options(Options::new().look_back(5));
    let (mut cache, mut twin) = (KvCache::<T, HEADS, 7, D>::new(), KvCache::<T, _, 7, D>::new());
    let mut tensors = Tensors::default();
    for (position, frame) in frames.iter().enumerate() {
        let (output, ()) =
            layer.inspect_step(frame, &mut cache, |step| tensors.add(step.at(position, FRAMES)));
        assert_eq!(output, layer.step(frame, &mut twin));
    }
    tensors.assert_near(&parameters.oracle(&frames, &frames, |i, j| j <= i && i <= j + 5), bound);
}

#[test]
fn steps_through_a_ring_add_up_to_a_causal_window() {
    steps_add_up_to_a_window::<f32>(1e-5);
    steps_add_up_to_a_window::<f16>(5e-3);
}

#[test]
fn reading_the_stages_stops_at_the_first_error() {
    let (parameters, frames) = (Parameters::<WIDTH>::new(), random::<FRAMES, WIDTH>(6));
    let (mut output, mut work, mut seen) = ([[0.0; WIDTH]; FRAMES], [0.0; WORK], Vec::new());
    let outcome = parameters.layer().run(&frames, &mut output, &mut work).try_for_each(|piece| {
        seen.push(piece.name);
        if piece.name == "k" { Err("unplugged") } else { Ok(()) }
    });
    assert_eq!(outcome, Err("unplugged"));
    assert!(seen.ends_with(&["q", "k"]));
}
