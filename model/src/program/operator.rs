//! The kinds of operation. Each is reached only through its entry here, so a program links just the
//! ones that it lists.

use attnscope_kernel::f16;

use super::call::{Call, Done};
use super::{floats, integers, moves, stream, watch};

/// The code for one kind of operation. Generated source lists those that its network uses.
#[derive(Clone, Copy)]
pub struct Operator {
    code: u8,
    run: fn(&mut Call<'_>) -> Done,
}

macro_rules! operators {
    ($($code:literal $name:ident $run:expr,)*) => {
        #[doc(hidden)]
        impl Operator {
            $(pub const $name: Self = Self { code: $code, run: $run };)*

            pub const ALL: &[&Self] = &[$(&Self::$name),*];

            pub(super) fn exists(code: u8) -> bool {
                [$($code),*].contains(&code)
            }

            /// The name of its constant.
            pub const fn name(&self) -> &'static str {
                match self.code {
                    $($code => stringify!($name),)*
                    _ => "",
                }
            }
        }
    };
}

/// Gives another macro the code, the name and the function of each operator. Images hold these
/// codes, so each keeps its meaning.
#[doc(hidden)]
#[macro_export]
macro_rules! with_operators {
    ($then:ident) => {
        $then! {
            1 STAGE watch::stage,
            2 RESULT watch::result,

            10 INPUT floats::ends::input,
            11 OUTPUT floats::ends::output,
            12 COPY moves::copy::<f32>,
            13 SELECT moves::select::<f32>,
            14 GATHER floats::gather::gather::<f32>,
            15 GATHER_F16 floats::gather::gather::<f16>,
            16 ACTIVATION floats::elementwise::activation,
            17 FUNCTION floats::elementwise::function,
            18 WAVE floats::elementwise::wave,
            19 ARITHMETIC floats::elementwise::arithmetic,
            20 POWER floats::elementwise::power,
            21 NORM floats::rows::norm,
            22 SOFTMAX floats::rows::softmax,
            23 LOG_SOFTMAX floats::rows::log_softmax,
            24 REDUCE floats::rows::reduce,
            25 LINEAR floats::products::linear::<f32>,
            26 LINEAR_F16 floats::products::linear::<f16>,
            27 CONVOLUTION floats::products::convolution::<f32>,
            28 CONVOLUTION_F16 floats::products::convolution::<f16>,
            29 DEPTHWISE floats::products::depthwise,
            30 POOL floats::rows::pool,
            31 ATTENTION floats::attention::attend,
            32 WEIGHTS floats::attention::show_weights,
            40 HISTORY stream::history::shift::<f32>,
            41 POSITION stream::floats::position,
            42 RING stream::floats::ring,
            43 RING_ATTENTION stream::floats::attend,
            44 RING_WEIGHTS stream::floats::show_weights,

            50 INT_INPUT integers::ends::input,
            51 INT_OUTPUT integers::ends::output,
            52 INT_COPY moves::copy::<i16>,
            53 INT_SELECT moves::select::<i16>,
            54 INT_GATHER integers::gather::gather,
            55 INT_EMBEDDING integers::gather::embed,
            56 INT_LOOKUP integers::elementwise::lookup,
            57 INT_RESCALE integers::elementwise::rescale,
            58 INT_SUM integers::elementwise::sum,
            59 INT_ARITHMETIC integers::elementwise::arithmetic,
            60 INT_NORM integers::rows::norm,
            61 INT_SOFTMAX integers::rows::softmax,
            62 INT_LOG_SOFTMAX integers::rows::log_softmax,
            63 INT_REDUCE integers::rows::reduce,
            64 INT_LINEAR integers::products::linear,
            65 INT_PRODUCT integers::products::product,
            66 INT_CONVOLUTION integers::products::convolution,
            67 INT_DEPTHWISE integers::products::depthwise,
            68 INT_POOL integers::rows::pool,
            69 INT_ATTENTION integers::attention::attend,
            70 INT_WEIGHTS integers::attention::show_weights,
            71 INT_CLAMP integers::elementwise::clamp,
            72 INT_MULTIPLY integers::elementwise::multiply,
            74 INT_GUARD integers::guard::guard,
            90 INT_HISTORY stream::history::shift::<i16>,
            91 INT_POSITION stream::integers::position,
            92 INT_RING stream::columns::ring,
            93 INT_RING_ATTENTION stream::integers::attend,
            94 INT_RING_WEIGHTS stream::integers::show_weights,
            95 INT_FRAME_LINEAR stream::integers::linear,
        }
    };
}

with_operators!(operators);

impl Operator {
    /// Its code in an image.
    #[doc(hidden)]
    pub const fn code(&self) -> u8 {
        self.code
    }

    /// Whether the operator with this code shows an observer an attention's weights.
    #[doc(hidden)]
    pub fn shows_weights(code: u8) -> bool {
        const CODES: [u8; 4] = [
            Operator::WEIGHTS.code,
            Operator::RING_WEIGHTS.code,
            Operator::INT_WEIGHTS.code,
            Operator::INT_RING_WEIGHTS.code,
        ];
        CODES.contains(&code)
    }

    #[inline(always)]
    pub(super) fn run(&self, call: &mut Call<'_>) -> Done {
        (self.run)(call)
    }
}

impl PartialEq for Operator {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

impl core::fmt::Debug for Operator {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}
