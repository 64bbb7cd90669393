//! The policy that a validator holds, and how it moves on.

use paxpay_protocol::Refusal;
use paxpay_protocol::live::{Policy, PolicyHeader};

use crate::ledger::{self, Ledger};
use crate::{Failure, StoreError, Validator};

impl Validator {
    pub(crate) fn policy_in(&self, ledger: &Ledger) -> Result<PolicyHeader, StoreError> {
        Ok(ledger
            .policy_header()?
            .unwrap_or(self.network().initial_policy().header))
    }

    /// The header of its policy. A plain network stays at the first, and never uses it.
    #[doc(hidden)]
    pub fn held_policy(&self) -> Result<PolicyHeader, StoreError> {
        self.policy_in(&self.ledger())
    }

    /// The header, with one page of the list. The policy may change between two calls, which the
    /// reader notices from the list's hash.
    #[doc(hidden)]
    pub fn held_policy_page(&self, page: u32) -> Result<Policy, StoreError> {
        Ok(Policy {
            header: self.held_policy()?,
            list: self.ledger().list_page(page)?,
        })
    }

    /// Moves on to a later policy. Taking the one that it holds again is no error; another one for
    /// the same epoch is.
    #[doc(hidden)]
    pub fn take_policy(&self, policy: &Policy) -> Result<(), Failure> {
        self.take_policy_from(policy, self.network().first_current_epoch())
    }

    pub(crate) fn take_policy_from(
        &self,
        policy: &Policy,
        lowest_epoch: u64,
    ) -> Result<(), Failure> {
        let is_new = |held: PolicyHeader| match held.terms.epoch {
            _ if held == policy.header => Ok(false),
            epoch if epoch >= policy.header.terms.epoch => Err(Refusal::PolicyReplaced { epoch }),
            _ => Ok(true),
        };
        policy
            .header
            .verify(self.network(), self.network().regulator_keys())?;
        let held = self.held_policy()?;
        if !is_new(held)? {
            return Ok(());
        }
        if policy.header.terms.epoch < lowest_epoch {
            return Err(Refusal::Superseded(
                "the policy is signed by a former regulator key".into(),
            )
            .into());
        }
        policy.check_list(self.network())?;
        // Building the tree takes seconds for a long list, and an edit of the limits leaves it as
        // it is.
        if !policy.header.terms.has_list_of(&held.terms) {
            policy.clone().verify(self.network())?;
        }
        let outcome = ledger::update(&*self.store, |ledger| {
            let outcome = is_new(self.policy_in(ledger)?);
            if outcome == Ok(true) {
                ledger.set_policy(policy)?;
            }
            Ok(outcome)
        })?;
        Ok(outcome.map(drop)?)
    }
}
