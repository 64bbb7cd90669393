//! Paying many rows at once, as in a payroll, so that running a sheet again pays only what is missing.

pub(crate) mod packing;
pub(crate) mod paying;
pub(crate) mod run_index;
pub(crate) mod runs;

use paxpay_client::Result;
use paxpay_common::{Payment, Payout, Run};

use crate::wallet::state::Wallet;
use paying::PlannedPayout;

/// # Payouts
impl Wallet {
    /// Checks every row first, then pays them in as few transfers as the limits allow.
    ///
    /// Running it again pays only the rows that are missing. A row is known by its key or, lacking
    /// one, by its address, amount and memo; to pay the same rows again on purpose, name a new
    /// [`Run`].
    ///
    /// A row without a key is a new row once it has been edited. So if paid rows of the run have gone,
    /// and a due row may be one of them edited, this fails with [`KeyConflict`](crate::ErrorKind::KeyConflict).
    /// In a run with no name, that is so if it has the address and the amount of a row of any earlier unnamed run.
    pub async fn pay_many(&self, payments: &[Payment], run: impl Into<Run>) -> Result<Payout> {
        let planned = PlannedPayout::new(self, payments, run.into()).await?;
        planned.pay(payments).await
    }

    /// Makes every check of [`Wallet::pay_many`], and says what it would do, without paying.
    pub async fn plan_many(&self, payments: &[Payment], run: impl Into<Run>) -> Result<Payout> {
        Ok(PlannedPayout::new(self, payments, run.into()).await?.payout)
    }
}
