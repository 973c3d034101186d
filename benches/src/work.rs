//! The work that is timed.

use std::hint::black_box;

use attnscope_kernel::{
    Attention, Backend, Mask, Options, Shape, Storage, Tensor, TensorMut, scratch_len,
};
use multiversion::multiversion;
use multiversion::target::target_cfg_f;
use serde::Deserialize;

use crate::Work;
use crate::data::{Aligned, Random};

/// One line of `shapes.json`, or one shape of the sweep.
#[derive(Deserialize)]
pub struct Case {
    /// What the docs call it.
    pub name: String,
    heads: usize,
    kv_heads: usize,
    queries: usize,
    keys: usize,
    dim: usize,
    causal: bool,
    look_back: Option<usize>,
    pub(crate) mask_kind: Option<MaskKind>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MaskKind {
    Boolean,
    Additive,
    /// Boolean, with one row for all queries.
    Padding,
}

impl Case {
    /// The six shapes.
    pub fn all() -> Vec<Self> {
        serde_json::from_str(include_str!("../shapes.json")).expect("shapes.json is well formed")
    }

    /// The arithmetic of the two products, for the scores that are not masked.
    pub fn flops(&self) -> f64 {
        let hidden = if self.causal { self.queries * (self.queries - 1) / 2 } else { 0 };
        (4 * self.dim * self.heads * (self.queries * self.keys - hidden)) as f64
    }

    /// Its sizes, as the tables give them.
    pub fn sizes(&self) -> String {
        let Self { heads, kv_heads, queries, keys, dim, .. } = self;
        format!("{heads} / {kv_heads} heads of {queries} × {keys} × {dim}")
    }

    /// The shape of the queries and the output, and that of the keys and the values.
    pub(crate) fn shapes(&self) -> [Shape; 2] {
        [(self.heads, self.queries), (self.kv_heads, self.keys)]
            .map(|(heads, rows)| Shape::new(heads, rows, self.dim))
    }

    /// The queries, keys and values.
    pub(crate) fn inputs<Q: Random, T: Random>(&self) -> (Aligned<Q>, Aligned<T>, Aligned<T>) {
        let [narrow, long] = self.shapes().map(|shape| shape.elements().unwrap());
        (Q::random(1, narrow), T::random(2, long), T::random(3, long))
    }

    pub(crate) fn window(&self) -> Options {
        let options = if self.causal { Options::new().causal() } else { Options::new() };
        self.look_back.map_or(options, |keys| options.look_back(keys))
    }

    /// A mask like that of `compare/case.py`, which hides no whole tile.
    pub(crate) fn mask<T: Random>(&self) -> HeldMask<T> {
        let rows = if self.mask_kind == Some(MaskKind::Padding) { 1 } else { self.queries };
        let (len, mut rng) = (rows * self.keys, fastrand::Rng::with_seed(4));
        let shown = self.keys - (self.keys / 8).min(15);
        let flags = match self.mask_kind {
            Some(MaskKind::Boolean) => Some((0..len).map(|_| rng.f32() < 0.8).collect()),
            Some(MaskKind::Padding) => Some((0..len).map(|key| key < shown).collect()),
            _ => None,
        };
        let bias = (self.mask_kind == Some(MaskKind::Additive)).then(|| T::random(4, len));
        HeldMask { shape: Shape::new(1, rows, self.keys), flags, bias }
    }

    /// One whole call of the fused path, with its shape checks and packing.
    pub fn work<T: Random + Storage>(&self, backend: Backend) -> Work<'static> {
        let [narrow, long] = self.shapes();
        let ((q, k, v), mask) = (self.inputs::<f32, T>(), self.mask());
        let mut output = Aligned::zeros(q.len());
        let mut scratch = Aligned::zeros(scratch_len(self.dim, self.dim));
        let options = self.window().backend(backend);
        Box::new(move || {
            let [k, v] = [&k, &v].map(|data| Tensor::new(data, long).unwrap());
            let mut attention = Attention::new(Tensor::new(&q, narrow).unwrap(), k, v).unwrap();
            if let Some(mask) = mask.flags().map(Mask::Boolean).or(mask.bias().map(Mask::Additive))
            {
                attention = attention.with_mask(mask).unwrap();
            }
            let output = TensorMut::new(black_box(&mut output), narrow).unwrap();
            attention.with_options(options).run(output, &mut scratch).unwrap();
        })
    }
}

/// The entries of a case's mask, if it has one.
pub(crate) struct HeldMask<T> {
    shape: Shape,
    flags: Option<Vec<bool>>,
    bias: Option<Aligned<T>>,
}

impl<T> HeldMask<T> {
    pub(crate) fn flags(&self) -> Option<Tensor<'_, bool>> {
        self.flags.as_ref().map(|flags| Tensor::new(flags, self.shape).unwrap())
    }

    pub(crate) fn bias(&self) -> Option<Tensor<'_, T>> {
        self.bias.as_ref().map(|bias| Tensor::new(bias, self.shape).unwrap())
    }
}

const PEAK_TERMS: usize = 9_600_000;
/// The arithmetic in one call of [`fma_peak`].
pub const PEAK_FLOPS: f64 = 2.0 * PEAK_TERMS as f64;

/// Nothing but fused multiply-adds in registers: the most that the core can do with its widest
/// vectors.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
pub fn fma_peak() {
    // Twelve vectors of sums keep two multiply-add units busy, and NEON's 24 keep four.
    const SUMS: usize = if target_cfg_f!(target_feature = "avx512f") { 12 * 16 } else { 12 * 8 };
    let (mut sums, factor, addend) = black_box(([1.0_f32; SUMS], 0.5, 0.25));
    for _ in 0..PEAK_TERMS / SUMS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, addend);
        }
    }
    black_box(sums);
}
