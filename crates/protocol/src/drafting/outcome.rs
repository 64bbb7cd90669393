//! The mint by which the issuer decides a redemption.
//!
//! Validators accept only one mint for each reference. So a reference that is derived from the
//! redemption acts as a lock, which lets the redemption be decided only once. A settlement mints
//! nothing under that reference, and a rejection mints the money again.

use borsh::{BorshDeserialize, BorshSerialize};

use super::draft::{Draft, PaymentSlot};
use crate::crypto::IssuerKey;
use crate::encryption::NoteKey;
use crate::money::Payee;
use crate::relations::FirstRelation;
use crate::requests::{Action, Mint};
use crate::values::Owner;
use crate::{Bytes, Error, Id};

/// Everything that determines the mint by which the issuer decides a redemption.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct OutcomePlan {
    /// The id of the transfer that made the redemption.
    pub redemption: Id,
    /// The round, which enters the mint's reference. Round 0 decides the redemption. Later rounds
    /// serve to resume a settlement that was interrupted, or to return a payout that bounced.
    pub round: u32,
    /// A random value, which makes this mint differ from any that a copy of the issuer's register
    /// would send. Such a copy then meets the lock, instead of succeeding with a repeat.
    pub nonce: Bytes<16>,
    /// The holder, if its address is known.
    pub to: Option<Payee>,
    /// The amount to mint for the holder, which is zero in a settlement.
    pub amount: u64,
    /// What the holder is told.
    pub memo: String,
}

impl OutcomePlan {
    /// The reference of every mint for this round of a redemption.
    pub fn reference(key: &IssuerKey, redemption: &Id, round: u32, network: &Id) -> Bytes<32> {
        key.0
            .first()
            .tag("redemption outcome", &(network, redemption, round))
    }

    /// Drafts the mint. The same plan gives the same request, so a retry is safe.
    pub fn draft(&self, key: &IssuerKey, network: &Id) -> Result<Draft, Error> {
        let secret = key.0.first().derive("outcome", &(network, self));
        let action = Action::Mint(Mint {
            amount: self.amount,
            reference: Self::reference(key, &self.redemption, self.round, network),
        });
        Error::unless(
            self.to.is_some() || self.amount == 0,
            "mint",
            "it has no recipient",
        )?;
        let nobody = || Payee {
            owner: Owner::from_field(secret.derive_field("owner", &())),
            note_key: NoteKey::from_secret(&secret).public(),
        };
        let slot = PaymentSlot::new(self.to.unwrap_or_else(nobody), self.amount, &self.memo);
        let context = secret.tag("context", &());
        Draft::new(
            &FirstRelation,
            &secret,
            action,
            &[slot],
            Vec::new(),
            context,
            network,
        )
    }
}
