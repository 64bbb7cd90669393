//! The public folder that holds a plan, and that plan in words.

use std::path::PathBuf;

use clap::Args;
use paxpay_founding::CommitteeChange;
use paxpay_sdk::Result;

use crate::output::{lines, validators};

#[derive(Args)]
pub(crate) struct Public {
    /// This party's copy of the public folder that all members pass around.
    #[arg(long, value_name = "DIR")]
    pub(super) exchange: PathBuf,
}

impl Public {
    pub(super) fn open(&self) -> Result<CommitteeChange> {
        CommitteeChange::open(&self.exchange)
    }
}

/// The plan in words, without its fingerprint.
pub(super) fn describe_plan(change: &CommitteeChange) -> String {
    let heading = format!(
        "The committee of era {}, with shares dealt by {}:",
        change.era(),
        validators(change.dealers())
    );
    let rows = change.members().map(|(number, card)| {
        format!(
            "validator {number:<3} {}  {}",
            card.name,
            card.endpoint.as_deref().unwrap_or("")
        )
    });
    lines([heading].into_iter().chain(rows))
}
