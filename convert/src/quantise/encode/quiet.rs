//! Stores what the quiet stretches of an input cost.

use attnscope_model::internal::format::Span;
use attnscope_model::internal::settings::{Quietness, Stretches};

use crate::compile::image::Bytes;
use crate::quantise::stretches::Stretch;

/// What each of some stretches of an input costs, for each number of bits that it may keep.
#[derive(Clone)]
pub struct QuietCosts {
    pub port: usize,
    /// In order.
    pub stretches: Vec<Stretch>,
    /// Whether a stretch is quiet when it is nearly constant, and not only when it is nearly zero.
    pub is_centred: bool,
    /// From no bits up, as shares of what one run may cost.
    pub costs: Vec<f64>,
}

/// Where the records for one input lie, if it needs any.
pub(super) fn store(all: &[QuietCosts], port: usize, bytes: &mut Bytes) -> Option<Span> {
    let whole = |share: &f64| (share * f64::from(Quietness::BUDGET)) as u32;
    let record = |own: &QuietCosts| Quietness {
        stretches: store_stretches(&own.stretches, bytes),
        is_centred: own.is_centred.into(),
        costs: bytes.add(&Vec::from_iter(own.costs.iter().map(whole))),
    };
    let records = Vec::from_iter(all.iter().filter(|it| it.port == port).map(record));
    (!records.is_empty()).then(|| bytes.add(&records))
}

/// Stretches of one form that are evenly spaced share a record.
fn store_stretches(stretches: &[Stretch], bytes: &mut Bytes) -> Span {
    let mut records = Vec::<Stretches>::new();
    for stretch in stretches {
        let first = stretch[0][0];
        let runs = bytes.add(&Vec::from_iter(stretch.iter().map(|run| run.map(|at| at - first))));
        match records.last_mut().filter(|last| last.runs == runs) {
            Some(last) if last.count == 1 => (last.step, last.count) = (first - last.first, 2),
            Some(last) if first == last.first + last.count * last.step => last.count += 1,
            _ => records.push(Stretches { first, step: 0, count: 1, runs }),
        }
    }
    bytes.add(&records)
}
