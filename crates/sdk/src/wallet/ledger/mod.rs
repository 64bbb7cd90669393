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

/// # Balance, history and statements
impl Wallet {
    /// The balance. This reads only the wallet's own file; [`Wallet::sync`] first, for news.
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

    /// Where a transfer stands, as of the last sync, with its tokens.
    pub fn status(&self, id: Id) -> Result<TransferReport> {
        Reports(self).status(id)
    }

    /// What shows anyone that payment number `output` of a transfer was made: the payee, the
    /// amount, the memo and any reply address. The payee can also claim the coin from it.
    pub fn proof_of_payment(&self, id: Id, output: u8) -> Result<String> {
        Reports(self).proof_of_payment(id, output)
    }

    /// What the regulator needs to waive a held transfer. It shows the sender, every recipient and
    /// amount, the change, and the account's total.
    pub fn waiver_request(&self, id: Id) -> Result<String> {
        Reports(self).waiver_request(id)
    }
}
