//! Asking the validators for an invoice's payments, once or until it is paid.

use std::time::Duration;

use paxpay_client::{ErrorKind, Result};
use paxpay_common::{InvoiceId, unix_time};
use tokio::time::{sleep, timeout};

use super::issuing::{Invoice, Invoices};
use super::matching::note_change;
use super::record::LookedUpLate;
use super::states::InvoiceState;
use crate::wallet::state::Wallet;
use crate::wallet::sync::following::{Follower, POLL};
use crate::wallet::sync::scanner::Scanner;

/// The pause between two lookups of a direct invoice.
const LOOKUP_PAUSE: Duration = Duration::from_secs(1);

async fn show(wallet: &Wallet, id: &str) -> Result<Invoice> {
    let id = id.to_owned();
    wallet
        .offload(move |wallet| Invoices(wallet).show(&id))
        .await
}

/// # Waiting for an invoice
impl Wallet {
    /// Like [`Wallet::invoice`], after a sync or, for a direct invoice, a lookup.
    pub async fn check_invoice(&self, id: &str) -> Result<Invoice> {
        let invoice = show(self, id).await?;
        if invoice.direct {
            let (began, id) = (unix_time(), invoice.id.clone());
            let note_lookup = move |wallet: &Wallet| {
                let issued = wallet.vault().read(|store| Invoices::stored(store, &id))?;
                if issued.received == 0 && issued.expires.is_some_and(|expires| expires <= began) {
                    Scanner(wallet).hold_invoices_open()?;
                    wallet.vault().write(|store| {
                        store.put_new(&LookedUpLate(issued.id))?;
                        note_change(store, &Invoices::stored(store, &id)?)
                    })?;
                }
                Invoices(wallet).show(&id)
            };
            match self.look_up(&invoice.uri.parse()?).await {
                // Too many transfers carry the invoice's tag for a lookup, so a sync follows.
                Err(error) if error.kind() == ErrorKind::Refused => {}
                found => return found.map(|_| self.offload(note_lookup))?.await,
            }
        }
        self.sync().await?;
        show(self, &invoice.id).await
    }

    /// Waits until the invoice [is covered](Invoice::is_covered), cancelled or expired, but no longer than
    /// `longest`. Running out of time is not an error, so check the result's state.
    ///
    /// [`Wallet::create_invoice`] has an example.
    pub async fn wait_for_invoice(&self, id: &str, longest: Option<Duration>) -> Result<Invoice> {
        let owned = id.to_owned();
        let issued = self
            .read(move |store| Invoices::stored(store, &owned))
            .await?;
        let id = issued.id.to_string();
        let life = issued
            .expires
            .map(|expires| Duration::from_secs(expires.saturating_sub(unix_time())));
        let patience = life
            .into_iter()
            .chain(longest)
            .min()
            .unwrap_or(Duration::MAX);
        match timeout(
            patience,
            until_decided(self, issued.id, issued.tag.is_some()),
        )
        .await
        {
            Ok(covered) => covered,
            // One last check finds a payment that was made at the last moment. It fails during an
            // outage, which must not be mistaken for an expiry.
            Err(_) => self.check_invoice(&id).await,
        }
    }
}

fn is_decided(invoice: &Invoice) -> bool {
    invoice.is_covered() || invoice.state == InvoiceState::Cancelled
}

/// Returns once the invoice is covered or cancelled, and keeps trying while the validators are unavailable.
async fn until_decided(wallet: &Wallet, id: InvoiceId, is_direct: bool) -> Result<Invoice> {
    let decided =
        move |wallet: &Wallet| Ok(Some(Invoices(wallet).show(&id.to_string())?).filter(is_decided));
    let mut follower = Follower::new(wallet.clone());
    loop {
        let outcome = match wallet.offload(decided).await? {
            Some(invoice) => Ok(invoice),
            None if is_direct => wallet.check_invoice(&id.to_string()).await,
            None => follower.until(decided).await,
        };
        match outcome {
            Ok(invoice) if !is_decided(&invoice) => sleep(LOOKUP_PAUSE).await,
            Err(error) if error.kind() == ErrorKind::Unavailable => sleep(POLL).await,
            outcome => return outcome,
        }
    }
}
