//! Whom the regulator's list bars, in the words of an error.

use paxpay_client::{ErrorKind, Result};
use paxpay_protocol::{KEY_BITS, ListStatus, Owner};

/// The part of an `apk` by which the list's tree knows it. Anyone can write an address that has
/// another's list key, though nobody can spend from it. Whatever the list says of one, the circuit
/// applies to both.
pub type ListKey = [u8; KEY_BITS / 8];

/// The list key of the address with this `apk`.
pub fn list_key(owner: Owner) -> ListKey {
    let bytes = owner.to_bytes();
    std::array::from_fn(|place| bytes[place])
}

/// `who` begins the message.
pub fn expect_unsanctioned(listing: ListStatus, who: &str) -> Result<()> {
    if listing.sanctioned {
        return Err(ErrorKind::Sanctioned.because(format!("{who} is sanctioned")));
    }
    Ok(())
}

/// An error if the address is sanctioned or closed.
pub fn expect_open(listing: ListStatus, who: &str) -> Result<()> {
    expect_unsanctioned(listing, who)?;
    if listing.closed {
        return Err(ErrorKind::Sanctioned.because(format!(
            "{who} is closed to payments; its holder has another address, or must get one"
        )));
    }
    Ok(())
}
