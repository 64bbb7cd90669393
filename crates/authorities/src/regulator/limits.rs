//! Setting each tier's limits, and advancing the monthly period in which some of them renew.

use paxpay_client::{Amount, Result, invalid, require};
use paxpay_common::{Month, Redemptions};
use paxpay_protocol::{OpenPeriods, Period, PeriodLimits};

use super::policy::Edited;
use super::view::against_the_clock;
use super::{PolicyView, Regulator, check_tier};

/// Changes to one tier's limits. A limit that is not set here stays as it is. Every limit is
/// inclusive, and `None` lifts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LimitsChange {
    per_transfer: Option<Option<Amount>>,
    lifetime: Option<Option<Amount>>,
    per_period: Option<Option<Amount>>,
    intake: Option<Option<Amount>>,
    transfers: Option<Option<u32>>,
    redemptions: Option<Redemptions>,
}

impl LimitsChange {
    /// The most that one transfer may send.
    #[must_use]
    pub fn per_transfer(mut self, limit: Option<Amount>) -> Self {
        self.per_transfer = Some(limit);
        self
    }

    /// The most that an account may ever send.
    #[must_use]
    pub fn lifetime(mut self, limit: Option<Amount>) -> Self {
        self.lifetime = Some(limit);
        self
    }

    /// The most that an account may send in one period.
    #[must_use]
    pub fn per_period(mut self, limit: Option<Amount>) -> Self {
        self.per_period = Some(limit);
        self
    }

    /// The most that an account may take in during one period, by spending or merging payments that
    /// it has received. A tier can have this cap only if its redemptions are exempt.
    #[must_use]
    pub fn intake(mut self, cap: Option<Amount>) -> Self {
        self.intake = Some(cap);
        self
    }

    /// The most transfers that an account may make in one period, merges and checkpoints included.
    #[must_use]
    pub fn transfers(mut self, quota: Option<u32>) -> Self {
        self.transfers = Some(quota);
        self
    }

    /// Whether redemptions count against the three limits on what is sent.
    #[must_use]
    pub fn redemptions(mut self, redemptions: Redemptions) -> Self {
        self.redemptions = Some(redemptions);
        self
    }

    fn apply(self, edited: &mut Edited, tier: usize, decimals: u8) -> Result<()> {
        edited.act = "limits";
        let (older, renewing) = (&mut edited.limits[tier], &mut edited.period_limits[tier]);
        for (limit, change) in [
            (&mut older.per_transfer, self.per_transfer),
            (&mut older.lifetime, self.lifetime),
            (&mut renewing.sending, self.per_period),
            (&mut renewing.intake, self.intake),
        ] {
            if let Some(change) = change {
                *limit = change.map_or(Ok(u64::MAX), |amount| amount.to_minor_units(decimals))?;
            }
        }
        if let Some(quota) = self.transfers {
            renewing.transfers = quota.unwrap_or(u32::MAX);
        }
        if let Some(redemptions) = self.redemptions {
            renewing.exempts_redemptions = redemptions == Redemptions::Exempt;
        }
        check_way_out(renewing)?;
        let counts_by_period = PeriodLimits {
            exempts_redemptions: false,
            ..*renewing
        } != PeriodLimits::UNSET;
        if counts_by_period && edited.periods.current == Period::NONE {
            edited
                .warnings
                .push("No period is set, so these limits do not renew until you set one.".into());
        }
        Ok(())
    }
}

/// Refuses limits under which money could be stuck for good.
fn check_way_out(limits: &PeriodLimits) -> Result<()> {
    if limits.transfers == 0 {
        return Err(invalid(
            "a quota of no transfers would leave holders unable to redeem; the least is 1",
        ));
    }
    if limits.intake != u64::MAX && !limits.exempts_redemptions {
        return Err(invalid(
            "an intake cap needs redemptions to be exempt (--redemptions exempt), or money over the \
             cap could be stuck",
        ));
    }
    Ok(())
}

impl Regulator {
    /// Changes any of one tier's limits, all in one new epoch of the policy. The call succeeds only
    /// once that policy is in force.
    ///
    /// ```
    /// use paxpay_sdk::{ErrorKind, LimitsChange, Payment};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let regulator = net.regulator()?;
    /// let change = LimitsChange::default().per_transfer(Some("50.00".parse()?));
    /// let policy = regulator.change_limits(0, change).await?;
    /// assert_eq!(policy.limits[0].per_transfer.to_string(), "50.00");
    ///
    /// // Alice is in tier 0, and has 100.00.
    /// # let (alice, bob) = (net.funded_wallet("100.00".parse()?).await?, net.wallet().await?);
    /// let refused = alice.pay(Payment::to(bob.address(), "50.01".parse()?)).await;
    /// assert_eq!(refused.unwrap_err().kind(), ErrorKind::OverLimit);
    /// # Ok(()) }
    /// ```
    pub async fn change_limits(&self, tier: u8, change: LimitsChange) -> Result<PolicyView> {
        let (tier, decimals) = (check_tier(tier)?, self.network.decimals());
        // A bad amount is refused at once, even if no validator can be reached.
        for amount in [
            change.per_transfer,
            change.lifetime,
            change.per_period,
            change.intake,
        ] {
            amount
                .flatten()
                .map(|amount| amount.to_minor_units(decimals))
                .transpose()?;
        }
        self.edit_policy(move |_, _, edited| change.apply(edited, tier, decimals))
            .await
    }
}

const EARLIER_IS_OPEN: &str = "Holders can still book transfers in the earlier period, with an \
    allowance of its own. Set the period again to close it.";
/// How far ahead of the clock a period may be set. Periods never go back, so a mistyped century
/// would stop the limits from ever renewing.
const MOST_MONTHS_AHEAD: u32 = 120;

fn expect_near(month: Month, now: Month) -> Result<()> {
    require(
        month.period().number() <= now.period().number() + MOST_MONTHS_AHEAD,
        format!(
            "{month} is over ten years after this machine's clock, which says {now}; nothing was changed"
        ),
    )
}

/// The periods that are open once `period` is the current one.
fn advanced(periods: OpenPeriods, period: Period, close_earlier: bool) -> Result<OpenPeriods> {
    if period < periods.current {
        let current = periods.current;
        return Err(invalid(format!(
            "the current period is {current}, and periods never go back; nothing was changed"
        )));
    }
    Ok(if close_earlier {
        OpenPeriods::only(period)
    } else if period == periods.current {
        periods
    } else {
        OpenPeriods {
            current: period,
            oldest: periods.current,
        }
    })
}

impl Regulator {
    /// Makes `month` the current period, which renews every account's limits.
    ///
    /// With `close_earlier`, `month` is the only open period. Otherwise the period that was current
    /// stays open too, and each account has both allowances until a later call closes the earlier
    /// one. A repeat changes nothing and reopens nothing, so a timer may call this every day. An
    /// earlier month is refused, and so is one that is over ten years ahead.
    pub async fn set_period(&self, month: Month, close_earlier: bool) -> Result<PolicyView> {
        let now = Month::now()?;
        expect_near(month, now)?;
        self.edit_policy(move |_, _, edited| {
            edited.act = "period";
            edited.periods = advanced(edited.periods, month.period(), close_earlier)?;
            edited.warnings.extend(against_the_clock(month, now));
            if edited.periods.oldest != edited.periods.current {
                edited.warnings.push(EARLIER_IS_OPEN.into());
            }
            Ok(())
        })
        .await
    }
}
