//! The check that an operation in integers, or an input, is not given too quiet a signal.

use attnscope_model::internal::format::{Detail, Head};
use attnscope_model::internal::settings::{self, Silence};
use attnscope_model::program::Operator;
use bytemuck::bytes_of;

use super::arena::Arena;
use super::bytes::Bytes;
use super::record::{Operand, joined};
use crate::compile::program::{Axes, View};

#[derive(Clone)]
pub struct Guard {
    /// The operation's place in the program.
    pub index: usize,
    /// The values that it scales up, along the axes of `shape`.
    pub view: View,
    pub shape: Axes,
    /// As in [`settings::Guard`].
    pub measure: u32,
    pub silence: Silence,
    /// From no bits up, as shares of what one run may cost.
    pub costs: Vec<f64>,
}

impl Guard {
    /// How many rows or values it measures.
    pub fn sizes(&self) -> usize {
        let axes = if self.measure == settings::Guard::EACH_VALUE { 4 } else { 3 };
        self.shape[..axes].iter().product()
    }

    /// It checks the same values at every level of detail, so that an observer changes no status.
    pub(super) fn record(&self, number: usize, arena: &Arena, bytes: &mut Bytes) -> Vec<u8> {
        let whole = |share: &f64| (share * f64::from(settings::Guard::BUDGET)) as u32;
        let mut costs = Vec::from_iter(self.costs.iter().map(whole));
        while costs.len() > 1 && costs.pop_if(|cost| *cost == 0).is_some() {}
        let input =
            Operand { view: self.view, constant: None, size: size_of::<i16>(), exponent: Some(0) };
        let settings = settings::Guard {
            input: input.stored(arena, Axes::default()),
            measure: self.measure,
            costs: bytes.add(&costs),
            silence: self.silence,
        };
        let head = Head {
            operator: Operator::INT_GUARD.code(),
            details: Detail::ALL.iter().map(|detail| detail.bit()).sum(),
            number: number as u32,
            shape: self.shape.map(|size| size as u32),
            ..Head::default()
        };
        joined(head, bytes_of(&settings))
    }
}
