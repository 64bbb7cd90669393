//! Whether a tier's redemptions count as sent.

use std::fmt;
use std::str::FromStr;

use paxpay_client::{Error, Result, invalid, quoted};
use paxpay_protocol::PeriodLimits;
use serde::Serialize;

/// Whether redemptions count against the limits on what an account sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Redemptions {
    /// They count, as payments do.
    Count,
    /// They do not, so a holder can always cash out.
    Exempt,
}

impl Redemptions {
    /// What a tier's limits say of redemptions.
    pub fn of(limits: &PeriodLimits) -> Self {
        if limits.exempts_redemptions {
            Self::Exempt
        } else {
            Self::Count
        }
    }
}

impl fmt::Display for Redemptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Count => "count",
            Self::Exempt => "exempt",
        })
    }
}

impl FromStr for Redemptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_named = |choice: &Self| text.trim().eq_ignore_ascii_case(&choice.to_string());
        let choice = [Self::Count, Self::Exempt].into_iter().find(is_named);
        choice.ok_or_else(|| {
            invalid(format!(
                "redemptions are `count` or `exempt`, not {}",
                quoted(text)
            ))
        })
    }
}
