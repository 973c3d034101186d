//! Every design that a state dict's shapes allow, as a point on one axis for each choice.

use anyhow::{Result, bail, ensure};
use attnscope_model::Activation;
use attnscope_model::network::{Design, Pooling};

use super::candidate::Candidate;
use super::example::Example;
use super::framing::{Framing, framings};
use super::measure::rms;
use super::pins::Pins;
use super::roles::{Casting, Role, castings, kernel};
use super::state_dict::StateDict;
use super::words::{
    ACTIVATIONS, NORM_ORDERS, Names, POOLINGS, Positions, STEM_ACTIVATIONS, YES_OR_NO, listed,
};

/// The choices up to the last block, as an index on each axis, in the order of [`Space::lens`].
pub(super) type Point = [usize; 9];

const HEADS: usize = 6;

/// The axes before this are short. It and the one after it, the framing, may be long.
pub(super) const CASTING: usize = 7;
const FRAMING: usize = 8;

const MAX_STARTS: usize = 1 << 17;

/// The values on each axis, simplest first.
pub(super) struct Space {
    /// The sizes that every design has.
    sizes: Design,
    /// The rows of the example's output, unless it is pooled.
    rows: Option<usize>,
    norm_first: Vec<bool>,
    sinusoids: Vec<bool>,
    scale_stem: Vec<bool>,
    causal: Vec<bool>,
    stem_activation: Vec<Option<Activation>>,
    activation: Vec<Activation>,
    heads: Vec<usize>,
    castings: Vec<Sized>,
    framings: Vec<Framing>,
    // The head is cheap, so its choices are all tried at each point.
    pooling: Vec<Pooling>,
    skip_class_token: Vec<bool>,
    head_activation: Vec<Activation>,
}

/// A casting, and the sizes that follow from it.
struct Sized {
    casting: Casting,
    kernel: usize,
    head_inner: usize,
    /// The rows in the table of positions, if it has one.
    table: Option<usize>,
}

impl Space {
    /// Fails if the shapes and the pins leave no design.
    pub fn new(dict: &StateDict, example: &Example, pins: &Pins) -> Result<Self> {
        let mut sizes = Design::default();
        [_, sizes.frames, sizes.channels] = example.x.shape();
        (sizes.width, sizes.inner, sizes.layers) = (dict.width, dict.inner, dict.prefixes.len());
        sizes.outputs = example.outputs;

        let castings = pinned_castings(dict, example, pins)?.into_iter();
        let castings: Vec<_> = castings.map(|casting| Sized::new(casting, dict, &sizes)).collect();
        let mut kernels: Vec<_> = castings.iter().map(|sized| sized.kernel).collect();
        kernels.sort_unstable();
        kernels.dedup();
        let mut framings: Vec<_> = kernels
            .iter()
            .flat_map(|&size| framings(size, sizes.frames, example.rows, pins))
            .collect();
        // Of those that are as likely, the one with fewer tokens is quicker to try.
        framings.sort_by_key(|framing| (castings[0].doubt_with(framing), framing.tokens));

        let space = Space {
            sizes,
            rows: example.rows,
            norm_first: axis(NORM_ORDERS, pins.norm_first),
            sinusoids: axis(YES_OR_NO, pins.positions.map(|it| it == Positions::Sinusoids)),
            scale_stem: axis(YES_OR_NO, pins.scale_stem),
            causal: axis(YES_OR_NO, pins.causal),
            stem_activation: axis(STEM_ACTIVATIONS, pins.stem_activation),
            activation: axis(ACTIVATIONS, pins.activation),
            heads: head_counts(dict.width, pins.heads)?,
            castings,
            framings,
            pooling: axis(POOLINGS, pins.pooling),
            skip_class_token: axis(YES_OR_NO, pins.skip_class_token),
            head_activation: axis(ACTIVATIONS, pins.head_activation),
        };
        if space.starts().next().is_none() {
            return Err(space.why_empty());
        }
        Ok(space)
    }

    /// The size of the likeliest last layer's outputs, without its bias, for inputs of size 1.
    pub fn gain(&self, dict: &StateDict) -> f64 {
        self.castings[0].casting.index(Role::Output).map_or(0.0, |index| {
            let weights = &dict.loose[index].values;
            rms(weights) * ((weights.len() / self.sizes.outputs) as f64).sqrt()
        })
    }

    /// The points that differ from `point` at most on one axis, likeliest first.
    pub fn line(&self, point: Point, axis: usize) -> Vec<Point> {
        let moved = |value| std::array::from_fn(|at| if at == axis { value } else { point[at] });
        let mut line = Vec::from_iter((0..self.lens()[axis]).map(moved));
        if axis == CASTING {
            let casting = |point: &Point| &self.castings[point[CASTING]].casting;
            line.sort_by_key(|other| casting(other).differences(casting(&point)));
        }
        line
    }

    /// The number of values on each axis.
    fn lens(&self) -> Point {
        [
            self.norm_first.len(),
            self.sinusoids.len(),
            self.scale_stem.len(),
            self.causal.len(),
            self.stem_activation.len(),
            self.activation.len(),
            self.heads.len(),
            self.castings.len(),
            self.framings.len(),
        ]
    }

    /// The simplest point of each casting and framing that go together, likeliest first.
    pub fn starts(&self) -> impl Iterator<Item = Point> {
        let point = |(casting, framing)| [0, 0, 0, 0, 0, 0, 0, casting, framing];
        // There may be millions of pairs, and the search has time only for the first of them.
        let with = |casting| (0..self.framings.len()).map(move |framing| (casting, framing));
        let pairs = (0..self.castings.len()).flat_map(with).take(MAX_STARTS);
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by_cached_key(|&pair| self.doubt(point(pair)));
        pairs.into_iter().map(point).filter(|&point| self.candidates(point).next().is_some())
    }

    /// Whether a point's heads are as few or as wide as most networks have them.
    pub fn has_usual_heads(&self, point: Point) -> bool {
        let heads = self.heads[point[HEADS]];
        self.heads.len() == 1 || heads <= 8 || self.sizes.width / heads >= 8
    }

    /// The designs at a point, which differ only after the last block. There may be none.
    pub fn candidates(&self, point: Point) -> impl Iterator<Item = Candidate> {
        let heads = self.pooling.iter().enumerate().flat_map(move |pooling| {
            let with_skip = move |skip| {
                self.head_activation.iter().enumerate().map(move |a| (pooling, skip, a))
            };
            self.skip_class_token.iter().enumerate().flat_map(with_skip)
        });
        self.body(point).into_iter().flat_map(move |body| {
            heads.clone().filter_map(move |((p, &pooling), (s, &skip), (a, &activation))| {
                let mut design = body.design;
                (design.pooling, design.skip_class_token) = (pooling, skip);
                design.head_activation = activation;
                let rows = (pooling == Pooling::None).then(|| design.output_rows());
                // Some choices change nothing in some designs, and are tried once there.
                let is_repeat =
                    (a > 0 && design.head_inner == 0) || (s > 0 && pooling == Pooling::Last);
                let is_possible = rows == self.rows && !is_repeat && design.check().is_ok();
                is_possible.then_some(Candidate { design, rank: body.rank + p + s + a, ..body })
            })
        })
    }

    fn body(&self, point: Point) -> Option<Candidate> {
        let [norm_first, sinusoids, scale, causal, stem_activation, activation, heads, ..] = point;
        let Sized { casting, kernel, head_inner, table } = self.castings[point[CASTING]];
        let (framing, sinusoids) = (self.framings[point[FRAMING]], self.sinusoids[sinusoids]);
        let mut design = self.sizes;
        (design.kernel, design.stride, design.padding) = (kernel, framing.stride, framing.padding);
        design.stem_activation = self.stem_activation[stem_activation];
        design.scale_stem = self.scale_stem[scale];
        design.class_token = casting.has(Role::ClassToken);
        design.positions = sinusoids || table.is_some();
        design.heads = self.heads[heads];
        design.norm_first = self.norm_first[norm_first];
        design.activation = self.activation[activation];
        design.causal = self.causal[causal];
        design.final_norm = casting.has(Role::FinalNorm);
        design.head_norm = casting.has(Role::HeadNorm);
        design.head_inner = head_inner;
        let fits_table = table.is_none_or(|rows| !sinusoids && rows >= design.tokens());
        let rank = point[..CASTING].iter().sum::<usize>() + self.doubt(point);
        (fits_table && kernel == framing.kernel).then_some(Candidate {
            design,
            casting,
            sinusoids,
            rank,
        })
    }

    /// How unlikely a point's casting and framing look.
    pub fn doubt(&self, point: Point) -> usize {
        self.castings[point[CASTING]].doubt_with(&self.framings[point[FRAMING]])
    }

    fn why_empty(&self) -> anyhow::Error {
        let mut plain = self.sizes;
        plain.stride = plain.frames;
        if let Err(error) = plain.check() {
            return error.into();
        }
        let (frames, Sized { kernel, table, .. }) = (plain.frames, &self.castings[0]);
        let gives = match self.rows {
            Some(rows) => format!("the {rows} rows of y"),
            None => "one pooled output".into(),
        };
        let table = table.map(|rows| format!(" and its {rows} positions")).unwrap_or_default();
        anyhow::anyhow!(
            "no design leads from the {frames} frames of x to {gives}, with the stem's kernel of \
             {kernel}{table}; check the example's shapes, and any --stride, --padding or --pooling"
        )
    }
}

impl Sized {
    fn new(casting: Casting, dict: &StateDict, sizes: &Design) -> Self {
        let tensor = |role| casting.index(role).map(|index| &dict.loose[index]);
        let rows = |role| tensor(role).map(|tensor| tensor.values.len() / sizes.width);
        let kernel = tensor(Role::Stem).and_then(|stem| kernel(stem, sizes.width, sizes.channels));
        let head_inner = rows(Role::HeadInner).unwrap_or(0);
        Sized { casting, kernel: kernel.unwrap_or(1), head_inner, table: rows(Role::Positions) }
    }

    /// How unlikely the two look together. A table of positions often has no row to spare.
    fn doubt_with(&self, framing: &Framing) -> usize {
        let tokens = framing.tokens + usize::from(self.casting.has(Role::ClassToken));
        self.casting.doubt
            + framing.doubt
            + 3 * usize::from(self.table.is_some_and(|rows| rows != tokens))
    }
}

fn axis<T: Copy>(names: Names<T>, pinned: Option<T>) -> Vec<T> {
    pinned.map_or_else(|| names.iter().map(|&(_, value)| value).collect(), |pinned| vec![pinned])
}

fn head_counts(width: usize, pinned: Option<usize>) -> Result<Vec<usize>> {
    let all: Vec<_> = (1..=width).filter(|&heads| width.is_multiple_of(heads)).collect();
    let Some(heads) = pinned else { return Ok(all) };
    ensure!(
        all.contains(&heads),
        "--heads {heads} does not divide the width of {width}; it may be {}",
        listed(&Vec::from_iter(all.iter().map(usize::to_string)), 24)
    );
    Ok(vec![heads])
}

/// The castings that agree with the pins. There is at least one.
fn pinned_castings(dict: &StateDict, example: &Example, pins: &Pins) -> Result<Vec<Casting>> {
    let mut castings = castings(dict, example)?;
    for (role, wanted) in &pins.tensors {
        let name = |casting: &Casting| casting.name(*role, &dict.loose);
        let mut names: Vec<_> = castings.iter().map(|casting| name(casting).to_owned()).collect();
        castings
            .retain(|it| name(it) == wanted || name(it).strip_suffix(".weight") == Some(wanted));
        if castings.is_empty() {
            names.sort();
            names.dedup();
            bail!(
                "--tensor {role}={wanted} does not fit the shapes; it may be {}",
                listed(&names, 12)
            );
        }
    }
    if let Some(positions) = pins.positions {
        let wants_table = positions == Positions::Table;
        castings.retain(|casting| casting.has(Role::Positions) == wants_table);
        let fault = if wants_table { "no tensor can be" } else { "a tensor can only be" };
        ensure!(
            !castings.is_empty(),
            "--positions does not fit, since {fault} a table of positions"
        );
    }
    Ok(castings)
}
