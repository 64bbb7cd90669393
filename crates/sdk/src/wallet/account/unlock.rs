//! What locks and unlocks a wallet's folder.

use paxpay_client::{Result, invalid};
use paxpay_protocol::Secret;
use paxpay_vault::Credential;
use zeroize::Zeroizing;

/// A passphrase, or a key from a device's keystore. A passphrase's text converts into this.
#[derive(Clone)]
pub struct Unlock(Kind);
paxpay_common::discreet_debug!(Unlock);

#[derive(Clone)]
enum Kind {
    Passphrase(Zeroizing<String>),
    Key(Secret),
}

impl<T: AsRef<str> + ?Sized> From<&T> for Unlock {
    fn from(passphrase: &T) -> Self {
        Self(Kind::Passphrase(Zeroizing::new(passphrase.as_ref().into())))
    }
}

impl Unlock {
    /// A key of 32 random bytes, in place of a passphrase. It is not stretched, which spares the time
    /// and the 67 MB that a passphrase takes. So it must never be made from anything that a person chose.
    pub fn key(bytes: &[u8]) -> Result<Self> {
        let wrong_length = |_| invalid(format!("a key has 32 bytes, and this has {}", bytes.len()));
        let key = Secret(bytes.try_into().map_err(wrong_length)?);
        // An app that forgets to fill its buffer, or wipes it too early, would otherwise lock nothing.
        if key.0.iter().all(|byte| *byte == key.0[0]) {
            return Err(invalid(
                "the key's bytes are all the same, so it is not random",
            ));
        }
        Ok(Self(Kind::Key(key)))
    }

    pub(crate) fn credential(&self) -> Credential<'_> {
        match &self.0 {
            Kind::Passphrase(text) => Credential::Passphrase(text),
            Kind::Key(key) => Credential::Key(key),
        }
    }
}
