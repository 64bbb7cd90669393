//! Turns validators' answers into signatures, and names whoever spoils them.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{BlindSignature, Signature};
use paxpay_protocol::live::{Answer, Certificate, CheckedNetwork, Opening};
use paxpay_protocol::{Bytes, Id};

/// The committee's signatures on some outputs of a request, not yet re-randomised.
pub struct Signatures {
    /// By output.
    pub outputs: Vec<Signature>,
    /// The receipts of the validators whose shares they were made of.
    pub certificate: Certificate,
}

/// The answers to one request, each with a valid receipt.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Answers(BTreeMap<u16, Answer>);

fn share(answer: &Answer, output: usize) -> Option<BlindSignature> {
    answer
        .shares
        .get(output)
        .and_then(|Bytes(bytes)| BlindSignature::from_bytes(bytes).ok())
}

/// Whether the validator's shares are good for `openings`, which start at output `first`.
pub(super) fn has_good_shares(
    network: &CheckedNetwork,
    validator: u16,
    answer: &Answer,
    first: usize,
    openings: &[Opening],
) -> bool {
    network.share_key(validator).is_some_and(|key| {
        let good = |(output, opening): (usize, &Opening)| {
            share(answer, output)
                .is_some_and(|share| key.verify_blind(&opening.base, &opening.blinded, &share))
        };
        (first..).zip(openings).all(good)
    })
}

impl Answers {
    /// How many validators have answered.
    pub fn count(&self) -> usize {
        self.0.len()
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

    /// A quorum's receipts, once there are so many.
    pub fn certificate(&self, network: &CheckedNetwork) -> Option<Certificate> {
        let receipts = self
            .0
            .iter()
            .map(|(validator, answer)| (*validator, answer.receipt));
        (self.count() >= network.quorum())
            .then(|| Certificate(receipts.take(network.quorum()).collect()))
    }

    /// The signatures for `openings`, which start at output `first`, once a quorum's shares are
    /// good. Single shares are checked only if the aggregate fails; bad ones are dropped, and their
    /// senders added to `culprits`.
    pub fn finish(
        &mut self,
        network: &CheckedNetwork,
        first: usize,
        openings: &[Opening],
        culprits: &mut Vec<u16>,
    ) -> Option<Signatures> {
        self.certificate(network)?;
        self.aggregate(network, first, openings).or_else(|| {
            let spoiled = |validator: &u16, answer: &mut Answer| {
                !has_good_shares(network, *validator, answer, first, openings)
            };
            culprits.extend(
                self.0
                    .extract_if(.., spoiled)
                    .map(|(validator, _)| validator),
            );
            self.aggregate(network, first, openings)
        })
    }

    fn aggregate(
        &self,
        network: &CheckedNetwork,
        first: usize,
        openings: &[Opening],
    ) -> Option<Signatures> {
        let certificate = self.certificate(network)?;
        let signature = |(output, opening): (usize, &Opening)| {
            let shares = self
                .0
                .iter()
                .map(|(validator, answer)| Some((usize::from(*validator), share(answer, output)?)));
            let blind = BlindSignature::aggregate(&shares.collect::<Option<Vec<_>>>()?).ok()?;
            let signature = blind.unblind(
                network.committee(),
                &opening.base,
                &opening.blinding,
                &mut rand::thread_rng(),
            );
            network
                .committee()
                .verify(&opening.message, &signature)
                .then_some(signature)
        };
        Some(Signatures {
            outputs: (first..)
                .zip(openings)
                .map(signature)
                .collect::<Option<_>>()?,
            certificate,
        })
    }
}
