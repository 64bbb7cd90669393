//! One error type, with a kind that programs can act on and a message for people.

use std::fmt;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $code:literal,)*) => {
        /// What went wrong. `docs/cli.md` says what to do about each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { $($(#[$doc])* $kind,)* }

        impl ErrorKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// The stable name that the command line and JSON use.
            pub fn code(self) -> &'static str {
                match self { $(Self::$kind => $code,)* }
            }
        }
    };
}

kinds! {
    /// An argument or a file is not valid.
    InvalidInput = "invalid_input",
    /// An address, token or file belongs to another network.
    WrongNetwork = "wrong_network",
    /// A file was written by a newer release, and was left untouched.
    NewerFormat = "newer_format",
    /// The passphrase or key does not open the wallet or register.
    WrongPassphrase = "wrong_passphrase",
    /// No such wallet, file, payment or record.
    NotFound = "not_found",
    /// The thing to be created exists already, or the action was done already.
    AlreadyExists = "already_exists",
    /// The available balance is too small.
    InsufficientFunds = "insufficient_funds",
    /// A limit of the policy forbids the transfer.
    OverLimit = "over_limit",
    /// The sender or a recipient is sanctioned.
    Sanctioned = "sanctioned",
    /// The wallet has no compliance coin that may pay.
    NotRegistered = "not_registered",
    /// The idempotency key or mint reference was used with other details.
    KeyConflict = "key_conflict",
    /// An earlier transfer must finish first.
    EarlierTransfer = "earlier_transfer",
    /// The wallet has only a viewing key.
    WatchOnly = "watch_only",
    /// The statement is not true of the account's history.
    FalseStatement = "false_statement",
    /// No quorum of validators answered.
    Unavailable = "unavailable",
    /// The validators refused the request.
    Refused = "refused",
    /// Another edit of the policy took the same epoch.
    PolicyConflict = "policy_conflict",
    /// A proving key is missing or is not the network's.
    ProvingKey = "proving_key",
    /// A file could not be read or written.
    Storage = "storage",
    /// A bug in PaxPay.
    Internal = "internal",
    /// The wallet has changed since the plan was made. Nothing was paid; plan again.
    StalePlan = "stale_plan",
    /// A helper could not be reached, or gave a wrong answer.
    Helper = "helper",
    /// An audit proof leaves out a generation of the account.
    Incomplete = "incomplete",
    /// A pool holds less than it owes.
    Shortfall = "shortfall",
}

impl ErrorKind {
    /// An error of this kind.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            message: message.into(),
            is_damage: false,
        }
    }
}

/// An error, with a kind for programs and a message for people.
///
/// `Display` gives the whole message. `Debug`, which ends up in logs, leaves the message out for
/// the kinds that may name an amount or an address.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_damage: bool,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether a stored record or a pasted text is damaged or cut short. Trying again then cannot
    /// help, as it may with a failing disk.
    pub fn is_damage(&self) -> bool {
        self.is_damage
    }

    /// Makes [`Error::is_damage`] true.
    #[must_use]
    pub fn marked_as_damage(self) -> Self {
        Self {
            is_damage: true,
            ..self
        }
    }

    /// Puts where it went wrong, such as a file's name, in front of the message.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self {
            message: format!("{place}: {}", self.message),
            ..self
        }
    }

    /// Appends a sentence that says what follows from the failure, such as whether it is safe to
    /// try again.
    pub fn so(self, consequence: &str) -> Self {
        Self {
            message: format!("{}. {consequence}", self.message),
            ..self
        }
    }

    /// One error that names every problem, of the first one's kind; or `Ok` if there are none.
    pub fn all(problems: Vec<Self>) -> Result<()> {
        let messages: Vec<_> = problems
            .iter()
            .map(|problem| problem.message.as_str())
            .collect();
        problems
            .first()
            .map_or(Ok(()), |first| Err(first.kind.because(messages.join("\n"))))
    }
}

/// An invalid-input error.
pub fn invalid(message: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(message)
}

/// An invalid-input error unless `condition` holds.
pub fn require(condition: bool, message: impl Into<String>) -> Result<()> {
    if condition {
        Ok(())
    } else {
        Err(invalid(message))
    }
}

/// Quotes untrusted text for a message: cut to 40 characters, with control characters escaped.
pub fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(40).collect();
    format!(
        "{shown:?}{}",
        if shown.len() < text.len() { "…" } else { "" }
    )
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ErrorKind::{InsufficientFunds, InvalidInput, OverLimit, Sanctioned};
        match self.kind {
            InsufficientFunds | InvalidInput | OverLimit | Sanctioned => {
                write!(f, "{:?}(..)", self.kind)
            }
            kind => write!(f, "{kind:?}({:?})", self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<paxpay_rpc::Stopped> for Error {
    fn from(_: paxpay_rpc::Stopped) -> Self {
        ErrorKind::Internal.because("a background task failed")
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        ErrorKind::Storage.because(cause.to_string())
    }
}

impl From<paxpay_protocol::Error> for Error {
    fn from(error: paxpay_protocol::Error) -> Self {
        let kind = match error {
            paxpay_protocol::Error::WrongNetwork(_) => ErrorKind::WrongNetwork,
            paxpay_protocol::Error::UnknownVersion { .. } => ErrorKind::NewerFormat,
            _ => ErrorKind::InvalidInput,
        };
        Self {
            is_damage: matches!(error, paxpay_protocol::Error::Damaged(_)),
            ..kind.because(error.to_string())
        }
    }
}
