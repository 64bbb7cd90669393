//! Parts of the regulator's policy that wallets and authorities both need: the errors for an
//! address on the regulator's list, and whether a tier's redemptions count against its limits.

use std::str::FromStr;

use paxpay_client::{Error, ErrorKind, Result, invalid, quoted};
use paxpay_protocol::{KEY_BITS, ListStatus, Owner, PeriodLimits};
use serde::Serialize;

/// The part of an `apk` by which the list's tree knows it. Anyone can write an address that has
/// another's list key, though nobody can spend from it. Whatever the list says of one, the circuit
/// applies to both.
pub type ListKey = [u8; KEY_BITS / 8];

/// The list key of the address with this `apk`.
pub fn list_key(owner: Owner) -> ListKey {
    let bytes = owner.to_bytes();
    std::array::from_fn(|place| bytes[place])
}

/// Fails if the address is sanctioned. `who` names the address at the start of the error's message.
pub fn expect_unsanctioned(listing: ListStatus, who: &str) -> Result<()> {
    if listing.sanctioned {
        return Err(ErrorKind::Sanctioned.because(format!("{who} is sanctioned")));
    }
    Ok(())
}

/// Fails if the address is sanctioned or closed. `who` names the address at the start of the
/// error's message.
pub fn expect_open(listing: ListStatus, who: &str) -> Result<()> {
    expect_unsanctioned(listing, who)?;
    if listing.closed {
        return Err(ErrorKind::Sanctioned.because(format!(
            "{who} is closed to payments; its holder has another address, or must get one"
        )));
    }
    Ok(())
}

/// Whether redemptions count against the limits on what an account sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Redemptions {
    /// Redemptions count as sent, as payments do.
    Count,
    /// Redemptions do not count as sent, so a holder can always cash out.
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
