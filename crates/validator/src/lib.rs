//! A PaxPay validator's state machine: check, verify a batch, commit. It is synchronous, and does
//! no I/O but through the [`Store`] that it is given.
//!
//! Operators want the `paxpay-validator` binary; `paxpay-server` puts this on a network.
//!
//! ```
//! use std::sync::Arc;
//!
//! use paxpay_validator::{MemoryStore, OpenError, Validator};
//!
//! # use paxpay_sdk::founding::Blueprint;
//! # let mut blueprint = Blueprint::default();
//! # blueprint.regulated = false;
//! # let founded = paxpay_testkit::dev_keys::found_with(&blueprint, &["mint"], &Default::default())?;
//! # let (network, key) = (Arc::new(founded.network), &founded.validators[0]);
//! // `network` is a checked network file, and `key` the key of one of its validators.
//! let store = Arc::new(MemoryStore::default());
//! let unprepared = Validator::open(network.clone(), key, store.clone());
//! assert!(matches!(unprepared, Err(OpenError::Uninitialised)));
//!
//! Validator::initialise(&network, key, &*store, rand::random())?;
//! let validator = Validator::open(network, key, store)?;
//! assert_eq!(validator.log_end()?.position, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backup;
mod custody;
mod health;
mod ledger;
mod locks;
mod network;
mod policy;
mod recovery;
mod step;
mod store;

use std::sync::Arc;

use paxpay_blindsig::SecretKey;
use paxpay_protocol::authority::{Signer, ValidatorKey};
use paxpay_protocol::certificate::{Cursor, LogPage};
use paxpay_protocol::network::{Network, Versions};
use paxpay_protocol::{Id, Refusal};

pub use backup::{read_backup, write_backup};
pub use custody::{Import, Standing, migrate};
pub use health::StoreHealth;
use health::Watched;
use ledger::{Identity, Ledger};
use network::Prepared;
pub use recovery::Recovery;
pub use store::{Changes, Key, MemoryStore, Reader, Store, StoreError, Table, Visitor};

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
    /// The store may not sign.
    #[error(transparent)]
    NotSigning(Standing),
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
    versions: Versions<Prepared>,
    identity: Identity,
    share: SecretKey,
    signer: Signer,
    store: Arc<Watched>,
}

fn member_index(network: &Network, key: &ValidatorKey) -> Result<u16, OpenError> {
    let (receipt_key, share_key) = (key.signer().public(), key.share()?.public_key().to_bytes());
    let mut members = (0..).zip(&network.genesis().validators);
    let member = members
        .find(|(_, member)| member.receipt_key == receipt_key && member.share_key.0 == share_key);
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
        let identity = Identity {
            network: *network.id(),
            index: member_index(network, key)?,
            incarnation,
        };
        let was_empty = ledger::update(store, |ledger| {
            ledger.initialise(Some(&identity), Standing::Signing)
        })?;
        if was_empty {
            Ok(())
        } else {
            Err(OpenError::AlreadyInitialised)
        }
    }

    /// Starts from an initialised store.
    pub fn open(
        network: Arc<Network>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
    ) -> Result<Self, OpenError> {
        Self::open_in(network, key, store, &[Standing::Signing])
    }

    fn open_in(
        network: Arc<Network>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
        allowed: &[Standing],
    ) -> Result<Self, OpenError> {
        let identity = Ledger::over(&*store).identity()?;
        if (identity.network, identity.index) != (*network.id(), member_index(&network, key)?) {
            return Err(OpenError::ForeignStore);
        }
        let standing = Standing::of(&*store)?;
        if !allowed.contains(&standing) {
            return Err(OpenError::NotSigning(standing));
        }
        let versions = Versions::new(Prepared::new(network));
        let store = Arc::new(Watched::new(store));
        let validator = Self {
            versions,
            identity,
            share: key.share()?,
            signer: key.signer(),
            store,
        };
        validator
            .reload_network()
            .map_err(|failure| StoreError(failure.to_string()))?;
        Ok(validator)
    }

    /// Its place in the committee, counted from 0.
    pub fn index(&self) -> u16 {
        self.identity.index
    }

    fn ledger(&self) -> Ledger<'_> {
        Ledger::over(&*self.store)
    }

    /// Whether it has accepted each of these requests.
    pub fn has_accepted(&self, ids: &[Id]) -> Result<Vec<bool>, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_positions(ids)?;
        ids.iter()
            .map(|id| Ok(ledger.position_of(id)?.is_some()))
            .collect()
    }

    /// The end of its log.
    pub fn log_end(&self) -> Result<Cursor, StoreError> {
        Ok(Cursor {
            incarnation: self.identity.incarnation,
            position: self.ledger().log_length()?,
        })
    }

    /// The entries after `cursor`, or from the start if the cursor belongs to another log.
    pub fn read_log(&self, cursor: Cursor) -> Result<LogPage, StoreError> {
        let (mut ledger, incarnation) = (self.ledger(), self.identity.incarnation);
        let length = ledger.log_length()?;
        let mut position = if cursor.incarnation == incarnation && cursor.position <= length {
            cursor.position
        } else {
            0
        };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        ledger.fetch_entries(position..length.min(position + LogPage::MAX_ENTRIES as u64))?;
        while position < length && entries.len() < LogPage::MAX_ENTRIES && bytes < PAGE_BYTES {
            let (entry, size) = ledger
                .entry(position)
                .inspect_err(|error| self.store.note_bad_entry(error, position))?;
            entries.push(entry);
            (position, bytes) = (position + 1, bytes + size);
        }
        let (policy_epoch, network_version) = (
            self.policy_header()?.terms.epoch,
            self.network().config().version,
        );
        Ok(LogPage {
            entries,
            next: Cursor {
                incarnation,
                position,
            },
            more: position < length,
            policy_epoch,
            network_version,
        })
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
