//! The one place where a stage leaves the forward pass, to be replaced and read.

use super::watcher::Watcher;
use crate::ops::vector::rows;
use crate::{Activations, ActivationsMut, HeadId, Model, Observer, Site, Stage};

/// A pass's observers: the model's own ablation, and then the caller's.
pub(crate) struct Reporter<'a> {
    model: &'a Model<'a>,
    pub observer: &'a mut dyn Observer,
    /// The position of the batch's first token.
    first: usize,
}

impl<'a> Reporter<'a> {
    pub fn new(model: &'a Model<'a>, observer: &'a mut dyn Observer, first: usize) -> Self {
        Self { model, observer, first }
    }

    /// What shows the observer an attention's weights in `row`, if it wants them.
    pub fn watcher<'w>(
        &'w mut self,
        model: &Model<'_>,
        site: Site,
        row: &'w mut [f32],
    ) -> Option<Watcher<'w>> {
        let causal =
            self.observer.wants_weights(site).then(|| model.attention_rules(site).causal)?;
        Some(Watcher { observer: self.observer, site, first: self.first, causal, row })
    }

    /// `values` must be the very buffer that the pass goes on from, or a replacement would be lost.
    pub fn report(&mut self, site: Site, stage: Stage, width: usize, values: &mut [f32]) {
        if values.is_empty() {
            return;
        }
        let first = self.first;
        let (heads, head_dim) = (self.model.ablated(), self.model.config().head_dim);
        Ablation { heads, head_dim }.replace(ActivationsMut { site, stage, first, width, values });
        self.observer.replace(ActivationsMut { site, stage, first, width, values });
        self.observer.stage(Activations { site, stage, first, width, values });
    }
}

/// Replaces some heads' outputs with zeros.
struct Ablation<'a> {
    heads: &'a [HeadId],
    head_dim: usize,
}

impl Observer for Ablation<'_> {
    fn replace(&mut self, activations: ActivationsMut<'_>) {
        let ActivationsMut { site, stage: Stage::Joined, width, values, .. } = activations else {
            return;
        };
        for ablated in self.heads.iter().filter(|head| head.site == site) {
            let head = ablated.head * self.head_dim..(ablated.head + 1) * self.head_dim;
            for token in rows(values, width) {
                token.get_mut(head.clone()).unwrap_or_default().fill(0.0);
            }
        }
    }
}
