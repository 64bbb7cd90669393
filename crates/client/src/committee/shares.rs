//! Turns validators' shares of one output into the committee's signature.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{BlindSignature, Signature};
use paxpay_protocol::{Bytes, CheckedNetwork, Era, Opening};

type Share = Bytes<{ BlindSignature::BYTES }>;

/// By validator, the shares of one output. They need not have been checked. Those of different eras
/// never count together.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Shares(pub(super) BTreeMap<u16, Share>);

impl Shares {
    /// Whether the share is this validator's, on the coin that `opening` opens.
    pub fn is_good(
        network: &CheckedNetwork,
        validator: u16,
        share: &Share,
        opening: &Opening,
    ) -> bool {
        let (Some(key), Ok(share)) = (
            network.share_key(validator),
            BlindSignature::from_bytes(&share.0),
        ) else {
            return false;
        };
        key.verify_blind(&opening.base, &opening.blinded, &share)
    }

    /// Adds a validator's share, in place of any earlier one.
    pub fn insert(&mut self, validator: u16, share: Share) {
        self.0.insert(validator, share);
    }

    /// How many members of one committee have signed.
    pub fn count_in(&self, era: Era) -> usize {
        era.count_in(&self.0)
    }

    /// The validator that has signed, if just one has.
    pub fn sole_signer(&self) -> Option<u16> {
        self.0.keys().next().copied().filter(|_| self.0.len() == 1)
    }

    /// The signature, if there is a quorum of shares and they make a valid one.
    pub(super) fn aggregate(
        &self,
        network: &CheckedNetwork,
        opening: &Opening,
    ) -> Option<Signature> {
        let era = network.era_with_quorum_in(&self.0)?;
        let decoded = |(validator, share): (&u16, &Share)| {
            Some((
                era.place_of(*validator)?,
                BlindSignature::from_bytes(&share.0).ok()?,
            ))
        };
        let shares: Option<Vec<_>> = self.0.range(era.seats()).map(decoded).collect();
        let blind = BlindSignature::aggregate(&shares?).ok()?;
        let (committee, rng) = (network.committee(), &mut rand::thread_rng());
        let signature = blind.unblind(committee, &opening.base, &opening.blinding, rng);
        committee
            .verify(&opening.message, &signature)
            .then_some(signature)
    }

    /// The signature, once a quorum's shares are good. Single shares are checked only if the
    /// aggregate fails, and bad ones are then dropped.
    pub fn finish(&mut self, network: &CheckedNetwork, opening: &Opening) -> Option<Signature> {
        network.era_with_quorum_in(&self.0)?;
        self.aggregate(network, opening).or_else(|| {
            let is_bad = |validator: &u16, share: &mut Share| {
                !Self::is_good(network, *validator, share, opening)
            };
            for (culprit, _) in self.0.extract_if(.., is_bad) {
                tracing::warn!(validator = culprit + 1, "a validator logged a bad share");
            }
            self.aggregate(network, opening)
        })
    }
}
