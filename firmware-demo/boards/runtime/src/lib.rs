//! What the demo needs from any board: a receive queue and its memory, and on Cortex-M a clock.
//!
//! A board sets up its pins, implements [`Hardware`], fills the [`inbox`], and
//! ends its `main` with [`run!`].

#![no_std]

#[cfg(target_arch = "arm")]
pub mod cortex;
mod hardware;
pub mod inbox;
mod memory;
mod running;
mod start;

#[doc(hidden)]
pub use attnscope_boards::Mark;
pub use hardware::Hardware;
#[doc(hidden)]
pub use start::start;

/// Runs the demo for ever, on the model in flash. It ends a board's `main`.
#[macro_export]
macro_rules! run {
    ($hardware:expr) => {{
        const BUILD: $crate::Build = include!(concat!(env!("OUT_DIR"), "/build.rs"));

        #[cfg(feature = "model")]
        // The ESP32-C3's boot loader maps no section of constants but the usual one.
        #[cfg_attr(target_arch = "arm", unsafe(link_section = ".model"))]
        static IMAGE: $crate::Aligned<{ BUILD.model_flash }> =
            $crate::Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/model.img")));
        // The checksum must be of what is in flash, not of what the compiler knows was put there.
        #[cfg(feature = "model")]
        let flash = core::hint::black_box(&IMAGE.0);
        #[cfg(not(feature = "model"))]
        // SAFETY: The table says that this is flash, which can be read and which nothing writes.
        let flash =
            unsafe { core::slice::from_raw_parts(BUILD.model_address as *const u8, BUILD.model_flash) };

        static MARK: $crate::Mark = BUILD.mark;
        core::hint::black_box(&MARK);
        let hardware = $hardware;
        // SAFETY: It never returns, and `measure.py` holds the statics and the stack to the rest of the RAM.
        unsafe { $crate::start::<{ BUILD.kinds }>(hardware, flash, BUILD.model_ram) }
    }};
}

/// What the build script tells the firmware. Sizes are bytes.
#[doc(hidden)]
pub struct Build {
    pub kinds: u8,
    pub model_address: usize,
    pub model_flash: usize,
    pub model_ram: usize,
    pub mark: Mark,
}

/// The kernel reads aligned weights faster.
#[doc(hidden)]
#[repr(C, align(16))]
pub struct Aligned<const N: usize>(pub [u8; N]);
