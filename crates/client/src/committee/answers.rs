//! Combines validators' answers into the committee's signatures and a certificate, and finds out
//! who sent a bad share.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{BlindSignature, Signature};
use paxpay_protocol::{Answer, Bytes, Certificate, CheckedNetwork, Era, Id, Opening};

/// The committee's signatures on the outputs of a request, not yet re-randomised.
pub struct Signatures {
    /// The signature on each output, in the order of the outputs.
    pub outputs: Vec<Signature>,
    /// A quorum's receipts for the request.
    pub certificate: Certificate,
}

/// The answers to one request, by seat, each with a valid receipt. Answers from different eras
/// never count towards one quorum.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Answers(BTreeMap<u16, Answer>);

/// Whether the validator's shares are good for all of a request's `openings`.
pub(super) fn has_good_shares(
    network: &CheckedNetwork,
    validator: u16,
    answer: &Answer,
    openings: &[Opening],
) -> bool {
    let is_good = |(share, opening)| Shares::is_good(network, validator, share, opening);
    answer.shares.len() >= openings.len() && answer.shares.iter().zip(openings).all(is_good)
}

impl Answers {
    /// How many validators have answered.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// How many members of this era's committee have answered.
    pub fn count_in(&self, era: Era) -> usize {
        era.count_in(&self.0)
    }

    /// Whether some validator that has answered is sure to be honest.
    pub fn has_honest_signer(&self, network: &CheckedNetwork) -> bool {
        network.has_honest_member_in(&self.0)
    }

    /// The validators that have answered.
    pub fn signers(&self) -> impl Iterator<Item = u16> {
        self.0.keys().copied()
    }

    /// Keeps the answer if its receipt is a valid one by this validator, and returns whether it
    /// was.
    pub fn insert(
        &mut self,
        network: &CheckedNetwork,
        id: &Id,
        validator: u16,
        answer: Answer,
    ) -> bool {
        network.is_receipt(validator, id, &answer.receipt) && {
            self.0.insert(validator, answer);
            true
        }
    }

    /// A quorum's receipts, from the latest era that has so many.
    pub fn certificate(&self, network: &CheckedNetwork) -> Option<Certificate> {
        let era = network.era_with_quorum_in(&self.0)?;
        let answers = self.0.range(era.seats()).take(era.quorum());
        Some(Certificate(
            answers
                .map(|(seat, answer)| (*seat, answer.receipt))
                .collect(),
        ))
    }

    /// The shares of one output.
    pub fn shares_of(&self, output: usize) -> Shares {
        let share_in =
            |(validator, answer): (&u16, &Answer)| Some((*validator, *answer.shares.get(output)?));
        Shares(self.0.iter().filter_map(share_in).collect())
    }

    /// The signatures for all of a request's `openings`, once a quorum's shares are good. Single
    /// shares are checked only if the aggregate fails; bad ones are dropped, and their senders
    /// added to `culprits`.
    pub fn finish(
        &mut self,
        network: &CheckedNetwork,
        openings: &[Opening],
        culprits: &mut Vec<u16>,
    ) -> Option<Signatures> {
        self.certificate(network)?;
        self.aggregate(network, openings).or_else(|| {
            let spoiled = |validator: &u16, answer: &mut Answer| {
                !has_good_shares(network, *validator, answer, openings)
            };
            culprits.extend(
                self.0
                    .extract_if(.., spoiled)
                    .map(|(validator, _)| validator),
            );
            self.aggregate(network, openings)
        })
    }

    fn aggregate(&self, network: &CheckedNetwork, openings: &[Opening]) -> Option<Signatures> {
        let certificate = self.certificate(network)?;
        if self
            .0
            .values()
            .any(|answer| answer.shares.len() < openings.len())
        {
            return None;
        }
        let signature = |(output, opening)| self.shares_of(output).aggregate(network, opening);
        Some(Signatures {
            outputs: openings
                .iter()
                .enumerate()
                .map(signature)
                .collect::<Option<_>>()?,
            certificate,
        })
    }
}

type Share = Bytes<{ BlindSignature::BYTES }>;

/// The signature shares of one output, by seat. They need not have been checked. Shares from
/// different eras never count towards one quorum.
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
