//! Turns validators' answers into signatures, and names whoever spoils them.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Signature;
use paxpay_protocol::{Answer, Certificate, CheckedNetwork, Era, Id, Opening};

use super::shares::Shares;

/// The committee's signatures on the outputs of a request, not yet re-randomised.
pub struct Signatures {
    /// By output.
    pub outputs: Vec<Signature>,
    /// The receipts of the validators whose shares they were made of.
    pub certificate: Certificate,
}

/// The answers to one request, each with a valid receipt. Those of different eras never count together.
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

    /// How many members of one committee have.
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

    /// Keeps the answer if its receipt is the validator's, and says whether it was.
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
    /// shares are checked only if the aggregate fails; bad ones are dropped, and their senders added
    /// to `culprits`.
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
