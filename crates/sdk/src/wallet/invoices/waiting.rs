//! Asking the validators for an invoice's payments, once or until it is paid.

use std::time::Duration;

use paxpay_client::{ErrorKind, Result};
use paxpay_common::unix_time;
use tokio::time::{sleep, timeout};

use super::issuing::{Invoice, Invoices};
use super::matching::{Cover, LookedUpLate};
use crate::wallet::state::Wallet;
use crate::wallet::sync::following::{Follower, POLL};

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
                if issued.cover() == Cover::None
                    && issued.expires.is_some_and(|expires| expires <= began)
                {
                    wallet
                        .vault()
                        .write(|store| store.put_new(&LookedUpLate(issued.id)))?;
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

    /// Waits until the invoice [is covered](Invoice::is_covered) or has expired, but no longer than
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
        match timeout(patience, until_covered(self, &id)).await {
            Ok(covered) => covered,
            // One last check finds a payment that was made at the last moment. It fails during an
            // outage, which must not be mistaken for an expiry.
            Err(_) => self.check_invoice(&id).await,
        }
    }
}

/// Returns once the invoice is covered, and keeps trying while the validators are unavailable.
async fn until_covered(wallet: &Wallet, id: &str) -> Result<Invoice> {
    let mut follower = Follower::new(wallet.clone());
    loop {
        let place = wallet.read(|store| store.last_place()).await?;
        let invoice = show(wallet, id).await?;
        let news = if invoice.is_covered() {
            return Ok(invoice);
        } else if invoice.direct {
            match wallet.check_invoice(id).await {
                Ok(invoice) if invoice.is_covered() => return Ok(invoice),
                Ok(_) => {
                    sleep(LOOKUP_PAUSE).await;
                    Ok(())
                }
                Err(error) => Err(error),
            }
        } else {
            follower.next(place).await.map(drop)
        };
        match news {
            Err(error) if error.kind() == ErrorKind::Unavailable => sleep(POLL).await,
            news => news?,
        }
    }
}
