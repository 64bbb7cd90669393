//! A validator's three rounds of the key generation. Each message follows from its key and the
//! earlier messages, so a repeated round writes the same file.

use std::path::PathBuf;

use paxpay_blindsig::{Dealing, SecretKey};
use paxpay_protocol::encryption::{NoteKey, encrypt};

use crate::committee::{Confirmation, Deal, Deals, TestSignature, refused};
use crate::exchange::Message;
use crate::{Founder, Role};
use paxpay_client::Result;
use paxpay_client::internal::{invalid, require};

const SHARE_PURPOSE: &str = "dealt share";

impl Founder {
    fn expect_validator(&self) -> Result<()> {
        require(
            self.card().role == Role::Validator,
            "only validators take part in the key generation",
        )
    }

    pub(crate) fn send<T: Message>(&self, body: T) -> Result<PathBuf> {
        let path = self.exchange.round_file::<T>(self.place);
        self.exchange.write(&path, &self.sign(body)).map(|()| path)
    }

    pub(crate) fn dealing(&self, threshold: usize) -> Result<Dealing> {
        let (context, mut drawn) = (self.exchange.dealer_context(self.place), 0u32);
        let draw = || {
            drawn += 1;
            self.key
                .dealing
                .derive_field("coefficient", &(context, threshold, drawn))
        };
        Dealing::new(threshold, &context.0, draw).map_err(refused)
    }

    pub(crate) fn seal_share(&self, validator: usize, share: &SecretKey) -> Result<Vec<u8>> {
        let (context, share) = (self.exchange.dealer_context(self.place), share.to_bytes());
        let seed = self
            .key
            .dealing
            .derive("share's seal", &(context, validator, &*share));
        let recipient = &self.exchange.roster.validators()[validator];
        Ok(encrypt(
            &recipient.note_key,
            SHARE_PURPOSE,
            &context,
            &seed,
            &*share,
        )?)
    }

    pub(crate) fn deal_of(&self, dealing: &Dealing) -> Result<Deal> {
        let shares = self.exchange.for_each_validator(|validator| {
            self.seal_share(validator, &dealing.share(validator))
        })?;
        Ok(Deal {
            commitment: dealing.commitment().to_bytes(),
            shares,
        })
    }

    /// Its share of the committee's key.
    pub(crate) fn share(&self, deals: &Deals) -> Result<SecretKey> {
        let note_key = NoteKey::from_secret(&self.key.dealing);
        let dealt = self.exchange.for_each_validator(|dealer| {
            let sealed = &deals.signed[dealer].body.shares[self.place];
            let opened =
                note_key.decrypt(SHARE_PURPOSE, &self.exchange.dealer_context(dealer), sealed);
            let share = opened
                .and_then(|bytes| SecretKey::from_bytes(bytes.as_slice().try_into().ok()?).ok());
            let bad = |cause| {
                invalid(format!(
                    "the share that it dealt to {} {cause}",
                    self.card().name
                ))
            };
            let share = share.ok_or_else(|| bad("cannot be decrypted"))?;
            let fits = deals.commitments[dealer].is_share(self.place, &share);
            fits.then_some(share)
                .ok_or_else(|| bad("does not match its commitment"))
        })?;
        Ok(SecretKey::sum(&dealt))
    }

    /// The first round: deals a share of its own secret to each validator. Like the other rounds,
    /// it gives the file that all parties must get.
    pub fn deal(&self) -> Result<PathBuf> {
        self.expect_validator()?;
        self.send(self.deal_of(&self.dealing(self.exchange.roster.quorum())?)?)
    }

    /// The second round: checks every deal and its own shares, and confirms them. It never confirms
    /// other deals under the same roster.
    pub fn confirm(&self) -> Result<PathBuf> {
        self.expect_validator()?;
        let deals = self.exchange.deals()?;
        self.share(&deals)?;
        let kept = self.home.join(format!(
            "{}.confirmation",
            self.exchange.roster.fingerprint()
        ));
        if kept.exists() {
            self.exchange
                .check_confirmation(&self.exchange.read(&kept)?, &deals.signed)?;
        }
        let deals = deals
            .signed
            .iter()
            .map(|deal| (deal.id(), deal.signature))
            .collect();
        let confirmation = self.sign(Confirmation { deals });
        self.exchange.write(&kept, &confirmation)?;
        self.send(confirmation.body)
    }

    /// The third round: once all have confirmed the same deals, signs a test message with its
    /// share.
    pub fn test_sign(&self) -> Result<PathBuf> {
        self.expect_validator()?;
        let committee = self.exchange.confirmed_committee()?;
        let trial = committee.trial();
        let answer = self.share(&committee.deals)?.sign(
            &trial.base,
            &trial.blinded,
            &mut rand::thread_rng(),
        );
        self.send(TestSignature(answer.to_bytes()))
    }
}
