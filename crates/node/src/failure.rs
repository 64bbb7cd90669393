//! The program's one kind of error: a message for its operator.

pub(crate) type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Advice that follows the name of a missing environment variable, since a command run by hand
/// often lacks the variables that the service has.
pub(crate) const BY_HAND: &str = "A command that is run by hand lacks the service's environment; \
                                  load it with `set -a; . /etc/paxpay/environment; set +a`, and for \
                                  paxpay-validator@NAME also /etc/paxpay/NAME.environment";
