//! A network's flash image, and the one way to run it.

use attnscope_kernel::scratch_len;

use super::format::{Detail, Head, Header, MAX_RESULT, Operation, PortRecord, VERSION, first};
use super::operator::Operator;
use super::port::Port;
use super::run::Program;
use super::values::{Ends, Input, Output, Slices};
use crate::image::envelope::{Envelope, LATEST_VERSION, PREAMBLE};
use crate::image::{ImageError, v2};
use crate::{Error, Kind, Observer};

/// A network's flash image, read in place. The image must start at a multiple of 4 bytes.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    program: Program<'a>,
    inputs: &'a [PortRecord],
    outputs: &'a [PortRecord],
    checksum: u32,
}

/// The `f32`s of a buffer on this target, for an image with this arena, this scratch and these sizes
/// of head. Generated source sizes its buffer with this, and other programs ask [`Network::words`].
#[doc(hidden)]
pub const fn buffer_len(arena: usize, scratch: usize, [key_dim, value_dim]: [usize; 2]) -> usize {
    let kernel = if key_dim == 0 { 0 } else { scratch_len(key_dim, value_dim) };
    arena.saturating_add(if kernel > scratch { kernel } else { scratch })
}

impl<'a> Network<'a> {
    /// Checks the image at the start of `bytes`, which reads every byte once. A program that calls
    /// this can run any network, and so links every operator.
    ///
    /// # Errors
    ///
    /// If the image is damaged, is not a network's, or holds something that this build does not know.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        Self::parse_with(bytes, Operator::ALL)
    }

    /// Like [`parse`](Self::parse), but links only these operators: the `OPERATORS` of generated
    /// source, for instance, to load a retrained network of the same design.
    ///
    /// # Errors
    ///
    /// As for `parse`, or if the network's outputs need another operator.
    pub fn parse_with(bytes: &'a [u8], operators: &'a [&'a Operator]) -> Result<Self, ImageError> {
        let is_linked = |code| operators.iter().any(|operator| operator.code() == code);
        Self::checked(bytes, operators, &is_linked)
    }

    /// Checks an image that is only to be described, and so links no operator.
    #[doc(hidden)]
    pub fn parse_to_describe(bytes: &'a [u8]) -> Result<Self, ImageError> {
        Self::checked(bytes, &[], &Operator::exists)
    }

    fn checked(
        bytes: &'a [u8],
        operators: &'a [&'a Operator],
        is_linked: &dyn Fn(u8) -> bool,
    ) -> Result<Self, ImageError> {
        let envelope = Envelope::open(bytes, LATEST_VERSION)?;
        if envelope.version != VERSION {
            let is_old = envelope.version == v2::VERSION && v2::read::holds_network(envelope.bytes);
            return Err(if is_old { ImageError::OldNetwork } else { ImageError::NotANetwork });
        }
        let network = Self::in_program(bytes, operators)?;
        network.check(is_linked)?;
        Ok(network)
    }

    /// Opens an image that is compiled into the program, which is as safe from damage as the code
    /// beside it. This reads no checksum, so that generated source can afford it on every call.
    #[doc(hidden)]
    #[inline(never)]
    pub fn in_program(bytes: &'a [u8], operators: &'a [&'a Operator]) -> Result<Self, ImageError> {
        let Envelope { version, bytes: image, checksum } = Envelope::open_trusted(bytes, VERSION)?;
        if version != VERSION {
            return Err(ImageError::Version(version));
        }
        if !image.as_ptr().cast::<u32>().is_aligned() {
            return Err(ImageError::Misaligned);
        }
        let open = || {
            let header: &Header = first(image.get(PREAMBLE..)?)?;
            let program =
                Program { image, header, operations: header.operations.of(image)?, operators };
            let (inputs, outputs) = (header.inputs.of(image)?, header.outputs.of(image)?);
            Some(Self { program, inputs, outputs, checksum })
        };
        open().ok_or(ImageError::Malformed("header"))
    }

    /// Checks what a reader relies on. The run checks each access as it makes it.
    fn check(&self, is_linked: &dyn Fn(u8) -> bool) -> Result<(), ImageError> {
        let Program { header, image, operations: mut list, .. } = self.program;
        let mut ports = self.inputs().chain(self.outputs());
        if self.inputs.is_empty() || self.outputs.is_empty() || !ports.all(|port| port.is_valid()) {
            return Err(ImageError::Malformed("list of inputs and outputs"));
        }
        let has_name = header.name.of(image).is_some_and(|name| str::from_utf8(name).is_ok());
        let has_layers = header.layers as usize <= list.len() / size_of::<Head>();
        if !has_name || !has_layers || ![8, 16, 32].contains(&header.weight_bits) {
            return Err(ImageError::Malformed("header"));
        }
        while !list.is_empty() {
            let operation = Operation::take(&mut list).filter(|it| fits(it.head, header));
            let head = operation.ok_or(ImageError::Malformed("list of operations"))?.head;
            let is_needed = head.details & Detail::Outputs.bit() != 0;
            if is_needed && !is_linked(head.operator) {
                return Err(ImageError::NotLinked(head.operator));
            }
        }
        Ok(())
    }

    /// Its name, which is that of the file that it was made from.
    pub fn name(&self) -> &'a str {
        let name = self.program.header.name.of(self.program.image);
        name.and_then(|name| str::from_utf8(name).ok()).unwrap_or("")
    }

    /// The image's own bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.program.image
    }

    /// The CRC-32 in the image, which tells it from another.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// Whether it runs in integers, and so gives the same bits on every processor.
    pub fn has_integers(&self) -> bool {
        self.program.header.weight_bits == 8
    }

    /// Whether `convert --stream` made it, so that a run takes one frame.
    pub fn is_stream(&self) -> bool {
        self.program.header.stream.period != 0
    }

    /// Its inputs, in the graph's order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Port<'a>> + use<'a> {
        self.ports(self.inputs, false)
    }

    /// Its outputs, in the graph's order.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Port<'a>> + use<'a> {
        self.ports(self.outputs, true)
    }

    fn ports(
        &self,
        records: &'a [PortRecord],
        is_output: bool,
    ) -> impl ExactSizeIterator<Item = Port<'a>> + use<'a> {
        let image = self.program.image;
        records.iter().map(move |record| Port { record, image, is_output })
    }

    /// The kind of [`Site`](crate::Site) by which an observer knows its attentions: a decoder's if
    /// all of them are causal, and otherwise an encoder's. Each is a layer, in the graph's order.
    pub fn kind(&self) -> Kind {
        self.program.header.kind()
    }

    /// The `f32`s of the buffer that it runs in on this target.
    pub fn words(&self) -> usize {
        let Header { arena, scratch, head_dims, .. } = *self.program.header;
        buffer_len(arena as usize, scratch as usize, head_dims.map(|dim| dim as usize))
    }

    pub(crate) fn header(&self) -> &'a Header {
        self.program.header
    }

    /// Runs one sample. What is in `buffer` does not matter, and `&mut ()` observes nothing.
    ///
    /// A [stream](Self::is_stream) takes one frame, and keeps its state in `buffer`. Fill that with
    /// zeros to start, or to start again.
    ///
    /// `input` and `output` hold the values of all inputs and of all outputs, one after another, as
    /// `f32`s or `i32`s. To give each its own slice and type, pass a list of
    /// [`Values`](super::Values) or of [`ValuesMut`](super::ValuesMut).
    ///
    /// # Errors
    ///
    /// If a length is wrong, an id is not in its table, a stream is full, or the observer stops the
    /// run. In integers, also if an input or a result is out of range. The outputs are then still written.
    #[inline]
    pub fn run<I: Input, O: Output>(
        &self,
        input: &[I],
        output: &mut [O],
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let ends = &mut Slices { inputs: (input, self.inputs), outputs: (output, self.outputs) };
        self.check_lengths(ends, buffer.len())?;
        self.program.run(self.detail(observer), ends, buffer, observer)
    }

    #[inline(never)]
    fn check_lengths(&self, ends: &mut dyn Ends, words: usize) -> Result<(), Error> {
        let differs = |&(found, needed): &(usize, usize)| found != needed;
        let [inputs, outputs] = ends.counts();
        let each = self.inputs.iter().enumerate();
        let each = each.map(|(at, port)| (ends.input(at).len(), port.size as usize));
        if let Some((found, needed)) = [inputs].into_iter().chain(each).find(differs) {
            return Err(Error::Input { found, needed });
        }
        let each = self.outputs.iter().enumerate();
        let each = each.map(|(at, port)| (ends.output(at).len(), port.size as usize));
        if let Some((found, needed)) = [outputs].into_iter().chain(each).find(differs) {
            return Err(Error::Output { found, needed });
        }
        match self.words() {
            needed if words < needed => Err(Error::Arena { found: words, needed }),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn detail(&self, observer: &dyn Observer) -> Detail {
        let mut layers = 0..self.program.header.layers as usize;
        if observer.wants_stages() {
            Detail::Stages
        } else if layers.any(|layer| observer.wants_weights(self.kind().layer(layer))) {
            Detail::Weights
        } else {
            Detail::Outputs
        }
    }
}

/// Whether an operation writes within the arena, and its loops end in time.
fn fits(head: &Head, header: &Header) -> bool {
    let size = head.sizes().iter().try_fold(1_usize, |size, &len| size.checked_mul(len));
    size.is_some_and(|size| (1..=MAX_RESULT).contains(&size))
        && head.output.offset <= head.end
        && head.end.div_ceil(4) <= header.arena
}

impl core::fmt::Debug for Network<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Network").field("name", &self.name()).finish_non_exhaustive()
    }
}
