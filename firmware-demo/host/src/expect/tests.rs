use attnscope_engine::tensors;
use attnscope_wire::{Decoder, Message, Sender};

use super::*;

type Named = Vec<(&'static str, Tensor)>;

fn stages() -> Named {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |shape: &[usize]| {
        Tensor::new(shape, (0..shape.iter().product()).map(|_| rng.f32()).collect())
    };
    let shapes: [&[usize]; 5] = [&[2, 3, 4], &[2, 3, 4], &[2, 3, 4], &[2, 3, 3], &[3, 8]];
    STAGES.into_iter().zip(shapes.map(&mut random)).collect()
}

fn open(file: &Named, metadata: &[(&str, &str)]) -> Result<Expected> {
    let mut saved = tempfile::NamedTempFile::new()?;
    let entries: Vec<_> = file.iter().map(|(name, tensor)| (*name, tensor)).collect();
    tensors::write(&mut saved, &entries, metadata)?;
    Expected::open(saved.path())
}

fn received(board: &Named) -> Tensors {
    let mut sender = Sender::new(Vec::new());
    for (name, tensor) in board {
        let shape: Vec<u16> = tensor.shape.iter().map(|&size| size as u16).collect();
        sender.tensor(name, &shape, &tensor.values).unwrap();
    }
    let (mut decoder, mut tensors) = (Decoder::new(), Tensors::default());
    for byte in sender.into_inner() {
        if let Some(Message::Tensor(piece)) = decoder.push(byte).map(|it| it.unwrap().message) {
            tensors.add(&piece).unwrap();
        }
    }
    tensors
}

/// The verdict after `change` has altered the board's stages and the file's.
fn judge(change: impl FnOnce(&mut Named, &mut Named)) -> Verdict {
    let (mut board, mut file) = (stages(), stages());
    change(&mut board, &mut file);
    open(&file, &[]).unwrap().compare(&received(&board))
}

#[track_caller]
fn assert_says(verdict: &Verdict, matches: bool, text: &str) {
    assert!(verdict.matches == matches && verdict.summary.contains(text), "{}", verdict.summary);
}

fn round(tensor: &mut Tensor) {
    tensor.values.iter_mut().for_each(|value| *value = f16::from_f32(*value).to_f32());
}

#[test]
fn the_first_stage_head_and_index_are_named() {
    assert_says(&judge(|_, _| ()), true, "q, k, v, weights, output match, within 0.0e0");
    for wrong in [0.001, f32::NAN] {
        let verdict = judge(|board, _| {
            board[4].1.values[0] += 1.0;
            board[2].1.values[12 + 2 * 4 + 1] += wrong;
        });
        assert_says(&verdict, false, "v differs first at head 1, index [2, 1]: ");
        assert_eq!(verdict.stage.as_deref(), Some("v"));
    }
    let verdict = judge(|board, _| board[4].1.values[9] = 7.0);
    assert_says(&verdict, false, "output differs first at index [1, 1]: 7.0, not ");
}

#[test]
fn a_stage_of_tiny_values_is_held_to_their_size() {
    let verdict = judge(|board, file| {
        file[0].1.values.iter_mut().for_each(|value| *value *= 1e-6);
        board[0].1.values.fill(0.0);
    });
    assert_says(&verdict, false, "q differs");
}

#[test]
fn f16_loosens_its_own_stage_and_later_ones_only() {
    let nudged = |stage: usize| {
        judge(|board, _| {
            round(&mut board[1].1);
            board[stage].1.values[0] += 0.002;
        })
    };
    assert_says(&nudged(4), true, "match");
    assert_says(&nudged(0), false, "a `tolerance` of 1e-2");
}

#[test]
fn saturation_is_named_even_after_another_fault() {
    let verdict = judge(|board, file| {
        board[0].1.values[0] += 1.0;
        (board[1].1.values[13], file[1].1.values[13]) = (-65504.0, -1e6);
    });
    assert_says(&verdict, false, "q differs");
    assert_says(&verdict, false, "f16 saturation in 1 of k's values, first at [1, 0, 1]");
}

#[test]
fn tensors_may_be_shaped_as_pytorch_gives_them() {
    let verdict = judge(|_, file| {
        let by_frame = (0..24).map(|at| file[0].1.values[at / 4 % 2 * 12 + at / 8 * 4 + at % 4]);
        file[0].1 = Tensor::new([1, 3, 8], by_frame.collect());
        file[3].1.shape = vec![1, 2, 3, 3];
        file[4].1.shape = vec![3, 1, 8];
        file.remove(1);
    });
    assert_says(&verdict, true, "q, v, weights, output match");
    let averaged = judge(|_, file| file[3].1 = Tensor::new([3, 3], vec![0.3; 9]));
    assert_says(&averaged, false, "average_attn_weights=False");
    assert_says(&judge(|_, file| file[0].1.shape = vec![4, 3, 2]), false, "number of heads");
}

#[test]
fn what_the_board_leaves_out_does_not_pass() {
    assert_says(&judge(|board, _| board.clear()), false, "q did not arrive");
    assert_says(&judge(|board, _| board.truncate(4)), false, "output did not arrive");
}

#[test]
fn other_tensors_are_compared_when_both_sides_have_them() {
    let verdict = judge(|board, file| {
        board.push(("logits\x1b", Tensor::new([2], vec![1.0, 2.0])));
        file.push(("logits\x1b", Tensor::new([2], vec![1.0, 3.0])));
    });
    assert_says(&verdict, false, r"logits\u{1b} differs first at index [1]");
}

#[test]
fn the_file_can_set_the_tolerance_and_must_hold_a_finite_stage() {
    let mut board = stages();
    board[0].1.values[0] += 0.02;
    assert!(open(&stages(), &[("tolerance", "0.05")]).unwrap().compare(&received(&board)).matches);

    let message = |file, metadata| format!("{:#}", open(&file, metadata).unwrap_err());
    assert!(message(stages(), &[("tolerance", "loose")]).contains("\"loose\""));
    assert!(message(vec![("x", Tensor::new([1], vec![0.0]))], &[]).contains("none of q, k, v"));
    assert!(message(vec![("q", Tensor::new([1], vec![f32::NAN]))], &[]).contains("q[0] is NaN"));
}

#[test]
fn a_file_may_hold_only_a_tensor_that_is_no_stage() {
    let logits = |last| vec![("logits", Tensor::new([1, 1, 2], vec![1.0, last]))];
    let expected = open(&logits(2.0), &[]).unwrap();
    let judge = |board: Named| expected.compare(&received(&board));
    assert_says(&judge(logits(2.0)), true, "logits matches");
    assert_says(&judge(logits(3.0)), false, "logits differs first at index [0, 0, 1]");
    assert_says(&judge(vec![]), false, "no tensors; never sent, so not compared: logits");
    assert_says(&judge(stages()), false, "sent q, k, v, weights and 1 more, which the file");
}

#[test]
fn a_tensor_that_never_came_is_named() {
    let verdict = judge(|_, file| {
        file.extend(["x", "expected_logits"].map(|name| (name, Tensor::new([1], vec![1.0]))));
    });
    assert_says(&verdict, true, "match, within 0.0e0; never sent, so not compared: logits");
    assert_eq!(verdict.not_compared, ["logits"]);
}
