//! The directory of a version 2 image: each tensor's type, shape, place and scales.

use attnscope_kernel::Weights;

use super::id;
use crate::image::element::Element;
use crate::image::error::ImageError;
use crate::image::reader::Reader;
use crate::ops::int8::Scale;
use crate::text::tokenizer::pieces::Word;
use crate::text::weights::integers::{Fault, Integers, Role};
use crate::text::weights::parameter::{Parameter, Parameters};
use crate::text::weights::slot::{Shape, Slot};
use crate::{Config, Error};

/// An [`Entry`] as it is stored.
pub(crate) type Record = [Word; 7];

/// What the directory says of one tensor. Offsets are in bytes from the start of the data.
#[allow(missing_docs, reason = "only `internal` exports it")]
pub struct Entry {
    pub id: u32,
    /// The code of an [`Element`].
    pub element: u32,
    pub shape: Shape,
    pub offset: usize,
    /// One for a weight of integers, which is the scale of what its slot makes. Else none.
    pub scales: usize,
    pub scales_offset: usize,
}

impl Entry {
    /// Reads a record of the directory.
    pub fn decode(record: &Record) -> Self {
        Self::of_words(&record.map(u32::from_le_bytes))
    }

    #[inline(always)]
    fn of_words(&[id, element, sizes @ ..]: &[u32; 7]) -> Self {
        let [rows, cols, offset, scales, scales_offset] = sizes.map(|size| size as usize);
        Self { id, element, shape: Shape { rows, cols }, offset, scales, scales_offset }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Directory<'a> {
    /// In the order of their ids.
    records: &'a [Record],
    data: &'a [u8],
}

impl<'a> Directory<'a> {
    pub const EMPTY: Self = Self { records: &[], data: &[] };

    /// Checks that there is every tensor that the config calls for, and no other.
    pub(crate) fn new(
        records: &'a [Record],
        data: &'a [u8],
        config: &Config,
    ) -> Result<Self, ImageError> {
        let directory = Self { records, data };
        if !records.is_sorted_by(|a, b| id_of(a) < id_of(b)) {
            return Err(ImageError::Malformed("order of tensors"));
        }
        // The prediction head is there as a whole, or not at all.
        let mut has_head = false;
        for record in records {
            has_head |= directory.check(&Entry::decode(record), config)?.is_head();
        }
        for slot in Slot::all(config) {
            let id = id::of(slot, Role::Weight);
            let is_needed = slot.shape(config).is_some() && (has_head || !slot.is_head());
            if is_needed && directory.find(id).is_none() {
                return Err(ImageError::Tensor { id, fault: "is missing" });
            }
        }
        Ok(directory)
    }

    pub fn get(&self, slot: Slot) -> Result<Parameter<'a>, Error> {
        let weight = self.floats(slot, Role::Weight)?.ok_or(Error::NoPredictions)?;
        Ok(Parameter { weight, bias: self.floats(slot, Role::Bias)?, transposed: None })
    }

    pub fn has_integers(&self) -> bool {
        self.records.first().is_some_and(|record| Entry::decode(record).scales > 0)
    }

    /// Checks one tensor, and gives its slot.
    fn check(&self, entry: &Entry, config: &Config) -> Result<Slot, ImageError> {
        let Entry { id, element: code, .. } = *entry;
        let (slot, role) = id::meaning(id, config).ok_or(ImageError::UnknownTensor(id))?;
        let shape = slot.shape(config).filter(|_| role != Role::Bias || !slot.is_table());
        let shape = shape.ok_or(ImageError::UnknownTensor(id))?;
        let shape = match role {
            Role::Weight => shape,
            _ if role != Role::Bias && !self.has_integers() => {
                return Err(ImageError::UnknownTensor(id));
            }
            Role::Remainder => shape,
            Role::Bias | Role::Multipliers | Role::RemainderMultipliers => {
                Shape { cols: 1, ..shape }
            }
            // The pass checks the lengths of the rest.
            Role::Ranges | Role::Table | Role::Constants => entry.shape,
        };
        let element = Element::from_code(code).ok_or(ImageError::UnknownType { id, code })?;

        let require =
            |holds: bool, fault| holds.then_some(()).ok_or(ImageError::Tensor { id, fault });
        require(entry.shape == shape, "has the wrong shape")?;
        require(self.elements(entry, element).is_some(), "runs past the end")?;
        let scales = usize::from(element.float().is_none() && role == Role::Weight);
        require(element.float().is_none() == self.has_integers(), "mixes floats with integers")?;
        require(entry.scales == scales, "has the wrong number of scales")?;
        let is_scale = |word: &Word| {
            (f32::MIN_POSITIVE.to_bits()..=f32::MAX.to_bits()).contains(&u32::from_le_bytes(*word))
        };
        let is_scaled = self.scales(entry).is_some_and(|scales| scales.iter().all(is_scale));
        require(is_scaled, "has a scale that is missing, not positive or not finite")?;
        Ok(slot)
    }

    fn find(&self, id: u32) -> Option<Entry> {
        let at = self.records.binary_search_by_key(&id, id_of).ok()?;
        self.records.get(at).map(Entry::decode)
    }

    fn floats(&self, slot: Slot, role: Role) -> Result<Option<Weights<'a>>, Error> {
        let Some(entry) = self.find(id::of(slot, role)) else { return Ok(None) };
        // Of what could fail here, only the type was not checked before.
        let floats = Element::from_code(entry.element).and_then(|element| {
            Weights::from_le_bytes(element.float()?, self.elements(&entry, element)?).ok()
        });
        floats.ok_or(Error::Integers).map(Some)
    }

    fn elements(&self, entry: &Entry, element: Element) -> Option<&'a [u8]> {
        let Shape { rows, cols } = entry.shape;
        self.data.get(entry.offset..)?.get(..rows.checked_mul(cols)?.checked_mul(element.size())?)
    }

    /// A tensor's scales, as `f32`s.
    fn scales(&self, entry: &Entry) -> Option<&'a [Word]> {
        Reader(self.data.get(entry.scales_offset..)?).words(entry.scales)
    }
}

/// The tensors of an image of integers. A model over these links nothing that reads floats.
impl Parameters for Directory<'_> {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        Err(self.integers(slot).err().map_or(Error::Integers, Error::from))
    }

    fn integers(&self, slot: Slot) -> Result<Integers<'_>, Fault> {
        // A slot's tensors lie together, since their ids differ only by the role.
        let first = id::of(slot, Role::Weight);
        // An image of integers is aligned, which spares a Cortex-M0 reading each word by its bytes.
        let records: &[[u32; 7]] = bytemuck::try_cast_slice(self.records).unwrap_or_default();
        let start = records.binary_search_by_key(&first, |record| record[0]);
        let records = start.ok().and_then(|start| records.get(start..));
        let absence = || match self.has_integers() {
            true if slot == Slot::HeadDense || slot == Slot::Unembedding => Fault::NoPredictions,
            true => Fault::Damaged,
            false => Fault::Floats,
        };
        let (mut scale, mut tensors) = (Err(Fault::Floats), [&[][..]; Role::ALL.len()]);
        for entry in records.ok_or_else(absence)?.iter().map(Entry::of_words) {
            let Some(tensor) = tensors.get_mut(entry.id.wrapping_sub(first) as usize) else {
                break;
            };
            // A length that wraps is only wrong, and a Cortex-M0 is slow to check a product.
            let size = Element::from_code(entry.element).map_or(0, Element::size);
            let len = entry.shape.rows.wrapping_mul(entry.shape.cols).wrapping_mul(size);
            let bytes = self.data.get(entry.offset..).and_then(|rest| rest.get(..len));
            *tensor = bytes.ok_or(Fault::Damaged)?;
            if let Some(&[bits]) = self.scales(&entry) {
                scale = Ok(Scale::at_least(f32::from_le_bytes(bits)));
            }
        }
        Ok(Integers { scale: scale?, tensors })
    }
}

fn id_of(record: &Record) -> u32 {
    u32::from_le_bytes(record[0])
}
