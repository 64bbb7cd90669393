//! The paxpay-validator binary
