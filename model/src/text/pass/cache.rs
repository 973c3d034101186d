//! Attention through the part of the arena that holds keys and values.

use attnscope_kernel::layer::{Buffers, Layer};
use attnscope_kernel::{Attention, Cursor, KvCache, Mask, Storage, TensorMut, f16};

use super::watcher::Watcher;
use crate::text::parallel::spread::{Call, Crew, Spread};
use crate::{Error, Plan, Site, Store};

/// One attention's part of the KV cache.
pub(crate) struct Cache<'a, 'm> {
    words: &'a mut [f32],
    store: Store,
    capacity: usize,
    len: usize,
    threads: Option<(&'a dyn Spread, &'a mut Crew<'m>)>,
}

impl<'a, 'm> Cache<'a, 'm> {
    pub fn new(plan: &Plan, all: &'a mut [f32], site: Site, len: usize) -> Self {
        Self {
            words: &mut all[plan.cache_range(site)],
            store: plan.store,
            capacity: plan.tokens(),
            len,
            threads: None,
        }
    }

    /// Lets the crew share the attention, if there is a way to spread it.
    pub fn shared(self, spread: Option<&'a dyn Spread>, crew: &'a mut Crew<'m>) -> Self {
        Self { threads: spread.map(|spread| (spread, crew)), ..self }
    }

    /// Appends the buffers' keys and values, and lets their queries attend to all that is held.
    pub fn attend(
        self,
        layer: &Layer<'_>,
        buffers: &mut Buffers<'_>,
        bias: Option<Mask<'_>>,
        watcher: Option<Watcher<'_>>,
    ) -> Result<(), Error> {
        match self.store {
            Store::F32 => self.attend_as::<f32>(layer, buffers, bias, watcher),
            Store::F16 => self.attend_as::<f16>(layer, buffers, bias, watcher),
            Store::Int8 => Err(Error::Integers),
        }
    }

    fn attend_as<T: Storage + bytemuck::Pod>(
        self,
        layer: &Layer<'_>,
        buffers: &mut Buffers<'_>,
        bias: Option<Mask<'_>>,
        watcher: Option<Watcher<'_>>,
    ) -> Result<(), Error>
    where
        for<'c> Call<'c>: From<Attention<'c, T>>,
    {
        let stored: &mut [T] = bytemuck::cast_slice_mut(self.words);
        let (keys, values) = stored.split_at_mut(stored.len() / 2);
        let (shape, mut cursor) = (layer.key_shape(self.capacity), Cursor::at(self.len));
        let mut cache = KvCache::new(
            TensorMut::new(keys, shape)?,
            TensorMut::new(values, shape)?,
            &mut cursor,
        )?;

        let [queries, keys, values] = layer.split(buffers.queries, buffers.keys, buffers.values)?;
        cache.append(keys, values)?;
        let attention = cache.attention(queries)?.with_options(layer.options());
        let attention = bias.map_or(Ok(attention), |bias| attention.with_mask(bias))?;
        match self.threads {
            Some((spread, crew)) => {
                let group = layer.heads() / shape.heads;
                spread.attend(crew, &attention.into(), group, buffers.joined)?;
            }
            None => layer.attend(&attention, buffers.joined, buffers.scratch)?,
        }
        watcher.map_or(Ok(()), |watcher| watcher.show(&attention))
    }
}
