//! Why a call to a validator fails.

use paxpay_protocol::Refusal;

/// Why a call brought no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// Definite: the validator says no, and has stored nothing.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Definite, and worth a retry: the validator has no room just now.
    #[error("the validator is overloaded")]
    Overloaded,
    /// Ambiguous: the call may or may not have taken effect.
    #[error("no answer: {0}")]
    Unavailable(String),
    /// The validator answered with something that no honest one would.
    #[error("a bad answer: {0}")]
    BadAnswer(String),
}

impl CallError {
    /// Whether the same call may succeed if it is repeated.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Overloaded | Self::Unavailable(_))
    }

    /// A [`CallError::BadAnswer`].
    pub fn bad_answer(cause: impl ToString) -> Self {
        Self::BadAnswer(cause.to_string())
    }
}

/// A validator's words end up in errors and terminals, so they are cut short and kept plain.
pub(crate) fn plain_text(text: &str) -> String {
    text.chars()
        .take(300)
        .map(|c| {
            if c == ' ' || c.is_ascii_graphic() {
                c
            } else {
                '?'
            }
        })
        .collect()
}
