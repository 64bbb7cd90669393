//! The PaxPay validator's state machine, free of I/O
