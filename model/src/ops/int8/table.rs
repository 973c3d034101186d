//! Any function of a 16-bit integer, from a table that is dense only where the function bends.

/// Straight lines between points. Each of 32 equal regions of the input has its own spacing.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    /// From the least inputs to the greatest.
    pub regions: &'a [Region; Table::REGIONS],
    /// A region's last point is the next one's first.
    pub points: &'a [i16],
}

/// Where a region's points start, and the power of two by which their inputs differ.
pub type Region = [u16; 2];

impl Table<'_> {
    /// How many regions there are.
    pub const REGIONS: usize = 1 << (16 - Self::REGION_BITS);

    /// A region covers 2 to this power of inputs.
    pub const REGION_BITS: u32 = 11;

    /// Applies the function in place, unless the table lacks a point.
    #[inline]
    pub fn apply(&self, values: &mut [i16]) -> Option<()> {
        values.iter_mut().try_for_each(|x| self.at(*x).map(|y| *x = y))
    }

    /// The function's value, unless the table lacks a point.
    #[inline(always)]
    pub fn at(&self, x: i16) -> Option<i16> {
        let x = u32::from(x.cast_unsigned() ^ 0x8000);
        let [first, bits] = self.regions.get((x >> Self::REGION_BITS) as usize)?.map(u32::from);
        let (within, bits) = (x % (1 << Self::REGION_BITS), bits % 16);
        let &[from, to] = self.points.get((first + (within >> bits)) as usize..)?.first_chunk()?;
        let rise = (i32::from(to) - i32::from(from)) * (within % (1 << bits)) as i32;
        Some((i32::from(from) + ((rise + (1 << bits >> 1)) >> bits)) as i16)
    }
}
