//! The steps of a layer in floats.

use super::attention;
use super::batch::Batch;
use super::blocks::{Steps, Vectors};
use super::ops::{norm, project};
use crate::ops::vector::{add_and_keep, copy, multiply, take};
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Site, Stage};

impl Steps for Batch<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn should_stop(&mut self) -> bool {
        self.reporter.observer.should_stop()
    }

    fn fork(&mut self) {
        copy(self.memory.branch, self.memory.stream);
    }

    fn norm(&mut self, vectors: Vectors, slot: Slot) -> Result<(), Error> {
        let vectors = match vectors {
            Vectors::Stream => &mut *self.memory.stream,
            Vectors::Branch => self.memory.branch,
        };
        norm(self.model, slot, vectors, self.memory.widened)
    }

    #[inline(always)]
    fn attend(&mut self, site: Site) -> Result<(), Error> {
        attention::project_heads(self, site)?;
        self.attender.attend(self, site)?;
        attention::join_heads(self, site)?;
        Ok(())
    }

    #[inline(never)]
    fn feed_forward(&mut self, site: Site) -> Result<(), Error> {
        let Batch { model, config, tokens, ref mut memory, ref mut reporter, .. } = *self;
        let slot = |part| Slot::Block(site, part);
        let (mut work, len) = (&mut *memory.work, tokens * config.inner);
        let inner = take(&mut work, len);
        let (crew, activation) = (&mut memory.crew, Some(config.activation));
        if config.gated {
            let gate = take(&mut work, len);
            project(model, crew, (slot(Part::Up), None), memory.branch, inner)?;
            project(model, crew, (slot(Part::Gate), activation), memory.branch, gate)?;
            multiply(inner, gate);
        } else {
            project(model, crew, (slot(Part::Up), activation), memory.branch, inner)?;
        }
        reporter.report(site, Stage::Inner, config.inner, inner);
        project(model, crew, (slot(Part::Down), None), inner, memory.branch)
    }

    fn add(&mut self) {
        add_and_keep(self.memory.stream, self.memory.branch);
    }

    fn report(&mut self, vectors: Vectors, site: Site, stage: Stage) {
        match vectors {
            Vectors::Stream => self.report_stream(site, stage),
            Vectors::Branch => self.report_branch(site, stage),
        }
    }
}
