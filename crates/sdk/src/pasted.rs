//! What people type and paste: a value with quotes, line breaks or a sentence around it.
//!
//! The command line and Python read their arguments through this. Text that has two readings is
//! refused.
//!
//! ```
//! # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
//! # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
//! # let (network, bob) = (net.network(), net.wallet().await?.address());
//! use paxpay_sdk::pasted;
//!
//! assert!(pasted::address(&format!("My address is <{bob}>."))? == bob);
//! assert!(pasted::amount("12,50 EUR", network)? == "12.5".parse()?);
//! assert!(pasted::amount("1.000", network).is_err());
//! # Ok(()) }
//! ```

#[doc(inline)]
pub use paxpay_common::pasted::{address, amount, is_cut_short, request};
