//! The wallet: a folder with one encrypted database.
//!
//! [`Wallet`] is only a face. The work is done by parts with one job each:
//!
//! | part | job |
//! | --- | --- |
//! | `books` | the open database and the keys; every other part works through it |
//! | `scanner` | reads the validators' logs, and takes in what belongs to this wallet |
//! | `following` | waits for payments, on a download that the wallets of a process share |
//! | `planner` | checks a payment against the policy, and chooses its coins |
//! | `sender` | proves a request, sends it, and records what came of it |
//! | `machine` | the states of a transfer; nothing else changes one |
//! | `escrow` | funds, concedes and claims contracts, which `contracts` keeps |
//! | `postings` | keeps the index from which statements, refunds and ids are read |
//! | `invoices` | makes invoices, which `invoice_book` matches payments to |
//! | `reports` | says what the books hold |
//! | `session` | one turn of spending, which runs the parts in order: plan, prove, send, record |
//!
//! Whatever talks to validators takes a turn first, so threads and processes queue. Every change is
//! one database transaction, so a crash or a dropped future leaves a state to go on from.

mod account;
mod coins;
mod escrow;
mod face;
mod face_of_books;
mod invoices;
mod ledger;
mod payouts;
mod spend;
mod state;
mod sync;
#[cfg(test)]
mod tests;

pub use account::contacts::Contact;
pub use account::phrase::Phrase;
pub use escrow::reports::{Escrow, EscrowState};
pub use face::Wallet;
pub use invoices::issuing::{Invoice, InvoiceState, InvoiceTerms};
pub use ledger::history::{HistoryEntry, HistoryPage, history_csv};
pub use ledger::redemptions::RedemptionReport;
pub use ledger::reports::{Allowance, Balance, TransferReport};
pub use ledger::statement::{Statement, StatementLine};
pub use spend::orders::RedemptionOrder;
pub use spend::plan::PaymentPlan;
pub use spend::refund::Refund;
pub use sync::inbox::Incoming;
pub use sync::syncing::SyncReport;
