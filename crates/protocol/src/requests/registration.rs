//! A registration opens an account: it turns an attestation into a first compliance coin.

use super::kind::{Authority, Kind, LockKey, Terms};
use crate::regulation::{Attestation, PolicyTerms};
use crate::{Error, digest};

impl Kind for Attestation {
    fn terms(&self, _policy: Option<PolicyTerms>) -> Terms {
        Terms::Register(self.admission)
    }

    fn authority(&self) -> Authority<'_> {
        Authority::Attestation(self)
    }

    /// Locks both the identity and the address, so that in each generation a person has only one
    /// account, and an address belongs to only one.
    fn lock_keys(&self) -> Vec<LockKey> {
        let admission = &self.admission;
        vec![
            digest(
                "identity lock",
                &(admission.identity_tag, admission.generation),
            ),
            digest("address lock", &(admission.owner, admission.generation)),
        ]
    }

    fn check_form(&self, regulated: bool) -> Result<(), Error> {
        Error::unless(regulated, "request", "a plain network has no registration")
    }
}
