//! What a log entry may change in a wallet. A validator's word alone changes nothing: every entry
//! is rebuilt or verified first.

use std::collections::HashMap;

use paxpay_protocol::certificate::LogEntry;
use paxpay_protocol::coin::Signed;
use paxpay_protocol::draft::{Draft, NewCoin, Opening};
use paxpay_protocol::encryption::NoteKey;
use paxpay_protocol::keys::ViewingKey;
use paxpay_protocol::note::{Note, SealedNote};
use paxpay_protocol::plan::TransferPlan;
use paxpay_protocol::request::{Action, Body, Circuit, Shape};
use paxpay_protocol::{Bytes, Element, Secret};

use super::Wallet;
use super::records::{
    self, Intent, OwnedAccount, OwnedCoin, Promise, Receipt, Slot, Stage, Transfer,
};
use crate::network::{Answers, Signatures};
use crate::scan::Sighting;
use crate::vault::Transaction;
use crate::{Id, Network, Result, Status, unix_time};

/// Picks the wallet's entries out of the logs.
pub(super) struct Sieve {
    source: Network,
    network: Id,
    owner: Element,
    note_key: NoteKey,
    self_note_key: Secret,
    /// Whether each recent note is the wallet's. A note appears in every validator's log, and the
    /// logs are read abreast, so two small generations spare all but one X25519 operation. Its
    /// own are kept too, or a page of copies of one note would show by its delay who was paid.
    recent: [HashMap<blake3::Hash, bool>; 2],
}

impl Sieve {
    const GENERATION: usize = 8192;

    pub(super) fn new(key: &ViewingKey, network: &Network) -> Self {
        Self {
            source: network.clone(),
            network: *network.id(),
            owner: key.owner(),
            note_key: key.note_key(),
            self_note_key: key.self_note_key(),
            recent: Default::default(),
        }
    }

    fn intent(&self, body: &Body) -> Option<Intent> {
        match &body.action {
            Action::Register(attestation) if attestation.admission.owner == self.owner => {
                Some(Intent::Register(Box::new(*attestation)))
            }
            _ => TransferPlan::open(body, &self.self_note_key, &self.network)
                .map(|plan| Intent::Transfer(Box::new(plan))),
        }
    }

    fn open(&self, sealed: &SealedNote) -> Option<Note> {
        self.note_key
            .open(&self.network, sealed)
            .filter(|note| note.value > 0)
    }

    fn is_own(&mut self, sealed: &SealedNote) -> bool {
        let hash = blake3::hash(&sealed.0);
        if let Some(known) = self
            .recent
            .iter()
            .find_map(|generation| generation.get(&hash))
        {
            return *known;
        }
        if self.recent[0].len() == Self::GENERATION {
            self.recent.swap(0, 1);
            self.recent[0].clear();
        }
        let is_own = self.open(sealed).is_some();
        self.recent[0].insert(hash, is_own);
        is_own
    }

    fn notes(&self, body: &Body) -> Vec<(u8, Note)> {
        (0..)
            .zip(slots(body))
            .filter_map(|(output, sealed)| Some((output, self.open(sealed)?)))
            .collect()
    }

    pub(super) fn wants(&mut self, entry: &LogEntry) -> bool {
        let body = &entry.submission.request.body;
        // Everything always runs, so that the time taken says little of what was found.
        let paid = slots(body).fold(false, |found, sealed| found | self.is_own(sealed));
        let is_authentic = match &body.action {
            Action::Register(attestation) => attestation
                .verify(&self.network, self.source.file().regulator_keys())
                .is_ok(),
            _ => true,
        };
        paid | (self.intent(body).is_some() & is_authentic)
    }
}

fn slots(body: &Body) -> impl Iterator<Item = &SealedNote> {
    body.notes
        .iter()
        .take(Circuit::Transfer(Shape::Wide).notes())
}

impl Wallet {
    /// The request that `intent` stands for. A watch-only wallet has to take the serials from
    /// `body`.
    pub(super) fn redraft(&self, intent: &Intent, body: &Body) -> Result<Draft> {
        let (key, network) = (self.viewing(), self.network().id());
        Ok(match (intent, self.spending_key()) {
            (Intent::Register(attestation), _) => Draft::registration(attestation, key, network)?,
            (Intent::Transfer(plan), Ok(spending)) => {
                plan.draft(plan.serials(spending), key, network)?
            }
            (Intent::Transfer(plan), Err(_)) => plan.draft(
                body.action.anchors().into_iter().map(Element).collect(),
                key,
                network,
            )?,
        })
    }

    pub(super) fn digest(
        &self,
        store: &Transaction,
        sieve: &Sieve,
        sighting: &Sighting,
    ) -> Result<()> {
        let body = &sighting.entry.submission.request.body;
        if !self.network().file().is_receipt(
            sighting.validator,
            &sighting.id,
            &sighting.entry.answer.receipt,
        ) {
            tracing::warn!(
                validator = sighting.validator + 1,
                "a validator logged a bad receipt"
            );
            return Ok(());
        }
        sieve
            .intent(body)
            .map_or(Ok(()), |intent| self.digest_own(store, intent, sighting))?;
        sieve
            .notes(body)
            .into_iter()
            .try_for_each(|(output, note)| {
                self.digest_note(store, (sighting.id, output), note, sighting)
            })
    }

    fn signatures(
        &self,
        answers: &mut Answers,
        sighting: &Sighting,
        first: usize,
        openings: &[Opening],
    ) -> Option<Signatures> {
        let (file, mut culprits) = (self.network().file(), Vec::new());
        answers.insert(
            file,
            &sighting.id,
            sighting.validator,
            sighting.entry.answer.clone(),
        );
        let signatures = answers.finish(file, first, openings, &mut culprits);
        culprits.iter().for_each(|culprit| {
            tracing::warn!(validator = culprit + 1, "a validator logged a bad share")
        });
        signatures
    }

    fn digest_own(&self, store: &Transaction, intent: Intent, sighting: &Sighting) -> Result<()> {
        let (id, request) = (sighting.id, &sighting.entry.submission.request);
        let known = store.get::<Transfer>(&id)?;
        if let Some(mut transfer) = known
            .clone()
            .filter(|transfer| transfer.status() == Status::Confirmed)
        {
            transfer.answers.insert(
                self.network().file(),
                &id,
                sighting.validator,
                sighting.entry.answer.clone(),
            );
            if let Stage::Confirmed {
                posted: posted @ false,
                ..
            } = &mut transfer.stage
            {
                *posted = transfer.answers.len() == self.network().file().size();
                store.put(&transfer)?;
            }
            return Ok(());
        }
        let Some(draft) = self
            .redraft(&intent, &request.body)
            .ok()
            .filter(|draft| draft.id == id)
        else {
            return Ok(());
        };
        let mut transfer = match known {
            Some(transfer) => transfer,
            None if self.network().is_proved(request, &id) => Transfer {
                id,
                intent,
                request: request.clone(),
                stage: Stage::Sent,
                answers: Answers::default(),
                consented: false,
            },
            None => return Ok(()),
        };
        if matches!(transfer.stage, Stage::Unsent) {
            transfer.stage = Stage::Sent;
        }
        match self.signatures(&mut transfer.answers, sighting, 0, &draft.openings) {
            // Posting the certificates of all that a restore finds would show that they have one
            // sender.
            Some(signatures) => {
                let needed = if transfer.consented {
                    self.network().file().size()
                } else {
                    0
                };
                confirm(store, &mut transfer, &draft, signatures, needed)
            }
            None => store
                .put(&transfer)
                .and_then(|()| claim_keys(store, &transfer)),
        }
    }

    fn digest_note(
        &self,
        store: &Transaction,
        slot: Slot,
        note: Note,
        sighting: &Sighting,
    ) -> Result<()> {
        if store
            .get::<Receipt>(&slot)?
            .is_some_and(|receipt| receipt.in_logs)
        {
            return Ok(());
        }
        let (request, output, coin) = (
            &sighting.entry.submission.request,
            usize::from(slot.1),
            note.coin(self.viewing().owner()),
        );
        let opening = Opening::new(&slot.0, output, coin.digest(), note.blinding());
        let opens = request.blinded.get(output) == Some(&Bytes(opening.blinded.to_bytes()));
        let mut promise = match store.get::<Promise>(&slot)? {
            Some(promise) => promise,
            None if opens && self.network().is_proved(request, &slot.0) => Promise {
                slot,
                note,
                answers: Answers::default(),
            },
            None => return Ok(()),
        };
        let Some(signatures) = self.signatures(&mut promise.answers, sighting, output, &[opening])
        else {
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

/// Credits a validly signed coin once, and says whether it was new.
pub(super) fn credit(
    store: &Transaction,
    slot: Slot,
    note: Note,
    signed: Signed<paxpay_protocol::coin::Coin>,
    in_logs: bool,
) -> Result<bool> {
    let signed = Signed::new(
        signed.coin,
        &signed.signature()?.rerandomize(&mut rand::thread_rng()),
    );
    let mut coin = store.get(&signed.coin.rho)?.unwrap_or(OwnedCoin {
        signed,
        spent: false,
        recoverable: false,
    });
    coin.recoverable |= in_logs;
    store.put(&coin)?;
    let known = store.get::<Receipt>(&slot)?;
    let is_new = known.is_none();
    let seen_after = if store.get::<Promise>(&slot)?.is_some() {
        store.place_of::<Promise>(&slot)?
    } else {
        store.last_place()?
    };
    let mut receipt = known.unwrap_or(Receipt {
        slot,
        note,
        time: unix_time(),
        seen_after,
        in_logs,
    });
    receipt.in_logs |= in_logs;
    store.put(&receipt).map(|()| is_new)
}

/// Points the transfer's idempotency keys at it, unless another transfer that may count has them.
pub(super) fn claim_keys(store: &Transaction, transfer: &Transfer) -> Result<()> {
    let rank = |transfer: &Transfer| match transfer.stage {
        Stage::Dropped(_) => 0,
        Stage::Unsent => 1,
        Stage::Sent | Stage::Held(_) => 2,
        Stage::Confirmed { .. } => 3,
    };
    for key in transfer.key_uses() {
        if records::payment_with_key(store, &key.hash)?.map_or(0, |(other, _)| rank(&other))
            < rank(transfer)
        {
            store.put(&key)?;
        }
    }
    Ok(())
}

/// Records a final request: its inputs are spent, and its change and compliance coin are ours.
/// With `enough_answers`, its certificate need not be posted.
pub(super) fn confirm(
    store: &Transaction,
    transfer: &mut Transfer,
    draft: &Draft,
    signatures: Signatures,
    enough_answers: usize,
) -> Result<()> {
    if let Some(plan) = transfer.plan() {
        plan.inputs.iter().try_for_each(|signed| {
            store.put(&OwnedCoin {
                signed: *signed,
                spent: true,
                recoverable: true,
            })
        })?;
        plan.compliance.iter().try_for_each(|signed| {
            store.put(&OwnedAccount {
                signed: *signed,
                spent: true,
            })
        })?;
    }
    for (coin, signature) in draft.coins.iter().zip(&signatures.outputs) {
        let fresh = || signature.rerandomize(&mut rand::thread_rng());
        match *coin {
            NewCoin::Money(coin) if !coin.is_change || coin.value == 0 => false,
            NewCoin::Money(coin) => store.put_new(&OwnedCoin {
                signed: Signed::new(coin, &fresh()),
                spent: false,
                recoverable: true,
            })?,
            NewCoin::Compliance(coin) => store.put_new(&OwnedAccount {
                signed: Signed::new(coin, &fresh()),
                spent: false,
            })?,
        };
    }
    transfer.stage = Stage::Confirmed {
        signatures: signatures
            .outputs
            .iter()
            .map(|signature| Bytes(signature.to_bytes()))
            .collect(),
        certificate: signatures.certificate,
        posted: transfer.answers.len() >= enough_answers,
    };
    store.put(transfer)?;
    claim_keys(store, transfer)
}
