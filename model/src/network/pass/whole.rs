//! A window's attention. Every token is in the batch, so keys are read where they were projected.

use attnscope_kernel::layer::Buffers;
use attnscope_kernel::{Attention, Shape, Tensor, TensorMut};

use crate::text::pass::attention::buffers;
use crate::text::pass::batch::{Attender, Batch};
use crate::{Error, Model, Site};

/// Attention with no cache and no positions of its own. A program that has only this links no code
/// for RoPE, relative biases or f16 keys.
pub(super) struct Whole;

impl Attender for Whole {
    fn place(&self, _: &mut Batch<'_>, _: Site) -> Result<(), Error> {
        Ok(())
    }

    fn attend(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
        match &mut Call::new(batch.model, site, batch.tokens, batch.memory.work) {
            Ok(Call { attention, joined, scratch }) => {
                attention
                    .run(TensorMut::interleaved(joined, attention.output_shape())?, scratch)?;
            }
            Err(error) => return Err((*error).into()),
        }
        show(batch, site)
    }
}

/// What the kernel is given. The stack is deepest under the kernel, so all else that an attention
/// needs is in functions that have returned by then.
struct Call<'a> {
    attention: Attention<'a>,
    joined: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl<'a> Call<'a> {
    #[inline(never)]
    fn new(
        model: &Model<'_>,
        site: Site,
        tokens: usize,
        work: &'a mut [f32],
    ) -> Result<Self, attnscope_kernel::Error> {
        let config = model.config();
        let Buffers { queries, keys, values, joined, scratch } =
            buffers(config, site, tokens, work);
        let shape = Shape::new(config.heads, tokens, config.head_dim);
        let heads = |vectors| Tensor::interleaved(vectors, shape);
        let attention = Attention::new(heads(queries)?, heads(keys)?, heads(values)?)?;
        let attention = attention.with_options(model.attention_options(site));
        Ok(Self { attention, joined, scratch })
    }
}

#[inline(never)]
fn show(batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
    let Batch { model, tokens, ref mut memory, ref mut reporter, .. } = *batch;
    let Some(watcher) = reporter.watcher(model, site, memory.row) else { return Ok(()) };
    match &Call::new(model, site, tokens, memory.work) {
        Ok(call) => watcher.show(&call.attention),
        Err(error) => Err((*error).into()),
    }
}
