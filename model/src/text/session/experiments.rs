//! What a session does only on a PC: task heads, and runs that start partway through the model.

use core::ops::Range;
use std::vec::Vec;

use attnscope_kernel::Mask;

use super::{Session, State};
use crate::text::pass::{self, Variants};
use crate::text::plan::Memory;
use crate::{Error, Kind, Model, Observer, TaskHead};

impl<A: AsMut<[f32]>> Session<A> {
    /// Starts a new sequence partway through the model, in a variant for each of `masks`.
    ///
    /// `entering` has each token's vector as it enters `layer`: the [`Hidden`](crate::Stage::Hidden)
    /// stage of the layer before, or the [`Input`](crate::Stage::Input). With the number of layers
    /// for `layer`, only the final norm runs. A variant's mask applies in every layer, on top of the
    /// model's own.
    ///
    /// The variants lie one after another, so token `t` of variant `v` has the position
    /// `v * tokens + t`, both for `observer` and for the logits. The observer can make them differ
    /// by [replacing](Observer::replace) a stage, and is given no weights.
    ///
    /// ```
    /// use attnscope_model::{Activations, Observer, Plan, Session, Stage, Store, builtin};
    ///
    /// struct Keep(Vec<f32>);
    ///
    /// impl Observer for Keep {
    ///     fn stage(&mut self, seen: Activations<'_>) {
    ///         if (seen.site.layer, seen.stage) == (1, Stage::Hidden) {
    ///             self.0 = seen.values.into();
    ///         }
    ///     }
    /// }
    ///
    /// let checkpoint = builtin::checkpoint();
    /// let (model, mut kept) = (checkpoint.model(), Keep(Vec::new()));
    /// let plan = Plan::new(model.config(), 3, Store::F32)?.with_variants(2);
    /// let mut session = Session::new(plan, vec![0.0; plan.words()])?;
    /// session.decode(&model, &[1, 6, 7], &mut kept)?;
    /// let whole = session.logits(&model, 2)?[9];
    ///
    /// session.resume(&model, 2, &kept.0, &[None, None], &mut ())?;
    /// assert!((session.logit(&model, 3 + 2, 9)? - whole).abs() < 1e-4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model is T5, has no such layer, or the [plan](crate::Plan::with_variants) has no room.
    pub fn resume(
        &mut self,
        model: &Model<'_>,
        layer: usize,
        entering: &[f32],
        masks: &[Option<Mask<'_>>],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let arena = &mut self.arena.as_mut()[self.start..];
        self.state.resume(model, arena, (layer, entering), masks, observer)
    }

    /// One of the [`logits`](Self::logits), at a fraction of the cost of them all.
    ///
    /// # Errors
    ///
    /// As for the logits, or if the model has no such token.
    pub fn logit(&mut self, model: &Model<'_>, position: usize, id: u32) -> Result<f32, Error> {
        let (memory, held) = self.held(model, position..position.saturating_add(1))?;
        pass::logit(model, memory, held.start, id)
    }

    /// A task head's logits for the [`positions`](TaskHead::positions) that it reads: one for each
    /// label, in one row for a text or in a row for each token.
    ///
    /// # Errors
    ///
    /// If `positions` were not in the batch that ran last, or the logits are not finite.
    pub fn task_logits(
        &mut self,
        model: &Model<'_>,
        head: &TaskHead<'_>,
        positions: Range<usize>,
    ) -> Result<Vec<f32>, Error> {
        let ((memory, held), width) = (self.held(model, positions)?, model.config().width);
        pass::task_logits(model, head, &memory.stream[held.start * width..held.end * width])
    }

    /// The memory, and where among its final vectors those of `positions` are.
    fn held(
        &mut self,
        model: &Model<'_>,
        Range { start, end }: Range<usize>,
    ) -> Result<(Memory<'_>, Range<usize>), Error> {
        let State { plan, held, .. } = &self.state;
        self.state.check_floats(model)?;
        let last = end.checked_sub(1).filter(|&last| last >= start).ok_or(Error::Empty)?;
        if let Some(outside) = [start, last].into_iter().find(|it| !held.contains(it)) {
            return Err(Error::Position(outside));
        }
        let memory = plan.divide(&mut self.arena.as_mut()[self.start..]);
        Ok((memory, start - held.start..end - held.start))
    }
}

impl State {
    fn check_floats(&self, model: &Model<'_>) -> Result<(), Error> {
        if self.plan.store == crate::Store::Int8 {
            Err(Error::Integers)
        } else {
            model.numbers(&self.plan).map(drop)
        }
    }

    fn resume(
        &mut self,
        model: &Model<'_>,
        arena: &mut [f32],
        (layer, entering): (usize, &[f32]),
        masks: &[Option<Mask<'_>>],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.check_floats(model)?;
        model.ablated().iter().try_for_each(|&head| model.check_head(head))?;
        let (config, plan) = (model.config(), self.plan);
        let first =
            if config.encoder_layers > 0 { Kind::Encoder } else { Kind::Decoder }.layer(layer);
        if config.layers(Kind::Cross) > 0 || model.has_position_bias(first) {
            return Err(Error::Config("a resumed model has one stack, and no bias by distance"));
        }
        let within = |what, value, least, most| {
            let outside = Error::Size { what, value, least, most };
            if (least..=most).contains(&value) { Ok(()) } else { Err(outside) }
        };
        let tokens = entering.len() / config.width;
        within("layer", layer, 0, config.layers(first.kind))?;
        within(
            "number of values after the last whole vector",
            entering.len() % config.width,
            0,
            0,
        )?;
        within("number of tokens", tokens, 1, plan.tokens())?;
        within("number of variants", masks.len(), 1, plan.batch() / tokens)?;

        let (variants, all) = (Variants { plan: &plan, tokens, masks }, 0..tokens * masks.len());
        (self.source, self.decoded, self.held) = (0, 0, 0..0);
        variants.run(pass::batch(model, &plan, arena, all.clone(), observer), first, entering)?;
        self.held = all;
        Ok(())
    }
}
