//! The requests for a deposit and for its refund. Each follows from its arguments alone, so a repeat is the same request.

use super::draft::{Draft, PaymentSlot};
use crate::encryption::NoteKey;
use crate::money::{Payee, ViewingKey};
use crate::relations::FirstRelation;
use crate::requests::{Action, Deposit, DepositName};
use crate::values::Owner;
use crate::{Error, Id, Secret, digest};

fn mint(secret: &Secret, action: Action, slot: PaymentSlot, network: &Id) -> Result<Draft, Error> {
    let context = secret.tag("context", &());
    Draft::new(
        &FirstRelation,
        secret,
        action,
        &[slot],
        Vec::new(),
        context,
        network,
    )
}

impl Draft {
    /// Drafts the mint of a deposit, for the wallet with this key.
    pub fn deposit(deposit: Deposit, key: &ViewingKey, network: &Id) -> Result<Self, Error> {
        let memo = format!("deposit from {}", deposit.name.depositor);
        let slot = PaymentSlot::new(key.public_keys(), deposit.amount, &memo);
        mint(
            &key.secret.derive("deposit", &deposit),
            Action::Deposit(deposit),
            slot,
            network,
        )
    }

    /// Drafts the refund of a deposit, which mints nothing, for nobody. Its secret is public.
    pub fn refund(name: DepositName, network: &Id) -> Result<Self, Error> {
        let secret = Secret(digest("refund of a deposit", &(network, name)).0);
        let nobody = Payee {
            owner: Owner::from_field(secret.derive_field("owner", &())),
            note_key: NoteKey::from_secret(&secret).public(),
        };
        mint(
            &secret,
            Action::Refund(name),
            PaymentSlot::new(nobody, 0, ""),
            network,
        )
    }
}
