//! The numbers that a caller gives a network, and takes from it.

use bytemuck::{Pod, Zeroable, try_cast_slice, try_cast_slice_mut};

use super::format::PortRecord;

/// The values of one input, with the last axis varying fastest.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Values<'a> {
    /// Any numbers. A network in integers converts them by their bits, with no float arithmetic.
    F32(&'a [f32]),
    /// Whole numbers such as ids. For the real numbers of a network in integers, these count units
    /// of 2 to the power of [`Port::exponent`](super::Port::exponent).
    I32(&'a [i32]),
    /// Flags, such as a mask's.
    Bool(&'a [bool]),
}

/// Room for the values of one output, which are as in [`Values`].
#[derive(Debug)]
#[non_exhaustive]
pub enum ValuesMut<'a> {
    /// Any numbers.
    F32(&'a mut [f32]),
    /// Whole numbers, or counts of a power of two.
    I32(&'a mut [i32]),
    /// Flags.
    Bool(&'a mut [bool]),
}

/// What a network's input is a slice of: `f32`, `i32` or `bool` for the values of all of its inputs
/// one after another, or [`Values`] for each input by itself.
pub trait Input: Sized {
    /// Whether one of these is a whole input.
    #[doc(hidden)]
    const IS_PORT: bool;

    /// The values that some of these hold: all of them, or the first one's.
    #[doc(hidden)]
    fn values(items: &[Self], is_real: bool) -> Values<'_>;
}

/// What a network's output is a slice of: a number as for [`Input`], or [`ValuesMut`].
pub trait Output: Sized {
    /// Whether one of these is a whole output.
    #[doc(hidden)]
    const IS_PORT: bool;

    /// The room that some of these have: all of it, or the first one's.
    #[doc(hidden)]
    fn room(items: &mut [Self], is_real: bool) -> ValuesMut<'_>;
}

impl Values<'_> {
    /// The bits of one value. Zeros have none, whatever their sign.
    pub(super) fn word(&self, at: usize) -> Option<u32> {
        match self {
            Self::F32(values) => values
                .get(at)
                .map(|x| x.to_bits())
                .map(|bits| if bits << 1 == 0 { 0 } else { bits }),
            Self::I32(values) => values.get(at).map(|x| x.cast_unsigned()),
            Self::Bool(values) => values.get(at).map(|&x| x.into()),
        }
    }
}

macro_rules! numbers {
    ($($variant:ident: $type:ty),*) => {
        $(impl Input for $type {
            const IS_PORT: bool = false;

            fn values(items: &[Self], _: bool) -> Values<'_> {
                Values::$variant(items)
            }
        }

        impl Output for $type {
            const IS_PORT: bool = false;

            fn room(items: &mut [Self], _: bool) -> ValuesMut<'_> {
                ValuesMut::$variant(items)
            }
        })*

        impl Values<'_> {
            pub(super) fn len(&self) -> usize {
                match self {
                    $(Self::$variant(values) => values.len(),)*
                }
            }
        }

        impl ValuesMut<'_> {
            pub(super) fn len(&self) -> usize {
                match self {
                    $(Self::$variant(values) => values.len(),)*
                }
            }
        }

        impl Output for ValuesMut<'_> {
            const IS_PORT: bool = true;

            fn room(items: &mut [Self], _: bool) -> ValuesMut<'_> {
                match items.first_mut() {
                    $(Some(Self::$variant(values)) => ValuesMut::$variant(values),)*
                    None => ValuesMut::F32(&mut []),
                }
            }
        }
    };
}

numbers!(F32: f32, I32: i32, Bool: bool);

impl Input for Values<'_> {
    const IS_PORT: bool = true;

    fn values(items: &[Self], _: bool) -> Values<'_> {
        items.first().copied().unwrap_or(Values::F32(&[]))
    }
}

/// Four bytes from C: an `f32` in a port of real numbers, and an `i32` in any other.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Cell(u32);

impl Input for Cell {
    const IS_PORT: bool = false;

    fn values(items: &[Self], is_real: bool) -> Values<'_> {
        match is_real {
            true => Values::F32(try_cast_slice(items).unwrap_or_default()),
            false => Values::I32(try_cast_slice(items).unwrap_or_default()),
        }
    }
}

impl Output for Cell {
    const IS_PORT: bool = false;

    fn room(items: &mut [Self], is_real: bool) -> ValuesMut<'_> {
        match is_real {
            true => ValuesMut::F32(try_cast_slice_mut(items).unwrap_or_default()),
            false => ValuesMut::I32(try_cast_slice_mut(items).unwrap_or_default()),
        }
    }
}

/// A caller's inputs and outputs, whatever their types. A port that is not there has no values.
pub(super) trait Ends {
    fn input(&self, port: usize) -> Values<'_>;
    fn output(&mut self, port: usize) -> ValuesMut<'_>;
    /// For the inputs and for the outputs, how many items there are and how many there should be.
    fn counts(&self) -> [(usize, usize); 2];
}

pub(super) struct Slices<'a, I, O> {
    pub inputs: (&'a [I], &'a [PortRecord]),
    pub outputs: (&'a mut [O], &'a [PortRecord]),
}

impl<I: Input, O: Output> Ends for Slices<'_, I, O> {
    fn input(&self, port: usize) -> Values<'_> {
        let (items, ports) = self.inputs;
        let [start, end] = [port, port + 1].map(|count| items_of(ports, count, I::IS_PORT));
        I::values(items.get(start..end).unwrap_or_default(), is_real(ports, port))
    }

    fn output(&mut self, port: usize) -> ValuesMut<'_> {
        let (items, ports) = &mut self.outputs;
        let [start, end] = [port, port + 1].map(|count| items_of(ports, count, O::IS_PORT));
        O::room(items.get_mut(start..end).unwrap_or_default(), is_real(ports, port))
    }

    fn counts(&self) -> [(usize, usize); 2] {
        let ((inputs, input_ports), (outputs, output_ports)) = (&self.inputs, &self.outputs);
        [
            (inputs.len(), items_of(input_ports, usize::MAX, I::IS_PORT)),
            (outputs.len(), items_of(output_ports, usize::MAX, O::IS_PORT)),
        ]
    }
}

#[inline]
fn is_real(ports: &[PortRecord], port: usize) -> bool {
    ports.get(port).is_some_and(|port| port.kind == 0)
}

/// The items that the first `count` ports take.
#[inline(never)]
fn items_of(ports: &[PortRecord], count: usize, is_port: bool) -> usize {
    let items = |port: &PortRecord| if is_port { 1 } else { port.size as usize };
    ports.iter().take(count).map(items).fold(0, usize::saturating_add)
}
