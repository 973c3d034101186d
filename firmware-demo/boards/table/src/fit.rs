//! Whether a model fits a board, and where it then lies.

use core::fmt;

use crate::{Board, FIRMWARE_RAM, Firmware, Kind, Mark};

/// What a model needs besides the firmware, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    /// Which code runs it.
    pub kind: Kind,
    /// Its flash image.
    pub image: usize,
    /// The RAM that it computes in.
    pub arena: usize,
}

impl Board {
    /// The first of its builds that runs this kind of model.
    pub fn firmware_for(&self, kind: Kind) -> &'static Firmware {
        let found = self.firmware.iter().find(|firmware| kind.is_in(firmware.kinds));
        found.expect("a test finds firmware for every kind on every board")
    }

    /// The address at which a build reads its model.
    pub const fn model_address(&self, firmware: &Firmware) -> u32 {
        self.flash_address + firmware.flash as u32
    }

    /// The flash that a build leaves for its model.
    pub const fn model_flash(&self, firmware: &Firmware) -> usize {
        self.flash - firmware.flash
    }

    /// The RAM that every build leaves for its model.
    pub const fn model_ram(&self) -> usize {
        self.ram - FIRMWARE_RAM
    }

    /// What is in the flash of this build, and of no other.
    pub fn mark(&self, firmware: &Firmware) -> Mark {
        Mark::new(self.model_address(firmware), self.model_flash(firmware), firmware.kinds)
    }

    /// The flash and the RAM that a model and its firmware take together.
    pub fn used_by(&self, needs: Needs) -> [usize; 2] {
        let firmware = self.firmware_for(needs.kind);
        [needs.image.saturating_add(firmware.flash), needs.arena.saturating_add(FIRMWARE_RAM)]
    }

    /// Checks that the board has the memory for a model and its firmware.
    pub fn fits(&self, needs: Needs) -> Result<(), TooLarge> {
        self.fits_beside(self.firmware_for(needs.kind), needs)
    }

    /// The same, for a build that is not in the table.
    pub fn fits_beside(&self, firmware: &Firmware, needs: Needs) -> Result<(), TooLarge> {
        let (flash, ram) = (self.model_flash(firmware), self.model_ram());
        let fits = needs.image <= flash && needs.arena <= ram;
        if fits { Ok(()) } else { Err(TooLarge { name: self.name, flash, ram, needs }) }
    }
}

/// A model that does not fit a board. It displays both sizes of whatever is short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge {
    name: &'static str,
    flash: usize,
    ram: usize,
    needs: Needs,
}

impl TooLarge {
    /// How to make the model smaller.
    pub fn advice(&self) -> &'static str {
        match (self.needs.kind, self.needs.image > self.flash) {
            (Kind::TextInFloats, true) => "pack it with --store int8 or a smaller --vocab",
            (Kind::TextInIntegers, true) => "pack it with a smaller --vocab",
            (Kind::TextInFloats | Kind::TextInIntegers, false) => "pack it with fewer --tokens",
            (Kind::NetworkInFloats, _) => "convert it with --store int8, or with shorter windows",
            (Kind::NetworkInIntegers, true) => "export a smaller network",
            (Kind::NetworkInIntegers, false) => "convert it with shorter windows",
        }
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, flash, ram, needs } = *self;
        write!(f, "the model does not fit the {name}")?;
        for (memory, needed, left) in [("flash", needs.image, flash), ("RAM", needs.arena, ram)] {
            if needed > left {
                write!(f, "; it needs {needed} bytes of {memory} and the firmware leaves {left}")?;
            }
        }
        Ok(())
    }
}

impl core::error::Error for TooLarge {}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::string::ToString;

    use super::*;
    use crate::{BOARDS, KIB, NUCLEO_F4};

    #[test]
    fn every_board_runs_every_kind_of_model_and_has_no_build_to_spare() {
        let kinds = [false, true].map(|integers| [Kind::text(integers), Kind::network(integers)]);
        for board in BOARDS {
            for firmware in board.firmware {
                let chooses_it = |&kind| board.firmware_for(kind) == firmware;
                assert!(kinds.as_flattened().iter().filter(|kind| chooses_it(kind)).count() > 0);
                // A Pico erases its flash in sectors of this size.
                assert!(firmware.flash.is_multiple_of(4 * KIB));
            }
        }
    }

    #[test]
    fn a_board_can_be_filled_to_the_byte() {
        let fits =
            |image, arena| NUCLEO_F4.fits(Needs { kind: Kind::TextInIntegers, image, arena });
        assert_eq!(fits(352 * KIB, 80 * KIB), Ok(()));
        assert!(fits(0, 80 * KIB + 1).is_err());
        assert_eq!(
            fits(352 * KIB + 1, 0).unwrap_err().to_string(),
            "the model does not fit the Nucleo-F4; it needs 360449 bytes of flash and the \
             firmware leaves 360448"
        );
    }
}
