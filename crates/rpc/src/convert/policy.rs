//! Converts between messages and policies. Reading a message checks every length and range.

use paxpay_protocol::{
    Bytes, Counters, Error, LIST_PAGE_ENTRIES, LIST_PAGE_LEAVES, Limits, ListRoot,
    MAX_DIFFERENCE_LEAVES, OpenPeriods, Owner, Period, PeriodLimits, PlacedLeaf, Policy,
    PolicyDifference, PolicyHeader, PolicyTerms, Restriction, SecondTerms, SentList, TIERS,
    Version,
};

use crate::convert::{list, required};
use crate::v2;

fn by_tier<T>(limits: Vec<T>) -> Result<[T; TIERS], Error> {
    limits
        .try_into()
        .map_err(|_| Error::invalid("policy", "it needs limits for four tiers"))
}

impl From<Counters> for v2::Counters {
    fn from(counters: Counters) -> Self {
        Self {
            period: counters.period.number(),
            sent: counters.sent,
            intake: counters.intake,
            transfers: counters.transfers,
        }
    }
}

impl TryFrom<v2::Counters> for Counters {
    type Error = Error;

    fn try_from(counters: v2::Counters) -> Result<Self, Error> {
        Ok(Self {
            period: Period::new(counters.period)?,
            sent: counters.sent,
            intake: counters.intake,
            transfers: counters.transfers,
        })
    }
}

impl From<SecondTerms> for v2::SecondTerms {
    fn from(terms: SecondTerms) -> Self {
        let of_tier = |limits: PeriodLimits| v2::PeriodLimits {
            sending: limits.sending,
            intake: limits.intake,
            transfers: limits.transfers,
            exempts_redemptions: limits.exempts_redemptions,
        };
        Self {
            root: terms.root.to_bytes().to_vec(),
            current_period: terms.periods.current.number(),
            oldest_period: terms.periods.oldest.number(),
            limits: terms.limits.map(of_tier).to_vec(),
            lowest_relation: (terms.lowest_relation > Version::SECOND)
                .then(|| terms.lowest_relation.number()),
        }
    }
}

impl TryFrom<v2::SecondTerms> for SecondTerms {
    type Error = Error;

    fn try_from(terms: v2::SecondTerms) -> Result<Self, Error> {
        let of_tier = |limits: v2::PeriodLimits| PeriodLimits {
            sending: limits.sending,
            intake: limits.intake,
            transfers: limits.transfers,
            exempts_redemptions: limits.exempts_redemptions,
        };
        let named = terms.lowest_relation.map(Version::new).transpose()?;
        let is_later = named.is_none_or(|relation| relation > Version::SECOND);
        Error::unless(
            is_later,
            "policy",
            "it names a lowest relation only from 3 on",
        )?;
        Ok(Self {
            lowest_relation: named.unwrap_or(Version::SECOND),
            root: ListRoot::from_slice(&terms.root, "policy root")?,
            periods: OpenPeriods {
                current: Period::new(terms.current_period)?,
                oldest: Period::new(terms.oldest_period)?,
            },
            limits: by_tier(terms.limits)?.map(of_tier),
        })
    }
}

impl From<PolicyHeader> for v2::PolicyHeader {
    fn from(PolicyHeader { terms, signature }: PolicyHeader) -> Self {
        Self {
            epoch: terms.epoch,
            limits: terms
                .limits
                .map(
                    |Limits {
                         per_transfer,
                         lifetime,
                     }| v2::Limits {
                        per_transfer,
                        lifetime,
                    },
                )
                .to_vec(),
            root: terms.root.to_bytes().to_vec(),
            list_hash: terms.list_hash.0.to_vec(),
            entries: terms.entries,
            waiver_for: terms.waiver_for.map(|id| id.0.to_vec()),
            signature: signature.0.to_vec(),
            second: terms.second.map(Into::into),
        }
    }
}

impl TryFrom<v2::PolicyHeader> for PolicyHeader {
    type Error = Error;

    fn try_from(header: v2::PolicyHeader) -> Result<Self, Error> {
        let limits = by_tier(header.limits)?;
        let terms = PolicyTerms {
            epoch: header.epoch,
            limits: limits.map(
                |v2::Limits {
                     per_transfer,
                     lifetime,
                 }| Limits {
                    per_transfer,
                    lifetime,
                },
            ),
            root: ListRoot::from_slice(&header.root, "policy root")?,
            list_hash: Bytes::from_slice(&header.list_hash, "list hash")?,
            entries: header.entries,
            second: header.second.map(TryInto::try_into).transpose()?,
            waiver_for: header
                .waiver_for
                .map(|id| Bytes::from_slice(&id, "waived id"))
                .transpose()?,
        };
        Ok(Self {
            terms,
            signature: Bytes::from_slice(&header.signature, "policy signature")?,
        })
    }
}

/// Leaves out each bound that repeats the one before it, so that an entry travels about once.
fn write_leaves(leaves: impl IntoIterator<Item = PlacedLeaf>) -> Vec<v2::ListLeaf> {
    let mut last_end = Owner::default();
    let write = |leaf: PlacedLeaf| {
        let ([start, middle, end], [first, second]) = (leaf.bounds, leaf.restrictions);
        let before = std::mem::replace(&mut last_end, end);
        v2::ListLeaf {
            start: (start != before).then(|| start.to_bytes().to_vec()),
            middle: middle.to_bytes().to_vec(),
            end: (end != middle).then(|| end.to_bytes().to_vec()),
            first_sanctioned: first.sanctioned,
            first_lowest_generation: first.lowest_generation,
            second_sanctioned: second.sanctioned,
            second_lowest_generation: second.lowest_generation,
        }
    };
    leaves.into_iter().map(write).collect()
}

fn read_leaves(leaves: Vec<v2::ListLeaf>, most: usize) -> Result<Vec<PlacedLeaf>, Error> {
    let last_end = std::cell::Cell::new(Owner::default());
    let bound = |bytes: Vec<u8>| Owner::from_slice(&bytes, "bound of a range");
    let restriction = |sanctioned, lowest_generation| Restriction {
        sanctioned,
        lowest_generation,
    };
    list(leaves, most, "list leaf", |leaf| {
        let start = leaf.start.map_or(Ok(last_end.get()), bound)?;
        let middle = bound(leaf.middle)?;
        last_end.set(leaf.end.map_or(Ok(middle), bound)?);
        Ok(PlacedLeaf {
            bounds: [start, middle, last_end.get()],
            restrictions: [
                restriction(leaf.first_sanctioned, leaf.first_lowest_generation),
                restriction(leaf.second_sanctioned, leaf.second_lowest_generation),
            ],
        })
    })
}

impl From<PolicyDifference> for v2::PolicyDifference {
    fn from(difference: PolicyDifference) -> Self {
        Self {
            header: Some(difference.header.into()),
            base: difference.base.0.to_vec(),
            places: difference.leaves.keys().copied().collect(),
            leaves: write_leaves(difference.leaves.into_values()),
        }
    }
}

impl TryFrom<v2::PolicyDifference> for PolicyDifference {
    type Error = Error;

    fn try_from(difference: v2::PolicyDifference) -> Result<Self, Error> {
        let (leaves, places) = (
            read_leaves(difference.leaves, MAX_DIFFERENCE_LEAVES)?,
            difference.places,
        );
        Error::unless(
            places.len() == leaves.len() && places.is_sorted_by(|one, next| one < next),
            "list difference",
            "it needs one place for each leaf, in rising order",
        )?;
        Ok(Self {
            header: required(difference.header, "policy header")?,
            base: Bytes::from_slice(&difference.base, "list hash")?,
            leaves: places.into_iter().zip(leaves).collect(),
        })
    }
}

impl From<Policy> for v2::PolicyPage {
    fn from(page: Policy) -> Self {
        let entry = |(
            owner,
            Restriction {
                sanctioned,
                lowest_generation,
            },
        ): (Owner, _)| v2::ListEntry {
            owner: owner.to_bytes().to_vec(),
            sanctioned,
            lowest_generation,
        };
        let (entries, leaves) = match page.list {
            SentList::Sorted(list) => (list.into_iter().map(entry).collect(), Vec::new()),
            SentList::Placed(leaves) => (Vec::new(), write_leaves(leaves)),
        };
        Self {
            header: Some(page.header.into()),
            entries,
            leaves,
        }
    }
}

impl TryFrom<v2::PolicyPage> for Policy {
    type Error = Error;

    fn try_from(page: v2::PolicyPage) -> Result<Self, Error> {
        let entries = list(
            page.entries,
            LIST_PAGE_ENTRIES,
            "list entry",
            |v2::ListEntry {
                 owner,
                 sanctioned,
                 lowest_generation,
             }| {
                Ok((
                    Owner::from_slice(&owner, "listed address")?,
                    Restriction {
                        sanctioned,
                        lowest_generation,
                    },
                ))
            },
        )?;
        let leaves = read_leaves(page.leaves, LIST_PAGE_LEAVES)?;
        let header: PolicyHeader = required(page.header, "policy header")?;
        let (has_one_layout, list) = if header.terms.keeps_places() {
            (entries.is_empty(), SentList::Placed(leaves))
        } else {
            (
                leaves.is_empty(),
                SentList::Sorted(entries.into_iter().collect()),
            )
        };
        let cause = "its list is not in the layout that its header calls for";
        Error::unless(has_one_layout, "policy", cause)?;
        Ok(Self { header, list })
    }
}
