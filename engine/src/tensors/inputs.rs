//! A user's own queries, keys and values.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::tensors::{
    Shapes, Tensor, TensorFile, check_terms, write_header, write_values,
};
use attnscope_kernel::Shape;
use safetensors::Dtype;

use super::rounding;
use crate::loaded::MAX_TOKENS;
use crate::trace::{
    Addend, Attention, Compute, Kind, Operand, Projections, Rows, Rules, Stages, Store, Token,
    Trace, WhatIf,
};

/// The most heads that the explorer lays out.
const MAX_HEADS: usize = 1024;

/// Finite queries, keys and values, and perhaps a mask, whose shapes agree.
#[derive(Clone, Debug)]
pub struct Inputs {
    operands: [Operand; 3],
    mask: Option<Operand>,
    /// What the operands are multiples of, if they came as int8.
    scales: Option<[f32; 3]>,
}

impl Inputs {
    /// Takes `[heads, rows, size]` tensors, where a 2-D one is one head and a leading batch of 1 is
    /// dropped. The mask is added to the scores.
    pub fn new(q: Tensor, k: Tensor, v: Tensor, mask: Option<Tensor>) -> Result<Self> {
        let given = mask.as_ref().map(|mask| &mask.shape[..]);
        let shapes = Shapes::new([&q.shape, &k.shape, &v.shape], given)?;
        let [q_shape, k_shape, v_shape] = shapes.operands;
        let operands =
            [operand("q", q, q_shape)?, operand("k", k, k_shape)?, operand("v", v, v_shape)?];
        let mask = mask.zip(shapes.mask).map(|(mask, shape)| addend(mask, shape)).transpose()?;
        Ok(Inputs { operands, mask, scales: None })
    }

    /// Reads `q`, `k`, `v` and `mask` for [`attend`](Self::attend), unless the header shows that
    /// they disagree or that a result would be too large.
    pub fn read(file: &TensorFile) -> Result<Self> {
        Shapes::of(file)?.check_results()?;
        Self::load(file)
    }

    fn load(file: &TensorFile) -> Result<Self> {
        const NAMES: [&str; 3] = ["q", "k", "v"];
        match NAMES.map(|name| file.dtype(name)) {
            [Some(Dtype::I8), Some(Dtype::I8), Some(Dtype::I8)] => {
                let [q, k, v] = NAMES.map(|name| file.scaled_integers(name));
                let [(q, q_scale), (k, k_scale), (v, v_scale)] = [q?, k?, v?];
                let scales = Some([q_scale, k_scale, v_scale]);
                Ok(Inputs { scales, ..Self::new(q, k, v, file.mask()?)? })
            }
            [Some(q), Some(k), Some(v)] if [q, k, v].contains(&Dtype::I8) => {
                bail!("q is {q}, k is {k} and v is {v}; save all three as int8, or all as floats")
            }
            _ => {
                let [q, k, v] = NAMES.map(|name| file.require(name));
                Self::new(q?, k?, v?, file.mask()?)
            }
        }
    }

    /// `[heads, queries, keys]`.
    fn shape(&self) -> [usize; 3] {
        let [q, k, _] = &self.operands;
        [q.shape.heads, q.shape.rows, k.shape.rows]
    }

    fn projections(self, rules: Rules, compute: Compute) -> Result<Projections> {
        ensure!(
            self.scales.is_none() || compute.store != Store::F16,
            "the tensors are int8, and stay so; leave out --store f16"
        );
        let mut layer =
            Projections::new(self.operands, self.mask.map(Addend::Mask), rules, compute)?;
        if self.scales.is_some() || compute.store == Store::Int8 {
            layer = layer.in_integers(self.scales)?;
        }
        check_scores(&layer)?;
        Ok(layer)
    }

    /// Writes `output` from the fused path, then `weights` row by row, as a safetensors file. With a
    /// `max_error`, a result that is further than that from the one in f32 is refused.
    pub fn attend(
        self,
        rules: Rules,
        compute: Compute,
        max_error: Option<f64>,
    ) -> Result<impl FnOnce(&mut dyn Write) -> Result<()>> {
        let [heads, queries, keys] = self.shape();
        let layer = self.clone().projections(rules, compute)?;
        if let Some(max_error) = max_error {
            let (operands, compute) =
                (self.operands.clone(), Compute { store: Store::F32, ..compute });
            let floats = Inputs { scales: None, ..self }.projections(rules, compute)?;
            rounding::check(&floats, &layer, &operands, max_error)?;
        }
        let (shape, values) = layer.output()?;
        let output = Tensor::new([shape.heads, shape.rows, shape.cols], values);
        output
            .check_finite("output")
            .context("the sum of the values overflows f32; scale v down")?;
        Ok(move |out: &mut dyn Write| {
            let weights = ("weights", Dtype::F32, vec![heads, queries, keys]);
            write_header(out, &[("output", Dtype::F32, output.shape), weights], &[])?;
            write_values(out, &output.values)?;
            for head in (0..heads).map(|head| layer.head(head)) {
                for query in 0..queries {
                    write_values(out, &head.weights(query..query + 1)?.values)?;
                }
            }
            Ok(())
        })
    }

    /// A trace of one layer, with a token for each query and each key.
    pub fn into_trace(
        self,
        name: &str,
        rules: Rules,
        compute: Compute,
        queries: Vec<Token>,
        keys: Vec<Token>,
    ) -> Result<Trace> {
        let [_, query_count, key_count] = self.shape();
        for (what, labels, count) in
            [("queries", &queries, query_count), ("keys", &keys, key_count)]
        {
            ensure!(labels.len() == count, "there are {} labels for {count} {what}", labels.len());
        }
        let kind = kind_of(rules, &queries, &keys);
        let layer = self.projections(rules, compute)?;
        let attention = Attention::from_projections(kind, queries.into(), keys.into(), vec![layer]);
        Ok(Trace::new(name, attention))
    }
}

fn kind_of(rules: Rules, queries: &[Token], keys: &[Token]) -> Kind {
    match (rules.causal, queries == keys) {
        (true, _) => Kind::Decoder,
        (false, true) => Kind::Encoder,
        (false, false) => Kind::Cross,
    }
}

/// Finite inputs can still have a dot product that f32 cannot hold, which would pass for a tie or
/// for a masked key.
fn check_scores(layer: &Projections) -> Result<()> {
    let Shape { heads, rows: queries, cols: keys } = layer.shape();
    let length = |vector: &[f32]| vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    for index in 0..heads {
        let head = layer.head(index);
        let longest_key = (0..keys).map(|key| length(head.key(key))).fold(0.0, f64::max);
        let reach = longest_key * f64::from(head.scale().abs().max(1.0));
        for query in (0..queries).filter(|&q| length(head.query(q)) * reach > f32::MAX.into()) {
            let Stages { dots, scaled, .. } = head.stages(query, WhatIf::default())?;
            if let Some(key) = (0..keys).find(|&k| !(dots[k].is_finite() && scaled[k].is_finite()))
            {
                bail!(
                    "the score of head {index}, query {query} and key {key} overflows f32; scale q or k down"
                );
            }
        }
    }
    Ok(())
}

fn operand(name: &str, tensor: Tensor, shape: Shape) -> Result<Operand> {
    tensor.check_finite(name)?;
    Ok(Operand::by_head(tensor.values, shape))
}

fn addend(mask: Tensor, shape: Shape) -> Result<Operand> {
    check_terms(&mask)?;
    Ok(Operand::by_head(mask.values, shape))
}

/// `[heads, queries, keys]` from the header, if the explorer can lay them out.
fn viewable(file: &TensorFile, path: &Path) -> Result<[usize; 3]> {
    let shape @ [heads, queries, keys] = Shapes::of(file)?.weights();
    for (what, count, limit) in
        [("heads", heads, MAX_HEADS), ("queries", queries, MAX_TOKENS), ("keys", keys, MAX_TOKENS)]
    {
        ensure!(count <= limit, "{} has {count} {what}, and the limit is {limit}", path.display());
    }
    Ok(shape)
}

/// Opens a file's `q`, `k` and `v` for viewing, with the labels and rules in its metadata.
/// `named` take the place of its labels for the keys. `fits` judges its outline, before any tensor is read.
pub fn open_trace(
    path: &Path,
    named: Option<Vec<Token>>,
    rules: Rules,
    compute: Compute,
    fits: &dyn Fn(&Trace) -> Result<()>,
) -> Result<Trace> {
    let file = TensorFile::open(path)?;
    let [heads, queries, keys] = viewable(&file, path)?;
    let saved = file.metadata("rules").map(serde_json::from_str).transpose();
    let rules = rules.or(saved.context("cannot read the metadata \"rules\"")?.unwrap_or_default());

    let labels = |key: &str| -> Result<Option<Vec<Token>>> {
        let list = file.metadata(key).map(serde_json::from_str::<Vec<String>>).transpose();
        let list = list.with_context(|| {
            format!("the metadata {key:?} is not a JSON list of strings; save json.dumps(tokens)")
        })?;
        Ok(list.map(Token::labelled))
    };
    let key_tokens = named
        .or(labels("key_tokens")?)
        .or(labels("tokens")?)
        .unwrap_or_else(|| Token::numbered(keys));
    // Causal queries are some of the keys, as when decoding through a cache.
    let among_keys = || {
        let first = rules.offset.map_or(keys.checked_sub(queries), |at| at.try_into().ok())?;
        let labels = key_tokens.get(first..first.checked_add(queries)?)?;
        (rules.causal || queries == keys).then(|| labels.to_vec())
    };
    let query_tokens =
        labels("query_tokens")?.or_else(among_keys).unwrap_or_else(|| Token::numbered(queries));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let kind = kind_of(rules, &query_tokens, &key_tokens);
    let [rows, columns] = [&query_tokens, &key_tokens].map(|tokens| tokens[..].into());
    fits(&Trace::new(
        &name,
        Attention::from_rows(kind, rows, columns, Rows::new(1, heads, false)),
    ))?;
    Inputs::load(&file)?.into_trace(&name, rules, compute, query_tokens, key_tokens)
}
