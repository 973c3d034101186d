//! The forward pass: one batch of tokens through an encoder or a decoder.

use attnscope_kernel::{Mask, Matrix, MatrixMut, Shape, Tensor};

use crate::cache::{Cache, Watcher};
use crate::plan::Memory;
use crate::position::rotate;
use crate::slot::{Part, Slot};
use crate::vector::{add, multiply, normalise};
use crate::{Activations, Config, Error, Kind, Model, Observer, Plan, Position, Site, Stage};

/// A batch of tokens on its way through the model.
///
/// Nothing here is generic over the caller's types, so it is compiled once, with this crate.
pub(crate) struct Pass<'a> {
    model: &'a Model<'a>,
    config: &'a Config,
    plan: &'a Plan,
    /// Its `stream` and `branch` are cut to the batch.
    memory: Memory<'a>,
    reporter: Reporter<'a>,
    tokens: usize,
}

/// The observer, and the position of the batch's first token.
struct Reporter<'a> {
    observer: &'a mut dyn Observer,
    first: usize,
}

impl Reporter<'_> {
    fn show(&mut self, site: Site, stage: Stage, width: usize, values: &[f32]) {
        if !values.is_empty() {
            self.observer.stage(Activations { site, stage, first: self.first, width, values });
        }
    }
}

impl<'a> Pass<'a> {
    /// A pass for the tokens at `positions`, which are at most the plan's batch.
    pub fn new(
        model: &'a Model<'a>,
        plan: &'a Plan,
        arena: &'a mut [f32],
        positions: core::ops::Range<usize>,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let (config, tokens) = (model.config(), positions.len());
        let memory = plan.divide(arena);
        let (stream, branch) = (memory.stream, memory.branch);
        let len = tokens * config.width;
        let memory = Memory { stream: &mut stream[..len], branch: &mut branch[..len], ..memory };
        Self {
            model,
            config,
            plan,
            memory,
            reporter: Reporter { observer, first: positions.start },
            tokens,
        }
    }

    /// Runs the encoder, and then projects its output for every cross-attention.
    pub fn encode(&mut self, ids: &[u32], types: &[u32]) -> Result<(), Error> {
        self.stack(Kind::Encoder, ids, types, 0)?;
        for layer in 0..self.config.layers(Kind::Cross) {
            let site = Kind::Cross.layer(layer);
            let layer = self.model.layer(site)?;
            let source = Matrix::new(self.memory.stream, self.tokens, self.config.width)?;
            let mut buffers = layer.buffers(self.memory.work, 0, self.tokens)?;
            layer.project(source.part(0..0, 0..source.cols()), source, &mut buffers)?;
            self.reporter.show(site, Stage::Key, self.config.kv_width(), buffers.keys);
            self.reporter.show(site, Stage::Value, self.config.kv_width(), buffers.values);
            let cache = Cache::new(self.plan, self.memory.cache, site, 0);
            cache.attend(&layer, &mut buffers, None, None)?;
        }
        Ok(())
    }

    /// Runs the decoder, whose cross-attention, if any, sees `source` tokens.
    pub fn decode(&mut self, ids: &[u32], source: usize) -> Result<(), Error> {
        self.stack(Kind::Decoder, ids, &[], source)
    }

    fn stack(
        &mut self,
        kind: Kind,
        ids: &[u32],
        types: &[u32],
        source: usize,
    ) -> Result<(), Error> {
        let mut site = kind.layer(0);
        self.embed(site, ids, types)?;
        self.prepare_positions(site)?;
        for layer in 0..self.config.layers(kind) {
            if self.reporter.observer.should_stop() {
                return Err(Error::Stopped);
            }
            site.layer = layer;
            self.attention_step(site, self.reporter.first)?;
            if source > 0 {
                self.attention_step(Kind::Cross.layer(layer), source)?;
            }
            let stages = [Stage::FeedForwardNorm, Stage::FeedForward, Stage::FeedForwardResidual];
            self.residual(site, Part::FeedForwardNorm, stages, |pass| pass.feed_forward(site))?;
            self.show_stream(site, Stage::Hidden);
        }
        if self.config.norm_first {
            norm(self.model, Slot::FinalNorm(kind), self.memory.stream, self.memory.widened)?;
        }
        self.show_stream(site, Stage::Output);
        Ok(())
    }

    fn embed(&mut self, site: Site, ids: &[u32], types: &[u32]) -> Result<(), Error> {
        self.memory.stream.fill(0.0);
        self.add_rows(
            site,
            Slot::Tokens,
            Stage::Embedding,
            &mut ids.iter().map(|&id| id as usize),
        )?;
        match self.model.position() {
            Some(Position::Learned) => {
                self.add_rows(
                    site,
                    Slot::Positions,
                    Stage::Position,
                    &mut (self.reporter.first..),
                )?;
            }
            Some(Position::AfterPadding { padding }) => {
                let mut rows = ids.iter().scan(padding, |last, &id| {
                    *last += u32::from(id != padding);
                    Some(if id == padding { padding } else { *last } as usize)
                });
                self.add_rows(site, Slot::Positions, Stage::Position, &mut rows)?;
            }
            _ => {}
        }
        if self.config.token_types > 0 {
            let mut rows = types.iter().map(|&row| row as usize).chain(core::iter::repeat(0));
            self.add_rows(site, Slot::Types, Stage::TokenType, &mut rows)?;
        }
        if !self.config.norm_first {
            norm(self.model, Slot::EmbeddingNorm, self.memory.stream, self.memory.widened)?;
        }
        self.show_stream(site, Stage::Input);
        Ok(())
    }

    /// Adds one row of a table to each token's vector.
    fn add_rows(
        &mut self,
        site: Site,
        table: Slot,
        stage: Stage,
        rows: &mut dyn Iterator<Item = usize>,
    ) -> Result<(), Error> {
        let (table, width) = (self.model.parameter(table)?.weight, self.config.width);
        for (vector, row) in self.memory.branch.chunks_exact_mut(width).zip(rows) {
            table.slice(row * width..(row + 1) * width)?.read(vector)?;
        }
        self.reporter.show(site, stage, width, self.memory.branch);
        add(self.memory.stream, self.memory.branch);
        Ok(())
    }

    /// Computes what every layer's self-attention will need to know about positions.
    fn prepare_positions(&mut self, site: Site) -> Result<(), Error> {
        let (first, Config { heads, head_dim, .. }) = (self.reporter.first, *self.config);
        if let Some(Position::Rotary(rotary)) = self.model.position() {
            rotary.fill_angles(
                first,
                head_dim,
                &mut self.memory.position[..self.tokens * head_dim],
            );
        } else if self.model.has_position_bias(site) {
            let keys = first + self.tokens;
            let rows = self.memory.position.chunks_exact_mut(keys).take(heads * self.tokens);
            for (index, row) in rows.enumerate() {
                self.model.position_bias(
                    site.head(index / self.tokens),
                    first + index % self.tokens,
                    row,
                )?;
            }
        }
        Ok(())
    }

    /// Adds what `step` makes of the stream to the stream, with the norm before or after.
    fn residual(
        &mut self,
        site: Site,
        norm_part: Part,
        [normed, made, summed]: [Stage; 3],
        step: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (slot, width) = (Slot::Block(site, norm_part), self.config.width);
        self.memory.branch.copy_from_slice(self.memory.stream);
        if self.config.norm_first {
            norm(self.model, slot, self.memory.branch, self.memory.widened)?;
            self.reporter.show(site, normed, width, self.memory.branch);
        }
        step(self)?;
        self.reporter.show(site, made, width, self.memory.branch);
        add(self.memory.stream, self.memory.branch);
        self.show_stream(site, summed);
        if !self.config.norm_first {
            norm(self.model, slot, self.memory.stream, self.memory.widened)?;
            self.show_stream(site, normed);
        }
        Ok(())
    }

    fn attention_step(&mut self, site: Site, cached: usize) -> Result<(), Error> {
        let stages = [Stage::AttentionNorm, Stage::Projected, Stage::AttentionResidual];
        self.residual(site, Part::AttentionNorm, stages, |pass| pass.attention(site, cached))
    }

    /// Replaces the branch with its attention to the `cached` tokens and, unless those are the
    /// source's, to itself.
    fn attention(&mut self, site: Site, cached: usize) -> Result<(), Error> {
        let Self { model, config, plan, tokens, ref mut memory, ref mut reporter } = *self;
        let (query_width, kv_width) = (config.query_width(), config.kv_width());
        let new_keys = if site.kind == Kind::Cross { 0 } else { tokens };

        let layer = model.layer(site)?;
        let mut buffers = layer.buffers(memory.work, tokens, new_keys)?;
        let input = Matrix::new(memory.branch, tokens, config.width)?;
        layer.project(input, input.part(0..new_keys, 0..config.width), &mut buffers)?;

        if matches!(model.position(), Some(Position::Rotary(_))) && site.kind != Kind::Cross {
            reporter.show(site, Stage::UnrotatedQuery, query_width, buffers.queries);
            reporter.show(site, Stage::UnrotatedKey, kv_width, buffers.keys);
            rotate(buffers.queries, query_width, memory.position, config.head_dim);
            rotate(buffers.keys, kv_width, memory.position, config.head_dim);
        }
        reporter.show(site, Stage::Query, query_width, buffers.queries);
        reporter.show(site, Stage::Key, kv_width, buffers.keys);
        reporter.show(site, Stage::Value, kv_width, buffers.values);

        let scores = Shape::new(config.heads, tokens, cached + new_keys);
        let bias = model
            .has_position_bias(site)
            .then(|| Tensor::new(&memory.position[..scores.elements()?], scores));
        let bias = bias.transpose()?.map(Mask::Additive);
        let watch = reporter.observer.wants_weights(site);
        let watcher = watch.then_some(Watcher {
            observer: reporter.observer,
            site,
            first: reporter.first,
            row: memory.row,
        });
        Cache::new(plan, memory.cache, site, cached).attend(&layer, &mut buffers, bias, watcher)?;

        for ablated in model.ablated().iter().filter(|head| head.site == site) {
            let heads = buffers.joined.chunks_exact_mut(config.head_dim);
            heads.skip(ablated.head).step_by(config.heads).for_each(|output| output.fill(0.0));
        }
        reporter.show(site, Stage::Joined, query_width, buffers.joined);
        Ok(layer.finish(buffers.joined, MatrixMut::new(memory.branch, tokens, config.width)?)?)
    }

    /// Replaces the branch with the feed-forward network's output.
    fn feed_forward(&mut self, site: Site) -> Result<(), Error> {
        let (model, slot) = (self.model, |part| Slot::Block(site, part));
        let len = self.tokens * self.config.inner;
        let (inner, rest) = self.memory.work.split_at_mut(len);
        project(model, slot(Part::Up), self.memory.branch, inner)?;
        if self.config.gated {
            let gate = &mut rest[..len];
            project(model, slot(Part::Gate), self.memory.branch, gate)?;
            self.config.activation.apply(model.backend(), gate);
            multiply(inner, gate);
        } else {
            self.config.activation.apply(model.backend(), inner);
        }
        self.reporter.show(site, Stage::Inner, self.config.inner, inner);
        project(model, slot(Part::Down), inner, self.memory.branch)
    }

    fn show_stream(&mut self, site: Site, stage: Stage) {
        self.reporter.show(site, stage, self.config.width, self.memory.stream);
    }
}

/// The logits of one token of the batch that ran last, counted from its start.
pub(crate) fn logits<'a>(
    model: &Model<'_>,
    memory: Memory<'a>,
    token: usize,
) -> Result<&'a mut [f32], Error> {
    let config = model.config();
    let Config { width, vocab, head_activation, .. } = *config;
    let hidden = &memory.stream[token * width..][..width];
    let vector = &mut memory.branch[..width];
    if config.decoder_layers > 0 {
        vector.copy_from_slice(hidden);
    } else {
        project(model, Slot::HeadDense, hidden, vector)?;
        head_activation.apply(model.backend(), vector);
        norm(model, Slot::HeadNorm, vector, memory.widened)?;
    }
    if config.scale_logits {
        let scale = 1.0 / libm::sqrtf(width as f32);
        vector.iter_mut().for_each(|x| *x *= scale);
    }
    let logits = &mut memory.work[..vocab];
    project(model, Slot::Unembedding, vector, logits)?;
    Ok(logits)
}

/// Applies a linear layer to each vector of `from`.
fn project(model: &Model<'_>, slot: Slot, from: &[f32], to: &mut [f32]) -> Result<(), Error> {
    let linear = model.linear(slot)?;
    let rows = from.len() / linear.inputs();
    let (from, to) =
        (Matrix::new(from, rows, linear.inputs())?, MatrixMut::new(to, rows, linear.outputs())?);
    Ok(linear.apply_on(model.backend(), from, to)?)
}

/// Normalises each of `vectors`, which are as long as `widened`.
fn norm(
    model: &Model<'_>,
    slot: Slot,
    vectors: &mut [f32],
    widened: &mut [f32],
) -> Result<(), Error> {
    let (parameter, config) = (model.parameter(slot)?, model.config());
    parameter.weight.read(widened)?;
    for vector in vectors.chunks_exact_mut(widened.len()) {
        normalise(vector, config.norm, config.epsilon);
        multiply(vector, widened);
    }
    if let Some(bias) = parameter.bias {
        bias.read(widened)?;
        vectors.chunks_exact_mut(widened.len()).for_each(|vector| add(vector, widened));
    }
    Ok(())
}
