//! What the regulator's list says of an address, as relation 3 reads it.
//!
//! The earlier relations know one bit that bars an address from everything, and the lowest generation
//! that may pay. A closed address has that bit set, as a sanctioned one has, and the two highest bits of
//! the generation tell them apart. So one list, and one tree, serve relations 2 and 3.

use super::list::{List, Restriction};
use crate::values::Owner;

/// The bit of a barred address's generation which says that it is closed.
pub const CLOSED_BIT: usize = 31;
/// The bit which says that a closed address is sanctioned too. The generation itself lies below it.
pub const ALSO_SANCTIONED_BIT: usize = 30;
/// The last generation that an account can have.
pub const MAX_GENERATION: u32 = (1 << ALSO_SANCTIONED_BIT) - 1;

/// One address's entry. The default says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ListStatus {
    /// It may neither pay nor be paid.
    pub sanctioned: bool,
    /// Its holder is giving it up, so it may not be paid.
    pub closed: bool,
    /// Earlier generations may spend no coin.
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
    /// The address's own entry in `list`.
    pub fn of(list: &List, owner: Owner) -> Self {
        list.get(&owner).copied().unwrap_or_default().into()
    }

    /// Edits that entry.
    pub fn change(list: &mut List, owner: Owner, change: impl FnOnce(&mut Self)) {
        let mut listing = Self::of(list, owner);
        change(&mut listing);
        list.insert(owner, listing.into());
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
