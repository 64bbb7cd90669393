//! A validator's part in a pooled network: what its chain node has said, and the consents that it gives.
//!
//! Nothing here reads the chain. The server asks the node, and hands the answers in.

use std::collections::{BTreeMap, HashSet};

use parking_lot::Mutex;
use paxpay_contract::{ChainKey, PoolContract, Subject};
use paxpay_protocol::{Body, CheckedNetwork, Consent, Era, Error, Id, Refusal, Seal, ValidatorKey};

use crate::ledger::Ledger;
use crate::store::{StoreError, Table};

/// For at least so many of the latest requests, the node's word is kept. That covers a page of each old log.
const KEPT_WORDS: usize = 1 << 15;
const HANDOVER_CONSENTS_KEY: &[u8] = b"consents to the handover";

/// What the node has shown as final.
#[derive(Default)]
struct Words {
    era: Option<u32>,
    /// The requests that the chain backs, in two generations, so that the older can be forgotten at once.
    backed: [HashSet<Id>; 2],
}

/// A validator's view of its network's pool.
pub struct Pooled {
    contract: PoolContract,
    key: ChainKey,
    words: Mutex<Words>,
}

impl Pooled {
    pub(crate) fn of(network: &CheckedNetwork, key: &ValidatorKey) -> Result<Option<Self>, Error> {
        if network.genesis().pool.is_none() {
            return Ok(None);
        }
        let key = ChainKey::of_member(key.receipts_secret())?;
        let is_listed = network
            .members()
            .iter()
            .any(|member| member.chain_key == Some(key.address()));
        Error::unless(
            is_listed,
            "network file",
            "it lists another chain key for this validator",
        )?;
        Ok(Some(Self {
            contract: PoolContract::of(network)?,
            key,
            words: Mutex::default(),
        }))
    }

    /// The pool's contract.
    pub fn contract(&self) -> &PoolContract {
        &self.contract
    }

    /// The era that the pool is in, as final, while the node can be believed.
    pub fn era(&self) -> Option<u32> {
        self.words.lock().era
    }

    /// Notes the era that the node shows as final. `None` says that the node cannot be believed, and takes back
    /// all that it has said.
    pub fn note_era(&self, era: Option<u32>) {
        let mut words = self.words.lock();
        match era {
            Some(_) => words.era = era,
            None => *words = Words::default(),
        }
    }

    /// Notes that a finalized block backs the deposit or the refund with this id.
    pub fn note_backed(&self, id: Id) {
        let Words {
            era: Some(_),
            backed: [young, old],
        } = &mut *self.words.lock()
        else {
            return;
        };
        if young.len() == KEPT_WORDS {
            *old = std::mem::take(young);
        }
        young.insert(id);
    }

    /// Whether the node is known to back the request with this id.
    pub fn backs(&self, id: &Id) -> bool {
        self.words
            .lock()
            .backed
            .iter()
            .any(|backed| backed.contains(id))
    }

    /// The consent of a member of `era` to what a request asks of the pool, if it asks anything.
    pub(crate) fn consent_to(
        &self,
        id: Id,
        body: &Body,
        era: Era,
    ) -> Result<Option<Consent>, Error> {
        let consent = |subject| self.contract.consent(&self.key, &subject, era.number());
        Subject::of(id, body).map(consent).transpose()
    }

    /// The consent of a member of `era` to handing the pool to the committee that follows it.
    pub(crate) fn consent_to_handover(
        &self,
        network: &CheckedNetwork,
        era: Era,
    ) -> Result<Consent, Error> {
        self.contract
            .consent(&self.key, &handover_from(era, network)?, era.number())
    }

    /// The consent in the seal of a member of `former`, which counts only with a valid one.
    pub(crate) fn consent_in(
        &self,
        seal: &Seal,
        seat: u16,
        network: &CheckedNetwork,
        former: Era,
    ) -> Result<Consent, Error> {
        let (subject, member) = (
            handover_from(former, network)?,
            network.members()[usize::from(seat)].chain_key,
        );
        let is_valid = |consent: &Consent| {
            self.contract.signer_of(consent, &subject, former.number()) == member
        };
        seal.pool_consent
            .filter(is_valid)
            .ok_or_else(|| Error::invalid("seal", "it does not hand the pool over"))
    }
}

fn handover_from(era: Era, network: &CheckedNetwork) -> Result<Subject, Error> {
    let next = network
        .era_of(era.seats().end)
        .ok_or_else(|| Error::invalid("network file", "it names no next committee"))?;
    Ok(Subject::Handover(network.chain_keys(next)))
}

/// Refuses a deposit or a refund that lacks the chain's word. Callers must let a certified one pass.
///
/// A request that holds locks unsigned has had that word already.
pub(crate) fn expect_backed(
    pool: Option<&Pooled>,
    ledger: &Ledger,
    id: &Id,
    body: &Body,
) -> Result<Result<(), Refusal>, StoreError> {
    let is_backed = !body.action.rests_on_chain()
        || pool.is_some_and(|pool| pool.backs(id))
        || ledger.unsigned(id)?.is_some();
    Ok(is_backed.then_some(()).ok_or(Refusal::NotOnChain))
}

impl Ledger<'_> {
    /// The former committee's consents to handing the pool to this validator's, by seat.
    pub(crate) fn handover_consents(&self) -> Result<BTreeMap<u16, Consent>, StoreError> {
        Ok(self
            .get(Table::Meta, HANDOVER_CONSENTS_KEY)?
            .unwrap_or_default())
    }

    pub(crate) fn keep_handover_consent(
        &mut self,
        seat: u16,
        consent: Consent,
    ) -> Result<(), StoreError> {
        let mut consents = self.handover_consents()?;
        consents.insert(seat, consent);
        self.put(Table::Meta, HANDOVER_CONSENTS_KEY, &consents);
        Ok(())
    }
}
