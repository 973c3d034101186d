//! Sums and products, written so that the compiler vectorises them.

/// Splits `len` values off the front of `from`, or none if it has fewer. An empty part fails the
/// kernel's next check of its shape, where an index would panic.
#[inline]
pub(crate) fn take<'a, T>(from: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    from.split_off_mut(..len).unwrap_or_default()
}

/// The whole rows of `width` in `values`. Unlike `chunks_exact_mut`, this has no panic path.
#[inline]
pub fn rows<T>(mut values: &mut [T], width: usize) -> impl Iterator<Item = &mut [T]> {
    core::iter::from_fn(move || Some(take(&mut values, width)).filter(|row| !row.is_empty()))
}

/// `to = from`, as far as both reach.
pub(crate) fn copy(to: &mut [f32], from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
}

/// `to += from`.
pub fn add(to: &mut [f32], from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
}

/// `to *= from`.
#[inline]
pub(crate) fn multiply(to: &mut [f32], from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to *= from);
}

/// `to += from`, and leaves in `from` what `to` was.
pub(crate) fn add_and_keep(to: &mut [f32], from: &mut [f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| (*to, *from) = (*to + *from, *to));
}

/// `vector *= factor`.
pub(crate) fn scale(vector: &mut [f32], factor: f32) {
    vector.iter_mut().for_each(|x| *x *= factor);
}
