//! Seeded inputs.

use std::ops::{Deref, DerefMut};

use attnscope_kernel::f16;

/// A type with seeded random values.
pub trait Random: Copy + Default + 'static {
    /// What one unit of it is worth.
    const UNIT: f32 = 1.0;

    /// This many units, as nearly as the type can hold them.
    fn of(units: f32) -> Self;

    /// `len` numbers that stand for a mean of 0 and a variance of 1.
    fn random(seed: u64, len: usize) -> Aligned<Self> {
        let (mut rng, mut numbers) = (fastrand::Rng::with_seed(seed), Aligned::zeros(len));
        numbers.fill_with(|| Self::of((rng.f32() - 0.5) * 12_f32.sqrt() / Self::UNIT));
        numbers
    }
}

impl Random for f32 {
    fn of(units: f32) -> Self {
        units
    }
}

impl Random for f16 {
    fn of(units: f32) -> Self {
        Self::from_f32(units)
    }
}

impl Random for i8 {
    const UNIT: f32 = 1.0 / 64.0;

    fn of(units: f32) -> Self {
        units as Self
    }
}

impl Random for i16 {
    const UNIT: f32 = i8::UNIT / 256.0;

    fn of(units: f32) -> Self {
        units as Self
    }
}

/// Numbers that start on a cache line, so that the allocator's luck favours no contender.
pub struct Aligned<T> {
    spare: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// `len` zeros.
    pub fn zeros(len: usize) -> Self {
        const LINE: usize = 64;
        let mut spare = vec![T::default(); len + LINE];
        let start = spare.as_ptr().align_offset(LINE);
        spare.truncate(start + len);
        Self { spare, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.spare[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.spare[self.start..]
    }
}
