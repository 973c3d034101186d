//! The text that Generate goes on from, and what that leaves out of the user's own.

use attnscope_engine::Request;
use attnscope_engine::trace::{Kind, names, sentence};

use super::writer::Script;
use crate::explorer::scope::Scope;
use crate::explorer::widgets::clip;

/// How the prompt differs from the text in the other views.
pub struct Omission {
    /// In a few words.
    pub brief: String,
    /// With the reason, as a caption.
    pub reason: String,
}

/// The text, and any reply so far. After a finished text the model would only stop, so that is cut
/// after the selected token.
pub fn script(scope: &Scope) -> (Script, Option<Omission>) {
    let mut request = scope.request().cloned().unwrap_or_default();
    let choices = std::mem::take(&mut request.reply);
    if !choices.is_empty() || request.chat && scope.trace.attention(Kind::Cross).is_none() {
        return (Script { request, choices }, None);
    }
    let (next, engine) = (scope.trace.next.first(), scope.engine.as_ref());
    let is_finished = next.zip(engine).is_some_and(|(next, engine)| engine.is_end(next.token.id));
    let tokens = scope.trace.tokens();
    let start = tokens.get(..=scope.query).map(sentence).unwrap_or_default();
    let is_cut = is_finished && !start.is_empty() && scope.query + 1 < tokens.len();
    if is_cut && scope.trace.primary().kind() == Kind::Decoder {
        let last = clip(&names(tokens)[scope.query], 12).into_owned();
        let omission = Omission {
            brief: format!("prompt cut after \"{last}\""),
            reason: format!(
                "The model would add nothing to your whole text.\n\
                 So the prompt stops at the token that was selected, “{last}”."
            ),
        };
        return (
            Script { request: Request { text: start, pair: None, ..request }, choices },
            Some(omission),
        );
    }
    let omission = request.target.is_some().then(|| Omission {
        brief: "your target is left out".to_owned(),
        reason: "The model writes its own target here, from the start.\n\
                 The other views keep yours, unless you press u."
            .to_owned(),
    });
    (Script { request: Request { target: None, ..request }, choices }, omission)
}
