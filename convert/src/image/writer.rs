//! Lays out an image's tensors, and seals it with its length and checksum.

use std::collections::BTreeMap;

use attnscope_kernel::Weights;
use attnscope_model::Error;
use attnscope_model::internal::tags::{INTEGER_VERSION, VERSION};
use attnscope_model::internal::{
    ALIGN, CRC, Element, MAGIC, PREAMBLE, Parameter, Parameters, Role, Shape, Slot,
};

/// A model's tensors, laid out as they will be at the end of an image.
pub(crate) struct Tensors {
    pub element: Element,
    pub placed: Vec<Placed>,
    /// In an image of integers, these take the place of `placed`.
    pub typed: Vec<Typed>,
    data: Vec<u8>,
    /// The offset of each typed tensor, by its bytes.
    known: BTreeMap<Vec<u8>, usize>,
}

/// Where a slot's weight and bias are, in bytes from the first tensor.
pub(crate) struct Placed {
    pub slot: Slot,
    pub shape: Shape,
    pub weight: usize,
    pub bias: Option<usize>,
}

/// One of a slot's tensors, with a type of its own.
pub(crate) struct Typed {
    pub slot: Slot,
    pub role: Role,
    pub element: Element,
    pub shape: Shape,
    pub offset: usize,
    /// The offset of its one scale, if it has one.
    pub scale: Option<usize>,
}

impl Tensors {
    pub fn new(element: Element) -> Self {
        Self {
            element,
            placed: Vec::new(),
            typed: Vec::new(),
            data: Vec::new(),
            known: BTreeMap::new(),
        }
    }

    /// Adds a typed tensor. Those that are equal, as tied embeddings are, share their bytes.
    pub fn put(
        &mut self,
        (slot, role): (Slot, Role),
        element: Element,
        shape: Shape,
        bytes: &[u8],
        scale: Option<f32>,
    ) {
        let (offset, scale) =
            (self.share(bytes), scale.map(|scale| self.share(&scale.to_le_bytes())));
        self.typed.push(Typed { slot, role, element, shape, offset, scale });
    }

    fn share(&mut self, bytes: &[u8]) -> usize {
        let offset = self.known.get(bytes).copied().unwrap_or_else(|| self.append(bytes));
        self.known.insert(bytes.into(), offset);
        offset
    }

    /// Appends a tensor's bytes at an aligned offset, and returns that.
    pub fn append(&mut self, bytes: &[u8]) -> usize {
        let offset = align(&mut self.data);
        self.data.extend(bytes);
        offset
    }
}

/// Tensors of floats can run before they are in an image, which is how integers are calibrated.
impl Parameters for Tensors {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        let placed = self.placed.iter().find(|placed| placed.slot == slot);
        let &Placed { shape, weight, bias, .. } = placed.ok_or(Error::NoPredictions)?;
        let dtype = self.element.float().ok_or(Error::Integers)?;
        let at = |offset: usize, len: usize| {
            Weights::from_le_bytes(dtype, &self.data[offset..][..len * self.element.size()])
        };
        let bias = bias.map(|offset| at(offset, shape.rows)).transpose()?;
        Ok(Parameter { weight: at(weight, shape.rows * shape.cols)?, bias, transposed: None })
    }
}

/// An image up to its tensors. A size may be cut to 32 bits, since [`finish`](Self::finish) refuses
/// any image in which one does not fit.
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    /// The start of an image whose weights are of this type.
    pub fn new(element: Element) -> Self {
        let mut image = Self(MAGIC.into());
        image.words([if element.float().is_some() { VERSION } else { INTEGER_VERSION }, 0, 0]);
        image
    }

    pub fn words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.0.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }

    /// Appends the tensors, and fills in the length and the checksum. `None` if it is over 4 GiB.
    pub fn finish(mut self, tensors: &Tensors) -> Option<Vec<u8>> {
        let len = u32::try_from(align(&mut self.0) + tensors.data.len()).ok()?;
        self.0.extend(&tensors.data);
        let seal = [len, CRC.checksum(&self.0[PREAMBLE..])].map(u32::to_le_bytes);
        self.0[PREAMBLE - 8..PREAMBLE].copy_from_slice(seal.as_flattened());
        Some(self.0)
    }
}

/// Pads `bytes` to where a tensor may start, and returns that offset.
fn align(bytes: &mut Vec<u8>) -> usize {
    bytes.resize(bytes.len().next_multiple_of(ALIGN), 0);
    bytes.len()
}
