//! The services that the `paxpay` command runs, as a library so that tests can run them in process.

pub mod helper;
