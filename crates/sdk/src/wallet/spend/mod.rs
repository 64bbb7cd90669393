//! Making a transfer. Start at `pay`, which has a payment's whole path.
//!
//! `planner` checks a payment against the `rules` and chooses its coins. `sender` proves and sends, and
//! `reserving` keeps two copies of a wallet from sending at once. All of that happens within one `session`.

pub(crate) mod drafted;
pub(crate) mod early_proof;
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
    /// Does part of the proof of the next payment now, so that [`Wallet::pay`] is quicker. Call
    /// this while the wallet is idle, and again after each payment.
    ///
    /// The wallet prepares for the coins that a payment of `likely` would spend, and fails if such
    /// a payment would fail. If the real payment spends other coins, less time is saved. The call
    /// reserves nothing, and contacts the validators only to fetch a missing proving key. With
    /// helpers or a prover of your own, it prepares nothing.
    pub async fn prepare(&self, likely: Amount) -> Result<()> {
        let head_start = Box::pin(prepare(self, likely)).await?;
        *self.head_start().lock() = head_start;
        Ok(())
    }

    /// Lets a held transfer go on. A transfer that a restore has found needs only this call, as the
    /// owner's consent. A transfer that breaks the policy also needs the regulator's `waiver`.
    ///
    /// For a transfer that a former committee has confirmed, this makes sure that the present
    /// committee has signed it too, which its payee or the issuer may be waiting for.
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

    /// Waits until the certificates of recent payments have been posted to the validators, which
    /// helps their payees when a validator is faulty. Call this before the process exits. Otherwise
    /// the next sync or payment posts them.
    pub async fn flush(&self) {
        Sender(self).flush().await;
    }
}
