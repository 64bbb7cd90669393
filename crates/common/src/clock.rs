//! Reading and writing times, for reports and expiry dates. No rule that guards money depends on
//! the clock.

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::date::Date;

/// The length of a day in UTC.
pub const DAY_SECONDS: u64 = 24 * 3600;
/// A Unix time beyond the year 5000. A larger number is taken for milliseconds.
pub(crate) const LAST_TIME: u64 = 99_999_999_999;

/// The system's time, in Unix seconds.
pub fn unix_time() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_secs())
}

/// A Unix time in RFC 3339.
pub fn timestamp(unix_time: u64) -> String {
    let time = i64::try_from(unix_time)
        .ok()
        .and_then(|seconds| OffsetDateTime::from_unix_timestamp(seconds).ok());
    time.and_then(|time| time.format(&Rfc3339).ok())
        .unwrap_or_default()
}

/// Parses a deadline into Unix seconds. The text may be Unix seconds, Unix milliseconds, RFC 3339,
/// or a date, which stands for the end of that day.
pub fn end_time(text: &str) -> Option<u64> {
    let seconds = match (text.parse::<u64>(), OffsetDateTime::parse(text, &Rfc3339)) {
        (Ok(number), _) if number > LAST_TIME => number / 1000,
        (Ok(number), _) => number,
        (_, Ok(time)) => time.unix_timestamp().try_into().unwrap_or(0),
        _ => text.parse::<Date>().ok()?.unix_time() + DAY_SECONDS,
    };
    Some(seconds.min(LAST_TIME))
}
