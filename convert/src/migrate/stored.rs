//! Reads the tensors of a version 2 image as floats, whichever way they were stored.

use anyhow::{Context, Result, ensure};
use attnscope_kernel::Weights;
use attnscope_kernel::int8::Multiplier;
use attnscope_model::Activation;
use attnscope_model::internal::{Element, Entry};

/// The last byte of a tensor's id.
#[derive(Clone, Copy)]
pub enum Role {
    Weight = 0,
    Bias = 1,
    Multipliers = 2,
    Ranges = 3,
    Table = 4,
    Constants = 5,
}

/// The id of a slot's weight, to which a [`Role`] is added for its other tensors.
pub type Slot = u32;

/// An image's directory, and the data that it describes.
pub struct Stored<'a> {
    pub entries: Vec<Entry>,
    pub data: &'a [u8],
}

/// Says that an 8-bit input `n` of a layer stands for `centre + n · unit`.
#[derive(Clone, Copy)]
pub struct Narrowed {
    pub centre: f64,
    pub unit: f64,
}

/// A linear layer's `[outputs][inputs]` weights or a norm's gains, and any biases.
pub type Module = (Vec<f32>, Option<Vec<f32>>);

impl Stored<'_> {
    /// The element of its weights.
    pub fn element(&self) -> Option<Element> {
        let first = self.entries.first()?;
        if first.scales > 0 { Some(Element::I8) } else { Element::from_code(first.element) }
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.entry(slot).is_some()
    }

    fn entry(&self, id: u32) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// A tensor's numbers as they are stored, if it is there.
    fn optional(&self, slot: Slot, role: Role) -> Result<Option<Vec<f64>>> {
        let id = slot + role as u32;
        let read = |entry: &Entry| {
            let (element, len) = (
                Element::from_code(entry.element)?,
                entry.shape.rows.checked_mul(entry.shape.cols)?,
            );
            let bytes = self.data.get(entry.offset..)?.get(..len.checked_mul(element.size())?)?;
            let Some(dtype) = element.float() else {
                let signed = |bytes: &[u8]| {
                    let bits =
                        bytes.iter().rev().fold(0_i64, |bits, &byte| bits << 8 | i64::from(byte));
                    let spare = i64::BITS as usize - 8 * bytes.len();
                    (bits << spare >> spare) as f64
                };
                return Some(bytes.chunks(element.size()).map(signed).collect());
            };
            let mut values = vec![0.0; len];
            Weights::from_le_bytes(dtype, bytes).ok()?.read(&mut values).ok()?;
            Some(values.into_iter().map(f64::from).collect())
        };
        let read = self.entry(id).map(read);
        read.map(|values| values.with_context(|| format!("its tensor {id:#x} is damaged")))
            .transpose()
    }

    pub fn get(&self, slot: Slot, role: Role, len: usize) -> Result<Vec<f64>> {
        let values = self.optional(slot, role)?.filter(|values| values.len() == len);
        values.with_context(|| {
            format!("its tensor {:#x} is missing, or of another size", slot + role as u32)
        })
    }

    /// What one unit of a slot's result stands for. In floats, that is 1.
    pub fn scale(&self, slot: Slot) -> f64 {
        let entry = self.entry(slot).filter(|entry| entry.scales > 0);
        let bytes = entry.and_then(|entry| self.data.get(entry.scales_offset..)?.first_chunk());
        bytes.map_or(1.0, |&bytes| f32::from_le_bytes(bytes).into())
    }

    /// A table, or the class token.
    pub fn table(&self, slot: Slot, len: usize) -> Result<Vec<f32>> {
        Ok(times(&self.get(slot, Role::Weight, len)?, self.scale(slot)))
    }

    /// A table of bytes with a multiplier for each row.
    pub fn scaled_rows(&self, slot: Slot, [rows, cols]: [usize; 2]) -> Result<Module> {
        let bytes = self.get(slot, Role::Weight, rows * cols)?;
        let each = bytes.chunks(cols).zip(self.get(slot, Role::Multipliers, rows)?);
        Ok((
            each.flat_map(|(row, bits)| times(row, multiplier(bits) * self.scale(slot))).collect(),
            None,
        ))
    }

    fn biases(&self, slot: Slot, len: usize, factor: f64) -> Result<Option<Vec<f32>>> {
        let biases = self.entry(slot + Role::Bias as u32).map(|_| self.get(slot, Role::Bias, len));
        Ok(biases.transpose()?.map(|biases| times(&biases, factor)))
    }

    pub fn norm(&self, slot: Slot, width: usize) -> Result<Module> {
        let mut factor = self.scale(slot);
        if self.element() == Some(Element::I8) {
            factor *=
                (15.0 - self.get(slot, Role::Constants, 3)?[0]).exp2() / (width as f64).sqrt();
        }
        let gains = times(&self.get(slot, Role::Weight, width)?, factor);
        Ok((gains, self.biases(slot, width, self.scale(slot))?))
    }

    pub fn float_layer(&self, slot: Slot, [outputs, inputs]: [usize; 2]) -> Result<Module> {
        Ok((self.table(slot, outputs * inputs)?, self.biases(slot, outputs, 1.0)?))
    }

    /// The scale of each of the stem's channels, before they are narrowed.
    pub fn input_scales(&self, stem: Slot, channels: usize) -> Result<Vec<f64>> {
        let bits = self.get(stem, Role::Constants, channels)?;
        Ok(bits.into_iter().map(|bits| f32::from_bits(bits as i32 as u32).into()).collect())
    }

    /// How a layer narrows 16-bit channels that have these `scales`.
    pub fn narrowing(&self, slot: Slot, scales: &[f64]) -> Result<Vec<Narrowed>> {
        let ranges = self.get(slot, Role::Ranges, 2 * scales.len())?;
        let narrowed = |(range, scale): (&[f64], &f64)| Narrowed {
            centre: range[0] * scale,
            unit: scale * 32768.0 / range[1].max(1.0),
        };
        Ok(ranges.chunks(2).zip(scales).map(narrowed).collect())
    }

    /// The layer in floats that one in integers stands for, if a unit of its sums is `sums`. A
    /// convolution's inputs are `narrowing`'s several times over.
    pub fn integer_layer(
        &self,
        slot: Slot,
        [outputs, inputs]: [usize; 2],
        narrowing: &[Narrowed],
        sums: f64,
    ) -> Result<Module> {
        let bytes = self.get(slot, Role::Weight, outputs * inputs)?;
        let multipliers = self.get(slot, Role::Multipliers, outputs)?;
        let (mut weights, mut biases) = (Vec::new(), self.get(slot, Role::Bias, outputs)?);
        for ((row, bits), bias) in bytes.chunks(inputs).zip(multipliers).zip(&mut biases) {
            let factor = multiplier(bits) * sums;
            *bias *= factor;
            for (byte, input) in row.iter().zip(narrowing.iter().cycle()) {
                weights.push(byte * factor / input.unit);
                *bias -= byte * factor / input.unit * input.centre;
            }
        }
        Ok((times(&weights, 1.0), Some(times(&biases, 1.0))))
    }

    /// What a unit of a layer's sums stands for, when `factor` times an activation follows them.
    ///
    /// An image does not say, but its table of the activation does: point `i` is the result for
    /// `256 · (i − 128)` units, and each activation only rises above 0.
    pub fn before_activation(
        &self,
        slot: Slot,
        activation: Activation,
        factor: f64,
    ) -> Result<f64> {
        let table = self.get(slot, Role::Table, 257)?;
        let point = (129..257).rfind(|&point| table[point] < i16::MAX.into()).unwrap_or(129);
        let wanted = table[point] * self.scale(slot) / factor;
        ensure!(wanted >= 0.0, "the table beside its tensor {slot:#x} is damaged");
        // No activation is above its argument, or below half of it.
        let (mut low, mut high) = (wanted, 2.0 * wanted);
        for _ in 0..30 {
            let mut x = [low.midpoint(high) as f32];
            activation.apply(&mut x);
            let middle = low.midpoint(high);
            (low, high) = if f64::from(x[0]) < wanted { (middle, high) } else { (low, middle) };
        }
        Ok(low / (256 * (point - 128)) as f64)
    }
}

fn multiplier(bits: f64) -> f64 {
    Multiplier::from_bits(bits as i32 as u32).to_f32().into()
}

fn times(values: &[f64], factor: f64) -> Vec<f32> {
    values.iter().map(|value| (value * factor) as f32).collect()
}
