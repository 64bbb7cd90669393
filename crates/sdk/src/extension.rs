//! What it takes to implement a [`Transport`] or a [`Prover`].
//!
//! A transport hands out one [`Link`] for each validator. [`GrpcClient`] is the usual one, and a link
//! of your own may wrap it.
//! These types gain fields and variants as the protocol grows.
//!
//! ```
//! use std::sync::Arc;
//!
//! use paxpay_sdk::extension::{Link, ProofBytes, Witness, async_trait};
//! use paxpay_sdk::{Network, Prover, Result, Transport};
//!
//! struct Logged<T>(T);
//!
//! impl Transport for Logged<Arc<dyn Transport>> {
//!     fn connect(&self, validator: usize) -> Result<Arc<dyn Link>> {
//!         println!("connecting to validator {validator}");
//!         self.0.connect(validator)
//!     }
//! }
//!
//! #[async_trait]
//! impl<P: Prover> Prover for Logged<P> {
//!     async fn prove(&self, network: &Network, witness: Witness) -> Result<ProofBytes> {
//!         println!("proving under relation {}", witness.statement.relation);
//!         self.0.prove(network, witness).await
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<()> {
//! # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
//! # let folder = net.funded_wallet("10".parse()?).await?.folder().to_owned();
//! # let (transport, prover) = (net.transport(), paxpay_testkit::Simulator);
//! let settings = paxpay_sdk::Settings::default()
//!     .transport(Arc::new(Logged(transport)))
//!     .prover(Arc::new(Logged(prover)));
//! # let passphrase = paxpay_testkit::Devnet::PASSPHRASE;
//! let wallet = paxpay_sdk::Wallet::open_with(folder, passphrase, settings).await?;
//! let sent = wallet.pay(paxpay_sdk::Payment::to(wallet.address(), "1".parse()?)).await?;
//! assert_eq!(sent.status, paxpay_sdk::Status::Confirmed);
//! # Ok(()) }
//! ```
//!
//! [`Transport`]: crate::Transport
//! [`Prover`]: crate::Prover

pub use async_trait::async_trait;
#[doc(inline)]
pub use paxpay_protocol::{
    Answer, Certificate, Closing, Cursor, HandoverReport, Head, Heads, LogEntry, LogPage, Policy,
    PolicyDifference, PolicyHeader, ProofBytes, ProofStatement, Request, Search, StampedEntry,
    Submission, Version, Witness,
};
#[doc(inline)]
pub use paxpay_protocol::{Bytes, Refusal};
#[doc(inline)]
pub use paxpay_rpc::{
    Advice, Content, Depth, Grant, Link, Listed, Listing, Listings, Reservation, SelfReport,
};
#[doc(inline)]
pub use paxpay_rpc::{CallError, GrpcClient};
