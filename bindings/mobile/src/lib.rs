//! A PaxPay wallet for Kotlin and Swift, through UniFFI. It holds no logic: each call converts its
//! arguments, and runs one call of the SDK.

mod calls;
mod error;
mod plan;
mod records;
mod settings;
mod wallet;

pub use calls::Cancellation;
pub use error::PaxPayError;
pub use plan::Plan;
pub use records::*;
pub use settings::{ProgressListener, Settings, Unlock};
pub use wallet::{Wallet, create_wallet, open_wallet, restore_wallet};

uniffi::setup_scaffolding!();
