//! The messages of a key generation or a resharing, and all that anyone can check of them.
//!
//! There are no complaints and no exclusions: one fault ends the attempt, and names its author.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{Base, BlindSignature, BlindedMessage, Commitment, PublicKey, Scalar};
use paxpay_client::{Error, Result, invalid, require};
use paxpay_protocol::{Bytes, Id, Purpose, Secret, digest, encode};

use crate::board::{Board, FormerKey, Message, Signed};

/// The first round's message: a dealer's commitment to its secret, and a share for each validator.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Deal {
    pub(crate) commitment: Vec<u8>,
    /// The shares in the order of the validators, each encrypted to its validator.
    pub(crate) shares: Vec<Vec<u8>>,
}

/// The second round's message, which says that its author's shares of these deals are good.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Confirmation {
    /// Each deal's id and its dealer's signature, which convicts a dealer who sent two.
    pub(crate) deals: Vec<(Id, Bytes<64>)>,
}

/// The third round's message: a share of the signature on a [`Trial`].
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct TestSignature(pub(crate) [u8; BlindSignature::BYTES]);

impl Message for Deal {
    const KIND: &'static str = "deal";
    const PURPOSE: Purpose = Purpose::Deal;
}

impl Message for Confirmation {
    const KIND: &'static str = "confirmation";
    const PURPOSE: Purpose = Purpose::Confirmation;
}

impl Message for TestSignature {
    const KIND: &'static str = "test signature";
    const PURPOSE: Purpose = Purpose::TestSignature;
}

/// The test message that the new committee signs. The message is a hash, so nobody knows a coin
/// that the signature would be valid for.
pub(crate) struct Trial {
    pub(crate) base: Base,
    pub(crate) blinded: BlindedMessage,
    message: Scalar,
    blinding: Scalar,
}

/// One well-formed deal by each dealer.
pub(crate) struct Deals {
    pub(crate) signed: Vec<Signed<Deal>>,
    pub(crate) commitments: Vec<Commitment>,
}

/// The committee's public keys, which follow from deals that all validators have confirmed.
pub(crate) struct Committee {
    pub(crate) deals: Deals,
    /// The hash of the roster or the plan, and of all deals.
    pub(crate) transcript: Id,
    pub(crate) key: PublicKey,
    pub(crate) share_keys: Vec<PublicKey>,
}

pub(crate) fn refused(cause: impl ToString) -> Error {
    invalid(cause.to_string())
}

impl Committee {
    pub(crate) fn trial(&self) -> Trial {
        let [message, blinding] =
            [0u8, 1].map(|index| Secret(self.transcript.0).derive_field("trial", &index));
        let base = Base::hash(&encode(&(
            "the trial of a new committee's key",
            self.transcript,
        )));
        let blinded = BlindedMessage::new(&base, &message, &blinding, &mut rand::thread_rng());
        Trial {
            base,
            blinded,
            message,
            blinding,
        }
    }
}

impl Board {
    /// The context that binds a proof of possession, and an encrypted share, to this board and one
    /// dealer.
    pub(crate) fn dealer_context(&self, dealer: usize) -> Id {
        digest("dealer", &(self.id, dealer))
    }

    /// Reads and checks the first round, which is one deal by each dealer.
    pub(crate) fn deals(&self) -> Result<Deals> {
        let read = |position: usize| self.read_from::<Deal>(self.dealers[position]);
        let deals = self.for_each(&self.dealers, read)?;
        let commitments = self.for_each(&self.dealers, |position| {
            let Deal { commitment, shares } = &deals[position].body;
            require(
                shares.len() == self.note_keys.len(),
                "its deal does not hold one share for each validator",
            )?;
            let context = self.dealer_context(self.dealers[position]);
            let commitment = Commitment::from_bytes(commitment, self.threshold(), &context.0)
                .map_err(refused)?;
            let is_due =
                |former: &FormerKey| former.share_keys[position] == *commitment.dealt_key();
            require(
                self.former.as_ref().is_none_or(is_due),
                "it has dealt another secret than its share of the committee's key",
            )?;
            Ok(commitment)
        })?;
        Ok(Deals {
            signed: deals,
            commitments,
        })
    }

    /// Checks that the author of `confirmation` saw these same deals, or else says who is to blame.
    pub(crate) fn check_confirmation(
        &self,
        confirmation: &Signed<Confirmation>,
        deals: &[Signed<Deal>],
    ) -> Result<()> {
        let (witness, seen) = (self.name(confirmation.author), &confirmation.body.deals);
        require(
            seen.len() == deals.len(),
            format!("{witness}: it does not confirm one deal by each dealer"),
        )?;
        let differing = seen
            .iter()
            .zip(deals)
            .filter(|((id, _), deal)| *id != deal.id());
        let blame = |((id, signature), deal): (&(Id, Bytes<64>), &Signed<Deal>)| {
            let dealer = self.name(deal.author);
            invalid(if self.has_signed::<Deal>(deal.author, id, signature) {
                format!(
                    "{dealer}: it has signed two different deals, the one here and one that \
                     {witness} confirmed"
                )
            } else {
                format!("{witness}: it confirms a deal that {dealer} never signed")
            })
        };
        Error::all(differing.map(blame).collect())
    }

    /// Checks the deals and the confirmations, and works out the committee's keys.
    pub(crate) fn confirmed_committee(&self) -> Result<Committee> {
        let (deals, confirmations) = (self.deals()?, self.read_round::<Confirmation>()?);
        let problems = confirmations
            .iter()
            .filter_map(|one| self.check_confirmation(one, &deals.signed).err());
        Error::all(problems.collect())?;
        let keys = match &self.former {
            None => Commitment::joint_keys(&deals.commitments),
            Some(former) => {
                Commitment::reshared_keys(&deals.commitments, &former.places, self.note_keys.len())
            }
        };
        let (key, share_keys) = keys.map_err(refused)?;
        require(
            self.former.as_ref().is_none_or(|former| former.key == key),
            "the dealers' share keys do not interpolate to the committee's key",
        )?;
        let ids: Vec<_> = deals.signed.iter().map(Signed::id).collect();
        Ok(Committee {
            deals,
            transcript: digest("key generation", &(self.id, ids)),
            key,
            share_keys,
        })
    }

    /// Checks all three rounds: the deals, the confirmations and the test signatures.
    pub(crate) fn committee(&self) -> Result<Committee> {
        let committee = self.confirmed_committee()?;
        let answers = self.read_round::<TestSignature>()?;
        let Trial {
            base,
            blinded,
            message,
            blinding,
        } = committee.trial();
        let shares = self.for_each(&self.validators(), |signer| {
            let share = BlindSignature::from_bytes(&answers[signer].body.0).map_err(refused)?;
            let good = committee.share_keys[signer].verify_blind(&base, &blinded, &share);
            require(
                good,
                "its test signature is not made with its share of the key",
            )
            .map(|()| (signer, share))
        })?;
        let can_sign = |first: usize, count: usize| {
            let signers: Vec<_> = shares
                .iter()
                .cycle()
                .skip(first)
                .take(count)
                .copied()
                .collect();
            BlindSignature::aggregate(&signers).is_ok_and(|joint| {
                committee.key.verify(
                    &message,
                    &joint.unblind(&committee.key, &base, &blinding, &mut rand::thread_rng()),
                )
            })
        };
        let quorum = self.threshold();
        require(
            (0..shares.len()).all(|first| can_sign(first, quorum)),
            "a quorum's test signature is not valid",
        )?;
        require(
            !can_sign(0, quorum - 1),
            "fewer validators than a quorum can sign",
        )
        .map(|()| committee)
    }
}
