//! Arithmetic on nodes, written as arithmetic: `graph.formula(of(x) * of(x).sigmoid())`.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};
use std::ops;

use anyhow::Result;

use super::{Binary, Graph, Id, Kind, Tensor, Unary};

/// Elementwise arithmetic that is not yet in a graph. An operand is a formula, a node or an `f32`.
#[derive(Clone, Debug)]
pub enum Formula {
    Node(Id),
    /// A whole number takes the kind of the other operand.
    Number(f32),
    Unary(Unary, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
    Where(Box<[Self; 3]>),
}

/// The formula that is just this node.
pub fn of(node: Id) -> Formula {
    Formula::Node(node)
}

impl From<Id> for Formula {
    fn from(node: Id) -> Self {
        Self::Node(node)
    }
}

impl From<f32> for Formula {
    fn from(number: f32) -> Self {
        Self::Number(number)
    }
}

macro_rules! methods {
    ($($unary:ident: $Unary:ident),*; $($binary:ident: $Binary:ident),*) => {
        $(pub fn $unary(self) -> Self {
            Self::Unary(Unary::$Unary, Box::new(self))
        })*
        $(pub fn $binary(self, other: impl Into<Self>) -> Self {
            Self::Binary(Binary::$Binary, Box::new([self, other.into()]))
        })*
    };
}

impl Formula {
    methods! {
        abs: Abs, sqrt: Sqrt, exp: Exp, log: Log, sin: Sin, cos: Cos, erf: Erf, tanh: Tanh,
        sigmoid: Sigmoid, softplus: Softplus, floor: Floor, trunc: Trunc, round: Round,
        nans: IsNan;
        pow: Pow, min: Min, max: Max, equals: Equal, below: Less, at_most: LessOrEqual
    }

    pub fn above(self, other: impl Into<Self>) -> Self {
        other.into().below(self)
    }

    /// `x · sigmoid(alpha · x)`, which for an `alpha` of 1 is SiLU.
    pub fn swish(self, alpha: f32) -> Self {
        self.clone() * (self * alpha).sigmoid()
    }

    pub fn gelu(self) -> Self {
        self.clone() * ((self / SQRT_2).erf() + 1.0) * 0.5
    }

    pub fn tanh_gelu(self) -> Self {
        let cubic = self.clone() + self.clone() * self.clone() * self.clone() * 0.044_715;
        self * ((cubic * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2)).tanh() + 1.0) * 0.5
    }

    /// `chosen` where this holds, and `otherwise` elsewhere.
    pub fn choose(self, chosen: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Where(Box::new([self, chosen.into(), otherwise.into()]))
    }
}

macro_rules! operators {
    ($($Op:ident $method:ident),*) => {$(
        impl<T: Into<Formula>> ops::$Op<T> for Formula {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                Self::Binary(Binary::$Op, Box::new([self, other.into()]))
            }
        }

        impl ops::$Op<Formula> for f32 {
            type Output = Formula;
            fn $method(self, other: Formula) -> Formula {
                Formula::Number(self).$method(other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl ops::Neg for Formula {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl ops::Not for Formula {
    type Output = Self;
    fn not(self) -> Self {
        self.equals(0.0)
    }
}

impl Graph {
    pub fn formula(&mut self, formula: Formula) -> Result<Id> {
        match formula {
            Formula::Node(node) => Ok(node),
            Formula::Number(number) => Ok(self.scalar(number)),
            Formula::Unary(op, x) => {
                let x = self.formula(*x)?;
                self.unary(op, x)
            }
            Formula::Binary(op, operands) => {
                let [a, b] = self.operands(*operands)?;
                self.binary(op, a, b)
            }
            Formula::Where(operands) => {
                let [condition, chosen, otherwise] = *operands;
                let condition = self.formula(condition)?;
                let [chosen, otherwise] = self.operands([chosen, otherwise])?;
                self.select(condition, chosen, otherwise)
            }
        }
    }

    fn operands(&mut self, operands: [Formula; 2]) -> Result<[Id; 2]> {
        Ok(match operands {
            [Formula::Number(a), b] => {
                let b = self.formula(b)?;
                [self.number_beside(a, b), b]
            }
            [a, Formula::Number(b)] => {
                let a = self.formula(a)?;
                [a, self.number_beside(b, a)]
            }
            [a, b] => [self.formula(a)?, self.formula(b)?],
        })
    }

    fn number_beside(&mut self, number: f32, other: Id) -> Id {
        let kind = match self.kind(other) {
            Kind::Bool if number == 0.0 || number == 1.0 => Kind::Bool,
            Kind::Bool | Kind::Integer if number.fract() == 0.0 => Kind::Integer,
            _ => Kind::Float,
        };
        self.constant(Tensor::floats(&[], vec![number]).into_kind(kind))
    }
}
