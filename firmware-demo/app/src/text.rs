//! Takes one sequence at a time through a text model.

use attnscope_model::{Error, Image, Model, Prediction, Session, TokenizeError, builtin};
use attnscope_wire::{Begin, Description, MAX_CANDIDATES, Spelling, WindowPiece};
use heapless::Vec;

use crate::Board;
use crate::input::control_byte;
use crate::limits::{MAX_STORY, MAX_TOKENS};
use crate::pace::{EXAMPLE_PAUSE, PROMPT_PAUSE, STORY_PAUSE, TOKEN_PAUSE};
use crate::problem::Problem;
use crate::program::Program;
use crate::report::{Audience, Reporter};
use crate::sampler::{CHOICES, Hundredths, Sampler};
use crate::sequence::{MASK, Sequence};
use crate::steering::Steering;

/// The built-in model's head that looks from a pronoun to its referent.
const REFERENT_HEAD: (usize, usize) = (1, 1);

/// An encoder cannot write, so it reads these in turn.
const EXAMPLES: [&str; 4] = [
    "the dog chased the cat because it was angry",
    "the boss told the worker that he must stay late",
    "the robot could not lift the box because it was too heavy",
    "the guide waited beside the river bank",
];

/// A text under way. A story that outgrows the cache takes several runs.
#[derive(Clone, Copy, Debug, Default)]
struct RunState {
    /// Whether a person chose its start.
    is_prompted: bool,
    /// The explorer's request that this run answers, or 0.
    request: u16,
    given: usize,
    /// The given tokens that have been shown in the run before.
    carried: usize,
    /// The tokens that have been through the model in this run.
    done: usize,
    /// The tokens of the whole text so far, and the time that they took.
    tokens: u32,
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
    steering: Steering,
    sampler: Sampler,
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
        let (steering, sampler) = (Steering::default(), Sampler::new(Hundredths(0), 0));
        Ok(Self { image, model, session, sequence, run: None, examples: 0, steering, sampler })
    }

    fn is_decoder(&self) -> bool {
        self.image.config().decoder_layers > 0
    }

    fn positions(&self) -> usize {
        self.image.config().positions.min(MAX_TOKENS)
    }

    /// A decoder whose tokens hold their own spaces and line breaks can write running text.
    fn tells_stories(&self) -> bool {
        self.is_decoder() && self.sequence.spelling() != Spelling::Words
    }

    /// Whether tokens of the input are still to be computed.
    fn is_reading(&self) -> bool {
        self.run.is_some_and(|run| run.done < run.given)
    }

    /// Starts a run over `text`, in place of any other.
    fn start(
        &mut self,
        text: &[u8],
        (is_prompted, request): (bool, u16),
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(), Problem> {
        // BPE has a token for such a byte, and WordPiece would drop it in silence.
        let dropped = control_byte(text).filter(|_| self.sequence.spelling() == Spelling::Words);
        if let Some(byte) = dropped {
            return Err(Problem::ControlByte(byte));
        }
        self.stop(reporter);
        let (limit, is_story) = (self.positions(), self.tells_stories());
        let encoded = self.sequence.tokenizer.encode(text, &mut self.sequence.ids);
        if self.is_decoder() {
            self.sequence.drop_added_markers();
        }
        let given = match encoded {
            Ok(()) => self.sequence.len(),
            Err(TokenizeError::TooLong { tokens, .. }) => tokens,
            Err(other) => return Err(Problem::Tokenize(other)),
        };
        if given > limit {
            return Err(Problem::Tokenize(TokenizeError::TooLong { tokens: given, limit }));
        }
        if given == 0 || (text.trim_ascii().is_empty() && is_prompted) {
            return Err(Problem::NoWords);
        }
        // An encoder draws nothing.
        if self.is_decoder() {
            self.sampler = self.steering.sampler(is_story, is_prompted, reporter.board().micros());
        }
        reporter.open(is_story);
        self.begin(RunState { is_prompted, request, given, ..RunState::default() }, reporter);
        Ok(())
    }

    fn begin(&mut self, run: RunState, reporter: &mut Reporter<impl Board>) {
        self.session.reset();
        self.run = Some(run);
        let description = self.description(reporter.board().name());
        reporter.describe(&description);
        reporter.begin(
            Begin::new(run.given as u16).answering(run.request).carrying(run.carried as u16),
        );
    }

    /// Starts a run of the board's own.
    fn start_example(&mut self, request: u16, reporter: &mut Reporter<impl Board>) {
        let text = if self.is_decoder() { "" } else { EXAMPLES[self.examples % EXAMPLES.len()] };
        self.examples = self.examples.wrapping_add(1);
        // A model may have no start token, or too few positions for the example.
        let _ = [text, "The"]
            .iter()
            .any(|text| self.start(text.as_bytes(), (false, request), reporter).is_ok());
    }

    /// Computes a decoder's next token, or all of an encoder's.
    fn advance(&mut self, reporter: &mut Reporter<impl Board>) -> Result<(), Problem> {
        let Some(mut run) = self.run else { return Ok(()) };
        let stepped =
            if self.is_decoder() { self.decode(run, reporter) } else { self.encode(reporter) };
        if let Err(error @ Error::StageOutOfRange { .. }) = stepped {
            // It is said before the run ends, so that nobody takes the run for a good one.
            reporter.problem(Problem::Input(error), run.request);
            self.stop(reporter);
            return Ok(());
        }
        let Step { tokens, micros, next } =
            stepped.inspect_err(|_| self.stop(reporter)).map_err(Problem::Model)?;
        run.tokens += if run.done < run.carried { 0 } else { tokens as u32 };
        (run.done, run.micros) = (run.done + tokens, run.micros.saturating_add(micros));
        self.run = Some(run);
        match next.filter(|_| run.tokens < MAX_STORY) {
            _ if run.done < self.sequence.len() => {}
            // The positions are within the list's capacity.
            Some(id) if run.done < self.positions() => _ = self.sequence.ids.push(id),
            Some(id) if self.tells_stories() && run.done >= 4 => self.go_on(run, id, reporter),
            _ => {
                let each = run.micros / run.tokens.max(1);
                reporter.summary(&self.sequence, run.tokens, each, &self.sampler);
                self.stop(reporter);
            }
        }
        Ok(())
    }

    /// Takes a story past a full cache, by a new run over its later half and the token `next`. Every
    /// key is then at a position that the model was trained on, whatever its kind of positions.
    fn go_on(&mut self, run: RunState, next: u32, reporter: &mut Reporter<impl Board>) {
        reporter.end(run.done);
        self.sequence.keep_later_half();
        let carried = self.sequence.len();
        let _ = self.sequence.ids.push(next);
        self.begin(RunState { request: 0, given: carried + 1, carried, done: 0, ..run }, reporter);
    }

    fn encode(&mut self, reporter: &mut Reporter<impl Board>) -> Result<Step, Error> {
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
        Ok(Step { tokens: sequence.len(), micros, next: None })
    }

    /// Runs one token and, past the input, draws the one that follows it.
    fn decode(
        &mut self,
        run: RunState,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<Step, Error> {
        let Self { image, model, session, sequence, sampler, .. } = self;
        let (model, position) = (model(image), run.done);
        let id = sequence.ids[position];
        reporter.token(sequence, position);
        if position < run.carried {
            // Sending these rows again would hold the story up for far longer than computing them.
            let (decoded, micros) =
                reporter.watch(sequence, |_| session.decode(&model, &[id], &mut ()));
            return decoded.map(|()| Step { tokens: 1, micros, next: None });
        }
        // One token may both open and end a text.
        let is_last = position + 1 >= run.given;
        let has_ended = is_last && position > 0 && image.config().is_end(id);
        if !has_ended {
            reporter.tell(sequence, position);
        }
        let mut likeliest = [Prediction::default(); CHOICES];
        let likeliest = &mut likeliest[..if is_last { CHOICES } else { MAX_CANDIDATES }];
        let (predicted, micros) = reporter.watch(sequence, |observer| {
            session.decode(&model, &[id], observer)?;
            session.predict(&model, position, likeliest)
        });
        let likeliest = predicted?;
        reporter.timing(1, micros);
        let follows_prompt = position + 1 == run.given && run.is_prompted && run.carried == 0;
        reporter.guesses(sequence, position, likeliest, follows_prompt.then_some("next"));
        let next = if is_last && !has_ended { sampler.draw(likeliest) } else { None };
        Ok(Step { tokens: 1, micros, next })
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
            .with_spelling(self.sequence.spelling())
            .with_checksum(self.image.checksum())
    }

    fn introduce(&self, reporter: &mut Reporter<impl Board>) {
        let Description { model, layers, heads, positions, .. } = self.description("");
        let (numbers, backend) = match self.image.has_integers() {
            true => ("int8", ""),
            false => ("f16, ", (self.model)(&self.image).backend().name()),
        };
        let help = match self.tells_stories() {
            true => {
                "the start of a story and press Enter. /temp 0.8 and /seed 7 steer it.\n/head L.H shows what a head looks at, /story the text again,"
            }
            false => "a sentence and press Enter. /head L.H shows another head,",
        };
        reporter.print(format_args!(
            "{model}: {layers} layers of {heads} heads, {positions} positions, {numbers}{backend}\n\
             Type {help} and\n\
             `attnscope live` shows them all.\n"
        ));
    }

    fn first_head(&self) -> (usize, usize) {
        let Description { model, layers, heads, .. } = self.description("");
        let exists = REFERENT_HEAD.0 < layers.into() && REFERENT_HEAD.1 < heads.into();
        if model == builtin::NAME && exists { REFERENT_HEAD } else { (usize::from(layers) - 1, 0) }
    }

    /// Input waits until a prompt is answered, so that pasted lines run one by one. A story is too
    /// long for that, and gives way once its prompt has been read.
    fn is_listening(&self, audience: Audience) -> bool {
        let is_prompted = self.run.is_some_and(|run| run.is_prompted && run.carried == 0);
        !is_prompted
            || (!self.is_reading() && (audience == Audience::Explorer || self.tells_stories()))
    }

    fn is_running(&self) -> bool {
        self.run.is_some()
    }

    fn stop(&mut self, reporter: &mut Reporter<impl Board>) {
        if let Some(run) = self.run.take() {
            reporter.end(run.done);
            reporter.close();
        }
    }

    fn take_text(
        &mut self,
        text: &[u8],
        request: u16,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(), Problem> {
        match text.trim_ascii() {
            b"/story" => reporter.wants_bars = false,
            line if self.steering.obey(line).is_some() => {}
            // The explorer's text may start with anything.
            [b'/', ..] if request == 0 => return Err(Problem::NoSuchCommand),
            _ => return self.start(text, (true, request), reporter),
        }
        self.start_example(request, reporter);
        Ok(())
    }

    fn take_window(&mut self, piece: &WindowPiece<'_>) -> Result<bool, Problem> {
        if piece.offset == 0 { Err(Problem::TakesText) } else { Ok(false) }
    }

    fn compute(&mut self, reporter: &mut Reporter<impl Board>) -> u64 {
        if !self.is_running() {
            self.start_example(0, reporter);
        }
        let was_prompted = self.run.is_some_and(|run| run.is_prompted);
        if let Err(problem) = self.advance(reporter) {
            reporter.problem(problem, 0);
        }
        match self.run {
            Some(_) if self.is_reading() => 0,
            Some(_) if self.tells_stories() => STORY_PAUSE,
            Some(_) => TOKEN_PAUSE,
            None if was_prompted => PROMPT_PAUSE,
            None => EXAMPLE_PAUSE,
        }
    }
}

/// How many tokens a step computed, in how long, and the token that is to follow them.
struct Step {
    tokens: usize,
    micros: u32,
    next: Option<u32>,
}

/// Gives an image's model in one kind of number, so that the firmware links only that pass.
type ModelOf<'a> = for<'i> fn(&'i Image<'a>) -> Model<'i>;
