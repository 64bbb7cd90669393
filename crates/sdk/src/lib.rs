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
//! let payment = wallet.pay(Payment::to(bob, "12.50".parse()?).memo("lunch").key("order-17")).await?;
//! assert_eq!(payment.status, Status::Confirmed);
//! assert_eq!(wallet.balance()?.available.to_string(), "87.50");
//! # Ok(()) }
//! ```
//!
//! Everything async needs a tokio runtime. Any future may be dropped at any point without loss.

mod amount;
mod audit;
mod error;
mod files;
pub mod founding;
mod issuer;
mod listing;
mod network;
mod payment;
mod policy_copy;
mod proposal;
mod regulator;
mod scan;
mod sheet;
mod text;
mod uri;
mod vault;
mod wallet;

pub use amount::Amount;
pub use audit::{AuditReport, Auditor, DisclosedEntry};
pub use error::{Error, ErrorKind, Result};
pub use files::{WAITING, write_private};
pub use issuer::{Issuer, Redemption, Supply};
pub use network::{
    Fault, Health, MemberHealth, Network, Progress, Prover, Settings, Stage, Transport,
};
pub use paxpay_protocol::Id;
pub use paxpay_protocol::address::Address;
pub use payment::{Payment, Payout, PayoutRow, Sent, Status, VerifiedPayment};
pub use proposal::{Change, Proposal};
pub use regulator::{
    Account, Admission, ListEntry, PolicyChange, PolicyView, Regulator, TierLimits, WaiverReview,
};
pub use sheet::{read_addresses, read_payments};
pub use text::read_text;
pub use uri::PaymentRequest;
pub use wallet::{
    Allowance, Balance, Direction, HistoryEntry, Incoming, Phrase, SyncReport, TransferReport,
    Wallet, history_csv,
};

/// Runs CPU-bound work off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    paxpay_rpc::schedule::offload(work)
        .await
        .map_err(|_| ErrorKind::Internal.because("a background task failed"))?
}

fn unix_time() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_secs())
}
