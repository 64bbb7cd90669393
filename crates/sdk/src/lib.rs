//! Wallets, the issuer and the regulator of a PaxPay network.
//!
//! ```
//! use paxpay_sdk::{Payment, Status, Wallet};
//!
//! # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
//! # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
//! # let folder = net.funded_wallet("100.00".parse()?).await?.folder().to_owned();
//! # let (passphrase, settings) = (paxpay_testkit::Devnet::PASSPHRASE, net.settings());
//! # let bob = net.wallet().await?.address();
//! let wallet = Wallet::open_with(folder, passphrase, settings).await?;
//! let lunch = Payment::to(bob, "12.50".parse()?).memo("lunch").key("order-17");
//! let payment = wallet.pay(lunch).await?;
//! assert_eq!(payment.status, Status::Confirmed);
//! assert_eq!(wallet.balance()?.available.to_string(), "87.50");
//! # Ok(()) }
//! ```
//!
//! Everything async needs a tokio runtime. Any future may be dropped at any point without loss.

mod arbiter;
mod audit;
mod clock;
mod contract;
mod date;
mod edits;
mod export;
pub mod extension;
mod findings;
mod iban;
mod invoice_mark;
mod issuer;
mod later_network;
mod listing;
mod month;
mod outcome;
pub mod pasted;
mod payment;
mod policy_copy;
mod prefix;
mod proposal;
mod regulator;
mod scan;
mod sheet;
mod stamps;
mod stranding;
mod timeline;
mod uri;
mod vault;
mod wallet;

pub use arbiter::{Arbiter, Decision};
pub use audit::{AuditReport, Auditor, DisclosedEntry};
pub use contract::Contract;
pub use date::Date;
pub use issuer::{
    Issuer, IssuerJournal, JournalEntry, JournalFilter, JournalKind, Redemption, Rejection,
    Settlement, Settlements, Supply,
};
pub use month::Month;
pub use outcome::RedemptionState;
pub use paxpay_client::{
    Amount, Error, ErrorKind, Fault, FormerLog, HandoverPhase, HandoverProgress, Health, Helper,
    MemberHealth, Network, Progress, Prover, Result, Settings, Stage, Transport, WAITING,
    read_text, write_private,
};
#[cfg(feature = "founding")]
#[doc(inline)]
pub use paxpay_founding as founding;
pub use paxpay_protocol::{Address, Id, Party};
pub use payment::{Direction, Payment, Payout, PayoutRow, Sent, Status, VerifiedPayment};
pub use proposal::{Change, Proposal};
pub use regulator::{
    Account, AccountFile, Act, AddressStanding, Admission, Admissions, CheckedWaiver, Generation,
    LimitsChange, ListEntry, PolicyChange, PolicyView, Redemptions, Regulator, RegulatorJournal,
    SanctionsChange, Standing, TierLimits, WaiverReview,
};
pub use sheet::{HiddenRows, Rows, Sheet, read_addresses, read_payments};
pub use timeline::{Days, RunningTotal};
pub use uri::PaymentRequest;
pub use wallet::{
    Allowance, Balance, Contact, Escrow, EscrowState, HistoryEntry, HistoryPage, Incoming, Invoice,
    InvoiceState, InvoiceTerms, PaymentPlan, Phrase, RedemptionOrder, RedemptionReport, Refund,
    Statement, StatementLine, SyncReport, TransferReport, Wallet, history_csv,
};
