//! When validators say that a payment was made.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

/// By validator, in Unix seconds.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Stamps(BTreeMap<u16, u64>);

impl Stamps {
    /// Keeps the first stamps of a quorum, so that a time never changes once there is one. Says
    /// whether it kept this one.
    pub(super) fn add(&mut self, validator: u16, time: Option<u64>, quorum: usize) -> bool {
        let is_wanted = self.0.len() < quorum && !self.0.contains_key(&validator);
        let kept = time.filter(|_| is_wanted);
        self.0.extend(kept.map(|time| (validator, time)));
        kept.is_some()
    }

    /// The payment's time, if a quorum has stamped it. Fewer than half of those can be faulty, so
    /// their median lies between two honest clocks.
    pub(super) fn median(&self, quorum: usize) -> Option<u64> {
        let mut stamps: Vec<_> = self.0.values().copied().collect();
        stamps.sort_unstable();
        (stamps.len() >= quorum).then(|| stamps[stamps.len() / 2])
    }
}
