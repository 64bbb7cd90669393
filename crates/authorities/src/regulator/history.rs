//! The policies that a register has seen: the latest in full, and each earlier one as its
//! difference from the next.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result};
use paxpay_protocol::{HeldList, HeldPolicy, List, PolicyHeader};
use paxpay_vault::{Transaction, record};

use super::Regulator;
use crate::policy_copy;
use crate::policy_copy::Undo;

/// One replacement of the register's policy by another: its number, counted from 1, and how to undo
/// it.
#[derive(BorshSerialize, BorshDeserialize)]
struct Step(u64, Undo);
record!(Step, "policy step", 1, |this| -> u64 { this.0 });

/// The number of stored [`Step`] records. A register of format 1 lacks this record.
#[derive(BorshSerialize, BorshDeserialize)]
struct Steps(u64);
record!(Steps, "policy steps", 1, |_| -> () {});

/// A whole policy, as a register of format 1 kept each one.
#[derive(BorshSerialize, BorshDeserialize)]
struct PastPolicy(PolicyHeader, List);
record!(PastPolicy, "past policy", 1, |this| -> u64 {
    this.0.terms.epoch
});

impl From<PastPolicy> for HeldPolicy {
    fn from(PastPolicy(header, list): PastPolicy) -> Self {
        let list = HeldList::Sorted(list);
        Self { header, list }
    }
}

fn steps(store: &Transaction) -> Result<u64> {
    Ok(store.get(&())?.map_or(0, |Steps(count)| count))
}

impl Regulator {
    /// In a register of format 1, makes the last [`PastPolicy`] the register's copy of the policy.
    /// Later calls do nothing.
    pub(super) fn adopt_past_policies(&self, store: &Transaction) -> Result<()> {
        if store.put_new(&Steps(0))?
            && let Some(past) = store.last::<PastPolicy>(0)?
        {
            self.remember(store, &past.into())?;
        }
        Ok(())
    }

    /// Makes `policy` the register's copy if it is news, and stores the step back to the policy
    /// that it replaces.
    pub(super) fn remember(&self, store: &Transaction, policy: &HeldPolicy) -> Result<()> {
        if let Some(undo) = policy_copy::save_to_edit(store, &self.network, policy)? {
            let number = steps(store)? + 1;
            store.put(&Step(number, undo))?;
            store.put(&Steps(number))?;
        }
        Ok(())
    }

    /// The policy that the one of `epoch` replaced, if this register has seen it.
    pub(super) fn policy_before(
        &self,
        store: &Transaction,
        epoch: u64,
    ) -> Result<Option<HeldPolicy>> {
        let before = epoch
            .checked_sub(1)
            .map(|epoch| self.policy_of_epoch(store, epoch));
        match before.transpose() {
            Err(unseen) if unseen.kind() == ErrorKind::NotFound => Ok(None),
            found => found,
        }
    }

    /// The policy that this register last saw for an epoch. Its list is only for looking addresses
    /// up, since the steps keep no places.
    pub(super) fn policy_of_epoch(&self, store: &Transaction, epoch: u64) -> Result<HeldPolicy> {
        let mut header = policy_copy::header(store, &self.network)?;
        let (mut list, mut number) = (policy_copy::list(store)?, steps(store)?);
        while header.terms.epoch > epoch
            && let Some(Step(_, undo)) = store.get(&number)?
        {
            undo.apply(&mut header, &mut list);
            number -= 1;
        }
        if header.terms.epoch == epoch {
            return Ok(PastPolicy(header, list).into());
        }
        let unseen =
            || ErrorKind::NotFound.because(format!("this register has not seen epoch {epoch}"));
        store
            .get::<PastPolicy>(&epoch)?
            .map(Into::into)
            .ok_or_else(unseen)
    }
}
