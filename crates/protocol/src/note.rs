//! Notes, which tell a payee of its coin. All have one length.

use ark_ff::{BigInteger, PrimeField};
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Scalar;

use crate::address::Payee;
use crate::coin::Coin;
use crate::encryption::{NoteKey, encrypt, pad, unpad};
use crate::{Bytes, Element, Error, Id, Secret};

/// The longest memo, in bytes of UTF-8.
pub const MAX_MEMO_BYTES: usize = 128;
const NOTE_PLAINTEXT_BYTES: usize = 8 + 48 + 32 + (4 + MAX_MEMO_BYTES) + (1 + 80);

/// A [`Note`] as it travels: the encapsulated key, the ciphertext and its tag.
pub type SealedNote = Bytes<{ 32 + NOTE_PLAINTEXT_BYTES + 16 }>;

/// All that a payee needs to find its coin and unblind the signature.
#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Note {
    /// The coin's value.
    pub value: u64,
    /// The coin's `rho`.
    pub rho: Element,
    blinding: [u8; 32],
    /// Up to [`MAX_MEMO_BYTES`] of the sender's text.
    pub memo: String,
    /// Where the sender wants refunds. It is the sender's word, and no proof of who paid.
    pub reply_to: Option<Payee>,
}

impl Note {
    pub(crate) fn new(
        value: u64,
        rho: Element,
        blinding: &Scalar,
        memo: &str,
        reply_to: Option<Payee>,
    ) -> Result<Self, Error> {
        let cause = format!(
            "it has {} bytes, and at most {MAX_MEMO_BYTES} fit",
            memo.len()
        );
        Error::unless(memo.len() <= MAX_MEMO_BYTES, "memo", cause)?;
        let bytes = blinding.into_bigint().to_bytes_le();
        Ok(Self {
            value,
            rho,
            blinding: std::array::from_fn(|i| bytes[i]),
            memo: memo.to_owned(),
            reply_to,
        })
    }

    /// The factor that blinds the coin.
    pub fn blinding(&self) -> Scalar {
        Scalar::from_le_bytes_mod_order(&self.blinding)
    }

    /// The coin that the note describes, for the wallet that it was sent to.
    pub fn coin(&self, owner: Element) -> Coin {
        Coin {
            is_change: false,
            value: self.value,
            owner,
            rho: self.rho,
        }
    }

    pub(crate) fn seal(
        &self,
        to: &Bytes<32>,
        network: &Id,
        seed: &Secret,
    ) -> Result<SealedNote, Error> {
        Bytes::from_slice(
            &encrypt(
                to,
                "note",
                network,
                seed,
                &pad(self, NOTE_PLAINTEXT_BYTES, "note")?,
            )?,
            "note",
        )
    }
}

impl NoteKey {
    /// The note, if it was encrypted to this key and is well formed.
    pub fn open(&self, network: &Id, sealed: &SealedNote) -> Option<Note> {
        unpad::<Note>(&self.decrypt("note", network, &sealed.0)?)
            .filter(|note| note.memo.len() <= MAX_MEMO_BYTES)
    }
}
