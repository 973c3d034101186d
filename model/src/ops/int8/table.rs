//! Any function of a 16-bit integer, from a table that is dense only where the function bends.

use attnscope_kernel::internal::passes;

/// Straight lines between points. Each of 32 equal regions of the input has its own spacing.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    /// From the least inputs to the greatest.
    pub regions: &'a [Region; Table::REGIONS],
    /// A region's last point is the next one's first. Two with inputs between them differ by under 2¹⁵.
    pub points: &'a [i16],
}

/// Where a region's points start, and the power of two by which their inputs differ.
pub type Region = [u16; 2];

impl Table<'_> {
    /// How many regions there are.
    pub const REGIONS: usize = 1 << (16 - Self::REGION_BITS);

    /// A region covers 2 to this power of inputs.
    pub const REGION_BITS: u32 = passes::REGION_BITS;

    /// Applies the function in place, unless the table has no line at all.
    #[inline]
    pub fn apply(&self, values: &mut [i16]) -> Option<()> {
        (self.points.len() >= 2).then(|| passes::look_up(values, self.regions, self.points))
    }
}
