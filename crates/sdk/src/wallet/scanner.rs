//! Reads the logs, and takes in what belongs to this wallet.
//!
//! A validator's word alone changes nothing: every entry is rebuilt or verified first.

use std::time::Duration;

use paxpay_client::internal::{Answers, Signatures};
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{CheckedNetwork, Note, Opening, Signed};

use super::bookings::{confirm, credit, put_with_keys};
use super::books::Books;
use super::machine::{Event, Intent, State, Transfer};
use super::records::{Credit, Promise, Slot};
use super::sieve::Sieve;
use super::turn::Turn;
use crate::scan::{Sighting, drain_sightings, follow_logs};
use crate::vault::Transaction;
use crate::{Fault, Result};

pub(super) struct Scanner<'a>(pub(super) &'a Books);

impl Scanner<'_> {
    /// Reads the logs, and takes in what was found even if no quorum could be read. Once a quorum
    /// of logs has ended, the others get `grace`.
    pub(super) async fn scan(&self, turn: &Turn, grace: Duration) -> Result<Vec<Fault>> {
        let (books, mut sieve) = (self.0, self.sieve());
        let committee = books.network().committee();
        let followed = follow_logs(committee, books.vault(), grace, move |entry| {
            sieve.wants(entry)
        })
        .await;
        books
            .offload_in_turn(turn, |books| Scanner(books).take_in_all())
            .await?;
        followed
    }

    fn sieve(&self) -> Sieve {
        Sieve::new(self.0.viewing_key(), self.0.network())
    }

    fn file(&self) -> &CheckedNetwork {
        self.0.network().file()
    }

    fn take_in_all(&self) -> Result<()> {
        self.0.save_network()?;
        let sieve = self.sieve();
        drain_sightings(self.0.vault(), |store, sighting| {
            self.take_in(store, &sieve, &sighting)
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
        for (output, note) in sieve.notes(body) {
            self.take_in_payment(store, (*id, output), note, sighting)?;
        }
        Ok(())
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

    /// The signatures for `openings`, which start at output `first`, if the answers suffice.
    fn signatures(
        &self,
        answers: &mut Answers,
        first: usize,
        openings: &[Opening],
    ) -> Option<Signatures> {
        let mut culprits = Vec::new();
        let signatures = answers.finish(self.file(), first, openings, &mut culprits);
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
        let Some(signatures) = self.signatures(&mut transfer.answers, 0, &draft.openings) else {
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

    /// Takes in one validator's share of a payment to this wallet. A quorum of them makes a coin.
    fn take_in_payment(
        &self,
        store: &Transaction,
        slot: Slot,
        note: Note,
        sighting: &Sighting,
    ) -> Result<()> {
        if store
            .get::<Credit>(&slot)?
            .is_some_and(|credit| credit.in_logs)
        {
            return Ok(());
        }
        let (request, output) = (&sighting.entry.submission.request, usize::from(slot.1));
        let coin = note.coin(self.0.viewing_key().apk());
        let opening = Opening::new(&slot.0, output, coin.digest(), note.blinding());
        let note_is_true = request.blinded.get(output) == Some(&Bytes(opening.blinded.to_bytes()));
        let mut promise = match store.get::<Promise>(&slot)? {
            Some(promise) => promise,
            None if note_is_true && self.is_proved(sighting) => Promise {
                slot,
                note,
                answers: Answers::default(),
            },
            None => return Ok(()),
        };
        self.add_answer(&mut promise.answers, sighting);
        let Some(signatures) = self.signatures(&mut promise.answers, output, &[opening]) else {
            return store.put(&promise);
        };
        credit(
            store,
            slot,
            promise.note,
            Signed::new(coin, &signatures.outputs[0]),
            true,
        )?;
        store.delete::<Promise>(&slot)
    }
}
