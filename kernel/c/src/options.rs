//! Which keys a query sees, and how its scores are scaled.

use attnscope_kernel::{Attention, Mask, Options, Storage};

use crate::memory::Call;
use crate::status::*;
use crate::tensor::attnscope_tensor;

/// Allow only keys `j <= p`.
pub const ATTNSCOPE_CAUSAL: u32 = 1;
/// Use the options' `look_back`.
pub const ATTNSCOPE_LOOK_BACK: u32 = 2;
/// Use the options' `look_ahead`.
pub const ATTNSCOPE_LOOK_AHEAD: u32 = 4;
/// Use the options' `offset`.
pub const ATTNSCOPE_OFFSET: u32 = 8;
/// Use the options' `scale`.
pub const ATTNSCOPE_SCALE: u32 = 16;
/// Use the options' `softcap`.
pub const ATTNSCOPE_SOFTCAP: u32 = 32;
/// Use the options' `mask`.
pub const ATTNSCOPE_MASK: u32 = 64;

/// Which keys a query sees, and how its scores are scaled.
///
/// Query `i` stands at position `p = i + offset` among the keys. The steps run in the order scale,
/// softcap, mask, softmax. A null pointer, or all zeros, lets every query see every key.
///
/// Each field has a flag, and must be 0 without it. Later versions add fields at the end, and read
/// them only when their flags are set.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct attnscope_options {
    /// `ATTNSCOPE_CAUSAL` and the flags of the fields in use, joined with `|`.
    pub flags: u32,
    /// Allows only keys `j >= p - look_back`.
    pub look_back: usize,
    /// Allows only keys `j <= p + look_ahead`.
    pub look_ahead: usize,
    /// The first query's position, instead of `keys - queries`.
    pub offset: isize,
    /// Multiplies the dot products, instead of `1 / sqrt(key_dim)`. It must be finite.
    pub scale: f32,
    /// Squashes each score `s` to `softcap * tanh(s / softcap)`. It must be finite and above 0.
    pub softcap: f32,
    /// A mask of `[heads][queries][keys]`, where a size of 1 applies to all.
    ///
    /// With `ATTNSCOPE_BOOL`, 1 means attend, which is the opposite of PyTorch's
    /// `nn.MultiheadAttention`. Every byte from its first element to its last must be 0 or 1, even
    /// those that its strides skip. With `ATTNSCOPE_F32` it is added to the scores.
    pub mask: *const attnscope_tensor,
}

/// What an `attnscope_options` asks for.
#[derive(Default)]
pub(crate) struct Rules<'a> {
    pub options: Options,
    pub mask: Option<Mask<'a>>,
}

impl<'a> Rules<'a> {
    pub fn apply<T: Storage>(self, attention: Attention<'a, T>) -> Result<Attention<'a, T>> {
        let attention = attention.with_options(self.options);
        Ok(self.mask.map_or(Ok(attention), |mask| attention.with_mask(mask))?)
    }

    /// For a ring, whose keys move under a mask.
    pub fn without_mask(self) -> Result<Options> {
        require(self.mask.is_none(), ATTNSCOPE_ERROR_INVALID).map(|()| self.options)
    }
}

impl attnscope_options {
    fn check(&self) -> Result {
        let fields = [
            (ATTNSCOPE_LOOK_BACK, self.look_back != 0),
            (ATTNSCOPE_LOOK_AHEAD, self.look_ahead != 0),
            (ATTNSCOPE_OFFSET, self.offset != 0),
            (ATTNSCOPE_SCALE, self.scale != 0.0),
            (ATTNSCOPE_SOFTCAP, self.softcap != 0.0),
            (ATTNSCOPE_MASK, !self.mask.is_null()),
        ];
        let known = fields.iter().fold(ATTNSCOPE_CAUSAL, |known, (flag, _)| known | flag);
        let valid = self.flags & !known == 0
            && fields.iter().all(|&(flag, is_set)| self.has(flag) || !is_set)
            && self.scale.is_finite()
            && (!self.has(ATTNSCOPE_SOFTCAP) || (self.softcap > 0.0 && self.softcap.is_finite()));
        require(valid, ATTNSCOPE_ERROR_INVALID)
    }

    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn options(&self) -> Options {
        let mut options = Options::new();
        if self.has(ATTNSCOPE_CAUSAL) {
            options = options.causal();
        }
        if self.has(ATTNSCOPE_LOOK_BACK) {
            options = options.look_back(self.look_back);
        }
        if self.has(ATTNSCOPE_LOOK_AHEAD) {
            options = options.look_ahead(self.look_ahead);
        }
        if self.has(ATTNSCOPE_OFFSET) {
            options = options.offset(self.offset);
        }
        if self.has(ATTNSCOPE_SCALE) {
            options = options.scale(self.scale);
        }
        if self.has(ATTNSCOPE_SOFTCAP) {
            options = options.softcap(self.softcap);
        }
        options
    }
}

impl<'a> Call<'a> {
    pub fn rules(&mut self, options: *const attnscope_options) -> Result<Rules<'a>> {
        let Some(given) = self.optional(options)? else { return Ok(Rules::default()) };
        given.check()?;
        let mask = given.has(ATTNSCOPE_MASK).then(|| self.mask(given.mask)).transpose()?;
        Ok(Rules { options: given.options(), mask })
    }
}
