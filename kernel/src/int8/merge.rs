//! The online softmax: adds a tile's sums to those of the tiles before it.
//!
//! Each tile is weighed against its own largest score, so each has a scale of its own. The running
//! sums are only ever halved or doubled, and a tile is brought to their scale by one multiplier.
//! So the error of `exp` enters once, however often the largest score changes.

use super::backend::Peaks;
use super::exp::Rate;
use super::input::Input;
use super::lanes::Lanes;
use super::multiplier::Multiplier;

/// The bits that each total is given before two are added. Their sum is then no larger than one
/// tile's can be.
const TOTAL_BITS: i32 = 21;

/// When a tile outweighs the running sums by more doublings than this, nothing is left of them.
const OUTWEIGHED: i32 = 64;

/// The weights of all tiles so far, in each lane.
pub struct Running<const N: usize = 4> {
    /// The score that the first tile with any weight was weighed against, and the total.
    pub peaks: Peaks<N>,
    /// How often the total and the sums have been halved since.
    pub halvings: [i32; N],
}

impl<const N: usize> Running<N> {
    /// Before any tile.
    pub const NONE: Self = Self { peaks: Peaks::NONE, halvings: [0; N] };

    /// Adds a `tile`'s total to each lane's in turn, and gives the shares of that lane's old sums and
    /// its new, unless it saw nothing there.
    #[cfg(int8_vectors)]
    #[inline(always)]
    pub fn add_totals<Q: Input>(
        &mut self,
        tile: &Peaks<N>,
        rate: &Rate,
    ) -> impl Iterator<Item = Option<[Multiplier; 2]>> {
        let lanes = self.peaks.maxes.iter_mut().zip(&mut self.peaks.totals).zip(&mut self.halvings);
        lanes.zip(tile.maxes.iter().zip(&tile.totals)).map(
            #[inline(always)]
            |(((first_max, total), halvings), (&max, &new))| {
                (new > 0).then(|| add_total::<Q>(first_max, total, halvings, (max, new), rate))
            },
        )
    }
}

impl Running {
    /// Adds a `tile`'s totals to these, and its `new` sums to `sums`.
    #[inline(never)]
    pub fn merge<Q: Input>(
        &mut self,
        tile: &Peaks,
        rate: &Rate,
        lanes: Lanes,
        sums: &mut [i32],
        new: &[i32],
    ) {
        for lane in 0..lanes.count() {
            let (Some(first_max), Some(total), Some(halvings), Some(&max), Some(&new_total @ 1..)) = (
                self.peaks.maxes.get_mut(lane),
                self.peaks.totals.get_mut(lane),
                self.halvings.get_mut(lane),
                tile.maxes.get(lane),
                tile.totals.get(lane),
            ) else {
                continue;
            };
            let [old_share, new_share] =
                add_total::<Q>(first_max, total, halvings, (max, new_total), rate);
            let mut at = lane;
            while let (Some(sum), Some(&new)) = (sums.get_mut(at), new.get(at)) {
                *sum = times(*sum, old_share) + times(new, new_share);
                at += lanes.count();
            }
        }
    }
}

/// Adds the total of a tile that has some weight to one query's. Returns the shares of its old sums
/// and of the tile's, which must be added likewise.
#[inline(always)]
fn add_total<Q: Input>(
    first_max: &mut i32,
    total: &mut u32,
    halvings: &mut i32,
    (max, new_total): (i32, u32),
    rate: &Rate,
) -> [Multiplier; 2] {
    let bits = |total: u32| (u32::BITS - total.leading_zeros()) as i32;
    // The first tile that has any weight is taken as it is, wherever it stands.
    let (mut old_share, mut new_share) = (Multiplier::ZERO, Multiplier::ONE);
    if *total == 0 {
        *first_max = max;
    } else {
        let (mantissa, exponent) = rate.power::<Q>(max - *first_max);
        if Q::WIDE && exponent - *halvings > OUTWEIGHED {
            // Starting afresh keeps the halvings far from where `power` saturates.
            (*first_max, *halvings) = (max, 0);
        } else {
            let needed = (*halvings + bits(*total)).max(exponent + bits(new_total)) - TOTAL_BITS;
            old_share = Multiplier::power_of_two(*halvings - needed);
            new_share = Multiplier::from_parts(mantissa, exponent - needed);
            *halvings = needed;
        }
    }
    *total = (times(*total as i32, old_share) + times(new_total as i32, new_share)) as u32;
    [old_share, new_share]
}

#[cfg_attr(optimize_size, inline(never))]
fn times(sum: i32, share: Multiplier) -> i32 {
    share.apply(sum)
}
