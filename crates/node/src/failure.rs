//! The program's one kind of error: a message for its operator.

pub(crate) type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Follows the name of a missing variable, since a command often lacks what the service has.
pub(crate) const BY_HAND: &str = "A command that is run by hand lacks the service's environment; \
                                  load it with `set -a; . /etc/paxpay/environment; set +a`, and for \
                                  paxpay-validator@NAME also /etc/paxpay/NAME.environment";
