//! From a graph to the list of operations that a chip runs, and from that to a flash image.
//!
//! | Part | Job |
//! | --- | --- |
//! | `fuse` | finds attentions, norms and activations among the primitives |
//! | `lower` | makes a [`Program`], with views in place of the nodes that only rearrange |
//! | `layers` | splits packed projections, and folds constants into weights |
//! | `stages` | marks what an observer is shown |
//! | `stream` | makes a graph of one step from a graph of many frames |
//! | `image` | drops the rows that are not needed, plans the arena, and writes the bytes |

mod fuse;
pub mod image;
mod layers;
pub mod layout;
mod lower;
pub mod program;
mod stages;
mod stream;

use anyhow::Result;

pub use self::fuse::{MASKING, apply};
pub use self::layers::affine;
pub use self::program::Program;
use crate::graph::Graph;

pub fn compile(graph: &Graph) -> Result<Program> {
    let mut program = operations(graph.clone())?;
    stages::mark(&mut program);
    image::prefer_working_in_place(&mut program);
    Ok(program)
}

/// The program that takes one frame of a graph's inputs, and gives that frame of its outputs.
pub fn compile_step(graph: &Graph) -> Result<Program> {
    let (step, stream) = stream::step(graph.clone())?;
    let mut program = Program { stream: Some(stream), ..operations(step)? };
    stream::make_rings(&mut program)?;
    image::prefer_working_in_place(&mut program);
    Ok(program)
}

fn operations(mut graph: Graph) -> Result<Program> {
    let fusions = fuse::fuse(&mut graph)?;
    let mut program = lower::lower(&graph, &fusions);
    layers::fold_constants(&mut program);
    layers::split_packed(&mut program);
    layers::fold_constants(&mut program);
    Ok(program)
}
