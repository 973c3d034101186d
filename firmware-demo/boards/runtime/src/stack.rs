//! How deep the stack has been. `cortex-m-rt` paints it before `main`.

use cortex_m_rt::STACK_PAINT_VALUE;

unsafe extern "C" {
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The bytes from the top of the stack down to the lowest word that has lost its paint.
pub fn high_water() -> usize {
    let (top, bottom) = ((&raw const _stack_start).addr(), (&raw const _stack_end).addr());
    let is_used = |&address: &usize| {
        // SAFETY: The linker script makes this an aligned word of RAM, which start-up has written.
        // The search stops at the first word that the stack ever reached, below any live frame.
        unsafe { (address as *const u32).read_volatile() != STACK_PAINT_VALUE }
    };
    top - (bottom..top).step_by(size_of::<u32>()).find(is_used).unwrap_or(top)
}
