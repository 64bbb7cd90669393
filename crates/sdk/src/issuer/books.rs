//! The issuer's books, which it keeps from the logs: redemptions, and the supply.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::authority::{Purpose, signed_by};
use paxpay_protocol::certificate::LogEntry;
use paxpay_protocol::request::Action;
use serde::Serialize;

use super::Issuer;
use crate::network::Answers;
use crate::payment::discreet_debug;
use crate::scan::{Sighting, digest_sightings, follow_logs};
use crate::vault::{Transaction, record};
use crate::{Amount, ErrorKind, Id, Result, blocking};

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
    |this| -> Id { this.id },
    u8::from(this.certified)
);

/// Present once the register has read the logs to their end.
#[derive(BorshSerialize, BorshDeserialize)]
struct Begun;

record!(Begun, "begun", |_| -> () {});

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

impl Issuer {
    /// Reads the logs if the register never has, so that it knows what is older than itself.
    pub(super) async fn begin_books(&self) -> Result<()> {
        if self
            .register
            .read(|store| store.get::<Begun>(&()))?
            .is_none()
        {
            self.certified_movements().await?;
        }
        Ok(())
    }

    /// Keeps a lying validator from filling the register with inventions.
    fn is_genuine(&self, entry: &LogEntry, id: &Id) -> bool {
        let (file, request) = (self.network.file(), &entry.submission.request);
        match &request.issuer_signature {
            Some(signature) => {
                signed_by(file.issuer_keys(), Purpose::Mint, file.id(), id, signature)
            }
            None => self.network.is_proved(request, id),
        }
    }

    fn digest(
        &self,
        store: &Transaction,
        Sighting {
            validator,
            id,
            entry,
        }: Sighting,
    ) -> Result<()> {
        let (file, body) = (self.network.file(), &entry.submission.request.body);
        let ((minted, redeemed), has_begun) =
            (public_amounts(&entry), store.get::<Begun>(&())?.is_some());
        let mut movement = store.get(&id)?.unwrap_or_else(|| {
            let note = body
                .notes
                .first()
                .filter(|_| redeemed > 0)
                .and_then(|note| self.key.open(file.id(), note));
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
        if movement.answers.len() == 0 && !self.is_genuine(&entry, &id) {
            return Ok(());
        }
        if movement.certified || !movement.answers.insert(file, &id, validator, entry.answer) {
            return Ok(());
        }
        let mut certificates = movement
            .answers
            .certificate(file)
            .into_iter()
            .chain(entry.submission.certificate);
        movement.certified = certificates.any(|certificate| certificate.verify(file, &id).is_ok());
        store.put(&movement)
    }

    async fn certified_movements(&self) -> Result<Vec<Movement>> {
        let grace = self.network.settings().grace();
        follow_logs(&self.network, &self.register, grace, |entry| {
            public_amounts(entry) != (0, 0)
        })
        .await?;
        let issuer = self.clone();
        blocking(move || {
            digest_sightings(&issuer.register, |store, sighting| {
                issuer.digest(store, sighting)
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
            amount: self.network.amount(movement.redeemed),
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

    /// Claims a redemption for paying out. It succeeds once per id: pay only after it has.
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
        self.register.write(|store| {
            let movement = store
                .get::<Movement>(&id)?
                .filter(|movement| movement.certified && movement.redeemed > 0);
            let mut movement = movement
                .ok_or_else(|| ErrorKind::NotFound.because("no final redemption has that id"))?;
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
            store.put(&movement).map(|()| self.redemption(movement))
        })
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
        .map(|units| self.network.amount(units));
        Ok(Supply {
            supply,
            minted,
            redeemed,
        })
    }
}

/// What an entry claims to mint and to redeem.
fn public_amounts(entry: &LogEntry) -> (u64, u64) {
    match entry.submission.request.body.action {
        Action::Mint { amount, .. } => (amount, 0),
        Action::Transfer { redeemed, .. } => (0, redeemed),
        Action::Register(_) => (0, 0),
    }
}
