//! The mint by which the issuer decides a redemption.
//!
//! Validators accept one mint for each reference. So a reference that follows from the redemption is a
//! lock, which any validator since the first release keeps. Settling mints nothing under it, and
//! rejecting mints the money again.

use borsh::{BorshDeserialize, BorshSerialize};

use super::draft::{Draft, PaymentSlot};
use crate::crypto::IssuerKey;
use crate::encryption::NoteKey;
use crate::money::Payee;
use crate::relations::FirstRelation;
use crate::requests::{Action, Mint};
use crate::values::Owner;
use crate::{Bytes, Error, Id};

/// All that such a mint follows from.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct OutcomePlan {
    /// The transfer that redeemed.
    pub redemption: Id,
    /// Round 0 decides. A later one is taken only to go on with a settlement that was interrupted.
    pub round: u32,
    /// Makes it differ from what any copy of the issuer's register would send.
    pub nonce: Bytes<16>,
    /// The holder, if its address is known.
    pub to: Option<Payee>,
    /// Zero in a settlement.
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

    /// The mint. A repeat is the same request.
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
