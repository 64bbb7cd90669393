//! Moving the policy on from month to month.

use paxpay_client::{Result, invalid, require};
use paxpay_common::Month;
use paxpay_protocol::{OpenPeriods, Period};

use super::view::against_the_clock;
use super::{PolicyView, Regulator};

const EARLIER_IS_OPEN: &str = "Holders can still book transfers in the earlier period, with an \
    allowance of its own. Set the period again to close it.";
/// Periods never go back, so a mistyped century would stop the limits from ever renewing.
const MOST_MONTHS_AHEAD: u32 = 120;

fn expect_near(month: Month, now: Month) -> Result<()> {
    require(
        month.period().number() <= now.period().number() + MOST_MONTHS_AHEAD,
        format!(
            "{month} is over ten years after this machine's clock, which says {now}; nothing was changed"
        ),
    )
}

/// The periods once `period` is the current one.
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
    /// With `close_earlier` it is the only open one. Otherwise the period that was current stays open
    /// too, and each account has both allowances until a later call closes it. A repeat changes nothing and
    /// reopens nothing, so a timer may call this every day. An earlier month is refused, and so
    /// is one that is over ten years ahead.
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
