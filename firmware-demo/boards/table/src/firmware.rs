//! The builds of the demo firmware, and the files in which they reach a board.

use crate::KIB;

/// Text that is in the flash of every build of the demo, by which a tool knows it.
pub const DEMO_MARK: &str = "ATTNSCOPE_DEMO_MODEL";

/// A kind of model. Each needs code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    TextInFloats,
    TextInIntegers,
    NetworkInFloats,
    NetworkInIntegers,
}

impl Kind {
    /// That of a text model.
    pub const fn text(has_integers: bool) -> Self {
        if has_integers { Self::TextInIntegers } else { Self::TextInFloats }
    }

    /// That of a network or a stream.
    pub const fn network(has_integers: bool) -> Self {
        if has_integers { Self::NetworkInIntegers } else { Self::NetworkInFloats }
    }

    /// Whether it is one of `kinds`, which are a firmware's.
    pub const fn is_in(self, kinds: u8) -> bool {
        kinds & self.bit() != 0
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// One build of the demo. It holds no model, and reads one from the flash that follows its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Firmware {
    /// The cargo feature of a board that builds it.
    pub name: &'static str,
    /// The kinds of model that it runs, as a bit for each.
    pub kinds: u8,
    /// The flash that is set aside for it, in bytes. The linker refuses more.
    pub flash: usize,
}

impl Firmware {
    pub(crate) const ALL: Self =
        Self { name: "all", kinds: Self::FLOATS.kinds | Self::INTEGERS.kinds, flash: 256 * KIB };

    pub(crate) const FLOATS: Self = Self {
        name: "floats",
        kinds: Kind::TextInFloats.bit() | Kind::NetworkInFloats.bit(),
        flash: 176 * KIB,
    };

    pub(crate) const INTEGERS: Self = Self {
        name: "integers",
        kinds: Kind::TextInIntegers.bit() | Kind::NetworkInIntegers.bit(),
        flash: 160 * KIB,
    };

    pub(crate) const TEXT_IN_FLOATS: Self =
        Self { name: "text-in-floats", kinds: Kind::TextInFloats.bit(), flash: 144 * KIB };

    /// What cargo builds in a board's folder: the code for one kind of model, with that model linked in.
    pub const fn around(kind: Kind) -> Self {
        Self { name: "model", kinds: kind.bit(), flash: 128 * KIB }
    }
}

/// [`DEMO_MARK`], and then what a build expects of its model: its address, its most bytes and its
/// kinds. It is aligned so that no block of a UF2 file ends within it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
pub struct Mark(pub [u8; 32]);

impl Mark {
    /// The mark of firmware that finds a model of these `kinds` in `room` bytes at `address`.
    pub fn new(address: u32, room: usize, kinds: u8) -> Self {
        let mut bytes = [0; 32];
        let (text, words) = bytes.split_at_mut(DEMO_MARK.len());
        text.copy_from_slice(DEMO_MARK.as_bytes());
        words.copy_from_slice(
            [address, room as u32, kinds.into()].map(u32::to_le_bytes).as_flattened(),
        );
        Self(bytes)
    }
}

/// The kind of file that puts firmware and model on a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For the drive of a Pico's boot ROM.
    Uf2 {
        /// The number by which the ROM knows a block as its own.
        family: u32,
        /// The drive's label, which is also the `Board-ID` in its `INFO_UF2.TXT`.
        drive: &'static str,
    },
    /// The flash from its first byte on, for the drive of an ST-LINK.
    StLink,
    /// The same, for `espflash` or `esptool`. It starts with a boot loader and a partition table.
    Espressif,
    /// For QEMU.
    Elf,
}

impl Format {
    /// What the name of such a file ends in.
    pub const fn extension(self) -> &'static str {
        match self {
            Self::Uf2 { .. } => "uf2",
            Self::StLink | Self::Espressif => "bin",
            Self::Elf => "elf",
        }
    }

    /// The same for the firmware alone. Espressif's is kept as it lies in flash, since making that
    /// takes `espflash` and its boot loader.
    pub const fn prebuilt_extension(self) -> &'static str {
        if matches!(self, Self::Espressif) { "bin" } else { "elf" }
    }
}
