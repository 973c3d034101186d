//! Follows the nodes between a product and a softmax, and between that and the next product.

use super::pointwise::number;
use super::route::Move;
use crate::graph::{Binary, Graph, Id, Op, Reduce, Unary};

/// The most nodes on either stretch.
const MOST_LINKS: usize = 16;

/// A score that is this far down has no weight beside an ordinary one.
pub const MASKING: f32 = -1e4;

/// What one node does to the scores or to the weights.
#[derive(Clone, Debug)]
pub enum Link {
    Move(Move),
    Times(Id),
    Over(Id),
    Plus(Id),
    Minus(Id),
    /// Puts `fill` where `condition` has the value `when`.
    Fill {
        condition: Id,
        when: bool,
        fill: f32,
    },
    /// Keeps them from falling below this, which is as low as a mask.
    Floor(Id),
    Tanh,
    /// Subtracts the largest along this axis.
    LessLargest(usize),
}

/// Every way in which `id` comes from a node that `is_start`, with the links in the graph's order.
pub fn paths(graph: &Graph, id: Id, is_start: fn(&Op) -> bool) -> Vec<(Id, Vec<Link>)> {
    let (mut found, mut open, mut budget) = (Vec::new(), vec![(id, Vec::new())], 8 * MOST_LINKS);
    while let Some((id, links)) = open.pop().filter(|_| budget > 0) {
        budget -= 1;
        if is_start(&graph.nodes[id].op) {
            found.push((id, links));
        } else if links.len() < MOST_LINKS {
            for (from, link) in ways_to(graph, id).into_iter().rev() {
                open.push((from, link.into_iter().chain(links.iter().cloned()).collect()));
            }
        }
    }
    found
}

/// The inputs of a node that could be the scores, and what it then does to them.
fn ways_to(graph: &Graph, id: Id) -> Vec<(Id, Option<Link>)> {
    let node = &graph.nodes[id];
    let is_low = |id| number(graph, id).is_some_and(|value| value <= MASKING);
    let ways = match (&node.op, &node.inputs[..]) {
        (Op::Reshape, &[x]) => {
            return vec![(
                x,
                Some(Link::Move(Move::Reshape { from: graph.shape(x), to: graph.shape(id) })),
            )];
        }
        (Op::Transpose { order }, &[x]) => {
            return vec![(x, Some(Link::Move(Move::Transpose(order.clone()))))];
        }
        (Op::Cast, &[x]) => vec![(x, None)],
        (Op::Unary(Unary::Tanh), &[x]) => vec![(x, Some(Link::Tanh))],
        (Op::Binary(Binary::Add), &[a, b]) => {
            vec![(a, Some(Link::Plus(b))), (b, Some(Link::Plus(a)))]
        }
        (Op::Binary(Binary::Mul), &[a, b]) => {
            vec![(a, Some(Link::Times(b))), (b, Some(Link::Times(a)))]
        }
        (Op::Binary(Binary::Div), &[a, b]) => vec![(a, Some(Link::Over(b)))],
        (Op::Binary(Binary::Sub), &[a, b]) => match &graph.nodes[b].op {
            Op::Reduce { how: Reduce::Max, axes }
                if graph.nodes[b].inputs == [a] && axes.len() == 1 =>
            {
                vec![(a, Some(Link::LessLargest(axes.start)))]
            }
            _ => vec![(a, Some(Link::Minus(b)))],
        },
        (Op::Binary(Binary::Max), &[x, floor] | &[floor, x]) if is_low(floor) => {
            vec![(x, Some(Link::Floor(floor)))]
        }
        (Op::Where, &[condition, chosen, otherwise]) => {
            let way = |x, other, when| {
                Some((x, Some(Link::Fill { condition, when, fill: number(graph, other)? })))
            };
            way(otherwise, chosen, true).into_iter().chain(way(chosen, otherwise, false)).collect()
        }
        _ => Vec::new(),
    };
    ways.into_iter().filter(|&(x, _)| graph.nodes[x].shape == node.shape).collect()
}

/// The rearrangements among some links.
pub fn moves(links: &[Link]) -> Vec<Move> {
    links
        .iter()
        .filter_map(|link| if let Link::Move(step) = link { Some(step.clone()) } else { None })
        .collect()
}
