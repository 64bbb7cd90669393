//! Notes, which tell a payee of its coin. Notes are padded to one length, so that their size
//! reveals nothing.

use std::io;

use ark_ff::{BigInteger, PrimeField};
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Scalar;

use super::address::Payee;
use super::coin::Coin;
use super::contract::{Contract, EscrowTerms};
use crate::crypto::IssuerKey;
use crate::encryption::{NoteKey, encrypt, pad, unpad};
use crate::values::{Owner, Rho};
use crate::version::Version;
use crate::{Bytes, Error, Id, Secret, digest};

/// The longest memo, in bytes of UTF-8.
pub const MAX_MEMO_BYTES: usize = 128;
const NOTE_PLAINTEXT_BYTES: usize = 8 + 48 + 32 + (4 + MAX_MEMO_BYTES) + (1 + 80);

/// A note as it travels: the encapsulated key, the ciphertext and its tag.
pub type SealedNote = Bytes<{ 32 + NOTE_PLAINTEXT_BYTES + 16 }>;

/// All that a payee needs to find its coin and unblind the signature.
#[derive(Clone, PartialEq, Eq)]
pub struct Note {
    version: Version,
    /// The coin's value.
    pub value: u64,
    /// The coin's `rho`.
    pub rho: Rho,
    blinding: [u8; 32],
    /// Up to [`MAX_MEMO_BYTES`] of the sender's text.
    pub memo: String,
    /// Where the sender wants refunds. It is the sender's word, and no proof of who paid.
    pub reply_to: Option<Payee>,
    /// The payer and the contract's terms, if the coin is in escrow. In the encoding, they replace
    /// the blinding factor, the memo and the reply address.
    escrow: Option<Box<(Owner, EscrowTerms)>>,
}

/// This bit is set in the last byte of the encoded `rho` if the coin is in escrow. No field element
/// has that bit, so a wallet that knows nothing of escrow takes the note for a damaged one.
const IN_ESCROW: u8 = 0x80;

fn bytes_of(blinding: &Scalar) -> [u8; 32] {
    let bytes = blinding.into_bigint().to_bytes_le();
    std::array::from_fn(|place| bytes[place])
}

impl Note {
    pub(crate) fn new(
        value: u64,
        rho: Rho,
        blinding: &Scalar,
        memo: &str,
        reply_to: Option<Payee>,
    ) -> Result<Self, Error> {
        let cause = format!(
            "it has {} bytes, and at most {MAX_MEMO_BYTES} fit",
            memo.len()
        );
        Error::unless(memo.len() <= MAX_MEMO_BYTES, "memo", cause)?;

        Ok(Self {
            version: Version::FIRST,
            value,
            rho,
            blinding: bytes_of(blinding),
            memo: memo.to_owned(),
            reply_to,
            escrow: None,
        })
    }

    /// The note for an escrow coin. Such a note has no room for a blinding factor, so the factor is
    /// derived from `rho`.
    pub(crate) fn of_escrow(value: u64, rho: Rho, payer: Owner, terms: EscrowTerms) -> Self {
        let blinding: Scalar =
            Secret(digest("escrow blinding", &rho).0).derive_field("blinding", &());
        Self {
            version: Version::FIRST,
            value,
            rho,
            blinding: bytes_of(&blinding),
            memo: String::new(),
            reply_to: None,
            escrow: Some(Box::new((payer, terms))),
        }
    }

    /// Whether the note's coin is in escrow, and so is not yet a payment.
    pub fn is_escrow(&self) -> bool {
        self.escrow.is_some()
    }

    /// The contract that the note's coin is locked under, if any. `payee` is the wallet that the
    /// note was sent to.
    pub fn contract(&self, payee: Payee) -> Option<Contract> {
        let (payer, terms) = **self.escrow.as_ref()?;
        Some(Contract::new(payer, payee, self.value, terms, self.rho))
    }

    /// The factor that blinds the coin.
    pub fn blinding(&self) -> Scalar {
        Scalar::from_le_bytes_mod_order(&self.blinding)
    }

    /// The coin that the note describes, given the `owner` that the note was sent to. The result is
    /// meaningless for an escrow's note, so check [`Note::is_escrow`] first.
    pub fn coin(&self, owner: Owner) -> Coin {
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
        let plaintext = pad(self, NOTE_PLAINTEXT_BYTES, "note")?;
        Bytes::from_slice(&encrypt(to, "note", network, seed, &plaintext)?, "note")
    }

    /// The note, if it was encrypted to this key, is well formed, and has a known version.
    pub fn open(key: &NoteKey, network: &Id, sealed: &SealedNote) -> Option<Self> {
        let note: Self = unpad(&key.decrypt("note", network, &sealed.0)?)?;
        note.is_readable().then_some(note)
    }

    /// Whether a wallet accepts this note from the logs: its version must be known, and its memo
    /// must not be too long.
    pub(crate) fn is_readable(&self) -> bool {
        self.version == Version::FIRST && self.memo.len() <= MAX_MEMO_BYTES
    }

    /// Opens a redemption's note, which may be encrypted to a former key of the issuer's.
    pub fn open_as_issuer(key: &IssuerKey, network: &Id, sealed: &SealedNote) -> Option<Self> {
        key.note_keys()
            .find_map(|key| Self::open(&key, network, sealed))
    }
}

impl BorshSerialize for Note {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        if let Some(escrow) = &self.escrow {
            let mut rho = self.rho.to_bytes();
            rho[47] |= IN_ESCROW;
            return (self.value, rho, escrow).serialize(writer);
        }
        (self.value, self.rho, self.blinding, &self.memo).serialize(writer)?;
        self.version.write_before(&self.reply_to, writer)
    }
}

impl BorshDeserialize for Note {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (value, mut rho) = <(u64, [u8; 48])>::deserialize_reader(reader)?;
        let is_escrow = rho[47] & IN_ESCROW != 0;
        rho[47] &= !IN_ESCROW;
        let rho = Rho::from_slice(&rho, "field element").map_err(io::Error::other)?;
        if is_escrow {
            let (payer, terms) = BorshDeserialize::deserialize_reader(reader)?;
            return Ok(Self::of_escrow(value, rho, payer, terms));
        }
        let (blinding, memo) = BorshDeserialize::deserialize_reader(reader)?;
        let (version, reply_to) = Version::read_before(reader)?;
        Ok(Self {
            version,
            value,
            rho,
            blinding,
            memo,
            reply_to,
            escrow: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_of_a_later_version_or_with_too_long_a_memo_is_not_read() {
        let (secret, network) = (Secret([1; 32]), Bytes([2; 32]));
        let key = NoteKey::from_secret(&secret);
        let plain = Note::new(5, Rho::default(), &Scalar::from(3u8), "lunch", None).unwrap();
        let later = Note {
            version: Version::new(2).unwrap(),
            ..plain.clone()
        };
        let wordy = Note {
            memo: "a".repeat(MAX_MEMO_BYTES + 1),
            ..plain.clone()
        };
        for (note, is_read) in [(plain, true), (later, false), (wordy, false)] {
            let sealed = note.seal(&key.public(), &network, &secret).unwrap();
            assert_eq!(note.is_readable(), is_read);
            assert!(Note::open(&key, &network, &sealed) == is_read.then_some(note));
        }
    }
}
