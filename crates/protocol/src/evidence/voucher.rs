//! Evidence of one payment, which needs no validator to check: in the clear it is a proof of
//! payment, and encrypted to the payee it is a token.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Signature;
use zeroize::Zeroizing;

use crate::armor::Armored;
use crate::committee::CheckedNetwork;
use crate::crypto::hashes;
use crate::drafting::Draft;
use crate::encryption::{NoteKey, encrypt};
use crate::money::{Coin, Note, Payee, Signed};
use crate::requests::{Body, Certificate, base};
use crate::{Bytes, Error, Id, Secret, decode, encode};

/// Shows that one output of a certified request is a coin for `payee`, and what its note says. The
/// payee can claim the coin from it. It says nothing of the other outputs, and of the sender only
/// what the note does: the memo, and the reply address if there is one.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Voucher {
    body: Body,
    /// The index of the payment among the request's outputs.
    pub output: u8,
    /// The wallet that was paid.
    pub payee: Payee,
    /// The note that the payee was sent, in the clear.
    pub note: Note,
    /// The seed of the note's encryption, with which anyone can encrypt the note again and compare
    /// the result with the request's.
    note_seed: Secret,
    /// The committee's signature on the coin. It is not re-randomised, so that its base ties the
    /// coin to the request.
    signature: Bytes<{ Signature::BYTES }>,
    certificate: Certificate,
}

impl Armored for Voucher {
    const KIND: &'static str = "proof of payment";
}

impl Voucher {
    /// The voucher for the payment to `payee` in slot `output` of a finished request.
    pub fn new(
        draft: &Draft,
        output: u8,
        payee: Payee,
        signature: Bytes<{ Signature::BYTES }>,
        certificate: Certificate,
    ) -> Result<Self, Error> {
        let note = draft
            .notes
            .get(usize::from(output))
            .ok_or_else(|| Error::invalid(Self::KIND, "there is no such payment"))?;
        let note_seed = Draft::note_seed(&draft.secret, output.into(), &payee, note);
        Ok(Self {
            body: draft.body.clone(),
            output,
            payee,
            note: note.clone(),
            note_seed,
            signature,
            certificate,
        })
    }

    /// Checks the certificate, the note and the coin's signature, and returns the request's id and
    /// the coin.
    pub fn verify(&self, network: &CheckedNetwork) -> Result<(Id, Signed<Coin>), Error> {
        let (id, output) = (self.body.id(network.id()), usize::from(self.output));
        self.certificate.verify(network, &id)?;
        Error::unless(
            !self.note.is_escrow(),
            Self::KIND,
            "its coin is in escrow, and no payment yet",
        )?;
        // Without this check, a voucher could prove a payment that the payee's wallet ignores in
        // the logs.
        Error::unless(
            self.note.is_readable(),
            Self::KIND,
            "no wallet would read its note",
        )?;
        let sealed = self
            .note
            .seal(&self.payee.note_key, network.id(), &self.note_seed)?;
        Error::unless(
            self.body.notes.get(output) == Some(&sealed),
            Self::KIND,
            "its note is not the request's",
        )?;
        let signed = Signed {
            coin: self.note.coin(self.payee.owner),
            signature: self.signature,
        };
        let signature = signed.signature()?;
        let valid = signature.has_base(&base(&id, output))
            && network
                .committee()
                .verify(&hashes::message(signed.coin.digest()), &signature);
        Error::unless(
            valid,
            Self::KIND,
            "the committee did not sign its coin in that request",
        )?;
        Ok((id, signed))
    }

    /// Encrypts the voucher to the payee.
    pub fn to_token(&self, network: &Id) -> Result<Token, Error> {
        let plaintext = Zeroizing::new(encode(self));
        encrypt(
            &self.payee.note_key,
            Token::KIND,
            network,
            &self.note_seed.derive("token", &*plaintext),
            &plaintext,
        )
        .map(Token)
    }
}

/// A [`Voucher`] that only its payee can read.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Token(Vec<u8>);

impl Armored for Token {
    const KIND: &'static str = "token";
}

impl Token {
    /// Decrypts the voucher. The caller must still check it with [`Voucher::verify`].
    pub fn open(&self, key: &NoteKey, network: &Id) -> Result<Voucher, Error> {
        let plaintext = key.decrypt(Self::KIND, network, &self.0);
        decode(
            &plaintext.ok_or_else(|| Error::invalid(Self::KIND, "it is for another wallet"))?,
            Self::KIND,
        )
    }
}
