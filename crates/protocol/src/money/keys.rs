//! A wallet's keys, all derived from one seed and the network's id.

use borsh::{BorshDeserialize, BorshSerialize};
use zeroize::Zeroizing;

use super::address::{Address, Payee};
use crate::armor::{Armored, NetworkTag};
use crate::crypto::{VerdictSecret, hashes};
use crate::encryption::NoteKey;
use crate::values::Owner;
use crate::{Bytes, Field, Id, Secret};

/// A wallet's root secret on one network. It can spend the wallet's coins, and the wallet's other
/// keys are derived from it.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct SpendingKey(Secret);

impl SpendingKey {
    /// Derives the key from a BIP-39 seed. One seed gives unrelated keys on different networks.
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

    /// The key that signs the verdicts by which this wallet concedes an escrow to the other party.
    pub fn verdict_secret(&self) -> VerdictSecret {
        VerdictSecret(self.0.derive("verdicts", &()))
    }

    /// The key that reads all that this one spends and receives.
    pub fn viewing_key(&self) -> ViewingKey {
        ViewingKey {
            owner: Owner::from_field(hashes::owner(*self.ask())),
            secret: self.0.derive("viewing key", &()),
        }
    }
}

/// A key that can read all of a wallet's payments, but cannot spend.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ViewingKey {
    owner: Owner,
    pub(crate) secret: Secret,
}

impl Armored for ViewingKey {
    const KIND: &'static str = "viewing key";
}

impl ViewingKey {
    /// The wallet's `apk`, which its coins name as their owner.
    pub fn apk(&self) -> Owner {
        self.owner
    }

    /// The key that decrypts the notes that others send to the wallet.
    pub fn note_key(&self) -> NoteKey {
        NoteKey::from_secret(&self.secret)
    }

    /// The symmetric key for the wallet's notes to itself, which hold the plans of its transfers.
    pub fn self_note_key(&self) -> Secret {
        self.secret.derive("self note key", &())
    }

    /// The wallet's public keys.
    pub fn public_keys(&self) -> Payee {
        Payee {
            owner: self.owner,
            note_key: self.note_key().public(),
        }
    }

    /// The wallet's address.
    pub fn address(&self, network: &Id) -> Address {
        Address::new(NetworkTag::of(network), self.public_keys())
    }

    /// A secret that is no part of the protocol, and differs for each `purpose`.
    pub fn secret_for(&self, purpose: &str) -> Secret {
        self.secret.derive("application's secret", &purpose)
    }

    /// The keyed hash that a plan keeps in place of a caller's idempotency key.
    pub fn hash_idempotency_key(&self, key: &str) -> Bytes<32> {
        self.secret.tag("idempotency key", &key)
    }
}
