//! The Groth16 ceremony as a chain of signed steps:
//!
//! ```text
//! key generation ← plan ← powers ← powers … ← opening ← deltas ← deltas … ← keys
//! ```
//!
//! Each step names the hash of the one before it, and of its files of points. Only `powers` and
//! `deltas` involve secrets; the others can be made by any party, and all are checked by everyone.

mod acts;
mod checks;
mod report;
mod step;
mod transcript;
mod work;

pub use report::{CeremonyReport, Contribution};
pub use step::Phase;
#[cfg(test)]
pub(super) use step::{Action, Step};
pub(super) use transcript::{Transcript, read_pinned};
