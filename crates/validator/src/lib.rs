//! A PaxPay validator's state machine: check, verify a batch, commit. It is synchronous, and does
//! no I/O but through the [`Store`] that it is given.
//!
//! Operators want the `paxpay-validator` binary; `paxpay-server` puts this on a network.

mod ledger;
mod policy;
mod step;
mod store;

use std::collections::HashMap;
use std::sync::Arc;

use paxpay_blindsig::SecretKey;
use paxpay_protocol::authority::{Signer, ValidatorKey};
use paxpay_protocol::certificate::{Cursor, LogPage};
use paxpay_protocol::network::Network;
use paxpay_protocol::{Id, Refusal};
use paxpay_snark::{Verifier, VerifyingKey};

use ledger::{Identity, Ledger};
pub use store::{Changes, MemoryStore, Reader, Store, StoreError, Table};

/// A log page ends with the entry that takes it past this size.
const PAGE_BYTES: usize = 1 << 20;

/// Why a call did not succeed. Either way no share has left the validator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The validator says no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Its store failed; the same call may succeed later.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<paxpay_protocol::Error> for Failure {
    fn from(error: paxpay_protocol::Error) -> Self {
        Self::Refused(error.into())
    }
}

/// Why a validator cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The store is empty. Signing from it could sign a coin's second spend.
    #[error("the store has never been initialised")]
    Uninitialised,
    /// The store is not empty.
    #[error("the store is initialised already")]
    AlreadyInitialised,
    /// The store is another validator's, or another network's.
    #[error("the store belongs to another validator or another network")]
    ForeignStore,
    /// The key is not in the network file.
    #[error("this key is not one of the network's validators")]
    NotAMember,
    /// A key or the store's format cannot be read.
    #[error(transparent)]
    Invalid(#[from] paxpay_protocol::Error),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// One member of the committee.
pub struct Validator {
    network: Arc<Network>,
    identity: Identity,
    share: SecretKey,
    signer: Signer,
    /// By circuit name and version.
    verifiers: HashMap<(String, u32), Verifier>,
    store: Arc<dyn Store>,
}

fn member_index(network: &Network, key: &ValidatorKey) -> Result<u16, OpenError> {
    let (receipt_key, share_key) = (key.signer().public(), key.share()?.public_key().to_bytes());
    let mut members = (0..).zip(&network.genesis().validators);
    let member =
        members.find(|(_, member)| member.receipt_key == receipt_key && member.share_key.0 == share_key);
    member.map(|(index, _)| index).ok_or(OpenError::NotAMember)
}

impl Validator {
    /// Marks an empty store as that of a validator which has signed nothing yet.
    pub fn initialise(
        network: &Network,
        key: &ValidatorKey,
        store: &dyn Store,
        incarnation: u64,
    ) -> Result<(), OpenError> {
        let identity = Identity { network: *network.id(), index: member_index(network, key)?, incarnation };
        let was_empty = ledger::update(store, |ledger| ledger.initialise(&identity))?;
        if was_empty { Ok(()) } else { Err(OpenError::AlreadyInitialised) }
    }

    /// Starts from an initialised store.
    pub fn open(network: Arc<Network>, key: &ValidatorKey, store: Arc<dyn Store>) -> Result<Self, OpenError> {
        let identity = Ledger::over(&*store).identity()?;
        if (identity.network, identity.index) != (*network.id(), member_index(&network, key)?) {
            return Err(OpenError::ForeignStore);
        }
        let mut verifiers = HashMap::new();
        for keys in &network.config().circuits {
            let verifier = VerifyingKey::from_bytes(&keys.verifying_key).and_then(|key| Verifier::new(&key));
            let verifier =
                verifier.map_err(|cause| paxpay_protocol::Error::invalid("network file", cause))?;
            verifiers.insert((keys.name.clone(), keys.version), verifier);
        }
        Ok(Self { network, identity, share: key.share()?, signer: key.signer(), verifiers, store })
    }

    /// The network that it serves.
    pub fn network(&self) -> &Arc<Network> {
        &self.network
    }

    /// Its place in the committee, counted from 0.
    pub fn index(&self) -> u16 {
        self.identity.index
    }

    fn ledger(&self) -> Ledger<'_> {
        Ledger::over(&*self.store)
    }

    /// Whether it has accepted the request `id`.
    pub fn has_accepted(&self, id: &Id) -> Result<bool, StoreError> {
        Ok(self.ledger().position_of(id)?.is_some())
    }

    /// The number of entries in its log.
    pub fn log_length(&self) -> Result<u64, StoreError> {
        self.ledger().log_length()
    }

    /// The entries after `cursor`, or from the start if the cursor belongs to another log.
    pub fn read_log(&self, cursor: Cursor) -> Result<LogPage, StoreError> {
        let (ledger, incarnation) = (self.ledger(), self.identity.incarnation);
        let length = ledger.log_length()?;
        let mut position =
            if cursor.incarnation == incarnation && cursor.position <= length { cursor.position } else { 0 };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while position < length && entries.len() < LogPage::MAX_ENTRIES && bytes < PAGE_BYTES {
            let (entry, size) = ledger.entry(position)?;
            entries.push(entry);
            (position, bytes) = (position + 1, bytes + size);
        }
        let policy_epoch = self.policy_header()?.terms.epoch;
        Ok(LogPage { entries, next: Cursor { incarnation, position }, more: position < length, policy_epoch })
    }

    /// What was last saved with [`Validator::save_peer_state`].
    pub fn peer_state(&self, peer: u16) -> Result<Option<Vec<u8>>, StoreError> {
        self.ledger().peer_state(peer)
    }

    /// Remembers how far a peer's log has been followed.
    pub fn save_peer_state(&self, peer: u16, state: &[u8]) -> Result<(), StoreError> {
        ledger::update(&*self.store, |ledger| {
            ledger.set_peer_state(peer, state);
            Ok(())
        })
    }
}
