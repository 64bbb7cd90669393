//! A wallet's keys, all derived from one seed and the network's id.

use super::address::Payee;
use super::convert::recast;
use crate::Element;
pub use crate::live::{SpendingKey, ViewingKey};

impl ViewingKey {
    /// `apk`.
    pub fn owner(&self) -> Element {
        Element(self.apk().field())
    }

    /// The wallet's public keys.
    pub fn payee(&self) -> Payee {
        recast(&self.public_keys())
    }
}
