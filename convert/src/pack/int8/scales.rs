//! Chooses the power of two that the result of each slot counts.
//!
//! Most stages have a bound that no text can pass, which follows from the weights. Only a layer's
//! inner vector and the sums in the residual stream take their room from calibration.

use std::collections::BTreeMap;

use attnscope_model::Error;
use attnscope_model::internal::format::Channel;
use attnscope_model::internal::{Fault, Part, Role, Slot, tensor_id};

use super::source::{Source, input_of};
use crate::quantise::weights::Input;
use crate::quantise::{Range, exponent_for};

/// Rounding may take a result a little past the bound of its floats.
const ROUNDING: f64 = 1.1;

/// What is known of one slot's input and of its result, besides its weights.
#[derive(Clone, Default)]
pub(crate) struct Seen {
    /// The mean of each input, if it is known.
    pub means: Vec<f64>,
    /// Other means, for the outputs whose accuracy matters most on some inputs.
    pub own_means: BTreeMap<usize, Vec<f64>>,
    /// The size that a result without a bound must have room for. That of an output or a down
    /// projection also holds its residual sum.
    pub room: f64,
    /// How far each channel of the keys or of the values reaches.
    pub ranges: Vec<Range>,
}

impl Seen {
    /// The `width` inputs of one of a layer's outputs. One whose mean is not known is taken to have none.
    pub(super) fn inputs(&self, output: usize, width: usize, channel: Channel) -> Vec<Input> {
        let means = self.own_means.get(&output).unwrap_or(&self.means);
        (0..width)
            .map(|at| Input { channel, mean: means.get(at).copied().unwrap_or(0.0) })
            .collect()
    }
}

/// The exponents of one slot.
#[derive(Clone, Copy)]
pub(super) struct Exponents {
    pub input: i32,
    /// Of a layer's results before any activation or gate.
    pub sums: i32,
    /// Of the stage that is made of them.
    pub stage: i32,
}

pub(super) struct Scales {
    /// By the id of each slot's weight: the exponents of its sums and of its stage.
    made: BTreeMap<u32, [i32; 2]>,
}

impl Scales {
    pub fn new(source: &Source<'_>, seen: &dyn Fn(Slot) -> Seen) -> Result<Self, Error> {
        let (config, mut scales) = (source.config(), Self { made: BTreeMap::new() });
        // Any rows of the tables may meet.
        let mut tables = 0.0;
        for &(slot, _) in source.slots.iter().filter(|(slot, _)| slot.is_table()) {
            tables += peak(&source.read(slot)?.0);
        }
        // A gate comes before the layer that it gates.
        for &(slot, _) in &source.slots {
            let room = match slot {
                _ if slot.is_table() => tables,
                _ if slot.is_norm() => norm_bound(source, slot)?,
                Slot::Block(_, Part::Output | Part::Down) => seen(slot).room / ROUNDING,
                // RoPE can put all of a pair's length in one of its values.
                Slot::Block(site, Part::Query | Part::Key) if config.rotary_at(site).is_some() => {
                    layer_bound(source, slot)? * std::f64::consts::SQRT_2
                }
                _ => layer_bound(source, slot)?,
            };
            let sums = fitting(ROUNDING * room);
            let stage = match slot {
                Slot::Block(site, Part::Up) if config.gated => {
                    let product = sums + scales.stage(Slot::Block(site, Part::Gate));
                    fitting(seen(slot).room).clamp(product, product + 15)
                }
                // No activation is larger than its input.
                Slot::Block(_, Part::Up) => fitting(seen(slot).room).min(sums),
                _ => sums,
            };
            scales.made.insert(key(slot), [sums, stage]);
        }
        scales.coarsen_sums(source);
        Ok(scales)
    }

    /// Makes each residual sum at least as coarse as the stream that it is added to.
    fn coarsen_sums(&mut self, source: &Source<'_>) {
        let config = source.config();
        for site in config.sites() {
            for (part, [norm, layer]) in [
                (Part::Output, [Part::AttentionNorm, Part::Query]),
                (Part::Down, [Part::FeedForwardNorm, Part::Up]),
            ] {
                let reader = Slot::Block(site, if config.norm_first { norm } else { layer });
                let stream = input_of(config, reader).map_or(i32::MIN, |slot| self.stage(slot));
                let exponent = self.stage(Slot::Block(site, part)).max(stream);
                self.made.insert(key(Slot::Block(site, part)), [exponent; 2]);
            }
        }
    }

    fn stage(&self, slot: Slot) -> i32 {
        self.made[&key(slot)][1]
    }

    pub fn of(&self, source: &Source<'_>, slot: Slot) -> Exponents {
        let [sums, stage] = self.made[&key(slot)];
        let input = input_of(source.config(), slot).map_or(0, |input| self.stage(input));
        Exponents { input, sums, stage }
    }
}

fn key(slot: Slot) -> u32 {
    tensor_id(slot, Role::Weight)
}

/// The exponent at which `room` just fits, held so that a product of two is still a `Scale`.
fn fitting(room: f64) -> i32 {
    exponent_for(room).clamp(-30, 24)
}

fn peak(values: &[f32]) -> f64 {
    values.iter().fold(0.0, |peak, &x| f64::from(x.abs()).max(peak))
}

/// Before its gains, a normalised vector is no longer than the root of its width.
fn norm_bound(source: &Source<'_>, slot: Slot) -> Result<f64, Error> {
    let (gains, biases) = source.read(slot)?;
    Ok(peak(&gains) * (gains.len() as f64).sqrt() + peak(&biases.unwrap_or_default()))
}

/// The most that a layer can make of what a norm gives it, by the Cauchy–Schwarz inequality.
fn layer_bound(source: &Source<'_>, slot: Slot) -> Result<f64, Error> {
    let (gains, shifts) = source.read(input_of(source.config(), slot).ok_or(Fault::Damaged)?)?;
    let ((weights, biases), shifts) = (source.read(slot)?, shifts.unwrap_or_default());
    let bound = |(at, row): (usize, &[f32])| {
        let terms = |factors: &'_ [f32]| {
            Vec::from_iter(row.iter().zip(factors).map(|(&a, &b)| f64::from(a) * f64::from(b)))
        };
        let length = terms(&gains).iter().map(|term| term * term).sum::<f64>().sqrt();
        let bias = biases.as_ref().map_or(0.0, |biases| f64::from(biases[at]));
        length * (gains.len() as f64).sqrt() + (terms(&shifts).iter().sum::<f64>() + bias).abs()
    };
    Ok(weights.chunks(gains.len()).enumerate().map(bound).fold(0.0, f64::max))
}
