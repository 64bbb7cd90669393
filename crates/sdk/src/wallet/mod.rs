//! The wallet: a folder with one encrypted database.
//!
//! Each submodule has the methods of [`Wallet`] for one thing that a user does, and the code behind
//! them. `state` has what they all store. A payment's path starts in `spend/pay.rs`.
//!
//! Syncing and spending need the wallet's *turn*, an exclusive lock, so threads and processes
//! queue. To *journal* a transfer is to store it before it is sent. A *copy* of a wallet is another
//! folder with the same keys, as after a restore, and does not share the lock.

mod account;
mod coins;
mod escrow;
mod invoices;
mod ledger;
mod payouts;
#[cfg(feature = "pool")]
pub(crate) mod pool;
mod spend;
mod state;
mod sync;
#[cfg(test)]
mod tests;

pub use account::contacts::Contact;
pub use account::phrase::Phrase;
pub use account::unlock::Unlock;
pub use account::{Question, Restore};
pub use escrow::reports::{Escrow, EscrowState};
pub use invoices::events::Event;
pub use invoices::issuing::{Invoice, InvoiceTerms};
pub use invoices::listing::{InvoiceFilter, InvoicePage};
pub use invoices::states::{EventKind, InvoiceState};
pub use ledger::history::{HistoryEntry, HistoryPage, history_csv};
pub use ledger::redemptions::RedemptionReport;
pub use ledger::reports::{Allowance, Balance, TransferReport};
pub use ledger::statement::{Statement, StatementLine};
pub use spend::orders::RedemptionOrder;
pub use spend::plan::PaymentPlan;
pub use spend::refund::{Refund, RefundReview};
pub use state::Wallet;
pub use sync::inbox::Incoming;
pub use sync::syncing::SyncReport;
