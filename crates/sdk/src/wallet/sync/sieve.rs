//! Tells the wallet's own log entries from everyone else's, by trying to decrypt each.

use std::collections::HashSet;

use paxpay_client::{Recent, Result};
use paxpay_common::{Interest, Sift, read_notice};
use paxpay_protocol::encryption::NoteKey;
use paxpay_protocol::{
    Action, Attestation, Body, Contract, Era, Id, Note, Rho, SealedNote, Secret, Serial, Shape,
    TransferPlan,
};
use paxpay_rpc::{Content, Depth, Summary};
use paxpay_vault::Transaction;

use super::candidates::Candidate;
use super::copies::{Signs, must_read_whole};
use super::loose_ends::has_evicted;
use super::promises::may_be_final;
use crate::wallet::escrow::contracts::{awaited_claims, has_unfinished_claim};
use crate::wallet::ledger::sent_times::awaited_stamps;
use crate::wallet::state::{Intent, OPEN, OwnedCoin, Transfer, Wallet};

/// How many notes are remembered.
const RECENT_NOTES: usize = 8192;

/// Picks the wallet's entries out of the logs. Its methods block.
pub(crate) struct Sieve {
    wallet: Wallet,
    note_key: NoteKey,
    self_note_key: Secret,
    depth: Depth,
    signs: Signs,
    /// Whether each recent note is ours. A note appears in every validator's log, and the logs are
    /// read side by side, so this small cache spares all but one decryption of it.
    ///
    /// We cache our own notes as well as other people's. Otherwise a validator could send many
    /// copies of one note, and tell from the slower reply that it is ours.
    recent: Recent<blake3::Hash, bool>,
    /// The serials of the claims that would settle this wallet's contracts. Seeing one changes nothing
    /// that the wallet asks of validators.
    claims: HashSet<Serial>,
    /// The wallet's own transfers that still lack the validators' time stamps. Seeing one changes
    /// nothing that the wallet asks of validators.
    unstamped: HashSet<Id>,
    /// Whether the sieve watches for a coin or a claim that the wallet may never store, as when the
    /// coin's share was bad.
    watches_unbooked: bool,
}

impl Sieve {
    /// Makes a sieve that asks for the requests' bodies, until [`Sieve::refresh`] has found that
    /// short entries are enough.
    pub(crate) fn new(wallet: &Wallet) -> Self {
        Self {
            wallet: wallet.clone(),
            note_key: wallet.viewer().note_key(),
            self_note_key: wallet.viewer().self_note_key(),
            depth: Depth::Body,
            signs: Signs::default(),
            recent: Recent::new(RECENT_NOTES),
            claims: HashSet::new(),
            unstamped: HashSet::new(),
            watches_unbooked: false,
        }
    }

    /// Updates what the sieve watches for from the wallet's records. A watch-only wallet cannot
    /// compute its serials, and so always reads the requests' bodies.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        // The refresh forgets whatever is watched but not stored. So the cache is cleared, and such
        // a note is opened again when it next appears.
        if std::mem::take(&mut self.watches_unbooked) {
            self.recent = Recent::new(RECENT_NOTES);
        }
        let awaited = |store: &Transaction| {
            Ok((awaited_claims(store, &self.wallet)?, awaited_stamps(store)?))
        };
        (self.claims, self.unstamped) = self.wallet.vault().read(awaited)?;
        let Ok(key) = self.wallet.identity().spending_key() else {
            return Ok(());
        };
        self.depth = self.wallet.vault().read(|store| {
            if must_read_whole(store)? {
                return Ok(Depth::Body);
            }
            self.signs.refresh(store, self.wallet.network(), key)?;
            Ok(Depth::Short)
        })?;
        Ok(())
    }

    fn is_own(&self, attestation: &Attestation) -> bool {
        attestation.admission.owner == self.wallet.viewer().apk()
    }

    fn is_authentic(&self, attestation: &Attestation) -> bool {
        let file = self.wallet.network().file();
        attestation.verify(file.id(), file.regulator_keys()).is_ok()
    }

    /// The request's intent, if the request claims to be one of this wallet's own.
    pub(crate) fn intent(&self, body: &Body) -> Option<Intent> {
        match &body.action {
            Action::Register(attestation) if self.is_own(attestation) => {
                Some(Intent::Register(Box::new(*attestation)))
            }
            _ => TransferPlan::open(body, &self.self_note_key, self.wallet.network().id())
                .map(|plan| Intent::Transfer(Box::new(plan))),
        }
    }

    fn open(&self, sealed: &SealedNote) -> Option<Note> {
        let matters = |note: &Note| note.value > 0 || read_notice(&note.memo).is_some();
        Note::open(&self.note_key, self.wallet.network().id(), sealed).filter(matters)
    }

    /// The notes that pay this wallet, each with its slot.
    pub(crate) fn notes(&self, sealed: &[SealedNote]) -> Vec<(u8, Note)> {
        (0..)
            .zip(slots(sealed))
            .filter_map(|(output, sealed)| Some((output, self.open(sealed)?)))
            .collect()
    }

    /// Starts watching for a contract's claim, since a contract that this scan has only just found
    /// may be claimed further on in the logs.
    fn watch_for_claim(&mut self, contract: Contract, rho: Rho) {
        let serial = contract.serial(rho, self.wallet.network().id());
        self.watches_unbooked |= self.claims.insert(serial);
    }

    /// On a plain network, starts watching for the spend of a coin that this scan has only just
    /// found, since another copy of the wallet may spend it further on in the logs.
    fn watch_for_spend(&mut self, note: &Note) -> Result<()> {
        if note.value == 0 || self.depth != Depth::Short || self.wallet.network().is_regulated() {
            return Ok(());
        }
        let known = self
            .wallet
            .vault()
            .read(|store| store.get::<OwnedCoin>(&note.rho))?;
        if known.is_none() {
            self.watches_unbooked = true;
            self.signs
                .watch(note.rho, self.wallet.identity().spending_key()?);
        }
        Ok(())
    }

    /// Whether any of the notes is for this wallet. Every note is tried, even after a match, so
    /// that the time taken says little.
    fn is_paid_by(&mut self, notes: &[SealedNote]) -> Result<bool> {
        let mut is_paid = false;
        for sealed in slots(notes) {
            let hash = blake3::hash(&sealed.0);
            if let Some(known) = self.recent.get(&hash) {
                is_paid |= known;
                continue;
            }
            let note = self.open(sealed);
            self.recent.insert(hash, note.is_some());
            if let Some(note) = note {
                match note.contract(self.wallet.viewer().public_keys()) {
                    Some(contract) => self.watch_for_claim(contract, note.rho),
                    None => self.watch_for_spend(&note)?,
                }
                is_paid = true;
            }
        }
        Ok(is_paid)
    }

    /// Whether the request claims to be this wallet's own.
    fn is_made_by_us(&mut self, body: &Body) -> bool {
        let is_authentic = match &body.action {
            Action::Register(attestation) => self.is_authentic(attestation),
            _ => true,
        };
        let intent = self.intent(body);
        if let Some(Intent::Transfer(plan)) = &intent
            && let Some((contract, rho)) = plan.contract(body)
        {
            self.watch_for_claim(contract, rho);
        }
        intent.is_some() & is_authentic
    }

    /// Whether the entry shows a request that another copy of this wallet has made.
    fn is_made_by_a_copy(&self, summary: &Summary) -> bool {
        let registers_us = |attestation: &Attestation| {
            let is_new = self
                .signs
                .is_new_generation(attestation.admission.generation);
            self.is_authentic(attestation) & self.is_own(attestation) & is_new
        };
        self.signs.is_spent_in(summary) || summary.attestation.as_deref().is_some_and(registers_us)
    }
}

impl Sift for Sieve {
    fn depth(&self) -> Depth {
        self.depth
    }

    /// Open transfers are loose ends only for a watch-only wallet. A wallet that can spend finishes
    /// them by sending them again.
    fn has_loose_ends(&self, store: &Transaction, former: Era) -> Result<bool> {
        let can_only_watch = self.wallet.identity().is_watch_only();
        Ok(may_be_final(store, former)?
            || has_evicted(store, former)?
            || has_unfinished_claim(store)?
            || store.last::<Candidate>(0)?.is_some()
            || can_only_watch && store.last::<Transfer>(OPEN)?.is_some())
    }

    fn sift(&mut self, content: &Content) -> Result<Interest> {
        if let Content::Short(summary) = content
            && self.is_made_by_a_copy(summary)
        {
            return Ok(Interest::NeedsWhole);
        }
        let is_ours = content.body().is_some_and(|body| self.is_made_by_us(body));
        let settles = content
            .claimed()
            .is_some_and(|serial| self.claims.contains(&serial));
        let dates =
            matches!(content, Content::Short(summary) if self.unstamped.contains(&summary.id));
        let is_wanted = self.is_paid_by(content.notes())? | is_ours | settles | dates;
        Ok(if is_wanted {
            Interest::Wanted
        } else {
            Interest::None
        })
    }
}

/// The notes that a request can really have. A faulty validator could log more notes than any shape
/// has, and those are ignored.
fn slots(notes: &[SealedNote]) -> impl Iterator<Item = &SealedNote> {
    notes.iter().take(Shape::Wide.recipients())
}
