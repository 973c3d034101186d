//! One slot's tensors in an image of integers. `docs/formats.md` says what each holds.

use attnscope_kernel::Matrix;
use attnscope_kernel::int8::{Linear, Multiplier};
use bytemuck::{Pod, try_cast_slice};

use crate::ops::int8::{Curve, Normaliser, Scale};
use crate::{Error, Norm};

/// Why a pass in integers stops. Unlike an [`Error`], it fits a register, which saves flash and stack
/// at every step.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Floats,
    NoPredictions,
    /// A tensor is missing or of the wrong size.
    Damaged,
}

impl From<Fault> for Error {
    #[inline(never)]
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Floats => Self::Floats,
            Fault::NoPredictions => Self::NoPredictions,
            Fault::Damaged => Self::Config("an image of integers has every tensor whole"),
        }
    }
}

/// The pass gives the kernel only the sizes of a checked design, and tensors of the image.
impl From<attnscope_kernel::Error> for Fault {
    #[inline(always)]
    fn from(_: attnscope_kernel::Error) -> Self {
        Self::Damaged
    }
}

/// What RoPE turns has this many more bits than the queries and keys that are made of it.
pub const ROTATED_BITS: i16 = 7;

/// Which of a slot's tensors is meant, with its code in a version 2 image. Floats have the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Weight = 0,
    Bias = 1,
    /// From each row's sum to its result.
    Multipliers = 2,
    /// How each 16-bit input is narrowed to 8 bits.
    Ranges = 3,
    /// The activation that follows, or beside the queries RoPE's angles.
    Table = 4,
    /// A few numbers, whose meaning depends on the slot.
    Constants = 5,
}

impl Role {
    pub const ALL: [Self; 6] =
        [Self::Weight, Self::Bias, Self::Multipliers, Self::Ranges, Self::Table, Self::Constants];
}

/// A slot's tensors, where they lie.
#[derive(Clone, Copy)]
pub struct Integers<'a> {
    /// The scale of what the slot makes.
    pub scale: Scale,
    /// By role. One that is absent is empty.
    pub tensors: [&'a [u8]; Role::ALL.len()],
}

impl<'a> Integers<'a> {
    #[inline(always)]
    pub fn get<T: Pod>(&self, role: Role) -> &'a [T] {
        try_cast_slice(self.tensors[role as usize]).unwrap_or_default()
    }

    pub fn constants<const N: usize>(&self) -> Result<&'a [u32; N], Fault> {
        self.get(Role::Constants).first_chunk().ok_or(Fault::Damaged)
    }

    #[inline(always)]
    pub fn linear(&self, inputs: usize) -> Result<Linear<'a>, attnscope_kernel::Error> {
        let multipliers: &[Multiplier] = self.get(Role::Multipliers);
        let weights = Matrix::new(self.get(Role::Weight), multipliers.len(), inputs)?;
        Linear::new(weights, multipliers)?.with_bias(self.get(Role::Bias))
    }

    pub fn curve(&self) -> Option<Curve<'a>> {
        self.get(Role::Table).first_chunk().map(Curve::new)
    }

    pub fn normaliser(&self, norm: Norm) -> Result<Normaliser<'a>, Fault> {
        let &[shift, low, high] = self.constants()?;
        Ok(Normaliser::new(norm, self.get(Role::Weight), shift)
            .with_biases(self.get(Role::Bias))
            .with_epsilon(u64::from(high) << 32 | u64::from(low)))
    }
}
