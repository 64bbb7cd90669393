//! Making a transfer. Start at `pay`, which has a payment's whole path.
//!
//! `planner` checks a payment against the `rules` and chooses its coins. `sender` proves and sends, and
//! `reserving` keeps two copies of a wallet from sending at once. All of that happens within one `session`.

pub(crate) mod drafted;
pub(crate) mod orders;
pub(crate) mod pay;
pub(crate) mod plan;
pub(crate) mod planner;
pub(crate) mod preparing;
pub(crate) mod refund;
pub(crate) mod renewing;
pub(crate) mod reserving;
pub(crate) mod round_outcome;
pub(crate) mod rules;
pub(crate) mod sender;
pub(crate) mod session;
pub(crate) mod sharing;

use paxpay_client::{Amount, Result};
use paxpay_common::pasted::armored;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Id, Waiver};

use crate::wallet::ledger::reports::TransferReport;
use crate::wallet::state::Wallet;
use preparing::prepare;
use sender::Sender;
use session::{Reading, Session};

/// # Around a payment
impl Wallet {
    /// Does part of the proof of the next payment now, so that [`Wallet::pay`] is quicker. Call it
    /// while the wallet is idle, and again after each payment.
    ///
    /// It bets on the coins that a payment of `likely` would spend, and fails if that payment would.
    /// A lost bet only saves less. It reserves nothing, and asks the validators only for a proving
    /// key that is missing. With helpers or a prover of your own it prepares nothing.
    pub async fn prepare(&self, likely: Amount) -> Result<()> {
        let head_start = Box::pin(prepare(self, likely)).await?;
        *self.head_start().lock() = head_start;
        Ok(())
    }

    /// Lets a held transfer go on: with the owner's consent alone if it was found by a restore, or
    /// with the regulator's `waiver` if it breaks the policy.
    ///
    /// For a transfer that a former committee has confirmed, it sees to it that the present one has signed
    /// it too, which its payee or the issuer may be waiting for.
    pub async fn resume(&self, id: Id, waiver: Option<&str>) -> Result<TransferReport> {
        let file = self.network().file();
        let waiver = waiver
            .map(|text| armored::<Waiver>(text, file.id()))
            .transpose()?;
        if let Some(Waiver(header)) = &waiver {
            header.verify(file, file.regulator_keys())?;
            let applies = header.terms.waiver_for == Some(id);
            paxpay_protocol::Error::unless(applies, Waiver::KIND, "it is for another transfer")?;
        }
        Session::begin(self, Reading::Always)
            .await?
            .resume(id, waiver)
            .await
    }

    /// Waits until the certificates of recent payments have been posted, which helps their payees
    /// when a validator is faulty. Call it before the process exits; else the next call posts them.
    pub async fn flush(&self) {
        Sender(self).flush().await;
    }
}
