//! When validators say that a request was accepted.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::CheckedNetwork;

/// By validator, in Unix seconds.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Stamps(BTreeMap<u16, u64>);

impl Stamps {
    /// Keeps each validator's first stamp, and says whether it kept this one. Once one era's quorum has
    /// given a time, no other era changes it.
    pub fn add(&mut self, validator: u16, time: Option<u64>, file: &CheckedNetwork) -> bool {
        let is_of_that_era = file
            .era_with_quorum_in(&self.0)
            .is_none_or(|era| era.seats().contains(&validator));
        let kept = time.filter(|_| is_of_that_era && !self.0.contains_key(&validator));
        self.0.extend(kept.map(|time| (validator, time)));
        kept.is_some()
    }

    /// The time, if a quorum has stamped it: the earliest stamp that is left without as many as may be
    /// faulty. That lies between two honest clocks, and a validator that catches up late cannot move it.
    /// All who have read every log get the same time, in whatever order they read them.
    pub fn time(&self, file: &CheckedNetwork) -> Option<u64> {
        let era = file.era_with_quorum_in(&self.0)?;
        let mut stamps: Vec<_> = self.0.range(era.seats()).map(|(_, stamp)| *stamp).collect();
        stamps.sort_unstable();
        Some(stamps[era.tolerance()])
    }
}
