//! One slot's tensors in an image of integers. `docs/formats.md` says what each holds.

use attnscope_kernel::Matrix;
use attnscope_kernel::int8::{Linear, Multiplier};
use bytemuck::{Pod, try_cast_slice};

use crate::ops::int8::table::{Region, Table};
use crate::ops::int8::{Normaliser, Scale};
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

/// Which of a slot's tensors is meant, with its code in an image. Floats have the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Weight = 0,
    Bias = 1,
    /// From each row's sum to its result.
    Multipliers = 2,
    /// The range that each channel of a decoder's keys or values starts with.
    Ranges = 3,
    /// The activation that follows, or beside the queries RoPE's angles.
    Table = 4,
    /// A few numbers, whose meaning depends on the slot.
    Constants = 5,
    /// In a widened slot, what rounding left of the weights.
    Remainder = 6,
    RemainderMultipliers = 7,
}

impl Role {
    pub const ALL: [Self; 8] = [
        Self::Weight,
        Self::Bias,
        Self::Multipliers,
        Self::Ranges,
        Self::Table,
        Self::Constants,
        Self::Remainder,
        Self::RemainderMultipliers,
    ];

    /// A slot's rows of bytes, and their multipliers.
    pub const WEIGHTS: [Self; 2] = [Self::Weight, Self::Multipliers];

    /// The same, for the second half of a widened slot.
    pub const REMAINDERS: [Self; 2] = [Self::Remainder, Self::RemainderMultipliers];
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

    pub fn is_widened(&self) -> bool {
        !self.get::<i8>(Role::Remainder).is_empty()
    }

    /// A layer without its bias.
    #[inline(always)]
    pub fn linear(
        &self,
        [weights, multipliers]: [Role; 2],
        inputs: usize,
    ) -> Result<Linear<'a, i16>, attnscope_kernel::Error> {
        let multipliers: &[Multiplier] = self.get(multipliers);
        let weights = Matrix::new(self.get(weights), multipliers.len(), inputs)?;
        Ok(Linear::new(weights, multipliers)?.for_input())
    }

    /// The activation that follows.
    pub fn table(&self) -> Option<Table<'a>> {
        let (regions, points) = self
            .get::<u16>(Role::Table)
            .split_at_checked(Table::REGIONS * size_of::<Region>() / size_of::<u16>())?;
        let regions = regions.as_chunks().0.first_chunk()?;
        Some(Table { regions, points: try_cast_slice(points).ok()? })
    }

    pub fn normaliser(&self, norm: Norm) -> Result<Normaliser<'a>, Fault> {
        let &[shift, low, high] = self.constants()?;
        Ok(Normaliser::new(norm, self.get(Role::Weight), shift)
            .with_biases(self.get(Role::Bias))
            .with_epsilon(u64::from(high) << 32 | u64::from(low)))
    }
}
