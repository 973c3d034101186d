//! How much scratch the fused path needs, and how it divides what it is given.

#[cfg_attr(portable, path = "large.rs")]
#[cfg_attr(not(portable), path = "small.rs")]
mod rooms;

pub(crate) use self::rooms::FixedScratch;
#[cfg(any(portable, helium))]
pub(crate) use self::rooms::Packed;
pub use self::rooms::Workspace;
use crate::Error;
use crate::backend::tile::{ALIGN, FIXED_ROOM, KEY_ROOM, KEYS, STRIP, VALUE_ROOM, small};

/// The least scratch, in `f32`s, that runs any shape. It depends on the target.
///
/// With this little, everything is read in place. That is full speed for a few queries, as in
/// decoding, and slower for many where there is SIMD.
pub const MIN_SCRATCH_LEN: usize = STRIP * KEYS + ALIGN - 1;

/// A microcontroller's [`MIN_SCRATCH_LEN`], for tools on a PC. It is all that any but Helium uses.
pub const MICROCONTROLLER_MIN_SCRATCH_LEN: usize = small::STRIP * small::KEYS + small::ALIGN - 1;

/// The scratch, in `f32`s, that runs heads of these sizes at full speed, for any number of heads,
/// queries and keys. It depends on the target, and saturates rather than overflowing.
pub const fn scratch_len(key_dim: usize, value_dim: usize) -> usize {
    let packed =
        key_dim.saturating_mul(KEY_ROOM).saturating_add(value_dim.saturating_mul(VALUE_ROOM));
    packed.saturating_add(FIXED_ROOM + ALIGN - 1)
}

/// The most that [`scratch_len`] gives on any microcontroller, for tools that budget one's RAM from
/// a PC.
pub const fn microcontroller_scratch_len(key_dim: usize, value_dim: usize) -> usize {
    let _ = value_dim; // No microcontroller packs values.
    key_dim
        .saturating_mul(small::PACKED_STRIDE)
        .saturating_add(small::HELIUM_ROOM + small::ALIGN - 1)
}

pub(crate) fn carve(
    scratch: &mut [f32],
    key_dim: usize,
    value_dim: usize,
) -> Result<Workspace<'_>, Error> {
    Error::unless_holds("the scratch", MIN_SCRATCH_LEN, scratch.len())?;
    // Decided by length alone, so that results do not depend on the scratch's address.
    let packs = KEY_ROOM != 0 && scratch.len() >= scratch_len(key_dim, value_dim);
    #[allow(clippy::unnecessary_min_or_max, reason = "`ALIGN` is 1 on some targets")]
    let padding = scratch.as_ptr().align_offset(ALIGN * size_of::<f32>()).min(ALIGN - 1);
    let aligned = scratch.get_mut(padding..).unwrap_or_default();
    Workspace::new(aligned, packs.then_some((key_dim, value_dim)))
}
