//! Reads the logs, and takes in what belongs to this wallet.
//!
//! A validator's word alone changes nothing: every entry is rebuilt or verified first.

use std::time::Duration;

use paxpay_client::{Answers, Fault, Outcomes, Result, Shares, Signatures};
use paxpay_common::{Cursors, Scanned, Sighting, drain, follow_logs, unix_time};
use paxpay_protocol::{
    Answer, Body, Bytes, CheckedNetwork, Funding, Id, NewCoin, Note, Opening, Search, Signed,
    StampedEntry,
};
use paxpay_rpc::Content;
use paxpay_vault::Transaction;

use super::candidates::{Candidate, dismiss, put_candidate, unproved};
use super::promises::memos_under_way;
use super::promises::{Promise, key_of, lapse_promises, put_promise};
use super::sieve::Sieve;
use crate::wallet::escrow::contracts::{Funded, book_contract, note_claim};
use crate::wallet::invoices::matching::{hold_open, note_scan};
use crate::wallet::ledger::redemptions::{has_notice, keep_notice};
use crate::wallet::ledger::sent_times::{await_stamps, stamp};
use crate::wallet::ledger::statement_index::{post_transfer, put_credit};
use crate::wallet::state::changes::{Source, confirm, credit, put_with_keys};
use crate::wallet::state::{
    Credit, Event, Intent, LastScan, ReadBodies, ReadSince, Slot, State, Transfer, Turn, Wallet,
};

/// One validator's answer to a request of this wallet's.
struct OwnRequest<'a> {
    validator: u16,
    id: Id,
    body: &'a Body,
    answer: Answer,
    content: &'a Content,
}

/// One validator's share of a payment to this wallet.
struct Share {
    validator: u16,
    bytes: Bytes<48>,
    time: Option<u64>,
}

/// Reads the logs for one wallet, and turns the entries that it finds into coins, transfers and
/// contracts.
pub(crate) struct Scanner<'a>(pub(crate) &'a Wallet);

impl Scanner<'_> {
    /// Reads the logs, and takes in what was found even if no quorum could be read. Once a quorum
    /// of logs has ended, the others get `grace`.
    pub(crate) async fn scan(&self, turn: &Turn, grace: Duration) -> Result<Vec<Fault>> {
        let (wallet, began) = (self.0, unix_time());
        // What an interrupted scan has filed may change what this one must look for.
        let prepare = |wallet: &Wallet| {
            let mut sieve = Sieve::new(wallet);
            Scanner(wallet).take_in_all(&sieve)?;
            Scanner(wallet).prepare_for_era()?;
            sieve.refresh().map(|()| sieve)
        };
        loop {
            let sieve = wallet.offload_in_turn(turn, prepare).await?;
            let committee = wallet.network().committee();
            let scanned = match follow_logs(committee, wallet.vault(), grace, sieve).await {
                Ok(Scanned::NeedsWhole) => {
                    wallet.write(turn, |store| store.put(&ReadBodies)).await?;
                    continue;
                }
                Ok(Scanned::LaterEra) => continue,
                Ok(Scanned::ToTheEnd(faults)) => Ok(faults),
                Err(error) => Err(error),
            };
            let is_complete = scanned.is_ok();
            let finish = move |wallet: &Wallet| Scanner(wallet).finish(is_complete, began);
            wallet.offload_in_turn(turn, finish).await?;
            if is_complete && !wallet.identity().is_watch_only() {
                self.fetch_proofs(turn, grace).await?;
            }
            return scanned;
        }
    }

    /// After a change of committee, makes a wallet that was restored from a date read the requests'
    /// bodies. The new logs may be read from before that date, and short entries would show the
    /// payments of that time without the transfers that spent them.
    fn prepare_for_era(&self) -> Result<()> {
        let may_reach_back = |store: &Transaction| {
            let is_new = |cursors: Cursors| cursors.are_before(self.file().era());
            Ok(store.get::<ReadSince>(&())?.is_some() && store.get(&())?.is_some_and(is_new))
        };
        if self.0.vault().read(may_reach_back)? {
            self.0.vault().write(|store| store.put(&ReadBodies))?;
        }
        Ok(())
    }

    /// Asks for the proof of each transfer of this wallet's that the logs show as unfinished.
    async fn fetch_proofs(&self, turn: &Turn, grace: Duration) -> Result<()> {
        for id in self.0.read(unproved).await? {
            let found = self
                .0
                .network()
                .committee()
                .search(Search::Id(id), grace)
                .await?;
            let take_in = move |wallet: &Wallet| {
                Scanner(wallet).take_in_found(&found)?;
                let has_answered = |validator| {
                    matches!(found.get(&validator), Some(Ok(_)))
                        || wallet.network().committee().is_former(validator)
                };
                wallet
                    .vault()
                    .write(|store| dismiss(store, id, has_answered))
            };
            self.0.offload_in_turn(turn, take_in).await?;
        }
        Ok(())
    }

    /// Takes in the entries that a search has found. This call blocks.
    pub(crate) fn take_in_found(&self, found: &Outcomes<Vec<StampedEntry>>) -> Result<()> {
        let sieve = Sieve::new(self.0);
        self.0.vault().write(|store| {
            for (validator, entries) in found {
                for stamped in entries.iter().flatten() {
                    let sighting = Sighting::of_whole(*validator, stamped.clone());
                    self.take_in(store, &sieve, &sighting)?;
                }
            }
            Ok(())
        })
    }

    fn finish(&self, is_complete: bool, began: u64) -> Result<()> {
        self.take_in_all(&Sieve::new(self.0))?;
        // Until a quorum of logs has been read, every payment in them lacks shares.
        if !is_complete {
            return Ok(());
        }
        let vault = self.0.vault();
        if vault.read(|store| store.get::<ReadBodies>(&()))?.is_some() {
            vault.write(|store| store.delete::<ReadBodies>(&()))?;
        }
        let now = unix_time();
        let is_recent = |LastScan(time)| now.abs_diff(time) < LastScan::PRECISION_SECONDS;
        if !vault.read(|store| store.get(&()))?.is_some_and(is_recent) {
            vault.write(|store| store.put(&LastScan(now)))?;
        }
        self.hold_invoices_open()?;
        note_scan(vault, began)?;
        lapse_promises(vault, now)
    }

    /// Keeps an invoice from expiring while a payment for it may be final. This call blocks.
    pub(crate) fn hold_invoices_open(&self) -> Result<()> {
        let (vault, era) = (self.0.vault(), self.file().era());
        hold_open(vault, &vault.read(|store| memos_under_way(store, era))?)
    }

    fn file(&self) -> &CheckedNetwork {
        self.0.network().file()
    }

    /// Takes in every entry that a scan has filed. This call blocks.
    pub(crate) fn take_in_all(&self, sieve: &Sieve) -> Result<()> {
        self.0.save_network()?;
        drain(self.0.vault(), |store, sighting| {
            self.take_in(store, sieve, &sighting)
        })
    }

    fn take_in(&self, store: &Transaction, sieve: &Sieve, sighting: &Sighting) -> Result<()> {
        let Sighting {
            validator,
            ref listed,
            ref content,
        } = *sighting;
        let id = content.id(self.file().id());
        if let Some(body) = content.body() {
            // A request that holds locks unsigned may be one that this wallet has to finish.
            let is_valid = |answer: &Answer| {
                *answer == Answer::UNSIGNED
                    || self.file().is_receipt(validator, &id, &answer.receipt)
            };
            let Some(answer) = listed.answer().filter(is_valid) else {
                let validator = validator + 1;
                tracing::warn!(validator, "a validator logged a bad receipt");
                return Ok(());
            };
            if let Some(intent) = sieve.intent(body) {
                let request = OwnRequest {
                    validator,
                    id,
                    body,
                    answer,
                    content,
                };
                self.take_in_request(store, intent, &request)?;
            }
        }

        if stamp(store, self.file(), id, validator, listed.time)?
            && let Some(transfer) = store.get(&id)?
        {
            post_transfer(store, &transfer)?;
        }
        for (output, note) in sieve.notes(content.notes()) {
            if let Some(&bytes) = listed.shares.get(usize::from(output)) {
                let share = Share {
                    validator,
                    bytes,
                    time: listed.time,
                };
                self.take_in_share(store, (id, output), note, share)?;
            }
        }
        let is_signed = !listed.shares.is_empty();
        if let Some(serial) = content.claimed().filter(|_| is_signed) {
            note_claim(store, self.0, serial, validator, id)?;
        }
        Ok(())
    }

    fn add_answer(&self, answers: &mut Answers, request: &OwnRequest) {
        let answer = request.answer.clone();
        answers.insert(self.file(), &request.id, request.validator, answer);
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
        request: &OwnRequest,
    ) -> Result<()> {
        let known = match store.get::<Transfer>(&request.id)? {
            Some(transfer) if transfer.confirmation().is_some() => {
                await_stamps(store, self.file(), &transfer)?;
                return self.note_late_answer(store, transfer, request);
            }
            known => known,
        };
        // Anyone can copy our sealed plan into another body, so the plan must give this very id.
        let draft = self.0.redraft(&intent, request.body);
        let Some(draft) = draft.ok().filter(|draft| draft.id == request.id) else {
            return Ok(());
        };
        let is_in_books = known.is_some();
        let mut transfer = match known {
            Some(transfer) => transfer,
            None => match store.get(&request.id)? {
                Some(Candidate(transfer)) => transfer,
                None => Transfer::find(intent, &draft),
            },
        };
        await_stamps(store, self.file(), &transfer)?;
        if let Content::Whole(proved) = request.content
            && !transfer.has_proof()
            && self.0.is_proved(proved, &request.id)
        {
            transfer.request.clone_from(proved);
        }
        if transfer.is_unsent() {
            transfer.apply(Event::Send)?;
        }
        self.add_answer(&mut transfer.answers, request);
        if !is_in_books {
            if !transfer.has_proof() && !transfer.answers.has_honest_signer(self.file()) {
                return put_candidate(store, transfer);
            }
            store.delete::<Candidate>(&request.id)?;
        }
        let Some(signatures) = self.signatures(&mut transfer.answers, &draft.openings) else {
            return put_with_keys(store, &transfer);
        };
        // A transfer that was only found is never posted. Posting all that a restore finds would
        // show the validators that those transfers have one sender.
        let enough_answers = if transfer.consented && transfer.has_proof() {
            self.file().size()
        } else {
            0
        };
        confirm(
            store,
            self.0,
            &mut transfer,
            &draft,
            signatures,
            enough_answers,
        )
    }

    /// Once every validator has logged a confirmed transfer, its certificate need not be posted.
    fn note_late_answer(
        &self,
        store: &Transaction,
        mut transfer: Transfer,
        request: &OwnRequest,
    ) -> Result<()> {
        if matches!(transfer.state(), State::Posted(_)) {
            return Ok(());
        }
        self.add_answer(&mut transfer.answers, request);
        if transfer.answers.count_in(self.file().era()) == self.file().size() {
            transfer.apply(Event::Post)?;
        }
        store.put(&transfer)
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
        share: Share,
    ) -> Result<()> {
        if let Some(mut credit) = store.get::<Credit>(&slot)?.filter(|credit| credit.in_logs) {
            // The payment is credited already, but its time depends on every validator's stamp.
            if credit.stamps.add(share.validator, share.time, self.file()) {
                put_credit(store, self.file(), &credit)?;
            }
            return Ok(());
        }
        let (key, own) = (key_of(slot, &note), self.0.viewer().public_keys());
        let is_only_notice = note.value == 0;
        if is_only_notice && has_notice(store, &note)? {
            return store.delete::<Promise>(&key);
        }
        let contract = note.contract(own);
        if let Some(contract) = contract
            && store
                .get::<Funded>(&contract.id(self.file().id()))?
                .is_some()
        {
            return store.delete::<Promise>(&key);
        }
        let Ok(coin) = NewCoin::described_by(&note, own, self.file().id()) else {
            return Ok(());
        };
        let opening = Opening::new(&slot.0, slot.1.into(), coin.digest(), note.blinding());
        let is_good = || Shares::is_good(self.file(), share.validator, &share.bytes, &opening);
        let mut promise = match store.get::<Promise>(&key)? {
            Some(promise) => promise,
            None if is_good() => Promise::new(slot, note, Shares::default(), unix_time()),
            None => return Ok(()),
        };
        promise.shares.insert(share.validator, share.bytes);
        promise.stamps.add(share.validator, share.time, self.file());
        let Some(signature) = promise.shares.finish(self.file(), &opening) else {
            return put_promise(store, &promise);
        };
        if let Some(contract) = contract {
            let funding = Funding {
                id: slot.0,
                rho: promise.note.rho,
                signature: Bytes(signature.to_bytes()),
            };
            book_contract(store, self.0, contract, funding)?;
        } else if is_only_notice {
            keep_notice(store, &promise.note)?;
        } else {
            let signed = Signed::new(promise.note.coin(own.owner), &signature);
            credit(
                store,
                self.file(),
                slot,
                promise.note,
                signed,
                Source::Logs(promise.stamps),
            )?;
        }
        store.delete::<Promise>(&key)
    }
}
