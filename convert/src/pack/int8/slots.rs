//! Makes each slot's tensors of integers, as the pass in integers reads them.

use attnscope_kernel::Backend;
use attnscope_model::int8::{Normaliser, Scale};
use attnscope_model::internal::format::Channel;
use attnscope_model::internal::{self, Element, Part, Role, Shape, Slot};
use attnscope_model::{Activation, Config, Kind, Site};
use bytemuck::{Pod, cast_slice};

use super::scales::{Exponents, Scales, Seen};
use super::source::Source;
use crate::image::writer::Tensors;
use crate::pack::error::PackError;
use crate::quantise::MOST_KEY_DIM;
use crate::quantise::tables::tabulate;
use crate::quantise::weights::{Rounded, gains, multiplier};

/// Fails unless the pass in integers can run this design.
pub(super) fn check_design(config: &Config) -> Result<(), PackError> {
    let widest = config.width.max(config.inner).max(config.heads * config.head_dim);
    let lack = match internal::beyond_integers(config) {
        None if config.head_dim > MOST_KEY_DIM => Some("heads of over 256 dimensions"),
        None if widest > Normaliser::MAX_WIDTH => Some("vectors of over 32,768 values"),
        lack => lack,
    };
    lack.map_or(Ok(()), |lack| Err(PackError::NotInIntegers(lack)))
}

/// Rounds every slot of `source`. Those that are `widened` keep 16 bits of their weights.
pub(crate) fn round_all(
    source: &Source<'_>,
    seen: &dyn Fn(Slot) -> Seen,
    widened: &[Slot],
) -> Result<Tensors, PackError> {
    check_design(source.config())?;
    let (scales, mut tensors) = (Scales::new(source, seen)?, Tensors::new(Element::I8));
    for &(slot, shape) in &source.slots {
        let ((weights, biases), tensors) = (source.read(slot)?, &mut tensors);
        let (exponents, seen) = (scales.of(source, slot), seen(slot));
        let mut rounder = Rounder { source, slot, shape, exponents, seen, tensors };
        match slot {
            _ if slot.is_norm() => rounder.norm(&weights, biases.as_deref()),
            Slot::Positions | Slot::Types => rounder.put_weight(&counts(&weights, exponents.stage)),
            _ => {
                rounder.rows(
                    &weights,
                    biases.as_deref(),
                    widened.contains(&slot) || !may_widen(slot),
                );
                rounder.extras(&scales);
            }
        }
    }
    Ok(tensors)
}

/// One slot on its way into the image.
struct Rounder<'a> {
    source: &'a Source<'a>,
    slot: Slot,
    shape: Shape,
    exponents: Exponents,
    seen: Seen,
    tensors: &'a mut Tensors,
}

impl Rounder<'_> {
    fn norm(&mut self, weights: &[f32], biases: Option<&[f32]>) {
        let Exponents { input, stage, .. } = self.exponents;
        let (gains, shift) = gains(weights, 2_f64.powi(stage));
        self.put_weight(&gains);
        if let Some(biases) = biases {
            self.put(Role::Bias, 1, &counts(biases, stage));
        }
        let epsilon = f64::from(self.source.config().epsilon) * gains.len() as f64;
        let epsilon = (epsilon / 4_f64.powi(input)).round() as u64;
        self.put(Role::Constants, 1, &[shift, epsilon as u32, (epsilon >> 32) as u32]);
    }

    /// A linear layer, or the tokens' table, which is rounded alike so that tied ones share their bytes.
    fn rows(&mut self, weights: &[f32], biases: Option<&[f32]>, is_widened: bool) {
        let [input, output] = [self.exponents.input, self.exponents.sums].map(plain);
        let [mut rounded, mut remainders] = [(); 2].map(|()| Rounded::default());
        for (at, row) in weights.chunks(self.shape.cols).enumerate() {
            let row = Vec::from_iter(row.iter().copied().map(f64::from));
            let bias = biases.map_or(0.0, |biases| biases[at].into());
            let inputs = self.seen.inputs(at, row.len(), input);
            let rest = rounded.add(&row, bias, &inputs, output, !is_widened);
            if is_widened {
                remainders.add(&rest, 0.0, &inputs, output, false);
            }
        }
        self.put_weight(&rounded.weights);
        self.put(Role::Multipliers, 1, &rounded.multipliers);
        if !self.slot.is_table() {
            self.put(Role::Bias, 1, &rounded.biases);
        }
        if is_widened {
            self.put(Role::Remainder, self.shape.cols, &remainders.weights);
            self.put(Role::RemainderMultipliers, 1, &remainders.multipliers);
        }
    }

    /// What the step after a linear layer needs.
    fn extras(&mut self, scales: &Scales) {
        let (config, Exponents { sums, stage, .. }) = (self.source.config(), self.exponents);
        let other = |site, part| scales.of(self.source, Slot::Block(site, part)).stage;
        match self.slot {
            Slot::Block(site, Part::Query) => self.attention(site, stage + other(site, Part::Key)),
            Slot::Block(site, Part::Key | Part::Value) if site.kind == Kind::Decoder => {
                let ends = self.seen.ranges.iter().map(|it| counts(&[it.least, it.most], stage));
                let ranges = Vec::from_iter(ends.map(|it| internal::Range::between(it[0], it[1])));
                self.put::<i16>(Role::Ranges, 2, cast_slice(&ranges));
            }
            Slot::Block(site, Part::Up) if config.gated => {
                self.put(Role::Constants, 1, &[stage - sums - other(site, Part::Gate)]);
            }
            Slot::Block(_, Part::Up | Part::Gate) => self.activation(config.activation),
            Slot::HeadDense => self.activation(config.head_activation),
            _ => {}
        }
    }

    /// `exponent` is that of a query times a key.
    fn attention(&mut self, site: Site, exponent: i32) {
        let (config, scale) = (self.source.config(), self.source.model.attention_rules(site).scale);
        let scores = f64::from(scale) * 2_f64.powi(exponent) / f64::from(i8::MAX);
        self.put(Role::Constants, 1, &[multiplier(scores)]);
        if let Some(rotary) = config.rotary_at(site) {
            let mut angles = vec![0.0; config.positions * config.head_dim];
            internal::fill_angles(rotary, config.head_dim, &mut angles);
            self.put(Role::Table, config.head_dim, &counts(&angles, -14));
        }
    }

    fn activation(&mut self, activation: Activation) {
        let [input, output] = [self.exponents.sums, self.exponents.stage].map(|it| 2_f32.powi(it));
        let (regions, points) = tabulate(|counts| {
            let mut values = Vec::from_iter(counts.iter().map(|count| count * input));
            activation.apply_on(Backend::SCALAR, &mut values);
            values.into_iter().map(|value| f64::from(value / output)).collect()
        });
        self.put(Role::Table, 1, &[cast_slice(&regions), &points[..]].concat());
    }

    fn put_weight<T: Pod>(&mut self, values: &[T]) {
        let scale = 2_f32.powi(self.exponents.stage);
        self.put_tensor(Role::Weight, self.shape.cols, values, Some(scale));
    }

    fn put<T: Pod>(&mut self, role: Role, cols: usize, values: &[T]) {
        self.put_tensor(role, cols, values, None);
    }

    fn put_tensor<T: Pod>(&mut self, role: Role, cols: usize, values: &[T], scale: Option<f32>) {
        let element = match size_of::<T>() {
            1 => Element::I8,
            2 => Element::I16,
            _ => Element::I32,
        };
        let (shape, bytes) = (Shape { rows: values.len() / cols, cols }, cast_slice(values));
        self.tensors.put((self.slot, role), element, shape, bytes, scale);
    }
}

pub(super) fn plain(exponent: i32) -> Channel {
    Channel { exponent, centre: 0 }
}

/// Whether a slot's weights have 8 bits unless it is widened. A head's dense layer always has 16, since
/// it costs the most of any layer in 8, and is small and seldom run.
pub(super) fn may_widen(slot: Slot) -> bool {
    !slot.is_norm() && !matches!(slot, Slot::Positions | Slot::Types | Slot::HeadDense)
}

fn counts(values: &[f32], exponent: i32) -> Vec<i16> {
    let scale = Scale::at_least(2_f32.powi(exponent));
    values.iter().map(|&value| scale.to_integer(value)).collect()
}
