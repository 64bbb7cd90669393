//! Reads the logs, and takes in what belongs to this wallet.
//!
//! A validator's word alone changes nothing: every entry is rebuilt or verified first.

use std::time::Duration;

use paxpay_client::internal::{Answers, Shares, Signatures};
use paxpay_protocol::live::{CheckedNetwork, Note, Opening, SealedNote, Signed};
use paxpay_protocol::{Bytes, Id};

use super::bookings::{confirm, credit, put_with_keys};
use super::books::Books;
use super::machine::{Event, Intent, State, Transfer};
use super::promises::{Promise, key_of, lapse_promises, put_promise};
use super::records::{Credit, ReadWhole, Slot};
use super::sieve::Sieve;
use super::turn::Turn;
use crate::clock::unix_time;
use crate::findings::{Glimpse, Sighting, drain};
use crate::scan::{Scanned, follow_logs};
use crate::vault::Transaction;
use crate::{Fault, Result};

/// What one validator's log says of the payments in one request.
struct Payments<'a> {
    validator: u16,
    id: Id,
    notes: &'a [SealedNote],
    shares: &'a [Bytes<48>],
}

pub(super) struct Scanner<'a>(pub(super) &'a Books);

impl Scanner<'_> {
    /// Reads the logs, and takes in what was found even if no quorum could be read. Once a quorum
    /// of logs has ended, the others get `grace`.
    pub(super) async fn scan(&self, turn: &Turn, grace: Duration) -> Result<Vec<Fault>> {
        let books = self.0;
        // What an interrupted scan has filed may change what this one must look for.
        let prepare = |books: &Books| {
            let mut sieve = Sieve::new(books);
            Scanner(books).take_in_all(&sieve)?;
            sieve.refresh().map(|()| sieve)
        };
        loop {
            let sieve = books.offload_in_turn(turn, prepare).await?;
            let committee = books.network().committee();
            let scanned = match follow_logs(committee, books.vault(), grace, sieve).await {
                Ok(Scanned::NeedsWhole) => {
                    books.write(turn, |store| store.put(&ReadWhole)).await?;
                    continue;
                }
                Ok(Scanned::ToTheEnd(faults)) => Ok(faults),
                Err(error) => Err(error),
            };
            let is_complete = scanned.is_ok();
            let finish = move |books: &Books| Scanner(books).finish(is_complete);
            books.offload_in_turn(turn, finish).await?;
            return scanned;
        }
    }

    fn finish(&self, is_complete: bool) -> Result<()> {
        self.take_in_all(&Sieve::new(self.0))?;
        // Until a quorum of logs has been read, every payment in them lacks shares.
        if !is_complete {
            return Ok(());
        }
        let vault = self.0.vault();
        if vault.read(|store| store.get::<ReadWhole>(&()))?.is_some() {
            vault.write(|store| store.delete::<ReadWhole>(&()))?;
        }
        lapse_promises(vault, unix_time())
    }

    fn file(&self) -> &CheckedNetwork {
        self.0.network().file()
    }

    /// Takes in every entry that has been filed. It blocks.
    pub(super) fn take_in_all(&self, sieve: &Sieve) -> Result<()> {
        self.0.save_network()?;
        drain(self.0.vault(), |store, glimpse: Glimpse| {
            let payments = Payments {
                validator: glimpse.validator,
                id: glimpse.summary.id,
                notes: &glimpse.summary.notes,
                shares: &glimpse.shares,
            };
            self.take_in_payments(store, sieve, &payments)
        })?;
        drain(self.0.vault(), |store, sighting| {
            self.take_in(store, sieve, &sighting)
        })
    }

    fn take_in(&self, store: &Transaction, sieve: &Sieve, sighting: &Sighting) -> Result<()> {
        let Sighting {
            validator,
            id,
            entry,
        } = sighting;
        if !self
            .file()
            .is_receipt(*validator, id, &entry.answer.receipt)
        {
            tracing::warn!(
                validator = validator + 1,
                "a validator logged a bad receipt"
            );
            return Ok(());
        }
        let body = &entry.submission.request.body;
        if let Some(intent) = sieve.intent(body) {
            self.take_in_request(store, intent, sighting)?;
        }
        let payments = Payments {
            validator: *validator,
            id: *id,
            notes: &body.notes,
            shares: &entry.answer.shares,
        };
        self.take_in_payments(store, sieve, &payments)
    }

    fn is_proved(&self, sighting: &Sighting) -> bool {
        let request = &sighting.entry.submission.request;
        self.0
            .network()
            .verifiers()
            .is_proved(self.file(), request, &sighting.id)
    }

    fn add_answer(&self, answers: &mut Answers, sighting: &Sighting) {
        let answer = sighting.entry.answer.clone();
        answers.insert(self.file(), &sighting.id, sighting.validator, answer);
    }

    /// The signatures for all of a request's `openings`, if the answers suffice.
    fn signatures(&self, answers: &mut Answers, openings: &[Opening]) -> Option<Signatures> {
        let mut culprits = Vec::new();
        let signatures = answers.finish(self.file(), openings, &mut culprits);
        for culprit in culprits {
            tracing::warn!(validator = culprit + 1, "a validator logged a bad share");
        }
        signatures
    }

    /// Takes in a request that this wallet, or another copy of it, has made.
    fn take_in_request(
        &self,
        store: &Transaction,
        intent: Intent,
        sighting: &Sighting,
    ) -> Result<()> {
        let (id, request) = (sighting.id, &sighting.entry.submission.request);
        let known = match store.get::<Transfer>(&id)? {
            Some(transfer) if transfer.confirmation().is_some() => {
                return self.note_late_answer(store, transfer, sighting);
            }
            known => known,
        };
        // Anyone can copy our sealed plan into another body, so the plan must give this very id.
        let Some(draft) = self
            .0
            .redraft(&intent, &request.body)
            .ok()
            .filter(|draft| draft.id == id)
        else {
            return Ok(());
        };
        let mut transfer = match known {
            Some(transfer) => transfer,
            None if self.is_proved(sighting) => Transfer::find(id, intent, request.clone()),
            None => return Ok(()),
        };
        if transfer.is_unsent() {
            transfer.apply(Event::Send)?;
        }
        self.add_answer(&mut transfer.answers, sighting);
        let Some(signatures) = self.signatures(&mut transfer.answers, &draft.openings) else {
            return put_with_keys(store, &transfer);
        };
        // A transfer that was only found is never posted. Posting all that a restore finds would
        // show the validators that those transfers have one sender.
        let enough_answers = if transfer.consented {
            self.file().size()
        } else {
            0
        };
        confirm(store, &mut transfer, &draft, signatures, enough_answers)
    }

    /// Once every validator has logged a confirmed transfer, its certificate need not be posted.
    fn note_late_answer(
        &self,
        store: &Transaction,
        mut transfer: Transfer,
        sighting: &Sighting,
    ) -> Result<()> {
        if matches!(transfer.state(), State::Posted(_)) {
            return Ok(());
        }
        self.add_answer(&mut transfer.answers, sighting);
        if transfer.answers.count() == self.file().size() {
            transfer.apply(Event::Post)?;
        }
        store.put(&transfer)
    }

    fn take_in_payments(
        &self,
        store: &Transaction,
        sieve: &Sieve,
        payments: &Payments,
    ) -> Result<()> {
        for (output, note) in sieve.notes(payments.notes) {
            if let Some(share) = payments.shares.get(usize::from(output)) {
                self.take_in_share(
                    store,
                    (payments.id, output),
                    note,
                    (payments.validator, *share),
                )?;
            }
        }
        Ok(())
    }

    /// Takes in one validator's share of a payment to this wallet. A quorum of them makes a coin.
    ///
    /// No proof is needed. The coin is signed under a base that follows from the slot, so a valid
    /// signature shows that the slot is true.
    fn take_in_share(
        &self,
        store: &Transaction,
        slot: Slot,
        note: Note,
        (validator, share): (u16, Bytes<48>),
    ) -> Result<()> {
        if store
            .get::<Credit>(&slot)?
            .is_some_and(|credit| credit.in_logs)
        {
            return Ok(());
        }
        let (key, coin) = (key_of(slot, &note), note.coin(self.0.viewing_key().apk()));
        let opening = Opening::new(&slot.0, slot.1.into(), coin.digest(), note.blinding());
        let mut promise = match store.get::<Promise>(&key)? {
            Some(promise) => promise,
            None if Shares::is_good(self.file(), validator, &share, &opening) => Promise {
                slot,
                note,
                shares: Shares::default(),
                pending_since: Some(unix_time()),
            },
            None => return Ok(()),
        };
        promise.shares.insert(validator, share);
        let Some(signature) = promise.shares.finish(self.file(), &opening) else {
            return put_promise(store, &promise);
        };
        credit(
            store,
            slot,
            promise.note,
            Signed::new(coin, &signature),
            true,
        )?;
        store.delete::<Promise>(&key)
    }
}
