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

mod bookings;
mod books;
mod candidates;
mod coin_index;
mod consolidation;
mod contacts;
mod contracts;
mod direct;
mod drafted;
mod escrow;
mod escrow_reports;
mod face;
mod face_of_books;
mod following;
mod history;
mod holdings;
mod identity;
mod inbox;
mod indexing;
mod intake;
mod invoice_book;
mod invoice_waiting;
mod invoices;
mod invoices_paid;
mod known_policy;
mod lines;
mod loose_ends;
mod machine;
mod opening;
mod orders;
mod packing;
mod payout;
mod phrase;
mod plan;
mod planner;
mod postings;
mod preparing;
mod promises;
mod prove;
mod records;
mod redemptions;
mod refund;
mod refunded;
mod relation_choice;
mod renewals;
mod reopening;
mod reports;
mod reserving;
mod rules;
mod run_index;
mod runs;
mod scanner;
mod selection;
mod sender;
mod sent_times;
mod session;
mod shared_payment;
mod sieve;
mod signs;
mod statement;
mod syncing;
#[cfg(test)]
mod tests;
mod turn;
mod upgrades;
mod verdict;
mod waiting;

pub use contacts::Contact;
pub use escrow_reports::{Escrow, EscrowState};
pub use face::Wallet;
pub use history::{HistoryEntry, HistoryPage, history_csv};
pub use inbox::Incoming;
pub use invoices::{Invoice, InvoiceState, InvoiceTerms};
pub use orders::RedemptionOrder;
pub use phrase::Phrase;
pub use plan::PaymentPlan;
pub use redemptions::RedemptionReport;
pub use refund::Refund;
pub use reports::{Allowance, Balance, TransferReport};
pub use statement::{Statement, StatementLine};
pub use syncing::SyncReport;
