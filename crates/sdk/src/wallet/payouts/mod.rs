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
    /// Checks every row first, then pays the rows in as few transfers as the limits allow. If a
    /// transfer is not confirmed, the run stops, and [`Payout::stopped`] says why.
    ///
    /// Running the same payout again pays only the rows that are missing. A row is identified by
    /// its key or, lacking one, by its address, amount and memo. To pay the same rows again on
    /// purpose, name a new [`Run`].
    ///
    /// A row without a key looks new once it has been edited. So if rows that the run has paid are
    /// missing, and an unpaid row may be an edited form of one, this fails with
    /// [`KeyConflict`](crate::ErrorKind::KeyConflict). In a run with no name, it is enough that the
    /// unpaid row has the address and the amount of a missing row of any earlier unnamed run.
    ///
    /// ```
    /// use paxpay_sdk::{Payment, Run, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// # let carol = net.wallet().await?.address();
    /// // The wallet holds 100.00.
    /// let rows = [Payment::to(bob, "30.00".parse()?), Payment::to(carol, "45.00".parse()?)];
    /// let payout = wallet.pay_many(&rows, Run::named("payroll-2031-04")).await?;
    /// assert!(payout.rows.iter().all(|row| row.status == Some(Status::Confirmed)));
    ///
    /// // Starting the same run again pays nothing more.
    /// let again = wallet.pay_many(&rows, Run::named("payroll-2031-04")).await?;
    /// assert!(again.due.is_zero());
    /// assert_eq!(wallet.balance()?.available.to_string(), "25.00");
    /// # Ok(()) }
    /// ```
    pub async fn pay_many(&self, payments: &[Payment], run: impl Into<Run>) -> Result<Payout> {
        let planned = PlannedPayout::new(self, payments, run.into()).await?;
        planned.pay(payments).await
    }

    /// Makes every check of [`Wallet::pay_many`], and says what it would do, without paying.
    pub async fn plan_many(&self, payments: &[Payment], run: impl Into<Run>) -> Result<Payout> {
        Ok(PlannedPayout::new(self, payments, run.into()).await?.payout)
    }
}
