//! One party's three rounds of a key generation or a resharing. Each message follows from the
//! party's key and the earlier messages, so a repeated round writes the same file.

use std::path::{Path, PathBuf};

use paxpay_blindsig::{Dealing, SecretKey};
use paxpay_client::{Result, invalid};
use paxpay_protocol::encryption::{NoteKey, encrypt};
use paxpay_protocol::{Bytes, Secret, Signer};

use crate::board::{Board, Message, Signed, fingerprint_of};
use crate::committee::{Committee, Confirmation, Deal, Deals, TestSignature, refused};

const SHARE_PURPOSE: &str = "dealt share";

/// A party, with its secrets.
pub(crate) struct KeyedParty {
    pub(crate) board: Board,
    /// The party's position among the board's parties.
    pub(crate) place: usize,
    pub(crate) signer: Signer,
    /// The secret from which the party derives its deal, and with which it decrypts the shares that
    /// are dealt to it.
    pub(crate) secret: Secret,
    /// In a resharing, a present member's share of the key that is being handed on.
    pub(crate) former_share: Option<SecretKey>,
}

impl KeyedParty {
    pub(crate) fn sign<T: Message>(&self, body: T) -> Signed<T> {
        let unsigned = Signed {
            author: self.place,
            body,
            signature: Bytes([0; 64]),
        };
        Signed {
            signature: self.signer.sign(T::PURPOSE, &self.board.id, &unsigned.id()),
            ..unsigned
        }
    }

    pub(crate) fn send<T: Message>(&self, body: T) -> Result<PathBuf> {
        let path = self.board.round_file::<T>(self.place);
        self.board.write(&path, &self.sign(body)).map(|()| path)
    }

    pub(crate) fn dealing(&self, threshold: usize) -> Result<Dealing> {
        let (context, mut drawn) = (self.board.dealer_context(self.place), 0u32);
        let draw = || {
            drawn += 1;
            self.secret
                .derive_field("coefficient", &(context, threshold, drawn))
        };
        Dealing::of_secret(self.former_share.as_ref(), threshold, &context.0, draw).map_err(refused)
    }

    pub(crate) fn seal_share(&self, validator: usize, share: &SecretKey) -> Result<Vec<u8>> {
        let (context, share) = (self.board.dealer_context(self.place), share.to_bytes());
        let seed = self
            .secret
            .derive("share's seal", &(context, validator, &*share));
        let recipient = &self.board.note_keys[validator];
        Ok(encrypt(recipient, SHARE_PURPOSE, &context, &seed, &*share)?)
    }

    pub(crate) fn deal_of(&self, dealing: &Dealing) -> Result<Deal> {
        let seal = |validator| self.seal_share(validator, &dealing.share(validator));
        Ok(Deal {
            commitment: dealing.commitment().to_bytes(),
            shares: self.board.for_each(&self.board.validators(), seal)?,
        })
    }

    /// Decrypts and checks the shares that were dealt to this party, and combines them into its
    /// share of the committee's key.
    pub(crate) fn share(&self, deals: &Deals) -> Result<SecretKey> {
        let (board, note_key) = (&self.board, NoteKey::from_secret(&self.secret));
        let dealt = board.for_each(&board.dealers, |position| {
            let sealed = &deals.signed[position].body.shares[self.place];
            let opened = note_key.decrypt(
                SHARE_PURPOSE,
                &board.dealer_context(board.dealers[position]),
                sealed,
            );
            let share = opened
                .and_then(|bytes| SecretKey::from_bytes(bytes.as_slice().try_into().ok()?).ok());
            let bad = |cause| {
                invalid(format!(
                    "the share that it dealt to {} {cause}",
                    board.name(self.place)
                ))
            };
            let share = share.ok_or_else(|| bad("cannot be decrypted"))?;
            let fits = deals.commitments[position].is_share(self.place, &share);
            fits.then_some(share)
                .ok_or_else(|| bad("does not match its commitment"))
        })?;
        match &board.former {
            None => Ok(SecretKey::sum(&dealt)),
            Some(former) => SecretKey::reshared(&dealt, &former.places).map_err(refused),
        }
    }

    /// The first round: writes this party's deal.
    pub(crate) fn deal(&self) -> Result<PathBuf> {
        self.send(self.deal_of(&self.dealing(self.board.threshold())?)?)
    }

    /// The second round: checks the deals, and writes this party's confirmation. A copy is kept in
    /// `home`, so that the party never confirms other deals.
    pub(crate) fn confirm(&self, home: &Path) -> Result<PathBuf> {
        let deals = self.board.deals()?;
        self.share(&deals)?;
        let kept = home.join(format!("{}.confirmation", fingerprint_of(&self.board.id)));
        if kept.exists() {
            self.board
                .check_confirmation(&self.board.read(&kept)?, &deals.signed)?;
        }
        let deals = deals
            .signed
            .iter()
            .map(|deal| (deal.id(), deal.signature))
            .collect();
        let confirmation = self.sign(Confirmation { deals });
        self.board.write(&kept, &confirmation)?;
        self.send(confirmation.body)
    }

    /// The third round: writes this party's share of the test signature.
    pub(crate) fn test_sign(&self, committee: &Committee) -> Result<PathBuf> {
        let (trial, share) = (committee.trial(), self.share(&committee.deals)?);
        let answer = share.sign(&trial.base, &trial.blinded, &mut rand::thread_rng());
        self.send(TestSignature(answer.to_bytes()))
    }
}
