//! The flash image of a network, which is always in version 2.

use super::design::Design;
use super::fields::{name, read_network};
use crate::Error;
use crate::image::contents::as_name;
use crate::image::envelope::Envelope;
use crate::image::error::ImageError;
use crate::image::v2::directory::Entry;
use crate::image::v2::{self, Directory, id};
use crate::text::weights::integers::Role;
use crate::text::weights::parameter::{Parameter, Parameters};
use crate::text::weights::slot::Slot;
use crate::text::wordpiece::Word;

/// A network's design, and where its tensors are.
#[derive(Clone, Copy)]
pub(crate) struct NetworkImage<'a> {
    /// All of it, from the magic on.
    pub bytes: &'a [u8],
    pub design: Design,
    pub directory: Directory<'a>,
}

impl<'a> NetworkImage<'a> {
    /// Checks everything.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        Envelope::open(bytes, v2::VERSION)?;
        let image = Self::parse_trusted(bytes)?;
        name(image.bytes).and_then(as_name).ok_or(ImageError::Malformed("name"))?;
        image.design.check().map_err(ImageError::Config)?;
        image.directory.check_network(&image.design)?;
        Ok(image)
    }

    /// Reads the fields, and leaves every other check to the run.
    #[inline]
    pub fn parse_trusted(bytes: &'a [u8]) -> Result<Self, ImageError> {
        let Envelope { version, bytes, .. } = Envelope::open_trusted(bytes, v2::VERSION)?;
        if version != v2::VERSION {
            return Err(ImageError::NotANetwork);
        }
        let (design, directory) = read_network(bytes)?;
        if !bytes.as_ptr().cast::<f32>().is_aligned() {
            return Err(ImageError::Misaligned);
        }
        Ok(Self { bytes, design, directory })
    }

    pub fn name(&self) -> &'a str {
        name(self.bytes).and_then(as_name).unwrap_or_default()
    }

    pub fn checksum(&self) -> u32 {
        Envelope::open_trusted(self.bytes, v2::VERSION).map_or(0, |envelope| envelope.checksum)
    }

    pub fn has_integers(&self) -> bool {
        self.directory.has_integers()
    }
}

impl Parameters for NetworkImage<'_> {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        self.directory.get_aligned(slot)
    }
}

impl Directory<'_> {
    /// Checks that there is every tensor that a network calls for, and no other.
    fn check_network(&self, design: &Design) -> Result<(), ImageError> {
        self.check_order()?;
        for record in self.records {
            let entry = Entry::decode(record);
            let (slot, role) =
                meaning(entry.id, design).ok_or(ImageError::UnknownTensor(entry.id))?;
            self.check_as(&entry, (slot, role), design.shape(slot))?;
            if !entry.offset.is_multiple_of(size_of::<Word>()) {
                return Err(ImageError::Tensor { id: entry.id, fault: "is not aligned" });
            }
        }
        let mut ids = design.slots().map(|(slot, _)| id::of(slot, Role::Weight));
        let missing = ids.find(|&id| self.find(id).is_none());
        missing.map_or(Ok(()), |id| Err(ImageError::Tensor { id, fault: "is missing" }))
    }
}

/// The tensor that an id stands for, if it is one in this network.
fn meaning(id: u32, design: &Design) -> Option<(Slot, Role)> {
    let own = [Slot::Stem, Slot::ClassToken].into_iter();
    let mut own = own.flat_map(|slot| Role::ALL.map(|role| (slot, role)));
    own.find(|&(slot, role)| id::of(slot, role) == id).or_else(|| id::meaning(id, &design.config()))
}
