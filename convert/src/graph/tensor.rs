//! A tensor's numbers, with the last axis varying fastest.

use std::borrow::Cow;

use anyhow::{Result, ensure};

use super::Kind;

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    values: Values,
}

#[derive(Clone, Debug, PartialEq)]
enum Values {
    Floats(Vec<f32>),
    Integers(Vec<i64>),
    Bools(Vec<i64>),
}

impl Tensor {
    pub fn floats(shape: &[usize], values: Vec<f32>) -> Self {
        assert_eq!(shape.iter().product::<usize>(), values.len());
        Self { shape: shape.to_vec(), values: Values::Floats(values) }
    }

    pub fn integers(shape: &[usize], values: Vec<i64>) -> Self {
        assert_eq!(shape.iter().product::<usize>(), values.len());
        Self { shape: shape.to_vec(), values: Values::Integers(values) }
    }

    pub fn bools(shape: &[usize], values: impl IntoIterator<Item = bool>) -> Self {
        Self::integers(shape, values.into_iter().map(i64::from).collect()).into_kind(Kind::Bool)
    }

    pub fn kind(&self) -> Kind {
        match self.values {
            Values::Floats(_) => Kind::Float,
            Values::Integers(_) => Kind::Integer,
            Values::Bools(_) => Kind::Bool,
        }
    }

    /// How many numbers it has.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn to_floats(&self) -> Cow<'_, [f32]> {
        match &self.values {
            Values::Floats(values) => values.into(),
            Values::Integers(values) | Values::Bools(values) => {
                values.iter().map(|&value| value as f32).collect()
            }
        }
    }

    /// Floats lose their fractions.
    pub fn to_integers(&self) -> Cow<'_, [i64]> {
        match &self.values {
            Values::Floats(values) => values.iter().map(|&value| value as i64).collect(),
            Values::Integers(values) | Values::Bools(values) => values.into(),
        }
    }

    /// As an integer a float loses its fraction, and as a bool any number but 0 is 1.
    pub fn into_kind(self, kind: Kind) -> Self {
        let values = match kind {
            _ if kind == self.kind() => return self,
            Kind::Float => Values::Floats(self.to_floats().into_owned()),
            Kind::Integer => Values::Integers(self.to_integers().into_owned()),
            Kind::Bool => {
                Values::Bools(self.to_floats().iter().map(|&x| i64::from(x != 0.0)).collect())
            }
        };
        Self { values, ..self }
    }

    /// The same numbers in a shape of the same size.
    pub fn reshape(self, shape: &[usize]) -> Self {
        assert_eq!(shape.iter().product::<usize>(), self.size());
        Self { shape: shape.to_vec(), ..self }
    }

    /// Whether every number is `value`.
    pub fn is_all(&self, value: f32) -> bool {
        self.to_floats().iter().all(|&number| number == value)
    }

    /// The numbers at `places`, as a tensor of `shape`.
    pub(super) fn pick(&self, shape: &[usize], places: impl Iterator<Item = usize>) -> Self {
        let values = match &self.values {
            Values::Floats(values) => Values::Floats(places.map(|at| values[at]).collect()),
            Values::Integers(values) => Values::Integers(places.map(|at| values[at]).collect()),
            Values::Bools(values) => Values::Bools(places.map(|at| values[at]).collect()),
        };
        Self { shape: shape.to_vec(), values }
    }

    /// `count` places along `axis`, from `start` and `step` apart.
    pub fn slice(&self, axis: usize, start: usize, step: usize, count: usize) -> Self {
        let (mut shape, mut strides) = (self.shape.clone(), strides(&self.shape));
        let first = start * strides[axis];
        (shape[axis], strides[axis]) = (count, strides[axis] * step);
        self.pick(&shape, places(&shape, &strides).map(|at| first + at))
    }

    /// Axis `i` of the result is axis `order[i]`.
    pub fn transpose(&self, order: &[usize]) -> Self {
        let reorder = |list: &[usize]| order.iter().map(|&axis| list[axis]).collect::<Vec<_>>();
        let shape = reorder(&self.shape);
        self.pick(&shape, places(&shape, &reorder(&strides(&self.shape))))
    }

    /// Joins one or more tensors of one kind, whose shapes differ only along `axis`.
    pub fn concat(parts: &[&Self], axis: usize) -> Self {
        fn weave<T: Copy>(parts: Vec<Cow<'_, [T]>>, rows: usize) -> Vec<T> {
            let mut joined = Vec::new();
            for row in 0..rows {
                for part in &parts {
                    let width = part.len() / rows;
                    joined.extend_from_slice(&part[row * width..][..width]);
                }
            }
            joined
        }
        let mut shape = parts[0].shape.clone();
        shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
        let rows = shape[..axis].iter().product();
        match parts[0].kind() {
            Kind::Float => {
                Self::floats(&shape, weave(parts.iter().map(|x| x.to_floats()).collect(), rows))
            }
            kind => {
                let values = weave(parts.iter().map(|x| x.to_integers()).collect(), rows);
                Self::integers(&shape, values).into_kind(kind)
            }
        }
    }
}

/// How far apart the neighbours along each axis are. It is 0 along an axis of size 1, so that a
/// walk over a larger shape repeats that axis.
pub(super) fn strides(shape: &[usize]) -> Vec<usize> {
    let stride = |axis: usize| match shape[axis] {
        1 => 0,
        _ => shape[axis + 1..].iter().product(),
    };
    (0..shape.len()).map(stride).collect()
}

/// Walks over `shape`, last axis fastest, and gives each place's offset under `strides`.
pub(super) fn places(shape: &[usize], strides: &[usize]) -> impl Iterator<Item = usize> + use<> {
    struct Axis {
        size: usize,
        stride: usize,
        at: usize,
    }
    let axes = shape.iter().zip(strides).rev().map(|(&size, &stride)| Axis { size, stride, at: 0 });
    let (mut axes, mut next): (Vec<_>, _) = (axes.collect(), 0);
    (0..shape.iter().product()).map(move |_: usize| {
        let place = next;
        for axis in &mut axes {
            if axis.at + 1 < axis.size {
                (axis.at, next) = (axis.at + 1, next + axis.stride);
                break;
            }
            (axis.at, next) = (0, next - axis.at * axis.stride);
        }
        place
    })
}

/// The numbers before `axes`, within them and after them.
pub(super) fn around(shape: &[usize], axes: std::ops::Range<usize>) -> [usize; 3] {
    [&shape[..axes.start], &shape[axes.clone()], &shape[axes.end..]].map(|x| x.iter().product())
}

/// The shape that NumPy gives an operation on these two.
pub(super) fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (mut shape, shorter) = if a.len() < b.len() { (b.to_vec(), a) } else { (a.to_vec(), b) };
    for (size, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        ensure!(*size == other || *size == 1 || other == 1, "{a:?} and {b:?} do not broadcast");
        *size = if *size == 1 { other } else { *size };
    }
    Ok(shape)
}
