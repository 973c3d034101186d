//! The one loop that runs a program.

use super::call::{Call, Fault, Memory};
use super::format::{Detail, Head, Header, Operation, PortRecord};
use super::operator::Operator;
use super::stream;
use super::values::Ends;
use crate::{Error, Observer};

/// A program, and the operators that are linked for it.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub image: &'a [u8],
    pub header: &'a Header,
    pub operations: &'a [u8],
    pub operators: &'a [&'a Operator],
}

impl<'a> Program<'a> {
    pub fn operator(&self, code: u8) -> Option<&'a Operator> {
        self.operators.iter().copied().find(|operator| operator.code() == code)
    }

    /// Runs each operation that `detail` needs. `buffer` holds the arena and then the scratch.
    ///
    /// A result that is out of range does not stop it, so that the outputs are still written.
    pub fn run(
        &self,
        detail: Detail,
        ends: &mut dyn Ends,
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let (arena, scratch) =
            buffer.split_at_mut_checked(self.header.arena as usize).ok_or(Error::Image)?;
        let frame = stream::frame(self.header.stream, arena)?;
        let [arena, scratch] = [arena, scratch].map(bytes_of);
        let (mut list, mut first_out_of_range) = (self.operations, None);
        while !list.is_empty() {
            let operation @ Operation { head, .. } =
                Operation::take(&mut list).ok_or(Error::Image)?;
            if head.details & detail.bit() == 0 {
                continue;
            }
            if observer.should_stop() {
                return Err(Error::Stopped);
            }
            let (memory, output) = self.split(arena, head).ok_or(Error::Image)?;
            let (header, is_out_of_range) = (self.header, false);
            let mut call = Call {
                header,
                operation,
                memory,
                output,
                scratch,
                ends,
                observer,
                frame,
                is_out_of_range,
            };
            self.call(head.operator, &mut call)?;
            if detail == Detail::Stages && head.flags & Head::IS_SHOWN != 0 {
                self.call(Operator::RESULT.code(), &mut call)?;
            }
            if call.is_out_of_range {
                first_out_of_range.get_or_insert(head.number as usize);
            }
        }
        stream::end_frame(self.header.stream, frame, arena);
        first_out_of_range.map_or(Ok(()), |operation| Err(self.out_of_range(operation)))
    }

    #[inline(always)]
    fn call(&self, code: u8, call: &mut Call<'_>) -> Result<(), Error> {
        let operator = self.operator(code).ok_or(Error::NotLinked(code))?;
        operator.run(call).map_err(|fault| match fault {
            Fault::Damaged => Error::Image,
            Fault::Id(id) => Error::Id { id, operation: call.head().number as usize },
            Fault::NotFinite(index) => Error::InputNotFinite(index as usize),
            Fault::NotWhole(index) => Error::InputNotWhole(index as usize),
        })
    }

    /// Parts the arena into what an operation may read, and what it writes.
    #[inline]
    fn split<'b>(&self, arena: &'b mut [u8], head: &Head) -> Option<(Memory<'b>, &'b mut [u8])>
    where
        'a: 'b,
    {
        let after_start = head.end as usize;
        let (rest, after) = arena.split_at_mut_checked(after_start)?;
        let (before, output) = rest.split_at_mut_checked(head.output.offset as usize)?;
        Some((Memory { image: self.image, before, after, after_start }, output))
    }

    /// The operations that take the inputs are numbered first.
    fn out_of_range(&self, operation: usize) -> Error {
        let inputs = self.header.inputs.len as usize / size_of::<PortRecord>();
        if operation < inputs {
            Error::InputOutOfRange(operation)
        } else {
            Error::OutOfRange(operation)
        }
    }
}

fn bytes_of(words: &mut [f32]) -> &mut [u8] {
    bytemuck::try_cast_slice_mut(words).unwrap_or_default()
}
