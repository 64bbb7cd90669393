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
//! # What to read first
//!
//! Start at [`Wallet`], whose main calls each have an example.
//!
//! | to | see |
//! | --- | --- |
//! | get a wallet | [`Network`], [`Wallet::create`], [`Wallet::open_with`], [`Wallet::restore`] |
//! | open its account on a regulated network | [`Wallet::register`] |
//! | pay | [`Wallet::pay`], [`Wallet::plan`], [`Wallet::pay_many`], [`Wallet::open_escrow`] |
//! | be paid | [`Wallet::sync`], [`Wallet::events`], [`Wallet::create_invoice`], [`Wallet::activity`] |
//! | give money back | [`Wallet::refund_with`], [`Wallet::redeem`] |
//! | keep accounts | [`Wallet::balance`], [`Wallet::history`], [`Wallet::statement`] |
//! | prove what was paid | [`Wallet::proof_of_payment`], [`Wallet::prove`], [`Auditor`] |
//! | parse what users type | [`pasted`] |
//! | change how to connect or prove | [`Settings`], [`extension`] |
//!
//! Every [`Error`] has an [`ErrorKind`] to match on. A payment that returns `Ok` may not be final
//! yet, so check its [`Status`].
//!
//! Everything async needs a tokio runtime. Any future may be dropped at any point without loss.
//!
//! The examples hide their setup, which starts a throwaway network with `Devnet` from the crate
//! `paxpay-testkit`. Your own tests can do the same.
//!
//! # Features
//!
//! All four features are on by default. A program that needs only wallets and the [`Auditor`] can
//! turn them off with `default-features = false`.
//!
//! | feature | adds |
//! | --- | --- |
//! | `authorities` | [`Issuer`], [`Regulator`], [`Arbiter`], and [`Proposal`] to change a network |
//! | `sheets` | [`Sheet`], which reads payouts and lists from CSV, workbooks and JSON |
//! | `pool` | [`Wallet::deposit`], [`Wallet::withdraw`] and the module [`pool`], for a network with a pool on a chain |
//! | `founding` | the module [`founding`], which makes a network's keys and its network file |

mod audit;
pub mod extension;
pub mod pasted;
#[cfg(feature = "pool")]
pub mod pool;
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
    RedemptionState, Redemptions, Run, RunningTotal, Sent, Status, Supply,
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
    Allowance, Balance, Contact, Escrow, EscrowState, Event, EventKind, HistoryEntry, HistoryPage,
    Incoming, Invoice, InvoiceFilter, InvoicePage, InvoiceState, InvoiceTerms, PaymentPlan, Phrase,
    Question, RedemptionOrder, RedemptionReport, Refund, RefundReview, Restore, Statement,
    StatementLine, SyncReport, TransferReport, Unlock, Wallet, history_csv,
};
