//! The policy's rules, checked before any proving so that a refusal is quick and says why. It is
//! the circuit that enforces them.

use paxpay_protocol::coin::ComplianceCoin;
use paxpay_protocol::plan::{Destination, PlannedPayment, TransferPlan};
use paxpay_protocol::policy::{CheckedPolicy, Limits};

use super::Wallet;
use crate::listing::Listing;
use crate::{ErrorKind, Result};

/// The limits on `account`. A plain network has none.
pub(super) fn limits_of(account: Option<&ComplianceCoin>, policy: &CheckedPolicy) -> Limits {
    account
        .and_then(|account| {
            policy
                .header
                .terms
                .limits
                .get(usize::from(account.tier))
                .copied()
        })
        .unwrap_or(Limits::WIDEST)
}

impl Wallet {
    /// Whether the account may send this much more, in any number of transfers.
    pub(super) fn check_sender(
        &self,
        account: Option<&ComplianceCoin>,
        total: u128,
        policy: &CheckedPolicy,
    ) -> Result<()> {
        let Some(account) = account.filter(|_| total > 0) else {
            return Ok(());
        };
        let restriction = policy.tree.restriction(account.owner);
        let left = limits_of(Some(account), policy)
            .lifetime
            .saturating_sub(account.total);
        Listing::from(restriction).expect_open("this wallet's address")?;
        if account.generation < restriction.lowest_generation {
            Err(ErrorKind::NotRegistered.because(
                "the regulator has retired this account's generation; register the next one's \
                 attestation",
            ))
        } else if total > u128::from(left) {
            let (total, left) = (self.network().money(total), self.network().money(left));
            Err(ErrorKind::OverLimit.because(format!(
                "{total} is above the {left} that is left of the lifetime limit"
            )))
        } else {
            Ok(())
        }
    }

    /// Whether these payments may go into one transfer.
    pub(super) fn check_payments(
        &self,
        account: Option<&ComplianceCoin>,
        payments: &[PlannedPayment],
        policy: &CheckedPolicy,
    ) -> Result<()> {
        for payment in payments {
            if let Destination::Wallet(payee) = payment.to {
                Listing::from(policy.tree.restriction(payee.owner)).expect_open("the recipient")?;
            }
        }
        let (total, limit) = (
            payments
                .iter()
                .map(|payment| u128::from(payment.amount))
                .sum::<u128>(),
            limits_of(account, policy).per_transfer,
        );
        if total > u128::from(limit) {
            let (total, limit) = (self.network().money(total), self.network().money(limit));
            Err(ErrorKind::OverLimit.because(format!(
                "{total} is above the per-transfer limit of {limit}"
            )))
        } else {
            Ok(())
        }
    }

    pub(super) fn check_plan(&self, plan: &TransferPlan, policy: &CheckedPolicy) -> Result<()> {
        let account = plan.compliance.as_ref().map(|signed| &signed.coin);
        self.check_payments(account, &plan.payments, policy)?;
        self.check_sender(account, plan.sent(), policy)
    }
}
