//! A symbol for each operator, so that a C program links only those that it names.
//!
//! `header/macros.h` declares them.

use attnscope_model::program::Operator;

use crate::memory::Call;
use crate::status::Result;

pub type attnscope_operator = Operator;

macro_rules! symbols {
    ($($code:literal $name:ident $run:expr,)*) => {
        $(#[unsafe(export_name = concat!("attnscope_operator_", stringify!($name)))]
        static $name: Operator = Operator::$name;)*

        #[unsafe(export_name = "attnscope_all_operators")]
        static ALL: [Option<&Operator>; Operator::ALL.len() + 1] = [$(Some(&$name),)* None];
    };
}

attnscope_model::with_operators!(symbols);

/// The operators of a list that ends in null.
pub(crate) fn listed<'a>(
    call: &mut Call<'a>,
    list: *const *const attnscope_operator,
) -> Result<&'a [&'a Operator]> {
    let mut len = 0;
    while !call.copy(list.wrapping_add(len))?.is_null() {
        len += 1;
    }
    // None of these is null, and the header's contract says that each leads to an operator.
    call.read(list.cast(), len)
}
