//! The RAM above the statics. The model takes what it needs from the bottom, and the stack has the
//! rest. The stack is painted at the start, and use wears the paint off.

use core::slice;

use attnscope_app::Stored;

const PAINT: u32 = 0xcccc_cccc;

/// Bytes left alone at each end: `esp-hal` watches a word near the bottom, and the painter's own
/// frame is at the top.
const MARGIN: usize = 256;

/// The kernel reads aligned weights faster.
const ALIGN: usize = 16;

unsafe extern "C" {
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The RAM that nothing has taken.
pub struct Free {
    bottom: usize,
    /// The most that a model may take, which leaves the stack enough.
    pub limit: usize,
}

impl Free {
    /// # Safety
    ///
    /// It must be called once, and the stack must never come within `limit` bytes, and a few hundred
    /// more, of the statics.
    pub unsafe fn new(limit: usize) -> Self {
        Self { bottom: (&raw const _stack_end).addr() + MARGIN, limit }
    }

    /// A model's image, in RAM if that has room for it, and its arena.
    pub fn give(&mut self, stored: Stored<'static>) -> (&'static [u8], &'static mut [f32]) {
        let copies = stored.has_room_for_a_copy(self.limit);
        let arena = self.take(stored.words, 0.0);
        if !copies {
            return (stored.bytes, arena);
        }
        let copy = self.take(stored.bytes.len(), 0);
        copy.copy_from_slice(stored.bytes);
        (copy, arena)
    }

    fn take<T: Copy>(&mut self, count: usize, value: T) -> &'static mut [T] {
        assert!(count <= self.limit / size_of::<T>());
        let (start, bytes) = (self.bottom.next_multiple_of(ALIGN), count * size_of::<T>());
        (self.bottom, self.limit) = (start + bytes, self.limit - bytes);
        let start = start as *mut T;
        // SAFETY: This aligned RAM is within the limit that `new` was promised, and is handed out
        // once. It is written before the slice is made.
        unsafe {
            (0..count).for_each(|at| start.add(at).write(value));
            slice::from_raw_parts_mut(start, count)
        }
    }

    /// Leaves the rest to the stack.
    #[inline(never)]
    pub fn into_stack(self) -> Stack {
        let (stack, in_this_frame) = (Stack { bottom: self.bottom.next_multiple_of(ALIGN) }, 0u32);
        for address in stack.words((&raw const in_this_frame).addr() - MARGIN) {
            // SAFETY: This is an aligned word of the stack, and it lies below every live frame. An
            // interrupt that uses it meanwhile is over before the painting goes on.
            unsafe { (address as *mut u32).write_volatile(PAINT) };
        }
        stack
    }
}

/// The painted stack.
pub struct Stack {
    bottom: usize,
}

impl Stack {
    /// The addresses of its words, from the deepest up to `top`.
    fn words(&self, top: usize) -> impl Iterator<Item = usize> + use<> {
        (self.bottom..top).step_by(size_of::<u32>())
    }

    /// The bytes from its top down to the lowest word that has lost its paint.
    pub fn high_water(&self) -> usize {
        let top = (&raw const _stack_start).addr();
        let is_used = |&address: &usize| {
            // SAFETY: This is an aligned word of the stack, which has been painted. The search stops
            // at the first word that the stack ever reached, below any live frame.
            unsafe { (address as *const u32).read_volatile() != PAINT }
        };
        top - self.words(top).find(is_used).unwrap_or(top)
    }
}
