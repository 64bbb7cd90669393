//! When a validator may accept requests: after the handover to it, and before the handover from it.
//!
//! A member of a later committee accepts nothing until it has inherited from the committee before.
//! Any member accepts nothing more once it has stored a network file that names the next committee.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{Era, Id, LogDigest, Phase, Refusal};

use crate::errors::Failure;
use crate::ledger::{HANDOVER_KEY, Ledger, SEALED_KEY};
use crate::store::{StoreError, Table};

/// How far one old log has been read.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Reading {
    pub(crate) digest: LogDigest,
    /// The hash of the policy that the log's seal names. It is set once all that the seal covers
    /// has been read, which makes the log *taken*.
    pub(crate) sealed_policy: Option<Id>,
}

impl Reading {
    pub(crate) fn is_taken(&self) -> bool {
        self.sealed_policy.is_some()
    }
}

/// The handover to this validator. A founding member has none.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Handover {
    pub(crate) phase: Phase,
    /// The progress in each old log, in the order of the former committee.
    pub(crate) logs: Vec<Reading>,
    /// No entry of this validator's own log was accepted later than this.
    pub(crate) latest_time: Option<u64>,
}

impl Handover {
    pub(crate) fn from(former: Era) -> Self {
        let unread = Reading {
            digest: LogDigest::empty(0),
            sealed_policy: None,
        };
        Self {
            phase: Phase::Following,
            logs: vec![unread; former.size()],
            latest_time: None,
        }
    }

    /// The seats whose logs have been taken.
    pub(crate) fn taken(&self, former: Era) -> Vec<u16> {
        let logs = former.seats().zip(&self.logs);
        logs.filter(|(_, log)| log.is_taken())
            .map(|(seat, _)| seat)
            .collect()
    }
}

impl Ledger<'_> {
    pub(crate) fn handover(&self) -> Result<Option<Handover>, StoreError> {
        self.get(Table::Meta, HANDOVER_KEY)
    }

    /// The handover, unless it is closed.
    pub(crate) fn unclosed_handover(&self) -> Result<Option<Handover>, StoreError> {
        Ok(self
            .handover()?
            .filter(|handover| handover.phase != Phase::Closed))
    }

    pub(crate) fn set_handover(&mut self, handover: &Handover) {
        self.put(Table::Meta, HANDOVER_KEY, handover);
    }

    pub(crate) fn close_handover(&mut self) -> Result<(), StoreError> {
        if let Some(handover) = self.unclosed_handover()? {
            self.set_handover(&Handover {
                phase: Phase::Closed,
                ..handover
            });
        }
        Ok(())
    }

    pub(crate) fn phase(&self) -> Result<Phase, StoreError> {
        Ok(self
            .handover()?
            .map_or(Phase::Closed, |handover| handover.phase))
    }

    pub(crate) fn is_sealed(&self) -> Result<bool, StoreError> {
        Ok(self.raw(Table::Meta, SEALED_KEY)?.is_some())
    }

    pub(crate) fn set_sealed(&mut self) {
        self.put(Table::Meta, SEALED_KEY, &true);
    }

    /// Fails unless the validator has taken over and is not sealed. Every request and policy from
    /// outside must pass this check, inside the write that stores it.
    pub(crate) fn expect_accepting(&self) -> Result<(), Failure> {
        if self.is_sealed()? {
            return Err(Refusal::Sealed.into());
        }
        if self.phase()? == Phase::Following {
            return Err(
                StoreError("it has not inherited the former committee's locks yet".into()).into(),
            );
        }
        Ok(())
    }
}
