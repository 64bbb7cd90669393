//! Invoices: those that this wallet issues and waits for, and what it has paid on other people's.

pub(crate) mod events;
pub(crate) mod issuing;
pub(crate) mod listing;
pub(crate) mod matching;
pub(crate) mod paid;
pub(crate) mod record;
pub(crate) mod states;
pub(crate) mod waiting;

use paxpay_client::Result;

use crate::wallet::state::Wallet;
use issuing::{Invoice, InvoiceTerms, Invoices};

/// # Invoices
impl Wallet {
    /// Makes an invoice, offline. Only this wallet folder knows the invoice, and a restore does not
    /// bring it back.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use paxpay_sdk::{InvoiceState, InvoiceTerms, PaymentRequest};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let shop = net.wallet().await?;
    /// let terms = InvoiceTerms::new("12.50".parse()?).memo("order 17");
    /// let invoice = shop.create_invoice(terms).await?;
    /// assert_eq!(invoice.state, InvoiceState::Unpaid);
    ///
    /// // The customer pays the invoice's URI like any other request.
    /// let request: PaymentRequest = invoice.uri.parse()?;
    /// alice.pay(request.payment(None)?).await?;
    ///
    /// let longest = Some(Duration::from_secs(60));
    /// let invoice = shop.wait_for_invoice(&invoice.id, longest).await?;
    /// assert_eq!(invoice.state, InvoiceState::Paid);
    /// # Ok(()) }
    /// ```
    pub async fn create_invoice(&self, terms: InvoiceTerms) -> Result<Invoice> {
        self.offload(|wallet| Invoices(wallet).create(terms)).await
    }

    /// An invoice as of the last sync. `id` is the invoice's id, or its first four or more digits.
    pub fn invoice(&self, id: &str) -> Result<Invoice> {
        Invoices(self).show(id)
    }

    /// Cancels an invoice that has had no payment, as of the last sync. Cancelling twice is harmless.
    ///
    /// Validators know nothing of invoices, so a payer who has the request can still pay it. That payment
    /// is counted, and the invoice is marked [`late`](Invoice::late).
    pub async fn cancel_invoice(&self, id: &str) -> Result<Invoice> {
        let id = id.to_owned();
        self.offload(move |wallet| Invoices(wallet).cancel(&id))
            .await
    }
}
