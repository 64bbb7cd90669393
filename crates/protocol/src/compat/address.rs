//! Addresses, in bech32m.

use borsh::{BorshDeserialize, BorshSerialize};

use super::convert::{Released, recast, twins};
pub use crate::live::Address;
use crate::live::NetworkTag;
use crate::{Bytes, Element, Error, Id};

/// The two public keys of a wallet.
#[derive(Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Payee {
    /// `apk`. Locks, sanctions and history use this alone.
    pub owner: Element,
    /// The X25519 key that its notes are encrypted to.
    pub note_key: Bytes<32>,
}

twins!(Payee);

impl Address {
    /// The address of `payee` on one network.
    pub fn new(network: NetworkTag, payee: Payee) -> Self {
        Self::of(network, payee.to_live())
    }

    /// Its keys, if it belongs to this network.
    pub fn payee(&self, network: &Id) -> Result<Payee, Error> {
        Ok(recast(&self.payee_on(network)?))
    }
}
