//! Checking what validators, the issuer and the regulator have signed, against the network file.

use super::checked::CheckedNetwork;
use super::era::Era;
use crate::crypto::{Purpose, RegulatorKey, signed_by};
use crate::regulation::{
    CheckedPolicy, EPOCHS_PER_KEY, HeldList, ListTree, OTHER_LIST, OpenPeriods, Period,
    PeriodLimits, PlacedList, Policy, PolicyDifference, PolicyHeader, PolicyTerms, SecondTerms,
    SentList, TIERS, Waiver, WholeTree,
};
use crate::requests::{Authority, Certificate, Request};
use crate::values::ListRoot;
use crate::{Bytes, Error, Id};

/// Which of an authority's keys count.
#[derive(Clone, Copy)]
pub enum AcceptedKeys {
    /// Only the current key counts, as for a new request.
    Current,
    /// Former keys count too, as for a request that is already final.
    Any,
}

impl AcceptedKeys {
    /// Picks the accepted keys from `keys`, which lists the current key first.
    fn among(self, keys: &[Bytes<32>]) -> &[Bytes<32>] {
        match self {
            Self::Current => &keys[..keys.len().min(1)],
            Self::Any => keys,
        }
    }
}

impl Request {
    /// Checks the signature of the issuer or the regulator that a well-formed request rests on.
    pub fn verify_authority(
        &self,
        network: &CheckedNetwork,
        id: &Id,
        accepted: AcceptedKeys,
    ) -> Result<(), Error> {
        let regulator_keys = accepted.among(network.regulator_keys());
        match self.body.action.authority() {
            Authority::Attestation(attestation) => attestation.verify(network.id(), regulator_keys),
            Authority::Issuer => {
                let keys = accepted.among(network.issuer_keys());
                let is_valid =
                    |signature| signed_by(keys, Purpose::Mint, network.id(), id, signature);
                let is_signed = self.issuer_signature.as_ref().is_some_and(is_valid);
                Error::unless(
                    is_signed,
                    "mint",
                    "it is not signed by this network's issuer",
                )
            }
            // Only a validator's own chain node can vouch for these.
            Authority::Chain => Ok(()),
            Authority::Policy => {
                // On a plain network a transfer names no policy.
                let Some(header) = &self.policy else {
                    return Ok(());
                };
                let applies = header.terms.waiver_for.is_none_or(|waived| waived == *id);
                Error::unless(applies, "waiver", "it is for another request")?;
                header.verify(network, regulator_keys)
            }
        }
    }
}

impl Certificate {
    /// The era of the certificate's first receipt. In a valid certificate, all receipts are of that
    /// era.
    pub fn era(&self, network: &CheckedNetwork) -> Option<Era> {
        network.era_of(*self.0.keys().next()?)
    }

    /// Checks that the certificate holds a quorum of one era's receipts for `id`, and nothing else.
    pub fn verify(&self, network: &CheckedNetwork, id: &Id) -> Result<(), Error> {
        let era = self.era(network).unwrap_or(network.era());
        let (count, quorum) = (self.0.len(), era.quorum());
        if count < quorum {
            let cause = format!("it has {count} receipts, and a quorum is {quorum}");
            return Err(Error::invalid("certificate", cause));
        }
        for (validator, receipt) in &self.0 {
            if !era.seats().contains(validator) || !network.is_receipt(*validator, id, receipt) {
                let cause = format!(
                    "the receipt of validator {} is bad",
                    u32::from(*validator) + 1
                );
                return Err(Error::invalid("certificate", cause));
            }
        }
        Ok(())
    }
}

impl PolicyHeader {
    /// Checks that this is the network's first policy, or that one of `keys` signed it.
    pub fn verify(&self, network: &CheckedNetwork, keys: &[Bytes<32>]) -> Result<(), Error> {
        // Each key has its own range of epochs. A waiver has no epoch, so any key may sign one.
        let range = (self.terms.epoch / EPOCHS_PER_KEY) as usize;
        let key_of_epoch = network.regulator_keys().iter().nth_back(range);
        let is_entitled =
            |key: &Bytes<32>| self.terms.waiver_for.is_some() || Some(key) == key_of_epoch;
        let keys: Vec<_> = keys.iter().copied().filter(is_entitled).collect();
        let is_authentic = *self == network.first_policy().header
            || signed_by(
                &keys,
                Purpose::Policy,
                network.id(),
                &self.terms,
                &self.signature,
            );
        Error::unless(
            is_authentic,
            "policy",
            "it is not signed by this network's regulator",
        )
    }

    /// Checks that the regulator has signed this as a policy, and not as a waiver.
    fn expect_policy(&self, network: &CheckedNetwork) -> Result<(), Error> {
        self.verify(network, network.regulator_keys())?;
        Error::unless(self.terms.waiver_for.is_none(), "policy", "it is a waiver")
    }
}

impl Waiver {
    /// The waiver for the request `id`, with these [terms](Waiver::terms).
    pub fn new(
        id: Id,
        booked: Option<Period>,
        key: &RegulatorKey,
        network: &CheckedNetwork,
    ) -> Self {
        Self(Self::terms(id, booked, network).sign(key, network.id()))
    }

    /// The terms of a waiver: the widest policy, valid for the request `id` alone. From relation 2
    /// on, pass the period that the transfer is `booked` in, and the terms open just that period.
    pub fn terms(id: Id, booked: Option<Period>, network: &CheckedNetwork) -> PolicyTerms {
        let widest = PeriodLimits {
            exempts_redemptions: true,
            ..PeriodLimits::UNSET
        };
        let second = booked.map(|period| SecondTerms {
            periods: OpenPeriods::only(period),
            limits: [widest; TIERS],
            ..SecondTerms::unset(WholeTree::empty().root())
        });
        PolicyTerms {
            waiver_for: Some(id),
            second,
            ..network.first_policy().header.terms
        }
    }
}

impl Policy {
    /// Checks the header's signature, and the list against the hash in the header. This is quick,
    /// and is enough for looking addresses up. Proving also needs the list's tree, which
    /// [`Policy::verify`] builds.
    pub fn check_list(&self, network: &CheckedNetwork) -> Result<(), Error> {
        self.header.expect_policy(network)?;
        self.check_hash()
    }

    /// Checks the header's signature, builds the list's trees, and checks them against the signed
    /// roots.
    pub fn verify(self, network: &CheckedNetwork) -> Result<CheckedPolicy, Error> {
        // The cheap hash comes first, so that only the regulator can make anyone build a tree.
        self.check_list(network)?;
        let signed = self.header.terms;
        let list = match self.list {
            SentList::Sorted(list) => list,
            SentList::Placed(leaves) => {
                let list = PlacedList::checked(&leaves, &signed)?;
                return Ok(CheckedPolicy::placed(self.header, list));
            }
        };
        let is_signed = |holds| Error::unless(holds, "policy", OTHER_LIST);
        is_signed(signed.entries as usize == list.len())?;
        let (mut first_tree, mut second_tree) = (None, None);
        if signed.second.is_none() || signed.root != ListRoot::default() {
            let tree = first_tree.insert(ListTree::new(&list, network.list_depth())?);
            is_signed(tree.root() == signed.root)?;
        }
        if let Some(second) = signed.second {
            second_tree = (!list.is_empty())
                .then(|| WholeTree::new(&list))
                .transpose()?;
            is_signed(second_tree.as_ref().unwrap_or(WholeTree::empty()).root() == second.root)?;
        }
        Ok(CheckedPolicy {
            header: self.header,
            list: HeldList::Sorted(list),
            first_tree,
            second_tree,
        })
    }
}

impl PolicyDifference {
    /// Checks the header's signature, and applies the difference to `base`. The list that results
    /// must have the signed hash and root, and its ranges must still cover each address once.
    pub fn verify(&self, base: &PlacedList, network: &CheckedNetwork) -> Result<PlacedList, Error> {
        self.header.expect_policy(network)?;
        self.applied_to(base)
    }
}
