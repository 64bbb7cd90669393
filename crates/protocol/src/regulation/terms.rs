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

/// The limits of one tier, in minor units. Both are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Limits {
    /// On what one transfer pays and redeems.
    pub per_transfer: u64,
    /// On all that an account ever pays and redeems.
    pub lifetime: u64,
}

impl Limits {
    /// No limit but the size of the numbers.
    pub const WIDEST: Self = Self {
        per_transfer: u64::MAX,
        lifetime: u64::MAX,
    };
}

/// The terms that relation 1 does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SecondTerms {
    /// The earliest relation that may use them: 2, or a later one. It is the version of their encoding.
    pub lowest_relation: Version,
    /// The root of the list's [`WholeTree`].
    pub root: ListRoot,
    /// Where transfers may be booked.
    pub periods: OpenPeriods,
    /// By tier.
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

    /// The terms of any policy. If it does not admit relation 2, the root is zero, to which no path
    /// leads.
    pub fn or_unset(policy: &PolicyTerms) -> Self {
        policy
            .for_second_relation()
            .unwrap_or(Self::unset(ListRoot::default()))
    }

    /// Whether they say anything that relation 1 could not enforce.
    pub fn sets_a_term(&self) -> bool {
        *self != Self::unset(self.root)
    }
}

/// What the regulator signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PolicyTerms {
    /// Rises with each policy.
    pub epoch: u64,
    /// By tier.
    pub limits: [Limits; TIERS],
    /// The root of the list's tree under relation 1. It is zero if the policy does not admit that
    /// relation, since no path leads to zero.
    pub root: ListRoot,
    /// The hash of the list itself, whose addresses the tree holds only in part.
    pub list_hash: Bytes<32>,
    /// The number of entries in the list.
    pub entries: u32,
    /// In a waiver, the one request that may use it.
    pub waiver_for: Option<Id>,
    /// Read it through [`PolicyTerms::for_second_relation`].
    pub second: Option<SecondTerms>,
}

impl PolicyTerms {
    /// The terms over `list` as relation 1 has them, with its tree.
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

    /// The number of pages that the list takes; an empty list takes one.
    pub fn pages(&self) -> u32 {
        self.entries.div_ceil(LIST_PAGE_ENTRIES as u32).max(1)
    }

    /// Whether the two have one list, and need the same trees over it.
    pub fn has_list_of(&self, other: &Self) -> bool {
        let list_of = |terms: &Self| {
            // Every empty list has the same tree.
            let second_root = terms
                .second
                .filter(|_| terms.entries > 0)
                .map(|second| second.root);
            (terms.list_hash, terms.entries, terms.root, second_root)
        };
        list_of(self) == list_of(other)
    }

    /// Names the policy in proofs.
    pub(crate) fn hash(&self) -> Bytes<32> {
        digest("policy", self)
    }

    /// What relation 2 enforces beyond the limits of relation 1, if the policy admits it.
    ///
    /// The root of an empty list needs nobody's word. So a policy with no entries admits relation 2
    /// without saying so, and that of epoch 0 is the same on every network.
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
