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

mod audit;
pub mod extension;
pub mod pasted;
mod wallet;

pub use audit::{AuditReport, Auditor, DisclosedEntry, VerifiedPayment};
#[cfg(feature = "authorities")]
#[doc(inline)]
pub use paxpay_authorities::*;
#[doc(inline)]
pub use paxpay_client::{
    Amount, Error, ErrorKind, Fault, FormerLog, HandoverPhase, HandoverProgress, Health, Helper,
    MemberHealth, Network, Progress, Prover, Result, Settings, Stage, Transport, WAITING,
    read_text, write_private,
};
#[doc(inline)]
pub use paxpay_common::{
    Contract, Date, Days, Direction, Month, Payment, PaymentRequest, Payout, PayoutRow,
    RedemptionState, Redemptions, Run, RunningTotal, Sent, Status,
};
#[cfg(feature = "founding")]
#[doc(inline)]
pub use paxpay_founding as founding;
#[doc(inline)]
pub use paxpay_protocol::{Address, Id, Party};
#[cfg(feature = "sheets")]
#[doc(inline)]
pub use paxpay_sheets::*;
pub use wallet::{
    Allowance, Balance, Contact, Escrow, EscrowState, HistoryEntry, HistoryPage, Incoming, Invoice,
    InvoiceState, InvoiceTerms, PaymentPlan, Phrase, Question, RedemptionOrder, RedemptionReport,
    Refund, Restore, Statement, StatementLine, SyncReport, TransferReport, Wallet, history_csv,
};
