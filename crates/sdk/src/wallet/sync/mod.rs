//! Finding the wallet's money: reading the validators' logs, waiting for new entries, looking up a direct
//! payment, and taking a coin from a token.

pub(crate) mod candidates;
pub(crate) mod copies;
pub(crate) mod following;
pub(crate) mod inbox;
pub(crate) mod loose_ends;
pub(crate) mod promises;
pub(crate) mod scanner;
pub(crate) mod sieve;
pub(crate) mod syncing;

use std::time::Duration;

use futures::Stream;
use paxpay_client::{Amount, Result};
use paxpay_common::{PaymentRequest, unix_time};
use zeroize::Zeroizing;

use crate::wallet::state::{LastScan, Wallet};
use following::{Follower, POLL};
use inbox::{Inbox, Incoming};

/// # Being paid
impl Wallet {
    /// How long ago this wallet folder last synced, to within a minute. None if it never has.
    pub fn since_last_sync(&self) -> Result<Option<Duration>> {
        let last = self.vault().read(|store| store.get(&()))?;
        Ok(last.map(|LastScan(time)| Duration::from_secs(unix_time().saturating_sub(time))))
    }

    /// Every incoming payment after `cursor`, in order and without end; 0 starts at the first. Save
    /// each payment's cursor with its effects, and none is lost or repeated across restarts. With a cursor of
    /// another folder it gives only errors. The stream follows the logs by itself, and goes on after an error. All the wallets of a process
    /// share one download, which lasts until the last of them is dropped.
    pub fn events(
        &self,
        cursor: u64,
    ) -> impl Stream<Item = Result<Incoming>> + Send + Unpin + use<> {
        let next = |(mut follower, cursor): (Follower, u64)| async move {
            let event = follower.after_cursor(cursor).await;
            if event.is_err() {
                tokio::time::sleep(POLL).await;
            }
            let cursor = event.as_ref().map_or(cursor, |incoming| incoming.cursor);
            Some((event, (follower, cursor)))
        };
        let follower = Follower::new(self.clone());
        Box::pin(futures::stream::unfold((follower, cursor), next))
    }

    /// A request to be paid at this wallet's address.
    pub fn request(&self, amount: Option<Amount>, memo: Option<String>) -> Result<PaymentRequest> {
        let currency = self.network().currency();
        let units = amount
            .map(|amount| currency.positive_units(amount))
            .transpose()?;
        PaymentRequest::new(
            self.address(),
            units.map(|units| currency.amount(units)),
            memo,
        )
    }

    /// Like [`Wallet::request`], for a payment that [`Wallet::look_up`] finds without reading the
    /// logs. Whoever sees the request can tell which transfer paid it. Make a new one for each
    /// payment.
    pub fn direct_request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<PaymentRequest> {
        self.request(amount, memo).map(PaymentRequest::made_direct)
    }

    /// Takes the coin in a token or a proof of payment, offline. Also says whether it was new: a
    /// coin is credited once, however often it is shown.
    pub async fn receive(&self, token: &str) -> Result<(Incoming, bool)> {
        let token = Zeroizing::new(token.to_owned());
        self.offload(move |wallet| Inbox(wallet).receive(&token))
            .await
    }
}
