//! Takes one sequence at a time through a text model.

use attnscope_model::{Error, Image, Model, Prediction, Session, TokenizeError, builtin};
use attnscope_wire::{Begin, Description, MAX_CANDIDATES, WindowPiece};
use fastrand::Rng;
use heapless::Vec;

use crate::Board;
use crate::limits::MAX_TOKENS;
use crate::pace::{EXAMPLE_PAUSE, PROMPT_PAUSE, TOKEN_PAUSE};
use crate::problem::Problem;
use crate::program::Program;
use crate::report::{Audience, Reporter};
use crate::sequence::{MASK, Sequence};

/// A decoder draws its own sentences from this many likeliest tokens.
const CHOICES: usize = 24;

/// The built-in model's head that looks from a pronoun to its referent.
const REFERENT_HEAD: (usize, usize) = (1, 1);

/// An encoder cannot write, so it reads these in turn.
const EXAMPLES: [&str; 4] = [
    "the dog chased the cat because it was angry",
    "the boss told the worker that he must stay late",
    "the robot could not lift the box because it was too heavy",
    "the guide waited beside the river bank",
];

/// Who chose a run's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// The board. A decoder samples what follows, so that no two runs are alike.
    Board,
    /// A person, in the explorer's request or at a monitor (0). The likeliest token follows.
    Prompt(u16),
}

impl Origin {
    fn request(self) -> u16 {
        if let Self::Prompt(request) = self { request } else { 0 }
    }
}

/// A run under way.
#[derive(Clone, Copy, Debug)]
struct RunState {
    origin: Origin,
    given: usize,
    /// The tokens that have been through the model.
    done: usize,
    micros: u32,
}

/// An encoder or a decoder, which reads text.
pub struct TextProgram<'a> {
    image: Image<'a>,
    model: ModelOf<'a>,
    session: Session<&'a mut [f32]>,
    sequence: Sequence<'a>,
    run: Option<RunState>,
    examples: usize,
    rng: Rng,
}

impl<'a> TextProgram<'a> {
    /// Checks a flash `image` of floats. The model computes in `arena`.
    pub fn floats(image: &'a [u8], arena: &'a mut [f32]) -> Result<Self, Problem> {
        Self::new(image, arena, Image::model)
    }

    /// The same, for an image of integers.
    pub fn integers(image: &'a [u8], arena: &'a mut [f32]) -> Result<Self, Problem> {
        Self::new(image, arena, Image::integer_model)
    }

    fn new(image: &'a [u8], arena: &'a mut [f32], model: ModelOf<'a>) -> Result<Self, Problem> {
        let image = Image::parse(image).map_err(Problem::Image)?;
        if image.config().encoder_layers > 0 && image.config().decoder_layers > 0 {
            return Err(Problem::EncoderDecoder);
        }
        if !image.has_tokenizer() {
            return Err(Problem::NoTokenizer);
        }
        let session =
            image.plan().and_then(|plan| Session::new(plan, arena)).map_err(Problem::Model)?;
        let sequence = Sequence { ids: Vec::new(), tokenizer: image.tokenizer() };
        Ok(Self { image, model, session, sequence, run: None, examples: 0, rng: Rng::with_seed(0) })
    }

    fn is_decoder(&self) -> bool {
        self.image.config().decoder_layers > 0
    }

    fn positions(&self) -> usize {
        self.image.config().positions.min(MAX_TOKENS)
    }

    /// Who chose the input of the run under way, if there is one.
    fn origin(&self) -> Option<Origin> {
        self.run.map(|run| run.origin)
    }

    /// Whether tokens of the input are still to be computed.
    fn is_reading(&self) -> bool {
        self.run.is_some_and(|run| run.done < run.given)
    }

    /// Starts a run over `text`, in place of any other.
    fn start(
        &mut self,
        text: &[u8],
        origin: Origin,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(), Problem> {
        self.stop(reporter);
        let (limit, Sequence { ids, tokenizer }) = (self.positions(), &mut self.sequence);
        let given = match tokenizer.encode(text, ids) {
            Ok(()) => ids.len(),
            Err(TokenizeError::TooLong { tokens, .. }) => tokens,
            Err(other) => return Err(Problem::Tokenize(other)),
        };
        if given > limit {
            return Err(Problem::Tokenize(TokenizeError::TooLong { tokens: given, limit }));
        }
        if given == 0 || (text.is_empty() && origin != Origin::Board) {
            return Err(Problem::NoWords);
        }
        self.session.reset();
        self.run = Some(RunState { origin, given, done: 0, micros: 0 });
        let description = self.description(reporter.board().name());
        reporter.describe(&description);
        reporter.begin(Begin::new(given as u16).answering(origin.request()));
        Ok(())
    }

    /// Starts a run of the board's own.
    fn start_example(&mut self, reporter: &mut Reporter<impl Board>) {
        let text = if self.is_decoder() { "" } else { EXAMPLES[self.examples % EXAMPLES.len()] };
        self.examples = self.examples.wrapping_add(1);
        self.rng.seed(self.rng.get_seed() ^ reporter.board().micros());
        // A model may have no start token, or too few positions for the example.
        let _ = [text, "the"]
            .iter()
            .any(|text| self.start(text.as_bytes(), Origin::Board, reporter).is_ok());
    }

    /// Computes a decoder's next token, or all of an encoder's.
    fn advance(&mut self, reporter: &mut Reporter<impl Board>) -> Result<(), Problem> {
        let Some(mut run) = self.run else { return Ok(()) };
        let stepped =
            if self.is_decoder() { self.decode(run, reporter) } else { self.encode(reporter) };
        if let Err(error @ Error::StageOutOfRange { .. }) = stepped {
            // It is said before the run ends, so that nobody takes the run for a good one.
            reporter.problem(Problem::Input(error), run.origin.request());
            self.stop(reporter);
            return Ok(());
        }
        let (done, micros) =
            stepped.inspect_err(|_| self.stop(reporter)).map_err(Problem::Model)?;
        (run.done, run.micros) = (done, run.micros.saturating_add(micros));
        self.run = Some(run);
        if done == self.sequence.len() {
            reporter.summary(&self.sequence, run.micros);
            self.stop(reporter);
        }
        Ok(())
    }

    fn encode(&mut self, reporter: &mut Reporter<impl Board>) -> Stepped {
        let Self { image, model, session, sequence, .. } = self;
        (0..sequence.len()).for_each(|position| reporter.token(sequence, position));
        let (encoded, micros) = reporter.watch(sequence, |observer| {
            session.encode(&model(image), &sequence.ids, &[], observer)
        });
        encoded?;
        reporter.timing(sequence.len(), micros);
        let (model, mask) = (model(image), sequence.tokenizer.id(MASK));
        for (position, &id) in sequence.ids.iter().enumerate() {
            if Some(id) == mask && model.predicts() {
                let mut likeliest = [Prediction::default(); MAX_CANDIDATES];
                let likeliest = session.predict(&model, position, &mut likeliest)?;
                reporter.guesses(sequence, position, likeliest, Some(MASK));
            }
        }
        Ok((sequence.len(), micros))
    }

    /// Runs one token and, past the input, appends the one that follows it.
    fn decode(&mut self, run: RunState, reporter: &mut Reporter<impl Board>) -> Stepped {
        let (limit, position) = (self.positions(), run.done);
        let Self { image, model, session, sequence, rng, .. } = self;
        let (model, id, done) = (model(image), sequence.ids[position], position + 1);
        let mut likeliest = [Prediction::default(); CHOICES];
        reporter.token(sequence, position);
        let (predicted, micros) = reporter.watch(sequence, |observer| {
            session.decode(&model, &[id], observer)?;
            session.predict(&model, position, &mut likeliest)
        });
        let likeliest = predicted?;
        reporter.timing(1, micros);
        let follows_prompt = done == run.given && run.origin != Origin::Board;
        reporter.guesses(sequence, position, likeliest, follows_prompt.then_some("next"));

        // One token may both open and end a text.
        let has_ended = position > 0 && image.config().is_end(id);
        let next =
            if run.origin == Origin::Board { sample(likeliest, rng) } else { likeliest.first() };
        if let Some(next) = next.filter(|_| done >= run.given && done < limit && !has_ended) {
            // `limit` is within the list's capacity.
            let _ = sequence.ids.push(next.id);
        }
        Ok((done, micros))
    }
}

impl Program for TextProgram<'_> {
    fn description(&self, board: &'static str) -> Description<'_> {
        let config = self.image.config();
        let layers = config.encoder_layers + config.decoder_layers;
        let [layers, heads, positions] = [layers, config.heads, self.positions()].map(|n| n as u16);
        Description::new(board, self.image.name(), layers, heads, positions)
            .with_causal(self.is_decoder())
            .with_prompts()
            .with_checksum(self.image.checksum())
    }

    fn introduce(&self, reporter: &mut Reporter<impl Board>) {
        let Description { model, layers, heads, positions, .. } = self.description("");
        let (numbers, backend) = match self.image.has_integers() {
            true => ("int8", ""),
            false => ("f16, ", (self.model)(&self.image).backend().name()),
        };
        reporter.print(format_args!(
            "{model}: {layers} layers of {heads} heads, {positions} positions, {numbers}{backend}\n\
             Type a sentence and press Enter. /head L.H shows another head, and\n\
             `attnscope live` shows them all.\n"
        ));
    }

    fn first_head(&self) -> (usize, usize) {
        let Description { model, layers, heads, .. } = self.description("");
        let exists = REFERENT_HEAD.0 < layers.into() && REFERENT_HEAD.1 < heads.into();
        if model == builtin::NAME && exists { REFERENT_HEAD } else { (usize::from(layers) - 1, 0) }
    }

    /// Input waits until a prompt is answered, so that pasted lines run one by one.
    fn is_listening(&self, audience: Audience) -> bool {
        let prompted = matches!(self.origin(), Some(Origin::Prompt(_)));
        !prompted || (audience == Audience::Explorer && !self.is_reading())
    }

    fn is_running(&self) -> bool {
        self.run.is_some()
    }

    fn stop(&mut self, reporter: &mut Reporter<impl Board>) {
        if let Some(run) = self.run.take() {
            reporter.end(run.done);
        }
    }

    fn take_text(
        &mut self,
        text: &[u8],
        request: u16,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(), Problem> {
        self.start(text, Origin::Prompt(request), reporter)
    }

    fn take_window(&mut self, piece: &WindowPiece<'_>) -> Result<bool, Problem> {
        if piece.offset == 0 { Err(Problem::TakesText) } else { Ok(false) }
    }

    fn compute(&mut self, reporter: &mut Reporter<impl Board>) -> u64 {
        if !self.is_running() {
            self.start_example(reporter);
        }
        let origin = self.origin();
        if let Err(problem) = self.advance(reporter) {
            reporter.problem(problem, 0);
        }
        match (self.origin(), origin) {
            (Some(_), _) if self.is_reading() => 0,
            (Some(_), _) => TOKEN_PAUSE,
            (None, Some(Origin::Prompt(_))) => PROMPT_PAUSE,
            (None, _) => EXAMPLE_PAUSE,
        }
    }
}

/// The tokens that are done after a step, and the microseconds that it took.
type Stepped = Result<(usize, u32), Error>;

/// Draws in proportion to probability, from those that are not far below the likeliest.
fn sample<'p>(likeliest: &'p [Prediction], rng: &mut Rng) -> Option<&'p Prediction> {
    let least = likeliest.first()?.p / 20.0;
    let mut plausible = likeliest.iter().take_while(|choice| choice.p >= least);
    let mut left = rng.f32() * plausible.clone().map(|choice| choice.p).sum::<f32>();
    let drawn = plausible.find(|choice| {
        left -= choice.p;
        left <= 0.0
    });
    drawn.or(likeliest.first())
}

/// Gives an image's model in one kind of number, so that the firmware links only that pass.
type ModelOf<'a> = for<'i> fn(&'i Image<'a>) -> Model<'i>;
