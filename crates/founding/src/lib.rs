//! Founding a network: by one dealer for trials ([`Blueprint::found`]), or jointly.
//!
//! In a joint founding each party has a private folder, and a copy of one public [`Exchange`]
//! folder. It makes a [`Card`], accepts the [`Roster`] of all cards, and then acts as a
//! [`Founder`]: three rounds make the committee's key, a ceremony makes the circuits' keys, and all
//! validators sign the network file. Every step blocks, works offline, and may be run again.
//! `docs/founding.md` has the steps.
//!
//! A [`CommitteeChange`] hands the committee's key on in the same manner.

mod assembly;
mod blueprint;
mod board;
mod card;
mod ceremony;
mod change;
mod committee;
mod dealer;
mod exchange;
mod founder;
mod installing;
mod roster;
mod rounds;
#[cfg(test)]
mod tests;
mod validator_folder;

pub use assembly::Assembly;
pub use blueprint::{Blueprint, pool_terms};
pub use card::{Card, Role};
pub use ceremony::{CeremonyReport, Contribution, Phase};
pub use change::{ChangeProgress, ChangeStep, CommitteeChange, Operator, Participant, Waiting};
pub use dealer::{Founded, expect_no_network};
pub use exchange::Exchange;
pub use founder::Founder;
pub use paxpay_protocol::Origin;
pub use roster::Roster;
