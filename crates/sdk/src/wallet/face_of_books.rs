//! The methods of [`Wallet`] for keeping books: invoices, statements, contacts and ids.

use std::time::Duration;

use paxpay_client::Result;
use paxpay_common::clock::unix_time;
use paxpay_common::timeline::Days;
use paxpay_common::uri::PaymentRequest;
use paxpay_protocol::{Address, Id};

use super::account::contacts::{Contact, Contacts};
use super::face::Wallet;
use super::invoices::issuing::{Invoice, InvoiceState, InvoiceTerms, Invoices};
use super::invoices::waiting as invoice_waiting;
use super::ledger::redemptions::{RedemptionReport, redemptions};
use super::ledger::statement::{Statement, statement};
use super::ledger::statement_index::TRANSFER_IDS;
use super::state::records::LastScan;

impl Wallet {
    /// Makes an invoice, offline. Only this wallet folder knows it, and a restore does not bring it back.
    pub async fn create_invoice(&self, terms: InvoiceTerms) -> Result<Invoice> {
        self.books
            .offload(|books| Invoices(books).create(terms))
            .await
    }

    /// An invoice as of the last sync, by its id or the first digits of that.
    pub fn invoice(&self, id: &str) -> Result<Invoice> {
        Invoices(&self.books).show(id)
    }

    /// The invoices in one state or in any, oldest first, as of the last sync.
    pub fn invoices(&self, state: Option<InvoiceState>) -> Result<Vec<Invoice>> {
        Invoices(&self.books).list(state)
    }

    /// Like [`Wallet::invoice`], after a sync or, for a direct invoice, a lookup.
    pub async fn check_invoice(&self, id: &str) -> Result<Invoice> {
        Box::pin(invoice_waiting::check(&self.books, &self.sender, id)).await
    }

    /// Waits until the invoice [is covered](Invoice::is_covered) or has expired, and no longer than
    /// `longest`. Look at the state.
    pub async fn wait_for_invoice(&self, id: &str, longest: Option<Duration>) -> Result<Invoice> {
        Box::pin(invoice_waiting::wait(
            &self.books,
            &self.sender,
            id,
            longest,
        ))
        .await
    }

    /// The final payments of some days with a running balance, as of the last sync.
    pub fn statement(&self, days: Days) -> Result<Statement> {
        statement(&self.books, days)
    }

    /// The final redemptions of some days, and what the issuer has said of each by the last sync.
    pub fn redemptions(&self, days: Days) -> Result<Vec<RedemptionReport>> {
        redemptions(&self.books, days)
    }

    /// The id of the one known transfer, in or out, that begins with these four or more digits. A whole
    /// id is taken as it is.
    pub fn find_id(&self, prefix: &str) -> Result<Id> {
        self.books
            .vault()
            .read(|store| TRANSFER_IDS.find(store, prefix))
    }

    /// How long ago this wallet folder last synced, to within a minute. None if it never has.
    pub fn since_last_sync(&self) -> Result<Option<Duration>> {
        let last = self.books.vault().read(|store| store.get(&()))?;
        Ok(last.map(|LastScan(time)| Duration::from_secs(unix_time().saturating_sub(time))))
    }

    /// Gives an address a name of up to 64 bytes. A name or an address that is taken is refused.
    pub fn add_contact(&self, name: &str, address: Address) -> Result<Contact> {
        Contacts(&self.books).add(name, address)
    }

    /// Forgets a contact, and returns it.
    pub fn remove_contact(&self, name: &str) -> Result<Contact> {
        Contacts(&self.books).remove(name)
    }

    /// The contacts, by name.
    pub fn contacts(&self) -> Result<Vec<Contact>> {
        Contacts(&self.books).all()
    }

    /// Whom a user means: a contact by name, or else the address or request that is
    /// [pasted](paxpay_common::pasted::request) in `text`.
    pub async fn payee(&self, text: &str) -> Result<PaymentRequest> {
        let text = text.to_owned();
        self.books
            .offload(move |books| Contacts(books).request_for(&text))
            .await
    }
}
