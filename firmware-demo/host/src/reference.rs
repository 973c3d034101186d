//! Runs a board's tokens, or its window, on the PC, to see how far the two disagree.

use std::collections::HashMap;
use std::sync::Arc;

use attnscope_convert::loaded::LoadedNetwork;
use attnscope_convert::open::TextImage;
use attnscope_convert::{builtin, open};
use attnscope_engine::trace::{Compute, Lens, Measure, Rows, Token, Trace};
use attnscope_engine::{Engine, catalog};
use attnscope_model::internal::any_model;
use attnscope_model::{HeadId, Image, Observer, Plan, Session, Site, Store};

use crate::{BoardInfo, BoardRun};

/// The checksums of the built-in model's images in earlier versions of the format, which stored
/// recordings name: in f16, and in int8.
const EARLIER: [u32; 2] = [0x3a8c_b0a9, 0x1430_0898];

/// The models that the PC has, and a board may have too.
pub struct Reference {
    image: Option<Vec<u8>>,
    /// The last board that was asked about, and the PC's copy of its model.
    chosen: Option<(Arc<BoardInfo>, Option<Twin>)>,
}

enum Twin {
    /// The very flash image, and its ids by those that the board reports.
    Image { bytes: Vec<u8>, ids: HashMap<u32, u32> },
    /// The cached model that the board's image is named after.
    Source(Engine),
    /// The very network.
    Network(LoadedNetwork),
}

impl Reference {
    /// Knows the built-in model, every cached model, and the flash image `image`.
    pub fn new(image: Option<Vec<u8>>) -> Self {
        Reference { image, chosen: None }
    }

    /// The largest difference in the weights that have arrived, if the PC has the board's model.
    pub fn largest_difference(&mut self, run: &BoardRun) -> Option<f32> {
        if self.chosen.as_ref().is_none_or(|(board, _)| *board != run.board) {
            self.chosen = Some((run.board.clone(), self.twin_of(&run.board)));
        }
        let twin = self.chosen.as_ref()?.1.as_ref()?;
        if let Twin::Network(network) = twin {
            let mut keep = Keep::new(&run.board);
            network.step(&run.inputs()?, &mut network.buffer(), &mut keep).ok()?;
            let mut own = run.clone();
            own.rows = keep.0;
            return largest_difference(&run.window_trace()?, &own.window_trace()?);
        }
        let pieces: Vec<_> = run.pieces().collect();
        // An encoder's weights depend on every token.
        if !run.board.causal && pieces.len() != run.given() {
            return None;
        }
        largest_difference(&run.trace(pieces.len())?, &twin.run(&run.board, &pieces)?)
    }

    fn twin_of(&self, board: &BoardInfo) -> Option<Twin> {
        if board.windows.is_some() {
            let network = open::stored(self.image.clone()?).ok();
            return network
                .filter(|it| it.has_checksum(board.checksum) && !board.is_stream())
                .map(Twin::Network);
        }
        let given = self.image.clone().and_then(|bytes| open::text(bytes).ok());
        let built_in = [builtin::image, builtin::image_int8].into_iter().zip(EARLIER);
        let built_in = built_in.filter(|_| board.model == builtin::NAME);
        let built_in = built_in
            .map(|(pack, earlier)| TextImage { bytes: pack(), migrated_from: Some(earlier) });
        for TextImage { bytes, migrated_from } in given.into_iter().chain(built_in) {
            let image = Image::parse(&bytes).ok()?;
            if [Some(image.checksum()), migrated_from].contains(&Some(board.checksum)) {
                let tokenizer = image.tokenizer();
                let ids = (0..).map_while(|id| Some((tokenizer.source_id(id)?, id))).collect();
                return Some(Twin::Image { bytes, ids });
            }
        }
        // The built-in model is known by its checksum alone, since it is retrained under one name.
        let cached = board.checksum != 0 && board.model != builtin::NAME;
        (cached && catalog::is_cached(&board.model))
            .then(|| Engine::open(&board.model, |_| {}).ok().map(Twin::Source))?
    }
}

impl Twin {
    fn run(&self, board: &BoardInfo, pieces: &[(u32, &str)]) -> Option<Trace> {
        match self {
            Twin::Network(_) => None,
            Twin::Source(engine) => {
                let ids: Vec<_> = pieces.iter().map(|&(id, _)| id).collect();
                let alike = pieces.iter().all(|&(id, piece)| engine.token(id).piece == piece);
                alike.then(|| engine.run_ids(&ids, Compute::default()).ok())?
            }
            Twin::Image { bytes, ids } => {
                let ids: Option<Vec<_>> =
                    pieces.iter().map(|(id, _)| ids.get(id).copied()).collect();
                let rows = run_image(&Image::parse(bytes).ok()?, board, &ids?)?;
                Some(Trace::from_rows(&board.model, Token::numbered(pieces.len()), rows))
            }
        }
    }
}

/// Keeps every weight of a pass.
struct Keep(Rows);

impl Keep {
    fn new(board: &BoardInfo) -> Self {
        Keep(Rows::new(board.layers, board.heads, board.causal))
    }
}

impl Observer for Keep {
    fn wants_stages(&self) -> bool {
        false
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, head: HeadId, position: usize, weights: &[f32]) {
        self.0.set(head.site.layer, head.head, position, 0, weights);
    }
}

/// Keys and values that are floats stay in f32 here, so the difference includes the board's f16 cache.
fn run_image(image: &Image<'_>, board: &BoardInfo, ids: &[u32]) -> Option<Rows> {
    let store = if image.has_integers() { Store::Int8 } else { Store::F32 };
    let plan = Plan::new(image.config(), ids.len(), store).ok()?;
    let mut session = Session::new(plan, vec![0.0; plan.words()]).ok()?;
    let mut keep = Keep::new(board);
    match board.causal {
        true => session.decode(&any_model(image), ids, &mut keep).ok()?,
        false => session.encode(&any_model(image), ids, &[], &mut keep).ok()?,
    }
    Some(keep.0)
}

/// Over the rows that both have. `None` if there are none, or the models differ in shape.
fn largest_difference(ours: &Trace, theirs: &Trace) -> Option<f32> {
    let (ours, theirs) = (ours.primary(), theirs.primary());
    if (ours.layers(), ours.heads()) != (theirs.layers(), theirs.heads()) {
        return None;
    }
    let mut largest = None;
    for (layer, head) in ours.places(Measure::Weights) {
        let ours = ours.map(layer, head, Lens::default()).ok()?;
        let theirs = theirs.map(layer, head, Lens::default()).ok()?;
        let rows =
            (0..ours.queries().len()).filter_map(|query| ours.row(query).zip(theirs.row(query)));
        let differences = rows.flat_map(|(a, b)| a.iter().zip(b).map(|(a, b)| (a - b).abs()));
        largest = differences.chain(largest).reduce(f32::max);
    }
    largest
}
