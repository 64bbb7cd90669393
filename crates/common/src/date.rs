//! Days and months of the calendar. Months are the periods in which the regulator's limits renew.

use std::fmt;
use std::str::FromStr;

use paxpay_client::{Error, Result, invalid, quoted};
use paxpay_protocol::Period;
use serde::{Serialize, Serializer};
use time::OffsetDateTime;
use time::macros::format_description;

/// A day in UTC, written as `2031-04-17`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(time::Date);

impl Date {
    /// Today, by this machine's clock.
    pub fn today() -> Self {
        Self(OffsetDateTime::now_utc().date())
    }

    /// The Unix time at which the day begins, or 0 for a day before 1970.
    pub fn unix_time(self) -> u64 {
        let midnight = self.0.midnight().assume_utc();
        midnight.unix_timestamp().try_into().unwrap_or(0)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl serde::Serialize for Date {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Date {
    type Err = Error;

    /// Reads the year, month and day. Any other order is refused, since 01/02/2031 has two
    /// readings.
    fn from_str(text: &str) -> Result<Self> {
        let date = time::Date::parse(text.trim(), format_description!("[year]-[month]-[day]"));
        date.map(Self).map_err(|_| {
            invalid(format!(
                "{} is not a date; write the year, month and day, as in 2031-04-17",
                quoted(text)
            ))
        })
    }
}

/// A month from 2000 to 2199, written as `2031-04`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(Period);

impl Month {
    /// This month in UTC, by this machine's clock.
    pub fn now() -> Result<Self> {
        let today = OffsetDateTime::now_utc();
        let year = today.year().try_into().unwrap_or_default();
        Ok(Self(Period::of(year, today.month().into())?))
    }

    /// The following month, or `None` after December 2199.
    pub fn next(self) -> Option<Self> {
        self.0.next().map(Self)
    }

    /// The month that a period stands for. This is `None` for the time before the regulator's first
    /// period.
    pub fn of(period: Period) -> Option<Self> {
        (period != Period::NONE).then_some(Self(period))
    }

    /// The number by which policies and proofs know this month.
    pub fn period(self) -> Period {
        self.0
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string())
    }
}

impl fmt::Debug for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Month {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Month {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let numbers = text.trim().split_once('-').and_then(|(year, month)| {
            let is_plain =
                year.len() == 4 && month.len() <= 2 && is_digits(year) && is_digits(month);
            year.parse()
                .ok()
                .zip(month.parse().ok())
                .filter(|_| is_plain)
        });
        let Some((year, month)) = numbers else {
            let advice = "write the year and the month, as in 2031-04";
            return Err(invalid(format!(
                "{} is not a month; {advice}",
                quoted(text)
            )));
        };
        Ok(Self(Period::of(year, month)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_has_its_year_first_and_nothing_else() {
        for text in ["2031-04", "2031-4", " 2031-04\r\n"] {
            assert_eq!(text.parse::<Month>().unwrap().to_string(), "2031-04");
        }
        for text in [
            "04-2031",
            "31-04",
            "2031-04-01",
            "2031-13",
            "2301-04",
            "2031-+4",
            "203104",
            "",
        ] {
            assert!(text.parse::<Month>().is_err(), "{text}");
        }
    }
}
