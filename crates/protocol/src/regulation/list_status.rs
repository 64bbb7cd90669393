//! What the regulator's list says of an address, as relation 3 reads it.
//!
//! Relations 1 and 2 know only a bit that bars an address from everything, and the lowest
//! generation that may pay. Relation 3 adds closed addresses. A closed address has the barring bit
//! set, as a sanctioned one has, and the two highest bits of the generation tell the two cases
//! apart. So one list, and one tree, serve relations 2 and 3.

use super::list::{List, Restriction};
use crate::values::Owner;

/// The bit of a barred address's generation which says that it is closed.
pub const CLOSED_BIT: usize = 31;
/// The bit which says that a closed address is sanctioned too. The generation itself lies below it.
pub const ALSO_SANCTIONED_BIT: usize = 30;
/// The last generation that an account can have.
pub const MAX_GENERATION: u32 = (1 << ALSO_SANCTIONED_BIT) - 1;

/// One address's entry in the list, with the flags of a [`Restriction`] decoded. The default
/// restricts nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ListStatus {
    /// Whether the address is sanctioned, and so may neither pay nor be paid.
    pub sanctioned: bool,
    /// Whether the address is closed. Its holder is giving it up, so it may still pay but may not
    /// be paid.
    pub closed: bool,
    /// The lowest generation of the account that may still spend coins.
    pub lowest_generation: u32,
}

impl From<Restriction> for ListStatus {
    fn from(restriction: Restriction) -> Self {
        let (barred, bits) = (restriction.sanctioned, restriction.lowest_generation);
        let closed = barred && bits >> CLOSED_BIT & 1 == 1;
        Self {
            sanctioned: barred && (!closed || bits >> ALSO_SANCTIONED_BIT & 1 == 1),
            closed,
            lowest_generation: bits & MAX_GENERATION,
        }
    }
}

impl From<ListStatus> for Restriction {
    fn from(listing: ListStatus) -> Self {
        let (sanctioned, closed) = (listing.sanctioned, listing.closed);
        let flags = u32::from(closed) << CLOSED_BIT
            | u32::from(closed && sanctioned) << ALSO_SANCTIONED_BIT;
        Self {
            sanctioned: sanctioned || closed,
            lowest_generation: listing.lowest_generation | flags,
        }
    }
}

impl ListStatus {
    /// The status of `owner` in `list`, or the default if `owner` is not listed.
    pub fn of(list: &List, owner: Owner) -> Self {
        list.get(&owner).copied().unwrap_or_default().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listing_survives_the_list_and_earlier_relations_bar_a_closed_address() {
        for (sanctioned, closed) in [(false, false), (false, true), (true, false), (true, true)] {
            for lowest_generation in [0, 7, MAX_GENERATION] {
                let listing = ListStatus {
                    sanctioned,
                    closed,
                    lowest_generation,
                };
                let stored = Restriction::from(listing);
                assert_eq!(
                    (ListStatus::from(stored), stored.sanctioned),
                    (listing, sanctioned || closed)
                );
            }
        }
    }
}
