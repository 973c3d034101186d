//! Gives every result an offset in one arena. Results that are never needed at once share memory.

use std::ops::RangeInclusive;

use attnscope_model::internal::{Arithmetic, ring_bytes};

use crate::compile::program::{BufferId, Job, Operation, Program, Uses};

pub struct Arena {
    /// In bytes, for each buffer that is a result.
    pub offsets: Vec<usize>,
    /// For each buffer, the first of the results that take one another's place.
    pub owners: Vec<BufferId>,
    pub bytes: usize,
}

/// The operations from the one that first writes a buffer to the one that last reads it.
fn lives(program: &Program) -> Vec<Option<RangeInclusive<usize>>> {
    let life = |uses: Uses| {
        let first = *uses.writers.first()?;
        Some(match program.operations[first].job {
            Job::History { .. } => 0..=program.operations.len(),
            _ => first..=*uses.writers.iter().chain(&uses.readers).max()?,
        })
    };
    program.uses().into_iter().map(life).collect()
}

/// Whether an operation's result can overwrite one of its inputs as it goes.
fn can_overwrite(
    program: &Program,
    lives: &[Option<RangeInclusive<usize>>],
    index: usize,
    input: usize,
) -> bool {
    let operation: &Operation = &program.operations[index];
    let [from, to] = [operation.inputs[input].buffer, operation.output.buffer];
    operation.job.can_work_in_place()
        && lives[from].as_ref().is_some_and(|life| *life.end() == index)
        && operation.inputs.iter().filter(|view| view.buffer == from).count() == 1
        && [from, to].iter().all(|&buffer| program.buffers[buffer].len == operation.size())
        && operation.is_aligned_with(input)
}

/// Only a first input can be overwritten, so this swaps the operands of sums and products where it helps.
pub fn prefer_working_in_place(program: &mut Program) {
    let lives = lives(program);
    for index in 0..program.operations.len() {
        if matches!(
            program.operations[index].job,
            Job::Arithmetic(Arithmetic::Add | Arithmetic::Multiply)
        ) && !can_overwrite(program, &lives, index, 0)
            && can_overwrite(program, &lives, index, 1)
        {
            program.operations[index].inputs.swap(0, 1);
        }
    }
}

/// `size` is the bytes of one value.
pub fn plan(program: &Program, size: usize) -> Arena {
    let own_lives = lives(program);
    let (mut lives, mut owners) = (own_lives.clone(), Vec::from_iter(0..program.buffers.len()));
    for (index, operation) in program.operations.iter().enumerate() {
        if operation.job.can_work_in_place() && can_overwrite(program, &own_lives, index, 0) {
            let (owner, result) = (owners[operation.inputs[0].buffer], operation.output.buffer);
            owners[result] = owner;
            lives[owner] = lives[owner]
                .take()
                .zip(lives[result].take())
                .map(|(old, new)| *old.start()..=*new.end());
        }
    }

    // The largest goes first, each into the lowest gap among those that live beside it.
    let mut sizes =
        Vec::from_iter(program.buffers.iter().map(|it| (it.len * size).next_multiple_of(4)));
    for Operation { job, shape: [.., len, width], output, .. } in &program.operations {
        if *job == (Job::History { is_ring: true }) && size == size_of::<i16>() {
            sizes[output.buffer] = ring_bytes(*len, *width);
        }
    }
    let bytes = |buffer: BufferId| sizes[buffer];
    let mut waiting = Vec::from_iter(
        lives.into_iter().enumerate().filter_map(|(buffer, life)| Some((buffer, life?))),
    );
    waiting.sort_by_key(|&(buffer, _)| std::cmp::Reverse(bytes(buffer)));
    let mut offsets = vec![0; program.buffers.len()];
    let mut placed: Vec<(BufferId, RangeInclusive<usize>)> = Vec::new();
    for (buffer, life) in waiting {
        let beside = placed
            .iter()
            .filter(|(_, other)| other.start() <= life.end() && life.start() <= other.end());
        let mut offset = 0;
        for &(other, _) in beside {
            if offset + bytes(buffer) <= offsets[other] {
                break;
            }
            offset = offset.max(offsets[other] + bytes(other));
        }
        offsets[buffer] = offset;
        placed
            .insert(placed.partition_point(|&(other, _)| offsets[other] < offset), (buffer, life));
    }
    let bytes =
        placed.iter().map(|&(buffer, _)| offsets[buffer] + bytes(buffer)).max().unwrap_or(0);
    // A stream counts its frames in the last word.
    let bytes = bytes + program.stream.as_ref().map_or(0, |_| size_of::<u32>());
    Arena { offsets: owners.iter().map(|&owner| offsets[owner]).collect(), owners, bytes }
}
