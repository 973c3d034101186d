//! `Attention` and `RotaryEmbedding`.

use anyhow::{Result, bail, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::{One, Several};
use crate::graph::{Formula, Graph, Id, Kind, Reduce, of};
use crate::onnx::call::Call;

pub const OPERATORS: &[Operator] = &[
    Operator(
        "Attention",
        "is_causal q_num_heads kv_num_heads scale softcap softmax_precision qk_matmul_output_mode \
         left_window_size right_window_size",
        Several(attention),
    ),
    Operator("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", One(rotary)),
];

/// `x` as `[batch, heads, tokens, size]`. If it has three axes, the attribute `count` gives its heads.
fn split_heads(g: &mut Graph, x: Id, n: &Call<'_>, count: &str) -> Result<(Id, [usize; 4])> {
    match g.shape(x)[..] {
        [batch, heads, tokens, size] => Ok((x, [batch, heads, tokens, size])),
        [batch, tokens, width] => {
            let heads = n.count(count, 0)?;
            let x = g.reshape(x, &[batch, tokens, heads, width / heads])?;
            Ok((g.swap(x, 1, 2)?, [batch, heads, tokens, width / heads]))
        }
        ref shape => bail!("it takes tensors of 3 or 4 axes, not {shape:?}"),
    }
}

/// Undoes `split_heads`, for a result that is to have the rank of `like`.
fn join_heads(g: &mut Graph, x: Id, like: Id) -> Result<Id> {
    match g.shape(x)[..] {
        [batch, heads, tokens, size] if g.rank(like) == 3 => {
            let x = g.swap(x, 1, 2)?;
            g.reshape(x, &[batch, tokens, heads * size])
        }
        _ => Ok(x),
    }
}

/// Repeats each head of keys or values for the heads of queries that share it.
fn repeat_heads(g: &mut Graph, x: Id, heads: usize) -> Result<Id> {
    let [batch, own, tokens, size] = g.shape(x)[..] else { bail!("its cache has not 4 axes") };
    ensure!(own > 0 && heads.is_multiple_of(own), "{heads} heads cannot share {own} heads of keys");
    let x = g.reshape(x, &[batch, own, 1, tokens, size])?;
    let x = g.expand(x, &[batch, own, heads / own, tokens, size])?;
    g.reshape(x, &[batch, heads, tokens, size])
}

fn attention(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let (queries, [_, heads, query_count, size]) = split_heads(g, n.input(0)?, n, "q_num_heads")?;
    let (mut keys, [_, _, new_keys, _]) = split_heads(g, n.input(1)?, n, "kv_num_heads")?;
    let (mut values, _) = split_heads(g, n.input(2)?, n, "kv_num_heads")?;
    if let Some(past_keys) = n.optional(4)? {
        keys = g.concat(&[past_keys, keys], 2)?;
        values = g.concat(&[n.input(5)?, values], 2)?;
    }
    let key_count = g.size_along(keys, 2)?;

    let all_keys = repeat_heads(g, keys, heads)?;
    let all_keys = g.swap(all_keys, 2, 3)?;
    let products = g.matmul(queries, all_keys)?;
    let scaled = g.formula(of(products) * n.float("scale", (size as f32).sqrt().recip())?)?;
    let capped = match n.float("softcap", 0.0)? {
        cap if cap > 0.0 => g.formula((of(scaled) / cap).tanh() * cap)?,
        _ => scaled,
    };
    let bias = bias(g, n, query_count, key_count, key_count - new_keys)?;
    let scores = g.formula(of(capped) + bias)?;
    ensure!(g.shape(scores) == g.shape(capped), "its mask is larger than its scores");
    let mut weights = g.softmax(scores, 3)?;
    if may_hide_a_whole_row(g, bias)? {
        // Such a row's softmax is NaN, and its weights are to be 0.
        weights = g.formula(of(weights).nans().choose(0.0, weights))?;
    }
    let all_values = repeat_heads(g, values, heads)?;
    let mixed = g.matmul(weights, all_values)?;
    let shown = match n.integer("qk_matmul_output_mode", 0)? {
        0 => scaled,
        1 => capped,
        2 => scores,
        3 => weights,
        mode => bail!("its qk_matmul_output_mode is {mode}; use 0 to 3"),
    };
    Ok(vec![join_heads(g, mixed, n.input(0)?)?, keys, values, shown])
}

fn hide_unless(is_allowed: Formula) -> Formula {
    is_allowed.choose(0.0, f32::NEG_INFINITY)
}

/// What is added to the scores: the mask, the causal limit, the window and the padding.
fn bias(g: &mut Graph, n: &Call<'_>, queries: usize, keys: usize, past: usize) -> Result<Id> {
    let mut bias = Formula::from(0.0);
    if let Some(mut mask) = n.optional(3)? {
        if g.kind(mask) == Kind::Bool {
            mask = g.formula(hide_unless(of(mask)))?;
        }
        let mask = g.with_rank(mask, 4)?;
        let missing = keys.saturating_sub(g.size_along(mask, 3)?);
        bias = of(g.pad(mask, 3, [0, missing], f32::NEG_INFINITY)?);
    }
    let key = g.integers(&[keys], |at| at as i64)?;
    let mut query = g.integers(&[queries, 1], |at| (past + at) as i64)?;
    if let Some(lengths) = n.optional(6)? {
        let lengths = g.reshape(lengths, &[g.size_along(lengths, 0)?, 1, 1, 1])?;
        bias = bias + hide_unless(of(key).below(lengths));
        query = g.formula(of(query) + lengths - queries as f32)?;
    }
    let ahead = if n.flag("is_causal")? { 0 } else { n.integer("right_window_size", -1)? };
    if ahead >= 0 {
        bias = bias + hide_unless(of(key).at_most(of(query) + ahead.min(1 << 30) as f32));
    }
    let behind = n.integer("left_window_size", -1)?;
    if behind >= 0 {
        bias = bias + hide_unless(of(query).at_most(of(key) + behind.min(1 << 30) as f32));
    }
    let bias = g.formula(bias)?;
    g.with_rank(bias, 4)
}

fn may_hide_a_whole_row(g: &mut Graph, bias: Id) -> Result<bool> {
    let largest = g.reduce(Reduce::Max, bias, 3..4)?;
    Ok(g.value(largest).is_none_or(|largest| largest.to_floats().contains(&f32::NEG_INFINITY)))
}

fn rotary(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (x, [batch, heads, tokens, size]) = split_heads(g, n.input(0)?, n, "num_heads")?;
    let turned =
        if n.flag("rotary_embedding_dim")? { n.count("rotary_embedding_dim", 0)? } else { size };
    let half = turned / 2;
    ensure!(turned <= size && turned % 2 == 0, "it cannot turn {turned} of {size} dimensions");
    let mut table = |index| {
        let table = n.input(index)?;
        let rows = n.optional(3)?.map_or(Ok(table), |positions| g.gather(table, positions, 0))?;
        let rows = g.with_rank(rows, 3)?;
        g.reshape(rows, &[g.size_along(rows, 0)?, 1, tokens, half])
    };
    let (cos, sin) = (table(1)?, table(2)?);
    let is_interleaved = n.flag("interleaved")?;
    let (second, step) = if is_interleaved { (1, 2) } else { (half, 1) };
    let (a, b) = (g.slice(x, 3, 0, step, half)?, g.slice(x, 3, second, step, half)?);
    let mut pair = [g.formula(of(a) * cos - of(b) * sin)?, g.formula(of(a) * sin + of(b) * cos)?];
    if is_interleaved {
        for part in &mut pair {
            *part = g.reshape(*part, &[batch, heads, tokens, half, 1])?;
        }
    }
    let joined = g.concat(&pair, if is_interleaved { 4 } else { 3 })?;
    let joined = g.reshape(joined, &[batch, heads, tokens, turned])?;
    let rest = g.slice(x, 3, turned, 1, size - turned)?;
    let whole = g.concat(&[joined, rest], 3)?;
    join_heads(g, whole, n.input(0)?)
}
