//! Spells a version 2 network as a graph.

use anyhow::Result;
use attnscope_model::Activation;
use attnscope_model::internal::Element;

use super::design::{Design, Pooling};
use crate::graph::{Graph, Id, Kind, Port, Reduce, Tensor, Window, of};
use crate::migrate::stored::{Module, Narrowed, Slot, Stored};

const POSITIONS: Slot = 1 << 8;
const HEAD_DENSE: Slot = 8 << 8;
const HEAD_NORM: Slot = 9 << 8;
const OUTPUT: Slot = 10 << 8;
const STEM: Slot = 16 << 8;
const CLASS_TOKEN: Slot = 17 << 8;

pub struct Spelled {
    pub graph: Graph,
    /// In integers, how the stem narrowed each channel of the window.
    pub channels: Vec<Narrowed>,
    /// In integers, the name of each layer's and each sum's nodes, and the most that they could hold.
    pub rooms: Vec<(String, f64)>,
}

pub fn spell(design: &Design, stored: &Stored<'_>) -> Result<Spelled> {
    let is_integers = stored.element() == Some(Element::I8);
    let mut speller =
        Speller { g: Graph::default(), design, stored, is_integers, rooms: Vec::new() };
    let (mut stream, channels) = speller.embed()?;
    for layer in 0..design.layers {
        stream = speller.block(layer, stream)?;
    }
    let node = speller.head(stream)?;
    let Speller { g: mut graph, rooms, .. } = speller;
    graph.outputs.push(Port { name: "output".into(), node, batch_axis: Some(0) });
    Ok(Spelled { graph, channels, rooms })
}

/// A node, and what one unit of it stood for in integers.
type Scaled = (Id, f64);

struct Speller<'a> {
    g: Graph,
    design: &'a Design,
    stored: &'a Stored<'a>,
    is_integers: bool,
    rooms: Vec<(String, f64)>,
}

impl Speller<'_> {
    fn name(&mut self, name: &str, scale: f64) {
        self.g.name(name);
        self.rooms.push((name.into(), scale * f64::from(i16::MAX)));
    }

    fn constant(&mut self, shape: &[usize], values: Vec<f32>) -> Id {
        self.g.constant(Tensor::floats(shape, values))
    }

    fn width_of(&self, x: Id) -> usize {
        self.g.shape(x)[self.g.rank(x) - 1]
    }

    fn biased(&mut self, x: Id, biases: Option<Vec<f32>>) -> Result<Id> {
        let Some(biases) = biases else { return Ok(x) };
        let biases = self.constant(&[biases.len()], biases);
        self.g.formula(of(x) + biases)
    }

    /// A layer's weights. In integers, they depend on the activation and the factor that follow it.
    fn module(
        &self,
        slot: Slot,
        shape: [usize; 2],
        narrowing: &[Narrowed],
        (activation, factor): (Option<Activation>, f64),
    ) -> Result<Module> {
        let sums = match activation {
            _ if !self.is_integers => return self.stored.float_layer(slot, shape),
            Some(activation) => self.stored.before_activation(slot, activation, factor)?,
            None => self.stored.scale(slot) / factor,
        };
        self.stored.integer_layer(slot, shape, narrowing, sums)
    }

    /// A linear layer, whose input is narrowed as the one in the slot `first` says.
    fn linear(
        &mut self,
        [slot, first]: [Slot; 2],
        (x, scale): Scaled,
        outputs: usize,
        activation: Option<Activation>,
    ) -> Result<Scaled> {
        let inputs = self.width_of(x);
        let narrowing = match self.is_integers {
            true => self.stored.narrowing(first, &vec![scale; inputs])?,
            false => Vec::new(),
        };
        let (weights, biases) =
            self.module(slot, [outputs, inputs], &narrowing, (activation, 1.0))?;
        let weights = Tensor::floats(&[outputs, inputs], weights).transpose(&[1, 0]);
        let weights = self.g.constant(weights);
        let product = self.g.matmul(x, weights)?;
        let sums = self.biased(product, biases)?;
        Ok((self.activated(sums, activation)?, self.stored.scale(slot)))
    }

    fn activated(&mut self, x: Id, activation: Option<Activation>) -> Result<Id> {
        self.g.formula(match activation {
            None => of(x),
            Some(Activation::Relu) => of(x).max(0.0),
            Some(Activation::Silu) => of(x).swish(1.0),
            Some(Activation::GeluTanh) => of(x).tanh_gelu(),
            Some(_) => of(x).gelu(),
        })
    }

    fn norm(&mut self, slot: Slot, (x, _): Scaled) -> Result<Scaled> {
        self.g.name("norm");
        let (width, last) = (self.design.width, self.g.rank(x) - 1..self.g.rank(x));
        let (gains, biases) = self.stored.norm(slot, width)?;
        let mean = self.g.reduce(Reduce::Mean, x, last.clone())?;
        let centred = self.g.formula(of(x) - mean)?;
        let squares = self.g.formula(of(centred) * centred)?;
        let variance = self.g.reduce(Reduce::Mean, squares, last)?;
        let gains = self.constant(&[width], gains);
        let normed = self.g.formula(of(centred) / (of(variance) + 1e-5).sqrt() * gains)?;
        Ok((self.biased(normed, biases)?, self.stored.scale(slot)))
    }

    fn embed(&mut self) -> Result<(Scaled, Vec<Narrowed>)> {
        let design @ &Design { frames, channels, kernel, width, .. } = self.design;
        let (places, scale) = (design.places(), self.stored.scale(STEM));
        let narrowing = match self.is_integers {
            true => self.stored.narrowing(STEM, &self.stored.input_scales(STEM, channels)?)?,
            false => Vec::new(),
        };
        let factor = if design.scale_stem { (width as f32).sqrt() } else { 1.0 };
        let after = (design.stem_activation, factor.into());
        let (weights, biases) = self.module(STEM, [width, kernel * channels], &narrowing, after)?;

        self.g.name("x");
        let x = self.g.input("x", &[1, frames, channels], Kind::Float, Some(0))?;
        self.name("stem", scale);
        let sums = if (kernel, design.stride, design.padding) == (1, 1, [0; 2]) {
            let weights = Tensor::floats(&[width, channels], weights).transpose(&[1, 0]);
            let weights = self.g.constant(weights);
            self.g.matmul(x, weights)?
        } else {
            let x = self.g.swap(x, 1, 2)?;
            let x = self.g.reshape(x, &[1, channels, 1, frames])?;
            let weights = Tensor::floats(&[width, 1, kernel, channels], weights);
            let weights = self.g.constant(weights.transpose(&[0, 3, 1, 2]));
            let (stride, padding) = ([1, design.stride], [0, design.padding[0]]);
            let window = Window { size: [1, kernel], stride, dilation: [1; 2], padding };
            let sums = self.g.conv(x, weights, window, 1, [1, places])?;
            let sums = self.g.reshape(sums, &[1, width, places])?;
            self.g.swap(sums, 1, 2)?
        };
        let sums = self.biased(sums, biases)?;
        let mut tokens = self.activated(sums, design.stem_activation)?;
        if design.scale_stem {
            tokens = self.g.formula(of(tokens) * factor)?;
        }
        if design.class_token {
            let first = self.constant(&[1, 1, width], self.stored.table(CLASS_TOKEN, width)?);
            tokens = self.g.concat(&[first, tokens], 1)?;
        }
        if design.positions {
            let shape = self.g.shape(tokens);
            let table = self.constant(&shape, self.stored.table(POSITIONS, shape[1] * width)?);
            tokens = self.g.formula(of(tokens) + table)?;
        }
        Ok(((tokens, scale), narrowing))
    }

    fn block(&mut self, layer: usize, mut stream: Scaled) -> Result<Scaled> {
        let &Design { width, inner, norm_first, activation, causal, .. } = self.design;
        let slot = |code: Slot| (1 + u32::from(causal)) << 28 | (layer as u32) << 16 | code << 8;
        let [query, key, value, output, first_norm, up, down, second_norm] =
            [0, 1, 2, 3, 4, 6, 7, 8].map(slot);
        for norm in [first_norm, second_norm] {
            let x = if norm_first { self.norm(norm, stream)? } else { stream };
            let (inside, last) = if norm == first_norm {
                self.g.name(&format!("blocks.{layer}.attention"));
                let [q, k, v] =
                    [query, key, value].map(|own| self.linear([own, query], x, width, None));
                let (values, scale) = v?;
                // The kernel's 16-bit output was 256 times as fine as its values.
                ((self.attend([q?.0, k?.0, values])?, scale / 256.0), output)
            } else {
                self.name(&format!("blocks.{layer}.inner"), self.stored.scale(up));
                (self.linear([up; 2], x, inner, Some(activation))?, down)
            };
            self.name(&format!("blocks.{layer}.residual"), stream.1);
            let (branch, _) = self.linear([last; 2], inside, width, None)?;
            stream.0 = self.g.formula(of(stream.0) + branch)?;
            if !norm_first {
                stream = self.norm(norm, stream)?;
            }
        }
        Ok(stream)
    }

    fn attend(&mut self, operands: [Id; 3]) -> Result<Id> {
        let (Design { width, heads, causal, .. }, g) = (*self.design, &mut self.g);
        let (tokens, head_dim) = (g.shape(operands[0])[1], width / heads);
        let [q, k, v] = operands.map(|x| {
            let by_head = g.reshape(x, &[1, tokens, heads, head_dim])?;
            g.swap(by_head, 1, 2)
        });
        let keys = g.swap(k?, 2, 3)?;
        let dots = g.matmul(q?, keys)?;
        let mut scores = g.formula(of(dots) * (head_dim as f32).sqrt().recip())?;
        if causal {
            let term = |at: usize| if at % tokens > at / tokens { f32::NEG_INFINITY } else { 0.0 };
            let mask = g.floats(&[tokens, tokens], term)?;
            scores = g.formula(of(scores) + mask)?;
        }
        let weights = g.softmax(scores, 3)?;
        let sums = g.matmul(weights, v?)?;
        let joined = g.swap(sums, 1, 2)?;
        g.reshape(joined, &[1, tokens, width])
    }

    fn head(&mut self, mut x: Scaled) -> Result<Id> {
        let design = self.design;
        if design.final_norm {
            x = self.norm((6 + u32::from(design.causal)) << 8, x)?;
        }
        self.g.name("pooling");
        let first = usize::from(design.skip_class_token);
        let count = self.g.shape(x.0)[1] - first;
        let tokens = self.g.slice(x.0, 1, first, 1, count)?;
        let pooled = match design.pooling {
            Pooling::None => None,
            Pooling::Mean => Some(self.g.reduce(Reduce::Mean, tokens, 1..2)?),
            Pooling::Max => Some(self.g.reduce(Reduce::Max, tokens, 1..2)?),
            Pooling::First => Some(self.g.slice(tokens, 1, 0, 1, 1)?),
            Pooling::Last => Some(self.g.slice(tokens, 1, count - 1, 1, 1)?),
        };
        x.0 = pooled.map_or(Ok(tokens), |row| self.g.reshape(row, &[1, design.width]))?;
        if design.head_norm {
            x = self.norm(HEAD_NORM, x)?;
        }
        if design.head_inner > 0 {
            self.name("head.inner", self.stored.scale(HEAD_DENSE));
            x = self.linear([HEAD_DENSE; 2], x, design.head_inner, Some(design.head_activation))?;
        }
        self.name("head", self.stored.scale(OUTPUT));
        Ok(self.linear([OUTPUT; 2], x, design.outputs, None)?.0)
    }
}
