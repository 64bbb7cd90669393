//! When validators say that a payment was made.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::live::CheckedNetwork;

/// By validator, in Unix seconds.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Stamps(BTreeMap<u16, u64>);

impl Stamps {
    /// Keeps the first stamps of one era's quorum, so that a time never changes once there is one. Says
    /// whether it kept this one.
    pub(super) fn add(&mut self, validator: u16, time: Option<u64>, file: &CheckedNetwork) -> bool {
        let is_wanted =
            file.era_with_quorum_in(&self.0).is_none() && !self.0.contains_key(&validator);
        let kept = time.filter(|_| is_wanted);
        self.0.extend(kept.map(|time| (validator, time)));
        kept.is_some()
    }

    /// The payment's time, if a quorum has stamped it. Fewer than half of those can be faulty, so
    /// their median lies between two honest clocks.
    pub(super) fn median(&self, file: &CheckedNetwork) -> Option<u64> {
        let era = file.era_with_quorum_in(&self.0)?;
        let mut stamps: Vec<_> = self.0.range(era.seats()).map(|(_, stamp)| *stamp).collect();
        stamps.sort_unstable();
        Some(stamps[stamps.len() / 2])
    }
}
