//! Periods, the limits that renew with each, and an account's counters for them.

use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Error, Field};

const FIRST_YEAR: u16 = 2000;
const LAST_YEAR: u16 = 2199;
const LAST_NUMBER: u16 = 12 * (LAST_YEAR - FIRST_YEAR + 1);

/// A calendar month, counted from 1 for January 2000. It is only a label that the regulator moves
/// on: no rule reads a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize)]
pub struct Period(u16);

impl Period {
    /// Stands for all the time before the regulator's first period.
    pub const NONE: Self = Self(0);
    /// The last possible period, December 2199.
    pub const LAST: Self = Self(LAST_NUMBER);

    /// The period with this number, where 0 is [`Period::NONE`].
    pub fn new(number: u32) -> Result<Self, Error> {
        match u16::try_from(number) {
            Ok(number @ ..=LAST_NUMBER) => Ok(Self(number)),
            _ => Err(Error::invalid("period", format!("it is after {LAST_YEAR}"))),
        }
    }

    /// The period of a year and a month from 1 to 12.
    pub fn of(year: u16, month: u8) -> Result<Self, Error> {
        Error::unless(
            (1..=12).contains(&month),
            "period",
            "its month must be from 01 to 12",
        )?;
        let cause = format!("its year must be from {FIRST_YEAR} to {LAST_YEAR}");
        Error::unless((FIRST_YEAR..=LAST_YEAR).contains(&year), "period", cause)?;
        Ok(Self(12 * (year - FIRST_YEAR) + u16::from(month)))
    }

    /// The period's number: 1 for January 2000, and 0 for [`Period::NONE`].
    pub fn number(self) -> u32 {
        self.0.into()
    }

    /// The period's number as a field element, for hashes and circuits.
    pub fn field(self) -> Field {
        self.0.into()
    }

    /// The following month, or `None` after [`Period::LAST`].
    pub fn next(self) -> Option<Self> {
        Self::new(self.number() + 1).ok()
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_sub(1) {
            Some(months) => write!(f, "{}-{:02}", FIRST_YEAR + months / 12, months % 12 + 1),
            None => f.write_str("the time before periods"),
        }
    }
}

impl BorshDeserialize for Period {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Self::new(u16::deserialize_reader(reader)?.into()).map_err(io::Error::other)
    }
}

/// The one or two periods that a transfer may be booked in.
///
/// The months between the two are not open. If they were, a regulator who skipped some would hand
/// every account their allowances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct OpenPeriods {
    /// The period that new transfers are booked in.
    pub current: Period,
    /// The previously current period, which stays open until the regulator closes it. From then on
    /// this field equals `current`.
    pub oldest: Period,
}

impl OpenPeriods {
    /// Opens `period` and no other.
    pub fn only(period: Period) -> Self {
        Self {
            current: period,
            oldest: period,
        }
    }

    /// Whether `period` is open.
    pub fn contains(&self, period: Period) -> bool {
        period == self.current || period == self.oldest
    }
}

/// What one tier may do in one period. All limits are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PeriodLimits {
    /// The most that an account may send, in minor units.
    pub sending: u64,
    /// The most that an account may take in, in minor units. Intake is the value of the `payment`
    /// coins that its transfers spend, less what those transfers redeem.
    pub intake: u64,
    /// The most transfers that an account may make, merges and checkpoints included.
    pub transfers: u32,
    /// Whether redemptions do not count as sent, both for `sending` and for the per-transfer and
    /// lifetime limits.
    pub exempts_redemptions: bool,
}

impl PeriodLimits {
    /// Limits that add nothing to the rules of relation 1: each is as large as its type allows, and
    /// redemptions count as sent.
    pub const UNSET: Self = Self {
        sending: u64::MAX,
        intake: u64::MAX,
        transfers: u32::MAX,
        exempts_redemptions: false,
    };
}

/// How much of an account's limits one or more transfers use up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// The amount that counts as sent.
    pub sent: u128,
    /// The amount that counts as taken in.
    pub intake: u128,
    /// The number of transfers.
    pub transfers: usize,
}

/// What an account has done in the period of its latest transfer. Every field is zero in a
/// compliance coin that was made by a first registration, or by a transfer under relation 1.
#[derive(Clone, Copy, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Counters {
    /// The period that the counters are for.
    pub period: Period,
    /// The amount that counted as sent in the period.
    pub sent: u64,
    /// The amount that the account took in during the period.
    pub intake: u64,
    /// How many transfers the account made in the period.
    pub transfers: u32,
}

impl fmt::Debug for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counters").finish_non_exhaustive()
    }
}

impl Counters {
    /// The counters that a transfer booked in `period` starts from. They restart at zero if the
    /// period has changed.
    #[must_use]
    pub fn in_period(self, period: Period) -> Self {
        if period == self.period {
            self
        } else {
            Self {
                period,
                ..Self::default()
            }
        }
    }

    /// The counters with `usage` added, or `None` if one would overflow.
    pub(crate) fn after(self, usage: Usage) -> Option<Self> {
        Some(Self {
            period: self.period,
            sent: self.sent.checked_add(usage.sent.try_into().ok()?)?,
            intake: self.intake.checked_add(usage.intake.try_into().ok()?)?,
            transfers: self
                .transfers
                .checked_add(usage.transfers.try_into().ok()?)?,
        })
    }

    /// The period and its three counters as field elements, in the order in which a compliance coin
    /// packs them.
    pub fn fields(self) -> [Field; 4] {
        [
            self.period.field(),
            self.sent.into(),
            self.intake.into(),
            self.transfers.into(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::hashes::COUNTER_BITS;
    use crate::{decode, encode};

    #[test]
    fn periods_follow_the_calendar_and_fit_their_bits() {
        let december = Period::of(2031, 12).unwrap();
        assert_eq!(december.next().unwrap().to_string(), "2032-01");
        assert_eq!(Period::of(2000, 1).ok(), Period::NONE.next());
        assert_eq!(
            (Period::LAST.to_string(), Period::LAST.next()),
            ("2199-12".into(), None)
        );
        assert!(Period::LAST.number() + 1 < 1 << COUNTER_BITS[0]);
        for (year, month) in [(1999, 12), (2301, 4), (2031, 0), (2031, 13)] {
            assert!(Period::of(year, month).is_err());
        }
        assert!(decode::<Period>(&encode(&(LAST_NUMBER + 1)), "period").is_err());
    }
}
