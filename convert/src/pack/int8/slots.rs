//! Makes each slot's tensors of integers, as the pass in integers reads them.

use attnscope_kernel::int8::Multiplier;
use attnscope_model::int8::{Curve, Scale};
use attnscope_model::internal::{self, Element, Fault, Part, ROTATED_BITS, Role, Shape, Slot};
use attnscope_model::{Activation, Error, Site, Stage};
use bytemuck::{Pod, cast_slice};

use super::calibration::{BACKEND, Calibration};
use super::round::{self, Narrowing, Rounded, Sharing, size, wide_scale};
use super::scales::Scales;
use super::source::Source;
use crate::image::writer::Tensors;

/// Rounds every slot of `source`.
pub(super) fn round_all<'a>(
    source: &'a Source<'a>,
    seen: &'a Calibration<'a>,
) -> Result<Tensors, Error> {
    let (scales, mut tensors) = (Scales::new(source, seen)?, Tensors::new(Element::I8));
    for &(slot, shape) in &source.slots {
        let (weights, biases) = source.read(slot)?;
        let tensors = &mut tensors;
        let mut rounder =
            Rounder { source, seen, scales: &scales, slot, shape, weights, biases, tensors };
        match slot {
            _ if slot.is_table() => rounder.table(),
            _ if slot.is_norm() => rounder.norm(),
            _ => rounder.linear()?,
        }
    }
    Ok(tensors)
}

/// One slot on its way into the image.
struct Rounder<'a> {
    source: &'a Source<'a>,
    seen: &'a Calibration<'a>,
    scales: &'a Scales<'a>,
    slot: Slot,
    shape: Shape,
    weights: Vec<f32>,
    biases: Option<Vec<f32>>,
    tensors: &'a mut Tensors,
}

impl Rounder<'_> {
    fn table(&mut self) {
        let scale = self.scales.tables;
        if self.slot == Slot::Tokens {
            self.put_rounded(&round::table(&self.weights, self.shape.cols, size(scale)), scale);
        } else {
            let used = &self.weights[..self.shape.rows * self.shape.cols];
            self.put_weight(&at_scale(used, scale), scale);
        }
    }

    fn norm(&mut self) {
        let (scales, last) = (self.scales, self.source.last());
        let (input, output) = match self.slot {
            Slot::EmbeddingNorm => (scales.tables, scales.stream),
            Slot::HeadNorm => {
                (scales.at(self.source.head_inner()), scales.at(self.source.head_norm()))
            }
            Slot::Block(site, Part::AttentionNorm) => {
                (scales.stream, scales.at((site, Stage::AttentionNorm)))
            }
            Slot::Block(site, _) => (scales.stream, scales.at((site, Stage::FeedForwardNorm))),
            _ => (scales.stream, scales.at((last, Stage::Output))),
        };
        let (gains, shift) = round::gains(&self.weights, output);
        self.put_weight(&gains, output);
        if let Some(biases) = self.biases.take() {
            self.put(Role::Bias, 1, &at_scale(&biases, output));
        }
        let epsilon = f64::from(self.source.config().epsilon) * gains.len() as f64;
        let epsilon = (epsilon / (size(input) * size(input))).round() as u64;
        self.put(Role::Constants, 1, &[shift, epsilon as u32, (epsilon >> 32) as u32]);
    }

    fn linear(&mut self) -> Result<(), Error> {
        let (source, scales, slot) = (self.source, self.scales, self.slot);
        let (config, point) = (source.config(), source.input_of(slot).ok_or(Fault::Damaged)?);
        let is_tied = slot == Slot::Unembedding
            && source.has(Slot::Tokens)
            && source.read(Slot::Tokens)?.0 == self.weights;
        let sharing = if is_tied { Sharing::Even } else { Sharing::Balanced };
        let input = self.seen.stages.get(&point).ok_or(Fault::Damaged)?;
        let narrowing = Narrowing::new(input, self.seen.samples, |_| scales.at(point), sharing);

        let plain = |scale| (size(scale), scale);
        let (sums, scale) = match slot {
            Slot::Block(site, Part::Query) => self.queries(site),
            Slot::Block(site, Part::Key) => self.before_rope(site, Stage::Key),
            Slot::Block(site, Part::Value) => plain(scales.at((site, Stage::Value))),
            Slot::Block(site, Part::Up) if config.gated => self.gated(site),
            Slot::Block(site, Part::Up) => {
                let scale = scales.at((site, Stage::Inner));
                (self.put_curve(config.activation, scale), scale)
            }
            Slot::Block(site, Part::Gate) => {
                let scale = self.gate_scale(site);
                (self.put_curve(config.activation, scale), scale)
            }
            Slot::Block(..) => plain(scales.stream),
            Slot::HeadDense => {
                let scale = scales.at(source.head_inner());
                (self.put_curve(config.head_activation, scale), scale)
            }
            _ => plain(wide_scale(self.seen.peak_of_sums(slot))),
        };
        self.put_linear(&narrowing, sums, scale);
        Ok(())
    }

    /// Puts what the attention needs beside its queries. Like the next two, it gives the scale of the
    /// layer's sums, and that of the stage which is made of them.
    fn queries(&mut self, site: Site) -> (f64, Scale) {
        let (model, config) = (self.source.model, self.source.config());
        let [query, key] =
            [Stage::Query, Stage::Key].map(|stage| size(self.scales.at((site, stage))));
        self.put(
            Role::Constants,
            1,
            &[multiplier(query * key * f64::from(model.attention_rules(site).scale))],
        );
        if let Some(rotary) = model.config().rotary_at(site) {
            let mut angles = vec![0.0; config.positions * config.head_dim];
            internal::fill_angles(rotary, config.head_dim, &mut angles);
            self.put(
                Role::Table,
                config.head_dim,
                &at_scale(&angles, Scale::at_least(1.0 / 16384.0)),
            );
        }
        self.before_rope(site, Stage::Query)
    }

    fn before_rope(&self, site: Site, stage: Stage) -> (f64, Scale) {
        let scale = self.scales.at((site, stage));
        let extra_bits =
            if self.source.model.config().rotary_at(site).is_some() { ROTATED_BITS } else { 0 };
        (size(scale.shifted(-extra_bits)), scale)
    }

    /// Takes the finest scale that holds the sums, of those whose product with the gate's is the
    /// inner vector's but for a shift.
    fn gated(&mut self, site: Site) -> (f64, Scale) {
        let scale = self.scales.at((site, Stage::Inner));
        let sums = |shift: u32| size(scale) / size(self.gate_scale(site)) / f64::from(1 << shift);
        let needed = size(wide_scale(self.seen.peak_of_sums(self.slot)));
        let shift = (0..31).rfind(|&shift| sums(shift) >= needed).unwrap_or(0);
        let sums = sums(shift);
        self.put(Role::Constants, 1, &[shift]);
        (sums, scale)
    }

    /// No activation is larger than its input, so the gate's sums and their activations share this.
    fn gate_scale(&self, site: Site) -> Scale {
        wide_scale(self.seen.peak_of_sums(Slot::Block(site, Part::Gate)))
    }

    /// Puts the table of an activation, and gives the scale of the sums that it takes.
    fn put_curve(&mut self, activation: Activation, output: Scale) -> f64 {
        let input = wide_scale(self.seen.peak_of_sums(self.slot));
        let function = |mut x| {
            activation.apply_on(BACKEND, core::slice::from_mut(&mut x));
            x
        };
        self.put(Role::Table, 1, &Curve::tabulate(function, input, output));
        size(input)
    }

    fn put_linear(&mut self, narrowing: &Narrowing, sums: f64, scale: Scale) {
        let (weights, biases) = (&self.weights, self.biases.as_deref());
        let rounded = round::linear(weights, biases, self.shape.cols, narrowing, sums);
        self.put_rounded(&rounded, scale);
        self.put(Role::Bias, 1, &rounded.biases);
        // These read what was narrowed for the queries, or for the layer that they gate.
        if !matches!(self.slot, Slot::Block(_, Part::Key | Part::Value | Part::Gate)) {
            self.put(Role::Ranges, 2, narrowing.ranges.as_flattened());
        }
    }

    fn put_rounded(&mut self, rounded: &Rounded, scale: Scale) {
        self.put_weight(&rounded.weights, scale);
        let multipliers = Vec::from_iter(rounded.factors.iter().copied().map(multiplier));
        self.put(Role::Multipliers, 1, &multipliers);
    }

    fn put_weight<T: Pod>(&mut self, values: &[T], scale: Scale) {
        self.put_tensor(Role::Weight, self.shape.cols, values, Some(scale));
    }

    fn put<T: Pod>(&mut self, role: Role, cols: usize, values: &[T]) {
        self.put_tensor(role, cols, values, None);
    }

    fn put_tensor<T: Pod>(&mut self, role: Role, cols: usize, values: &[T], scale: Option<Scale>) {
        let element = match size_of::<T>() {
            1 => Element::I8,
            2 => Element::I16,
            _ => Element::I32,
        };
        let (shape, bytes) = (Shape { rows: values.len() / cols, cols }, cast_slice(values));
        self.tensors.put((self.slot, role), element, shape, bytes, scale.map(Scale::get));
    }
}

fn at_scale(values: &[f32], scale: Scale) -> Vec<i16> {
    values.iter().map(|&value| scale.to_integer(value)).collect()
}

fn multiplier(factor: f64) -> u32 {
    Multiplier::new((factor as f32).min(f32::MAX)).unwrap_or(Multiplier::ZERO).to_bits()
}
