//! What validators are asked to sign, what they answer, and their logs.
//!
//! Each kind of request has a module of its own, which implements [`kind::Kind`]. The one match
//! over the kinds is in [`action`].

mod action;
mod circuit;
mod claim;
mod kind;
mod log;
mod mint;
mod pool;
mod registration;
mod request;
mod transfer;

pub use action::Action;
pub use circuit::{Circuit, Shape};
pub use claim::Claim;
pub use kind::{Authority, LockKey, Terms};
pub use log::{Answer, Certificate, Cursor, LogEntry, LogPage, Search, StampedEntry, Submission};
pub use mint::Mint;
pub use pool::{Consent, Consents, Deposit, DepositName, Withdrawal};
pub use request::{Body, ProofBytes, Request};
pub(crate) use request::{base, bases};
pub use transfer::Transfer;
