//! The program's one kind of error: a message for its operator.

pub(crate) type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
