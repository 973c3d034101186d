//! The most code and stack that one call needs, from C on a Cortex-M4F at opt-level `s`.
//!
//! `benches/mcu/operators` links each operator, and fails if it measures more than these bytes. With
//! `--update` it writes them.

use attnscope_model::program::Operator;

/// The code of a call with no operator.
const CALL: usize = 3760;

/// What the generated function adds to the code and to the stack. It passes nine arguments.
const WRAPPER: usize = 64;

/// What each operator may add to the generated list, and to the padding between functions.
const LISTED: usize = 8;

/// An operator, another that shares code with it, the code that it adds beside that one, and the stack
/// of a call that runs it. A network is charged for the other too, which it nearly always has.
type Row = (Operator, Option<Operator>, usize, usize);

const ROWS: &[Row] = &[
    (Operator::STAGE, None, 1440, 680),
    (Operator::RESULT, Some(Operator::STAGE), 580, 740),
    (Operator::INPUT, None, 380, 600),
    (Operator::OUTPUT, Some(Operator::INPUT), 440, 600),
    (Operator::COPY, Some(Operator::OUTPUT), 540, 620),
    (Operator::SELECT, Some(Operator::COPY), 440, 660),
    (Operator::GATHER, Some(Operator::COPY), 400, 660),
    (Operator::GATHER_F16, Some(Operator::COPY), 640, 660),
    (Operator::ACTIVATION, Some(Operator::COPY), 1320, 800),
    (Operator::FUNCTION, Some(Operator::COPY), 4160, 640),
    (Operator::WAVE, Some(Operator::COPY), 7880, 1500),
    (Operator::ARITHMETIC, Some(Operator::COPY), 840, 640),
    (Operator::POWER, Some(Operator::COPY), 2460, 660),
    (Operator::NORM, Some(Operator::COPY), 1500, 780),
    (Operator::SOFTMAX, Some(Operator::COPY), 780, 700),
    (Operator::LOG_SOFTMAX, Some(Operator::COPY), 1080, 620),
    (Operator::REDUCE, Some(Operator::COPY), 880, 740),
    (Operator::LINEAR, Some(Operator::COPY), 4220, 1120),
    (Operator::LINEAR_F16, Some(Operator::COPY), 4560, 1120),
    (Operator::CONVOLUTION, Some(Operator::LINEAR), 2020, 1380),
    (Operator::CONVOLUTION_F16, Some(Operator::LINEAR_F16), 2020, 1380),
    (Operator::DEPTHWISE, Some(Operator::COPY), 1100, 820),
    (Operator::POOL, Some(Operator::COPY), 820, 780),
    (Operator::ATTENTION, Some(Operator::COPY), 10420, 1460),
    (Operator::WEIGHTS, Some(Operator::ATTENTION), 1980, 1300),
    (Operator::HISTORY, Some(Operator::COPY), 260, 600),
    (Operator::POSITION, Some(Operator::COPY), 60, 600),
    (Operator::RING, Some(Operator::COPY), 260, 600),
    (Operator::RING_ATTENTION, Some(Operator::RING), 10500, 1460),
    (Operator::RING_WEIGHTS, Some(Operator::RING_ATTENTION), 2140, 1320),
    (Operator::INT_INPUT, None, 2040, 760),
    (Operator::INT_GUARD, Some(Operator::INT_INPUT), 1060, 620),
    (Operator::INT_OUTPUT, Some(Operator::INT_INPUT), 680, 600),
    (Operator::INT_COPY, Some(Operator::INT_OUTPUT), 80, 620),
    (Operator::INT_SELECT, Some(Operator::INT_COPY), 480, 660),
    (Operator::INT_GATHER, Some(Operator::INT_COPY), 560, 700),
    (Operator::INT_EMBEDDING, Some(Operator::INT_COPY), 840, 780),
    (Operator::INT_LOOKUP, Some(Operator::INT_COPY), 360, 700),
    (Operator::INT_RESCALE, Some(Operator::INT_COPY), 560, 720),
    (Operator::INT_SUM, Some(Operator::INT_COPY), 1080, 880),
    (Operator::INT_ARITHMETIC, Some(Operator::INT_COPY), 1380, 860),
    (Operator::INT_NORM, Some(Operator::INT_COPY), 1040, 720),
    (Operator::INT_SOFTMAX, Some(Operator::INT_COPY), 780, 680),
    (Operator::INT_LOG_SOFTMAX, Some(Operator::INT_COPY), 980, 760),
    (Operator::INT_REDUCE, Some(Operator::INT_COPY), 840, 740),
    (Operator::INT_LINEAR, Some(Operator::INT_COPY), 7820, 1620),
    (Operator::INT_PRODUCT, Some(Operator::INT_COPY), 840, 840),
    (Operator::INT_CONVOLUTION, Some(Operator::INT_LINEAR), 1900, 1680),
    (Operator::INT_DEPTHWISE, Some(Operator::INT_LINEAR), 2100, 1160),
    (Operator::INT_POOL, Some(Operator::INT_COPY), 1080, 860),
    (Operator::INT_ATTENTION, Some(Operator::INT_LINEAR), 12720, 1600),
    (Operator::INT_WEIGHTS, Some(Operator::INT_ATTENTION), 2680, 1620),
    (Operator::INT_CLAMP, Some(Operator::INT_COPY), 320, 700),
    (Operator::INT_MULTIPLY, Some(Operator::INT_COPY), 820, 860),
    (Operator::INT_HISTORY, Some(Operator::INT_COPY), 260, 600),
    (Operator::INT_POSITION, Some(Operator::INT_COPY), 60, 600),
    (Operator::INT_FRAME_LINEAR, Some(Operator::INT_COPY), 3580, 1000),
    (Operator::INT_RING, Some(Operator::INT_FRAME_LINEAR), 1180, 620),
    (Operator::INT_RING_ATTENTION, Some(Operator::INT_RING), 12040, 2240),
    (Operator::INT_RING_WEIGHTS, Some(Operator::INT_RING_ATTENTION), 3020, 2640),
];

fn row(operator: &Operator) -> &'static Row {
    ROWS.iter().find(|(own, ..)| own == operator).expect("a test finds every operator's row")
}

/// Sharing more code than the table knows of can only make a program smaller than this.
pub fn code(operators: &[&Operator]) -> usize {
    let chain = |operator: &&Operator| {
        std::iter::successors(Some(row(operator)), |(_, beside, ..)| beside.as_ref().map(row))
    };
    let charged = Vec::from_iter(operators.iter().flat_map(chain));
    let rows = ROWS.iter().filter(|row| charged.contains(row));
    CALL + WRAPPER + rows.map(|(_, _, code, _)| code + LISTED).sum::<usize>()
}

pub fn stack(operators: &[&Operator]) -> usize {
    WRAPPER + operators.iter().map(|operator| row(operator).3).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_costs_code_and_what_two_share_is_charged_once() {
        assert!(Operator::ALL.iter().all(|&operator| code(&[operator]) > code(&[])));
        let (linear, convolution) = (&Operator::INT_LINEAR, &Operator::INT_CONVOLUTION);
        assert!(code(&[linear]) < code(&[convolution]));
        assert_eq!(code(&[linear, convolution]), code(&[convolution]));
    }
}
