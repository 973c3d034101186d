//! The parts of a transformer, spelled as exporters spell them.

use attnscope_convert::graph::{Graph, Id, Reduce, of};

use crate::support::Net;

pub const FRAMES: usize = 8;
pub const CHANNELS: usize = 5;
pub const WIDTH: usize = 16;
pub const HEADS: usize = 2;

impl Net {
    pub fn linear(&mut self, x: Id, outputs: usize) -> Id {
        let inputs = *self.graph.shape(x).last().unwrap();
        let (weights, bias) = (
            self.random(&[inputs, outputs], (inputs as f32).sqrt().recip()),
            self.random(&[outputs], 0.2),
        );
        let product = self.matmul(x, weights);
        self.of(of(product) + bias)
    }

    pub fn mean(&mut self, x: Id) -> Id {
        let rank = self.graph.rank(x);
        self.graph.reduce(Reduce::Mean, x, rank - 1..rank).unwrap()
    }

    pub fn norm(&mut self, x: Id) -> Id {
        let (mean, width) = (self.mean(x), *self.graph.shape(x).last().unwrap());
        let centred = self.of(of(x) - mean);
        let squares = self.of(of(centred).pow(2.0));
        let (variance, gain, bias) =
            (self.mean(squares), self.random(&[width], 0.1), self.random(&[width], 0.1));
        self.of(of(centred) / (of(variance) + 1e-5).sqrt() * (of(gain) + 1.0) + bias)
    }

    pub fn gelu(&mut self, x: Id) -> Id {
        self.of(of(x) * 0.5 * ((of(x) / 2_f32.sqrt()).erf() + 1.0))
    }

    /// Self-attention with packed projections, for `[tokens, WIDTH]`.
    pub fn attend(&mut self, x: Id) -> Id {
        let (packed, tokens) = (self.linear(x, 3 * WIDTH), self.graph.shape(x)[0]);
        let [queries, keys, values] = [0, 1, 2].map(|part| {
            let part = self.graph.slice(packed, 1, part * WIDTH, 1, WIDTH).unwrap();
            let heads = self.reshape(part, &[tokens, HEADS, WIDTH / HEADS]);
            self.transpose(heads, &[1, 0, 2])
        });
        let (queries, keys) = (self.of(of(queries) * 0.35), self.transpose(keys, &[0, 2, 1]));
        let scores = self.matmul(queries, keys);
        let weights = self.softmax(scores);
        let mixed = self.matmul(weights, values);
        let joined = self.transpose(mixed, &[1, 0, 2]);
        let joined = self.reshape(joined, &[tokens, WIDTH]);
        self.linear(joined, WIDTH)
    }

    pub fn block(&mut self, mut x: Id, is_norm_first: bool) -> Id {
        for is_attention in [true, false] {
            let input = if is_norm_first { self.norm(x) } else { x };
            let branch = if is_attention {
                self.attend(input)
            } else {
                let inner = self.linear(input, 2 * WIDTH);
                let inner = self.gelu(inner);
                self.linear(inner, WIDTH)
            };
            x = self.of(of(x) + branch);
            x = if is_norm_first { x } else { self.norm(x) };
        }
        x
    }

    /// Two blocks behind a class token, and that token's `outputs`.
    pub fn classify(&mut self, frames: Id, is_norm_first: bool, outputs: usize) -> Id {
        let (tokens, class) = (self.linear(frames, WIDTH), self.random(&[1, WIDTH], 0.5));
        let (tokens, positions) = (
            self.graph.concat(&[class, tokens], 0).unwrap(),
            self.random(&[FRAMES + 1, WIDTH], 0.3),
        );
        let x = self.of(of(tokens) + positions);
        let x = self.block(x, is_norm_first);
        let x = self.block(x, is_norm_first);
        let first = self.graph.slice(x, 0, 0, 1, 1).unwrap();
        self.linear(first, outputs)
    }
}

/// A classifier of `[FRAMES, CHANNELS]`, with four classes.
pub fn classifier(seed: u64, is_norm_first: bool) -> Graph {
    let mut net = Net::new(seed);
    let frames = net.input(&[FRAMES, CHANNELS]);
    let scores = net.classify(frames, is_norm_first, 4);
    net.finish(&[scores])
}
