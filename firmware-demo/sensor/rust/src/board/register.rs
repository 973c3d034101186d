//! Just enough to reach a serial port.

/// The address of a 32-bit register that cannot change memory that Rust uses.
pub struct Register(pub usize);

impl Register {
    pub fn has(&self, bit: u32) -> bool {
        // SAFETY: the board's module names only such registers.
        unsafe { (self.0 as *const u32).read_volatile() & 1 << bit != 0 }
    }

    /// Replaces the bits of `mask` with `value`.
    pub fn update(&self, mask: u32, value: u32) {
        // SAFETY: as above.
        self.write(unsafe { (self.0 as *const u32).read_volatile() } & !mask | value);
    }

    pub fn write(&self, value: u32) {
        // SAFETY: as above.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}
