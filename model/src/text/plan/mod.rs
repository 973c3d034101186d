//! How much memory a forward pass needs, and how it divides that memory.

pub(crate) mod integers;

use attnscope_kernel::internal::microcontroller_scratch_len;
use attnscope_kernel::{MIN_SCRATCH_LEN, scratch_len};

use self::integers::Layout;
use super::parallel::spread::Crew;
use crate::{Config, Error, Kind, Position, Site};

/// The `f32`s of a cache line, where there are caches. Vectors that straddle two take longer.
const LINE: usize = if cfg!(target_os = "none") { 1 } else { 16 };

/// How keys and values are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Store {
    /// As they are computed.
    #[default]
    F32,
    /// Rounded, in half of the memory.
    F16,
    /// As 8-bit integers, for a model that runs wholly in integers.
    Int8,
}

/// The size of a [`Session`](crate::Session)'s one buffer: its KV cache, activations and logits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Plan {
    pub(crate) config: Config,
    pub(crate) store: Store,
    tokens: usize,
    batch: usize,
    threads: usize,
}

/// An arena, divided by use.
pub(crate) struct Memory<'a> {
    /// Keys and values, a [`Plan::cache_range`] for each attention.
    pub cache: &'a mut [f32],
    /// The vector of each token in the batch, from layer to layer.
    pub stream: &'a mut [f32],
    /// What one step of a layer reads from the stream, and then what it adds to it.
    pub branch: &'a mut [f32],
    /// A norm's gain or bias, widened.
    pub widened: &'a mut [f32],
    /// One query's weights, for the observer.
    pub row: &'a mut [f32],
    /// RoPE's angles, or the relative bias.
    pub position: &'a mut [f32],
    /// In turn the attention layer's buffers, the feed-forward network's, and the logits.
    pub work: &'a mut [f32],
    /// What other threads need.
    pub crew: Crew<'a>,
}

impl Plan {
    /// A plan for up to `tokens` tokens: in an encoder-decoder, that many on each side.
    ///
    /// # Errors
    ///
    /// If `tokens` is 0 or more than the model's positions.
    pub fn new(config: &Config, tokens: usize, store: Store) -> Result<Self, Error> {
        config.check()?;
        let plan = Self { config: *config, store, tokens, batch: tokens, threads: 1 };
        match tokens {
            0 => Err(Error::Empty),
            _ if tokens > config.positions => {
                Err(Error::TooLong { tokens, limit: config.positions })
            }
            _ if plan.words() > isize::MAX as usize / size_of::<f32>() => {
                Err(attnscope_kernel::Error::Overflow.into())
            }
            _ => Ok(plan),
        }
    }

    /// Lets a decoder run at most this many tokens at once, which takes less memory and more time.
    /// A model with an encoder needs room for all of its tokens, and is left as it is.
    pub fn with_batch(self, batch: usize) -> Self {
        let least = if self.config.encoder_layers > 0 { self.tokens } else { 1 };
        Self { batch: batch.clamp(least, self.tokens), ..self }
    }

    /// Makes room to [resume](crate::Session::resume) this many variants of a text at once.
    #[cfg(feature = "std")]
    pub fn with_variants(self, variants: usize) -> Self {
        Self { batch: self.tokens.saturating_mul(variants.max(1)), ..self }
    }

    /// Makes room for this many threads, which a model uses if it has a way to
    /// [run them](crate::Model::with_parallel). Every arena must then have [`words`](Self::words).
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// The most tokens in a sequence.
    pub const fn tokens(&self) -> usize {
        self.tokens
    }

    /// The most tokens that run at once.
    pub const fn batch(&self) -> usize {
        self.batch
    }

    /// The `f32`s of an arena that runs at full speed on this target.
    pub fn words(&self) -> usize {
        self.words_with(self.scratch_words()).saturating_add(self.padding())
    }

    /// The `f32`s of an arena for a microcontroller, whose tiles are smaller than a PC's. It is the
    /// same on every target, so a `build.rs` can size a board's `static` with it.
    pub fn board_words(&self) -> usize {
        let packed = if self.batch > 1 { self.config.head_dim } else { 0 };
        self.words_with(microcontroller_scratch_len(packed, packed))
    }

    /// The `f32`s of the arena that hold keys and values.
    fn cache_words(&self) -> usize {
        let Config { encoder_layers, decoder_layers, .. } = self.config;
        let caches = encoder_layers.min(1) + decoder_layers + self.config.layers(Kind::Cross);
        self.one_cache().saturating_mul(caches)
    }

    pub(crate) fn integer_layout(&self) -> Layout {
        Layout::new(&self.config, self.tokens, self.batch)
    }

    pub(crate) fn least_words(&self) -> usize {
        // With less, one thread would take another way through the kernel than several.
        self.words_with(if self.threads > 1 { self.scratch_words() } else { MIN_SCRATCH_LEN })
    }

    /// Where an attention's keys and values are in [`Memory::cache`]. An encoder's layers all use the
    /// same place, since none looks back at another's.
    pub(crate) fn cache_range(&self, site: Site) -> core::ops::Range<usize> {
        let Config { encoder_layers, decoder_layers, .. } = self.config;
        let index = match site.kind {
            Kind::Encoder => 0,
            Kind::Decoder => encoder_layers.min(1) + site.layer,
            Kind::Cross => 1 + decoder_layers + site.layer,
        };
        index * self.one_cache()..(index + 1) * self.one_cache()
    }

    /// `arena` has at least [`least_words`](Self::least_words).
    pub(crate) fn divide<'a>(&self, mut arena: &'a mut [f32]) -> Memory<'a> {
        // The parts whose lengths are seldom whole lines go to the far end.
        let [cache, stream, branch, blocks, odd @ ..] = self.parts();
        let [cache, stream, branch, blocks] = [cache, stream, branch, blocks]
            .map(|len| arena.split_off_mut(..len).unwrap_or_default());
        let [scratch, widened, row, position] =
            odd.map(|len| arena.split_off_mut(arena.len() - len..).unwrap_or_default());
        let crew = Crew { threads: self.threads, blocks, scratch };
        Memory { cache, stream, branch, widened, row, position, work: arena, crew }
    }

    /// How many words of `arena` to skip, if it has them to spare, to start on a cache line.
    pub(crate) fn start_in(&self, arena: &[f32]) -> usize {
        let spare = if arena.len() >= self.words() { self.padding() } else { 0 };
        arena.as_ptr().align_offset(LINE * size_of::<f32>()).min(spare)
    }

    /// The most that is skipped to start on a cache line. One token's vectors gain little from it.
    fn padding(&self) -> usize {
        if self.batch > 1 { LINE - 1 } else { 0 }
    }

    /// The kernel's scratch at full speed. Even one token is several queries, if its heads share keys.
    fn scratch_words(&self) -> usize {
        let Config { heads, kv_heads, head_dim, .. } = self.config;
        let has_many = self.batch > 1 || heads > kv_heads;
        if has_many { scratch_len(head_dim, head_dim) } else { MIN_SCRATCH_LEN }
    }

    fn one_cache(&self) -> usize {
        let words_a_pair = if self.store == Store::F32 { 2 } else { 1 };
        product([self.tokens, self.config.kv_width(), words_a_pair])
    }

    /// The lengths of the [`Memory`] besides its `work`.
    fn parts(&self) -> [usize; 8] {
        let Config { width, heads, head_dim, .. } = self.config;
        let position = match self.config.position {
            Position::Rotary(_) => product([self.batch, head_dim]),
            Position::Relative { .. } => product([heads, self.batch, self.tokens]),
            Position::Learned | Position::AfterPadding { .. } => 0,
        };
        let vectors = product([self.batch, width]);
        let widest = self.config.inner.max(width).max(self.config.query_width());
        let [blocks, scratch] = match self.threads {
            1 => [0, 0],
            threads => [product([self.batch, widest]), product([threads, self.scratch_words()])],
        };
        let gain = if self.config.norm_queries_and_keys { width.max(head_dim) } else { width };
        [self.cache_words(), vectors, vectors, blocks, scratch, gain, self.tokens, position]
    }

    fn words_with(&self, scratch: usize) -> usize {
        if self.store == Store::Int8 {
            return self.integer_layout().words();
        }
        let config = &self.config;
        let attention = product([self.batch, 2, config.query_width() + config.kv_width()]);
        let feed_forward = product([self.batch, config.inner, 1 + usize::from(config.gated)]);
        let work = attention.saturating_add(scratch).max(feed_forward).max(config.vocab);
        self.parts().into_iter().fold(work, usize::saturating_add)
    }
}

fn product<const N: usize>(factors: [usize; N]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}
