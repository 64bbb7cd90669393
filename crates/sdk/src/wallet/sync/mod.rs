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

    /// An endless stream of the incoming payments after `cursor`, in order. A cursor of 0 starts at
    /// the first payment.
    ///
    /// Save each payment's [cursor](Incoming::cursor) together with whatever you do about the
    /// payment, and none is lost or repeated across restarts. With a cursor from another wallet
    /// folder, the stream gives only errors.
    ///
    /// The stream follows the logs by itself, and goes on after an error. All the wallets of a
    /// process share one download, which lasts until the last of them is dropped.
    ///
    /// ```
    /// use futures::StreamExt;
    /// use paxpay_sdk::Payment;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let shop = net.wallet().await?;
    /// alice.pay(Payment::to(shop.address(), "3.00".parse()?).memo("tea")).await?;
    /// let first = shop.events(0).next().await.expect("the stream never ends")?;
    /// assert_eq!(first.memo, "tea");
    ///
    /// // After a restart, the saved cursor skips what has been handled.
    /// let mut events = shop.events(first.cursor);
    /// alice.pay(Payment::to(shop.address(), "4.00".parse()?).memo("cake")).await?;
    /// let second = events.next().await.expect("the stream never ends")?;
    /// assert_eq!(second.memo, "cake");
    /// # Ok(()) }
    /// ```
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

    /// Makes a request to be paid at this wallet's address. Its text is a `paxpay:` URI, to give to
    /// the payer. Without an `amount`, the payer chooses how much to pay.
    ///
    /// ```
    /// use paxpay_sdk::PaymentRequest;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let shop = net.wallet().await?;
    /// let uri = shop.request(Some("12.50".parse()?), Some("order 17".into()))?.to_string();
    /// assert!(uri.ends_with("?amount=12.50&memo=order%2017"));
    ///
    /// // The payer parses the URI, and pays what it asks for.
    /// let request: PaymentRequest = uri.parse()?;
    /// let sent = alice.pay(request.payment(None)?).await?;
    /// assert_eq!(sent.to, Some(shop.address()));
    /// assert_eq!(sent.amount.to_string(), "12.50");
    /// # Ok(()) }
    /// ```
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
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let shop = net.wallet().await?;
    /// let request = shop.direct_request(Some("12.50".parse()?), None)?;
    /// assert!(shop.look_up(&request).await?.is_empty());
    ///
    /// alice.pay(request.payment(None)?).await?;
    /// let payments = shop.look_up(&request).await?;
    /// assert_eq!(payments.len(), 1);
    /// assert_eq!(Some(payments[0].amount), request.amount);
    /// # Ok(()) }
    /// ```
    pub fn direct_request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<PaymentRequest> {
        self.request(amount, memo).map(PaymentRequest::made_direct)
    }

    /// Credits the coin in a token or a proof of payment, offline. Returns the payment and whether
    /// it was new: a coin is credited once, however often it is shown.
    ///
    /// ```
    /// use paxpay_sdk::Payment;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?;
    /// let sent = alice.pay(Payment::to(bob.address(), "12.50".parse()?)).await?;
    /// let token = sent.token.expect("a confirmed payment has a token");
    ///
    /// // Bob has not synced.
    /// let (payment, is_new) = bob.receive(&token).await?;
    /// assert!(is_new && payment.id == sent.id);
    ///
    /// let (_, is_new) = bob.receive(&token).await?;
    /// assert!(!is_new);
    /// assert_eq!(bob.balance()?.available.to_string(), "12.50");
    /// # Ok(()) }
    /// ```
    pub async fn receive(&self, token: &str) -> Result<(Incoming, bool)> {
        let token = Zeroizing::new(token.to_owned());
        self.offload(move |wallet| Inbox(wallet).receive(&token))
            .await
    }
}
