//! What the first release had here, and what lives in other crates.

/// Founding a network. This is the crate `paxpay-founding`.
#[cfg(feature = "founding")]
pub mod founding {
    pub use paxpay_founding::*;
}
