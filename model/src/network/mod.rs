//! A transformer that reads windows of a signal: a stem, blocks, pooling and a head.
//!
//! `attnscope convert` makes its flash image from a PyTorch state dict. It runs by the same forward
//! pass as the text models, in one buffer that the caller owns, and that run has no panic path.
//!
//! ```
//! # fn classify(flash: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
//! let network = attnscope_model::Network::parse(flash)?;
//! let design = network.design();
//! let window = vec![0.5; design.frames * design.channels];
//! let mut scores = vec![0.0; design.output_len()];
//! let mut buffer = vec![0.0; network.words()]; // On a board, a static array.
//! network.run(&window, &mut scores, &mut buffer, &mut ())?;
//! # Ok(()) }
//! ```

mod buffer;
mod design;
pub(crate) mod fields;
mod image;
pub(crate) mod modules;
pub(crate) mod pass;

use attnscope_kernel::internal::microcontroller_scratch_len;
use attnscope_kernel::scratch_len;

pub use self::design::{Design, Pooling};
use self::image::NetworkImage;
use self::modules::Modules;
use self::pass::integers::{self, Frames};
use crate::image::ImageError;
use crate::ops::int8::Scale;
use crate::text::pass::integers::Audience;
use crate::text::plan::integers::Layout;
use crate::text::weights::parameter::Parameters;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Model, Observer};

/// Opens an image that is part of the program, and runs one window through it in floats. This is
/// [`Network::parse_trusted`] and [`Network::run_floats`], and what generated source calls.
///
/// # Errors
///
/// As for those.
pub fn run_floats(
    image: &[u8],
    window: &[f32],
    output: &mut [f32],
    buffer: &mut [f32],
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    match &Network::parse_trusted(image) {
        Ok(network) => network.run_floats(window, output, buffer, observer),
        Err(_) => Err(Error::Image),
    }
}

/// The same for an image of integers: [`Network::parse_trusted`] and [`Network::run_integers`].
///
/// # Errors
///
/// As for those.
#[inline(always)]
pub fn run_integers(
    image: &[u8],
    window: &[f32],
    output: &mut [f32],
    buffer: &mut [f32],
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    match &Network::parse_trusted(image) {
        Ok(network) => network.run_integers(window, output, buffer, observer),
        Err(_) => Err(Error::Image),
    }
}

/// The `f32`s of a buffer on this target, for a network with this many on a board and
/// this size of head. It is more than a board's only on a PC, where the kernel's tiles are larger.
/// Only generated source calls this.
#[doc(hidden)]
pub const fn words_here(board_words: usize, head_dim: usize) -> usize {
    let on_board = microcontroller_scratch_len(head_dim, head_dim);
    board_words.saturating_add(scratch_len(head_dim, head_dim).saturating_sub(on_board))
}

/// A network's flash image, read in place. The image must start at a multiple of 4 bytes.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    image: NetworkImage<'a>,
    config: Config,
}

impl<'a> Network<'a> {
    /// Checks the image at the start of `bytes`. This reads every byte once, for the checksum.
    ///
    /// # Errors
    ///
    /// If the image is damaged, is not a network's, or holds something that this build does not know.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        NetworkImage::parse(bytes).map(Self::new)
    }

    /// Opens an image that is part of the program, in a few thousand instructions. It checks neither
    /// the checksum nor the tensors, so damage gives wrong outputs or an error from the run.
    ///
    /// # Errors
    ///
    /// If the image is not a network's, or has a field that this build does not know.
    #[inline(never)]
    pub fn parse_trusted(bytes: &'a [u8]) -> Result<Self, ImageError> {
        NetworkImage::parse_trusted(bytes).map(Self::new)
    }

    #[inline]
    fn new(image: NetworkImage<'a>) -> Self {
        Self { image, config: image.design.config() }
    }

    /// Its name: printable ASCII, at most 64 bytes.
    pub fn name(&self) -> &'a str {
        self.image.name()
    }

    /// The image's own bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.image.bytes
    }

    /// The CRC-32 in the image, which tells it from another.
    pub fn checksum(&self) -> u32 {
        self.image.checksum()
    }

    /// Its sizes and choices.
    pub fn design(&self) -> &Design {
        &self.image.design
    }

    /// Its blocks, described as a text model's are.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Its blocks as a model, for their attention rules.
    pub fn model(&self) -> Model<'_> {
        model(self.design(), &self.config, &self.image)
    }

    /// Whether its weights are integers.
    pub fn has_integers(&self) -> bool {
        self.image.has_integers()
    }

    /// The `f32`s of a buffer in which it runs at full speed on this target.
    pub fn words(&self) -> usize {
        self.integer_words().unwrap_or_else(|| self.design().words())
    }

    /// The `f32`s of a buffer for any microcontroller. It is the same on every target, so a
    /// `build.rs` can size a board's `static` with it.
    pub(crate) fn board_words(&self) -> usize {
        self.integer_words().unwrap_or_else(|| self.design().board_words())
    }

    fn integer_words(&self) -> Option<usize> {
        self.has_integers().then(|| Layout::of_window(self.design(), &self.config).words())
    }

    /// Runs one `window` of `[frames][channels]` into an `output` of `[rows][outputs]`. What is in
    /// `buffer` does not matter.
    ///
    /// # Errors
    ///
    /// If a length is wrong, or the observer stops the pass.
    pub fn run(
        &self,
        window: &[f32],
        output: &mut [f32],
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let run = if self.has_integers() { Self::run_integers } else { Self::run_floats };
        run(self, window, output, buffer, observer)
    }

    /// Like [`run`](Self::run), but links only the pass in floats.
    ///
    /// # Errors
    ///
    /// As for `run`, or if the weights are integers.
    #[inline]
    pub fn run_floats(
        &self,
        window: &[f32],
        output: &mut [f32],
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        pass::window(&self.model(), self.design(), window, output, buffer, observer)
    }

    /// Like [`run`](Self::run), but links only the pass in integers, which gives the same bits on
    /// every processor. Even the window and the output are converted without float arithmetic.
    ///
    /// # Errors
    ///
    /// As for `run`, or if the weights are floats or the window is not finite.
    #[inline(always)]
    pub fn run_integers(
        &self,
        window: &[f32],
        output: &mut [f32],
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let model = &self.integer_model();
        let ends = (Frames::Floats(window), output.len());
        let (results, scale) =
            integers::run(model, self.design(), ends, buffer, self.audience(observer))?;
        output.iter_mut().zip(results).for_each(|(to, &result)| *to = scale.to_float(result));
        Ok(())
    }

    /// Like [`run_integers`](Self::run_integers), for a program with no floats at all. Each channel
    /// of the window is at its [`input_scale`](Self::input_scale), and every output at the
    /// [`output_scale`](Self::output_scale), so the largest integer is the class.
    ///
    /// # Errors
    ///
    /// As for `run`, or if the weights are floats.
    #[inline(always)]
    pub fn run_i16(
        &self,
        window: &[i16],
        output: &mut [i16],
        buffer: &mut [i32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let (model, ends) = (self.integer_model(), (Frames::Integers(window), output.len()));
        let buffer = bytemuck::try_cast_slice_mut(buffer).unwrap_or_default();
        let (results, _) =
            integers::run(&model, self.design(), ends, buffer, self.audience(observer))?;
        output.iter_mut().zip(results).for_each(|(to, &result)| *to = result);
        Ok(())
    }

    /// What one unit of a channel stands for, if the network has integers and that channel.
    pub fn input_scale(&self, channel: usize) -> Option<Scale> {
        self.image.directory.integers(Slot::Stem).ok()?.input_scale(channel)
    }

    /// What one unit of an output stands for, if the network has integers.
    pub fn output_scale(&self) -> Option<Scale> {
        Some(self.image.directory.integers(Slot::Unembedding).ok()?.scale)
    }

    /// The steps of a layer's 8-bit queries, keys and values, if the network has integers and that
    /// layer. With them, the kernel computes its weights again from the observed stages.
    pub fn attention_scales(&self, layer: usize) -> Option<[Scale; 3]> {
        let site = (layer < self.design().layers).then(|| self.design().kind().layer(layer))?;
        let scale = |part| Some(self.image.directory.integers(Slot::Block(site, part)).ok()?.scale);
        Some([scale(Part::Query)?, scale(Part::Key)?, scale(Part::Value)?])
    }

    #[inline(always)]
    fn audience<'o>(&self, observer: &'o mut dyn Observer) -> Audience<'o> {
        Audience::new(observer, self.design().kind(), self.design().layers)
    }

    #[inline]
    fn integer_model(&self) -> Model<'_> {
        model(self.design(), &self.config, &self.image.directory)
    }
}

impl core::fmt::Debug for Network<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Network")
            .field("name", &self.name())
            .field("design", self.design())
            .finish_non_exhaustive()
    }
}

impl Modules<'_> {
    /// Runs one window, as [`Network::run`] does, in a buffer of [`Design::words`].
    ///
    /// # Errors
    ///
    /// If the design is not valid, or a length does not agree with it.
    pub fn run(
        &self,
        design: &Design,
        window: &[f32],
        output: &mut [f32],
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        pass::window(
            &model(design, &design.config(), self),
            design,
            window,
            output,
            buffer,
            observer,
        )
    }

    /// Runs only the pooling and the head, on the `vectors` of [`Stage::Output`](crate::Stage::Output).
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_head(
        &self,
        design: &Design,
        vectors: &[f32],
        output: &mut [f32],
        buffer: &mut [f32],
    ) -> Result<(), Error> {
        pass::window_head(&model(design, &design.config(), self), design, vectors, output, buffer)
    }
}

#[inline]
fn model<'a>(design: &Design, config: &'a Config, parameters: &'a dyn Parameters) -> Model<'a> {
    let model = Model::new(config, parameters);
    if design.positions { model } else { model.without_positions() }
}
