//! Evidence of one payment, which needs no validator to check: in the clear it is a proof of
//! payment, and encrypted to the payee it is a token.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Signature;

use super::address::Payee;
use super::certificate::Certificate;
use super::coin::{Coin, Signed};
use super::convert::{Released, armored, recast, twins};
use super::draft::Draft;
use super::network::Network;
use super::note::Note;
use super::request::Body;
use crate::encryption::NoteKey;
use crate::{Bytes, Error, Id, Secret, live};

/// Shows that one output of a certified request is a coin for `payee`, and what its note says. The
/// payee can claim the coin from it. It says nothing of the other outputs, and of the sender only
/// what the note does: the memo, and the reply address if there is one.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Voucher {
    body: Body,
    /// The output's number.
    pub output: u8,
    /// Who was paid.
    pub payee: Payee,
    /// What they were told.
    pub note: Note,
    /// Lets anyone encrypt the note again and compare.
    note_seed: Secret,
    /// Not re-randomised, so that its base ties the coin to the request.
    signature: Bytes<{ Signature::BYTES }>,
    certificate: Certificate,
}

/// A [`Voucher`] that only its payee can read.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Token(Vec<u8>);

twins!(Voucher, Token);
armored!(Voucher, Token);

impl Voucher {
    /// The voucher for the payment to `payee` in slot `output` of a finished request.
    pub fn new(
        draft: &Draft,
        output: u8,
        payee: Payee,
        signature: Bytes<{ Signature::BYTES }>,
        certificate: Certificate,
    ) -> Result<Self, Error> {
        let (draft, payee, certificate) = (draft.to_live(), payee.to_live(), certificate.to_live());
        Self::from_live(&live::Voucher::new(
            &draft,
            output,
            payee,
            signature,
            certificate,
        )?)
    }

    /// Checks all of it, and returns the request's id and the coin.
    pub fn verify(&self, network: &Network) -> Result<(Id, Signed<Coin>), Error> {
        Ok(recast(&self.to_live().verify(network)?))
    }

    /// Encrypts it to the payee.
    pub fn to_token(&self, network: &Id) -> Result<Token, Error> {
        Token::from_live(&self.to_live().to_token(network)?)
    }
}

impl Token {
    /// The voucher inside, which is still to be verified.
    pub fn open(&self, key: &NoteKey, network: &Id) -> Result<Voucher, Error> {
        Voucher::from_live(&self.to_live().open(key, network)?)
    }
}
