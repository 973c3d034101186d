//! What follows an operation's [`Head`](super::format::Head), for each kind of operator.
//!
//! Floats and integers share a record where they can. A view's axes are those of the head's shape,
//! unless a record says otherwise.

use attnscope_kernel::{Options, Shape};

use super::format::{Head, NONE, Span, View, records};

records! {
    /// Takes an input, or gives an output.
    Transfer {
        /// Which one.
        port: u32,
        /// Where an output's values lie, one after another.
        values: View,
    }

    /// Goes before an operation in integers that scales small values up, or after an input. It writes
    /// nothing, and is out of range if their costs together are over [`Guard::BUDGET`].
    Guard {
        /// Those values.
        input: View,
        /// What has a size: [`Guard::EACH_VALUE`], [`Guard::PEAK_OF_ROW`] or [`Guard::SPREAD_OF_ROW`].
        measure: u32,
        /// As `u32`s, what a size costs if it has no bits, one bit, and so on. More cost nothing.
        costs: Span,
        /// This costs nothing.
        silence: Silence,
    }

    /// Says how many of the least sizes that a [`Guard`] meets are silence, and not only quiet.
    Silence {
        /// The largest size that may be.
        size: u32,
        /// The input that shows it.
        port: u32,
        /// A value of that input is silent if it equals one that is this far away or, with 0, if it is zero.
        lag: u32,
        /// The sizes that one such value accounts for, with [`Silence::FRACTION_BITS`].
        per_value: u32,
        /// The sizes that may be silence whatever the input is.
        always: u32,
    }

    /// A function of one value, or of one row.
    Map {
        /// The argument.
        input: View,
        /// Which function, where the operator has several.
        function: u32,
    }

    /// Any function of a 16-bit integer.
    Lookup {
        /// The argument.
        input: View,
        /// The regions of a [`Table`](crate::ops::int8::table::Table).
        regions: Span,
        /// Its points.
        points: Span,
    }

    /// A 16-bit integer that is held between two others, as by a ReLU.
    Clamp {
        /// The argument.
        input: View,
        /// The least and the greatest, in its units.
        bounds: [i16; 2],
    }

    /// A function of two values.
    Pair {
        /// The first.
        left: View,
        /// The second.
        right: View,
        /// An [`Arithmetic`](crate::ops::function::Arithmetic).
        function: u16,
        /// In integers, a divisor is out of range unless it has this many counts.
        floor: u16,
    }

    /// `input · factor + offset` in integers, where each channel may have its own.
    Rescale {
        /// The argument.
        input: View,
        /// A [`Term`] for each value.
        terms: View,
    }

    /// `(x · factor + offset) · 2^shift`.
    Term {
        /// Within ±2³⁰.
        offset: i32,
        /// Within ±2¹⁴.
        factor: i16,
        /// Usually below 0.
        shift: i16,
    }

    /// One of two values.
    Select {
        /// Any number but 0 is true.
        condition: View,
        /// The result where it is true.
        chosen: View,
        /// The result elsewhere.
        otherwise: View,
    }

    /// A norm of each row.
    Normalise {
        /// The rows.
        input: View,
        /// 1 if the mean is subtracted.
        is_centred: u16,
        /// In integers, a row is out of range unless its root has this many counts.
        floor: u16,
        /// One for each column.
        gains: Span,
        /// One for each column, or none.
        biases: Span,
        /// In floats, the bits of ε. In integers, the low and the high word of the normaliser's.
        epsilon: [u32; 2],
        /// In integers, the normaliser's shift.
        shift: u32,
    }

    /// One value for each row. The head's last axis has a size of 1.
    Reduce {
        /// The rows.
        input: View,
        /// Their length.
        len: u32,
        /// A [`Reduction`](crate::ops::function::Reduction).
        function: u32,
    }

    /// Rows of a table. The head's third axis runs over the ids.
    Gather {
        /// Its third axis runs over all of its rows.
        table: View,
        /// How many those are.
        rows: u32,
        /// Which to take.
        ids: View,
        /// What is added to each id first.
        centre: i32,
        /// For a table of 8-bit integers, a multiplier for each row.
        multipliers: Span,
    }

    /// Each row of the input times a matrix, which may be another result.
    Linear {
        /// Its last axis has `inputs` values.
        input: View,
        /// The length of those rows.
        inputs: u32,
        /// For each place on the first two axes, `[outputs][inputs]` with no gaps.
        weights: View,
        /// What follows the sums.
        finish: Finish,
    }

    /// What becomes of each output's sum.
    Finish {
        /// One for each output, or none.
        biases: Span,
        /// In integers, one for each output.
        multipliers: Span,
        /// 1 if the weights, biases and multipliers are followed by as many again, for what rounding
        /// to 8 bits left over. The two results are added.
        has_remainder: u32,
    }

    /// A window that slides over `[batch, height, width, channels]`. The head's shape has the same
    /// axes, and says where it stops.
    Sliding {
        /// What it slides over.
        input: View,
        /// That one's height and width.
        extent: [u32; 2],
        /// The window's.
        size: [u32; 2],
        /// How far it moves.
        stride: [u32; 2],
        /// How far apart its taps are.
        dilation: [u32; 2],
        /// Where its first tap starts, which is below 0 in the padding.
        origin: [i32; 2],
    }

    /// The largest value under a window, or their sum.
    Pool {
        /// The window.
        sliding: Sliding,
        /// A [`Reduction`](crate::ops::function::Reduction).
        function: u32,
    }

    /// A convolution.
    Convolution {
        /// The window.
        sliding: Sliding,
        /// How many groups the channels make.
        groups: u32,
        /// The input's channels in each.
        channels: u32,
        /// How many places are gathered in scratch for one product.
        places: u32,
        /// `[outputs][taps][channels]`, or for a depthwise convolution `[taps][outputs]`.
        weights: View,
        /// What follows the sums.
        finish: Finish,
    }

    /// An attention. The head's shape is `[batch, heads, queries, value_dim]`.
    Attend {
        /// `[batch, heads, queries, key_dim]`.
        queries: View,
        /// `[batch, kv_heads, keys, key_dim]`.
        keys: View,
        /// `[batch, kv_heads, keys, value_dim]`.
        values: View,
        /// `[batch, heads, queries, keys]`, which is added to the scores. It may be absent.
        mask: View,
        /// Its sizes and rules.
        rules: Rules,
    }

    /// What an attention needs besides its tensors.
    Rules {
        /// Which attention this is, in the graph's order.
        layer: u32,
        /// The heads of the keys and the values.
        kv_heads: u32,
        /// How many keys there are.
        keys: u32,
        /// The length of a query and of a key.
        key_dim: u32,
        /// What the dot products are multiplied by. It is not negative.
        scale: f32,
        /// In integers, that over 127, as the bits of a multiplier.
        multiplier: u32,
        /// What the scores are squashed to, or 0.
        softcap: f32,
        /// The first query's position among the keys.
        offset: i32,
        /// How many keys before its own a query sees, or [`NONE`].
        look_back: u32,
        /// How many after it, likewise.
        look_ahead: u32,
    }

    /// Shows the head's output as a stage. Its first axis runs over the tokens.
    Show {
        /// The attention that it belongs to.
        layer: u32,
        /// Its place in [`STAGES`](super::format::STAGES).
        stage: u32,
        /// What is shown in its place if that is a constant, which an observer cannot replace.
        constant: View,
    }
}

impl Rules {
    /// The shapes of the queries, the keys and the values at one place in the batch.
    #[inline]
    pub fn shapes(&self, head: &Head) -> [Shape; 3] {
        let [_, heads, queries, value_dim] = head.sizes();
        let [kv_heads, keys, key_dim] =
            [self.kv_heads, self.keys, self.key_dim].map(|n| n as usize);
        let shape = Shape::new(kv_heads, keys, key_dim);
        [Shape::new(heads, queries, key_dim), shape, Shape { cols: value_dim, ..shape }]
    }

    /// The keys that each query may see by its position.
    #[inline]
    pub fn window(&self) -> Options {
        let limit = |keys: u32| if keys == NONE { usize::MAX } else { keys as usize };
        let options = Options::new().offset(self.offset as isize);
        options.look_back(limit(self.look_back)).look_ahead(limit(self.look_ahead))
    }

    /// Those, with the scale and the softcap.
    #[inline]
    pub fn options(&self) -> Options {
        self.window().scale(self.scale).softcap(self.softcap)
    }
}

impl Guard {
    /// Each value has a size of its own, as a divisor does.
    pub const EACH_VALUE: u32 = 0;
    /// A row's size is its largest value's.
    pub const PEAK_OF_ROW: u32 = 1;
    /// A row's size is how far its values lie apart.
    pub const SPREAD_OF_ROW: u32 = 2;
    /// What one run may cost.
    pub const BUDGET: u32 = 1 << 24;
}

impl Silence {
    /// The bits of [`per_value`](Self::per_value) that are a fraction.
    pub const FRACTION_BITS: u32 = 20;
}
