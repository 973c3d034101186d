//! From a graph to the list of operations that a chip runs, and from that to a flash image.
//!
//! | Part | Job |
//! | --- | --- |
//! | `fuse` | finds attentions, norms and activations among the primitives |
//! | `lower` | makes a [`Program`], with views in place of the nodes that only rearrange |
//! | `layers` | splits packed projections, and folds constants into weights |
//! | `stages` | marks what an observer is shown |
//! | `image` | drops the rows that are not needed, plans the arena, and writes the bytes |

mod fuse;
pub mod image;
mod layers;
pub mod layout;
mod lower;
pub mod program;
mod stages;

use anyhow::Result;

pub use self::fuse::{MASKING, apply};
pub use self::layers::affine;
pub use self::program::Program;
use crate::graph::Graph;

pub fn compile(graph: &Graph) -> Result<Program> {
    let mut graph = graph.clone();
    let fusions = fuse::fuse(&mut graph)?;
    let mut program = lower::lower(&graph, &fusions);
    layers::fold_constants(&mut program);
    layers::split_packed(&mut program);
    layers::fold_constants(&mut program);
    stages::mark(&mut program);
    image::prefer_working_in_place(&mut program);
    Ok(program)
}
