//! The policy's rules, checked before any proving so that a refusal is quick and says why. It is
//! the circuit that enforces them.

use paxpay_client::internal::Currency;
use paxpay_protocol::live::{
    CheckedPolicy, ComplianceCoin, Destination, Limits, PlannedPayment, TransferPlan,
};

use crate::listing::Listing;
use crate::{ErrorKind, Result};

pub(super) fn total_of(payments: &[PlannedPayment]) -> u128 {
    payments
        .iter()
        .map(|payment| u128::from(payment.amount))
        .sum()
}

/// One policy, as it applies to one account.
pub(super) struct Rules<'a> {
    pub(super) policy: &'a CheckedPolicy,
    /// None on a plain network, which has no limits.
    pub(super) account: Option<&'a ComplianceCoin>,
    pub(super) currency: &'a Currency,
}

impl Rules<'_> {
    /// Whether a transfer that is planned already keeps to `policy`.
    pub(super) fn check_plan(
        plan: &TransferPlan,
        policy: &CheckedPolicy,
        currency: &Currency,
    ) -> Result<()> {
        let account = plan.compliance.as_ref().map(|signed| &signed.coin);
        Rules {
            policy,
            account,
            currency,
        }
        .check_transfer(&plan.payments)
    }

    pub(super) fn limits(&self) -> Limits {
        let by_tier = &self.policy.header.terms.limits;
        let of_account = self
            .account
            .and_then(|account| by_tier.get(usize::from(account.tier)));
        of_account.copied().unwrap_or(Limits::WIDEST)
    }

    /// What is left of the lifetime limit.
    pub(super) fn remaining(&self) -> u64 {
        let sent = self.account.map_or(0, |account| account.total);
        self.limits().lifetime.saturating_sub(sent)
    }

    /// Whether the account may make these payments in one transfer.
    pub(super) fn check_transfer(&self, payments: &[PlannedPayment]) -> Result<()> {
        self.check_payments(payments)?;
        self.check_sender(total_of(payments))
    }

    /// Whether the account may send this much more, in any number of transfers.
    pub(super) fn check_sender(&self, total: u128) -> Result<()> {
        let Some(account) = self.account.filter(|_| total > 0) else {
            return Ok(());
        };
        let restriction = self.policy.tree.restriction(account.owner);
        Listing::from(restriction).expect_open("this wallet's address")?;
        if account.generation < restriction.lowest_generation {
            return Err(ErrorKind::NotRegistered.because(
                "the regulator has retired this account's generation; register the next one's \
                 attestation",
            ));
        }
        if total > u128::from(self.remaining()) {
            let (total, left) = (
                self.currency.money(total),
                self.currency.money(self.remaining()),
            );
            let cause = format!("{total} is above the {left} that is left of the lifetime limit");
            return Err(ErrorKind::OverLimit.because(cause));
        }
        Ok(())
    }

    /// Whether the recipients may be paid, and the payments fit into one transfer.
    pub(super) fn check_payments(&self, payments: &[PlannedPayment]) -> Result<()> {
        for payment in payments {
            if let Destination::Wallet(payee) = payment.to {
                Listing::from(self.policy.tree.restriction(payee.owner))
                    .expect_open("the recipient")?;
            }
        }
        let (total, limit) = (total_of(payments), self.limits().per_transfer);
        if total > u128::from(limit) {
            let (total, limit) = (self.currency.money(total), self.currency.money(limit));
            let cause = format!("{total} is above the per-transfer limit of {limit}");
            return Err(ErrorKind::OverLimit.because(cause));
        }
        Ok(())
    }
}
