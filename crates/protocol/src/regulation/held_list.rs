//! A list that has been checked against its policy, in either of its two layouts.

use super::header::PolicyHeader;
use super::list::{List, Restriction};
use super::list_status::ListStatus;
use super::placed::{PlacedLeaf, PlacedList, PolicyDifference};
use super::policy::SentList;
use crate::values::Owner;

/// The list of an authentic policy.
#[derive(Clone)]
pub enum HeldList {
    /// The list of a policy that admits relation 1 or 2.
    Sorted(List),
    /// The list of any later policy.
    Placed(PlacedList),
}

impl HeldList {
    /// What the list says of `owner`.
    pub fn restriction(&self, owner: Owner) -> Restriction {
        match self {
            Self::Sorted(list) => list.get(&owner).copied().unwrap_or_default(),
            Self::Placed(list) => list.restriction(owner),
        }
    }

    /// Like [`HeldList::restriction`], with the flags decoded.
    pub fn status(&self, owner: Owner) -> ListStatus {
        self.restriction(owner).into()
    }

    /// All entries. A placed list has to sort them, so prefer the other methods.
    pub fn sorted(&self) -> &List {
        match self {
            Self::Sorted(list) => list,
            Self::Placed(list) => list.sorted(),
        }
    }

    /// The entries whose addresses are `wanted`.
    pub fn select(&self, wanted: impl Fn(Owner) -> bool) -> List {
        let is_wanted = |(owner, _): &(Owner, Restriction)| wanted(*owner);
        match self {
            Self::Sorted(list) => {
                let entries = list.iter().map(|(owner, entry)| (*owner, *entry));
                entries.filter(is_wanted).collect()
            }
            Self::Placed(list) => {
                let entries = list.leaves().flat_map(PlacedLeaf::entries);
                entries.filter(is_wanted).collect()
            }
        }
    }

    /// The list, if its leaves keep their places.
    pub fn placed(&self) -> Option<&PlacedList> {
        match self {
            Self::Sorted(_) => None,
            Self::Placed(list) => Some(list),
        }
    }

    /// The list as it is sent whole.
    pub fn to_sent(&self) -> SentList {
        match self {
            Self::Sorted(list) => SentList::Sorted(list.clone()),
            Self::Placed(list) => SentList::Placed(list.leaves().copied().collect()),
        }
    }
}

/// An authentic policy. It lacks the trees of a sorted list, which only proofs need.
#[derive(Clone)]
pub struct HeldPolicy {
    /// The policy's terms, with the regulator's signature.
    pub header: PolicyHeader,
    /// The restricted addresses.
    pub list: HeldList,
}

impl HeldPolicy {
    /// The policy as its difference from `base`, if both lists are placed and close enough.
    pub fn difference_from(&self, base: &HeldList) -> Option<PolicyDifference> {
        let (list, base) = (self.list.placed()?, base.placed()?);
        let places = list.places_changed_since(base)?;
        Some(PolicyDifference::new(
            self.header,
            base.hash(),
            list,
            places,
        ))
    }
}
