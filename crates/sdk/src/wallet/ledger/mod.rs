//! What the wallet can tell without the network: its balance and limits, its history, its statements, and the
//! state of each transfer.

pub(crate) mod history;
pub(crate) mod history_index;
pub(crate) mod redemptions;
pub(crate) mod refunded;
pub(crate) mod reports;
pub(crate) mod sent_times;
pub(crate) mod statement;
pub(crate) mod statement_index;

use paxpay_client::Result;
use paxpay_protocol::Id;

use crate::wallet::state::Wallet;
use reports::{Allowance, Balance, Reports, TransferReport};
use statement_index::TRANSFER_IDS;

/// # Balance, limits and transfers
impl Wallet {
    /// The wallet's balance as of the last sync. This reads only the wallet's own file, so call
    /// [`Wallet::sync`] first to include new payments.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # net.fund(&wallet, "20.00".parse()?).await?;
    /// // The wallet has been paid 100.00, and then 20.00.
    /// let balance = wallet.balance()?;
    /// assert_eq!(balance.available.to_string(), "120.00");
    /// assert_eq!(balance.coins, 2);
    /// assert!(balance.pending.is_zero());
    /// # Ok(()) }
    /// ```
    pub fn balance(&self) -> Result<Balance> {
        Reports(self).balance()
    }

    /// The account's limits, and what is left of them.
    pub fn allowance(&self) -> Result<Allowance> {
        Reports(self).allowance()
    }

    /// The id of the one known transfer, in or out, that begins with these four or more digits. A whole
    /// id is taken as it is.
    pub fn find_id(&self, prefix: &str) -> Result<Id> {
        self.vault().read(|store| TRANSFER_IDS.find(store, prefix))
    }

    /// The status of one of this wallet's transfers as of the last sync, with its payments and
    /// their tokens.
    pub fn status(&self, id: Id) -> Result<TransferReport> {
        Reports(self).status(id)
    }

    /// Makes a proof that a confirmed payment was made, which anyone can check with
    /// [`Auditor::verify_payment`](crate::Auditor::verify_payment). `output` is the payment's
    /// position in the transfer `id`, and is 0 for a transfer with one payment.
    ///
    /// The proof shows the payee, the amount, the memo and any reply address. The payee can also
    /// take the coin from it, with [`Wallet::receive`].
    ///
    /// ```
    /// use paxpay_sdk::{Auditor, Payment};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let network = net.network();
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// let sent = wallet.pay(Payment::to(bob, "12.50".parse()?).memo("rent")).await?;
    /// let proof = wallet.proof_of_payment(sent.id, 0)?;
    ///
    /// // Checking the proof takes only the network file.
    /// let verified = Auditor::new(network).verify_payment(&proof)?;
    /// assert_eq!((verified.to, verified.amount), (bob, sent.amount));
    /// assert_eq!(verified.memo, "rent");
    /// # Ok(()) }
    /// ```
    pub fn proof_of_payment(&self, id: Id, output: u8) -> Result<String> {
        Reports(self).proof_of_payment(id, output)
    }

    /// Makes the request that the regulator needs in order to waive a held transfer. The request
    /// shows the sender, every recipient and amount, the change, and the account's total.
    pub fn waiver_request(&self, id: Id) -> Result<String> {
        Reports(self).waiver_request(id)
    }
}
