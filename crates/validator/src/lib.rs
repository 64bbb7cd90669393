//! A PaxPay validator's state machine, which checks a batch of requests, verifies their proofs, and
//! commits them to its store. It is synchronous, and does no I/O but through the [`Store`] and the
//! [`Archive`] that it is given.
//!
//! Operators want the `paxpay-validator` binary. The crate `paxpay-server` puts this state machine
//! on a network.
//!
//! A validator's *seat* is its number, counted from 0 through all the committees that the network
//! has had. Its *place* is its index within its own committee. Its *peers* are the other members of
//! that committee.
//!
//! ```
//! use std::sync::Arc;
//!
//! use paxpay_validator::{MemoryStore, OpenError, Validator};
//!
//! # use paxpay_sdk::founding::Blueprint;
//! # let mut blueprint = Blueprint::default();
//! # blueprint.regulated = false;
//! # use paxpay_testkit::dev_keys;
//! # let founded = dev_keys::found_with(&blueprint, &["mint"], &Default::default())?;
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

mod archiving;
mod certificates;
mod consents;
mod custody;
mod entries;
mod errors;
mod health;
mod id_list;
mod inheritance;
mod landmarks;
mod ledger;
mod locks;
mod log;
mod mending;
mod old_logs;
mod peers;
mod placed_list;
mod policy;
mod pool;
mod receipts;
mod recovery;
mod rollback;
mod seal;
mod segments;
mod step;
mod store;
mod stored_entry;
mod tenure;
mod unsigned;
mod validator;
mod verifying;
mod watched;

pub use custody::{Import, migrate, read_backup, write_backup};
pub use errors::{Failure, OpenError, StoreState};
pub use old_logs::{OldEntry, OldPage, OldRequest};
pub use pool::Pooled;
pub use receipts::{Acquaintance, Collected};
pub use recovery::Recovery;
pub use segments::{Archive, SEGMENT_ENTRIES, Segment, SegmentFault, Segments};
pub use store::{
    Changes, Key, MemoryStore, Reader, SharedLeases, Store, StoreError, Table, Visitor,
};
pub use validator::Validator;
pub use watched::StoreHealth;
