//! An open wallet. Each call is the SDK's call of the same name, or says which it is.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use paxpay_sdk::{
    self as sdk, Days, InvoiceTerms, Network, Phrase, RedemptionOrder, Restore, pasted,
};
use zeroize::Zeroizing;

use crate::calls::{Cancel, Cancellation, read, run};
use crate::error::PaxPayError;
use crate::plan::Plan;
use crate::records::*;
use crate::settings::{Settings, Unlock};

/// An open wallet. Its calls may be made from any thread, and take turns.
#[derive(uniffi::Object)]
pub struct Wallet(sdk::Wallet);

/// Creates a wallet on the network whose file has this text. Have the user write down its `phrase`.
#[uniffi::export(default(cancel = None))]
pub async fn create_wallet(
    settings: Settings,
    network_file: String,
    unlock: Arc<Unlock>,
    cancel: Option<Arc<Cancellation>>,
) -> Result<Wallet, PaxPayError> {
    let work = async move {
        let network = Network::from_text(&network_file, settings.to_sdk()?).await?;
        sdk::Wallet::create(settings.folder, &network, unlock.0.clone()).await
    };
    run(cancel, work).await.map(|(wallet, _)| Wallet(wallet))
}

/// Rebuilds a wallet from its phrase. `since` is the day on which it was created, as in 2026-03-01, and
/// spares reading earlier transfers. After an interruption, the same call goes on where it stopped.
#[uniffi::export(default(since = None, cancel = None))]
pub async fn restore_wallet(
    settings: Settings,
    network_file: String,
    phrase: String,
    unlock: Arc<Unlock>,
    since: Option<String>,
    cancel: Option<Arc<Cancellation>>,
) -> Result<Wallet, PaxPayError> {
    let words = Zeroizing::new(phrase);
    let work = async move {
        let network = Network::from_text(&network_file, settings.to_sdk()?).await?;
        let (phrase, since): (Phrase, _) =
            (words.parse()?, since.map(|day| day.parse()).transpose()?);
        let from = since
            .into_iter()
            .fold(Restore::from(&phrase), Restore::since);
        sdk::Wallet::restore(settings.folder, &network, from, unlock.0.clone()).await
    };
    run(cancel, work).await.map(Wallet)
}

/// Opens a wallet. Then sync it, which finishes whatever it was doing when the app was killed.
#[uniffi::export(default(cancel = None))]
pub async fn open_wallet(
    settings: Settings,
    unlock: Arc<Unlock>,
    cancel: Option<Arc<Cancellation>>,
) -> Result<Wallet, PaxPayError> {
    let work = async move {
        sdk::Wallet::open_with(&settings.folder, unlock.0.clone(), settings.to_sdk()?).await
    };
    run(cancel, work).await.map(Wallet)
}

impl Wallet {
    async fn call<T, U: Crossing<T> + Send + 'static, F>(
        &self,
        cancel: Cancel,
        work: impl FnOnce(sdk::Wallet) -> F,
    ) -> Result<T, PaxPayError>
    where
        F: Future<Output = sdk::Result<U>> + Send + 'static,
    {
        run(cancel, work(self.0.clone())).await.map(U::cross)
    }

    async fn read<T, U: Crossing<T> + Send + 'static>(
        &self,
        work: impl FnOnce(&sdk::Wallet) -> sdk::Result<U> + Send + 'static,
    ) -> Result<T, PaxPayError> {
        let wallet = self.0.clone();
        read(move || work(&wallet)).await.map(U::cross)
    }
}

fn parsed(amount: Option<Amount>) -> sdk::Result<Option<sdk::Amount>> {
    amount.map(|amount| amount.0.parse()).transpose()
}

#[uniffi::export]
impl Wallet {
    /// The address at which the wallet is paid.
    pub fn address(&self) -> String {
        self.0.address().cross()
    }

    /// The asset's code, such as `EUR`.
    pub fn asset(&self) -> String {
        self.0.network().asset().into()
    }

    /// The 24 words from which the wallet can be restored. Whoever has them has the money.
    pub fn phrase(&self) -> Result<String, PaxPayError> {
        Ok(self.0.phrase()?.words().to_string())
    }

    /// Locks the folder with another passphrase or key.
    pub async fn change_unlock(&self, unlock: Arc<Unlock>) -> Result<(), PaxPayError> {
        let wallet = self.0.clone();
        run(None, async move {
            wallet.change_passphrase(unlock.0.clone()).await
        })
        .await
    }

    /// Opens the account that the regulator's attestation allows.
    #[uniffi::method(default(cancel = None))]
    pub async fn register(
        &self,
        attestation: String,
        cancel: Option<Arc<Cancellation>>,
    ) -> Result<TransferReport, PaxPayError> {
        self.call(cancel, |wallet| async move {
            wallet.register(&attestation).await
        })
        .await
    }

    /// Finds new payments, and finishes any transfer that is pending.
    #[uniffi::method(default(cancel = None))]
    pub async fn sync(&self, cancel: Option<Arc<Cancellation>>) -> Result<SyncReport, PaxPayError> {
        self.call(cancel, |wallet| async move { wallet.sync().await })
            .await
    }

    /// The balance, as of the last sync.
    pub async fn balance(&self) -> Result<Balance, PaxPayError> {
        self.read(sdk::Wallet::balance).await
    }

    /// The latest payments or, with a page's `earlier` as `before`, those before that page.
    #[uniffi::method(default(before = None, limit = 50))]
    pub async fn history(
        &self,
        before: Option<u64>,
        limit: u32,
    ) -> Result<HistoryPage, PaxPayError> {
        self.read(move |wallet| wallet.history_page(before, limit as usize))
            .await
    }

    /// Waits for the first incoming payment after `cursor`, which is 0 or that of an earlier event.
    #[uniffi::method(default(cancel = None))]
    pub async fn next_event(
        &self,
        cursor: u64,
        cancel: Option<Arc<Cancellation>>,
    ) -> Result<Incoming, PaxPayError> {
        let ended = || Err(sdk::ErrorKind::Internal.because("the events have ended"));
        self.call(cancel, |wallet| async move {
            wallet.events(cursor).next().await.unwrap_or_else(ended)
        })
        .await
    }

    /// A `paxpay:` request to be paid at this wallet, to show as a QR code.
    #[uniffi::method(default(amount = None, memo = None))]
    pub fn request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<String, PaxPayError> {
        Ok(self.0.request(parsed(amount)?, memo)?.to_string())
    }

    /// Reads a request or an address that was scanned or pasted.
    pub fn read_request(&self, text: String) -> Result<Request, PaxPayError> {
        Ok(pasted::request(&text, self.0.network())?.cross())
    }

    /// Reads an amount as people type it, such as `12,50`. Text with two readings is refused.
    pub fn read_amount(&self, text: String) -> Result<Amount, PaxPayError> {
        Ok(pasted::amount(&text, self.0.network())?.cross())
    }

    /// Makes an invoice, offline.
    #[uniffi::method(default(memo = "", expires_in_seconds = None))]
    pub async fn create_invoice(
        &self,
        amount: Amount,
        memo: String,
        expires_in_seconds: Option<u64>,
    ) -> Result<Invoice, PaxPayError> {
        let life = expires_in_seconds.map(Duration::from_secs);
        let terms = life.into_iter().fold(
            InvoiceTerms::new(amount.0.parse()?).memo(memo),
            InvoiceTerms::expires_in,
        );
        self.call(
            None,
            |wallet| async move { wallet.create_invoice(terms).await },
        )
        .await
    }

    /// An invoice, as of the last sync.
    pub async fn invoice(&self, id: String) -> Result<Invoice, PaxPayError> {
        self.read(move |wallet| wallet.invoice(&id)).await
    }

    /// Waits until the invoice is covered or has expired.
    #[uniffi::method(default(cancel = None))]
    pub async fn wait_for_invoice(
        &self,
        id: String,
        cancel: Option<Arc<Cancellation>>,
    ) -> Result<Invoice, PaxPayError> {
        self.call(cancel, |wallet| async move {
            wallet.wait_for_invoice(&id, None).await
        })
        .await
    }

    /// Plans the payment of a request or to an address, and starts its proof. `amount` is needed if the
    /// request names none. However often a wallet is asked to pay with one `key`, it pays once. With
    /// `reply_address` the payee learns this wallet's address, and so can refund.
    #[uniffi::method(default(amount = None, memo = None, key = None, reply_address = false, cancel = None))]
    pub async fn plan(
        &self,
        request: String,
        amount: Option<Amount>,
        memo: Option<String>,
        key: Option<String>,
        reply_address: bool,
        cancel: Option<Arc<Cancellation>>,
    ) -> Result<Plan, PaxPayError> {
        let wallet = self.0.clone();
        let payment = pasted::request(&request, wallet.network())?.payment(parsed(amount)?)?;
        let memo = match memo {
            Some(_) if !payment.memo.is_empty() => {
                Err(sdk::ErrorKind::InvalidInput.because("the request has a memo of its own"))?
            }
            memo => memo.unwrap_or_else(|| payment.memo.clone()),
        };
        let payment = sdk::Payment {
            key,
            reply_address,
            memo,
            ..payment
        };
        run(cancel, async move {
            let plan = wallet.plan(payment).await?;
            Plan::start(wallet, plan).await
        })
        .await
    }

    /// Plans to give money back to the issuer, who pays it out to `destination`. `key` is as for `plan`.
    #[uniffi::method(default(key = None, cancel = None))]
    pub async fn plan_redemption(
        &self,
        amount: Amount,
        destination: String,
        key: Option<String>,
        cancel: Option<Arc<Cancellation>>,
    ) -> Result<Plan, PaxPayError> {
        let wallet = self.0.clone();
        let order = key.into_iter().fold(
            RedemptionOrder::new(amount.0.parse()?, destination),
            RedemptionOrder::key,
        );
        run(cancel, async move {
            let plan = wallet.plan_redemption(order).await?;
            Plan::start(wallet, plan).await
        })
        .await
    }

    /// What became of each redemption, as of the last sync.
    pub async fn redemptions(&self) -> Result<Vec<RedemptionReport>, PaxPayError> {
        self.read(|wallet| wallet.redemptions(Days::default()))
            .await
    }
}
