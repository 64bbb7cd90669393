//! What the regulator's list says of an address, as people mean it.
//!
//! The circuit knows one bit that bars payments, and the lowest generation that may pay. An address
//! that is closed has that bit set, as a sanctioned one has. The two highest bits of the generation
//! tell them apart, so that lifting a sanction opens nothing, and opening an address lifts nothing.

use paxpay_protocol::live::{KEY_BITS, List, Owner, Restriction};

use crate::{ErrorKind, Result};

const CLOSED: u32 = 1 << 31;
const CLOSED_AND_SANCTIONED: u32 = 1 << 30;
pub(crate) const MAX_GENERATION: u32 = CLOSED_AND_SANCTIONED - 1;

/// The part of an `apk` by which the list's tree knows it. Anyone can write an address that has
/// another's list key, though nobody can spend from it. Whatever the list says of one, the circuit
/// applies to both.
pub(crate) type ListKey = [u8; KEY_BITS / 8];

pub(crate) fn list_key(owner: Owner) -> ListKey {
    let bytes = owner.to_bytes();
    std::array::from_fn(|place| bytes[place])
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing {
    pub(crate) sanctioned: bool,
    /// Its holder has given it up, so whatever is paid to it would be lost.
    pub(crate) closed: bool,
    pub(crate) lowest_generation: u32,
}

impl From<Restriction> for Listing {
    fn from(
        Restriction {
            sanctioned: barred,
            lowest_generation: bits,
        }: Restriction,
    ) -> Self {
        let closed = barred && bits & CLOSED != 0;
        let sanctioned = barred && (!closed || bits & CLOSED_AND_SANCTIONED != 0);
        Self {
            sanctioned,
            closed,
            lowest_generation: bits & MAX_GENERATION,
        }
    }
}

impl From<Listing> for Restriction {
    fn from(
        Listing {
            sanctioned,
            closed,
            lowest_generation,
        }: Listing,
    ) -> Self {
        let flags = match (closed, sanctioned) {
            (false, _) => 0,
            (true, false) => CLOSED,
            (true, true) => CLOSED | CLOSED_AND_SANCTIONED,
        };
        Self {
            sanctioned: sanctioned || closed,
            lowest_generation: lowest_generation | flags,
        }
    }
}

impl Listing {
    /// The address's own entry in `list`.
    pub(crate) fn of(list: &List, owner: Owner) -> Self {
        list.get(&owner).copied().unwrap_or_default().into()
    }

    pub(crate) fn change(list: &mut List, owner: Owner, change: impl FnOnce(&mut Self)) {
        let mut listing = Self::of(list, owner);
        change(&mut listing);
        list.insert(owner, listing.into());
    }

    /// An error unless money may move to or from the address. `who` begins the message.
    pub(crate) fn expect_open(self, who: &str) -> Result<()> {
        let state = match self {
            Self {
                sanctioned: true, ..
            } => "is sanctioned",
            Self { closed: true, .. } => {
                "is closed to payments; its holder has another address, or must get one"
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::Sanctioned.because(format!("{who} {state}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listing_survives_the_list_and_a_closed_address_is_barred() {
        for (sanctioned, closed) in [(false, false), (false, true), (true, false), (true, true)] {
            for lowest_generation in [0, 7, MAX_GENERATION] {
                let listing = Listing {
                    sanctioned,
                    closed,
                    lowest_generation,
                };
                let stored = Restriction::from(listing);
                assert_eq!(
                    (Listing::from(stored), stored.sanctioned),
                    (listing, sanctioned || closed)
                );
            }
        }
    }
}
