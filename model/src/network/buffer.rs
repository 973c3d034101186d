//! How much memory a network needs, and how it divides that memory.

use attnscope_kernel::int8::linear_scratch_len;
use attnscope_kernel::internal::microcontroller_scratch_len;
use attnscope_kernel::{MIN_SCRATCH_LEN, scratch_len};

use super::design::Design;
use crate::ops::vector::take;
use crate::text::parallel::spread::Crew;
use crate::text::plan::Memory;
use crate::text::plan::integers::{Layout, product};
use crate::{Config, Error};

impl Design {
    /// The `f32`s of a buffer in which the network runs in floats, at full speed on this target.
    #[doc(hidden)]
    pub fn words(&self) -> usize {
        self.words_with(scratch_len(self.head_dim(), self.head_dim()))
    }

    /// The same for any microcontroller, whatever the target of this program.
    pub(crate) fn board_words(&self) -> usize {
        self.words_with(microcontroller_scratch_len(self.head_dim(), self.head_dim()))
    }

    /// The `f32`s of the smallest buffer in which it runs in floats at all.
    pub(crate) fn least_words(&self) -> usize {
        self.words_with(MIN_SCRATCH_LEN)
    }

    /// Checks the design and the lengths of a run's buffers. A pair is what there is and what is needed.
    #[inline(never)]
    pub(crate) fn check_run(
        &self,
        [found, needed]: [usize; 2],
        output: usize,
        [buffer, least]: [usize; 2],
    ) -> Result<(), Error> {
        self.check()?;
        if found != needed {
            Err(Error::Input { found, needed })
        } else if output != self.output_len() {
            Err(Error::Output { found: output, needed: self.output_len() })
        } else if buffer < least {
            Err(Error::Arena { found: buffer, needed: least })
        } else {
            Ok(())
        }
    }

    /// Divides a buffer that [`check_run`](Self::check_run) has passed.
    #[inline]
    pub(crate) fn divide<'a>(&self, mut buffer: &'a mut [f32]) -> Memory<'a> {
        let tokens = self.tokens();
        Memory {
            stream: take(&mut buffer, tokens * self.width),
            branch: take(&mut buffer, tokens * self.width),
            widened: take(&mut buffer, self.width),
            row: take(&mut buffer, tokens),
            work: buffer,
            cache: &mut [],
            position: &mut [],
            crew: Crew { threads: 1, blocks: &mut [], scratch: &mut [] },
        }
    }

    fn words_with(&self, scratch: usize) -> usize {
        let tokens = self.tokens();
        let vectors = tokens.saturating_mul(self.width);
        // The stem, the attention, the feed-forward network and the head work there in turn.
        let work = (self.padded_frames().saturating_mul(self.channels))
            .max(vectors.saturating_mul(4).saturating_add(scratch))
            .max(tokens.saturating_mul(self.inner))
            .max(self.output_rows().saturating_mul(self.head_inner));
        [vectors, vectors, self.width, tokens].into_iter().fold(work, usize::saturating_add)
    }
}

impl Layout {
    /// For a network's window. `config` is its design's.
    #[inline(never)]
    pub fn of_window(design: &Design, config: &Config) -> Self {
        let blocks = Self::of_blocks(config, config.positions, config.positions);
        let Design { channels, kernel, head_inner, outputs, .. } = *design;
        let (rows, frames) = (design.output_rows(), design.padded_frames());
        let inputs = kernel.saturating_mul(channels).max(head_inner);
        Self {
            bytes: blocks.bytes.max(product(frames, channels)).max(product(rows, head_inner)),
            wide: blocks.wide.max(product(rows, head_inner.saturating_add(outputs))),
            row: blocks.row.max(head_inner),
            scratch: blocks.scratch.max(linear_scratch_len(inputs)),
            ..blocks
        }
    }
}
