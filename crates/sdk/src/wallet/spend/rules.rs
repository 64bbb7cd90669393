//! Checks the policy's rules before any proving, so that a refusal is quick and says why. The
//! circuit is what enforces the rules.
//!
//! The policy also decides which relation a wallet's next transfer or claim is made under, so that
//! choice is made here too.

use paxpay_client::{Currency, Error, ErrorKind, Network, Result, invalid, require};
use paxpay_common::{expect_open, expect_unsanctioned};
use paxpay_protocol::{
    Booking, CheckedPolicy, Circuit, ClaimPlan, ComplianceCoin, Counters, Destination, Limits,
    ListStatus, Period, PeriodLimits, PlannedPayment, Relation, SecondTerms, Shape, TransferPlan,
    Usage, Version,
};

pub(crate) fn total_of(payments: &[PlannedPayment]) -> u128 {
    payments
        .iter()
        .map(|payment| u128::from(payment.amount))
        .sum()
}

/// What the payments of one transfer give back to the issuer.
pub(crate) fn redeemed_by(payments: &[PlannedPayment]) -> u64 {
    let redemption = payments.first().filter(|payment| payment.is_redemption());
    redemption.map_or(0, |payment| payment.amount)
}

const OWN_ADDRESS: &str = "this wallet's address";

/// Fails if the regulator's list bars this wallet from paying or claiming. Before relation 3, a
/// closed address can do neither.
fn expect_free(own: ListStatus, relation: Version) -> Result<()> {
    if relation >= Version::THIRD {
        expect_unsanctioned(own, OWN_ADDRESS)
    } else {
        expect_open(own, OWN_ADDRESS)
    }
}

/// Checks that the policy lets the winner of a contract claim it. Only relation 3 enforces that the
/// contract's payer is not sanctioned, but a wallet keeps that rule under relation 2 as well.
pub(crate) fn check_claim(
    plan: &ClaimPlan,
    policy: &CheckedPolicy,
    network: &Network,
) -> Result<()> {
    let listing = |owner| policy.list.status(owner);
    let winner = plan.contract.owner(plan.verdict.winner);
    expect_free(listing(winner), claim_relation(network, policy)?)?;
    expect_unsanctioned(listing(plan.contract.payer), "the contract's payer")
}

/// One policy, as it applies to one account's next transfer.
pub(crate) struct Rules<'a> {
    policy: &'a CheckedPolicy,
    /// The account's compliance coin, or `None` on a plain network, which has no limits.
    account: Option<&'a ComplianceCoin>,
    currency: &'a Currency,
    relation: Version,
    second: SecondTerms,
    pub(crate) booking: Booking,
}

impl<'a> Rules<'a> {
    /// The rules for a new transfer. It is booked in the current period, and a redemption in it is
    /// exempt from the limits if the tier allows that.
    pub(crate) fn new(
        policy: &'a CheckedPolicy,
        account: Option<&'a ComplianceCoin>,
        currency: &'a Currency,
        relation: Version,
    ) -> Self {
        let second = SecondTerms::or_unset(&policy.header.terms);
        let mut rules = Self {
            policy,
            account,
            currency,
            relation,
            second,
            booking: Booking::default(),
        };
        rules.booking = Booking {
            period: second.periods.current,
            exempts_redemption: rules.period_limits().exempts_redemptions,
        };
        rules
    }

    /// Checks that a transfer which is already planned keeps to `policy`.
    pub(crate) fn check_plan(
        plan: &TransferPlan,
        policy: &CheckedPolicy,
        currency: &Currency,
    ) -> Result<()> {
        let account = plan.compliance.as_ref().map(|signed| &signed.coin);
        let rules = Rules {
            booking: plan.booking,
            ..Rules::new(policy, account, currency, plan.relation)
        };
        rules.check_booking()?;
        rules.check_transfer(&plan.payments)?;
        if plan.shows_latest || !plan.inputs.is_empty() && plan.relation != Version::FIRST {
            rules.check_generation()?;
        }
        rules.check_usage(plan.usage())
    }

    pub(crate) fn limits(&self) -> Limits {
        let by_tier = &self.policy.header.terms.limits;
        let of_account = self
            .account
            .and_then(|account| by_tier.get(usize::from(account.tier)));
        of_account.copied().unwrap_or(Limits::WIDEST)
    }

    pub(crate) fn period_limits(&self) -> PeriodLimits {
        let of_account = self
            .account
            .and_then(|account| self.second.limits.get(usize::from(account.tier)));
        of_account.copied().unwrap_or(PeriodLimits::UNSET)
    }

    /// What is left of the lifetime limit.
    fn remaining(&self) -> u64 {
        let sent = self.account.map_or(0, |account| account.total);
        self.limits().lifetime.saturating_sub(sent)
    }

    /// What would be left of the lifetime limit after `counted` more is sent, if there is such a
    /// limit.
    pub(crate) fn remaining_after(&self, counted: u64) -> Option<u64> {
        (self.limits().lifetime != u64::MAX).then(|| self.remaining().saturating_sub(counted))
    }

    /// What is left of the three limits of the period.
    pub(crate) fn left_in_period(&self) -> Counters {
        let counters = self
            .account
            .map(|account| account.counters)
            .unwrap_or_default();
        let used = counters.in_period(self.booking.period);
        let limits = self.period_limits();
        Counters {
            period: used.period,
            sent: limits.sending.saturating_sub(used.sent),
            intake: limits.intake.saturating_sub(used.intake),
            transfers: limits.transfers.saturating_sub(used.transfers),
        }
    }

    /// Whether the account has an intake cap, which restricts the coins that it may spend.
    pub(crate) fn has_intake_cap(&self) -> bool {
        self.period_limits().intake != u64::MAX
    }

    /// The part of one transfer's payments that counts against the limits.
    pub(crate) fn counted(&self, payments: &[PlannedPayment]) -> u128 {
        let exempt = if self.booking.exempts_redemption {
            redeemed_by(payments)
        } else {
            0
        };
        total_of(payments) - u128::from(exempt)
    }

    /// Checks that the policy admits the transfer's relation, its period and any exemption of a
    /// redemption.
    fn check_booking(&self) -> Result<()> {
        let Some(account) = self.account else {
            return Ok(());
        };
        let period = self.booking.period;
        let cause = if !self.policy.header.terms.admits(self.relation) {
            format!(
                "it is of relation {}, which the policy does not admit",
                self.relation
            )
        } else if !self.second.periods.contains(period) {
            format!("it is booked in {period}, which is closed")
        } else if period < account.counters.period {
            format!(
                "the account has booked in {}, which the policy has not reached",
                account.counters.period
            )
        } else if self.booking.exempts_redemption && !self.period_limits().exempts_redemptions {
            "it leaves a redemption out of the limits, and redemptions count now".into()
        } else {
            return Ok(());
        };
        Err(ErrorKind::Refused.because(cause))
    }

    /// Checks that the account may make these payments in one transfer.
    pub(crate) fn check_transfer(&self, payments: &[PlannedPayment]) -> Result<()> {
        self.check_payments(payments)?;
        if total_of(payments) > 0 {
            self.check_standing()?;
        }
        self.check_sending(self.counted(payments))
    }

    pub(crate) fn own_listing(&self) -> ListStatus {
        let restriction =
            |account: &ComplianceCoin| self.policy.restriction(self.relation, account.owner);
        self.account.map(restriction).unwrap_or_default().into()
    }

    /// Checks that the account may send anything at all.
    pub(crate) fn check_standing(&self) -> Result<()> {
        expect_free(self.own_listing(), self.relation)?;
        self.check_generation()
    }

    /// Fails if the regulator has retired the account's generation. Before relation 3, a closed
    /// address counts as retired in every generation.
    pub(crate) fn check_generation(&self) -> Result<()> {
        let listing = self.own_listing();
        if listing.closed && self.relation < Version::THIRD {
            expect_open(listing, OWN_ADDRESS)?;
        }
        if self
            .account
            .is_some_and(|account| account.generation < listing.lowest_generation)
        {
            return Err(ErrorKind::NotRegistered.because(
                "the regulator has retired this account's generation; register the next one's \
                 attestation or, if the account has moved, use its new wallet",
            ));
        }
        Ok(())
    }

    /// Checks that the lifetime and per-period limits leave room for `total`, in any number of
    /// transfers.
    pub(crate) fn check_sending(&self, total: u128) -> Result<()> {
        if self.account.is_none() {
            return Ok(());
        }
        let (money, left) = (self.currency.money(total), self.left_in_period().sent);
        if total > u128::from(self.remaining()) {
            let left = self.currency.money(self.remaining());
            let cause = format!("{money} is above the {left} that is left of the lifetime limit");
            return Err(ErrorKind::OverLimit.because(cause));
        }
        if total > u128::from(left) {
            let left = self.currency.money(left);
            return Err(self.over_limit(format!(
                "{money} is above the {left} that is left of the per-period sending limit"
            )));
        }
        Ok(())
    }

    /// Checks that the intake cap and the quota of transfers leave room for `usage`.
    pub(crate) fn check_usage(&self, usage: Usage) -> Result<()> {
        if self.account.is_none() || self.relation == Version::FIRST {
            return Ok(());
        }
        let left = self.left_in_period();
        if usage.intake > u128::from(left.intake) {
            return Err(self.over_intake_cap());
        }
        if usage.transfers > left.transfers as usize {
            let (needed, quota) = (usage.transfers, self.period_limits().transfers);
            return Err(self.over_limit(format!(
                "this takes {needed} of the {} that are left of the quota of {quota} transfers",
                left.transfers
            )));
        }
        Ok(())
    }

    pub(crate) fn over_intake_cap(&self) -> Error {
        let left = self.currency.money(self.left_in_period().intake);
        let error = self.over_limit(format!(
            "it would take in more of the payments received than the {left} that is left of the intake cap"
        ));
        error.so("A payment that is redeemed whole is not taken in, and one transfer can redeem up to four")
    }

    /// The error for a limit that renews.
    fn over_limit(&self, cause: String) -> Error {
        let period = self.booking.period;
        let renewal = match period.next() {
            Some(next) if period != Period::NONE => {
                format!(" for {period}; it renews when the regulator opens {next}")
            }
            _ => "; it renews when the regulator opens a period".into(),
        };
        ErrorKind::OverLimit.because(cause + &renewal)
    }

    /// Checks that the recipients may be paid, and that the payments are within the per-transfer
    /// limit.
    pub(crate) fn check_payments(&self, payments: &[PlannedPayment]) -> Result<()> {
        for payment in payments {
            if let Destination::Wallet(payee) = payment.to {
                let listed = self.policy.restriction(self.relation, payee.owner);
                expect_open(listed.into(), "the recipient")?;
            }
        }
        let (total, limit) = (self.counted(payments), self.limits().per_transfer);
        if total > u128::from(limit) {
            let (total, limit) = (self.currency.money(total), self.currency.money(limit));
            let cause = format!("{total} is above the per-transfer limit of {limit}");
            return Err(ErrorKind::OverLimit.because(cause));
        }
        Ok(())
    }
}

/// The newest relation that the network has keys for and the policy admits. `account` is none
/// on a plain network.
pub(crate) fn choose_relation(
    network: &Network,
    policy: &CheckedPolicy,
    account: Option<&ComplianceCoin>,
) -> Result<&'static dyn Relation> {
    let mut usable = network
        .file()
        .relations_for(Circuit::Transfer(Shape::Standard).name())?;
    if let Some(account) = account {
        // Relation 1 cannot spend a compliance coin that a later relation has made.
        let has_counters = account.counters != Counters::default();
        usable.retain(|relation| {
            let version = relation.version();
            policy.header.terms.admits(version) && !(has_counters && version == Version::FIRST)
        });
    }
    usable.first().copied().ok_or_else(|| {
        invalid(
            "the policy admits no relation that this account can use on this network; the regulator \
             must renew the policy",
        )
    })
}

/// The relation whose circuit proves a claim under `policy`.
pub(crate) fn claim_relation(network: &Network, policy: &CheckedPolicy) -> Result<Version> {
    let file = network.file();
    require(
        file.relations_for(Circuit::Claim.name()).is_ok(),
        "escrow needs the `claim` circuit of relation 2 or later, and this network lacks its keys",
    )?;
    file.claim_relation(&policy.header.terms).ok_or_else(|| {
        invalid("escrow needs relation 2 or later, which the policy does not admit until the regulator renews it")
    })
}

/// Fails unless a contract that is funded under `relation` can also be claimed.
pub(crate) fn expect_escrow(
    network: &Network,
    policy: &CheckedPolicy,
    relation: Version,
) -> Result<()> {
    claim_relation(network, policy)?;
    require(
        relation != Version::FIRST,
        "escrow needs the `standard` circuit of relation 2 or later, and this network lacks its keys",
    )
}
