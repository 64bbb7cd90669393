//! The issuer's books, which it keeps from the logs: redemptions, and the supply.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::live::{
    Action, Answer, Body, Certificate, Era, Note, Purpose, Request, signed_by,
};
use paxpay_rpc::live::{Content, Depth};
use serde::Serialize;

use super::Issuer;
use crate::findings::{Interest, Sift, Sighting, drain};
use crate::payment::discreet_debug;
use crate::scan::{Scanned, follow_logs};
use crate::vault::{Transaction, Vault, record};
use crate::{Amount, ErrorKind, Id, Result};
use paxpay_client::internal::Answers;

const CERTIFIED: u8 = 1;

/// A mint or a redemption seen in the logs.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Movement {
    id: Id,
    minted: u64,
    redeemed: u64,
    /// Where a redemption is to be paid, if its note could be read.
    destination: Option<String>,
    answers: Answers,
    certified: bool,
    settled: bool,
    /// It was in the logs before this register began, so a lost one may have settled it.
    doubtful: bool,
}
record!(
    Movement,
    "movement",
    1,
    |this| -> Id { this.id },
    u8::from(this.certified)
);

impl Movement {
    /// Whether this committee has made it final. An earlier one's keys may have been stolen since.
    fn is_vouched_for(&self, era: Era) -> bool {
        self.certified && (era.number() == 1 || self.answers.count_in(era) >= era.quorum())
    }
}

/// Present once the register has read the logs to their end.
#[derive(BorshSerialize, BorshDeserialize)]
struct Begun;

record!(Begun, "begun", 1, |_| -> () {});

/// Money that a holder has given back, for the issuer to pay out by other means.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Redemption {
    /// The final transfer that gave it back.
    pub id: Id,
    /// How much.
    pub amount: Amount,
    /// The holder's words on where to pay; none if its note cannot be read.
    pub to: Option<String>,
    /// Whether [`Issuer::settle`] has been called for it.
    pub settled: bool,
}
discreet_debug!(Redemption, id, settled);

/// The money in circulation, from certified requests alone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Supply {
    /// Minted less redeemed.
    pub supply: Amount,
    /// All that was ever minted.
    pub minted: Amount,
    /// All that was ever redeemed.
    pub redeemed: Amount,
}

/// A claim that is stored, and that its caller has not heard of yet. If the caller is dropped
/// first, nobody will pay the redemption out, so dropping this takes the claim back.
struct UndeliveredClaim(Option<(Arc<Vault>, Id)>);

impl Drop for UndeliveredClaim {
    fn drop(&mut self) {
        let Some((register, id)) = self.0.take() else {
            return;
        };
        let undone = register.write(|store| match store.get::<Movement>(&id)? {
            Some(movement) => store.put(&Movement {
                settled: false,
                ..movement
            }),
            None => Ok(()),
        });
        if let Err(error) = undone {
            tracing::error!(%id, %error, "a redemption stays marked as settled, and was not paid");
        }
    }
}

/// What a request mints, and what it redeems.
fn public_amounts(body: &Body) -> (u64, u64) {
    match &body.action {
        Action::Mint(mint) => (mint.amount, 0),
        Action::Transfer(transfer) => (0, transfer.redeemed),
        Action::Register(_) | Action::Claim(_) => (0, 0),
    }
}

/// Picks out the requests that change the supply.
struct PublicAmounts;

impl Sift for PublicAmounts {
    fn depth(&self) -> Depth {
        Depth::Whole
    }

    fn sift(&mut self, content: &Content) -> Result<Interest> {
        Ok(match content {
            Content::Whole(request) if public_amounts(&request.body) != (0, 0) => Interest::Wanted,
            _ => Interest::None,
        })
    }

    /// Each committee has to vouch for a redemption anew.
    fn has_loose_ends(&self, _: &Transaction, _: Era) -> Result<bool> {
        Ok(true)
    }
}

impl Issuer {
    /// Reads the logs if the register never has, so that it knows what is older than itself.
    pub(super) async fn begin_books(&self) -> Result<()> {
        if self
            .read(|_, store| store.get::<Begun>(&()))
            .await?
            .is_none()
        {
            self.certified_movements().await?;
        }
        Ok(())
    }

    /// Keeps a lying validator from filling the register with inventions.
    fn is_genuine(&self, request: &Request, id: &Id) -> bool {
        let file = self.network.file();
        match &request.issuer_signature {
            Some(signature) => {
                signed_by(file.issuer_keys(), Purpose::Mint, file.id(), id, signature)
            }
            None => self.network.verifiers().is_proved(file, request, id),
        }
    }

    fn take_in(&self, store: &Transaction, sighting: Sighting) -> Result<()> {
        let (Content::Whole(request), Some(answer)) = (&sighting.content, sighting.listed.answer())
        else {
            return Ok(());
        };
        let (file, body) = (self.network.file(), &request.body);
        let id = body.id(file.id());
        let ((minted, redeemed), has_begun) =
            (public_amounts(body), store.get::<Begun>(&())?.is_some());
        let mut movement = store.get(&id)?.unwrap_or_else(|| {
            let note = body
                .notes
                .first()
                .filter(|_| redeemed > 0)
                .and_then(|note| Note::open_as_issuer(&self.key, file.id(), note));
            Movement {
                id,
                minted,
                redeemed,
                destination: note.map(|note| note.memo),
                answers: Answers::default(),
                certified: false,
                settled: false,
                doubtful: !has_begun,
            }
        });
        if movement.answers.count() == 0 && !self.is_genuine(request, &id) {
            return Ok(());
        }
        if movement.is_vouched_for(file.era())
            || !movement
                .answers
                .insert(file, &id, sighting.validator, answer)
        {
            return Ok(());
        }
        let is_valid = |certificate: &Certificate| {
            certificate.era(file) == file.era_of(sighting.validator)
                && certificate.verify(file, &id).is_ok()
        };
        let receipts = sighting
            .listed
            .certificate
            .filter(is_valid)
            .unwrap_or_default();
        for (signer, receipt) in receipts.0 {
            let shares = Vec::new();
            movement
                .answers
                .insert(file, &id, signer, Answer { shares, receipt });
        }
        movement.certified |= movement.answers.certificate(file).is_some();
        store.put(&movement)
    }

    async fn certified_movements(&self) -> Result<Vec<Movement>> {
        let (committee, grace) = (self.network.committee(), self.network.settings().grace());
        while let Scanned::LaterEra =
            follow_logs(committee, &self.register, grace, PublicAmounts).await?
        {}
        self.offload(|issuer| {
            drain(&issuer.register, |store, sighting| {
                issuer.take_in(store, sighting)
            })?;
            issuer
                .register
                .write(|store| store.put_new(&Begun).and_then(|_| store.all(CERTIFIED)))
        })
        .await
    }

    fn redemption(&self, movement: Movement) -> Redemption {
        Redemption {
            id: movement.id,
            amount: self.network.currency().amount(movement.redeemed),
            to: movement.destination,
            settled: movement.settled,
        }
    }

    /// Every final redemption, oldest first.
    pub async fn redemptions(&self) -> Result<Vec<Redemption>> {
        let movements = self.certified_movements().await?.into_iter();
        Ok(movements
            .filter(|movement| movement.redeemed > 0)
            .map(|movement| self.redemption(movement))
            .collect())
    }

    /// Claims a redemption for paying out. It succeeds once per id: pay only after it has. A call
    /// that is dropped before it returns claims nothing.
    pub async fn settle(&self, id: Id) -> Result<Redemption> {
        self.claim(id, false).await
    }

    /// Like [`Issuer::settle`], for a redemption that is older than the register. Call it only if
    /// other books show that it was never paid out.
    pub async fn settle_unpaid(&self, id: Id) -> Result<Redemption> {
        self.claim(id, true).await
    }

    async fn claim(&self, id: Id, known_unpaid: bool) -> Result<Redemption> {
        self.certified_movements().await?;
        let era = self.network.file().era();
        let claim = move |store: &Transaction| {
            let movement = store
                .get::<Movement>(&id)?
                .filter(|movement| movement.certified && movement.redeemed > 0);
            let mut movement = movement
                .ok_or_else(|| ErrorKind::NotFound.because("no final redemption has that id"))?;
            if !movement.settled && !movement.is_vouched_for(era) {
                return Err(ErrorKind::Unavailable.because(
                    "only a former committee has signed that redemption so far; do not pay it yet",
                ));
            }
            if movement.doubtful && !movement.settled && !known_unpaid {
                return Err(ErrorKind::AlreadyExists.because(
                    "that redemption is older than the register beside this key, and may have \
                     been paid. Put the original register back or, if your books show it unpaid, \
                     settle it with --unpaid",
                ));
            }
            if std::mem::replace(&mut movement.settled, true) {
                return Err(ErrorKind::AlreadyExists
                    .because("that redemption was settled before; do not pay it again"));
            }
            store.put(&movement).map(|()| movement)
        };
        let claimed = self.offload(move |issuer| {
            let movement = issuer.register.write(claim)?;
            Ok((
                movement,
                UndeliveredClaim(Some((issuer.register.clone(), id))),
            ))
        });
        let (movement, mut undelivered) = claimed.await?;
        undelivered.0 = None;
        Ok(self.redemption(movement))
    }

    /// Totals the supply from the logs.
    pub async fn supply(&self) -> Result<Supply> {
        let movements = self.certified_movements().await?;
        let total = |of: fn(&Movement) -> u64| {
            movements
                .iter()
                .map(|movement| u128::from(of(movement)))
                .sum::<u128>()
        };
        let (minted, redeemed) = (
            total(|movement| movement.minted),
            total(|movement| movement.redeemed),
        );
        let behind = || {
            ErrorKind::Unavailable
                .because("the logs that answered lack some mints' certificates; try again")
        };
        let [supply, minted, redeemed] = [
            minted.checked_sub(redeemed).ok_or_else(behind)?,
            minted,
            redeemed,
        ]
        .map(|units| self.network.currency().amount(units));
        Ok(Supply {
            supply,
            minted,
            redeemed,
        })
    }
}
