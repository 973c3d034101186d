//! Integer attention, on random shapes, layouts, windows, masks and scales.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::int8::*;
use attnscope_kernel::internal::TILE;
use attnscope_kernel::{Cursor, Shape, Strides, Tensor, TensorMut};
use fastrand::Rng;

use super::{hash, random, scale, size};
use crate::oracle::{Effort, naive};

/// Random numbers, with gaps between their rows, in either layout.
struct Operand {
    data: Vec<i8>,
    shape: Shape,
    strides: Strides,
}

impl Operand {
    fn new(rng: &mut Rng, shape: Shape) -> Self {
        let row = shape.cols + size(rng, 3) - 1;
        let strides = match rng.bool() {
            true => Strides { head: shape.rows * row, row },
            false => Strides { head: row, row: shape.heads * row },
        };
        Self { data: random(rng, shape.heads * shape.rows * row), shape, strides }
    }

    fn view(&self) -> Tensor<'_, i8> {
        Tensor::strided(&self.data, self.shape, self.strides).unwrap()
    }
}

struct Case {
    seed: u64,
    operands: [Operand; 3],
    scale: f64,
    options: Options,
    /// How far before and after itself a query sees.
    reach: [isize; 2],
    mask: Option<(Vec<bool>, Shape)>,
}

impl Case {
    fn new(seed: u64, effort: Effort) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (kv_heads, group) = (size(rng, 2), [1, 1, 2, 5][size(rng, 4) - 1]);
        let (queries, keys) = (size(rng, effort.rows.min(11)), size(rng, effort.rows));
        let (key_dim, value_dim) = (size(rng, effort.width), size(rng, effort.width));
        let shapes = [
            Shape::new(kv_heads * group, queries, key_dim),
            Shape::new(kv_heads, keys, key_dim),
            Shape::new(kv_heads, keys, value_dim),
        ];
        let operands = shapes.map(|shape| Operand::new(rng, shape));
        let powers = if rng.u8(0..4) == 0 { -50..30 } else { -18..-9 };
        let (scale, multiplier) = scale(rng, powers);

        let reach = [(); 2].map(|()| match rng.u8(0..4) {
            0 => 0,
            1 => size(rng, keys) as isize,
            _ => isize::MAX / 2,
        });
        let options = Options::new(multiplier).look_back(reach[0] as usize);
        let options = options.look_ahead(reach[1] as usize);
        let mask = (rng.u8(0..3) == 0).then(|| {
            let [heads, rows, cols] = [kv_heads * group, queries, keys]
                .map(|len| if rng.u8(0..4) == 0 { 1 } else { len });
            let flags = (0..heads * rows * cols).map(|_| rng.u8(0..3) > 0).collect();
            (flags, Shape::new(heads, rows, cols))
        });
        Self { seed, operands, scale, options, reach, mask }
    }

    fn masked<'a>(&'a self, attention: Attention<'a>) -> Attention<'a> {
        let Some((flags, shape)) = &self.mask else { return attention };
        attention.with_mask(Tensor::new(flags, *shape).unwrap()).unwrap()
    }

    fn attention(&self, options: Options) -> Attention<'_> {
        let [queries, keys, values] = self.operands.each_ref().map(Operand::view);
        self.masked(Attention::new(queries, keys, values, options).unwrap())
    }

    /// A query's weights, by their definition.
    fn weights(&self, head: usize, query: usize) -> Vec<f64> {
        let [queries, keys, _] = self.operands.each_ref().map(Operand::view);
        let kv_head = head / (queries.shape().heads / keys.shape().heads);
        let position = (query + keys.shape().rows) as isize - queries.shape().rows as isize;
        naive::softmax((0..keys.shape().rows).map(|key| {
            let near = (-self.reach[0]..=self.reach[1]).contains(&(key as isize - position));
            let shown = self.mask.as_ref().is_none_or(|(flags, Shape { heads, rows, cols })| {
                flags[(head % heads * rows + query % rows) * cols + key % cols]
            });
            let terms = queries.head(head).row(query).iter().zip(keys.head(kv_head).row(key));
            let dot: i32 = terms.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
            if near && shown { f64::from(dot) * self.scale } else { f64::NEG_INFINITY }
        }))
    }

    /// Holds a call on this case's operands to the oracle, and returns its 16-bit output.
    fn check(&self, attention: Attention<'_>) -> Vec<i16> {
        let (seed, values, shape) = (self.seed, self.operands[2].view(), attention.output_shape());
        let output = self.run::<i16>(attention, 1);
        let (mut row, mut scratch) =
            (vec![7; values.shape().rows], vec![7; self.operands[0].shape.cols]);
        let (mut errors, mut squares) = (0.0, 0.0);
        for (index, found) in output.chunks(shape.cols).enumerate() {
            let (head, query) = (index / shape.rows, index % shape.rows);
            let weights = self.weights(head, query);
            attention.weights(head, query, &mut row, &mut scratch).unwrap();
            for (&found, &weight) in row.iter().zip(&weights) {
                let expected = weight * f64::from(WEIGHT_ONE);
                let bound = if weight == 0.0 { 0.0 } else { 1.0 + 1e-3 * expected };
                assert!(
                    (f64::from(found) - expected).abs() <= bound,
                    "{found}, {expected}: {seed}"
                );
            }
            let values = values.head(head / (shape.heads / values.shape().heads));
            for (col, &found) in found.iter().enumerate() {
                let terms = weights.iter().enumerate();
                let mean: f64 =
                    terms.map(|(key, weight)| weight * f64::from(values.row(key)[col])).sum();
                let error = f64::from(found) - 256.0 * mean;
                (errors, squares) = (errors + error * error, squares + 65536.0 * mean * mean);
            }
        }
        let [error, size] = [errors, squares].map(|sum| libm::sqrt(sum / output.len() as f64));
        assert!(error <= 0.003 * size + 1.0, "an RMS error of {error} in {size}: seed {seed}");
        output
    }

    /// Runs with a part of the full scratch, which holds rubbish.
    fn run<O: Output + From<i8>>(&self, attention: Attention<'_>, part: usize) -> Vec<O> {
        let shape = attention.output_shape();
        let mut output = vec![O::from(77); shape.elements().unwrap()];
        let mut scratch =
            vec![i32::MAX; scratch_len(self.operands[0].shape.cols, shape.cols) / part];
        attention.run(TensorMut::new(&mut output, shape).unwrap(), &mut scratch).unwrap();
        output
    }
}

/// Returns a hash of the outputs.
pub fn attention(effort: Effort) -> u32 {
    (0..effort.cases).fold(0, |digest, seed| {
        let case = Case::new(seed, effort);
        let fine = case.check(case.attention(case.options));
        let (rescale, multiplier) = scale(&mut Rng::with_seed(seed), -3..4);
        let coarse = case.run::<i8>(case.attention(case.options.rescale(multiplier)), 1);
        for (&coarse, &fine) in coarse.iter().zip(&fine) {
            let expected = (f64::from(fine) / 256.0 * rescale).clamp(-128.0, 127.0);
            assert!((f64::from(coarse) - expected).abs() <= 0.55, "{coarse}, {expected}: {seed}");
        }
        for (backend, part) in [(Backend::best(), 4), (Backend::PLAIN, 1), (Backend::PLAIN, 4)] {
            let options = case.options.backend(backend);
            assert_eq!(case.run::<i16>(case.attention(options), part), fine, "{backend}: {seed}");
            let rescaled = case.attention(options.rescale(multiplier));
            assert_eq!(case.run::<i8>(rescaled, part), coarse, "{backend}: {seed}");
        }
        hash(hash(digest, fine.into_iter().map(i32::from)), coarse.into_iter().map(i32::from))
    })
}

/// The same cases through a ring that has wrapped, and then streamed.
pub fn ring(effort: Effort) {
    for seed in 0..effort.cases {
        let case = Case::new(seed, effort);
        let [queries, keys, values] = case.operands.each_ref().map(Operand::view);
        let mut buffers =
            [keys, values].map(|all| (vec![0; all.shape().elements().unwrap()], all.shape()));
        let [held_keys, held_values] =
            buffers.each_mut().map(|(data, shape)| TensorMut::new(data, *shape).unwrap());
        let mut cursor = Cursor::EMPTY;
        let mut cache = KvCache::new(held_keys, held_values, &mut cursor).unwrap();
        let older = 0..size(&mut Rng::with_seed(!seed), keys.shape().rows);
        cache.append(keys.rows(older.clone()), values.rows(older)).unwrap();
        cache.slide(keys, values).unwrap();
        let wrapped = case.check(case.masked(cache.attention(queries, case.options).unwrap()));
        if keys.shape().rows <= TILE {
            assert_eq!(wrapped, case.run::<i16>(case.attention(case.options), 1), "seed {seed}");
        }

        // Streaming gives the bits of one causal call.
        let (tokens, cols) = (queries.shape().rows.min(keys.shape().rows), values.shape().cols);
        let past = keys.shape().rows - tokens;
        let [queries, new_keys, new_values] = [(queries, 0), (keys, past), (values, past)]
            .map(|(all, first)| all.rows(first..first + tokens));
        let whole = Attention::new(queries, keys, values, case.options.causal()).unwrap();
        let mut streamed = vec![0_i16; whole.output_shape().elements().unwrap()];
        let output = TensorMut::new(&mut streamed, whole.output_shape()).unwrap();
        let scratch = &mut vec![0; scratch_len(keys.shape().cols, cols) / 4];
        cache.clear();
        cache.append(keys.rows(0..past), values.rows(0..past)).unwrap();
        cache.stream(queries, new_keys, new_values, output, case.options, scratch).unwrap();
        assert_eq!(streamed, case.run::<i16>(whole, 1), "seed {seed}");
    }
}

/// A key that is just within reach of `exp` weighs nothing, at the scales whose products are largest.
pub fn faintest_keys() {
    // These mantissas lie around that of ln 2.
    for (mantissa, bits) in
        (45_420..45_430).flat_map(|mantissa| (4..15).map(move |bits| (mantissa, bits)))
    {
        let scale = Multiplier::new(libm::ldexpf(mantissa as f32, -11 - bits)).unwrap();
        for gap in (1 << bits) - 4..=1 << bits {
            // Two keys whose scores are `gap` apart.
            let far = (gap / 127).min(128);
            let keys = [[
                [0, (gap - 127 * far).min(127) as i8],
                [-far as i8, (127 * far + 127 - gap).min(0) as i8],
            ]];
            let mut output = [[[0_i16]]];
            fixed::Attention::<2, 1>::new().run(
                &[[[127, 1]]],
                &keys,
                &[[[100], [-100]]],
                &mut output,
                Options::new(scale),
            );
            assert_eq!(output, [[[25_600]]], "{scale:?}, with a gap of {gap}");
        }
    }
}
