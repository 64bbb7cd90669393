//! A wallet's keys, all derived from one seed and the network's id.

use borsh::{BorshDeserialize, BorshSerialize};
use zeroize::Zeroizing;

use crate::address::{Address, Payee};
use crate::armor::Armored;
use crate::encryption::NoteKey;
use crate::network::NetworkTag;
use crate::{Bytes, Element, Field, Id, Secret, hashes};

/// The right to spend.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct SpendingKey(Secret);

impl SpendingKey {
    /// The key that a BIP-39 seed has on one network.
    pub fn from_seed(seed: &[u8; 64], network: &Id) -> Self {
        Self(
            Secret(blake3::derive_key("paxpay 1 wallet seed", seed))
                .derive("spending key", network),
        )
    }

    /// `ask`, the secret behind the address and the serials.
    pub fn ask(&self) -> Zeroizing<Field> {
        Zeroizing::new(self.0.derive_field("ask", &()))
    }

    /// The key that reads all that this one spends and receives.
    pub fn viewing_key(&self) -> ViewingKey {
        ViewingKey {
            owner: Element(hashes::owner(*self.ask())),
            secret: self.0.derive("viewing key", &()),
        }
    }
}

/// Reads everything and spends nothing.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ViewingKey {
    owner: Element,
    pub(crate) secret: Secret,
}

impl Armored for ViewingKey {
    const KIND: &'static str = "viewing key";
}

impl ViewingKey {
    /// `apk`.
    pub fn owner(&self) -> Element {
        self.owner
    }

    /// Opens the notes that others send.
    pub fn note_key(&self) -> NoteKey {
        NoteKey::from_secret(&self.secret)
    }

    /// Seals and opens the notes to oneself.
    pub fn self_note_key(&self) -> Secret {
        self.secret.derive("self note key", &())
    }

    /// The wallet's public keys.
    pub fn payee(&self) -> Payee {
        Payee {
            owner: self.owner,
            note_key: self.note_key().public(),
        }
    }

    /// The wallet's address.
    pub fn address(&self, network: &Id) -> Address {
        Address::new(NetworkTag::of(network), self.payee())
    }

    /// What is kept of an idempotency key.
    pub fn hash_idempotency_key(&self, key: &str) -> Bytes<32> {
        self.secret.tag("idempotency key", &key)
    }
}
