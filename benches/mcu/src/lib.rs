//! The call whose flash and stack are measured.

#![no_std]

use attnscope_kernel::{Attention, Error, Mask, Options, Storage, Tensor, TensorMut};

/// Everything that a call can be given. None of it is known at compile time, so every shape, mask
/// and option stays in the image, and so does the scalar back end.
pub struct Call<'a, T> {
    pub queries: Tensor<'a>,
    pub keys: Tensor<'a, T>,
    pub values: Tensor<'a, T>,
    pub mask: Option<Mask<'a>>,
    pub options: Options,
    pub output: TensorMut<'a>,
    pub scratch: &'a mut [f32],
}

impl<'a, T: Storage> Call<'a, T> {
    /// Checks the shapes.
    pub fn prepare(&self) -> Result<Attention<'a, T>, Error> {
        let attention = Attention::new(self.queries, self.keys, self.values)?;
        let attention = attention.with_options(self.options);
        self.mask.map_or(Ok(attention), |mask| attention.with_mask(mask))
    }

    /// Runs fused attention.
    #[inline(never)]
    pub fn run(&mut self, attention: &Attention<'_, T>) -> Result<(), Error> {
        attention.run(self.output.reborrow(), self.scratch)
    }
}

/// Defines an image that holds only a [`Call`] for one storage type. It cannot be run.
#[macro_export]
macro_rules! flash_image {
    ($storage:ty) => {
        // SAFETY: this is the linker's default entry point, and nothing else has the name.
        #[unsafe(no_mangle)]
        extern "C" fn _start(call: &mut $crate::Call<'_, $storage>) {
            core::hint::black_box(&call.prepare().and_then(|attention| call.run(&attention)));
        }

        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
            loop {}
        }
    };
}
