//! What a policy says: its limits, its periods, and the roots of its list.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use super::list::{List, ListTree};
use super::period::{OpenPeriods, PeriodLimits};
use super::whole_tree::WholeTree;
use crate::values::ListRoot;
use crate::version::Version;
use crate::{Bytes, Error, Id, digest};

/// The number of tiers.
pub const TIERS: usize = 4;

/// The list travels and is stored in pages of this many entries.
pub const LIST_PAGE_ENTRIES: usize = 4096;

pub(crate) const OTHER_LIST: &str = "the list is not the one that its header names";

/// The limits of one tier, in minor units. Both are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Limits {
    /// The most that one transfer may pay and redeem.
    pub per_transfer: u64,
    /// The most that an account may ever pay and redeem in total.
    pub lifetime: u64,
}

impl Limits {
    /// Limits that are as large as their type allows, and so restrict nothing.
    pub const WIDEST: Self = Self {
        per_transfer: u64::MAX,
        lifetime: u64::MAX,
    };
}

/// The terms that a policy adds for relation 2 and later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SecondTerms {
    /// The earliest relation that may be used under the policy's added terms, which is 2 or later.
    /// The number also serves as the version of their encoding.
    pub lowest_relation: Version,
    /// The root of the list's [`WholeTree`], or of its [`PlacedList`](super::PlacedList).
    pub root: ListRoot,
    /// The periods that transfers may be booked in.
    pub periods: OpenPeriods,
    /// The limits for one period, indexed by tier.
    pub limits: [PeriodLimits; TIERS],
}

impl SecondTerms {
    /// Terms that ask no more than relation 1 does.
    pub fn unset(root: ListRoot) -> Self {
        Self {
            lowest_relation: Version::SECOND,
            root,
            periods: OpenPeriods::default(),
            limits: [PeriodLimits::UNSET; TIERS],
        }
    }

    /// The terms that relation 2 enforces under `policy`. If the policy has none, even implied
    /// ones, this gives unset terms with a root of zero. No path leads to that root, so no proof
    /// can succeed.
    pub fn or_unset(policy: &PolicyTerms) -> Self {
        policy
            .for_second_relation()
            .unwrap_or(Self::unset(ListRoot::default()))
    }

    /// Whether the terms set anything that relation 1 could not enforce, or require a relation
    /// later than 2.
    pub fn sets_a_term(&self) -> bool {
        *self != Self::unset(self.root)
    }
}

/// The part of a policy that the regulator signs. It commits to the list without containing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PolicyTerms {
    /// The policy's number, which rises with each change.
    pub epoch: u64,
    /// The per-transfer and lifetime limits, indexed by tier.
    pub limits: [Limits; TIERS],
    /// The root of the list's tree under relation 1. It is zero if the policy does not admit that
    /// relation, since no path leads to zero.
    pub root: ListRoot,
    /// The hash of the list itself. The root is not enough, because relation 1's tree holds only
    /// part of each address. If the list's leaves keep their places, the hash covers those too.
    pub list_hash: Bytes<32>,
    /// The number of entries in the list.
    pub entries: u32,
    /// In a waiver, the one request that may use it.
    pub waiver_for: Option<Id>,
    /// The terms for relation 2 and later, if the policy states any. Read them through
    /// [`PolicyTerms::for_second_relation`], since a policy with an empty list implies them.
    pub second: Option<SecondTerms>,
}

impl PolicyTerms {
    /// Makes terms for relation 1 alone, and returns them with the tree of this `depth` over
    /// `list`.
    pub fn new(
        epoch: u64,
        limits: [Limits; TIERS],
        list: &List,
        depth: u8,
    ) -> Result<(Self, ListTree), Error> {
        let tree = ListTree::new(list, depth)?;
        let (root, list_hash, entries) = (tree.root(), digest("list", list), list.len() as u32);
        Ok((
            Self {
                epoch,
                limits,
                root,
                list_hash,
                entries,
                waiver_for: None,
                second: None,
            },
            tree,
        ))
    }

    /// The widest limits and an empty list: the terms of epoch 0, and of every waiver.
    pub(crate) fn widest(depth: u8) -> Result<(Self, ListTree), Error> {
        Self::new(0, [Limits::WIDEST; TIERS], &List::new(), depth)
    }

    /// Whether the list's leaves keep their places, which they do once the policy admits nothing
    /// below relation 3. No release that knows only sorted lists can read such a policy.
    pub fn keeps_places(&self) -> bool {
        self.second
            .is_some_and(|second| second.lowest_relation >= Version::THIRD)
    }

    /// The number of pages that the list's entries fill; an empty list takes one.
    pub fn pages(&self) -> u32 {
        self.entries.div_ceil(LIST_PAGE_ENTRIES as u32).max(1)
    }

    /// Whether both policies have the same list, and need the same trees over it.
    pub fn has_list_of(&self, other: &Self) -> bool {
        let list_of = |terms: &Self| {
            (
                terms.list_hash,
                terms.entries,
                terms.root,
                terms.for_second_relation().map(|second| second.root),
                terms.keeps_places(),
            )
        };
        list_of(self) == list_of(other)
    }

    /// The hash by which a proof's public inputs name the policy.
    pub(crate) fn hash(&self) -> Bytes<32> {
        digest("policy", self)
    }

    /// What relation 2 enforces beyond the limits of relation 1, if the policy admits it.
    ///
    /// Anyone can compute the root of an empty list, so the regulator need not sign it. A policy
    /// with no entries therefore admits relation 2 without saying so, and the policy of epoch 0
    /// needs no terms for relation 2 on any network.
    pub fn for_second_relation(&self) -> Option<SecondTerms> {
        let implied = || (self.entries == 0).then(|| SecondTerms::unset(WholeTree::empty().root()));
        self.second.or_else(implied)
    }

    /// Whether a request under this policy may be proved with that relation's circuits.
    pub fn admits(&self, relation: Version) -> bool {
        if relation == Version::FIRST {
            self.root != ListRoot::default()
                && !self.second.is_some_and(|second| second.sets_a_term())
        } else {
            let admits = |second: SecondTerms| relation >= second.lowest_relation;
            self.second.map_or(self.entries == 0, admits)
        }
    }

    pub(crate) fn expect_admitted(&self, relation: Version) -> Result<(), Error> {
        if self.admits(relation) {
            return Ok(());
        }
        let cause = format!("its policy does not admit relation {relation}");
        Err(Error::invalid("request", cause))
    }
}

impl BorshSerialize for PolicyTerms {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        (
            self.epoch,
            self.limits,
            self.root,
            self.list_hash,
            self.entries,
        )
            .serialize(writer)?;
        let Some(second) = self.second else {
            return self.waiver_for.serialize(writer);
        };
        let rest = (self.waiver_for, second.root, second.periods, second.limits);
        second.lowest_relation.write_before(&rest, writer)
    }
}

impl BorshDeserialize for PolicyTerms {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (epoch, limits, root, list_hash, entries) =
            BorshDeserialize::deserialize_reader(reader)?;
        let (lowest_relation, waiver_for) = Version::read_before(reader)?;
        let mut second = None;
        if lowest_relation != Version::FIRST {
            let (root, periods, limits) = BorshDeserialize::deserialize_reader(reader)?;
            second = Some(SecondTerms {
                lowest_relation,
                root,
                periods,
                limits,
            });
        }
        Ok(Self {
            epoch,
            limits,
            root,
            list_hash,
            entries,
            waiver_for,
            second,
        })
    }
}
