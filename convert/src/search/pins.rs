//! The choices that the user makes, so that the search does not.

use attnscope_model::Activation;
use attnscope_model::network::Pooling;

use super::roles::Role;
use super::words::Positions;

/// What is known of a network's design. A field is named as in `Design`, and `None` is searched.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "`Design` describes these fields")]
pub struct Pins {
    pub stride: Option<usize>,
    pub padding: Option<[usize; 2]>,
    pub stem_activation: Option<Option<Activation>>,
    pub scale_stem: Option<bool>,
    pub positions: Option<Positions>,
    pub heads: Option<usize>,
    pub norm_first: Option<bool>,
    pub activation: Option<Activation>,
    pub causal: Option<bool>,
    pub pooling: Option<Pooling>,
    pub skip_class_token: Option<bool>,
    pub head_activation: Option<Activation>,
    /// For some roles, the name of a tensor or of its module, `none`, or `plain` for a norm that
    /// has no parameters.
    pub tensors: Vec<(Role, String)>,
    /// The tensors, or modules, that the forward pass does not use.
    pub ignored: Vec<String>,
}
