//! Matrix products.

use anyhow::{Context, Result, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::One;
use crate::graph::limits::{MAX_RANK, at_most};
use crate::graph::{Graph, Id, Reduce, of};
use crate::onnx::call::Call;

pub const OPERATORS: &[Operator] = &[
    Operator("MatMul", "", One(|g, n| g.matmul(n.input(0)?, n.input(1)?))),
    Operator("Gemm", "alpha beta transA transB", One(gemm)),
    Operator("com.microsoft.FusedMatMul", "alpha transA transB", One(gemm)),
    Operator("Einsum", "equation", One(einsum)),
];

fn gemm(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let mut factor = |index, transposed| {
        let x = n.input(index)?;
        match g.rank(x) {
            rank @ 2.. if n.flag(transposed)? => g.swap(x, rank - 2, rank - 1),
            _ => Ok(x),
        }
    };
    let (a, b) = (factor(0, "transA")?, factor(1, "transB")?);
    let product = of(g.matmul(a, b)?) * n.float("alpha", 1.0)?;
    g.formula(match (n.optional(2)?, n.float("beta", 1.0)?) {
        (Some(bias), beta) if beta != 0.0 => product + of(bias) * beta,
        _ => product,
    })
}

/// A tensor with a label for each axis. The axes of an ellipsis have the labels below any letter's,
/// which end at `MAX_RANK` so that they line up from the right.
struct Term {
    node: Id,
    labels: Vec<u8>,
}

fn labels(text: &str, ellipsis: usize) -> Result<Vec<u8>> {
    let (before, after, count) = match text.split_once("...") {
        Some((before, after)) => (before, after, ellipsis),
        None => (text, "", 0),
    };
    let is_letters = before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_alphabetic());
    ensure!(is_letters, "{text:?} is not a term of an equation");
    let dots = (MAX_RANK - count) as u8..MAX_RANK as u8;
    let labels: Vec<_> = before.bytes().chain(dots).chain(after.bytes()).collect();
    let is_once = (0..labels.len()).all(|at| !labels[..at].contains(&labels[at]));
    ensure!(is_once, "{text:?} takes a diagonal; multiply by an identity matrix and sum instead");
    Ok(labels)
}

impl Term {
    fn axis(&self, label: u8) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    /// The sizes of some axes. One that the term lacks has a size of 1.
    fn sizes(&self, g: &Graph, labels: &[u8]) -> Vec<usize> {
        let shape = g.shape(self.node);
        labels.iter().map(|&label| self.axis(label).map_or(1, |axis| shape[axis])).collect()
    }

    /// Sums over each axis that is not to be kept, and drops it.
    fn keep(self, g: &mut Graph, is_kept: impl Fn(u8) -> bool) -> Result<Self> {
        let mut node = self.node;
        for axis in (0..self.labels.len()).filter(|&axis| !is_kept(self.labels[axis])) {
            node = g.reduce(Reduce::Sum, node, axis..axis + 1)?;
        }
        let labels: Vec<_> = self.labels.iter().copied().filter(|&label| is_kept(label)).collect();
        Ok(Self { node: g.reshape(node, &self.sizes(g, &labels))?, labels })
    }

    /// With its axes in the order of `labels`.
    fn ordered(&self, g: &mut Graph, labels: &[u8]) -> Result<Id> {
        let order = labels.iter().map(|&label| self.axis(label)).collect::<Option<Vec<_>>>();
        g.transpose(self.node, &order.context("its result has an axis that no input has")?)
    }

    /// As `[batch…, rows, columns]`.
    fn matrices(&self, g: &mut Graph, [batch, rows, columns]: [&[u8]; 3]) -> Result<Id> {
        let node = self.ordered(g, &[batch, rows, columns].concat())?;
        let matrix = [rows, columns].map(|labels| self.sizes(g, labels).iter().product());
        g.reshape(node, &[&self.sizes(g, batch)[..], &matrix].concat())
    }

    /// The product of two terms, summed over the axes that are not `needed` later.
    fn times(self, g: &mut Graph, other: Self, needed: &[u8]) -> Result<Self> {
        let is_long = |term: &Self, label| term.sizes(g, &[label]) != [1];
        let shared =
            self.labels.iter().copied().filter(|&x| is_long(&self, x) && is_long(&other, x));
        let kept: Vec<_> = shared.chain(needed.iter().copied()).collect();
        let is_kept = |label| kept.contains(&label);
        let (a, b) = (self.keep(g, is_kept)?, other.keep(g, is_kept)?);
        let (shared, rows): (Vec<u8>, Vec<u8>) =
            a.labels.iter().partition(|x| b.labels.contains(x));
        let (batch, summed): (Vec<u8>, Vec<u8>) = shared.iter().partition(|x| needed.contains(x));
        let columns: Vec<_> = b.labels.iter().copied().filter(|x| !shared.contains(x)).collect();
        let left = a.matrices(g, [&batch, &rows, &summed])?;
        let right = b.matrices(g, [&batch, &summed, &columns])?;
        let product =
            if summed.is_empty() { g.formula(of(left) * right)? } else { g.matmul(left, right)? };
        let shape =
            [&g.shape(product)[..batch.len()], &a.sizes(g, &rows), &b.sizes(g, &columns)].concat();
        Ok(Self { node: g.reshape(product, &shape)?, labels: [batch, rows, columns].concat() })
    }
}

fn einsum(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (equation, inputs) = (n.text("equation", "")?, n.all_inputs()?);
    at_most(equation.len(), 256, "characters in an equation")?;
    let equation = equation.replace(' ', "");
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(a, b)| (a, Some(b)));
    ensure!(left.split(',').count() == inputs.len(), "{equation:?} does not fit its inputs");
    let (mut terms, mut longest_ellipsis) = (Vec::new(), 0);
    for (text, node) in left.split(',').zip(inputs) {
        let ellipsis = g.rank(node).saturating_sub(text.replace("...", "").len());
        let labels = labels(text, ellipsis)?;
        ensure!(labels.len() == g.rank(node), "{text:?} does not fit {:?}", g.shape(node));
        longest_ellipsis = longest_ellipsis.max(ellipsis);
        terms.push(Term { node, labels });
    }
    // Without an arrow, the result has the ellipsis and then the letters that occur once, sorted.
    let once = ('A'..='z').filter(|&letter| left.matches(letter).count() == 1);
    let implied: String = "...".chars().chain(once).collect();
    let result = labels(right.unwrap_or(&implied), longest_ellipsis)?;

    terms.reverse();
    let mut so_far = terms.pop().context("it has no inputs")?;
    while let Some(next) = terms.pop() {
        let needed = terms.iter().flat_map(|term| &term.labels).chain(&result);
        so_far = so_far.times(g, next, &needed.copied().collect::<Vec<_>>())?;
    }
    so_far.keep(g, |label| result.contains(&label))?.ordered(g, &result)
}
