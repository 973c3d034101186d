//! Integer attention, on random shapes, layouts, windows, masks, biases and scales.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::int8::*;
use attnscope_kernel::internal::TILE;
use attnscope_kernel::{Cursor, Shape, Strides, Tensor, TensorMut};
use fastrand::Rng;

use super::{Number, hash, scale, size};
use crate::oracle::{Effort, naive};

/// Random numbers, with gaps between their rows, in either layout.
struct Operand<T = i8> {
    data: Vec<T>,
    shape: Shape,
    strides: Strides,
}

impl<T: Number> Operand<T> {
    fn new(rng: &mut Rng, shape: Shape) -> Self {
        let row = shape.cols + size(rng, 3) - 1;
        let strides = match rng.bool() {
            true => Strides { head: shape.rows * row, row },
            false => Strides { head: row, row: shape.heads * row },
        };
        Self { data: T::random(rng, shape.heads * shape.rows * row), shape, strides }
    }

    fn view(&self) -> Tensor<'_, T> {
        Tensor::strided(&self.data, self.shape, self.strides).unwrap()
    }
}

struct Case<Q> {
    seed: u64,
    queries: Operand<Q>,
    keys: Operand,
    values: Operand,
    scale: f64,
    options: Options,
    /// How far before and after itself a query sees.
    reach: [isize; 2],
    mask: Option<(Vec<bool>, Shape)>,
    /// With what one unit of it is worth.
    bias: Option<(Operand<i16>, Multiplier)>,
}

impl<Q: Number> Case<Q> {
    fn new(seed: u64, effort: Effort) -> Self {
        Self::with_queries(seed, effort, effort.rows.min(11))
    }

    fn with_queries(seed: u64, effort: Effort, most: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (kv_heads, group) = (size(rng, 2), [1, 1, 2, 5][size(rng, 4) - 1]);
        let (queries, keys) = (size(rng, most), size(rng, effort.rows));
        let (key_dim, value_dim) = (size(rng, effort.width), size(rng, effort.width));
        let operands = (
            Operand::new(rng, Shape::new(kv_heads * group, queries, key_dim)),
            Operand::new(rng, Shape::new(kv_heads, keys, key_dim)),
            Operand::new(rng, Shape::new(kv_heads, keys, value_dim)),
        );
        let powers = if rng.u8(0..4) == 0 { -50..30 } else { -18..-9 };
        let (scale, multiplier) =
            scale(rng, powers.start - Q::EXTRA_BITS..powers.end - Q::EXTRA_BITS);

        let reach = [(); 2].map(|()| match rng.u8(0..4) {
            0 => 0,
            1 => size(rng, keys) as isize,
            _ => isize::MAX / 2,
        });
        let options = Options::new(multiplier).look_back(reach[0] as usize);
        let options = options.look_ahead(reach[1] as usize);
        let broadcast = |rng: &mut Rng| {
            [kv_heads * group, queries, keys].map(|len| if rng.u8(0..4) == 0 { 1 } else { len })
        };
        let mask = (rng.u8(0..3) == 0).then(|| {
            let [heads, rows, cols] = broadcast(rng);
            let flags = (0..heads * rows * cols).map(|_| rng.u8(0..3) > 0).collect();
            (flags, Shape::new(heads, rows, cols))
        });
        // Scores that can reach 2¹² are kept to 2⁻¹⁴, which is fine enough for the bounds below.
        let bias = (Q::EXTRA_BITS > 0 && scale * key_dim as f64 <= 1e-3 && rng.bool()).then(|| {
            let [heads, rows, cols] = broadcast(rng);
            let powers = if rng.u8(0..4) == 0 { -60..-3 } else { -16..-10 };
            (Operand::new(rng, Shape::new(heads, rows, cols)), super::scale(rng, powers).1)
        });
        let (queries, keys, values) = operands;
        Self { seed, queries, keys, values, scale, options, reach, mask, bias }
    }

    fn views(&self) -> (Tensor<'_, Q>, Tensor<'_, i8>, Tensor<'_, i8>) {
        (self.queries.view(), self.keys.view(), self.values.view())
    }

    fn masked<'a>(&'a self, mut attention: Attention<'a, Q>) -> Attention<'a, Q> {
        if let Some((bias, unit)) = &self.bias {
            attention = Q::biased(attention, bias.view(), *unit);
        }
        let Some((flags, shape)) = &self.mask else { return attention };
        attention.with_mask(Tensor::new(flags, *shape).unwrap()).unwrap()
    }

    fn attention(&self, options: Options) -> Attention<'_, Q> {
        let (queries, keys, values) = self.views();
        self.masked(Attention::for_queries(queries, keys, values, options).unwrap())
    }

    /// A query's weights, by their definition.
    fn weights(&self, head: usize, query: usize) -> Vec<f64> {
        let (queries, keys, _) = self.views();
        let kv_head = head / (queries.shape().heads / keys.shape().heads);
        let position = (query + keys.shape().rows) as isize - queries.shape().rows as isize;
        naive::softmax((0..keys.shape().rows).map(|key| {
            let near = (-self.reach[0]..=self.reach[1]).contains(&(key as isize - position));
            let shown = self.mask.as_ref().is_none_or(|(flags, Shape { heads, rows, cols })| {
                flags[(head % heads * rows + query % rows) * cols + key % cols]
            });
            let terms = queries.head(head).row(query).iter().zip(keys.head(kv_head).row(key));
            let dot: i32 = terms.map(|(&a, &b)| a.into() * i32::from(b)).sum();
            let bias = self.bias.as_ref().map_or(0.0, |(bias, unit)| {
                let Shape { heads, rows, cols } = bias.shape;
                match bias.view().head(head % heads).row(query % rows)[key % cols] {
                    i16::MIN => f64::NEG_INFINITY,
                    entry => f64::from(entry) * f64::from(unit.to_f32()),
                }
            });
            if near && shown { f64::from(dot) * self.scale + bias } else { f64::NEG_INFINITY }
        }))
    }

    /// Holds a call on this case's operands to the oracle, and returns its 16-bit output.
    fn check(&self, attention: Attention<'_, Q>) -> Vec<i16> {
        let (seed, values, shape) = (self.seed, self.values.view(), attention.output_shape());
        let output = self.run::<i16>(attention, 1);
        let (mut row, mut scratch) =
            (vec![7; values.shape().rows], vec![7; self.queries.shape.cols]);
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
            let rounding = weights.iter().copied().fold(0.0, f64::max) / 65534.0;
            let values = values.head(head / (shape.heads / values.shape().heads));
            for (col, &found) in found.iter().enumerate() {
                let terms = weights.iter().enumerate();
                let mean: f64 =
                    terms.map(|(key, weight)| weight * f64::from(values.row(key)[col])).sum();
                let error = f64::from(found) - 256.0 * mean;
                // What the stated error of each weight can add up to, and the last rounding.
                let moves = weights.iter().enumerate().map(|(key, weight)| {
                    (0.002 * weight + rounding) * (f64::from(values.row(key)[col]) - mean).abs()
                });
                assert!(error.abs() <= 256.0 * moves.sum::<f64>() + 1.0, "{error}: seed {seed}");
                (errors, squares) = (errors + error * error, squares + 65536.0 * mean * mean);
            }
        }
        let [error, size] = [errors, squares].map(|sum| libm::sqrt(sum / output.len() as f64));
        // One or two means can cancel to nearly 0 by chance, as they do in a case of 16-bit queries.
        if Q::EXTRA_BITS == 0 || output.len() > 2 {
            assert!(error <= 0.003 * size + 1.0, "an RMS error of {error} in {size}: seed {seed}");
        }
        output
    }

    /// Runs with a part of the full scratch, which holds rubbish.
    fn run<O: Output + From<i8>>(&self, attention: Attention<'_, Q>, part: usize) -> Vec<O> {
        let shape = attention.output_shape();
        let mut output = vec![O::from(77); shape.elements().unwrap()];
        let mut scratch = vec![i32::MAX; scratch_len(self.queries.shape.cols, shape.cols) / part];
        attention.run(TensorMut::new(&mut output, shape).unwrap(), &mut scratch).unwrap();
        output
    }
}

/// Returns a hash of the outputs.
pub fn attention<Q: Number>(effort: Effort) -> u32 {
    (0..effort.cases).fold(0, |digest, seed| {
        let case = Case::<Q>::new(seed, effort);
        let fine = case.check(case.attention(case.options));
        let (rescale, multiplier) = scale(&mut Rng::with_seed(seed), -3..4);
        let coarse = case.run::<i8>(case.attention(case.options.rescale(multiplier)), 1);
        for (&coarse, &fine) in coarse.iter().zip(&fine) {
            let expected = (f64::from(fine) / 256.0 * rescale).clamp(-128.0, 127.0);
            assert!((f64::from(coarse) - expected).abs() <= 0.55, "{coarse}, {expected}: {seed}");
        }
        let ways = Backend::available().flat_map(|backend| [(backend, 1), (backend, 4)]);
        for (backend, part) in ways.skip(1) {
            let options = case.options.backend(backend);
            assert_eq!(case.run::<i16>(case.attention(options), part), fine, "{backend}: {seed}");
            let rescaled = case.attention(options.rescale(multiplier));
            assert_eq!(case.run::<i8>(rescaled, part), coarse, "{backend}: {seed}");
        }
        hash(hash(digest, fine.into_iter().map(i32::from)), coarse.into_iter().map(i32::from))
    })
}

/// Every back end gives the plain bits for up to this many queries, which fill whole blocks.
pub fn blocks<Q: Number>(effort: Effort, queries: usize) {
    for seed in 0..effort.cases {
        let (case, rng) =
            (Case::<Q>::with_queries(seed, effort, queries), &mut Rng::with_seed(seed));
        // Stored multipliers may hold any bits at all.
        let rescale = if rng.bool() {
            scale(rng, -3..4).1
        } else {
            Multiplier::from_bits(rng.u32(..) & !0x60)
        };
        let outputs = |backend| {
            let options = case.options.backend(backend);
            (
                case.run::<i16>(case.attention(options), 1),
                case.run::<i8>(case.attention(options.rescale(rescale)), 1),
            )
        };
        let plain = outputs(Backend::PLAIN);
        for backend in Backend::available().filter(|&backend| backend != Backend::PLAIN) {
            assert!(outputs(backend) == plain, "{backend}: seed {seed}");
        }
    }
}

/// The same cases through a ring that has wrapped, and then streamed.
pub fn ring<Q: Number>(effort: Effort) {
    for seed in 0..effort.cases {
        let case = Case::<Q>::new(seed, effort);
        let (queries, keys, values) = case.views();
        let mut buffers =
            [keys, values].map(|all| (vec![0; all.shape().elements().unwrap()], all.shape()));
        let [held_keys, held_values] =
            buffers.each_mut().map(|(data, shape)| TensorMut::new(data, *shape).unwrap());
        let mut cursor = Cursor::EMPTY;
        let mut cache = KvCache::new(held_keys, held_values, &mut cursor).unwrap().for_queries();
        let older = 0..size(&mut Rng::with_seed(!seed), keys.shape().rows);
        cache.append(keys.rows(older.clone()), values.rows(older)).unwrap();
        cache.slide(keys, values).unwrap();
        let wrapped = case.check(case.masked(cache.attention(queries, case.options).unwrap()));
        for backend in Backend::available().skip(1) {
            let attention = cache.attention(queries, case.options.backend(backend)).unwrap();
            assert_eq!(case.run::<i16>(case.masked(attention), 1), wrapped, "{backend}: {seed}");
        }
        if keys.shape().rows <= TILE {
            assert_eq!(wrapped, case.run::<i16>(case.attention(case.options), 1), "seed {seed}");
        }

        // Streaming gives the bits of one causal call.
        let (tokens, cols) = (queries.shape().rows.min(keys.shape().rows), values.shape().cols);
        let past = keys.shape().rows - tokens;
        let queries = queries.rows(0..tokens);
        let [new_keys, new_values] = [keys, values].map(|all| all.rows(past..past + tokens));
        let whole = Attention::for_queries(queries, keys, values, case.options.causal()).unwrap();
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
