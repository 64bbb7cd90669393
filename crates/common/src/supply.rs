//! Counts the money in circulation from the validators' logs. That needs no key, since the amounts that are minted
//! and redeemed are public.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_client::{Amount, Committee, Currency, ErrorKind, Page, Result};
use paxpay_protocol::{Body, Certificate, Cursor, Era, Id, LogPage};
use paxpay_rpc::{Depth, fetch_certificates};
use serde::Serialize;

use crate::scan::{LogReader, Scanned, read_logs};

/// The most movements that are kept on the word of one member, or of so few that all may be faulty.
const MAX_DOUBTFUL: usize = 1024;

/// The money in circulation, counted from the requests that a quorum has signed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Supply {
    /// The amount minted, less the amount redeemed.
    pub supply: Amount,
    /// All that was ever minted or deposited, including the money that rejections have returned.
    pub minted: Amount,
    /// All that was ever redeemed or withdrawn.
    pub redeemed: Amount,
}

impl Supply {
    /// The supply that follows from these totals, in minor units.
    pub fn of(minted: u128, redeemed: u128, currency: &Currency) -> Result<Self> {
        let behind = || {
            ErrorKind::Unavailable.because("the logs that answered show more redeemed than minted. They may lack some mints' certificates, so try again")
        };
        let [supply, minted, redeemed] = [
            minted.checked_sub(redeemed).ok_or_else(behind)?,
            minted,
            redeemed,
        ]
        .map(|units| currency.amount(units));
        Ok(Self {
            supply,
            minted,
            redeemed,
        })
    }
}

/// A request that mints or redeems, or that refunds a deposit.
#[derive(Clone)]
pub struct Movement {
    /// The request's body, without its notes.
    pub body: Body,
    /// Whether a quorum is known to have signed the request.
    pub is_final: bool,
    /// The members of the era being read whose receipts have been seen.
    signers: BTreeSet<u16>,
}

#[derive(Default)]
struct Counted {
    cursors: Vec<Cursor>,
    movements: BTreeMap<Id, Movement>,
}

/// Every [`Movement`] in the logs, in memory. Each update reads only what is new.
#[derive(Clone)]
pub struct Movements {
    committee: Committee,
    counted: Arc<Mutex<Counted>>,
}

/// One scan of the logs of one era.
struct Counting(Movements, Era);

impl LogReader for Counting {
    fn depth(&self) -> Depth {
        Depth::Body
    }

    fn positions(&self) -> (Era, Vec<Cursor>) {
        let (cursors, seats) = (
            &mut self.0.counted.lock().cursors,
            self.1.seats().end.into(),
        );
        // A new committee's logs are read from their start, since they may complete what the old ones showed in part.
        if cursors.len() < seats {
            *cursors = vec![Cursor::default(); seats];
        }
        (self.1, cursors.clone())
    }

    fn read(&mut self, validator: u16, page: Page) -> Result<bool> {
        let (file, mut counted) = (self.0.committee.file(), self.0.counted.lock());
        for (listed, content) in &page.entries {
            let moves_money = |body: &&Body| {
                body.action.public_amounts() != (0, 0) || body.action.rests_on_chain()
            };
            let Some((body, receipt)) = content.body().filter(moves_money).zip(listed.receipt)
            else {
                continue;
            };
            let id = body.id(file.id());
            if counted
                .movements
                .get(&id)
                .is_some_and(|known| known.is_final)
                || !file.is_receipt(validator, &id, &receipt)
            {
                continue;
            }
            let first = || Movement {
                body: Body {
                    notes: Vec::new(),
                    ..body.clone()
                },
                is_final: false,
                signers: BTreeSet::new(),
            };
            let movement = counted.movements.entry(id).or_insert_with(first);
            movement.signers.insert(validator);
            movement.is_final = movement.signers.range(self.1.seats()).count() >= self.1.quorum();
        }
        counted.cursors[usize::from(validator)] = page.next;
        Ok(true)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Movements {
    /// No movements, until the first update.
    pub fn new(committee: &Committee) -> Self {
        Self {
            committee: committee.clone(),
            counted: Arc::default(),
        }
    }

    /// Forgets the doubtful movements of each member that has too many, since a faulty one can make up any number.
    /// One that is final comes back with the next honest log that shows it.
    fn forget_floods(&self) {
        let (movements, mut counts) = (
            &mut self.counted.lock().movements,
            BTreeMap::<u16, usize>::new(),
        );
        let tolerance = self.committee.tolerance();
        let is_doubtful =
            |movement: &Movement| !movement.is_final && movement.signers.len() <= tolerance;
        for movement in movements.values().filter(|movement| is_doubtful(movement)) {
            for seat in &movement.signers {
                *counts.entry(*seat).or_default() += 1;
            }
        }
        counts.retain(|_, count| *count <= MAX_DOUBTFUL);
        movements.retain(|_, movement| {
            !is_doubtful(movement)
                || movement
                    .signers
                    .iter()
                    .any(|seat| counts.contains_key(seat))
        });
    }

    /// Counts a withdrawal as final because the pool has paid it. Faulty members can consent to one, and yet give no
    /// receipt for it.
    pub fn note_paid(&self, id: Id) {
        self.counted
            .lock()
            .movements
            .entry(id)
            .and_modify(|movement| movement.is_final = true);
    }

    /// Asks for the certificates of what too few logs show, since a faulty signer can leave its receipt out.
    async fn find_certificates(&self) -> Result<()> {
        let (committee, file) = (&self.committee, self.committee.file());
        let unfinished = self.select(|movement| !movement.is_final);
        for ids in Vec::from_iter(unfinished.into_keys()).chunks(LogPage::MAX_ENTRIES) {
            let outcomes = committee
                .gather(committee.call_all(|link| fetch_certificates(link, ids)))
                .await;
            committee.expect_quorum(&outcomes)?;
            let movements = &mut self.counted.lock().movements;
            for (id, certificate) in outcomes.into_values().flatten().flatten() {
                let is_valid = |certificate: Certificate| {
                    certificate.era(file) == Some(file.era())
                        && certificate.verify(file, &id).is_ok()
                };
                movements.entry(id).and_modify(|movement| {
                    movement.is_final = movement.is_final || is_valid(certificate)
                });
            }
        }
        Ok(())
    }

    /// Reads the logs to their end. It fails unless a quorum of them could be read.
    pub async fn update(&self) -> Result<()> {
        let (committee, grace) = (&self.committee, self.committee.settings().patience() / 4);
        while let Scanned::LaterEra =
            read_logs(committee, grace, Counting(self.clone(), committee.era())).await?
        {}
        self.forget_floods();
        self.find_certificates().await
    }

    /// The movements that are `wanted`, by their ids.
    pub fn select(&self, wanted: impl Fn(&Movement) -> bool) -> BTreeMap<Id, Movement> {
        let counted = self.counted.lock();
        let found = counted
            .movements
            .iter()
            .filter(|(_, movement)| wanted(movement));
        found
            .map(|(id, movement)| (*id, movement.clone()))
            .collect()
    }

    /// All that final requests have minted, and all that they have redeemed, in minor units.
    pub fn totals(&self) -> (u128, u128) {
        let counted = self.counted.lock();
        let amounts = counted
            .movements
            .values()
            .filter(|movement| movement.is_final)
            .map(|movement| movement.body.action.public_amounts());
        amounts.fold((0, 0), |totals, (minted, redeemed)| {
            (
                totals.0 + u128::from(minted),
                totals.1 + u128::from(redeemed),
            )
        })
    }
}
