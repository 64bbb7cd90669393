//! Tells the wallet's own log entries from everyone else's, by trying to decrypt each.

use std::collections::HashMap;

use paxpay_protocol::Secret;
use paxpay_protocol::encryption::NoteKey;
use paxpay_protocol::live::{
    Action, Body, LogEntry, Note, Owner, SealedNote, Shape, TransferPlan, ViewingKey,
};

use super::machine::Intent;
use crate::{Id, Network};

/// Picks the wallet's entries out of the logs.
pub(super) struct Sieve {
    source: Network,
    network: Id,
    owner: Owner,
    note_key: NoteKey,
    self_note_key: Secret,
    /// Whether each recent note is ours, in two generations. A note appears in every validator's
    /// log, and the logs are read side by side, so this small cache spares all but one
    /// decryption of it.
    ///
    /// We cache our own notes as well as other people's. Otherwise a validator could send many
    /// copies of one note, and tell from the slower reply that it is ours.
    recent: [HashMap<blake3::Hash, bool>; 2],
}

impl Sieve {
    const GENERATION: usize = 8192;

    pub(super) fn new(key: &ViewingKey, network: &Network) -> Self {
        Self {
            source: network.clone(),
            network: *network.id(),
            owner: key.apk(),
            note_key: key.note_key(),
            self_note_key: key.self_note_key(),
            recent: Default::default(),
        }
    }

    /// What the request is made from, if it claims to be one of this wallet's own.
    pub(super) fn intent(&self, body: &Body) -> Option<Intent> {
        match &body.action {
            Action::Register(attestation) if attestation.admission.owner == self.owner => {
                Some(Intent::Register(Box::new(*attestation)))
            }
            _ => TransferPlan::open(body, &self.self_note_key, &self.network)
                .map(|plan| Intent::Transfer(Box::new(plan))),
        }
    }

    fn open(&self, sealed: &SealedNote) -> Option<Note> {
        Note::open(&self.note_key, &self.network, sealed).filter(|note| note.value > 0)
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

    /// The notes in `body` that pay this wallet, each with its slot.
    pub(super) fn notes(&self, body: &Body) -> Vec<(u8, Note)> {
        (0..)
            .zip(slots(body))
            .filter_map(|(output, sealed)| Some((output, self.open(sealed)?)))
            .collect()
    }

    pub(super) fn wants(&mut self, entry: &LogEntry) -> bool {
        let body = &entry.submission.request.body;
        // Every check runs even after one has found something, so that the time taken says little.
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

/// A lying validator could log more notes than any shape has. Those are not looked at.
fn slots(body: &Body) -> impl Iterator<Item = &SealedNote> {
    body.notes.iter().take(Shape::Wide.recipients())
}
