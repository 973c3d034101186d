//! Recognises attention: a product, then scales, biases and masks in any order, a softmax, and a
//! second product. All that is added to the scores becomes one mask.

use std::collections::HashSet;

use anyhow::Result;

use super::band;
use super::pointwise::{arguments, number, values_at};
use super::route::{Move, Route, Side};
use super::scores::{Link, MASKING, moves, paths};
use crate::compile::program::Band;
use crate::graph::{Binary, Graph, Id, Kind, Op, Unary};

/// Added to any score, this gives itself. So adding it does what putting it there would.
const ABSORBING: f32 = -1e30;

/// Added to a score of the usual size, this gives itself too.
const ROUNDS_AWAY: f32 = -1e9;

pub struct Attention {
    /// The queries, the keys, the values and any mask, each as its node gives it.
    pub operands: Vec<Id>,
    pub route: Route,
    pub scale: f32,
    pub softcap: Option<f32>,
    pub band: Band,
}

/// The attention whose second product is `id`, if there is one.
pub fn find(graph: &mut Graph, id: Id) -> Result<Option<Attention>> {
    let (Op::MatMul, &[left, right]) = (&graph.nodes[id].op, &graph.nodes[id].inputs[..]) else {
        return Ok(None);
    };
    graph.name(&graph.nodes[id].name.clone());
    for (weights, values, is_left) in [(left, right, true), (right, left, false)] {
        let (shape, batch) = (graph.shape(weights), graph.rank(id) - 2);
        for (softmax, after) in paths(graph, weights, |op| matches!(op, Op::Softmax { .. })) {
            let mut products = paths(graph, graph.nodes[softmax].inputs[0], |op| *op == Op::MatMul);
            // Beside the queries times the keys there may be the queries times relative positions.
            products.sort_by_key(|&(product, _)| {
                graph.nodes[product].inputs.iter().any(|&x| graph.value(x).is_some())
            });
            for (product, before) in products {
                let second = Side { shape: shape.clone(), moves: moves(&after), is_left };
                let parts = Parts { product, before: &before, softmax, after: &after, values };
                if shape[..batch] == graph.nodes[id].shape[..batch]
                    && let Some(attention) = parts.assemble(graph, second)?
                {
                    return Ok(Some(attention));
                }
            }
        }
    }
    Ok(None)
}

struct Parts<'a> {
    product: Id,
    before: &'a [Link],
    softmax: Id,
    after: &'a [Link],
    values: Id,
}

/// The scores so far: `softcap · tanh(scale · left × right / softcap) + bias + hidden`.
struct Scores {
    factors: [Id; 2],
    scale: f32,
    softcap: Option<f32>,
    bias: Option<Id>,
    /// A constant of zeros and −∞, which is kept apart so that its band can be found.
    hidden: Option<Id>,
    has_moved: bool,
    /// The greatest number that may stand for one which a mask puts in the place of a score.
    most_fill: f32,
}

impl Parts<'_> {
    fn assemble(&self, graph: &mut Graph, second: Side) -> Result<Option<Attention>> {
        let Op::Softmax { axis } = graph.nodes[self.softmax].op else { return Ok(None) };
        let (factors, shape) =
            ([0, 1].map(|at| graph.nodes[self.product].inputs[at]), graph.shape(self.softmax));
        let first =
            Side { shape: graph.shape(self.product), moves: moves(self.before), is_left: true };
        let shapes = [factors[0], factors[1], self.values].map(|id| &graph.nodes[id].shape[..]);
        let Some(route) = Route::new(first, second, &shape, axis, shapes) else { return Ok(None) };
        let keys = usize::from(route.has_queries_first());
        // One learned vector that scores each row only pools them.
        let is_one_row = shape.iter().product::<usize>() == shape[axis];
        if is_one_row && graph.value(factors[1 - keys]).is_some() {
            return Ok(None);
        }
        // With constant keys and values, it is a small network that has a softmax inside.
        if graph.value(factors[keys]).is_some() && graph.value(self.values).is_some() {
            return Ok(None);
        }

        let Some(most_fill) = self.most_fill(graph) else { return Ok(None) };

        let ((left, a), (right, b)) = (unscaled(graph, factors[0])?, unscaled(graph, factors[1])?);
        let mut scores = Scores {
            factors: [left, right],
            scale: a * b,
            softcap: None,
            bias: None,
            hidden: None,
            has_moved: false,
            most_fill,
        };
        for (at, link) in self.before.iter().enumerate() {
            let is_harmless = matches!(link, Link::LessLargest(along) if *along == axis && moves(&self.before[at..]).is_empty());
            if !is_harmless && !scores.follow(graph, link)? {
                return Ok(None);
            }
        }
        if !self.hide_dropped_weights(graph, &mut scores, axis)? {
            return Ok(None);
        }
        let (mask, band) =
            scores.mask(graph, [route.query_axis, axis].map(|axis| (axis, shape[axis])))?;
        let operands = [scores.factors[1 - keys], scores.factors[keys], self.values]
            .into_iter()
            .chain(mask)
            .collect();
        Ok(Some(Attention { operands, route, scale: scores.scale, softcap: scores.softcap, band }))
    }

    /// Where one mask replaces scores and another is added to them, a query that loses every key weighs
    /// those that were lowered least, so each mask must keep its size. The kernel can only add, which
    /// does not replace a score unless the number rounds it away.
    fn most_fill(&self, graph: &Graph) -> Option<f32> {
        let (mut fills, mut terms) = (Vec::new(), Vec::new());
        for link in self.before {
            match *link {
                Link::Fill { condition, fill, .. } if fill > ABSORBING => {
                    fills.push((condition, fill))
                }
                Link::Plus(term) | Link::Minus(term) if masks_mildly(graph, term) => {
                    terms.push(term)
                }
                _ => {}
            }
        }
        let mut masks = fills.iter().map(|&(condition, _)| condition).chain(terms.iter().copied());
        if terms.is_empty() || masks.all(|mask| graph.value(mask).is_some()) {
            return Some(ABSORBING);
        }
        fills.iter().all(|&(_, fill)| fill <= ROUNDS_AWAY).then_some(ROUNDS_AWAY)
    }

    /// Some graphs zero weights after the softmax. That is the same as −∞ before it if it drops whole
    /// rows, or keys that were masked anyway. Says whether that is all that happens there.
    fn hide_dropped_weights(
        &self,
        graph: &mut Graph,
        scores: &mut Scores,
        axis: usize,
    ) -> Result<bool> {
        for (at, link) in self.after.iter().enumerate() {
            let (flags, when) = match *link {
                Link::Move(_) => continue,
                Link::Fill { condition, when, fill: 0.0 } => (condition, when),
                Link::Times(factor) if is_flags(graph, factor) => (factor, false),
                _ => return Ok(false),
            };
            // The kernel gives zeros, and never NaN, for a query that has no key.
            if when && graph.nodes[flags].op == Op::Unary(Unary::IsNan) {
                continue;
            }
            let is_sound = graph.nodes[flags].shape[axis] == 1
                || self.were_masked(graph, flags, when, scores)?;
            if !is_sound || !moves(&self.after[..at]).is_empty() {
                return Ok(false);
            }
            let condition = graph.cast(flags, Kind::Bool)?;
            scores.follow(graph, &Link::Fill { condition, when, fill: f32::NEG_INFINITY })?;
        }
        Ok(true)
    }

    /// Whether the scores were masked wherever `flags` has the value `when`.
    fn were_masked(
        &self,
        graph: &mut Graph,
        flags: Id,
        when: bool,
        scores: &Scores,
    ) -> Result<bool> {
        if graph.value(flags).is_some() {
            let (zero, low) = (graph.scalar(0.0), graph.scalar(MASKING));
            let total = sum(graph, scores.bias, scores.hidden)?.unwrap_or(zero);
            let (is_open, flags) =
                (graph.binary(Binary::Less, low, total)?, graph.cast(flags, Kind::Bool)?);
            let (is_open, zero) = (graph.cast(is_open, Kind::Float)?, graph.scalar(0.0));
            let wrong = if when {
                graph.select(flags, is_open, zero)
            } else {
                graph.select(flags, zero, is_open)
            }?;
            return Ok(graph.value(wrong).is_some_and(|wrong| wrong.is_all(0.0)));
        }
        let Some((flag, dropped)) = on_flag(graph, flags) else { return Ok(false) };
        let masks = |link: &Link| {
            let (id, hides): (_, &dyn Fn(f32) -> bool) = match link {
                Link::Plus(term) => (*term, &|value| value <= MASKING),
                Link::Minus(term) => (*term, &|value| -value <= MASKING),
                Link::Fill { condition, when, .. } => {
                    (*condition, &|value| (value != 0.0) == *when)
                }
                _ => return false,
            };
            let covers = |values: [f32; 2]| {
                (0..2).all(|at| (dropped[at] != 0.0) != when || hides(values[at]))
            };
            on_flag(graph, id).is_some_and(|(own, values)| own == flag && covers(values))
        };
        Ok(self.before.iter().rev().take_while(|link| !matches!(link, Link::Move(_))).any(masks))
    }
}

impl Scores {
    /// Takes one more link in, and says whether the kernel can do what it does.
    fn follow(&mut self, graph: &mut Graph, link: &Link) -> Result<bool> {
        match *link {
            Link::Move(ref step) => {
                [self.bias, self.hidden] =
                    [moved(graph, self.bias, step)?, moved(graph, self.hidden, step)?];
                self.has_moved = true;
            }
            Link::Times(factor) => return self.multiply(graph, Binary::Mul, factor),
            Link::Over(factor) => return self.multiply(graph, Binary::Div, factor),
            Link::Plus(term) => self.add(graph, term)?,
            Link::Minus(term) => {
                let minus_one = graph.scalar(-1.0);
                let term = graph.binary(Binary::Mul, term, minus_one)?;
                self.add(graph, term)?;
            }
            Link::Fill { condition, when, fill } if fill <= MASKING => {
                let is_fixed = fill == f32::NEG_INFINITY && graph.value(condition).is_some();
                let (fill, zero) = (graph.scalar(fill.min(self.most_fill)), graph.scalar(0.0));
                let term = if is_fixed { &mut self.hidden } else { &mut self.bias };
                let rest = term.unwrap_or(zero);
                *term = Some(if when {
                    graph.select(condition, fill, rest)
                } else {
                    graph.select(condition, rest, fill)
                }?);
            }
            Link::Floor(floor) => {
                let total = sum(graph, self.bias, self.hidden.take())?;
                self.bias =
                    total.map(|total| graph.binary(Binary::Max, total, floor)).transpose()?;
            }
            Link::Tanh if self.softcap.is_none() && self.bias.or(self.hidden).is_none() => {
                self.softcap = Some(1.0)
            }
            Link::Fill { .. } | Link::Tanh | Link::LessLargest(_) => return Ok(false),
        }
        Ok(true)
    }

    fn add(&mut self, graph: &mut Graph, term: Id) -> Result<()> {
        let only_hides = graph.value(term).is_some_and(|term| {
            term.to_floats().iter().all(|&x| x == 0.0 || x == f32::NEG_INFINITY)
        });
        let total = if only_hides { &mut self.hidden } else { &mut self.bias };
        *total = sum(graph, *total, Some(term))?;
        Ok(())
    }

    fn multiply(&mut self, graph: &mut Graph, how: Binary, factor: Id) -> Result<bool> {
        let (shape, rank) = (graph.shape(factor), graph.rank(factor));
        if let Some(by) = positive(graph, how, factor) {
            (self.scale, self.softcap) = (self.scale * by, self.softcap.map(|cap| cap * by));
        } else if self.has_moved || self.softcap.is_some() || self.hidden.is_some() {
            return Ok(false);
        } else if let Some(side) = (0..2).find(|side| shape[rank - 1 - side] == 1) {
            // A factor for each head, query or key can as well multiply the queries or the keys.
            self.factors[side] = graph.binary(how, self.factors[side], factor)?;
        } else {
            return Ok(false);
        }
        self.bias = self.bias.map(|bias| graph.binary(how, bias, factor)).transpose()?;
        Ok(true)
    }

    /// What is left to add to the scores beside a band. `axes` has the queries' and the keys', with sizes.
    fn mask(&self, graph: &mut Graph, axes: [(usize, usize); 2]) -> Result<(Option<Id>, Band)> {
        // A query whose keys a run-time mask hides with a finite number still weighs them all.
        let (fixed, varying, hidden) = match self.bias.filter(|&bias| graph.value(bias).is_none()) {
            Some(bias) => (self.hidden, Some(bias), f32::NEG_INFINITY),
            None => (sum(graph, self.bias, self.hidden)?, None, MASKING),
        };
        let (band, is_exact) = fixed
            .and_then(|id| graph.value(id))
            .map_or((Band::default(), true), |mask| band::find(mask, axes, hidden));
        Ok((sum(graph, varying, fixed.filter(|_| !is_exact))?, band))
    }
}

fn sum(graph: &mut Graph, a: Option<Id>, b: Option<Id>) -> Result<Option<Id>> {
    match (a, b) {
        (Some(a), Some(b)) => graph.binary(Binary::Add, a, b).map(Some),
        _ => Ok(a.or(b)),
    }
}

/// Whether a term is made with a number that masks, and that [`ABSORBING`] would outweigh.
fn masks_mildly(graph: &Graph, term: Id) -> bool {
    let (mut waiting, mut met) = (vec![term], HashSet::new());
    let is_mild = |x: &f32| (-MASKING..-ABSORBING).contains(&x.abs());
    while let Some(id) = waiting.pop() {
        let node = &graph.nodes[id];
        if graph.value(id).is_some_and(|value| value.to_floats().iter().any(is_mild)) {
            return true;
        }
        if node.op != Op::MatMul {
            waiting.extend(node.inputs.iter().filter(|&&input| met.insert(input)));
        }
    }
    false
}

fn moved(graph: &mut Graph, term: Option<Id>, step: &Move) -> Result<Option<Id>> {
    let apply = |term| match step {
        Move::Reshape { from, to } => {
            graph.expand(term, from).and_then(|term| graph.reshape(term, to))
        }
        Move::Transpose(order) => graph.transpose(term, order),
    };
    term.map(apply).transpose()
}

/// What multiplying or dividing by `factor` multiplies by, if that is one positive number.
fn positive(graph: &Graph, how: Binary, factor: Id) -> Option<f32> {
    let by =
        number(graph, factor).map(|factor| if how == Binary::Div { 1.0 / factor } else { factor });
    by.filter(|&by| by > 0.0 && by.is_finite())
}

/// A node without the positive number that it was multiplied by, and that number. The kernel scales
/// for nothing, and an observer then sees the queries and the keys as they were projected.
fn unscaled(graph: &mut Graph, id: Id) -> Result<(Id, f32)> {
    let (mut views, mut at) = (Vec::new(), id);
    while matches!(graph.nodes[at].op, Op::Reshape | Op::Transpose { .. } | Op::Expand) {
        views.push(graph.nodes[at].clone());
        at = graph.nodes[at].inputs[0];
    }
    let found = match (&graph.nodes[at].op, &graph.nodes[at].inputs[..]) {
        (&Op::Binary(how @ (Binary::Mul | Binary::Div)), &[a, b]) => {
            let swapped = positive(graph, how, a).filter(|_| how == Binary::Mul).map(|by| (b, by));
            positive(graph, how, b).map(|by| (a, by)).or(swapped)
        }
        _ => None,
    };
    let Some((mut x, by)) = found.filter(|&(x, _)| graph.nodes[x].shape == graph.nodes[at].shape)
    else {
        return Ok((id, 1.0));
    };
    for view in views.into_iter().rev() {
        x = graph.add(view.op, &[x], &view.shape, view.kind)?;
    }
    Ok((x, by))
}

/// The flags that a node is a function of, and its values where those are 0 and 1.
fn on_flag(graph: &Graph, id: Id) -> Option<(Id, [f32; 2])> {
    let flag =
        [id].into_iter().chain(arguments(graph, id)).rfind(|&x| graph.kind(x) == Kind::Bool)?;
    Some((flag, values_at(graph, id, flag, &[0.0, 1.0])?.try_into().ok()?))
}

/// Whether a node holds only zeros and ones.
fn is_flags(graph: &Graph, id: Id) -> bool {
    let values = graph.value(id).map(|value| value.to_floats().into_owned());
    let values = values.or_else(|| on_flag(graph, id).map(|(_, values)| values.into()));
    values.is_some_and(|values| values.iter().all(|&value| value == 0.0 || value == 1.0))
}
