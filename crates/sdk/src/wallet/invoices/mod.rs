//! Invoices: those that this wallet issues and waits for, and what it has paid on other people's.

pub(crate) mod issuing;
pub(crate) mod matching;
pub(crate) mod paid;
pub(crate) mod waiting;

use paxpay_client::Result;

use crate::wallet::state::Wallet;
use issuing::{Invoice, InvoiceState, InvoiceTerms, Invoices};

/// # Invoices
impl Wallet {
    /// Makes an invoice, offline. Only this wallet folder knows it, and a restore does not bring it back.
    pub async fn create_invoice(&self, terms: InvoiceTerms) -> Result<Invoice> {
        self.offload(|wallet| Invoices(wallet).create(terms)).await
    }

    /// An invoice as of the last sync, by its id or the first digits of that.
    pub fn invoice(&self, id: &str) -> Result<Invoice> {
        Invoices(self).show(id)
    }

    /// The invoices in one state or in any, oldest first, as of the last sync.
    pub fn invoices(&self, state: Option<InvoiceState>) -> Result<Vec<Invoice>> {
        Invoices(self).list(state)
    }
}
