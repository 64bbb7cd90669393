//! Days of the calendar.

use std::fmt;
use std::str::FromStr;

use paxpay_client::{Error, Result, invalid, quoted};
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

    /// The Unix time at which it begins, or 0 if that is before 1970.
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

    /// Any other order of day and month is refused, since 01/02/2031 has two readings.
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
