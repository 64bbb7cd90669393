//! The paxpay command
