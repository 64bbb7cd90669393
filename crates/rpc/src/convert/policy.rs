//! Converts between messages and policies. Reading a message checks every length and range.

use paxpay_protocol::{
    Bytes, Counters, Error, LIST_PAGE_ENTRIES, Limits, ListRoot, OpenPeriods, Owner, Period,
    PeriodLimits, Policy, PolicyHeader, PolicyTerms, Restriction, SecondTerms, TIERS, Version,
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
        Self {
            header: Some(page.header.into()),
            entries: page.list.into_iter().map(entry).collect(),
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
        Ok(Self {
            header: required(page.header, "policy header")?,
            list: entries.into_iter().collect(),
        })
    }
}
