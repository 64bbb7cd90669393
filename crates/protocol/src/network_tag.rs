//! The short name of a network, which addresses and texts carry.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Error, Id};

/// The start of a network's id. It catches mistakes; signatures cover the whole id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct NetworkTag(pub(crate) [u8; 4]);

impl NetworkTag {
    /// The tag of the network with this id.
    pub fn of(network: &Id) -> Self {
        Self(std::array::from_fn(|i| network.0[i]))
    }

    pub(crate) fn expect(self, network: &Id, what: &'static str) -> Result<(), Error> {
        if self == Self::of(network) {
            Ok(())
        } else {
            Err(Error::WrongNetwork(what))
        }
    }
}
