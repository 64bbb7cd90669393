//! A validator: its keys, its store, and the network file that it holds.

use std::sync::Arc;

use paxpay_blindsig::SecretKey;
use paxpay_protocol::live::{CheckedNetwork, Signer, ValidatorKey, Versions};

use crate::errors::{Failure, OpenError};
use crate::ledger::{self, Identity, Ledger};
use crate::standing::Standing;
use crate::store::{SharedLeases, Store, StoreError};
use crate::verifiers::Verifiers;
use crate::watched::Watched;

/// One member of the committee.
pub struct Validator {
    pub(crate) versions: Versions<Verifiers>,
    pub(crate) identity: Identity,
    pub(crate) share: SecretKey,
    pub(crate) signer: Signer,
    pub(crate) store: Arc<Watched>,
    /// In Unix seconds. It only stamps the log, and decides nothing.
    pub(crate) clock: Arc<dyn Fn() -> u64 + Send + Sync>,
}

fn system_clock() -> u64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_secs())
}

pub(crate) fn member_index(network: &CheckedNetwork, key: &ValidatorKey) -> Result<u16, OpenError> {
    let (receipt_key, share_key) = (key.signer().public(), key.share()?.public_key().to_bytes());
    let mut members = (0..).zip(&network.genesis().validators);
    let member = members
        .find(|(_, member)| member.receipt_key == receipt_key && member.share_key.0 == share_key);
    member.map(|(index, _)| index).ok_or(OpenError::NotAMember)
}

impl Validator {
    /// Marks an empty store as that of a validator which has signed nothing yet.
    pub fn initialise(
        network: &CheckedNetwork,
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
        network: Arc<CheckedNetwork>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
    ) -> Result<Self, OpenError> {
        Self::open_in(network, key, store, &[Standing::Signing])
    }

    pub(crate) fn open_in(
        network: Arc<CheckedNetwork>,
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
        let versions = Versions::new(Verifiers::new(network));
        let store = Arc::new(Watched::new(store));
        let validator = Self {
            versions,
            identity,
            share: key.share()?,
            signer: key.signer(),
            store,
            clock: Arc::new(system_clock),
        };
        validator
            .reload_network()
            .map_err(|failure| StoreError(failure.to_string()))?;
        Ok(validator)
    }

    /// Stamps the log by another clock than the system's, in Unix seconds.
    #[doc(hidden)]
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        let clock = Arc::new(clock);
        Self { clock, ..self }
    }

    /// Where its replicas keep reservations together, if its store is one that they share.
    #[doc(hidden)]
    pub fn shared_leases(&self) -> Option<&dyn SharedLeases> {
        self.store.store.shared_leases()
    }

    /// Its place in the committee, counted from 0.
    pub fn index(&self) -> u16 {
        self.identity.index
    }

    pub(crate) fn ledger(&self) -> Ledger<'_> {
        Ledger::over(&*self.store)
    }

    /// The latest version of the network that it serves.
    pub fn network(&self) -> &Arc<CheckedNetwork> {
        self.versions.latest().network()
    }

    /// Moves on to a later network file, for good. An earlier one is no error.
    pub fn accept_network(&self, text: &str) -> Result<(), Failure> {
        let Some(later) = self.network().successor(text)? else {
            return Ok(());
        };
        ledger::update(&*self.store, |ledger| {
            ledger.advance_network(later.config().version, later.text())
        })?;
        let version_of = |verifiers: &Verifiers| verifiers.network().config().version;
        self.versions
            .advance(Verifiers::new(Arc::new(later)), version_of);
        Ok(())
    }

    /// Takes a later network file that an earlier run, or another replica, has stored.
    pub fn reload_network(&self) -> Result<(), Failure> {
        match self
            .ledger()
            .network_after(self.network().config().version)?
        {
            Some(text) => self.accept_network(&text),
            None => Ok(()),
        }
    }
}
