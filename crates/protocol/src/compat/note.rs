//! Notes, which tell a payee of its coin. All have one length.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Scalar;

use super::address::Payee;
use super::coin::Coin;
use super::convert::{Released, recast, twins};
use crate::encryption::NoteKey;
pub use crate::live::{MAX_MEMO_BYTES, SealedNote};
use crate::{Element, Id, live};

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

twins!(Note);

impl Note {
    /// The factor that blinds the coin.
    pub fn blinding(&self) -> Scalar {
        self.to_live().blinding()
    }

    /// The coin that the note describes, for the wallet that it was sent to.
    pub fn coin(&self, owner: Element) -> Coin {
        recast(&self.to_live().coin(recast(&owner)))
    }
}

impl NoteKey {
    /// The note, if it was encrypted to this key and is well formed.
    pub fn open(&self, network: &Id, sealed: &SealedNote) -> Option<Note> {
        Note::from_live(&live::Note::open(self, network, sealed)?).ok()
    }
}
